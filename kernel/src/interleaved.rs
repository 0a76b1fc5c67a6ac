//! Products of a matrix of two columns with many short vectors that are made as they are needed.
//!
//! The vectors come interleaved, coefficient by coefficient, so they move into the lanes with no
//! shuffle, and only one polynomial of each exists at a time.

use zeroize::Zeroizing;

use super::backend::{Backend, Job};
use super::complex::{Complex, ComplexLanes, Scalar};
use super::fft::Plan;
use super::lanes::{Buffer, Lanes, lane};
use super::spectra::{load, nearest};

pub(crate) const DEGREE: usize = 1024;

/// Vectors in a group. Every lane width divides it, so all back ends see the same layout.
pub const INTERLEAVED: usize = 8;

/// Where the vectors come from, and where their products go.
///
/// Mark both methods `#[inline(always)]`, and they are compiled for the back end's instructions.
pub trait Interleaved {
    /// How many coefficients are wanted of the products with each column.
    const WANTED: [usize; 2] = [DEGREE; 2];

    /// Writes the polynomials with which a group's vectors multiply one row.
    fn polynomials(&mut self, group: usize, row: usize, coefficients: &mut [[i16; INTERLEAVED]]);

    /// Takes a group's products with one column.
    fn products(&mut self, group: usize, column: usize, coefficients: &[[i64; INTERLEAVED]]);
}

/// Public pairs of integer polynomials of degree 1,024, such as the masks and bodies of ciphertexts.
///
/// Products are exact if there are at most 16 pairs, and no product of two coefficients exceeds 2^27:
/// sums then stay within 2^41, and the transforms' error below 2^-4. The vectors may be secret: the
/// work does not depend on them, and copies are wiped.
pub struct PolyPairs {
    backend: Backend,
    plan: &'static Plan,
    /// By row, then frequency, so that a product reads them in order.
    spectra: Vec<[Scalar; 2]>,
}

impl PolyPairs {
    /// Takes each column's polynomials end to end.
    pub fn new(backend: Backend, [first, second]: [&[i32]; 2]) -> Self {
        assert!(first.len() <= 16 * DEGREE && first.len() == second.len());
        assert!(first.len().is_multiple_of(DEGREE));
        let plan = Plan::shared(DEGREE);
        let spectra = backend.dispatch(PairSpectra { plan, columns: [first, second] });
        Self { backend, plan, spectra }
    }

    /// Multiplies `groups` groups of row vectors by the matrix.
    pub fn multiply(&self, groups: usize, vectors: &mut impl Interleaved) {
        self.backend.dispatch(PairProducts { matrix: self, groups, vectors });
    }
}

struct PairSpectra<'a> {
    plan: &'a Plan,
    columns: [&'a [i32]; 2],
}

impl Job for PairSpectra<'_> {
    type Output = Vec<[Scalar; 2]>;

    fn run<L: Lanes>(self, lanes: L) -> Self::Output {
        let Self { plan, columns } = self;
        let scale = 1.0 / plan.frequencies() as f64;
        let mut spectra = vec![[[0.0; 2]; 2]; columns[0].len() / 2];
        let mut poly = Buffer::zeroed(plan.frequencies());
        let poly = poly.as_mut_slice();
        let places =
            Vec::from_iter((0..columns[0].len() / DEGREE).flat_map(|row| [(row, 0), (row, 1)]));
        for places in places.chunks(L::WIDTH) {
            for (index, &(row, column)) in places.iter().enumerate() {
                let coefficients = &columns[column][row * DEGREE..][..DEGREE];
                load::<L, _>(poly, index, coefficients, |value| f64::from(value) * scale);
            }
            plan.forward(lanes, poly);
            for (index, &(row, column)) in places.iter().enumerate() {
                for (pair, [re, im]) in spectra[row * DEGREE / 2..].iter_mut().zip(&mut *poly) {
                    pair[column] = [*lane(re, index), *lane(im, index)];
                }
            }
        }
        spectra
    }
}

struct PairProducts<'a, V> {
    matrix: &'a PolyPairs,
    groups: usize,
    vectors: &'a mut V,
}

impl<V: Interleaved> Job for PairProducts<'_, V> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let Self { matrix: PolyPairs { plan, spectra, .. }, groups, vectors } = self;
        let frequencies = plan.frequencies();
        let mut poly = Buffer::zeroed(frequencies);
        let mut sums = Buffer::<[Complex<L>; 2]>::zeroed(INTERLEAVED / L::WIDTH * frequencies);
        let (poly, sums) = (poly.as_mut_slice(), sums.as_mut_slice());
        let mut inputs = Zeroizing::new(vec![[0; INTERLEAVED]; 2 * frequencies]);
        let mut outputs = Zeroizing::new(vec![[0; INTERLEAVED]; 2 * frequencies]);

        for group in 0..groups {
            sums.fill(bytemuck::Zeroable::zeroed());
            for (row, spectra) in spectra.chunks(frequencies).enumerate() {
                lanes.vectorize(
                    #[inline(always)]
                    || vectors.polynomials(group, row, &mut inputs),
                );
                for (part, sums) in sums.chunks_mut(frequencies).enumerate() {
                    transform_and_add(lanes, plan, poly, &inputs, part, spectra, sums);
                }
            }
            for (column, wanted) in V::WANTED.into_iter().enumerate() {
                for (part, sums) in sums.chunks(frequencies).enumerate() {
                    poly.iter_mut().zip(sums).for_each(|(value, sums)| *value = sums[column]);
                    plan.inverse(lanes, poly);
                    store(lanes, &poly[..wanted.min(frequencies)], &mut outputs, part);
                }
                lanes.vectorize(
                    #[inline(always)]
                    || vectors.products(group, column, &outputs[..wanted]),
                );
            }
        }
    }
}

/// Adds the products of one row with part number `part` of a group, which is `L::WIDTH` vectors.
/// Coefficient j + N/2 becomes the imaginary part of value j, as the FFT expects.
fn transform_and_add<L: Lanes>(
    lanes: L,
    plan: &Plan,
    poly: &mut [Complex<L>],
    inputs: &[[i16; INTERLEAVED]],
    part: usize,
    row: &[[Scalar; 2]],
    sums: &mut [[Complex<L>; 2]],
) {
    lanes.vectorize(
        #[inline(always)]
        || {
            let (low, high) = inputs[..DEGREE].split_at(DEGREE / 2);
            let first = part % (INTERLEAVED / L::WIDTH) * L::WIDTH;
            let (row, sums) = (&row[..DEGREE / 2], &mut sums[..DEGREE / 2]);
            plan.forward_fused(
                lanes,
                poly.try_into().unwrap(),
                #[inline(always)]
                |index| [lanes.convert(&low[index][first..]), lanes.convert(&high[index][first..])],
                #[inline(always)]
                |frequency, value| {
                    let ([first, second], sums) = (&row[frequency], &mut sums[frequency]);
                    *sums = [
                        lanes.product_sum(value, lanes.broadcast(first), sums[0]),
                        lanes.product_sum(value, lanes.broadcast(second), sums[1]),
                    ];
                },
            );
        },
    );
}

/// Moves one part's products out of the lanes, rounding them to exact integers.
fn store<L: Lanes>(lanes: L, poly: &[Complex<L>], outputs: &mut [[i64; INTERLEAVED]], part: usize) {
    let (low, high) = outputs.split_at_mut(DEGREE / 2);
    let first = part * L::WIDTH % INTERLEAVED;
    lanes.vectorize(
        #[inline(always)]
        || {
            for ((value, low), high) in poly.iter().zip(low).zip(high) {
                for (vector, integers) in value.iter().zip([low, high]) {
                    let floats: &[f64] = bytemuck::cast_slice(std::slice::from_ref(vector));
                    for (integer, &float) in integers[first..][..L::WIDTH].iter_mut().zip(floats) {
                        *integer = nearest(float);
                    }
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: usize = 16;

    /// Lane l has the magnitude 8 throughout, and changes its sign every 2^l coefficients.
    struct Extreme(Vec<Vec<[i64; INTERLEAVED]>>);

    fn extreme(lane: usize, power: usize) -> i16 {
        if lane == 0 || power >> lane & 1 == 0 { 8 } else { -8 }
    }

    impl Interleaved for Extreme {
        fn polynomials(&mut self, _: usize, _: usize, coefficients: &mut [[i16; INTERLEAVED]]) {
            for (power, lanes) in coefficients.iter_mut().enumerate() {
                *lanes = std::array::from_fn(|lane| extreme(lane, power));
            }
        }

        fn products(&mut self, _: usize, _: usize, coefficients: &[[i64; INTERLEAVED]]) {
            self.0.push(coefficients.to_vec());
        }
    }

    #[test]
    fn products_are_exact_at_the_limits_on_every_back_end() {
        let columns: [fn(usize) -> i32; 2] =
            [|_| -(1 << 24), |power| i32::from(extreme(3, power) / 8) * ((1 << 24) - 1)];
        let schoolbook = columns.map(|column| {
            let product = |lane, power: usize| {
                let term = |other: usize| {
                    let sign = if other <= power { 1 } else { -1 };
                    let factor = i64::from(column((power + DEGREE - other) % DEGREE));
                    sign * factor * i64::from(extreme(lane, other))
                };
                ROWS as i64 * (0..DEGREE).map(term).sum::<i64>()
            };
            Vec::from_iter(
                (0..DEGREE).map(|power| std::array::from_fn(|lane| product(lane, power))),
            )
        });
        let [first, second] =
            columns.map(|column| Vec::from_iter((0..DEGREE).map(column)).repeat(ROWS));
        for backend in Backend::native().into_iter().chain(Backend::portable()) {
            let mut vectors = Extreme(Vec::new());
            PolyPairs::new(backend, [&first, &second]).multiply(1, &mut vectors);
            assert!(vectors.0 == schoolbook, "{backend}");
        }
    }
}
