//! A result, packed into one short ciphertext under S3.

use oprf_kernel::bits;
use zeroize::Zeroizing;

use super::keys::{ClientSecrets, SecretName};
use super::parameters::{PACKED, RESPONSE_BITS};
use crate::Error;
use crate::codec::Reader;
use crate::prf::{OUTPUT_TRITS, Trits, mod3};

/// The mask, and as much of the body as holds results.
const KEPT_COEFFICIENTS: usize = PACKED.dimension() + OUTPUT_TRITS;
const PACKED_LEN: usize = bits::packed_len(KEPT_COEFFICIENTS, RESPONSE_BITS);
const SPARE_BITS: u32 = (8 * PACKED_LEN - KEPT_COEFFICIENTS * RESPONSE_BITS as usize) as u32;

/// A GLWE ciphertext of the trits of z, each as that many thirds of the modulus, rounded to
/// [`RESPONSE_BITS`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedOutput([u8; PACKED_LEN]);

impl PackedOutput {
    pub(crate) const ENCODED_LEN: usize = PACKED_LEN;

    /// Rounds a ciphertext whose values fill 32 bits.
    pub fn round(ciphertext: &[u32; PACKED.ciphertext_len()]) -> Self {
        let dropped = u32::BITS - RESPONSE_BITS;
        let rounded = ciphertext[..KEPT_COEFFICIENTS]
            .iter()
            .map(|&value| (u64::from(value) + (1 << (dropped - 1))) >> dropped);
        let mut bytes = [0; PACKED_LEN];
        bits::pack(rounded, RESPONSE_BITS, &mut bytes);
        Self(bytes)
    }

    /// body − mask·S3: each trit of z times a third of the modulus `2^RESPONSE_BITS`, plus noise.
    pub fn phases(&self, secrets: &ClientSecrets) -> Zeroizing<[u16; OUTPUT_TRITS]> {
        let values: [u16; KEPT_COEFFICIENTS] =
            std::array::from_fn(|index| bits::unpack(&self.0, RESPONSE_BITS, index) as u16);
        let (mask, body) = values.split_at(PACKED.dimension());
        let secret = secrets.bits(SecretName::Packing);
        Zeroizing::new(std::array::from_fn(|index| {
            let mut phase = body[index];
            for (mask, secret) in mask.chunks(PACKED.degree).zip(secret.chunks(PACKED.degree)) {
                for (power, &bit) in secret.iter().enumerate() {
                    let term =
                        mask[(index + PACKED.degree - power) % PACKED.degree] * u16::from(bit);
                    // Terms that wrap round are negated, since X^N = -1.
                    phase = if power > index {
                        phase.wrapping_add(term)
                    } else {
                        phase.wrapping_sub(term)
                    };
                }
            }
            phase % (1 << RESPONSE_BITS)
        }))
    }

    /// Rounds the phases to the trits of z.
    pub fn decrypt(&self, secrets: &ClientSecrets) -> Trits {
        let nearest_third = |phase: u16| (3 * phase + (1 << (RESPONSE_BITS - 1))) >> RESPONSE_BITS;
        let phases = self.phases(secrets);
        Zeroizing::new(std::array::from_fn(|index| mod3(nearest_third(phases[index]))))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let bytes: [u8; PACKED_LEN] = *reader.array()?;
        if bytes[PACKED_LEN - 1].leading_zeros() < SPARE_BITS {
            return Err(reader.damaged("its padding bits are not 0"));
        }
        Ok(Self(bytes))
    }
}
