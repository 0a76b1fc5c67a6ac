//! The server's message, in any suite.

use std::fmt;

use crate::codec::{self, Kind, Reader};
use crate::labels;
use crate::prf::{self, Field};
use crate::request::{check_batch, read_batch};
use crate::{Error, Request, Suite, linear, tfhe};

/// The encrypted results for one [`Request`].
#[derive(Clone, PartialEq, Eq)]
pub struct Response {
    binding: [u8; 32],
    outputs: SuiteOutputs,
}

#[derive(Clone, PartialEq, Eq)]
enum SuiteOutputs {
    Tfhe(Vec<tfhe::PackedOutput>),
    Linear(Vec<linear::Reply>),
}

impl Suite {
    /// The length of an encoded response, for sizing buffers and limits.
    pub const fn response_len(self, inputs: usize) -> usize {
        let each = match self {
            Self::Tfhe => tfhe::PackedOutput::ENCODED_LEN,
            Self::Linear => <linear::Reply>::ENCODED_LEN,
        };
        inputs.saturating_mul(each).saturating_add(codec::HEADER_LEN + 32 + 2)
    }
}

impl Response {
    /// The suite of the request that it answers.
    pub fn suite(&self) -> Suite {
        match self.outputs {
            SuiteOutputs::Tfhe(_) => Suite::Tfhe,
            SuiteOutputs::Linear(_) => Suite::Linear,
        }
    }

    /// Encodes the response.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (kind, outputs): (_, Vec<&[u8]>) = match &self.outputs {
            SuiteOutputs::Tfhe(outputs) => {
                (Kind::TfheResponse, outputs.iter().map(tfhe::PackedOutput::as_bytes).collect())
            }
            SuiteOutputs::Linear(outputs) => {
                (Kind::LinearResponse, outputs.iter().map(linear::Reply::as_bytes).collect())
            }
        };
        let count = (outputs.len() as u16).to_be_bytes();
        [&[&codec::header(kind)[..], &self.binding, &count], &outputs[..]].concat().concat()
    }

    /// Decodes a response of any suite.
    ///
    /// # Errors
    ///
    /// Anything but one whole response of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader =
            Reader::open_any_suite(&[Kind::TfheResponse, Kind::LinearResponse], bytes)?;
        let binding = *reader.array()?;
        let outputs = match reader.suite() {
            Suite::Tfhe => SuiteOutputs::Tfhe(read_batch(&mut reader, tfhe::PackedOutput::read)?),
            Suite::Linear => SuiteOutputs::Linear(read_batch(&mut reader, linear::Reply::read)?),
        };
        reader.finish()?;
        Ok(Self { binding, outputs })
    }

    /// A response of the tfhe suite, to the request with this [`binding`].
    pub fn from_tfhe(binding: [u8; 32], outputs: Vec<tfhe::PackedOutput>) -> Result<Self, Error> {
        check_batch(outputs.len())?;
        Ok(Self { binding, outputs: SuiteOutputs::Tfhe(outputs) })
    }

    /// A response of the linear suite, to the request with this [`binding`].
    pub fn from_linear(binding: [u8; 32], outputs: Vec<linear::Reply>) -> Result<Self, Error> {
        check_batch(outputs.len())?;
        Ok(Self { binding, outputs: SuiteOutputs::Linear(outputs) })
    }

    /// The results, if they answer the request with this [`binding`] and number of inputs.
    pub fn tfhe_outputs(
        &self,
        binding: &[u8; 32],
        count: usize,
    ) -> Result<&[tfhe::PackedOutput], Error> {
        match &self.outputs {
            SuiteOutputs::Tfhe(outputs) => self.bound_to(binding, count, outputs),
            SuiteOutputs::Linear(_) => Err(self.wrong_suite(Suite::Tfhe)),
        }
    }

    /// The results, if they answer the request with this [`binding`] and number of inputs.
    pub fn linear_outputs(
        &self,
        binding: &[u8; 32],
        count: usize,
    ) -> Result<&[linear::Reply], Error> {
        match &self.outputs {
            SuiteOutputs::Linear(outputs) => self.bound_to(binding, count, outputs),
            SuiteOutputs::Tfhe(_) => Err(self.wrong_suite(Suite::Linear)),
        }
    }

    fn bound_to<'a, T>(
        &self,
        binding: &[u8; 32],
        count: usize,
        outputs: &'a [T],
    ) -> Result<&'a [T], Error> {
        let matches = self.binding == *binding && outputs.len() == count;
        matches.then_some(outputs).ok_or(Error::ResponseMismatch)
    }

    fn wrong_suite(&self, expected: Suite) -> Error {
        Error::WrongSuite { what: "response", expected, found: self.suite() }
    }
}

crate::serde_as_bytes!(Response);

impl fmt::Debug for Response {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = match &self.outputs {
            SuiteOutputs::Tfhe(outputs) => outputs.len(),
            SuiteOutputs::Linear(outputs) => outputs.len(),
        };
        formatter.debug_struct("Response").field("outputs", &count).finish()
    }
}

/// A hash of a request and its tags, which the response repeats. Any ciphertext decrypts to
/// something, so without it a mix-up would give a wrong output in place of an error.
///
/// It refuses anything but one tag for each input.
pub fn binding(request: &Request, tags: &[Field<'_>]) -> Result<[u8; 32], Error> {
    if request.input_count() != tags.len() {
        return Err(Error::CountMismatch { inputs: request.input_count(), given: tags.len() });
    }
    let digest = request.digest();
    Ok(prf::hash(labels::BINDING, &[&[Field::from(&digest)], tags].concat()))
}
