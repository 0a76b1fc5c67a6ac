//! An encoded input, encrypted under s0.

use oprf_kernel::bits;
use rand_core::CryptoRng;
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::expansion::Label;
use super::keys::{ClientSecrets, SecretName, dot};
use super::parameters::{self, INPUT};
use crate::Error;
use crate::codec::Reader;
use crate::prf::{ENCODED_BITS, Encoded};
use crate::seed::Seed;

const BODIES_LEN: usize = bits::packed_len(ENCODED_BITS, INPUT.modulus_bits);

/// One LWE ciphertext for each bit of y: body = mask·s0 + noise + y·q/2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncryptedInput {
    mask_seed: [u8; 32],
    bodies: [u8; BODIES_LEN],
}

impl EncryptedInput {
    pub(crate) const ENCODED_LEN: usize = 32 + BODIES_LEN;

    /// Encrypts an opening under a fresh mask seed.
    pub fn new<R: CryptoRng + ?Sized>(
        secrets: &ClientSecrets,
        opening: &InputOpening,
        rng: &mut R,
    ) -> Self {
        let mut input = Self { mask_seed: Seed::random(rng).0, bodies: [0; BODIES_LEN] };
        let mut mask = [0; INPUT.dimension()];
        let mut bodies = [0; BODIES_LEN];
        let values = (0..ENCODED_BITS).map(|row| {
            input.mask(row, &mut mask);
            let message = u64::from(opening.encoded[row]) << (INPUT.modulus_bits - 1);
            (dot(&mask, secrets.bits(SecretName::Input)) + message)
                .wrapping_add_signed(opening.noise[row])
        });
        bits::pack(values, INPUT.modulus_bits, &mut bodies);
        input.bodies = bodies;
        input
    }

    /// The mask of a row, below the modulus.
    pub fn mask(&self, row: usize, mask: &mut [u64; INPUT.dimension()]) {
        Seed(self.mask_seed).mask(Label::RequestMask, row, INPUT, mask);
    }

    /// The body of a row, below the modulus.
    pub fn body(&self, row: usize) -> u64 {
        bits::unpack(&self.bodies, INPUT.modulus_bits, row)
    }

    pub(crate) fn fields(&self) -> [&[u8]; 2] {
        [&self.mask_seed, &self.bodies]
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(Self { mask_seed: *reader.array()?, bodies: *reader.array()? })
    }
}

/// What an [`EncryptedInput`] hides.
#[derive(Clone, ZeroizeOnDrop)]
pub struct InputOpening {
    /// The encoding y, one bit to a byte.
    pub encoded: Vec<u8>,
    /// The noise of each row.
    pub noise: Vec<i64>,
}

crate::redacted_debug!(InputOpening);

impl InputOpening {
    /// Draws the noise for y.
    pub fn new<R: CryptoRng + ?Sized>(encoded: &Encoded, rng: &mut R) -> Self {
        let mut bytes = Zeroizing::new([0; ENCODED_BITS]);
        rng.fill_bytes(bytes.as_mut_slice());
        Self {
            encoded: encoded.to_vec(),
            noise: bytes.iter().map(|&byte| parameters::input_noise(byte)).collect(),
        }
    }
}
