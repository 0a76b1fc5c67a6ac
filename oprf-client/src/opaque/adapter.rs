//! Where this OPRF meets opaque-ke: the key stretching, the context and the names.

use opaque_ke::errors::InternalError;
use opaque_ke::generic_array::{ArrayLength, GenericArray};
use opaque_ke::ksf::Ksf;
use opaque_ke::{CipherSuite, Identifiers, Ristretto255, TripleDh};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Output, Request, Response, Tenant, labels, prf};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use super::Costs;
use crate::stretch::{self, ARGON2ID};

/// Argon2id over both OPRFs' outputs.
///
/// [`HybridClient`](super::HybridClient) uses it for you. With a `CipherSuite` of your own, name
/// it as the `Ksf`, pass one to each `finish`, and give both sides the same [`context`].
///
/// opaque-ke falls back on `Default` when it is given no `Ksf`. That value has no output, and
/// always fails, so that forgetting it cannot quietly give a classical login.
#[derive(Debug, Default)]
pub struct HybridKsf {
    output: Option<Output>,
    costs: Costs,
}

impl HybridKsf {
    /// Takes this OPRF's output for the password.
    pub fn new(output: Output, costs: Costs) -> Self {
        Self { output: Some(output), costs }
    }
}

impl Ksf for HybridKsf {
    fn hash<L: ArrayLength<u8>>(
        &self,
        classical: GenericArray<u8, L>,
    ) -> Result<GenericArray<u8, L>, InternalError> {
        let (Some(output), argon2::Params::MIN_OUTPUT_LEN..) = (&self.output, L::USIZE) else {
            return Err(InternalError::KsfError);
        };
        let both = Zeroizing::new([&classical, output.as_ref()].concat());
        let mut stretched = GenericArray::default();
        // Both outputs already differ from user to user, so the salt is only a label.
        stretch::argon2(
            ARGON2ID,
            self.costs,
            &both,
            labels::OPAQUE_KSF.as_str().as_bytes(),
            &mut stretched,
        )
        .map_err(|_| InternalError::KsfError)?;
        Ok(stretched)
    }
}

/// The context that makes OPAQUE's key exchange authenticate this OPRF's tag and messages.
///
/// A login built on it alone has no ML-KEM exchange.
pub fn context(tag: &[u8], request: &Request, response: &Response) -> [u8; 32] {
    context_after(&opening(tag, request), response)
}

/// The part of the context that a client knows at the start, and keeps in its state.
pub(super) fn opening(tag: &[u8], request: &Request) -> [u8; 32] {
    prf::hash(
        labels::OPAQUE_REQUEST,
        &[(&sha256(tag)).into(), (&sha256(&request.to_bytes())).into()],
    )
}

pub(super) fn context_after(opening: &[u8; 32], response: &Response) -> [u8; 32] {
    prf::hash(labels::OPAQUE_CONTEXT, &[opening.into(), (&sha256(&response.to_bytes())).into()])
}

pub(super) fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// RFC 9807's ristretto255 suite, but for the key stretching.
pub(super) struct OpaqueSuite;

impl CipherSuite for OpaqueSuite {
    type OprfCs = Ristretto255;
    type KeyExchange = TripleDh<Ristretto255, opaque_sha2::Sha512>;
    type Ksf = HybridKsf;
}

/// A user's name at a fixed length. It is OPAQUE's credential identifier and client identity.
#[derive(Clone, Copy)]
pub(super) struct UserId(pub(super) [u8; 32]);

impl UserId {
    pub(super) fn new(name: &[u8]) -> Self {
        Self(prf::hash(labels::OPAQUE_USER, &[(&sha256(name)).into()]))
    }

    pub(super) fn tag(&self, tenant: &Tenant) -> Vec<u8> {
        tenant.prf_tag(&self.0).expect("32 bytes is a short tag")
    }

    pub(super) fn identifiers<'a>(&'a self, tenant: &'a Tenant) -> Identifiers<'a> {
        Identifiers { client: Some(&self.0), server: Some(tenant.as_str().as_bytes()) }
    }
}

/// The caller's generator, as the older `rand` that opaque-ke takes.
pub(super) struct OpaqueRng<'a, R: ?Sized>(pub(super) &'a mut R);

impl<R: CryptoRng + ?Sized> opaque_ke::rand::RngCore for OpaqueRng<'_, R> {
    fn next_u32(&mut self) -> u32 {
        self.0.next_u32()
    }

    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), opaque_ke::rand::Error> {
        self.0.fill_bytes(bytes);
        Ok(())
    }
}

impl<R: CryptoRng + ?Sized> opaque_ke::rand::CryptoRng for OpaqueRng<'_, R> {}
