//! The header that opens every encoding, and a reader that cannot run past its input.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::{Error, Suite};

/// Bytes in the magic, kind, format version and suite.
pub const HEADER_LEN: usize = 8;
const MAGIC: &[u8; 4] = b"DMPF";
const CHECKSUM_LEN: usize = 16;

macro_rules! kinds {
    ($($kind:ident = $code:literal, $version:literal, $suite:ident, $name:literal;)*) => {
        /// What an encoding holds. A code means the same in every suite, and is never reused.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Kind {
            $(#[doc = $name] $kind,)*
        }

        impl Kind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            /// The kind's name in error messages.
            const fn name(self) -> &'static str {
                match self { $(Self::$kind => $name,)* }
            }

            /// The suite that its header names.
            const fn suite(self) -> Suite {
                match self { $(Self::$kind => Suite::$suite,)* }
            }

            const fn code(self) -> u8 {
                match self { $(Self::$kind => $code,)* }
            }

            const fn version(self) -> u8 {
                match self { $(Self::$kind => $version,)* }
            }
        }
    };
}

// Code, format version, suite, name. A kind that serves every suite carries suite 1's id.
kinds! {
    ServerKey = 1, 1, Tfhe, "server key";
    ClientKey = 2, 1, Tfhe, "client key";
    EvaluationKey = 3, 1, Tfhe, "evaluation key";
    TfheRequest = 4, 1, Tfhe, "request";
    LinearRequest = 4, 1, Linear, "request";
    TfheResponse = 5, 1, Tfhe, "response";
    LinearResponse = 5, 1, Linear, "response";
    TfheBlindState = 6, 1, Tfhe, "blind state";
    LinearBlindState = 6, 1, Linear, "blind state";
    VerifiableResponse = 7, 1, Linear, "verifiable response";
    VerifiableState = 8, 1, Linear, "verifiable blind state";
    Checkpoints = 0x40, 1, Tfhe, "list of checkpoints";
    OpaqueServer = 0x41, 1, Tfhe, "OPAQUE server key";
    OpaqueClientRegistration = 0x42, 1, Tfhe, "OPAQUE client registration state";
    OpaqueRegistrationRequest = 0x43, 1, Tfhe, "OPAQUE registration request";
    OpaqueRegistrationResponse = 0x44, 1, Tfhe, "OPAQUE registration response";
    OpaqueRegistration = 0x45, 1, Tfhe, "OPAQUE registration";
    OpaqueClientLogin = 0x46, 1, Tfhe, "OPAQUE client login state";
    OpaqueLoginRequest = 0x47, 1, Tfhe, "OPAQUE login request";
    OpaqueLoginResponse = 0x48, 1, Tfhe, "OPAQUE login response";
    OpaqueServerLogin = 0x49, 1, Tfhe, "OPAQUE server login state";
    OpaqueLoginConfirmation = 0x4a, 1, Tfhe, "OPAQUE login confirmation";
    OpaqueRegistrationUpload = 0x4b, 1, Tfhe, "OPAQUE registration upload";
}

/// The opening bytes of an encoding.
pub fn header(kind: Kind) -> [u8; HEADER_LEN] {
    let [m0, m1, m2, m3] = *MAGIC;
    let [suite_high, suite_low] = kind.suite().id().to_be_bytes();
    [m0, m1, m2, m3, kind.code(), kind.version(), suite_high, suite_low]
}

/// Encodes a saved secret: header, fields, checksum. Any 32 bytes are a valid seed, so without the
/// checksum a damaged file would silently give other outputs.
pub fn encode_secret(kind: Kind, fields: &[&[u8]]) -> Zeroizing<Vec<u8>> {
    // Sized once, since growing would leave unwiped copies behind.
    let len = HEADER_LEN + fields.iter().map(|field| field.len()).sum::<usize>() + CHECKSUM_LEN;
    let mut bytes = Zeroizing::new(Vec::with_capacity(len));
    bytes.extend(header(kind));
    fields.iter().for_each(|field| bytes.extend_from_slice(field));
    let checksum = Sha256::digest(&*bytes);
    bytes.extend(&checksum[..CHECKSUM_LEN]);
    bytes
}

/// Reads the fields of one encoding. Integers are big-endian.
pub struct Reader<'a> {
    kind: Kind,
    whole: &'a [u8],
    rest: &'a [u8],
}

crate::redacted_debug!(Reader<'_>);

impl<'a> Reader<'a> {
    /// Checks the header.
    pub fn open(kind: Kind, bytes: &'a [u8]) -> Result<Self, Error> {
        Self::open_any_suite(&[kind], bytes)
    }

    /// Checks that the header is of one of `kinds`, which differ only in their suite.
    pub fn open_any_suite(kinds: &[Kind], bytes: &'a [u8]) -> Result<Self, Error> {
        let kind = kinds[0];
        let what = kind.name();
        if !bytes.iter().zip(MAGIC).all(|(found, expected)| found == expected) {
            return Err(Error::NotAnEncoding { what });
        }
        let mut reader = Self { kind, whole: bytes, rest: bytes };
        let &[_, _, _, _, code, version] = reader.array()?;
        let suite = reader.u16()?;
        if code != kind.code() {
            let found = Kind::ALL.iter().find(|kind| kind.code() == code);
            let found = found.map_or("encoding of an unknown kind", |kind| kind.name());
            return Err(Error::WrongKind { expected: what, found });
        }
        if version == 0 || suite == 0 {
            return Err(reader.damaged("its version or suite is 0"));
        }
        if version != kind.version() {
            return Err(Error::UnsupportedVersion { what, version });
        }
        let named = kinds.iter().find(|kind| kind.suite().id() == suite);
        Ok(Self { kind: *named.ok_or(Error::UnsupportedSuite { what, suite })?, ..reader })
    }

    /// The suite that the header names.
    pub fn suite(&self) -> Suite {
        self.kind.suite()
    }

    /// The next `len` bytes.
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..len).ok_or(Error::Truncated { what: self.kind.name() })
    }

    /// The next `N` bytes.
    pub fn array<const N: usize>(&mut self) -> Result<&'a [u8; N], Error> {
        let truncated = Error::Truncated { what: self.kind.name() };
        let (array, rest) = self.rest.split_first_chunk().ok_or(truncated)?;
        self.rest = rest;
        Ok(array)
    }

    /// The next two bytes.
    pub(crate) fn u16(&mut self) -> Result<u16, Error> {
        self.array().map(|bytes| u16::from_be_bytes(*bytes))
    }

    /// The next four bytes.
    pub fn u32(&mut self) -> Result<u32, Error> {
        self.array().map(|bytes| u32::from_be_bytes(*bytes))
    }

    /// A field behind its two-byte length.
    pub fn field(&mut self) -> Result<&'a [u8], Error> {
        let len = self.u16()?;
        self.take(len.into())
    }

    /// The error for a field with a value that no encoder writes.
    pub fn damaged(&self, reason: &'static str) -> Error {
        Error::Damaged { what: self.kind.name(), reason }
    }

    /// Checks that nothing is left.
    pub fn finish(&self) -> Result<(), Error> {
        match self.rest.len() {
            0 => Ok(()),
            extra => Err(Error::TrailingBytes { what: self.kind.name(), extra }),
        }
    }

    /// Checks the checksum of [`encode_secret`], and that nothing is left.
    pub fn finish_secret(mut self) -> Result<(), Error> {
        let expected = Sha256::digest(&self.whole[..self.whole.len() - self.rest.len()]);
        let found = self.take(CHECKSUM_LEN)?;
        self.finish()?;
        if found.ct_eq(&expected[..CHECKSUM_LEN]).into() {
            Ok(())
        } else {
            Err(self.damaged("its checksum is wrong"))
        }
    }
}

/// Implements serde through `to_bytes` and `from_bytes`: hex in text formats, bytes in others.
#[doc(hidden)]
#[macro_export]
macro_rules! serde_as_bytes {
    ($type:ty) => {
        const _: () = {
            use $crate::{serde, serdect, zeroize};

            impl serde::Serialize for $type {
                fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                    serdect::slice::serialize_hex_lower_or_bin(&self.to_bytes(), output)
                }
            }

            impl<'de> serde::Deserialize<'de> for $type {
                fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                    let bytes = serdect::slice::deserialize_hex_or_bin_vec(input)?;
                    Self::from_bytes(&zeroize::Zeroizing::new(bytes))
                        .map_err(serde::de::Error::custom)
                }
            }
        };
    };
}

/// Implements a `Debug` that prints the type's name and none of its contents.
#[doc(hidden)]
#[macro_export]
macro_rules! redacted_debug {
    ($name:ident $(<$lifetime:lifetime>)?) => {
        impl std::fmt::Debug for $name $(<$lifetime>)? {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(concat!(stringify!($name), "([redacted])"))
            }
        }
    };
}
