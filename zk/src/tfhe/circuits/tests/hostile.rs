//! Arbitrary keys and requests under the blank proof, which takes them past the Merkle check and
//! into the projections and equations.

use oprf_core::Request;
use oprf_core::prf::{self, Field};
use oprf_core::tfhe::{EncryptedInput, InputOpening};
use rand::RngExt;

use super::*;
use crate::tfhe::circuits;
use crate::{KeyStatement, RequestStatement};

/// Overwrites an encoded message but for the framing at its ends: with ones in case 0, zeros in
/// case 1, and otherwise random bytes.
fn overwrite(mut message: Vec<u8>, case: u64) -> Vec<u8> {
    let end = message.len() - 16;
    let payload = &mut message[64..end];
    match case {
        0 => payload.fill(0xff),
        1 => payload.fill(0),
        _ => rng(case).fill(payload),
    }
    message
}

#[test]
fn arbitrary_requests_reach_the_equations_and_are_refused() {
    let (rng, empty) = (&mut rng(1), Field::from(b""));
    let opening = InputOpening::new(&prf::encode(empty, empty), rng);
    let input = EncryptedInput::new(&SECRETS, &opening, rng);
    let mut anchor = SECRETS.anchor([7; 32].into());
    for case in 0..12 {
        let inputs = 1 + case as usize / 8;
        let request = Request::from_tfhe(anchor.fingerprint, vec![input.clone(); inputs]);
        let request = Request::from_bytes(&overwrite(request.unwrap().to_bytes(), case)).unwrap();
        anchor.mask_seed = rng.random();
        anchor.bodies.fill_with(|| rng.random_range(0..8192));

        let tags = vec![empty; inputs];
        let statement = RequestStatement::new(&anchor, &request, &tags, empty).unwrap();
        let blank = proof(circuits::request::RequestVariables::new(inputs).layout.blank_proof());
        let verdict = Ligero.verify_request(&statement, &blank);
        assert_eq!(verdict, Err(rejected(ligero::Error::LinearTest)), "case {case}");
    }
}

#[test]
fn an_arbitrary_key_reaches_the_equations_and_is_refused() {
    let blank = proof(circuits::key::variables::KeyVariables::new().layout.blank_proof());
    let key = EvaluationKey::from_bytes(&overwrite(KEY.to_bytes(), 2)).unwrap();
    let verdict = Ligero.verify_key(&KeyStatement::new(&key), &blank);
    assert_eq!(verdict, Err(rejected(ligero::Error::LinearTest)));
}
