//! Exact products in Z[X]/(X^512 + 1), by transforms over the proof's field.
//!
//! A result is exact as long as its coefficients stay below 2^62 in absolute value.

use std::sync::LazyLock;

use oprf_core::tfhe::parameters::ACCUMULATOR;

use crate::primitives::ntt::Domain;

/// Coefficients in a polynomial.
pub(crate) const N: usize = ACCUMULATOR.degree;
/// Polynomials in a mask or a secret.
pub(crate) const RANK: usize = ACCUMULATOR.rank;
/// Polynomials transformed together, which share the cost of the roots of unity.
pub(crate) const LANES: usize = 16;

/// The roots of X^N + 1. Values there multiply point by point.
pub(crate) static ROOTS: LazyLock<Domain> = LazyLock::new(|| Domain::negacyclic(N));

/// The representative of `value` modulo 2^bits in [−2^(bits−1), 2^(bits−1)).
#[inline(always)]
pub(crate) fn centred(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// The inner product with a secret, modulo 2^64.
pub(crate) fn secret_dot<C: Copy + Into<i64>>(coefficients: &[C], secret: &[u8]) -> i64 {
    let terms = coefficients.iter().zip(secret).map(|(&c, &bit)| c.into().wrapping_mul(bit.into()));
    terms.fold(0, i64::wrapping_add)
}
