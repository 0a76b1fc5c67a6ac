//! Requests that a verifier has passed. There is no other way to make one.

use std::ops::ControlFlow;

use oprf_core::labels::DomainLabel;
use oprf_core::linear::EncryptedInput;
use oprf_core::prf::Field;
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Request, Seed, ServerKey};
use oprf_zk::{LinearStatement, Verifier};

/// A linear request that passed a verifier, with the tags that it was verified under.
#[derive(Clone, Debug)]
pub struct VerifiedLinearRequest {
    pub(crate) request: Request,
    pub(crate) tags: Vec<Vec<u8>>,
    pub(crate) context: Vec<u8>,
    pub(crate) binding: [u8; 32],
}

impl VerifiedLinearRequest {
    /// Checks a request's proof, given a tag for each input and the context that the client used.
    ///
    /// # Errors
    ///
    /// [`Error::WrongSuite`], [`Error::CountMismatch`], [`Error::TooLong`], or those of the verifier.
    pub fn new(
        request: Request,
        tags: &[impl AsRef<[u8]>],
        context: &[u8],
        verifier: &dyn Verifier,
    ) -> Result<Self, Error> {
        let tags = Field::tags(tags)?;
        let statement = LinearStatement::new(&request, &tags, Field::new("context", context)?)?;
        verifier.verify_linear_request(&statement, request.proof())?;
        let binding = statement.binding();
        let tags = tags.iter().map(|tag| tag.bytes().to_vec()).collect();
        Ok(Self { request, tags, context: context.to_vec(), binding })
    }

    /// Gives `answer` each input with its place and its tag, once `progress` lets it go on.
    pub(crate) fn each_input<T>(
        &self,
        mut progress: impl FnMut(usize) -> ControlFlow<()>,
        mut answer: impl FnMut(usize, &EncryptedInput, &[u8]) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let inputs = self.request.linear_inputs()?.iter().zip(&self.tags).enumerate();
        let answers = inputs.map(|(place, (input, tag))| match progress(place) {
            ControlFlow::Continue(()) => answer(place, input, tag),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        });
        answers.collect()
    }

    /// The coins of one evaluation. The binding hashes the tags and every input, so with the place
    /// it names that evaluation alone.
    pub(crate) fn coins<R: CryptoRng + ?Sized>(
        &self,
        key: &ServerKey,
        label: DomainLabel,
        place: usize,
        rng: &mut R,
    ) -> Seed {
        let place = (place as u16).to_be_bytes();
        key.coins(label, &[(&self.binding).into(), (&place).into()], rng)
    }
}
