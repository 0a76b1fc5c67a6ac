//! What password records and OPAQUE both do to a password first: normalise it, and run Argon2.

use argon2::{Algorithm, Argon2, AssociatedData, Block, ParamsBuilder, Version};
use oprf_core::MAX_INPUT_LEN;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

/// The costs of Argon2. The default is 19 MiB, two passes and one lane.
///
/// Every value is under the caps, so no stored record can demand unbounded work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Costs {
    memory_kib: u32,
    passes: u32,
    lanes: u32,
}

impl Costs {
    /// The most memory, in KiB: 2 GiB, which RFC 9106's costliest recommendation takes.
    pub const MAX_MEMORY_KIB: u32 = 1 << 21;
    /// The largest product of memory in KiB and passes.
    pub const MAX_WORK: u64 = 1 << 23;
    /// The most lanes.
    pub const MAX_LANES: u32 = 255;

    /// Takes Argon2's `m`, `t` and `p`.
    ///
    /// # Errors
    /// If Argon2 does not allow them, or they pass a cap.
    pub fn new(memory_kib: u32, passes: u32, lanes: u32) -> Result<Self, InvalidCosts> {
        let costs = Self { memory_kib, passes, lanes };
        let allowed = (1..=Self::MAX_LANES).contains(&lanes)
            && (8 * lanes..=Self::MAX_MEMORY_KIB).contains(&memory_kib)
            && (1..=Self::MAX_WORK).contains(&(u64::from(memory_kib) * u64::from(passes)));
        if allowed { Ok(costs) } else { Err(InvalidCosts(costs)) }
    }

    /// The memory, in KiB.
    pub fn memory_kib(&self) -> u32 {
        self.memory_kib
    }

    /// The number of passes over the memory.
    pub fn passes(&self) -> u32 {
        self.passes
    }

    /// The number of lanes.
    pub fn lanes(&self) -> u32 {
        self.lanes
    }

    /// These costs or the default ones, whichever take more work.
    #[cfg(feature = "records")]
    pub(crate) fn at_least_default(self) -> Self {
        let work = |costs: &Self| u64::from(costs.memory_kib) * u64::from(costs.passes);
        std::cmp::max_by_key(self, Self::default(), work)
    }
}

impl Default for Costs {
    // The argon2 crate's defaults, spelled out: OPAQUE registrations would break if they changed.
    fn default() -> Self {
        Self { memory_kib: 19 * 1024, passes: 2, lanes: 1 }
    }
}

/// Costs that Argon2 does not allow, or that pass a cap.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the Argon2 costs m={}, t={}, p={} are out of range: p must be 1 to {}, m must be 8·p to {} KiB, \
     and m·t must be 1 to {}",
    .0.memory_kib, .0.passes, .0.lanes, Costs::MAX_LANES, Costs::MAX_MEMORY_KIB, Costs::MAX_WORK
)]
pub struct InvalidCosts(Costs);

/// Why a password could not be stretched.
#[derive(Debug)]
pub(crate) enum StretchError {
    TooLong,
    OutOfMemory,
}

/// The limit applies to the password as typed, whatever normalisation makes of it.
pub(crate) fn check_length(password: &[u8]) -> Result<(), StretchError> {
    if password.len() > MAX_INPUT_LEN { Err(StretchError::TooLong) } else { Ok(()) }
}

/// The NFC form of UTF-8 text. Bytes that are not UTF-8 stay as they are, and so collide with no
/// text.
pub(crate) fn normalise(password: &[u8]) -> Result<Zeroizing<Vec<u8>>, StretchError> {
    check_length(password)?;
    match str::from_utf8(password) {
        // ASCII skips the table look-ups, which are not constant time.
        Ok(text) if !text.is_ascii() => {
            // NFC at most triples the length, so no unwiped copy is left by growing.
            let mut normal = String::with_capacity(3 * text.len());
            normal.extend(text.nfc());
            Ok(Zeroizing::new(normal.into_bytes()))
        }
        _ => Ok(Zeroizing::new(password.to_vec())),
    }
}

/// Fills `digest` (4 bytes or more) from `password` and `salt` (8 bytes or more).
pub(crate) fn argon2(
    variant: (Algorithm, Version),
    costs: Costs,
    password: &[u8],
    salt: &[u8],
    digest: &mut [u8],
) -> Result<(), StretchError> {
    argon2_with_data(variant, costs, AssociatedData::EMPTY, password, salt, digest)
}

/// The same with associated data, which only other software's hashes have.
pub(crate) fn argon2_with_data(
    (algorithm, version): (Algorithm, Version),
    costs: Costs,
    data: AssociatedData,
    password: &[u8],
    salt: &[u8],
    digest: &mut [u8],
) -> Result<(), StretchError> {
    let mut params = ParamsBuilder::new();
    params.m_cost(costs.memory_kib).t_cost(costs.passes).p_cost(costs.lanes).data(data);
    let params = params.build().expect("Costs holds only what Argon2 allows");
    // The argon2 crate frees its own memory unwiped, and the first blocks allow a cheap test of a
    // guess.
    let mut memory = Zeroizing::new(Vec::new());
    memory.try_reserve_exact(params.block_count()).map_err(|_| StretchError::OutOfMemory)?;
    memory.resize(params.block_count(), Block::new());
    Argon2::new(algorithm, version, params)
        .hash_password_into_with_memory(password, salt, digest, memory.as_mut_slice())
        .expect("callers keep to Argon2's lengths");
    Ok(())
}

/// The variant that everything new uses.
pub(crate) const ARGON2ID: (Algorithm, Version) = (Algorithm::Argon2id, Version::V0x13);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_costs_are_the_argon2_crates() {
        let theirs = argon2::Params::DEFAULT;
        assert_eq!(
            Costs::new(theirs.m_cost(), theirs.t_cost(), theirs.p_cost()),
            Ok(Costs::default())
        );
    }

    #[test]
    fn costs_stop_at_each_cap() {
        for (m, t, p) in [(8, 1, 1), (1 << 21, 4, 255), (8, 1 << 20, 1), (2040, 1, 255)] {
            assert!(Costs::new(m, t, p).is_ok(), "{m} {t} {p}");
        }
        let max = u32::MAX;
        for (m, t, p) in [
            (7, 1, 1),
            (8, 0, 1),
            (8, 1, 0),
            (15, 1, 2),
            (4096, 1, 256),
            ((1 << 21) + 1, 1, 1),
            (1 << 21, 5, 1),
            (max, max, max),
        ] {
            assert!(Costs::new(m, t, p).is_err(), "{m} {t} {p}");
        }
    }

    #[test]
    fn only_text_is_normalised() {
        assert_eq!(*normalise("cafe\u{301}".as_bytes()).unwrap(), "caf\u{e9}".as_bytes());
        // NFC, unlike NFKC, keeps a ligature apart from its letters.
        assert_eq!(*normalise("\u{fb01}".as_bytes()).unwrap(), "\u{fb01}".as_bytes());
        assert_eq!(*normalise(b"e\xcc\x81\xff").unwrap(), b"e\xcc\x81\xff");
    }

    #[test]
    fn the_limit_applies_before_normalisation() {
        let growing = "\u{1d160}".repeat(MAX_INPUT_LEN / 4);
        assert_eq!(normalise(growing.as_bytes()).unwrap().len(), 3 * growing.len());
        assert!(matches!(normalise(&[b'a'; MAX_INPUT_LEN + 1]), Err(StretchError::TooLong)));
    }
}
