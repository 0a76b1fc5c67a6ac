//! Tables on up to 16 bits. The circuit bootstrap (section 3.6) turns each bit of the input into a
//! GGSW ciphertext, a "selector". Vertical packing (3.5.2) then picks an entry by those.
//!
//! The paper rotates once for each bit. Here one rotation serves a digit of four bits, with no
//! padding. A rotation can give only functions that change sign over half a turn. A digit's own
//! bits do not, but those of its [`code`] do, so the tables are rearranged to be indexed by code.

use rayon::prelude::*;

use super::TableKey;
use super::ring_keys::Link;
use crate::bootstrap::{Bootstrapper, GLWE};
use crate::ciphertext::LweSample;
use crate::error::{Result, require};
use crate::external_product::{FourierGgsws, Multiplier};
use crate::glwe::GlweParams;
use crate::rotation::Rotate;
use crate::{Ciphertext, Encoding};

/// The gadget of the GGSW ciphertexts that the circuit bootstrap makes.
const SELECTOR: GlweParams = GlweParams { levels: 2, base_log: 8, ..GLWE };

/// The values that each thread takes at a time: one tile of the kernel.
pub(super) const BATCH: usize = 64;

impl TableKey {
    /// Looks every input up in every table, and gives `outputs[input][table]` as
    /// [nibbles](Encoding::NIBBLE).
    ///
    /// An input is a number of up to 16 bits, cut into values of any encodings, most significant
    /// first. Their padding is ignored. A table has an entry below 16 for each such number, so a
    /// wider result takes a table for each of its nibbles. More tables add little time.
    ///
    /// The outputs, like those of [`apply`](Self::apply), are far noisier than the ciphers', and
    /// the more so the wider the input. Another look-up has room for that, though after 16 bits
    /// only just. [`multiply`](Self::multiply), the index of [`select`](Self::select) and
    /// [`BootstrapKey::apply`](crate::BootstrapKey::apply) misread them far more often than 2^-128.
    /// `docs/spec/computing.md` has the figures.
    ///
    /// # Errors
    ///
    /// If a value is under another key, if the inputs are cut differently or have no bits or more
    /// than 16, or if there are more than 16 tables or one does not fit.
    pub fn look_up(
        &self,
        inputs: &[&[Ciphertext]],
        tables: &[&[u8]],
    ) -> Result<Vec<Vec<Ciphertext>>> {
        let Some(&first) = inputs.first() else { return Ok(Vec::new()) };
        for input in inputs {
            input.iter().try_for_each(|value| self.id.check(value.key_id))?;
            let alike = input.iter().map(Ciphertext::encoding).eq(first.iter().map(|v| v.encoding));
            require(alike, "all inputs must be cut into values of the same encodings")?;
        }
        let bits: usize = first.iter().map(|value| usize::from(value.encoding.bits())).sum();
        require((1..=16).contains(&bits), "an input has 1 to 16 bits")?;
        require(tables.len() <= 16, "one call takes at most 16 tables")?;
        for table in tables {
            require(table.len() == 1 << bits, "a table needs one entry for each value")?;
            require(table.iter().all(|&entry| entry < 16), "a table's entries must be below 16")?;
        }
        Ok(self.look_up_with(&self.bootstrapper.rotation, inputs, tables))
    }

    /// [`Self::look_up`] without its checks, on any key that rotates by the small key.
    pub(crate) fn look_up_with(
        &self,
        rotation: &dyn Rotate,
        inputs: &[&[Ciphertext]],
        tables: &[&[u8]],
    ) -> Vec<Vec<Ciphertext>> {
        let Some(&first) = inputs.first() else { return Vec::new() };
        let widths: Vec<_> = first.iter().rev().flat_map(|value| widths(value.encoding)).collect();
        let entry =
            |table: usize, at: usize| u64::from(tables[table][at]) * Encoding::NIBBLE.unit();
        let packed = PackedTables::new(&widths, tables.len(), entry);

        let mut outputs = Vec::with_capacity(inputs.len());
        for batch in inputs.chunks(BATCH.div_ceil(first.len()) * rayon::current_num_threads()) {
            let values = batch.iter().flat_map(|input| input.iter().rev());
            let digits = self.digits(rotation, values);
            let output = |multiplier: &mut Multiplier, digits: &[EncryptedDigit]| {
                let samples = packed.read(digits, multiplier).into_iter();
                samples.map(|sample| sample.labelled(Encoding::NIBBLE, self.id)).collect()
            };
            let inputs = digits.par_chunks(widths.len());
            outputs.par_extend(inputs.map_init(|| Multiplier::new(SELECTOR), output));
        }
        outputs
    }

    /// The digits of each value, lowest first. Each is subtracted before the next is read.
    fn digits<'v>(
        &self,
        rotation: &dyn Rotate,
        values: impl Iterator<Item = &'v Ciphertext>,
    ) -> Vec<EncryptedDigit> {
        let mut rests: Vec<_> = values.map(Remainder::new).collect();
        loop {
            let (unread, lowest): (Vec<_>, Vec<_>) = (rests.iter_mut())
                .filter_map(|rest| rest.lowest().map(|lowest| (rest, lowest)))
                .unzip();
            if unread.is_empty() {
                return rests.into_iter().flat_map(|rest| rest.digits).collect();
            }
            let digits = self.bootstrap(rotation, lowest);
            unread.into_par_iter().zip(digits).for_each(|(rest, digit)| rest.take_off(digit));
        }
    }

    /// The circuit bootstrap, for samples with a digit of the given width in their top bits.
    fn bootstrap(
        &self,
        rotation: &dyn Rotate,
        digits: Vec<(LweSample, u8)>,
    ) -> Vec<EncryptedDigit> {
        let centred = |(sample, width): (LweSample, u8)| (sample.plus(1 << (63 - width)), width);
        let (samples, widths): (Vec<_>, Vec<_>) = digits.into_iter().map(centred).unzip();
        let halves = (0..SELECTOR.levels).map(|level| vec![half_weight(level)]);
        let rotated = self.bootstrapper.many_tables(rotation, &samples, &Vec::from_iter(halves));
        let digit = |(glwe, &width)| EncryptedDigit { width, bits: self.selectors(glwe, width) };
        rotated.par_chunks(GLWE.glwe_len()).zip(&widths).map(digit).collect()
    }

    /// A selector for each bit of a digit's code, from the constant tables that the digit rotated.
    fn selectors(&self, rotated: &[u64], width: u8) -> FourierGgsws {
        let boxes = 1 << (width - 1);
        let levels = 0..SELECTOR.levels;
        let edges: Vec<_> =
            levels.map(|level| Bootstrapper::edges(rotated, boxes, level)).collect();
        let mut samples = Vec::new();
        for bit in 0..width {
            let sign = |value| if code(value, width) >> bit & 1 == 1 { 1 } else { -1 };
            let signs: Vec<_> = (0..boxes).map(sign).collect();
            for (level, edges) in edges.iter().enumerate() {
                let mut sample = LweSample::zero().plus(half_weight(level));
                let jumps = Bootstrapper::jumps(&signs).zip(edges).filter(|&(jump, _)| jump != 0);
                jumps.for_each(|(jump, edge)| sample.add_multiple(jump / 2, edge));
                samples.push(sample);
            }
        }
        let body_rows = self.ring_keys.to_ring(&samples);
        let mut mask_rows = body_rows.clone();
        self.ring_keys.switch(&mut mask_rows, &[Link::TimesKey]);

        let len = GLWE.glwe_len();
        FourierGgsws::new(SELECTOR, width.into(), |bit, words| {
            for (row, words) in words.chunks_mut(len).enumerate() {
                let rows = if row % 2 == 0 { &mask_rows } else { &body_rows };
                words.copy_from_slice(&rows[(bit * SELECTOR.levels + row / 2) * len..][..len]);
            }
        })
    }
}

fn half_weight(level: usize) -> u64 {
    SELECTOR.gadget().weight(level, u64::BITS) / 2
}

/// Recodes a digit so that adding half a turn to it flips every bit.
///
/// A bit gains noise wherever it differs between neighbouring values, so digits of four bits use a
/// Gray code.
fn code(value: usize, width: u8) -> usize {
    const GRAY: [usize; 8] = [0, 1, 3, 2, 6, 4, 5, 7];
    let half = 1 << (width - 1);
    let word = if width == 4 { GRAY[value % half] } else { value % half };
    if value < half { word } else { word ^ (2 * half - 1) }
}

/// The widths of a value's digits, least significant first.
fn widths(encoding: Encoding) -> impl Iterator<Item = u8> {
    // A value of 9 bits is shifted so far that the ciphers' noise leaves no room for a digit of
    // four.
    let most = if encoding.width() <= 8 { 4 } else { 3 };
    (0..encoding.bits()).step_by(most.into()).map(move |done| (encoding.bits() - done).min(most))
}

/// The selectors of a digit's code, least significant first.
struct EncryptedDigit {
    width: u8,
    bits: FourierGgsws,
}

/// A value without its padding, less the digits that were read.
struct Remainder {
    sample: LweSample,
    encoding: Encoding,
    /// The bits that are left, at the top of the torus.
    bits: u8,
    digits: Vec<EncryptedDigit>,
}

impl Remainder {
    fn new(value: &Ciphertext) -> Self {
        let (encoding, sample) = (value.encoding, value.sample.shifted(value.encoding.padding()));
        Self { sample, encoding, bits: encoding.bits(), digits: Vec::new() }
    }

    /// The value shifted so that its next digit is in the top bits, and the width of that digit.
    fn lowest(&self) -> Option<(LweSample, u8)> {
        let width = widths(self.encoding).nth(self.digits.len())?;
        Some((self.sample.shifted(self.bits - width), width))
    }

    fn take_off(&mut self, digit: EncryptedDigit) {
        if self.bits > digit.width {
            let identity =
                PackedTables::new(&[digit.width], 1, |_, at| (at as u64) << (64 - self.bits));
            let value = identity.read(std::slice::from_ref(&digit), &mut Multiplier::new(SELECTOR));
            self.sample.add_multiple(-1, &value[0]);
        }
        self.bits -= digit.width;
        self.digits.push(digit);
    }
}

/// Tables as the coefficients of polynomials, ordered by the index's code and then by table.
struct PackedTables {
    words: Vec<u64>,
    tables: usize,
}

impl PackedTables {
    /// `entry(table, index)` is on the torus. The index has digits of these widths, lowest first.
    fn new(widths: &[u8], tables: usize, entry: impl Fn(usize, usize) -> u64) -> Self {
        let (len, stride) = (1 << widths.iter().sum::<u8>(), tables.next_power_of_two());
        let mut words = vec![0; (len * stride).max(GLWE.degree)];
        for index in 0..len {
            let (mut word, mut done) = (0, 0);
            for &width in widths {
                word |= code((index >> done) % (1 << width), width) << done;
                done += width;
            }
            (0..tables).for_each(|table| words[word * stride + table] = entry(table, index));
        }
        Self { words, tables }
    }

    /// Vertical packing: the high bits choose a polynomial, and the low bits rotate it.
    fn read(&self, digits: &[EncryptedDigit], multiplier: &mut Multiplier) -> Vec<LweSample> {
        let bits = digits.iter().flat_map(|d| (0..d.width.into()).map(move |bit| (&d.bits, bit)));
        let bits: Vec<_> = bits.collect();
        let (low, high) =
            bits.split_at(bits.len() - (self.words.len() / GLWE.degree).ilog2() as usize);
        let mut glwe = choose(&self.words, high, multiplier);
        for (place, &(list, bit)) in low.iter().enumerate() {
            let mut moved = GLWE.divided(&glwe, self.tables.next_power_of_two() << place);
            multiplier.choose(&mut glwe, list, bit, &mut moved);
        }
        (0..self.tables).map(|table| GLWE.extract(&glwe, table)).collect()
    }
}

/// The polynomial at the index that the selectors spell, by a tree of CMux gates.
fn choose(polys: &[u64], bits: &[(&FourierGgsws, usize)], multiplier: &mut Multiplier) -> Vec<u64> {
    let Some((&(list, bit), lower)) = bits.split_last() else {
        return GLWE.trivial(|power| polys[power]);
    };
    let (first, second) = polys.split_at(polys.len() / 2);
    let (mut kept, mut other) =
        (choose(first, lower, multiplier), choose(second, lower, multiplier));
    multiplier.choose(&mut kept, list, bit, &mut other);
    kept
}
