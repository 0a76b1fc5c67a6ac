//! The two hashes that ids and signatures are made from.

use sha2::{Digest, Sha256};

use crate::prf::{self, Field};

/// `SHA-256(frame("dmoprf-v1 " ‖ label, parts...))`.
///
/// # Panics
///
/// If a part is longer than 65,535 bytes. Callers bound what comes from outside.
pub fn labelled_hash(label: &'static str, parts: &[&[u8]]) -> [u8; 32] {
    let fields = parts.iter().map(|part| Field::new("part", part).expect("a bounded part"));
    prf::hash(label, &fields.collect::<Vec<_>>())
}

/// The SHA-256 hash of a body.
pub fn body_hash(body: &[u8]) -> [u8; 32] {
    Sha256::digest(body).into()
}
