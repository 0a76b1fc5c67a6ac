//! The commitment to a tag's key: Σ B_j·K_j modulo X^1024 + 1 and p, for fixed uniform B_j.
//!
//! The K_j are the key's bits and then the binary κ. Ring LWE hides them, and ring SIS binds whoever
//! also proves that they are short.

use std::ops::Range;
use std::sync::LazyLock;

use oprf_core::linear::{DEGREE, RESULTS};
use oprf_core::prf::{self, Field, TagKey};
use oprf_core::verifiable::KeyCommitment;
use oprf_core::{ServerKey, labels};
use oprf_kernel::bits;
use zeroize::Zeroizing;

use super::parameters::{BLINDING, BLINDING_POLYNOMIALS, KEY, KEY_POLYNOMIALS, KEY_ROW_LEN, TRITS};
use crate::primitives::field::{Cubic, Element, Vector, ZERO, dot};
use crate::primitives::ntt::subgroup;
use crate::primitives::secret;
use crate::primitives::transcript::Stream;

/// Polynomials that are transformed together.
const LANES: usize = 20;
/// Polynomials that one result's rows of the key fill. A few entries are left over.
const WHOLE: usize = TRITS * KEY_ROW_LEN / DEGREE;
const BLINDING_START: usize = (KEY_POLYNOMIALS - BLINDING_POLYNOMIALS) * DEGREE;

/// The B_j, end to end.
pub(super) static BASES: LazyLock<Vec<Element>> = LazyLock::new(|| {
    let mut stream = Stream::new(prf::hash(labels::COMMITMENT_BASES, &[]));
    (0..KEY_POLYNOMIALS * DEGREE).map(|_| stream.element()).collect()
});

static BASE_SPECTRA: LazyLock<Vec<Vec<Vector<LANES>>>> = LazyLock::new(|| {
    let transform = |polynomials| {
        let mut spectrum = vec![Vector::ZERO; 2 * DEGREE];
        write_spectrum(polynomials, |coefficient| coefficient, &mut spectrum);
        spectrum
    };
    BASES.chunks(LANES * DEGREE).map(transform).collect()
});

fn write_spectrum<T: Copy>(
    polynomials: &[T],
    element: impl Fn(T) -> Element,
    spectrum: &mut [Vector<LANES>],
) {
    spectrum.fill(Vector::ZERO);
    for (lane, polynomial) in polynomials.chunks(DEGREE).enumerate() {
        for (lanes, &coefficient) in spectrum.iter_mut().zip(polynomial) {
            lanes.0[lane] = element(coefficient);
        }
    }
    subgroup(2 * DEGREE).evaluate_scrambled(spectrum);
}

/// Slots that, in every row, are consecutive coefficients of one K_j.
pub(super) struct Piece {
    pub(super) slots: Range<usize>,
    first: usize,
    stride: usize,
}

impl Piece {
    /// Where a row's slots start among the coefficients of all the K_j.
    pub(super) fn start(&self, row: usize) -> usize {
        self.first + row * self.stride
    }
}

pub(super) const PIECES: usize = WHOLE + 2;

/// The key's whole polynomials, what is left over of it, and κ.
pub(super) fn pieces() -> impl Iterator<Item = Piece> {
    let whole = (0..WHOLE).map(|index| Piece {
        slots: KEY.start + index * DEGREE..KEY.start + (index + 1) * DEGREE,
        first: index * DEGREE,
        stride: WHOLE * DEGREE,
    });
    let shared = |slots: Range<usize>, first| Piece { stride: slots.len(), slots, first };
    let rest = shared(KEY.start + WHOLE * DEGREE..KEY.end, RESULTS * WHOLE * DEGREE);
    whole.chain([rest, shared(BLINDING, BLINDING_START)])
}

/// Each B_j's value at the point that has these powers.
pub(super) fn bases_at(powers: &[Cubic]) -> Vec<Cubic> {
    BASES.chunks(DEGREE).map(|base| Vector::dot(powers, base)).collect()
}

/// A tag's key, with what opens its commitment.
pub struct KeyOpening {
    key: TagKey,
    coefficients: Zeroizing<Vec<u8>>,
    /// Σ B_j·K_j, not yet reduced. Its upper half is its quotient by X^1024 + 1.
    product: Zeroizing<Vec<Element>>,
}

oprf_core::redacted_debug!(KeyOpening);

impl KeyOpening {
    /// One key and tag always give the same opening.
    pub fn derive(key: &ServerKey, tag: Field<'_>) -> Self {
        let seed = key.expose_seed();
        let mut blinding = Zeroizing::new([0; BLINDING_POLYNOMIALS * DEGREE / 8]);
        prf::xor_stream(labels::COMMITMENT_BLINDING, &[seed.into(), tag], blinding.as_mut_slice());
        let key = TagKey::derive(seed, tag);

        let mut coefficients = Zeroizing::new(vec![0; KEY_POLYNOMIALS * DEGREE]);
        let mut entries = Zeroizing::new([[0; KEY_ROW_LEN]; TRITS]);
        for (result, rows) in key.rows().chunks(TRITS).enumerate() {
            entries.iter_mut().zip(rows).for_each(|(entries, row)| spread(row, entries));
            let parts = entries.as_flattened().chunks(DEGREE);
            for (piece, part) in pieces().zip(parts) {
                coefficients[piece.start(result)..][..part.len()].copy_from_slice(part);
            }
        }
        spread(blinding.as_slice(), &mut coefficients[BLINDING_START..]);
        let product = product(&coefficients);
        Self { key, coefficients, product }
    }

    /// The key A_t.
    pub fn tag_key(&self) -> &TagKey {
        &self.key
    }

    /// The polynomials K_j of `docs/spec/verifiable.md`, end to end, one bit to a byte.
    pub fn coefficients(&self) -> &[u8] {
        &self.coefficients
    }

    /// What the server shows of it.
    pub fn commitment(&self) -> KeyCommitment {
        let mut commitment = KeyCommitment(Box::new([0; _]));
        let terms = self.product.iter().zip(self.quotient());
        for (bytes, (&low, &high)) in commitment.0.as_chunks_mut().0.iter_mut().zip(terms) {
            *bytes = (low - high).value.to_le_bytes();
        }
        commitment
    }

    pub(super) fn quotient(&self) -> &[Element] {
        &self.product[DEGREE..]
    }
}

fn spread(packed: &[u8], bits: &mut [u8]) {
    for (byte, bits) in packed.iter().zip(bits.chunks_mut(8)) {
        bits.iter_mut().enumerate().for_each(|(index, bit)| *bit = bits::bit(&[*byte], index));
    }
}

fn product(coefficients: &[u8]) -> Zeroizing<Vec<Element>> {
    let mut sums = Zeroizing::new(vec![Vector([ZERO]); 2 * DEGREE]);
    let mut spectrum = Zeroizing::new(vec![Vector::ZERO; 2 * DEGREE]);
    for (polynomials, bases) in coefficients.chunks(LANES * DEGREE).zip(BASE_SPECTRA.iter()) {
        write_spectrum(polynomials, |bit| Element::from_raw(bit.into()), &mut spectrum);
        for ((sum, values), bases) in sums.iter_mut().zip(spectrum.iter()).zip(bases) {
            sum.0[0] += dot(&values.0, &bases.0);
        }
    }
    subgroup(2 * DEGREE).interpolate_scrambled(&mut sums);
    secret(sums.iter().map(|sum| sum.0[0]))
}
