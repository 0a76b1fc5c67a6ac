//! The answer for one input: the bits of the padded hidden layer v = w + ρ, encrypted, and G_out·ρ.

use std::fmt;

use oprf_kernel::bits;
use zeroize::Zeroizing;

use super::all_ones::times_all_ones;
use super::input::RingSecret;
use super::parameters::{DEGREE, MODULUS_BITS, PHASES, RESPONSE_BITS, RESULTS};
use crate::Error;
use crate::codec::Reader;
use crate::prf::{self, HIDDEN_BITS, Hidden, OUTPUT_TRITS, Trits};

const TRIT_BITS: u32 = 2;
const PAD_IMAGE_LEN: usize = bits::packed_len(OUTPUT_TRITS, TRIT_BITS);

/// A result before its rounding: the mask, then the kept bodies. Only the low 25 bits count.
pub type ExactResult = [u32; DEGREE + PHASES];

/// The results, rounded to `BITS` bits a value, and then G_out·ρ.
#[derive(Clone, PartialEq, Eq)]
pub struct Reply<const BITS: u32 = RESPONSE_BITS>(Box<[u8]>);

impl<const BITS: u32> Reply<BITS> {
    const DROPPED_BITS: u32 = MODULUS_BITS - BITS;
    const RESULT_LEN: usize = bits::packed_len(DEGREE + PHASES, BITS);
    const RESULTS_LEN: usize = RESULTS * Self::RESULT_LEN;
    pub(crate) const ENCODED_LEN: usize = Self::RESULTS_LEN + PAD_IMAGE_LEN;

    /// Rounds [`RESULTS`] results. `pad_image` is G_out·ρ.
    pub fn round(results: &[ExactResult], pad_image: &Trits) -> Self {
        let mut bytes = vec![0; Self::ENCODED_LEN];
        let (packed, image) = bytes.split_at_mut(Self::RESULTS_LEN);
        for (result, packed) in results.iter().zip(packed.chunks_exact_mut(Self::RESULT_LEN)) {
            let (mask, bodies) = result.split_at(DEGREE);
            // Eight values fill whole bytes, so each group packs with constant shifts.
            let bodies = Self::centred_bodies(mask, bodies);
            let groups = mask.as_chunks().0.iter().chain([&bodies]);
            for (values, packed) in groups.zip(packed.chunks_exact_mut(BITS as usize)) {
                bits::pack(values.iter().map(|&value| Self::nearest(value).into()), BITS, packed);
            }
        }
        bits::pack(pad_image.iter().map(|&trit| trit.into()), TRIT_BITS, image);
        Self(bytes.into())
    }

    /// Each result as it is sent: its mask and then its bodies, in units of q/2^`BITS`.
    pub fn results(&self) -> impl Iterator<Item = [u16; DEGREE + PHASES]> {
        let results = self.0[..Self::RESULTS_LEN].chunks_exact(Self::RESULT_LEN);
        results.map(|result| std::array::from_fn(|index| bits::unpack(result, BITS, index) as u16))
    }

    /// body − mask·s for each bit of v: that bit times half the modulus 2^`BITS`, plus noise.
    pub fn phases(&self, secret: &RingSecret) -> Zeroizing<Vec<u16>> {
        // Coefficient t of mask·s is the mask's inner product with a window of `reversed`. Terms
        // that wrap round are negated, since X^N = −1.
        let secret = secret.coefficients();
        let wrapped = secret.iter().rev().map(|&bit| u16::from(bit).wrapping_neg());
        let unwrapped = secret[..PHASES].iter().rev().map(|&bit| u16::from(bit));
        let reversed: Zeroizing<Vec<u16>> = Zeroizing::new(unwrapped.chain(wrapped).collect());

        let mut phases = Zeroizing::new(Vec::with_capacity(RESULTS * PHASES));
        for values in self.results() {
            let (mask, bodies) = values.split_at(DEGREE);
            phases.extend(bodies.iter().enumerate().map(|(t, &body)| {
                let terms = mask.iter().zip(&reversed[PHASES - 1 - t..]);
                let product = terms.map(|(a, s)| a.wrapping_mul(*s)).fold(0, u16::wrapping_add);
                body.wrapping_sub(product) % (1 << BITS)
            }));
        }
        phases
    }

    /// Decrypts v, each trit from its low and its high bit. The invalid pair (1, 1) counts as 0,
    /// since an error would tell a cheating server a bit of y.
    pub fn padded_hidden_layer(&self, secret: &RingSecret) -> Hidden {
        let bit = |phase: u16| ((phase + (1 << (BITS - 2))) >> (BITS - 1)) as u8 & 1;
        let phases = self.phases(secret);
        let mut padded = Zeroizing::new([0; HIDDEN_BITS]);
        for (trit, &[low, high]) in padded.iter_mut().zip(phases.as_chunks().0) {
            *trit = prf::mod3(bit(low) + 2 * bit(high));
        }
        padded
    }

    /// z = G_out·v − G_out·ρ. A cheating server can make z depend on the hashed input x as it
    /// likes, so only a hash of z may leave the client.
    pub fn decrypt(&self, secret: &RingSecret) -> Trits {
        let mut trits = prf::compress(&self.padded_hidden_layer(secret));
        for (trit, pad) in trits.iter_mut().zip(self.pad_image()) {
            *trit = prf::mod3(*trit + 3 - pad);
        }
        trits
    }

    /// G_out·ρ mod 3.
    pub fn pad_image(&self) -> impl Iterator<Item = u8> {
        let packed = &self.0[Self::RESULTS_LEN..];
        (0..OUTPUT_TRITS).map(|index| bits::unpack(packed, TRIT_BITS, index) as u8)
    }

    /// Its part of a response.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        const SPARE_BITS: u32 = 8 * PAD_IMAGE_LEN as u32 - OUTPUT_TRITS as u32 * TRIT_BITS;
        let reply = Self(reader.take(Self::ENCODED_LEN)?.into());
        if reply.pad_image().any(|trit| trit > 2) {
            return Err(reader.damaged("one of its trits is 3"));
        }
        if reply.0[Self::ENCODED_LEN - 1].leading_zeros() < SPARE_BITS {
            return Err(reader.damaged("its padding bits are not 0"));
        }
        Ok(reply)
    }

    /// Rounds away the dropped bits. Only the low `BITS` bits of the result count.
    fn nearest(value: u32) -> u32 {
        value.wrapping_add(1 << (Self::DROPPED_BITS - 1)) >> Self::DROPPED_BITS
    }

    /// The bodies, less the mean of what rounding the mask adds to their phases. That mean is the
    /// rounding errors times a secret whose every coefficient is 1/2, and removing it halves the
    /// added variance. Each error is at most 2^15, so the sums stay within 2^25.
    fn centred_bodies(mask: &[u32], bodies: &[u32]) -> [u32; PHASES] {
        let error = |&value: &u32| value.wrapping_sub(Self::nearest(value) << Self::DROPPED_BITS);
        let mut centred = [0; PHASES];
        let shifts = times_all_ones(mask.iter().map(|value| error(value) as i32));
        for ((centred, body), shift) in centred.iter_mut().zip(bodies).zip(shifts) {
            *centred = body.wrapping_add_signed(-(shift >> 1));
        }
        centred
    }
}

impl<const BITS: u32> fmt::Debug for Reply<BITS> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Reply").finish_non_exhaustive()
    }
}
