//! Exact products of polynomials modulo X^N + 1, for encryption.

use std::fmt;

use zeroize::Zeroizing;

use super::backend::{Backend, Job};
use super::complex::{Complex, ComplexLanes, Scalar};
use super::fft::Plan;
use super::lanes::{Buffer, Lanes};
use super::spectra::{self, Interleave, nearest};

const LIMB_BITS: u32 = 25;

/// A matrix of integer polynomials, transformed once to multiply many vectors.
///
/// Products are exact if one side is binary, the other has at most 25 bits, and rows·N is at most
/// 2^13: sums then stay below 2^38, and the transforms' error below 2^-10. Either side may be
/// secret: the work does not depend on values, and all copies are wiped.
pub struct PolyMatrix {
    backend: Backend,
    plan: &'static Plan,
    rows: usize,
    columns: usize,
    /// By frequency, then row, then column.
    spectra: Zeroizing<Vec<Scalar>>,
}

impl fmt::Debug for PolyMatrix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PolyMatrix({} x {})", self.rows, self.columns)
    }
}

impl PolyMatrix {
    /// Takes the polynomials row after row.
    pub fn new(backend: Backend, degree: usize, columns: usize, polys: &[i32]) -> Self {
        let rows = polys.len() / (degree * columns);
        assert!(polys.len() == rows * columns * degree && rows * degree <= 1 << 13);
        let plan = Plan::shared(degree);
        let scale = 1.0 / plan.frequencies() as f64;
        let scaled: Zeroizing<Vec<f64>> =
            Zeroizing::new(polys.iter().map(|&value| f64::from(value) * scale).collect());
        let mut spectra = Zeroizing::new(vec![[0.0; 2]; polys.len() / 2]);
        backend.dispatch(Interleave { plan, polys: &scaled, spectra: &mut spectra });
        Self { backend, plan, rows, columns, spectra }
    }

    /// Multiplies row vectors, each with a polynomial for every row, by the matrix.
    pub fn multiply(&self, vectors: &[i32]) -> Zeroizing<Vec<i64>> {
        assert_eq!(vectors.len() % (self.rows * 2 * self.plan.frequencies()), 0);
        let mut products = Zeroizing::new(vec![0; vectors.len() / self.rows * self.columns]);
        self.backend.dispatch(PolyProducts { matrix: self, vectors, products: &mut products });
        products
    }
}

/// Splits values of up to 50 bits: all the low limbs, then all the high limbs.
pub fn split_limbs(values: &[u64]) -> Vec<i32> {
    let low = values.iter().map(|value| (value % (1 << LIMB_BITS)) as i32);
    low.chain(values.iter().map(|value| (value >> LIMB_BITS) as i32)).collect()
}

/// Joins the products of the limbs that [`split_limbs`] made, modulo 2^64.
pub fn join_limbs(limbs: &[i64]) -> Vec<u64> {
    let (low, high) = limbs.split_at(limbs.len() / 2);
    low.iter().zip(high).map(|(low, high)| low.wrapping_add(high << LIMB_BITS) as u64).collect()
}

struct PolyProducts<'a> {
    matrix: &'a PolyMatrix,
    vectors: &'a [i32],
    products: &'a mut [i64],
}

impl Job for PolyProducts<'_> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let PolyMatrix { plan, rows, columns, spectra: matrix, .. } = self.matrix;
        let (frequencies, degree) = (plan.frequencies(), 2 * plan.frequencies());
        let mut buffer = Buffer::<Complex<L>>::zeroed((rows + 1) * frequencies);
        let (sum, inputs) = buffer.as_mut_slice().split_at_mut(frequencies);
        let groups = self.vectors.chunks(L::WIDTH * rows * degree);
        for (vectors, products) in groups.zip(self.products.chunks_mut(L::WIDTH * columns * degree))
        {
            for (row, input) in inputs.chunks_mut(frequencies).enumerate() {
                for (index, vector) in vectors.chunks(rows * degree).enumerate() {
                    spectra::load::<L, _>(
                        input,
                        index,
                        &vector[row * degree..][..degree],
                        f64::from,
                    );
                }
                plan.forward(lanes, input);
            }
            for column in 0..*columns {
                lanes.vectorize(
                    #[inline(always)]
                    || {
                        for (frequency, sum) in sum.iter_mut().enumerate() {
                            *sum = lanes.broadcast(&[0.0; 2]);
                            for row in 0..*rows {
                                let entry = lanes.broadcast(
                                    &matrix[(frequency * rows + row) * columns + column],
                                );
                                *sum = lanes.product_sum(
                                    inputs[row * frequencies + frequency],
                                    entry,
                                    *sum,
                                );
                            }
                        }
                    },
                );
                plan.inverse(lanes, sum);
                for (index, product) in products.chunks_mut(columns * degree).enumerate() {
                    spectra::store::<L, _>(
                        sum,
                        index,
                        &mut product[column * degree..][..degree],
                        nearest,
                    );
                }
            }
        }
    }
}
