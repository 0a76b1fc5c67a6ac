//! Honest and cheating clients at the real parameters.
//!
//! A cheater runs the real prover on a false witness, without the prover's own checks. Each test
//! asserts exactly which families of constraints its witness breaks, and every family is the only
//! one broken in some test (or one of a pair that differ in their group), so none can be dropped.

mod folding;
mod hostile;
mod key;
mod request;

use std::sync::LazyLock;

use chacha20::ChaCha20Rng;
use oprf_core::tfhe::{ClientSecrets, SecretName};
use oprf_core::{Error, EvaluationKey, Proof, ProofSystemId, Seed, labels, prf};
use rand_core::SeedableRng;
use sha2::{Digest, Sha256};

use super::rejected;
use crate::ligero::prover::{PRODUCTS, RANGES, UncheckedProof};
use crate::relation::{Condition, Secret};
use crate::{Ligero, Prover, Verifier, ligero};

static SECRETS: LazyLock<ClientSecrets> = LazyLock::new(|| ClientSecrets::derive(&[1; 32]));
static KEY: LazyLock<EvaluationKey> = LazyLock::new(|| SECRETS.evaluation_key());

/// [`SECRETS`] with one secret altered, and with the same masks and noise.
fn secrets_with(secret: Secret, alter: impl FnOnce(&mut [u8])) -> ClientSecrets {
    let mut bits = SecretName::ALL.map(|name| SECRETS.bits(name).to_vec());
    alter(&mut bits[secret.in_core() as usize]);
    ClientSecrets::new(
        bits,
        Seed(prf::hash(labels::CLIENT, &[(&[0, 1]).into(), (&[1; 32]).into()])),
    )
}

#[test]
fn unaltered_secrets_give_the_honest_anchor() {
    assert_eq!(secrets_with(Secret::Input, |_| ()).anchor(KEY.fingerprint()), KEY.anchor());
}

fn rng(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

fn proof(bytes: Vec<u8>) -> Proof {
    Proof::new(Ligero::ID, bytes).unwrap()
}

fn hash(proof: &Proof) -> String {
    Sha256::digest(proof.as_bytes()).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[track_caller]
fn assert_refused(
    attempt: UncheckedProof,
    broken: &[&str],
    verify: impl FnOnce(&Proof) -> Result<(), Error>,
) {
    assert_eq!(attempt.broken(), broken);
    let test = match broken {
        [.., RANGES | PRODUCTS] => ligero::Error::QuadraticTest,
        _ => ligero::Error::LinearTest,
    };
    assert_eq!(verify(&proof(attempt.proof)), Err(rejected(test)));
}

/// Alters bytes all over a good proof, and its length and system.
fn assert_alterations_refused(good: &Proof, verify: impl Fn(&Proof) -> Result<(), Error>) {
    let bytes = good.as_bytes();
    let flips = (0..bytes.len()).step_by(997).map(|at| {
        let mut altered = bytes.to_vec();
        altered[at] ^= 1 << (at % 8);
        altered
    });
    let resized = [Vec::new(), bytes[..bytes.len() - 1].to_vec(), [bytes, &[0]].concat()];
    for altered in flips.chain(resized) {
        assert!(matches!(verify(&proof(altered)), Err(Error::ProofRejected(_))));
    }
    assert_eq!(verify(&Proof::NONE), Err(Error::ProofMissing));
    let foreign = Proof::new(ProofSystemId(0x8000), bytes.to_vec()).unwrap();
    assert!(matches!(verify(&foreign), Err(Error::WrongProofSystem { .. })));
}

/// Asserts that the manual's bound on each integer family is near what the builder finds, and not
/// below it.
fn assert_magnitudes_documented(attempt: &UncheckedProof) {
    // Read at run time, since the page lies outside this crate's package.
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/spec/tfhe-proofs.md");
    let manual = std::fs::read_to_string(path).expect(path);
    for family in attempt.families.iter().filter(|family| family.magnitude > 0) {
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{}` |", family.name)));
        let bound = row.and_then(|row| row.rsplit_once("| 2^")).expect(family.name).1;
        let bound: f64 = bound.trim_end_matches(" |").parse().unwrap();
        let found = (family.magnitude as f64).log2();
        assert!((bound - 1.5..=bound).contains(&found), "{} reaches 2^{found}", family.name);
    }
}

#[test]
fn proofs_are_within_their_size_targets() {
    assert!(Ligero::request_proof_len(1) <= 210_000);
    assert!(Ligero::request_proof_len(64) <= 64 * 25_000);
    assert!(Ligero::request_proof_len(usize::MAX) <= oprf_core::MAX_PROOF_LEN);
    assert!(Ligero::key_proof_len() <= 500_000);
}
