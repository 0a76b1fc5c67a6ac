//! The same work on tfhe's own blind rotation, to test and to time the lane kernel against.

use std::io::Read;

use tfhe::core_crypto::prelude::*;

use crate::container::Source;
use crate::error::Result;
use crate::ggsw::List;
use crate::ring::Ring;
use crate::rotation::{Rotate, Switched};
use crate::{Cipher, Ciphertext, FileKind, KeyId, Prf, SecretKey, lwr};

/// A bootstrap key for tfhe's `blind_rotate_assign`, which takes one ciphertext at a time.
#[derive(Debug)]
pub struct TfheRotation(FourierLweBootstrapKeyOwned);

impl TfheRotation {
    /// Takes a ciphertext for each key bit.
    pub fn new(list: &List) -> Self {
        Self(list.to_tfhe(0..list.count()).0)
    }
}

impl Rotate for TfheRotation {
    fn rotate(&self, table: &[u64], inputs: &[Switched]) -> Vec<u64> {
        let (degree, native) = (self.0.polynomial_size(), CiphertextModulus::new_native());
        let modulus = degree.to_blind_rotation_input_modulus_log();
        let mut outputs = table.repeat(inputs.len());
        for (output, input) in outputs.chunks_mut(table.len()).zip(inputs) {
            // Lifted to the torus, the input switches back without any rounding.
            let entries = input.mask.iter().chain([&input.body]);
            let words: Vec<_> =
                entries.map(|&entry| u64::from(entry) << (64 - modulus.0)).collect();
            let input = LweCiphertext::from_container(words, native);
            let mut output = GlweCiphertext::from_container(output, degree, native);
            blind_rotate_assign(
                &lwe_ciphertext_modulus_switch(input, modulus),
                &mut output,
                &self.0,
            );
        }
        outputs
    }
}

/// An LWR evaluation key, loaded into tfhe.
#[derive(Debug)]
pub struct LwrKey {
    id: KeyId,
    pub(crate) key: lwr::encrypted::Key<TfheRotation>,
}

impl LwrKey {
    /// As [`EvaluationKey::read`](crate::EvaluationKey::read).
    pub fn read(input: impl Read) -> Result<Self> {
        let mut source = Source::open(input)?;
        source.header.expect(FileKind::EvaluationKey)?;
        source.header.cipher.expect(Cipher::Lwr)?;
        let (id, list) =
            (source.header.key_id, List::read(&mut source, Ring::LWR, 0..lwr::DIMENSION)?);
        source.finish()?;
        Ok(Self { id, key: lwr::encrypted::Key(TfheRotation::new(&list)) })
    }

    /// As [`EvaluationKey::evaluate`](crate::EvaluationKey::evaluate), at depth 1.
    pub fn evaluate(&self, prf: Prf, input: &[u8], count: usize) -> Result<Vec<Ciphertext>> {
        let samples = self.key.evaluate(prf, &prf.vectors(input, count)?, None)?;
        Ok(samples.into_iter().map(|sample| sample.labelled(prf.encoding(), self.id)).collect())
    }
}

/// The phase of the constant term of a GLWE ciphertext.
pub fn constant_phase(ring: Ring, secret: &SecretKey, glwe: &[u64]) -> u64 {
    ring.extract(glwe, 0).phase(&secret.tfhe_bits)
}

/// The base-2 logarithm of the root mean square of errors on the torus.
pub fn deviation(errors: impl Iterator<Item = u64>) -> f64 {
    let squares: Vec<_> = errors.map(|error| (error as i64 as f64).powi(2)).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).log2() / 2.0 - 64.0
}
