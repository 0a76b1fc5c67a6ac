//! The weight of each witness in the one equation that all are folded into.

use std::ops::Range;

use crate::primitives::field::{Cubic, DEGREE, Element, Vector, from_signed, to_signed};

pub(super) struct Weights {
    reduced: Vec<Cubic>,
    /// Dense equations tend to come in long series over one run of bits. While their coefficients
    /// are narrow, the run's sums are left unreduced.
    run: Range<usize>,
    unreduced: Vec<[i128; DEGREE]>,
    /// Equations in `unreduced`. Each adds at most 2^94 to a sum, so 2^32 of them fit.
    pending: u32,
}

impl Weights {
    pub(super) fn new(len: usize) -> Self {
        Self { reduced: vec![Cubic::ZERO; len], run: 0..0, unreduced: Vec::new(), pending: 0 }
    }

    /// Adds `weight` times each coefficient to the weights in `run`.
    #[inline]
    pub(super) fn add(
        &mut self,
        run: Range<usize>,
        weight: Cubic,
        coefficients: impl Iterator<Item = Element>,
    ) {
        for (sum, coefficient) in self.reduced[run].iter_mut().zip(coefficients) {
            *sum += weight * coefficient;
        }
    }

    /// As [`Self::add`] for 32-bit coefficients, and several times faster from the second equation
    /// over a run.
    #[inline]
    pub(super) fn add_narrow(
        &mut self,
        run: Range<usize>,
        weight: Cubic,
        coefficients: impl Iterator<Item = i32>,
    ) {
        if run != self.run || self.pending == u32::MAX {
            self.reduce();
            self.unreduced.resize(run.len(), [0; DEGREE]);
            self.run = run;
        }
        self.pending += 1;
        let weight = weight.0.map(to_signed);
        for (sums, coefficient) in self.unreduced.iter_mut().zip(coefficients) {
            for (sum, weight) in sums.iter_mut().zip(weight) {
                *sum += i128::from(weight) * i128::from(coefficient);
            }
        }
    }

    pub(super) fn finish(mut self) -> Vec<Cubic> {
        self.reduce();
        self.reduced
    }

    fn reduce(&mut self) {
        // Modulo p, 2^64 is 2^32 − 1.
        let element = |sum: i128| {
            from_signed((sum >> 64) as i64) * Element::new(0xffff_ffff) + Element::new(sum as u64)
        };
        for (weight, sums) in
            self.reduced[self.run.clone()].iter_mut().zip(self.unreduced.drain(..))
        {
            *weight += Vector(sums.map(element));
        }
        self.pending = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::transcript::Stream;

    #[test]
    fn narrow_coefficients_give_the_same_weights() {
        let mut stream = Stream::new([1; 32]);
        let (mut wide, mut narrow) = (Weights::new(9), Weights::new(9));
        for run in [0..4, 0..4, 2..9, 0..4, 3..3, 1..5] {
            let weight = stream.vector();
            let random = (0..7).map(|_| stream.element().value as i32);
            let coefficients: Vec<_> = [i32::MIN, i32::MAX].into_iter().chain(random).collect();
            wide.add(run.clone(), weight, coefficients.iter().map(|&c| from_signed(c.into())));
            narrow.add_narrow(run, weight, coefficients.into_iter());
        }
        assert_eq!(narrow.finish(), wide.finish());
    }
}
