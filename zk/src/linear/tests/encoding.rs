//! Proofs that are cut, extended, altered or not canonical.

use super::*;
use crate::linear::verifier::Expectation;
use crate::primitives::transcript::Transcript;

const MESSAGE_LENS: [usize; ROUNDS] = [ROOT_BYTES, PADDED_BYTES, RANGE_BYTES, RESPONSE_BYTES];

fn honest() -> (Instance, Vec<u8>) {
    let instance = instance_of(&honest_opening());
    let proof = prover::prove(&instance, &honest_opening(), &mut rng()).unwrap();
    assert_eq!(check(&instance, &proof), Ok(()));
    (instance, proof)
}

#[test]
fn every_other_length_is_refused() {
    let request = request_of(&[honest_opening()]);
    let proof = honest().1.repeat(2);
    let statement = statement_of(&request);
    for found in (0..=2 * PROOF_LEN).filter(|&len| len != PROOF_LEN) {
        assert_eq!(
            verify(&statement, &proof[..found]),
            Err(Error::Length { expected: PROOF_LEN, found })
        );
    }
}

#[test]
fn every_altered_byte_is_refused() {
    let (instance, mut proof) = honest();
    let messages = proof[..OPENINGS_AT].to_vec();
    let expectation = Expectation::new(&instance, &messages).unwrap();
    let mut without_work = 0;
    for at in 0..PROOF_LEN {
        proof[at] ^= 1 << (at % 8);
        // An opening changes no challenge, so the verifier's first half need not run again.
        let verdict = if at < OPENINGS_AT {
            check(&instance, &proof)
        } else {
            expectation.check(&proof[OPENINGS_AT..])
        };
        assert!(verdict.is_err(), "byte {at}");
        without_work += usize::from(verdict == Err(Error::Work));
        proof[at] ^= 1 << (at % 8);
    }
    // Every byte of every message enters its challenge. One in 2^12 keeps its proof of work.
    assert!(without_work > OPENINGS_AT - 16, "{without_work}");
}

#[test]
fn a_nonce_needs_exactly_its_zero_bits() {
    let passing = |bits| {
        let passes = |nonce: &u32| {
            Transcript::new(labels::LINEAR_PROOF).absorb_work(nonce.to_le_bytes(), bits)
        };
        (0..1 << 19).filter(passes).count()
    };
    assert!((96..160).contains(&passing(GRINDING_BITS)));
}

#[test]
fn a_nonce_that_is_one_bit_short_is_refused_in_every_round() {
    let instance = instance_of(&honest_opening());
    for short in [None, Some(0), Some(1), Some(2), Some(3)] {
        let mut transcript = instance.transcript.clone();
        let mut proof = Vec::new();
        for (round, len) in MESSAGE_LENS.into_iter().enumerate() {
            transcript.absorb("message", &vec![0; len]);
            let bits = if short == Some(round) { 11 } else { 12 };
            let passes = |nonce, bits| transcript.clone().absorb_work(nonce, bits);
            let mut nonces = (0..).map(u32::to_le_bytes);
            let nonce =
                nonces.find(|&nonce| passes(nonce, bits) && !passes(nonce, bits + 1)).unwrap();
            assert!(transcript.absorb_work(nonce, bits));
            proof.extend([&vec![0; len][..], &nonce].concat());
        }
        proof.resize(PROOF_LEN, 0);
        assert_eq!(check(&instance, &proof), Err(short.map_or(Error::Root, |_| Error::Work)));
    }
}

#[test]
fn a_residue_of_p_or_more_is_refused_wherever_it_stands() {
    let (instance, proof) = honest();
    for residue in [FIELD_ORDER, u64::MAX].map(u64::to_le_bytes) {
        let mut opened = proof.clone();
        opened[OPENINGS_AT + SALT_LEN..][..8].copy_from_slice(&residue);
        assert_eq!(check(&instance, &opened), Err(Error::Encoding));

        for round in [1, 3] {
            let mut sender = Sender::new(instance.transcript.clone(), PROOF_LEN);
            for (index, len) in MESSAGE_LENS.into_iter().enumerate() {
                let last = if index == round { residue } else { [0; 8] };
                sender.round(&[&vec![0; len - 8][..], &last].concat(), GRINDING_BITS);
            }
            sender.proof.resize(PROOF_LEN, 0);
            assert_eq!(check(&instance, &sender.proof), Err(Error::Encoding));
        }
    }
}
