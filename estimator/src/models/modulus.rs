//! Choosing a modulus for a proof system.

use oprf_zk::size::SizeError;

/// Tries 2^`log_q`, then each larger modulus of whole bytes, until `size` finds a sound proof.
pub(crate) fn first_sound<T>(
    mut log_q: u32,
    size: impl Fn(u32) -> Result<T, SizeError>,
) -> Result<(u32, T), SizeError> {
    loop {
        match size(log_q) {
            // The models refuse moduli past 2^256 with another error, which ends the loop.
            Err(SizeError::BoundExceedsModulus { .. }) => log_q = (log_q + 1).next_multiple_of(8),
            result => return result.map(|size| (log_q, size)),
        }
    }
}
