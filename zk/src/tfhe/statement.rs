//! What a `Prover` and a `Verifier` are given in the tfhe suite: public statements, and their
//! witnesses.

use oprf_core::prf::{self, Field};
use oprf_core::tfhe::{Anchor, ClientSecrets, EncryptedInput, InputOpening};
use oprf_core::{Error, EvaluationKey, Request, binding, labels};

/// The claim that an evaluation key is well formed.
#[derive(Clone, Copy, Debug)]
pub struct KeyStatement<'a> {
    pub(crate) key: &'a EvaluationKey,
}

impl<'a> KeyStatement<'a> {
    #[doc(hidden)]
    pub fn new(key: &'a EvaluationKey) -> Self {
        Self { key }
    }

    /// A hash of the whole statement: the suite and every byte of the key but its proof.
    pub fn digest(&self) -> [u8; 32] {
        prf::hash(labels::KEY_STATEMENT, &[self.key.fingerprint().as_bytes().into()])
    }
}

/// The secrets behind a [`KeyStatement`].
#[derive(Clone, Copy, Debug)]
pub struct KeyWitness<'a> {
    pub(crate) secrets: &'a ClientSecrets,
}

impl<'a> KeyWitness<'a> {
    #[doc(hidden)]
    pub fn new(secrets: &'a ClientSecrets) -> Self {
        Self { secrets }
    }
}

/// The claim that a request encrypts valid encodings under the secret of a key's anchor.
#[derive(Clone, Copy, Debug)]
pub struct RequestStatement<'a> {
    pub(crate) anchor: &'a Anchor,
    pub(crate) inputs: &'a [EncryptedInput],
    binding: [u8; 32],
    digest: [u8; 32],
}

impl<'a> RequestStatement<'a> {
    /// Refuses a request of another suite or key, or without one tag for each input.
    #[doc(hidden)]
    pub fn new(
        anchor: &'a Anchor,
        request: &'a Request,
        tags: &[Field<'_>],
        context: Field<'_>,
    ) -> Result<Self, Error> {
        let inputs = request.tfhe_inputs()?;
        request.check_key(anchor.fingerprint)?;
        // The fingerprint covers the anchor only if the caller took both from one key.
        let bodies = anchor.bodies.map(u64::to_le_bytes);
        let bodies = Field::new("anchor", bodies.as_flattened())?;
        let binding = binding(request, tags)?;
        let fields = [(&anchor.mask_seed).into(), bodies, (&binding).into(), context];
        let digest = prf::hash(labels::REQUEST_STATEMENT, &fields);
        Ok(Self { anchor, inputs, binding, digest })
    }

    /// What the response must repeat.
    #[doc(hidden)]
    pub fn binding(&self) -> [u8; 32] {
        self.binding
    }

    /// A hash of the whole statement: the suite, the key's fingerprint and anchor, the
    /// ciphertexts, each input's tag and the caller's context. A proof must bind it.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }
}

/// The secrets behind a [`RequestStatement`].
#[derive(Clone, Copy, Debug)]
pub struct RequestWitness<'a> {
    pub(crate) secrets: &'a ClientSecrets,
    pub(crate) openings: &'a [InputOpening],
}

impl<'a> RequestWitness<'a> {
    #[doc(hidden)]
    pub fn new(secrets: &'a ClientSecrets, openings: &'a [InputOpening]) -> Self {
        Self { secrets, openings }
    }
}
