//! The tfhe suite's keys and requests that a verifier has passed. There is no other way to make
//! them.

use oprf_core::prf::Field;
use oprf_core::tfhe::Anchor;
use oprf_core::{Error, EvaluationKey, Fingerprint, Request};
use oprf_kernel::Backend;
use oprf_tfhe_evaluator::Evaluator;
use oprf_zk::{KeyStatement, RequestStatement, Verifier};

/// An evaluation key that passed a verifier.
#[derive(Clone, Debug)]
pub struct VerifiedKey(EvaluationKey);

impl VerifiedKey {
    /// Checks a key's proof.
    ///
    /// A key that was verified before it went into the server's own storage need not be verified
    /// again: read it back through [`TrustClients`](crate::TrustClients), and compare fingerprints.
    pub fn new(key: EvaluationKey, verifier: &dyn Verifier) -> Result<Self, Error> {
        verifier.verify_key(&KeyStatement::new(&key), key.proof())?;
        Ok(Self(key))
    }

    /// The key itself, to store.
    pub fn evaluation_key(&self) -> &EvaluationKey {
        &self.0
    }

    /// Expands the key for evaluation. Keep the result for as long as its client is active.
    pub fn load(&self) -> LoadedKey {
        LoadedKey::with_evaluator(self, Evaluator::new(&self.0, Backend::detect()))
    }
}

/// A verified key, expanded to about 253 MB. Threads can share it.
#[derive(Debug)]
pub struct LoadedKey {
    anchor: Anchor,
    pub(crate) evaluator: Evaluator,
}

impl LoadedKey {
    /// The name that requests give this key.
    pub fn fingerprint(&self) -> Fingerprint {
        self.anchor.fingerprint
    }

    /// The bytes of memory that it holds, to within 1%.
    pub fn memory(&self) -> usize {
        self.evaluator.memory()
    }

    /// `key` on an evaluator that was made from it, so that a benchmark can time another one.
    #[doc(hidden)]
    pub fn with_evaluator(key: &VerifiedKey, evaluator: Evaluator) -> Self {
        assert_eq!(evaluator.fingerprint(), key.0.fingerprint(), "the evaluator is another key's");
        Self { anchor: key.0.anchor(), evaluator }
    }
}

/// A request of the TFHE suite that passed a verifier, with the tags that it was verified under.
#[derive(Clone, Debug)]
pub struct VerifiedRequest {
    pub(crate) request: Request,
    pub(crate) tags: Vec<Vec<u8>>,
    pub(crate) binding: [u8; 32],
}

impl VerifiedRequest {
    /// Checks a request's proof, given a tag for each input and the context that the client used.
    ///
    /// # Errors
    ///
    /// [`Error::WrongSuite`], [`Error::WrongKey`], [`Error::CountMismatch`], [`Error::TooLong`], or
    /// those of the verifier.
    pub fn new(
        request: Request,
        key: &LoadedKey,
        tags: &[impl AsRef<[u8]>],
        context: &[u8],
        verifier: &dyn Verifier,
    ) -> Result<Self, Error> {
        let tags = Field::tags(tags)?;
        let statement =
            RequestStatement::new(&key.anchor, &request, &tags, Field::new("context", context)?)?;
        verifier.verify_request(&statement, request.proof())?;
        let binding = statement.binding();
        Ok(Self { request, tags: tags.iter().map(|tag| tag.bytes().to_vec()).collect(), binding })
    }
}
