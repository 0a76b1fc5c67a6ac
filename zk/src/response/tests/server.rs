//! A server that answers from whatever its rows hold, by the schoolbook, and its clients.

use std::sync::{LazyLock, OnceLock};

use oprf_core::linear::{
    BLOCKS, COEFFICIENTS, EncryptedInput, InputOpening, MESSAGE_BLOCKS, Reply, RingSecret,
    VERIFIABLE_BITS,
};
use oprf_core::prf::{self, ENCODED_BITS, Encoded, HIDDEN_BITS, OUTPUT_CODE, OUTPUT_TRITS};
use oprf_core::verifiable::KeyCommitment;
use oprf_core::{Seed, ServerKey};
use rand::RngExt;

use super::*;
use crate::primitives::field::read_elements;
use crate::response::key::{BASES, pieces};

pub(super) const Q: i64 = 1 << 25;
/// What a sent value is a multiple of.
pub(super) const STEP: i64 = Q >> VERIFIABLE_BITS;

pub(super) fn opening(seed: u8) -> KeyOpening {
    KeyOpening::derive(&ServerKey::new_from_seed(&[seed; 32]), b"tag".into())
}

pub(super) fn witness() -> ResponseWitness<'static> {
    static KEY: LazyLock<KeyOpening> = LazyLock::new(|| opening(1));
    static DRAWN: LazyLock<([u8; HIDDEN_BITS], Vec<[i8; RESULTS]>)> = LazyLock::new(|| {
        let rng = &mut StdRng::seed_from_u64(2);
        let pad: [u8; HIDDEN_BITS] = std::array::from_fn(|_| rng.random_range(0..3));
        let mut draw = |_| rng.random::<u16>().count_ones() as i8 - 8;
        let mut multipliers =
            Vec::from_iter((0..COEFFICIENTS).map(|_| [0; RESULTS].map(&mut draw)));
        for (phase, bit) in
            (0..RESULTS * PHASES).flat_map(|t| (0..ENCODED_BITS).map(move |j| (t, j)))
        {
            let slope = pad[phase / 2] != [2, 0][phase % 2];
            let entry = oprf_kernel::bits::bit(&KEY.tag_key().rows()[phase / 2], bit) == 1;
            let value = &mut multipliers[carrier(phase % PHASES, bit)][phase / PHASES];
            *value = *value & !1 | i8::from(slope && entry);
        }
        (pad, multipliers)
    });
    ResponseWitness { key: &KEY, pad: &DRAWN.0, multipliers: &DRAWN.1 }
}

/// The multipliers' coefficient that carries a bit of y to a phase.
pub(super) fn carrier(phase: usize, bit: usize) -> usize {
    bit / 128 * DEGREE + (phase + DEGREE - 8 * (bit % 128)) % DEGREE
}

pub(super) struct Client {
    pub(super) encoded: Encoded,
    input: EncryptedInput,
    secret: RingSecret,
    honest: OnceLock<Server>,
}

impl Client {
    /// Two clients with different inputs.
    pub(super) fn both() -> &'static [Self; 2] {
        static BOTH: LazyLock<[Client; 2]> = LazyLock::new(|| {
            [1, 2].map(|number| {
                let encoded = prf::encode(b"tag".into(), (&[number]).into());
                let (input, secret, _) = EncryptedInput::encrypt(&encoded, &Seed([number; 32]));
                Client { encoded, input, secret, honest: OnceLock::new() }
            })
        });
        &BOTH
    }

    /// The client who drew a secret of all ones, and the largest noise in every coefficient.
    pub(super) fn unluckiest() -> &'static Self {
        static CLIENT: LazyLock<Client> = LazyLock::new(|| {
            let encoded = prf::encode(b"tag".into(), b"unlucky".into());
            let (secret, noise) = (vec![1; DEGREE], vec![8; COEFFICIENTS]);
            let opening = InputOpening { secret, encoded: encoded.to_vec(), noise };
            let input = EncryptedInput::new([3; 32], &opening);
            Client { encoded, input, secret: RingSecret([0xff; _]), honest: OnceLock::new() }
        });
        &CLIENT
    }

    /// An honest answer, to be changed.
    pub(super) fn server(&'static self) -> Server {
        let honest = || {
            let key = witness().key;
            let commitment = read_elements(key.commitment().0.as_slice()).unwrap();
            let low = commitment.iter().zip(key.quotient()).map(|(&sum, &high)| sum + high);
            let mut server = Server {
                client: self,
                rows: Vec::new(),
                sent: vec![[0; _]; RESULTS],
                image: [0; _],
                product: low.chain(key.quotient().iter().copied()).collect(),
            };
            let randomness = &mut Stream::new([1; 32]);
            let rows = server.with_statement(|said| rows::lay_out(said, &witness(), randomness));
            server.rows = rows.to_vec();
            server.send_image();
            (0..RESULTS).for_each(|row| server.answer(row, &Noise::default()));
            server
        };
        self.honest.get_or_init(honest).clone()
    }
}

/// The errors and doubled floods that an answer aims at. Rounding adds a little to each.
#[derive(Default)]
pub(super) struct Noise {
    pub(super) errors: Vec<i64>,
    pub(super) floods: [i64; PHASES],
}

#[derive(Clone)]
pub(super) struct Server {
    pub(super) client: &'static Client,
    pub(super) rows: Vec<Vector<ROWS>>,
    pub(super) sent: Vec<[i64; DEGREE + PHASES]>,
    pub(super) image: [u8; OUTPUT_TRITS],
    /// Σ B_j·K_j, not yet reduced.
    pub(super) product: Vec<Element>,
}

impl Server {
    pub(super) fn honest() -> Self {
        Client::both()[0].server()
    }

    pub(super) fn get(&self, row: usize, slot: usize) -> i64 {
        to_signed(self.rows[slot].0[row])
    }

    pub(super) fn set(&mut self, row: usize, slot: usize, value: i64) {
        self.rows[slot].0[row] = from_signed(value);
    }

    /// Adds to a slot. If that is the key's, the commitment and its quotient follow.
    pub(super) fn add(&mut self, row: usize, slot: usize, change: Element) {
        self.rows[slot].0[row] += change;
        for piece in pieces().filter(|piece| piece.slots.contains(&slot)) {
            let index = piece.start(row) + slot - piece.slots.start;
            let base = &BASES[index / DEGREE * DEGREE..][..DEGREE];
            let terms = self.product[index % DEGREE..].iter_mut().zip(base);
            terms.for_each(|(sum, &term)| *sum += term * change);
            for (power, &value) in self.product[DEGREE..].iter().enumerate() {
                self.rows[KEY_QUOTIENT.start + power % 16].0[power / 16] = value;
            }
        }
    }

    /// Sends G_out·ρ for the pad in the rows.
    pub(super) fn send_image(&mut self) {
        for (index, code) in OUTPUT_CODE.iter().enumerate() {
            let slot =
                |trit: usize, value: usize| self.get(trit / 4, PAD.start + trit % 4 * 3 + value);
            let term = |trit: usize| i64::from(code[trit]) * (slot(trit, 1) + 2 * slot(trit, 2));
            let sum: i64 = (0..HIDDEN_BITS).map(term).sum();
            self.image[index] = (sum % 3) as u8;
            self.set(index % RESULTS, IMAGE_QUOTIENTS.start + index / RESULTS, sum / 3);
        }
    }

    /// Sends a result for the multipliers, key and pad in its row, and writes what then makes its
    /// equations true. A flood out of range overflows its top bit.
    pub(super) fn answer(&mut self, row: usize, noise: &Noise) {
        let doubled = |slot: usize| if slot < MESSAGE_BLOCKS * DEGREE { 2 } else { 1 };
        let multiplier =
            |slot: usize| to_signed(self.rows[slot].0[row] * from_signed(doubled(slot)));
        let mut multipliers = Vec::from_iter(MULTIPLIERS.map(multiplier));
        let mut constants = [0_i64; PHASES];
        for (phase, constant) in constants.iter_mut().enumerate() {
            let trit = |value: usize| self.get(row, PAD.start + phase / 2 * 3 + value);
            let slope = 1 - trit([2, 0][phase % 2]);
            let entry = |bit: usize| slope * self.get(row, KEY.start + phase / 2 * 1_793 + bit);
            (0..ENCODED_BITS).for_each(|bit| multipliers[carrier(phase, bit)] += entry(bit));
            *constant = trit(1 + phase % 2) + entry(ENCODED_BITS);
        }
        let mask = products(&multipliers, &self.client.input.masks(), DEGREE);
        let bodies = products(&multipliers, &self.client.input.bodies(), PHASES);

        for (power, exact) in mask.into_iter().enumerate() {
            let aim = exact - noise.errors.get(power).unwrap_or(&0);
            let rounded = (aim + STEP / 2).div_euclid(STEP) * STEP;
            self.sent[row][power] = rounded.rem_euclid(Q);
            self.set(row, ERRORS.start + power, exact - rounded);
            self.set(row, MASK_QUOTIENTS.start + power, rounded.div_euclid(Q));
        }
        for (phase, body) in bodies.into_iter().enumerate() {
            let sign = |power: usize| if power <= phase { 1 } else { -1 };
            let term = |power: usize| sign(power) * self.get(row, ERRORS.start + power);
            let exact = 2 * body + Q * constants[phase] - (0..DEGREE).map(term).sum::<i64>();
            // Downwards, so that a flood is at most its aim.
            let rounded = (exact + noise.floods[phase]).div_euclid(2 * STEP) * STEP;
            self.sent[row][DEGREE + phase] = rounded.rem_euclid(Q);
            self.set(row, BODY_QUOTIENTS.start + phase, rounded.div_euclid(Q));
            let flood = 2 * rounded - exact + FLOOD_OFFSET;
            for place in 0..FLOOD_BITS {
                let digit =
                    if place + 1 < FLOOD_BITS { flood >> place & 1 } else { flood >> place };
                self.set(row, FLOODS.start + phase * FLOOD_BITS + place, digit);
            }
        }
    }

    fn reply(&self) -> Reply<VERIFIABLE_BITS> {
        let results = self.sent.iter().map(|result| result.map(|value| value as u32));
        Reply::round(&Vec::from_iter(results), &Zeroizing::new(self.image))
    }

    pub(super) fn commitment(&self) -> KeyCommitment {
        let (low, high) = self.product.split_at(DEGREE);
        let bytes = low.iter().zip(high).flat_map(|(&low, &high)| (low - high).value.to_le_bytes());
        KeyCommitment(Vec::from_iter(bytes).try_into().unwrap())
    }

    pub(super) fn with_statement<T>(&self, work: impl FnOnce(&ResponseStatement<'_>) -> T) -> T {
        let (origin, input) = ((&[0; 32], b"".into(), 0), &self.client.input);
        work(&ResponseStatement::new(
            origin,
            b"tag".into(),
            input,
            &self.reply(),
            &self.commitment(),
        ))
    }

    /// Whether the client gets the plain PRF's z under the honest key.
    pub(super) fn decrypts_right(&self) -> bool {
        let hidden = witness().key.tag_key().hidden_layer(&self.client.encoded);
        self.reply().decrypt(&self.client.secret) == prf::compress(&hidden)
    }

    /// How far a phase lies from the nearest multiple of q/2.
    pub(super) fn noise(&self, row: usize, phase: usize) -> i64 {
        let phase = i64::from(self.reply().phases(&self.client.secret)[row * PHASES + phase]);
        ((phase * STEP + Q / 4) % (Q / 2) - Q / 4).abs()
    }
}

/// The first coefficients of Σ r_i·c_i modulo X^1024 + 1.
fn products(multipliers: &[i64], blocks: &[i32], len: usize) -> Vec<i64> {
    let mut sums = vec![0; len];
    for (multiplier, block) in multipliers.chunks(DEGREE).zip(blocks.chunks(DEGREE)).take(BLOCKS) {
        let signed = |sign: i64| block.iter().map(move |&value| sign * i64::from(value));
        let extended = Vec::from_iter(signed(-1).chain(signed(1)));
        for (power, &factor) in multiplier.iter().enumerate() {
            sums.iter_mut()
                .zip(&extended[DEGREE - power..])
                .for_each(|(sum, c)| *sum += factor * c);
        }
    }
    sums
}
