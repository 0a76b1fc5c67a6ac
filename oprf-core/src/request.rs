//! The client's message, in any suite.

use std::fmt;

use sha2::{Digest, Sha256};

use crate::codec::{self, Kind, Reader};
use crate::proof::PROOF_PREFIX_LEN;
use crate::{Error, Fingerprint, MAX_BATCH, Proof, Suite, linear, tfhe};

/// One or more blinded inputs, with their proof. The tags travel beside it.
#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    inputs: SuiteInputs,
    proof: Proof,
}

#[derive(Clone, PartialEq, Eq)]
enum SuiteInputs {
    Tfhe(Fingerprint, Vec<tfhe::EncryptedInput>),
    Linear(Vec<linear::EncryptedInput>),
}

impl Suite {
    /// The length of an encoded request, for sizing buffers and limits.
    pub const fn request_len(self, inputs: usize, proof_len: usize) -> usize {
        let (key, each) = match self {
            Self::Tfhe => (size_of::<Fingerprint>(), tfhe::EncryptedInput::ENCODED_LEN),
            Self::Linear => (0, linear::EncryptedInput::ENCODED_LEN),
        };
        let fixed = codec::HEADER_LEN + key + 2 + PROOF_PREFIX_LEN;
        inputs.saturating_mul(each).saturating_add(fixed).saturating_add(proof_len)
    }
}

impl Request {
    /// The suite that made the request, and must answer it.
    pub fn suite(&self) -> Suite {
        match self.inputs {
            SuiteInputs::Tfhe(..) => Suite::Tfhe,
            SuiteInputs::Linear(_) => Suite::Linear,
        }
    }

    /// The evaluation key that this request needs, if its suite has such keys.
    pub fn key_fingerprint(&self) -> Option<Fingerprint> {
        match self.inputs {
            SuiteInputs::Tfhe(key, _) => Some(key),
            SuiteInputs::Linear(_) => None,
        }
    }

    /// Checks that the request was made for this evaluation key.
    ///
    /// # Errors
    ///
    /// [`Error::WrongKey`], or [`Error::WrongSuite`] if its suite has no such keys.
    pub fn check_key(&self, expected: Fingerprint) -> Result<(), Error> {
        let found = self.key_fingerprint().ok_or_else(|| self.wrong_suite(Suite::Tfhe))?;
        if found == expected { Ok(()) } else { Err(Error::WrongKey { expected, found }) }
    }

    /// The number of inputs, from 1 to [`MAX_BATCH`].
    pub fn input_count(&self) -> usize {
        match &self.inputs {
            SuiteInputs::Tfhe(_, inputs) => inputs.len(),
            SuiteInputs::Linear(inputs) => inputs.len(),
        }
    }

    /// The proof that the request is well formed.
    pub fn proof(&self) -> &Proof {
        &self.proof
    }

    /// Encodes the request.
    pub fn to_bytes(&self) -> Vec<u8> {
        let len = self.suite().request_len(self.input_count(), self.proof.as_bytes().len());
        let mut bytes = Vec::with_capacity(len);
        self.write_statement(|field| bytes.extend(field));
        self.proof.write(&mut bytes);
        bytes
    }

    /// Decodes a request of any suite. That says nothing about its proof.
    ///
    /// # Errors
    ///
    /// Anything but one whole request of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open_any_suite(&[Kind::TfheRequest, Kind::LinearRequest], bytes)?;
        let inputs = match reader.suite() {
            Suite::Tfhe => {
                let key = Fingerprint::from(*reader.array()?);
                SuiteInputs::Tfhe(key, read_batch(&mut reader, tfhe::EncryptedInput::read)?)
            }
            Suite::Linear => {
                SuiteInputs::Linear(read_batch(&mut reader, linear::EncryptedInput::read)?)
            }
        };
        Ok(Self { inputs, proof: Proof::read_last(reader)? })
    }

    /// A request of the tfhe suite, as yet without a proof.
    pub fn from_tfhe(key: Fingerprint, inputs: Vec<tfhe::EncryptedInput>) -> Result<Self, Error> {
        check_batch(inputs.len())?;
        Ok(Self { inputs: SuiteInputs::Tfhe(key, inputs), proof: Proof::NONE })
    }

    /// A request of the linear suite, as yet without a proof.
    pub fn from_linear(inputs: Vec<linear::EncryptedInput>) -> Result<Self, Error> {
        check_batch(inputs.len())?;
        Ok(Self { inputs: SuiteInputs::Linear(inputs), proof: Proof::NONE })
    }

    /// The same request with this proof.
    pub fn with_proof(self, proof: Proof) -> Self {
        Self { proof, ..self }
    }

    /// The ciphertexts, or [`Error::WrongSuite`].
    pub fn tfhe_inputs(&self) -> Result<&[tfhe::EncryptedInput], Error> {
        match &self.inputs {
            SuiteInputs::Tfhe(_, inputs) => Ok(inputs),
            SuiteInputs::Linear(_) => Err(self.wrong_suite(Suite::Tfhe)),
        }
    }

    /// The ciphertexts, or [`Error::WrongSuite`].
    pub fn linear_inputs(&self) -> Result<&[linear::EncryptedInput], Error> {
        match &self.inputs {
            SuiteInputs::Linear(inputs) => Ok(inputs),
            SuiteInputs::Tfhe(..) => Err(self.wrong_suite(Suite::Linear)),
        }
    }

    /// SHA-256 of the encoding up to the proof.
    pub(crate) fn digest(&self) -> [u8; 32] {
        let mut hasher = Sha256::new();
        self.write_statement(|field| hasher.update(field));
        hasher.finalize().into()
    }

    fn wrong_suite(&self, expected: Suite) -> Error {
        Error::WrongSuite { what: "request", expected, found: self.suite() }
    }

    fn write_statement(&self, mut write: impl FnMut(&[u8])) {
        let count = (self.input_count() as u16).to_be_bytes();
        match &self.inputs {
            SuiteInputs::Tfhe(key, inputs) => {
                write(&codec::header(Kind::TfheRequest));
                write(key.as_bytes());
                write(&count);
                inputs.iter().flat_map(tfhe::EncryptedInput::fields).for_each(write);
            }
            SuiteInputs::Linear(inputs) => {
                write(&codec::header(Kind::LinearRequest));
                write(&count);
                inputs.iter().flat_map(linear::EncryptedInput::fields).for_each(write);
            }
        }
    }
}

crate::serde_as_bytes!(Request);

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Request");
        match &self.inputs {
            SuiteInputs::Tfhe(key, _) => fields.field("key", key),
            SuiteInputs::Linear(_) => fields.field("suite", &Suite::Linear),
        };
        fields.field("inputs", &self.input_count()).field("proof", &self.proof).finish()
    }
}

/// Passes on a number of inputs that one request can hold.
pub fn check_batch(count: usize) -> Result<usize, Error> {
    if (1..=MAX_BATCH).contains(&count) { Ok(count) } else { Err(Error::BatchSize { count }) }
}

/// A count, and that many items. Memory grows only with the bytes that are really there.
pub fn read_batch<'a, T>(
    reader: &mut Reader<'a>,
    read: impl Fn(&mut Reader<'a>) -> Result<T, Error>,
) -> Result<Vec<T>, Error> {
    (0..check_batch(reader.u16()?.into())?).map(|_| read(reader)).collect()
}
