//! What the proof systems stand on: one field, transform, hash and transcript.

mod butterflies;
mod cubic;
pub(crate) mod field;
pub(crate) mod ntt;
pub(crate) mod ternary;
pub(crate) mod transcript;
mod vector_dot;
#[cfg(target_arch = "x86_64")]
mod x86;

use zeroize::{Zeroize, Zeroizing};

/// Wraps a vector of secrets so that it is wiped on drop.
pub(crate) fn secret<T: Zeroize>(values: impl ExactSizeIterator<Item = T>) -> Zeroizing<Vec<T>> {
    let mut vector = Zeroizing::new(Vec::with_capacity(values.len()));
    vector.extend(values);
    vector
}
