//! The server's message: each result packed into one short ciphertext under S3.

use std::fmt;

use zeroize::Zeroizing;

use crate::codec::{self, Kind, Reader};
use crate::keys::{ClientSecrets, Secret};
use crate::prf::{self, Field, OUTPUT_TRITS, Trits};
use crate::request::check_batch;
use crate::suite::{PACKED, RESPONSE_BITS};
use crate::{Error, Request, bits};

/// The mask, and as much of the body as holds results.
pub(crate) const KEPT_COEFFICIENTS: usize = PACKED.dimension() + OUTPUT_TRITS;
const PACKED_LEN: usize = bits::packed_len(KEPT_COEFFICIENTS, RESPONSE_BITS);
const SPARE_BITS: u32 = (8 * PACKED_LEN - KEPT_COEFFICIENTS * RESPONSE_BITS as usize) as u32;

/// The encrypted results for one [`Request`].
#[derive(Clone, PartialEq, Eq)]
pub struct Response {
    binding: [u8; 32],
    outputs: Vec<PackedOutput>,
}

impl Response {
    /// The length of an encoded response, for sizing buffers and limits.
    pub const fn encoded_len(inputs: usize) -> usize {
        inputs.saturating_mul(PACKED_LEN).saturating_add(codec::HEADER_LEN + 32 + 2)
    }

    /// Encodes the response.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(Self::encoded_len(self.outputs.len()));
        bytes.extend(codec::header(Kind::Response));
        bytes.extend(self.binding);
        bytes.extend((self.outputs.len() as u16).to_be_bytes());
        self.outputs.iter().for_each(|output| bytes.extend(output.0));
        bytes
    }

    /// Decodes a response.
    ///
    /// # Errors
    ///
    /// Anything but one whole response of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::Response, bytes)?;
        let binding = *reader.array()?;
        let count = check_batch(reader.u16()?.into())?;
        let outputs: Vec<PackedOutput> =
            (0..count).map(|_| Ok(PackedOutput(*reader.array()?))).collect::<Result<_, Error>>()?;
        reader.finish()?;
        if outputs.iter().any(|output| output.0[PACKED_LEN - 1].leading_zeros() < SPARE_BITS) {
            return Err(reader.damaged("its padding bits are not 0"));
        }
        Ok(Self { binding, outputs })
    }

    #[doc(hidden)]
    pub fn from_outputs(binding: [u8; 32], outputs: Vec<PackedOutput>) -> Result<Self, Error> {
        check_batch(outputs.len())?;
        Ok(Self { binding, outputs })
    }

    /// The results, if they answer the request with this [`binding`] and number of inputs.
    #[doc(hidden)]
    pub fn outputs(&self, binding: &[u8; 32], count: usize) -> Result<&[PackedOutput], Error> {
        let matches = self.binding == *binding && self.outputs.len() == count;
        matches.then_some(self.outputs.as_slice()).ok_or(Error::ResponseMismatch)
    }
}

crate::serde_as_bytes!(Response);

impl fmt::Debug for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Response").field("outputs", &self.outputs.len()).finish()
    }
}

/// A hash of a request and its tags, which the response repeats. Any ciphertext decrypts to
/// something, so without it a mix-up would give a wrong output in place of an error.
pub fn binding(request: &Request, tags: &[Field<'_>]) -> [u8; 32] {
    let digest = request.digest();
    prf::hash("binding", &[&[Field::from(&digest)], tags].concat())
}

/// A GLWE ciphertext of z/3, rounded to [`RESPONSE_BITS`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedOutput([u8; PACKED_LEN]);

impl PackedOutput {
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

    /// z/3 plus noise, modulo `2^RESPONSE_BITS`.
    pub fn phases(&self, secrets: &ClientSecrets) -> Zeroizing<[u16; OUTPUT_TRITS]> {
        let values: [u16; KEPT_COEFFICIENTS] =
            std::array::from_fn(|index| bits::unpack(&self.0, RESPONSE_BITS, index) as u16);
        let (mask, body) = values.split_at(PACKED.dimension());
        let secret = secrets.bits(Secret::Packing);
        Zeroizing::new(std::array::from_fn(|index| {
            let mut phase = body[index];
            for (mask, secret) in mask.chunks(PACKED.degree).zip(secret.chunks(PACKED.degree)) {
                for (power, &bit) in secret.iter().enumerate() {
                    let term =
                        mask[(index + PACKED.degree - power) % PACKED.degree] * u16::from(bit);
                    // X^N = -1.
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

    /// z.
    pub fn decrypt(&self, secrets: &ClientSecrets) -> Trits {
        let nearest_third = |phase: u16| (3 * phase + (1 << (RESPONSE_BITS - 1))) >> RESPONSE_BITS;
        let phases = self.phases(secrets);
        Zeroizing::new(std::array::from_fn(|index| (nearest_third(phases[index]) % 3) as u8))
    }
}
