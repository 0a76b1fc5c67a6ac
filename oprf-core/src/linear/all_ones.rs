//! The product with 1 + X + … + X^(N−1), which is twice the mean of a binary secret.
//!
//! Anyone can compute half of it as the expected value of `polynomial·s`. Subtracting that centres
//! a reply's rounding error, and the proof's quotients by q.

use std::iter::Sum;
use std::ops::{Add, Neg};

/// The coefficients of that product modulo X^N + 1, lowest first.
///
/// Twice the sum of the polynomial's magnitudes must fit in `T`.
#[inline]
pub fn times_all_ones<T>(polynomial: impl Iterator<Item = T> + Clone) -> impl Iterator<Item = T>
where
    T: Copy + Sum + Add<Output = T> + Neg<Output = T>,
{
    // X^N = −1, so coefficient t is the sum of the polynomial's up to t, less the sum of the rest.
    let mut sum = -polynomial.clone().sum::<T>();
    polynomial.map(move |coefficient| {
        sum = sum + (coefficient + coefficient);
        sum
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_that_wrap_round_change_their_sign() {
        let product = Vec::from_iter(times_all_ones([1, 20, -300].into_iter()));
        assert_eq!(product, [1 - 20 + 300, 1 + 20 + 300, 1 + 20 - 300]);
    }
}
