//! What a client keeps between a request and its response.

use oprf_core::internal::check_batch;
use oprf_core::internal::codec::{self, Kind, Reader};
use oprf_core::internal::prf::Field;
use oprf_core::{Error, Fingerprint};
use zeroize::{ZeroizeOnDrop, Zeroizing};

/// The tags and inputs of one request, which [`finalize`](crate::OprfClient::finalize) needs.
///
/// It holds the inputs in the clear, so a saved state is as secret as they are.
#[derive(Clone, ZeroizeOnDrop)]
pub struct BlindState {
    #[zeroize(skip)]
    pub(crate) key: Fingerprint,
    pub(crate) binding: [u8; 32],
    queries: Vec<[Vec<u8>; 2]>,
}

impl BlindState {
    pub(crate) fn new(key: Fingerprint, binding: [u8; 32], queries: &[[Field<'_>; 2]]) -> Self {
        let queries =
            queries.iter().map(|query| query.map(|field| field.bytes().to_vec())).collect();
        Self { key, binding, queries }
    }

    pub(crate) fn queries(&self) -> Result<Vec<[Field<'_>; 2]>, Error> {
        self.queries
            .iter()
            .map(|[tag, input]| Ok([Field::new("tag", tag)?, Field::new("input", input)?]))
            .collect()
    }

    /// Encodes the state. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let count = (self.queries.len() as u16).to_be_bytes();
        let values = self.queries.as_flattened();
        let lengths: Vec<[u8; 2]> =
            values.iter().map(|value| (value.len() as u16).to_be_bytes()).collect();
        let mut fields: Vec<&[u8]> = vec![self.key.as_bytes(), &self.binding, &count];
        fields.extend(lengths.iter().zip(values).flat_map(|(len, value)| [len.as_slice(), value]));
        codec::encode_secret(Kind::BlindState, &fields)
    }

    /// Decodes a saved state.
    ///
    /// # Errors
    ///
    /// Anything but one whole, undamaged state of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::BlindState, bytes)?;
        let (&key, &binding) = (reader.array()?, reader.array()?);
        let queries = (0..check_batch(reader.u16()?.into())?)
            .map(|_| {
                Ok([Field::new("tag", reader.field()?)?, Field::new("input", reader.field()?)?])
            })
            .collect::<Result<Vec<_>, Error>>()?;
        reader.finish_secret()?;
        Ok(Self::new(key.into(), binding, &queries))
    }
}

oprf_core::redacted_debug!(BlindState);
oprf_core::serde_as_bytes!(BlindState);
