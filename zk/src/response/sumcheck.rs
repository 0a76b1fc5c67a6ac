//! The sumcheck. Each round halves a vector, by taking the line through each pair of neighbours at
//! a random point, and turns a claim about the vector into one about its half.

use crate::primitives::field::{Cubic, Vector};
use crate::primitives::transcript::Stream;

/// The claim that Σ (on_squares·v² + on_values·v) over a vector's values v is `sum`.
pub(super) struct Claim {
    /// Empty in a linear claim.
    pub(super) on_squares: Vec<Cubic>,
    pub(super) on_values: Vec<Cubic>,
    pub(super) sum: Cubic,
}

impl Claim {
    /// Coefficients in a round's message.
    pub(super) fn message_len(&self) -> usize {
        if self.on_squares.is_empty() { 2 } else { 3 }
    }

    /// The sum as a polynomial in the round's point: its coefficients 0, 2 and 3. The claim fixes
    /// coefficient 1, since the values at 0 and 1 must add up to it.
    pub(super) fn message(&self, values: &[Cubic]) -> Vec<Cubic> {
        let mut sums = [Cubic::ZERO; 3];
        let pairs = values.as_chunks().0.iter().zip(self.on_values.as_chunks().0);
        if self.on_squares.is_empty() {
            for (&[v0, v1], &[l0, l1]) in pairs {
                sums[0] += l0 * v0;
                sums[1] += (l1 - l0) * (v1 - v0);
            }
        } else {
            for ((&[v0, v1], &[l0, l1]), &[w0, w1]) in pairs.zip(self.on_squares.as_chunks().0) {
                // The coefficients of w·v + l, which is then multiplied by v.
                let slope = v1 - v0;
                let constant = w0 * v0 + l0;
                let square = (w1 - w0) * slope;
                let linear = w1 * v1 + l1 - constant - square;
                sums[0] += constant * v0;
                sums[1] += linear * slope + square * v0;
                sums[2] += square * slope;
            }
        }
        sums[..self.message_len()].to_vec()
    }

    /// Moves on to the halved vector, and returns the round's point.
    pub(super) fn reduce(&mut self, message: &[Cubic], challenge: [u8; 32]) -> Cubic {
        let point = Stream::new(challenge).vector();
        self.sum = self.sum * point + Cubic::inner_product(message, &on_message(point));
        halve(&mut self.on_squares, point);
        halve(&mut self.on_values, point);
        point
    }
}

pub(super) fn halve(values: &mut Vec<Cubic>, point: Cubic) {
    let len = values.len() / 2;
    for index in 0..len {
        let [first, second] = [values[2 * index], values[2 * index + 1]];
        values[index] = first + (second - first) * point;
    }
    values.truncate(len);
}

/// What each coefficient of a message adds to the next claim's sum.
fn on_message(point: Cubic) -> [Cubic; 3] {
    let square = point * point;
    [Cubic::ONE - point - point, square - point, square * point - point]
}

/// What each coefficient of every message adds to the sum after all these rounds.
pub(super) fn on_messages(points: &[Cubic]) -> Vec<Cubic> {
    let mut weights: Vec<Cubic> = Vec::new();
    for &point in points {
        weights.iter_mut().for_each(|weight| *weight = *weight * point);
        weights.extend(on_message(point));
    }
    weights
}

/// What each value of a vector adds to the one that is left after these rounds.
pub(super) fn on_vector(points: &[Cubic]) -> Vec<Cubic> {
    let mut weights = vec![Vector::ONE];
    for &point in points {
        let upper: Vec<Cubic> = weights.iter().map(|&weight| weight * point).collect();
        weights.iter_mut().zip(&upper).for_each(|(weight, &upper)| *weight -= upper);
        weights.extend(upper);
    }
    weights
}
