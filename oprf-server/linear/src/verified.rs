//! Requests that a verifier has passed. There is no other way to make one.

use oprf_core::prf::Field;
use oprf_core::{Error, Request};
use oprf_zk::{LinearStatement, Verifier};

/// A linear request that passed a verifier, with the tags that it was verified under.
#[derive(Clone, Debug)]
pub struct VerifiedLinearRequest {
    pub(crate) request: Request,
    pub(crate) tags: Vec<Vec<u8>>,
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
        Ok(Self { request, tags: tags.iter().map(|tag| tag.bytes().to_vec()).collect(), binding })
    }
}
