//! Suite 1's blind evaluation: the eight steps of `docs/protocol.md`. Not public API: any of it may
//! change in any version.
//!
//! Ciphertexts lie end to end in flat vectors, mask before body, in the top bits of their words.
//! Until the flood they can betray the server's key, so they are wiped like secrets.

#![doc(hidden)]

mod bootstrap;
mod flood;
mod fresh;
mod key_switch;
pub mod probe;
mod reference;
mod sums;
#[cfg(test)]
mod tests;

use oprf_core::internal::tfhe::parameters::{INPUT, SWITCHED};
use rand_core::CryptoRng;
use zeroize::Zeroizing;

use self::bootstrap::{BlindRotation, Bootstrap};
use self::fresh::PublicKey;
use self::key_switch::SwitchingKey;
use self::reference::TfheKey;
use oprf_core::EvaluationKey;
use oprf_core::internal::Seed;
use oprf_core::internal::prf::TagKey;
use oprf_core::internal::tfhe::EncryptedInput;
use oprf_core::internal::tfhe::KeyPart;
use oprf_core::internal::tfhe::PackedOutput;
use oprf_kernel::Backend;

type Ciphertexts<T> = Zeroizing<Vec<T>>;

/// An evaluation key, expanded for use.
#[derive(Debug)]
pub struct Evaluator {
    backend: Backend,
    mod2: Bootstrap,
    switching: SwitchingKey,
    mod3: Bootstrap,
    packing: SwitchingKey,
}

/// A step's result, as an observer sees it.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// Step 1: w/2, under s0.
    Rows(&'a [u32]),
    /// Step 2: the same modulo 1024, less half a unit.
    RowsSwitched(&'a [u16]),
    /// Step 3: w/3, under S1.
    Hidden(&'a [u64]),
    /// Step 4: z/3, under S1.
    Sums(&'a [u32]),
    /// Step 5: z/3, under s1, modulo 1024, less half a unit.
    SumsSwitched(&'a [u16]),
    /// Step 6: z/3, under S2.
    Trits(&'a [u64]),
    /// Step 7: the same, flooded.
    Flooded(&'a [u64]),
    /// Step 8: the response.
    Packed(&'a PackedOutput),
}

oprf_core::redacted_debug!(Stage<'_>);

impl Evaluator {
    /// Expands a key for the lane kernel.
    pub fn new(key: &EvaluationKey, backend: Backend) -> Self {
        Self::with_rotation(key, backend, |part| Box::new(bootstrap::lane_key(key, part, backend)))
    }

    /// The same pipeline on tfhe's own blind rotation, to test and time the kernel against.
    /// It branches on values that depend on the server's key, so it is not for real use.
    pub fn reference(key: &EvaluationKey) -> Self {
        Self::with_rotation(key, Backend::detect(), |part| Box::new(TfheKey::new(key, part)))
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
            backend,
            mod2: bootstrap(KeyPart::Mod2Bootstrap, KeyPart::Mod2Public),
            switching: SwitchingKey::new(key, KeyPart::KeySwitch, backend),
            mod3: bootstrap(KeyPart::Mod3Bootstrap, KeyPart::Mod3Public),
            packing: SwitchingKey::new(key, KeyPart::Packing, backend),
        }
    }

    /// The bytes that the expanded key holds, less about 0.4 MB of public keys and constants.
    pub fn memory(&self) -> usize {
        self.mod2.rotation.memory()
            + self.switching.memory()
            + self.mod3.rotation.memory()
            + self.packing.memory()
    }

    /// Evaluates one input, and shows `observe` each step's result.
    pub fn evaluate(
        &self,
        key: &TagKey,
        input: &EncryptedInput,
        coins: Coins,
        observe: &mut dyn FnMut(Stage<'_>),
    ) -> PackedOutput {
        let rows = sums::apply_key(self.backend, key, input, &coins.signs);
        observe(Stage::Rows(&rows));

        let rows = bootstrap::switch_modulus(&rows, INPUT);
        observe(Stage::RowsSwitched(&rows));

        let hidden = self.mod2.mod2_to_thirds(&rows, &coins.mod2_accumulators);
        observe(Stage::Hidden(&hidden));

        let mut sums = sums::apply_output_code(self.backend, &hidden);
        self.mod2.public.rerandomise(&mut sums, &coins.sums);
        observe(Stage::Sums(&sums));

        let sums = bootstrap::switch_modulus(&self.switching.switch(&sums), SWITCHED);
        observe(Stage::SumsSwitched(&sums));

        let mut trits = self.mod3.refresh_thirds(&sums, &coins.mod3_accumulators, &coins.order);
        observe(Stage::Trits(&trits));

        self.mod3.public.rerandomise(&mut trits, &coins.results);
        flood::add(&mut trits, &coins.flood);
        observe(Stage::Flooded(&trits));

        let packed = self.packing.pack(&trits);
        observe(Stage::Packed(&packed));
        packed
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
