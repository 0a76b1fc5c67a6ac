//! Hiding checkpoints in a batch, and checking what comes back.

use std::iter;

use oprf_core::rand_core::CryptoRng;
use oprf_core::{MAX_BATCH, Output, redacted_debug};
use rand::RngExt;
use rand::seq::SliceRandom;
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use super::{Error, VerifiedCheckpoints};

/// One batch: the caller's inputs and some checkpoints, in an order that must stay secret.
pub struct SpotCheck {
    /// The caller's inputs, then those of the checkpoints.
    inputs: Vec<Zeroizing<Vec<u8>>>,
    /// The checkpoints' answers.
    expected: Vec<Output>,
    /// Which input stands at each place of the batch.
    order: Zeroizing<Vec<usize>>,
}

redacted_debug!(SpotCheck);

impl SpotCheck {
    /// Draws `count` of the checkpoints, with replacement, and shuffles them among `inputs`.
    ///
    /// # Errors
    ///
    /// [`Error::BatchSize`] unless both are there, and they fit one batch.
    pub fn new<R: CryptoRng + ?Sized>(
        checkpoints: &VerifiedCheckpoints,
        inputs: &[impl AsRef<[u8]>],
        count: usize,
        rng: &mut R,
    ) -> Result<Self, Error> {
        check_size(inputs.len(), count)?;
        let answers: Vec<_> = checkpoints.answers().collect();
        let drawn = iter::repeat_with(|| rng.random_range(0..answers.len()));
        let drawn = Zeroizing::new(drawn.take(count).collect::<Vec<_>>());
        let known = drawn.iter().map(|index| answers[*index].0.to_vec());
        let own = inputs.iter().map(|input| input.as_ref().to_vec());
        let mut order = Zeroizing::new(Vec::from_iter(0..inputs.len() + count));
        order.shuffle(rng);
        Ok(Self {
            inputs: own.chain(known).map(Zeroizing::new).collect(),
            expected: drawn.iter().map(|index| answers[*index].1.clone()).collect(),
            order,
        })
    }

    /// The batch to evaluate, all of it under the checkpoints' tag.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.order.iter().map(|index| self.inputs[*index].as_slice())
    }

    /// Takes the batch's outputs, and gives those of the caller's inputs, in the caller's order.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] if a checkpoint's output is wrong, equal inputs have different outputs,
    /// or the number of outputs is wrong. It does not say which.
    pub fn finish(self, outputs: &[Output]) -> Result<Vec<Output>, Error> {
        if outputs.len() != self.order.len() {
            return Err(Error::Mismatch);
        }
        let mut own = outputs.to_vec();
        for (index, output) in self.order.iter().zip(outputs) {
            own[*index] = output.clone();
        }
        let known = own.split_off(own.len() - self.expected.len());
        let mut passed: Choice = known.ct_eq(&self.expected);
        for first in 0..own.len() {
            for second in 0..first {
                passed &= !self.inputs[first].ct_eq(&self.inputs[second])
                    | own[first].ct_eq(&own[second]);
            }
        }
        if passed.into() { Ok(own) } else { Err(Error::Mismatch) }
    }
}

pub(super) fn check_size(inputs: usize, checkpoints: usize) -> Result<(), Error> {
    let fits = inputs > 0 && checkpoints > 0 && inputs.saturating_add(checkpoints) <= MAX_BATCH;
    if fits { Ok(()) } else { Err(Error::BatchSize) }
}
