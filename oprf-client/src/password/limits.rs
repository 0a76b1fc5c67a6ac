//! Limits that both the parsers and their error messages state.

use std::ops::RangeInclusive;

/// The characters in a record.
pub(super) const MAX_RECORD_LEN: usize = 255;
/// What a record of two layers has left for its packed inner hash, so that any record can be rewrapped
/// once.
pub(super) const MAX_PACKED_INNER_LEN: usize = 157;
/// Cost 16 takes seconds, as the cap on Argon2's work does.
pub(super) const BCRYPT_COSTS: RangeInclusive<u32> = 4..=16;
