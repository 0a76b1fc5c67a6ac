//! The noise of keys and of ring ciphertexts. tfhe calls its distribution `TUniform(3)`.

/// Key noise is uniform up to this magnitude, with half the weight at both ends.
pub const KEY_NOISE_BOUND: i64 = 8;

/// Maps a uniform byte to key noise.
#[inline]
pub const fn key_noise(byte: u8) -> i64 {
    ((byte >> 1 & 15) + (byte & 1)) as i64 - KEY_NOISE_BOUND
}
