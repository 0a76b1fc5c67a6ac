//! Signatures on requests and responses.

use std::fmt;

use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use rand_core::CryptoRng;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::labels;
use crate::service::{ClientId, ServerIdentity};

/// The request header that carries [`Credentials`].
pub const AUTH_HEADER: &str = "dmoprf-auth";
/// The response header that carries the server's signature.
pub const SIGNATURE_HEADER: &str = "dmoprf-signature";

/// An Ed25519 signing key, wiped on drop.
#[derive(Clone)]
pub struct Signer(SigningKey);

impl Signer {
    pub fn new(rng: &mut impl CryptoRng) -> Self {
        let mut seed = Zeroizing::new([0; 32]);
        rng.fill_bytes(&mut *seed);
        Self::from_seed(&seed)
    }

    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    pub fn seed(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    pub fn public_key(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    /// The value of [`SIGNATURE_HEADER`] for a response to the request whose [`AUTH_HEADER`] was
    /// `auth`.
    pub fn sign_response(&self, auth: &[u8], status: u16, body: &[u8]) -> String {
        hex::encode(self.sign(&response_hash(auth, status, body)))
    }

    pub(crate) fn sign(&self, hash: &[u8; 32]) -> [u8; 64] {
        self.0.sign(hash).to_bytes()
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Signer(<redacted>)")
    }
}

/// A client's signature on one request. It covers the body's length and hash, so the server checks
/// it before reading any of the body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credentials {
    pub client: ClientId,
    /// Seconds since 1970.
    pub time: u64,
    pub nonce: [u8; 16],
    pub body_len: u64,
    pub body_hash: [u8; 32],
    signature: [u8; 64],
}

impl Credentials {
    /// Signs a request for `route`, a method and a path such as `GET /v1/client`.
    pub fn sign(
        signer: &Signer,
        server: ServerIdentity,
        route: &str,
        body: &[u8],
        time: u64,
        rng: &mut impl CryptoRng,
    ) -> Self {
        let mut credentials = Self {
            client: signer.public_key().into(),
            time,
            nonce: [0; 16],
            body_len: body.len() as u64,
            body_hash: body_hash(body),
            signature: [0; 64],
        };
        rng.fill_bytes(&mut credentials.nonce);
        credentials.signature = signer.sign(&credentials.hash(server, route));
        credentials
    }

    /// Whether the client that these name signed them for this server and route.
    #[must_use]
    pub fn verify(&self, server: ServerIdentity, route: &str) -> bool {
        route.len() <= u16::MAX.into()
            && verify(self.client.as_bytes(), &self.hash(server, route), &self.signature)
    }

    /// Names this request for good. The nonce alone would not: its sender picks it, and it is refused
    /// again only from the same client and while the store remembers it.
    pub fn request_id(&self) -> [u8; 16] {
        let time = self.time.to_be_bytes();
        let hash =
            labels::REQUEST_ID.hash(&[self.client.as_bytes(), &time, &self.nonce, &self.body_hash]);
        std::array::from_fn(|i| hash[i])
    }

    pub fn to_header(&self) -> String {
        hex::encode([&self.fields()[..], &self.signature].concat())
    }

    pub fn from_header(header: &[u8]) -> Option<Self> {
        let mut bytes = [0; 160];
        hex::decode_to_slice(header, &mut bytes).ok()?;
        let (client, rest) = bytes.split_first_chunk::<32>()?;
        let (time, rest) = rest.split_first_chunk()?;
        let (nonce, rest) = rest.split_first_chunk()?;
        let (body_len, rest) = rest.split_first_chunk()?;
        let (body_hash, signature) = rest.split_first_chunk()?;
        Some(Self {
            client: (*client).into(),
            time: u64::from_be_bytes(*time),
            nonce: *nonce,
            body_len: u64::from_be_bytes(*body_len),
            body_hash: *body_hash,
            signature: signature.try_into().ok()?,
        })
    }

    fn fields(&self) -> Vec<u8> {
        let time = self.time.to_be_bytes();
        let body_len = self.body_len.to_be_bytes();
        [&self.client.as_bytes()[..], &time, &self.nonce, &body_len, &self.body_hash].concat()
    }

    fn hash(&self, server: ServerIdentity, route: &str) -> [u8; 32] {
        labels::HTTP_REQUEST.hash(&[server.as_bytes(), route.as_bytes(), &self.fields()])
    }
}

/// Whether `signature` is the header that `server` put on this response to this request.
#[must_use]
pub fn verify_response(
    server: ServerIdentity,
    auth: &[u8],
    status: u16,
    body: &[u8],
    signature: &[u8],
) -> bool {
    let mut bytes = [0; 64];
    hex::decode_to_slice(signature, &mut bytes).is_ok()
        && verify(server.as_bytes(), &response_hash(auth, status, body), &bytes)
}

pub(crate) fn verify(public_key: &[u8; 32], hash: &[u8; 32], signature: &[u8; 64]) -> bool {
    // The strict form refuses keys of small order, under which anyone can sign.
    VerifyingKey::from_bytes(public_key)
        .and_then(|key| key.verify_strict(hash, &Signature::from_bytes(signature)))
        .is_ok()
}

fn response_hash(auth: &[u8], status: u16, body: &[u8]) -> [u8; 32] {
    labels::HTTP_RESPONSE.hash(&[&body_hash(auth), &status.to_be_bytes(), &body_hash(body)])
}

/// The SHA-256 hash of a body.
pub fn body_hash(body: &[u8]) -> [u8; 32] {
    Sha256::digest(body).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTE: &str = "POST /v1/evaluate";

    fn parties() -> (Signer, Signer, ServerIdentity) {
        let server = Signer::from_seed(&[2; 32]);
        let identity = server.public_key().into();
        (Signer::from_seed(&[1; 32]), server, identity)
    }

    #[test]
    fn a_request_is_bound_to_server_route_and_every_field() {
        let (client, _, server) = parties();
        let signed = Credentials::sign(&client, server, ROUTE, b"body", 7, &mut rand::rng());
        let header = signed.to_header();
        assert_eq!(Credentials::from_header(header.as_bytes()), Some(signed.clone()));
        assert!(signed.verify(server, ROUTE));
        assert!(!signed.verify(server, "PUT /v1/evaluate"));
        assert!(!signed.verify(server, &"/".repeat(70_000)));
        assert!(!signed.verify(client.public_key().into(), ROUTE));
        for at in 0..160 {
            let mut bytes = hex::decode(&header).unwrap();
            bytes[at] ^= 1;
            let altered = Credentials::from_header(hex::encode(bytes).as_bytes()).unwrap();
            assert!(!altered.verify(server, ROUTE), "byte {at}");
            assert_eq!(Credentials::from_header(&header.as_bytes()[..2 * at]), None);
        }
    }

    #[test]
    fn a_response_is_bound_to_request_status_and_body() {
        let (client, server, identity) = parties();
        let signature = server.sign_response(b"auth", 200, b"body");
        let check = |server, auth: &[u8], status, body: &[u8]| {
            verify_response(server, auth, status, body, signature.as_bytes())
        };
        assert!(check(identity, b"auth", 200, b"body"));
        assert!(!check(identity, b"other", 200, b"body"));
        assert!(!check(identity, b"auth", 429, b"body"));
        assert!(!check(identity, b"auth", 200, b"bod"));
        assert!(!check(client.public_key().into(), b"auth", 200, b"body"));
    }

    #[test]
    fn the_neutral_element_is_no_key() {
        let mut key = [0; 32];
        let mut signature = [0; 64];
        (key[0], signature[0]) = (1, 1);
        assert!(!verify(&key, &[0; 32], &signature));
    }
}
