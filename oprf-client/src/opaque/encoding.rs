//! One encoding for every message and state: the usual header, then each field behind its length.

use oprf_core::codec::{self, Kind, Reader};
use oprf_core::{Error, KeyId, Output, Request, Response, Tenant};
use zeroize::{Zeroize, Zeroizing};

use super::Costs;
use super::adapter::{OpaqueSuite, UserId};
use crate::BlindState;

/// A field of a message or a state.
pub(super) trait Encodable: Sized {
    fn encode(&self) -> Zeroizing<Vec<u8>>;

    /// `invalid` is the error for a part that has no better one of its own.
    fn decode(bytes: &[u8], invalid: Error) -> Result<Self, Error>;
}

/// The checksum shows damage in storage, which would otherwise pass for a wrong password.
pub(super) fn write(kind: Kind, parts: Vec<Zeroizing<Vec<u8>>>) -> Zeroizing<Vec<u8>> {
    let lengths: Vec<_> = parts.iter().map(|part| (part.len() as u32).to_be_bytes()).collect();
    let fields = lengths.iter().zip(&parts).flat_map(|(length, part)| [&length[..], part]);
    codec::encode_secret(kind, &fields.collect::<Vec<_>>())
}

pub(super) fn read<T: Encodable>(reader: &mut Reader<'_>) -> Result<T, Error> {
    let length = reader.u32()?;
    T::decode(reader.take(length as usize)?, reader.damaged("one of its fields is not valid"))
}

/// Reads as many key ids as fit in `len` bytes, each as a field.
pub(super) fn read_key_ids(reader: &mut Reader<'_>, len: usize) -> Result<Vec<KeyId>, Error> {
    (0..len / (size_of::<u32>() + size_of::<KeyId>())).map(|_| read(reader)).collect()
}

/// Gives a struct `to_bytes`, `from_bytes`, serde and a `Debug` that shows none of it.
///
/// A field after the semicolon is there exactly if `oprf` is of the linear suite. The key ids
/// after `and any` come last, and take no bytes if there are none.
macro_rules! encoded {
    ($name:ident as $kind:ident { $($field:ident),* $(; $linear:ident)? } $(and any $list:ident)?) => {
        impl $name {
            /// Encodes this value.
            pub fn to_bytes(&self) -> zeroize::Zeroizing<Vec<u8>> {
                use $crate::opaque::encoding::{Encodable, write};
                let parts = [$(Some(Encodable::encode(&self.$field)),)* $(self.$linear.as_ref().map(Encodable::encode))?];
                let parts = parts.into_iter().flatten()$(.chain(self.$list.iter().map(Encodable::encode)))?;
                write(oprf_core::codec::Kind::$kind, parts.collect())
            }

            /// Decodes what [`to_bytes`](Self::to_bytes) wrote.
            ///
            /// # Errors
            ///
            /// Anything but one whole encoding of this kind, in a known version, is refused.
            pub fn from_bytes(bytes: &[u8]) -> Result<Self, $crate::opaque::Error> {
                use oprf_core::codec::{Kind, Reader};
                use $crate::opaque::encoding::read;
                let mut reader = Reader::open(Kind::$kind, bytes)?;
                let value = Self { $($field: read(&mut reader)?,)* $($linear: None,)? $($list: Vec::new())? };
                $(
                    let surplus = bytes.len().saturating_sub(value.to_bytes().len());
                    let $list = $crate::opaque::encoding::read_key_ids(&mut reader, surplus)?;
                    let value = Self { $list, ..value };
                )?
                $(
                    let linear = value.oprf.suite() == oprf_core::Suite::Linear;
                    let $linear = linear.then(|| read(&mut reader)).transpose()?;
                    let value = Self { $linear, ..value };
                )?
                reader.finish_secret()?;
                Ok(value)
            }
        }

        oprf_core::serde_as_bytes!($name);
        oprf_core::redacted_debug!($name);
    };
}
pub(super) use encoded;

macro_rules! opaque_parts {
    ($($name:ident),*) => {$(
        impl Encodable for opaque_ke::$name<OpaqueSuite> {
            fn encode(&self) -> Zeroizing<Vec<u8>> {
                let mut array = self.serialize();
                let bytes = Zeroizing::new(array.to_vec());
                array.as_mut_slice().zeroize();
                bytes
            }

            fn decode(bytes: &[u8], invalid: Error) -> Result<Self, Error> {
                // opaque-ke's decoders ignore trailing bytes.
                let whole = |value: &Self| value.encode().len() == bytes.len();
                Self::deserialize(bytes).ok().filter(whole).ok_or(invalid)
            }
        }
    )*};
}

opaque_parts!(
    ClientLogin,
    ClientRegistration,
    CredentialFinalization,
    CredentialRequest,
    CredentialResponse,
    RegistrationRequest,
    RegistrationResponse,
    RegistrationUpload,
    ServerLogin,
    ServerSetup
);

/// Makes types [`Encodable`], each from an encoder and a decoder that gives `None` for `invalid`.
macro_rules! parts {
    ($($name:ty: $encode:expr, $decode:expr;)*) => {$(
        impl Encodable for $name {
            fn encode(&self) -> Zeroizing<Vec<u8>> {
                let encode: fn(&Self) -> Zeroizing<Vec<u8>> = $encode;
                encode(self)
            }

            fn decode(bytes: &[u8], invalid: Error) -> Result<Self, Error> {
                let decode: fn(&[u8]) -> Result<Option<Self>, Error> = $decode;
                decode(bytes)?.ok_or(invalid)
            }
        }
    )*};
}
pub(super) use parts;

parts! {
    // One login is one guess, so a batch is refused.
    Request:
        |request| request.to_bytes().into(),
        |bytes| Ok(Some(Request::from_bytes(bytes)?).filter(|request| request.input_count() == 1));
    Response: |response| response.to_bytes().into(), |bytes| Response::from_bytes(bytes).map(Some);
    BlindState: BlindState::to_bytes, |bytes| BlindState::from_bytes(bytes).map(Some);
    [u8; 32]: |hash| hash.to_vec().into(), |bytes| Ok(bytes.try_into().ok());
    Output:
        |hash| hash.as_bytes().encode(),
        |bytes| Ok(<[u8; 32]>::try_from(bytes).ok().map(Output::from));
    UserId: |user| user.0.encode(), |bytes| Ok(bytes.try_into().ok().map(UserId));
    Costs:
        |costs| [costs.memory_kib(), costs.passes(), costs.lanes()].map(u32::to_be_bytes).concat().into(),
        |bytes| Ok(match bytes.as_chunks() {
            (&[m, t, p], []) => {
                let [m, t, p] = [m, t, p].map(u32::from_be_bytes);
                Costs::new(m, t, p).ok()
            }
            _ => None,
        });
    KeyId: |id| id.as_bytes().to_vec().into(),
        |bytes| Ok(<[u8; 8]>::try_from(bytes).ok().map(KeyId::from));
    Tenant:
        |tenant| tenant.as_str().as_bytes().to_vec().into(),
        |bytes| Ok(str::from_utf8(bytes).ok().and_then(|name| name.parse().ok()));
}
