//! Moves between polynomials in memory and their places in the lanes.

use super::backend::Job;
use super::complex::{Complex, Scalar};
use super::fft::Plan;
use super::lanes::{Buffer, Lanes, lane};

/// Puts N real coefficients in lane `index`, with coefficient j + N/2 as the imaginary part of
/// value j.
#[inline(always)]
pub fn load<L: Lanes, T: Copy>(
    poly: &mut [Complex<L>],
    index: usize,
    coefficients: &[T],
    convert: impl Fn(T) -> f64,
) {
    let (low, high) = coefficients.split_at(coefficients.len() / 2);
    for (([re, im], &low), &high) in poly.iter_mut().zip(low).zip(high) {
        *lane(re, index) = convert(low);
        *lane(im, index) = convert(high);
    }
}

/// The inverse of [`load`].
#[inline(always)]
pub fn store<L: Lanes, T>(
    poly: &mut [Complex<L>],
    index: usize,
    coefficients: &mut [T],
    convert: impl Fn(f64) -> T,
) {
    let (low, high) = coefficients.split_at_mut(coefficients.len() / 2);
    for (([re, im], low), high) in poly.iter_mut().zip(low).zip(high) {
        *low = convert(*lane(re, index));
        *high = convert(*lane(im, index));
    }
}

/// Adding and then subtracting this rounds a value below 2^51 to an integer, on any instruction set.
pub const ROUNDER: f64 = (3_u64 << 51) as f64;

/// Rounds a magnitude below 2^51, without the branches of a saturating cast.
#[inline(always)]
pub(crate) fn nearest(value: f64) -> i64 {
    (value + ROUNDER).to_bits() as i64 - ROUNDER.to_bits() as i64
}

/// Transforms polynomials, and lays the results out by frequency, ready to be broadcast.
pub struct Interleave<'a> {
    pub plan: &'a Plan,
    pub polys: &'a [f64],
    /// For each frequency, the value of each polynomial.
    pub spectra: &'a mut [Scalar],
}

impl Job for Interleave<'_> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let degree = 2 * self.plan.frequencies();
        let count = self.polys.len() / degree;
        let mut buffer = Buffer::<Complex<L>>::zeroed(self.plan.frequencies());
        let poly = buffer.as_mut_slice();
        for (group, polys) in self.polys.chunks(L::WIDTH * degree).enumerate() {
            poly.fill(bytemuck::Zeroable::zeroed());
            for (index, coefficients) in polys.chunks(degree).enumerate() {
                load::<L, _>(poly, index, coefficients, |value| value);
            }
            self.plan.forward(lanes, poly);
            for (values, [re, im]) in self.spectra.chunks_exact_mut(count).zip(poly.iter_mut()) {
                for (index, value) in
                    values[group * L::WIDTH..].iter_mut().take(L::WIDTH).enumerate()
                {
                    *value = [*lane(re, index), *lane(im, index)];
                }
            }
        }
    }
}
