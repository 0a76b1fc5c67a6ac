//! Everything that a client derives from its seed.

use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::{KeyPart, SecretName};
use crate::labels;
use crate::seed::Seed;
use crate::tfhe::expansion::Label;
use crate::tfhe::parameters;
use crate::{Suite, prf};
use oprf_kernel::bits;

/// A client's five secrets, and the source of its key noise.
#[derive(Clone, ZeroizeOnDrop)]
pub struct ClientSecrets {
    root: Seed,
    bits: [Vec<u8>; SecretName::ALL.len()],
}

crate::redacted_debug!(ClientSecrets);

impl ClientSecrets {
    /// Derives them all. The suite is hashed in, so that a later one shares nothing with this one.
    pub fn derive(seed: &[u8; 32]) -> Self {
        let suite = Suite::Tfhe.id().to_be_bytes();
        let root = Seed(prf::hash(labels::CLIENT, &[(&suite).into(), seed.into()]));
        Self::new(SecretName::ALL.map(|secret| draw(&root, secret)), root)
    }

    /// Takes the secrets in the order of [`SecretName::ALL`], and the seed of the key's masks and
    /// noise. It checks nothing: the key relation says which secrets are valid.
    pub fn new(bits: [Vec<u8>; SecretName::ALL.len()], root: Seed) -> Self {
        Self { root, bits }
    }

    /// A secret's coefficients, one to a byte, polynomial after polynomial.
    pub fn bits(&self, secret: SecretName) -> &[u8] {
        &self.bits[secret as usize]
    }

    /// The public seed of the evaluation key's masks.
    pub(super) fn mask_seed(&self) -> [u8; 32] {
        let mut seed = [0; 32];
        self.root.fill(Label::MaskSeed, 0, &mut seed);
        seed
    }

    /// The noise of a row of the evaluation key.
    pub fn noise(&self, part: KeyPart, row: usize) -> Zeroizing<Vec<i64>> {
        let mut bytes = Zeroizing::new(vec![0; part.shape().degree]);
        self.root.fill(Label::Noise(part), row, &mut bytes);
        Zeroizing::new(match part {
            KeyPart::Anchor => bytes.iter().map(|&byte| parameters::input_noise(byte)).collect(),
            _ => bytes.iter().map(|&byte| parameters::key_noise(byte)).collect(),
        })
    }

    /// Adds the message of a row of the evaluation key to `body`.
    pub fn add_message(&self, part: KeyPart, row: usize, body: &mut [u64]) {
        let Some((payload, gadget)) = part.payload() else { return };
        let shape = part.shape();
        let (digit, position) = (row / part.rows_per_level(), row % part.rows_per_level());
        let weight = gadget.weight(digit % gadget.levels, shape.modulus_bits);
        let scaled = u64::from(self.bits(payload)[digit / gadget.levels]) * weight;
        if position + 1 == part.rows_per_level() {
            body[0] = body[0].wrapping_add(scaled);
        } else {
            for (value, &bit) in
                body.iter_mut().zip(&self.bits(part.secret())[position * shape.degree..])
            {
                *value = value.wrapping_sub(scaled * u64::from(bit));
            }
        }
    }
}

/// Draws secrets until one has a weight in range. The attempts are independent, so their number
/// says nothing about the one that is kept.
fn draw(root: &Seed, secret: SecretName) -> Vec<u8> {
    let len = secret.shape().dimension();
    let mut bytes = Zeroizing::new(vec![0_u8; len / 8]);
    for attempt in 0.. {
        root.fill(Label::Secret(secret), attempt, &mut bytes);
        if secret.weights().contains(&bytes.iter().map(|byte| byte.count_ones() as usize).sum()) {
            break;
        }
    }
    (0..len).map(|index| bits::bit(&bytes, index)).collect()
}
