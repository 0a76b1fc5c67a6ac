//! The tfhe suite's blind evaluation: the eight steps of `docs/spec/tfhe-suite.md`. Not public API:
//! any of it may change in any version.
//!
//! Ciphertexts lie end to end in flat vectors, mask before body, in the top bits of their words.
//! Until the flood they can betray the server's key, so they are wiped like secrets.

#![doc(hidden)]

mod bootstrap;
mod digits;
mod extraction;
mod flood;
mod fresh;
mod key_switch;
#[cfg(any(test, feature = "reference"))]
mod reference;
mod sums;
#[cfg(test)]
mod tests;

use oprf_core::prf::TagKey;
use oprf_core::tfhe::parameters::{INPUT, SWITCHED};
use oprf_core::tfhe::{EncryptedInput, KeyPart, PackedOutput};
use oprf_core::{EvaluationKey, Fingerprint, Seed};
use oprf_kernel::Backend;
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use self::bootstrap::{BlindRotation, Bootstrap};
use self::fresh::PublicKey;
use self::key_switch::SwitchingKey;

type Ciphertexts<T> = Zeroizing<Vec<T>>;

/// An evaluation key, expanded for use.
#[derive(Debug)]
pub struct Evaluator {
    fingerprint: Fingerprint,
    backend: Backend,
    mod2: Bootstrap,
    switching: SwitchingKey,
    mod3: Bootstrap,
    packing: SwitchingKey,
}

impl Evaluator {
    /// Expands a key for the lane kernel.
    pub fn new(key: &EvaluationKey, backend: Backend) -> Self {
        Self::with_rotation(key, backend, |part| Box::new(bootstrap::lane_key(key, part, backend)))
    }

    /// The same pipeline on tfhe's own blind rotation, to test and time the kernel against.
    /// It branches on values that depend on the server's key, so it is not for real use.
    #[cfg(any(test, feature = "reference"))]
    pub fn reference(key: &EvaluationKey) -> Self {
        let rotation = |part| Box::new(reference::TfheKey::new(key, part)) as _;
        Self::with_rotation(key, Backend::detect(), rotation)
    }

    fn with_rotation(
        key: &EvaluationKey,
        backend: Backend,
        rotation: impl Fn(KeyPart) -> Box<dyn BlindRotation>,
    ) -> Self {
        let bootstrap = |rotation_part: KeyPart, public_part: KeyPart| Bootstrap {
            rotation: rotation(rotation_part),
            public: PublicKey::new(key, public_part, backend),
        };
        Self {
            fingerprint: key.fingerprint(),
            backend,
            mod2: bootstrap(KeyPart::Mod2Bootstrap, KeyPart::Mod2Public),
            switching: SwitchingKey::new(key, KeyPart::KeySwitch, backend),
            mod3: bootstrap(KeyPart::Mod3Bootstrap, KeyPart::Mod3Public),
            packing: SwitchingKey::new(key, KeyPart::Packing, backend),
        }
    }

    /// The key that this was made from.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    /// The bytes that the expanded key holds, less about 0.4 MB of public keys and constants.
    pub fn memory(&self) -> usize {
        self.mod2.rotation.memory()
            + self.switching.memory()
            + self.mod3.rotation.memory()
            + self.packing.memory()
    }

    /// Evaluates the PRF on one encrypted input. Below, w is its layer modulo 2, and z its result
    /// modulo 3.
    pub fn evaluate(&self, key: &TagKey, input: &EncryptedInput, coins: Coins) -> PackedOutput {
        // Steps 1 to 3: encryptions of w/2, and then of w/3.
        let rows = sums::apply_key(self.backend, key, input, &coins.signs);
        let rows = bootstrap::switch_modulus(&rows, INPUT);
        let hidden = self.mod2.mod2_to_thirds(&rows, &coins.mod2_accumulators);

        // Steps 4 to 6: encryptions of z/3, and then new ones whose noise is nearly free of w.
        let mut sums = sums::apply_output_code(self.backend, &hidden);
        self.mod2.public.rerandomise(&mut sums, &coins.sums);
        let sums = bootstrap::switch_modulus(&self.switching.switch(&sums), SWITCHED);
        let mut trits = self.mod3.refresh_thirds(&sums, &coins.mod3_accumulators, &coins.order);

        // Steps 7 and 8: drown what noise is left, and pack.
        self.mod3.public.rerandomise(&mut trits, &coins.results);
        flood::add(&mut trits, &coins.flood);
        self.packing.pack(&trits)
    }
}

/// The server's randomness for one evaluation, which uses it up. Each use has its own seed, so
/// that a test can vary one alone.
#[derive(Debug)]
#[cfg_attr(test, derive(Clone))]
pub struct Coins {
    signs: Seed,
    mod2_accumulators: Seed,
    sums: Seed,
    mod3_accumulators: Seed,
    order: Seed,
    results: Seed,
    flood: Seed,
}

impl Coins {
    /// Draws them.
    pub fn random<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        Self {
            signs: Seed::random(rng),
            mod2_accumulators: Seed::random(rng),
            sums: Seed::random(rng),
            mod3_accumulators: Seed::random(rng),
            order: Seed::random(rng),
            results: Seed::random(rng),
            flood: Seed::random(rng),
        }
    }
}
