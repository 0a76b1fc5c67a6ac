//! The key relation: its public rows, its witness and its checker.

use super::lwe::anchor_opens;
use super::noise::{self, Measure};
use super::secret::{is_binary, weight};
use super::{Condition, LweRow, NoiseGroup, Secret, Violation};
use crate::tfhe::negacyclic::centred;
use crate::{KeyStatement, KeyWitness};

impl KeyStatement<'_> {
    /// The anchor: encryptions of 0 that commit the client to s0.
    pub fn anchor_rows(&self) -> impl ExactSizeIterator<Item = LweRow> {
        LweRow::of_anchor(&self.key.anchor()).collect::<Vec<_>>().into_iter()
    }

    /// A row of a group: the mask, polynomial after polynomial, then the body, all in [−q/2, q/2).
    ///
    /// # Panics
    ///
    /// If `row` is not below [`NoiseGroup::rows`].
    pub fn row(&self, group: NoiseGroup, row: usize) -> Vec<i64> {
        let (part, row) = group.locate(row);
        let shape = part.shape();
        let mut words = vec![0; shape.ciphertext_len()];
        let (mask, body) = words.split_at_mut(shape.dimension());
        self.key.mask(part, row, mask);
        self.key.body(part, row, body);
        words.into_iter().map(|word| centred(word, shape.modulus_bits)).collect()
    }

    /// Checks a witness against [`Condition::KEY`]. That decrypts the whole key.
    ///
    /// # Errors
    ///
    /// The first condition that fails.
    pub fn check(&self, witness: &KeyWitness<'_>) -> Result<(), Violation> {
        self.check_each(witness, Condition::KEY.iter().copied())
    }

    /// Checks the conditions that need no more of the key than its anchor.
    pub(crate) fn check_secrets(&self, witness: &KeyWitness) -> Result<(), Violation> {
        let is_quick = |c: &Condition| !matches!(c, Condition::Payload(_) | Condition::Noise(_));
        self.check_each(witness, Condition::KEY.iter().copied().filter(is_quick))
    }

    fn check_each(
        &self,
        witness: &KeyWitness,
        mut conditions: impl Iterator<Item = Condition>,
    ) -> Result<(), Violation> {
        let mut measures: [Option<Measure>; NoiseGroup::ALL.len()] = Default::default();
        let mut measure = |group: NoiseGroup| {
            *measures[group as usize].get_or_insert_with(|| noise::measure(self, witness, group))
        };
        let broken = conditions.find(|&condition| !match condition {
            Condition::Binary(secret) => is_binary(witness.secret(secret)),
            Condition::Weight(secret) => {
                secret.weights().contains(&(weight(witness.secret(secret)) as usize))
            }
            Condition::Anchor => anchor_opens(&self.key.anchor(), witness.secret(Secret::Input)),
            Condition::Payload(group) => {
                measure(group).bits < group.gadget().weight(0, group.modulus_bits()) / 2
            }
            Condition::Noise(group) => {
                measure(group).squared_norm <= group.max_squared_norm().into()
            }
            _ => unreachable!("{condition:?} is not in the key relation"),
        });
        broken.map_or(Ok(()), |condition| Err(Violation { condition, input: None }))
    }
}

impl KeyWitness<'_> {
    /// A secret's coefficients, polynomial after polynomial. Wipe any copy that you make.
    pub fn secret(&self, secret: Secret) -> &[u8] {
        self.secrets.bits(secret.in_core())
    }
}
