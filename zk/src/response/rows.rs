//! The witness, laid out in the slots that `parameters` names, with the randomness that hides it.

use oprf_core::linear::{
    BLOCK_BITS, DEGREE, MESSAGE_BLOCKS, MODULUS_BITS, PHASES, RESULTS, centred, times_all_ones,
};
use oprf_core::prf::{self, ENCODED_BITS, OUTPUT_CODE};
use oprf_kernel::{Backend, INTERLEAVED, Interleaved, PolyPairs};
use zeroize::Zeroizing;

use super::key::pieces;
use super::parameters::{
    BODY_QUOTIENTS, DUMMY, ERRORS, FLOOD_BITS, FLOOD_OFFSET, FLOODS, IMAGE_QUOTIENTS, KEY,
    KEY_QUOTIENT, KEY_ROW_LEN, LATE, MASK_QUOTIENTS, MULTIPLIERS, PAD, ROW_LEN, ROWS, TRITS,
};
use super::statement::{ResponseStatement, ResponseWitness};
use crate::engine::Band;
use crate::primitives::field::{Element, Vector, from_signed};
use crate::primitives::transcript::Stream;

/// Slot by slot, every row's value.
pub(super) type Rows = [Vector<ROWS>];

/// The slot of the pad's bit that enters a phase: the low bit of ρ_i, or its high bit.
pub(super) const fn pad_slot(phase: usize) -> usize {
    PAD.start + 3 * (phase / 2) + 1 + phase % 2
}

/// The slot that holds 1 less a phase's slope. Adding 1 to ρ_i leaves its low bit still if ρ_i is 2,
/// and its high bit if ρ_i is 0.
pub(super) const fn still_slot(phase: usize) -> usize {
    PAD.start + 3 * (phase / 2) + [2, 0][phase % 2]
}

/// The first slot of the key's row that a phase applies.
pub(super) const fn key_slot(phase: usize) -> usize {
    KEY.start + phase / 2 * KEY_ROW_LEN
}

/// The multipliers' slot that carries a bit of y to a phase: X^(t − 8j), in that bit's block.
pub(super) const fn carrier_slot(phase: usize, bit: usize) -> usize {
    let block = bit / BLOCK_BITS;
    MULTIPLIERS.start + block * DEGREE + (DEGREE + phase - PHASES * (bit % BLOCK_BITS)) % DEGREE
}

/// The row and the slot of one of G_out·ρ's quotients.
pub(super) const fn image_quotient(trit: usize) -> (usize, usize) {
    (trit % RESULTS, IMAGE_QUOTIENTS.start + trit / RESULTS)
}

pub(super) fn lay_out(
    statement: &ResponseStatement<'_>,
    witness: &ResponseWitness<'_>,
    randomness: &mut Stream,
) -> Band<ROWS> {
    let mut rows = Zeroizing::new(vec![Vector::ZERO; ROW_LEN]);
    write_key(&mut rows, witness);
    write_pad(&mut rows, witness);
    write_multipliers(&mut rows, witness);
    write_errors(&mut rows, statement, witness);
    write_randomness(&mut rows, randomness);
    rows
}

fn write_key(rows: &mut Rows, witness: &ResponseWitness<'_>) {
    let coefficients = witness.key.coefficients();
    for piece in pieces() {
        for (offset, slot) in rows[piece.slots.clone()].iter_mut().enumerate() {
            for (row, value) in slot.0[..RESULTS].iter_mut().enumerate() {
                *value = Element::from_raw(coefficients[piece.start(row) + offset].into());
            }
        }
    }
    for (row, share) in witness.key.quotient().chunks(KEY_QUOTIENT.len()).enumerate() {
        rows[KEY_QUOTIENT].iter_mut().zip(share).for_each(|(slot, &value)| slot.0[row] = value);
    }
}

fn write_pad(rows: &mut Rows, witness: &ResponseWitness<'_>) {
    for (row, trits) in witness.pad.chunks(TRITS).enumerate() {
        for (slots, &trit) in rows[PAD].chunks_mut(3).zip(trits) {
            let (low, high) = (i64::from(trit & 1), i64::from(trit >> 1));
            for (slot, bit) in slots.iter_mut().zip([1 - low - high, low, high]) {
                slot.0[row] = from_signed(bit);
            }
        }
    }
    for (index, code) in OUTPUT_CODE.iter().enumerate() {
        let sum = code.iter().zip(witness.pad).map(|(&a, &b)| i64::from(a) * i64::from(b)).sum();
        let (row, slot) = image_quotient(index);
        rows[slot].0[row] = from_signed(prf::third(sum));
    }
}

/// Where r = 2r′ + d·A and d·A is a bit, r′ is half of r, rounded down.
fn write_multipliers(rows: &mut Rows, witness: &ResponseWitness<'_>) {
    for (index, (slot, values)) in rows[MULTIPLIERS].iter_mut().zip(witness.multipliers).enumerate()
    {
        let shift = u32::from(index < MESSAGE_BLOCKS * DEGREE);
        for (element, &value) in slot.0.iter_mut().zip(values) {
            *element = from_signed(i64::from(value) >> shift);
        }
    }
}

/// Writes the errors, floods and quotients that lead from the exact products to the reply.
fn write_errors(rows: &mut Rows, statement: &ResponseStatement<'_>, witness: &ResponseWitness<'_>) {
    let mut products = Products {
        multipliers: witness.multipliers,
        sums: Zeroizing::new(vec![[0; DEGREE + PHASES]; RESULTS]),
    };
    let input = statement.input();
    let blocks = PolyPairs::new(Backend::for_products(), [&input.masks(), &input.bodies()]);
    blocks.multiply(RESULTS / INTERLEAVED, &mut products);

    let mut errors = Zeroizing::new([0; DEGREE]);
    for (row, (exact, sent)) in products.sums.iter().zip(statement.sent()).enumerate() {
        for (power, error) in errors.iter_mut().enumerate() {
            let gap = exact[power] - sent[power];
            *error = centred(gap).into();
            rows[ERRORS.start + power].0[row] = from_signed(*error);
            rows[MASK_QUOTIENTS.start + power].0[row] = from_signed((gap - *error) >> MODULUS_BITS);
        }
        for (phase, shift) in (0..PHASES).zip(times_all_ones(errors.iter().copied())) {
            let bit = |slot: usize| rows[slot].0[row].value as i64;
            let slope = 1 - bit(still_slot(phase));
            let constant = bit(pad_slot(phase)) + slope * bit(key_slot(phase) + ENCODED_BITS);
            let body = exact[DEGREE + phase] - sent[DEGREE + phase];
            let gap = 2 * body + (constant << MODULUS_BITS) - shift - FLOOD_OFFSET;
            // The flood, with its offset, fills the gap to the next multiple of 2q.
            let flood = gap.wrapping_neg() & ((2 << MODULUS_BITS) - 1);
            let quotient = (gap + flood) >> (MODULUS_BITS + 1);
            rows[BODY_QUOTIENTS.start + phase].0[row] = from_signed(quotient);
            let slots = &mut rows[FLOODS.start + phase * FLOOD_BITS..][..FLOOD_BITS];
            for (place, slot) in slots.iter_mut().enumerate() {
                slot.0[row] = from_signed(flood >> place & 1);
            }
        }
    }
}

pub(super) fn write_randomness(rows: &mut Rows, randomness: &mut Stream) {
    for (index, slot) in rows.iter_mut().enumerate() {
        let (results, mask) = slot.0.split_at_mut(RESULTS);
        mask.fill_with(|| randomness.element());
        if LATE.contains(&index) {
            results.fill_with(|| Element::from_raw(randomness.below(2).into()));
        } else if index >= DUMMY.start {
            results.fill_with(|| randomness.element());
        }
    }
}

/// Σ r_i·a_i and the first coefficients of Σ r_i·b_i, over the integers.
struct Products<'a> {
    multipliers: &'a [[i8; RESULTS]],
    sums: Zeroizing<Vec<[i64; DEGREE + PHASES]>>,
}

impl Interleaved for Products<'_> {
    #[inline(always)]
    fn polynomials(&mut self, group: usize, block: usize, output: &mut [[i16; INTERLEAVED]]) {
        for (lanes, results) in output.iter_mut().zip(&self.multipliers[block * DEGREE..]) {
            *lanes = results.as_chunks().0[group].map(i16::from);
        }
    }

    #[inline(always)]
    fn products(&mut self, group: usize, column: usize, sums: &[[i64; INTERLEAVED]]) {
        let results = &mut self.sums[group * INTERLEAVED..][..INTERLEAVED];
        for (lane, result) in results.iter_mut().enumerate() {
            let kept = &mut result[column * DEGREE..];
            kept.iter_mut().zip(sums).for_each(|(value, sum)| *value = sum[lane]);
        }
    }
}
