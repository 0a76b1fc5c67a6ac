//! What a `Prover` and a `Verifier` are given in the linear suite.

use oprf_core::linear::{EncryptedInput, InputOpening};
use oprf_core::prf::{self, Field};
use oprf_core::{Error, Request, binding, labels};

/// The claim that each input of a linear request encrypts a valid encoding, with short noise.
///
/// An input has 15 blocks, each a polynomial modulo X^1024 + 1 and q = 2^25. For each input by
/// itself, a proof must show knowledge of a binary polynomial s and 1,792 bits y such that:
///
/// - y is x and then the low and the high bit of each trit of P·x mod 3;
/// - the noise `body − mask·s − (q/2)·m` of all blocks has a Euclidean norm of at most 1,943. Here m
///   has bit j of y at place 8j among the coefficients of all blocks, and 0 elsewhere.
///
/// `docs/spec/prf.md` defines P. The methods that take an `input` panic if there is no such input.
#[derive(Clone, Copy, Debug)]
pub struct LinearStatement<'a> {
    inputs: &'a [EncryptedInput],
    binding: [u8; 32],
    digest: [u8; 32],
}

impl<'a> LinearStatement<'a> {
    /// Refuses a request of another suite, or without one tag for each input.
    #[doc(hidden)]
    pub fn new(
        request: &'a Request,
        tags: &[Field<'_>],
        context: Field<'_>,
    ) -> Result<Self, Error> {
        let inputs = request.linear_inputs()?;
        let binding = binding(request, tags)?;
        let digest = prf::hash(labels::LINEAR_STATEMENT, &[(&binding).into(), context]);
        Ok(Self { inputs, binding, digest })
    }

    /// What the response must repeat.
    #[doc(hidden)]
    pub fn binding(&self) -> [u8; 32] {
        self.binding
    }

    /// A hash of the whole statement: the suite, the ciphertexts in their order, each input's tag
    /// and the caller's context. A proof must bind it.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// The number of inputs.
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The coefficients of an input's masks, block after block, in [−q/2, q/2).
    pub fn masks(&self, input: usize) -> Vec<i32> {
        self.inputs[input].masks()
    }

    /// The coefficients of an input's bodies, likewise.
    pub fn bodies(&self, input: usize) -> Vec<i32> {
        self.inputs[input].bodies()
    }
}

/// The secrets behind a [`LinearStatement`]. Wipe any copy that you make of them.
///
/// Its methods panic if there is no such input.
#[derive(Clone, Copy, Debug)]
pub struct LinearWitness<'a> {
    pub(super) openings: &'a [InputOpening],
}

impl<'a> LinearWitness<'a> {
    #[doc(hidden)]
    pub fn new(openings: &'a [InputOpening]) -> Self {
        Self { openings }
    }

    /// An input's s, one coefficient to a byte.
    pub fn secret(&self, input: usize) -> &[u8] {
        &self.openings[input].secret
    }

    /// An input's y, one bit to a byte.
    pub fn encoded(&self, input: usize) -> &[u8] {
        &self.openings[input].encoded
    }

    /// An input's noise, block after block.
    pub fn noise(&self, input: usize) -> &[i32] {
        &self.openings[input].noise
    }
}
