//! The limits on what callers and messages may bring.

/// The most bytes in a tag, an input or a context.
pub const MAX_INPUT_LEN: usize = u16::MAX as usize;

/// The most inputs in one request.
pub const MAX_BATCH: usize = 256;

/// The most bytes in one proof.
pub const MAX_PROOF_LEN: usize = 16 << 20;
