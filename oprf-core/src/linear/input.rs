//! An encoded input, encrypted under a secret that serves it alone.

use std::fmt;

use oprf_kernel::{Backend, PolyMatrix, bits, key_noise};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::parameters::{BLOCKS, COEFFICIENTS, DEGREE, MODULUS_BITS, PHASES, StreamLabel};
use crate::Error;
use crate::codec::Reader;
use crate::prf::Encoded;
use crate::seed::Seed;

const BODIES_LEN: usize = bits::packed_len(COEFFICIENTS, MODULUS_BITS);

/// The representative modulo q in [−q/2, q/2).
#[inline(always)]
pub fn centred(value: i64) -> i32 {
    (value as i32) << (32 - MODULUS_BITS) >> (32 - MODULUS_BITS)
}

/// Where a bit of y lies among the coefficients of all blocks.
pub const fn message_position(bit: usize) -> usize {
    bit * PHASES
}

/// One input's secret s, as packed bits.
#[derive(Clone, ZeroizeOnDrop)]
pub struct RingSecret(pub [u8; DEGREE / 8]);

crate::redacted_debug!(RingSecret);

impl RingSecret {
    /// The coefficients, one to a byte.
    pub(super) fn coefficients(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new((0..DEGREE).map(|index| bits::bit(&self.0, index)).collect())
    }
}

/// What an [`EncryptedInput`] hides.
#[derive(Clone, ZeroizeOnDrop)]
pub struct InputOpening {
    /// The secret s, one coefficient to a byte.
    pub secret: Vec<u8>,
    /// The encoding y, one bit to a byte.
    pub encoded: Vec<u8>,
    /// The noise e, block after block.
    pub noise: Vec<i32>,
}

crate::redacted_debug!(InputOpening);

impl InputOpening {
    /// a·s + (q/2)·m over the integers, block after block. For centred masks and a binary s and y,
    /// each magnitude is below 2^35.
    pub fn noiseless_bodies(&self, masks: &[i32]) -> Zeroizing<Vec<i64>> {
        let secret: Zeroizing<Vec<i32>> =
            Zeroizing::new(self.secret.iter().map(|&bit| bit.into()).collect());
        let mut bodies =
            PolyMatrix::new(Backend::for_products(), DEGREE, 1, &secret).multiply(masks);
        for (index, &bit) in self.encoded.iter().enumerate() {
            bodies[message_position(index)] += i64::from(bit) << (MODULUS_BITS - 1);
        }
        bodies
    }
}

/// The blocks b_i = a_i·s + e_i + (q/2)·m_i, with the seed of their masks a_i.
#[derive(Clone, PartialEq, Eq)]
pub struct EncryptedInput {
    mask_seed: [u8; 32],
    bodies: Box<[u8]>,
}

impl EncryptedInput {
    pub(crate) const ENCODED_LEN: usize = 32 + BODIES_LEN;

    /// Encrypts y. Everything random comes from `coins`, which must serve no other input.
    pub fn encrypt(encoded: &Encoded, coins: &Seed) -> (Self, RingSecret, InputOpening) {
        let (mut mask_seed, mut secret) = ([0; 32], RingSecret([0; _]));
        let mut noise = Zeroizing::new(vec![0; COEFFICIENTS]);
        coins.fill(StreamLabel::MaskSeed, 0, &mut mask_seed);
        coins.fill(StreamLabel::Secret, 0, &mut secret.0);
        coins.fill(StreamLabel::Noise, 0, &mut noise);
        let opening = InputOpening {
            secret: secret.coefficients().to_vec(),
            encoded: encoded.to_vec(),
            noise: noise.iter().map(|&byte| key_noise(byte) as i32).collect(),
        };
        (Self::new(mask_seed, &opening), secret, opening)
    }

    /// The ciphertext that has these masks and this opening.
    pub fn new(mask_seed: [u8; 32], opening: &InputOpening) -> Self {
        let mut ciphertext = Self { mask_seed, bodies: vec![0; BODIES_LEN].into() };
        let noiseless = opening.noiseless_bodies(&ciphertext.masks());
        let bodies = noiseless.iter().zip(&opening.noise).map(|(body, &e)| body + i64::from(e));
        bits::pack(bodies.map(|body| body as u64), MODULUS_BITS, &mut ciphertext.bodies);
        ciphertext
    }

    /// The masks, block after block, [centred].
    pub fn masks(&self) -> Vec<i32> {
        let (seed, mut words) = (Seed(self.mask_seed), [[0; 4]; DEGREE]);
        let mut masks = Vec::with_capacity(COEFFICIENTS);
        for block in 0..BLOCKS {
            seed.fill(StreamLabel::Mask, block, words.as_flattened_mut());
            masks.extend(words.iter().map(|&word| centred(u32::from_le_bytes(word).into())));
        }
        masks
    }

    /// The bodies, block after block, [centred].
    pub fn bodies(&self) -> Vec<i32> {
        let body = |index| centred(bits::unpack(&self.bodies, MODULUS_BITS, index) as i64);
        (0..COEFFICIENTS).map(body).collect()
    }

    pub(crate) fn fields(&self) -> [&[u8]; 2] {
        [&self.mask_seed, &self.bodies]
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        Ok(Self { mask_seed: *reader.array()?, bodies: reader.take(BODIES_LEN)?.into() })
    }
}

impl fmt::Debug for EncryptedInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("EncryptedInput").finish_non_exhaustive()
    }
}
