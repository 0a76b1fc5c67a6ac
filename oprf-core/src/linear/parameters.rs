//! The linear suite's parameters. A change here needs a new suite. `dmoprf estimate linear`
//! recomputes the bounds that follow from them.

pub use oprf_kernel::KEY_NOISE_BOUND;

use crate::prf::{ENCODED_BITS, HIDDEN_BITS};

/// Polynomials are taken modulo X^DEGREE + 1.
pub const DEGREE: usize = 1024;
/// The modulus q is 2 to this power.
pub const MODULUS_BITS: u32 = 25;

/// Phases in one result. Bits of y lie this far apart in a block, so that each phase of a product
/// meets them through other coefficients of the multiplier.
pub const PHASES: usize = 8;
/// Bits of y in one block.
pub const BLOCK_BITS: usize = DEGREE / PHASES;
/// Blocks that hold y.
pub const MESSAGE_BLOCKS: usize = ENCODED_BITS / BLOCK_BITS;
/// Blocks in a request. The last encrypts 0, and serves as a public key.
pub const BLOCKS: usize = MESSAGE_BLOCKS + 1;
/// Coefficients in all of a request's masks, bodies or noise.
pub const COEFFICIENTS: usize = BLOCKS * DEGREE;

/// Results in a reply. Together their phases hold two bits for each hidden bit.
pub const RESULTS: usize = 2 * HIDDEN_BITS / PHASES;
/// Bits that a reply keeps of each coefficient.
pub const RESPONSE_BITS: u32 = 9;
/// The same in a verifiable response, whose worst rounding must still decrypt right.
pub const VERIFIABLE_BITS: u32 = 13;

/// The server multiplies each block by a random polynomial, its *multiplier*. Each coefficient of
/// that is the sum of this many uniform bits, less their mean.
pub const MULTIPLIER_BITS: u32 = 16;
/// The *flood*, the noise that hides the server's key in each phase, is the sum of this many
/// uniform integers, less their mean. The bound on what leaks needs one term for each of
/// [`MULTIPLIER_BITS`].
pub const FLOOD_TERMS: usize = MULTIPLIER_BITS as usize;
/// Each term of the flood is below 2 to this power.
pub const FLOOD_TERM_BITS: u32 = 19;

/// What a stream from a seed is for. Its code is the first word of the nonce.
#[derive(Clone, Copy, Debug)]
pub enum StreamLabel {
    /// A block's mask, from the public seed.
    Mask = 0x400,
    /// The client's public seed.
    MaskSeed = 0x401,
    /// The client's secret.
    Secret = 0x402,
    /// The client's noise.
    Noise = 0x403,
    /// The server's pad.
    Pad = 0x500,
    /// The key of the server's multipliers.
    Multipliers = 0x501,
    /// The noise on a result's mask.
    MaskNoise = 0x502,
    /// The flood on a result's bodies.
    Flood = 0x503,
}

impl From<StreamLabel> for u32 {
    fn from(label: StreamLabel) -> u32 {
        label as u32
    }
}
