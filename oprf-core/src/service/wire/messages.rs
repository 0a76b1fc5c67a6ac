//! The bodies of requests and responses.

use bincode::config::Config;
use serde::{Deserialize, Serialize};

use super::auth::verify;
use crate::service::{
    ClientId, InvalidValue, Invitation, KeyId, KeyRing, MAX_TAG_LEN, ServerIdentity, Tenant,
};
use crate::{MAX_BATCH, Suite, labels};

/// The paths.
pub mod route {
    pub const ENROL_TFHE: &str = "/v1/enrol";
    pub const ENROL_LINEAR: &str = "/v1/enrol/linear";
    pub const CLIENT: &str = "/v1/client";
    pub const CLIENT_KEY: &str = "/v1/client/key";
    pub const CLIENT_SUITE: &str = "/v1/client/suite";
    pub const EVALUATE: &str = "/v1/evaluate";
    pub const EVALUATE_VERIFIABLE: &str = "/v1/evaluate/verifiable";
    pub const LOGIN: &str = "/v1/login";
    pub const COUNTED_LOGIN: &str = "/v2/login";
    pub const RECEIPT: &str = "/v1/receipt";
    pub const PADS: &str = "/v1/pads";
    pub const CHECKPOINTS: &str = "/v1/checkpoints";
}

/// Spends an invitation on the client that signs the request, and in the TFHE suite on one key.
#[derive(Debug, Serialize, Deserialize)]
pub struct Enrolment {
    /// The invitation's public key.
    #[serde(with = "hex")]
    pub invitation: [u8; 32],
    /// A [`SuiteChoice::fingerprint_field`].
    #[serde(with = "hex")]
    pub fingerprint: [u8; 32],
    #[serde(with = "hex")]
    signature: [u8; 64],
}

impl Enrolment {
    pub fn new(invitation: &Invitation, client: ClientId, choice: SuiteChoice) -> Self {
        let fingerprint = choice.fingerprint_field();
        let signer = invitation.signer();
        let signature = signer.sign(&Self::hash(invitation.server(), client, &fingerprint));
        Self { invitation: signer.public_key(), fingerprint, signature }
    }

    /// Whether the invitation's holder meant it for this server, client and key.
    #[must_use]
    pub fn verify(&self, server: ServerIdentity, client: ClientId) -> bool {
        verify(&self.invitation, &Self::hash(server, client, &self.fingerprint), &self.signature)
    }

    /// What it asks for on the route of `suite`. None if it was made for another suite.
    pub fn choice(&self, suite: Suite) -> Option<SuiteChoice> {
        let choice = match suite {
            Suite::Tfhe => SuiteChoice::Tfhe { fingerprint: self.fingerprint },
            Suite::Linear => SuiteChoice::Linear,
        };
        (choice.fingerprint_field() == self.fingerprint).then_some(choice)
    }

    fn hash(server: ServerIdentity, client: ClientId, fingerprint: &[u8; 32]) -> [u8; 32] {
        labels::ENROLMENT.hash(&[server.as_bytes(), client.as_bytes(), fingerprint])
    }
}

/// The suite that a client enrols for, or changes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "suite", rename_all = "lowercase")]
pub enum SuiteChoice {
    Linear,
    Tfhe {
        /// The fingerprint of the evaluation key that it will upload.
        #[serde(with = "hex")]
        fingerprint: [u8; 32],
    },
}

impl SuiteChoice {
    pub fn suite(self) -> Suite {
        match self {
            Self::Tfhe { .. } => Suite::Tfhe,
            Self::Linear => Suite::Linear,
        }
    }

    /// For encoders only. An enrolment and a client's stored row have this field in every suite,
    /// and one without a key pads it with zeros.
    pub fn fingerprint_field(self) -> [u8; 32] {
        match self {
            Self::Tfhe { fingerprint } => fingerprint,
            Self::Linear => [0; 32],
        }
    }
}

/// What the server knows of the calling client.
#[derive(Debug, Serialize, Deserialize)]
pub struct ClientStatus {
    pub tenant: Tenant,
    pub evaluation_key: KeyUpload,
    pub keys: KeyRing,
    /// Text, so that the name of a suite that this program lacks still decodes.
    pub suite: String,
}

/// Whether the server has an evaluation key that it will use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyUpload {
    Missing,
    /// Stored without a checked proof, and this server wants one.
    Unproved,
    Ready,
    /// The client's suite has no such key.
    NotNeeded,
    /// A state that this program does not know.
    #[serde(other)]
    Other,
}

/// The body of an evaluation request.
#[derive(Debug, PartialEq, Eq)]
pub struct EvaluateBody<'a> {
    pub key_id: KeyId,
    /// One for each input, without the tenant.
    pub tags: Vec<&'a [u8]>,
    /// An encoded `Request`.
    pub request: &'a [u8],
}

impl<'a> EvaluateBody<'a> {
    /// Room for a full batch with its proof and the longest tags.
    pub const MAX_LEN: usize = 32 << 20;
    /// The most inputs on [`route::EVALUATE_VERIFIABLE`], whose answer is held in memory whole.
    pub const MAX_VERIFIABLE_INPUTS: usize = 16;

    pub fn to_bytes(&self) -> Vec<u8> {
        encode((self.key_id.as_bytes(), &self.tags, self.request))
    }

    /// Borrows from `bytes`, so no length in them causes an allocation.
    pub fn from_bytes(mut bytes: &'a [u8]) -> Result<Self, InvalidValue> {
        let (key_id, count): ([u8; 8], u64) = take(&mut bytes)?;
        if !(1..=MAX_BATCH as u64).contains(&count) {
            return Err(InvalidValue("a request has 1 to 256 tags"));
        }
        let tags = (0..count).map(|_| take(&mut bytes)).collect::<Result<Vec<&[u8]>, _>>()?;
        if tags.iter().any(|tag| tag.len() > MAX_TAG_LEN) {
            return Err(InvalidValue("a tag is too long"));
        }
        Ok(Self { key_id: key_id.into(), tags, request: take_last(bytes)? })
    }
}

/// The body of an evaluation's response, from the key's id and an encoded `Response`.
pub fn write_evaluated(key_id: KeyId, response: &[u8]) -> Vec<u8> {
    encode((key_id.as_bytes(), response))
}

/// The inverse of [`write_evaluated`].
pub fn read_evaluated(bytes: &[u8]) -> Result<(KeyId, &[u8]), InvalidValue> {
    take_last::<([u8; 8], &[u8])>(bytes).map(|(key_id, response)| (key_id.into(), response))
}

/// The body of a login's response: the active key's id, then as [`write_evaluated`].
pub fn write_login(active: KeyId, key_id: KeyId, response: &[u8]) -> Vec<u8> {
    encode((active.as_bytes(), key_id.as_bytes(), response))
}

/// The inverse of [`write_login`].
pub fn read_login(bytes: &[u8]) -> Result<(KeyId, KeyId, &[u8]), InvalidValue> {
    let (active, key_id, response) = take_last::<([u8; 8], [u8; 8], &[u8])>(bytes)?;
    Ok((active.into(), key_id.into(), response))
}

/// What a tag has spent, with the login that this is about. It is the first byte of the response on
/// [`route::COUNTED_LOGIN`], and the rest is as [`write_login`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent {
    pub over_half_of_rate: bool,
    pub half_of_cap: bool,
}

impl Spent {
    pub fn to_byte(self) -> u8 {
        u8::from(self.over_half_of_rate) | u8::from(self.half_of_cap) << 1
    }

    /// Reads the first byte, and gives the rest.
    pub fn split_off(bytes: &[u8]) -> Result<(Self, &[u8]), InvalidValue> {
        let [flags @ 0..4, rest @ ..] = bytes else {
            return Err(InvalidValue("the answer does not start with what the tag has spent"));
        };
        Ok((Self { over_half_of_rate: flags & 1 != 0, half_of_cap: flags & 2 != 0 }, rest))
    }
}

/// The context to which a request's proof is bound.
pub fn proof_context(server: ServerIdentity, client: ClientId, key_id: KeyId) -> [u8; 32] {
    labels::PROOF_CONTEXT.hash(&[server.as_bytes(), client.as_bytes(), key_id.as_bytes()])
}

fn config() -> impl Config {
    bincode::config::standard()
        .with_big_endian()
        .with_fixed_int_encoding()
        .with_limit::<{ EvaluateBody::MAX_LEN }>()
}

fn encode(value: impl bincode::Encode) -> Vec<u8> {
    bincode::encode_to_vec(value, config()).expect("bytes always encode into memory")
}

fn take<'a, T: bincode::BorrowDecode<'a, ()>>(bytes: &mut &'a [u8]) -> Result<T, InvalidValue> {
    let (value, used) = bincode::borrow_decode_from_slice(bytes, config())
        .map_err(|_| InvalidValue("the message ends before its stated length"))?;
    *bytes = &bytes[used..];
    Ok(value)
}

fn take_last<'a, T: bincode::BorrowDecode<'a, ()>>(mut bytes: &'a [u8]) -> Result<T, InvalidValue> {
    let value = take(&mut bytes)?;
    if bytes.is_empty() { Ok(value) } else { Err(InvalidValue("bytes follow the message")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BODY: &[u8] = b"keyidkey\0\0\0\0\0\0\0\x02\
        \0\0\0\0\0\0\0\x01a\0\0\0\0\0\0\0\0\
        \0\0\0\0\0\0\0\x03req";

    #[test]
    fn the_evaluation_body_is_as_documented() {
        let body =
            EvaluateBody { key_id: (*b"keyidkey").into(), tags: vec![b"a", b""], request: b"req" };
        assert_eq!(body.to_bytes(), BODY);
        assert_eq!(EvaluateBody::from_bytes(BODY).unwrap(), body);
        assert_eq!(write_evaluated(body.key_id, b"r"), b"keyidkey\0\0\0\0\0\0\0\x01r");
    }

    #[test]
    fn prefixes_extra_bytes_and_huge_lengths_are_refused() {
        for end in 0..BODY.len() {
            assert!(EvaluateBody::from_bytes(&BODY[..end]).is_err());
        }
        assert!(EvaluateBody::from_bytes(&[BODY, b"\0"].concat()).is_err());
        for length_at in [8, 16, 25, 33] {
            let mut bytes = BODY.to_vec();
            bytes[length_at..][..8].fill(0xff);
            assert!(EvaluateBody::from_bytes(&bytes).is_err());
        }
        let long = vec![0; MAX_TAG_LEN + 1];
        for tags in [vec![], vec![&b""[..]; MAX_BATCH + 1], vec![&long[..]]] {
            let bytes = EvaluateBody { key_id: [0; 8].into(), tags, request: b"" }.to_bytes();
            assert!(EvaluateBody::from_bytes(&bytes).is_err());
        }
        let response = write_evaluated([0; 8].into(), b"r");
        assert!(read_evaluated(&response[..response.len() - 1]).is_err());
        assert!(read_evaluated(&[&response[..], b"\0"].concat()).is_err());
    }

    #[test]
    fn an_overheard_enrolment_serves_nobody_else() {
        let server = [1; 32].into();
        let client = [2; 32].into();
        let invitation = Invitation::new(server, "shop".parse().unwrap(), &mut rand::rng());
        let enrolment =
            Enrolment::new(&invitation, client, SuiteChoice::Tfhe { fingerprint: [3; 32] });
        assert!(enrolment.verify(server, client));
        assert!(!enrolment.verify(server, [9; 32].into()));
        assert!(!enrolment.verify([9; 32].into(), client));
        assert!(!Enrolment { fingerprint: [9; 32], ..enrolment }.verify(server, client));
    }
}
