//! What a client keeps between a request and its response, in any suite.

use oprf_core::codec::{self, Kind, Reader};
use oprf_core::linear::RingSecret;
use oprf_core::prf::{self, Field, Trits};
use oprf_core::{Error, Fingerprint, Output, Suite};
use oprf_core::{check_batch, read_batch};
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// A tag and an input.
pub(crate) type Query<'a> = [Field<'a>; 2];

/// Checks the size of a batch, and of each of its tags and inputs.
pub(crate) fn check_queries(
    queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
) -> Result<Vec<Query<'_>>, Error> {
    check_batch(queries.len())?;
    queries.iter().map(|(tag, input)| query(tag.as_ref(), input.as_ref())).collect()
}

fn query<'a>(tag: &'a [u8], input: &'a [u8]) -> Result<Query<'a>, Error> {
    Ok([Field::new("tag", tag)?, Field::new("input", input)?])
}

/// The output of a batch of one.
pub(crate) fn only(outputs: &[Output]) -> Result<Output, Error> {
    match outputs {
        [output] => Ok(output.clone()),
        _ => Err(Error::CountMismatch { inputs: outputs.len(), given: 1 }),
    }
}

/// The tags and inputs of one request, which `finalize` needs.
///
/// It holds the inputs in the clear, so a saved state is as secret as they are.
#[derive(Clone, ZeroizeOnDrop)]
pub struct BlindState {
    /// Its secrets wipe themselves.
    #[zeroize(skip)]
    decryption: Decryption,
    pub(crate) binding: [u8; 32],
    queries: Vec<[Vec<u8>; 2]>,
}

/// What decrypts the response.
#[derive(Clone)]
pub(crate) enum Decryption {
    /// The client whose evaluation key has this fingerprint.
    Tfhe(Fingerprint),
    /// A secret for each input.
    Linear(Vec<RingSecret>),
}

impl BlindState {
    pub(crate) fn new(decryption: Decryption, binding: [u8; 32], queries: &[Query<'_>]) -> Self {
        let queries =
            queries.iter().map(|query| query.map(|field| field.bytes().to_vec())).collect();
        Self { decryption, binding, queries }
    }

    /// The suite of its request.
    pub fn suite(&self) -> Suite {
        match self.decryption {
            Decryption::Tfhe(_) => Suite::Tfhe,
            Decryption::Linear(_) => Suite::Linear,
        }
    }

    pub(crate) fn input_count(&self) -> usize {
        self.queries.len()
    }

    pub(crate) fn tags(&self) -> impl Iterator<Item = &[u8]> {
        self.queries.iter().map(|[tag, _]| tag.as_slice())
    }

    pub(crate) fn tfhe_key(&self) -> Result<Fingerprint, Error> {
        match self.decryption {
            Decryption::Tfhe(key) => Ok(key),
            Decryption::Linear(_) => Err(self.wrong_suite(Suite::Tfhe)),
        }
    }

    pub(crate) fn linear_secrets(&self) -> Result<&[RingSecret], Error> {
        match &self.decryption {
            Decryption::Linear(secrets) => Ok(secrets),
            Decryption::Tfhe(_) => Err(self.wrong_suite(Suite::Linear)),
        }
    }

    /// The PRF's outputs, given the trits that the response decrypts to for each input.
    pub(crate) fn outputs(&self, trits: impl Iterator<Item = Trits>) -> Result<Vec<Output>, Error> {
        let mut outputs = Vec::with_capacity(self.queries.len());
        for ([tag, input], trits) in self.queries.iter().zip(trits) {
            let [tag, input] = query(tag, input)?;
            outputs.push(prf::finalize(tag, input, &trits));
        }
        Ok(outputs)
    }

    pub(crate) fn wrong_suite(&self, expected: Suite) -> Error {
        Error::WrongSuite { what: "blind state", expected, found: self.suite() }
    }

    /// Encodes the state. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let count = (self.queries.len() as u16).to_be_bytes();
        let values = self.queries.as_flattened();
        let lengths: Vec<[u8; 2]> =
            values.iter().map(|value| (value.len() as u16).to_be_bytes()).collect();
        let mut fields: Vec<&[u8]> = vec![&self.binding, &count];
        fields.extend(lengths.iter().zip(values).flat_map(|(len, value)| [len.as_slice(), value]));
        match &self.decryption {
            Decryption::Tfhe(key) => {
                fields.insert(0, key.as_bytes());
                codec::encode_secret(Kind::TfheBlindState, &fields)
            }
            Decryption::Linear(secrets) => {
                fields.extend(secrets.iter().map(|secret| secret.0.as_slice()));
                codec::encode_secret(Kind::LinearBlindState, &fields)
            }
        }
    }

    /// Decodes a saved state of any suite.
    ///
    /// # Errors
    ///
    /// Anything but one whole, undamaged state of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader =
            Reader::open_any_suite(&[Kind::TfheBlindState, Kind::LinearBlindState], bytes)?;
        let key = match reader.suite() {
            Suite::Tfhe => Some(reader.array()?),
            Suite::Linear => None,
        };
        let &binding = reader.array()?;
        let queries = read_batch(&mut reader, |reader| query(reader.field()?, reader.field()?))?;
        let decryption = match key {
            Some(&key) => Decryption::Tfhe(key.into()),
            None => {
                let secrets = reader.take(queries.len() * size_of::<RingSecret>())?.as_chunks().0;
                Decryption::Linear(secrets.iter().copied().map(RingSecret).collect())
            }
        };
        reader.finish_secret()?;
        Ok(Self::new(decryption, binding, &queries))
    }
}

oprf_core::redacted_debug!(BlindState);
oprf_core::serde_as_bytes!(BlindState);
