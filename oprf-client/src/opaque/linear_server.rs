//! A whole login server for linear devices.

use oprf_core::codec::HEADER_LEN;
use oprf_core::rand_core::CryptoRng;
use oprf_core::{KeyId, Request, Response, Tenant};
use oprf_linear_server::{Ligero, LinearServer, VerifiedLinearRequest};
use zeroize::Zeroizing;

use super::{
    Error, HybridServer, LoginRequest, LoginResponse, Registration, RegistrationRequest,
    RegistrationResponse, RegistrationUpload, ServerLogin,
};

/// A header, a seed and a checksum.
const PRF_KEY_LEN: usize = HEADER_LEN + 32 + 16;

/// A [`HybridServer`] with one PRF key, which checks each proof and evaluates by itself.
///
/// **Throttle each name before both `answer_` calls**: each gives the client one guess. To rotate
/// the PRF key, or to serve TFHE devices, use the two parts directly.
#[derive(Clone, Debug)]
pub struct LinearLoginServer {
    hybrid: HybridServer,
    prf: LinearServer,
}

impl LinearLoginServer {
    /// New keys for the application that `tenant` names. Make them once and save them.
    pub fn new<R: CryptoRng + ?Sized>(tenant: Tenant, rng: &mut R) -> Self {
        Self::from_parts(HybridServer::new(tenant, rng), LinearServer::new(rng))
    }

    /// Serves the registrations that these two keys made.
    pub fn from_parts(hybrid: HybridServer, prf: LinearServer) -> Self {
        Self { hybrid, prf }
    }

    /// [`HybridServer::public_key`].
    pub fn public_key(&self) -> [u8; 32] {
        self.hybrid.public_key()
    }

    /// Answers a registration.
    ///
    /// # Errors
    ///
    /// If the request is of the TFHE suite, or its proof is refused, as it is for another name.
    pub fn answer_registration<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        request: &RegistrationRequest,
        rng: &mut R,
    ) -> Result<RegistrationResponse, Error> {
        let evaluated = self.evaluate(name, &request.oprf, &request.proof_context(), rng)?;
        self.hybrid.answer_registration(name, request, evaluated)
    }

    /// Gives the registration to store.
    pub fn finish_registration(&self, name: &[u8], upload: RegistrationUpload) -> Registration {
        self.hybrid.finish_registration(name, upload, self.key_id())
    }

    /// Answers a login. For an unknown user, pass `None`.
    ///
    /// # Errors
    ///
    /// Those of [`answer_registration`](Self::answer_registration) and of
    /// [`HybridServer::answer_login`].
    pub fn answer_login<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        registration: Option<&Registration>,
        request: &LoginRequest,
        rng: &mut R,
    ) -> Result<(ServerLogin, LoginResponse), Error> {
        let evaluated = self.evaluate(name, &request.oprf, &request.proof_context(), rng)?;
        self.hybrid.answer_login(name, registration, request, evaluated, rng)
    }

    /// The encodings of both parts, one after the other. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        [self.hybrid.to_bytes().as_slice(), &self.prf.to_bytes()].concat().into()
    }

    /// Decodes what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// Anything but those two whole encodings is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        // An input too short for both parts still reaches the first decoder with its header, so the
        // error names the cause.
        let middle = bytes.len().saturating_sub(PRF_KEY_LEN).max(HEADER_LEN).min(bytes.len());
        let (hybrid, prf) = bytes.split_at(middle);
        Ok(Self::from_parts(HybridServer::from_bytes(hybrid)?, LinearServer::from_bytes(prf)?))
    }

    fn evaluate<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        request: &Request,
        context: &[u8],
        rng: &mut R,
    ) -> Result<(KeyId, Response), Error> {
        let tags = [self.hybrid.tag(name)];
        let request = VerifiedLinearRequest::new(request.clone(), &tags, context, &Ligero)?;
        Ok((self.key_id(), self.prf.blind_evaluate(&request, rng)?))
    }

    fn key_id(&self) -> KeyId {
        self.prf.key().id(&self.hybrid.tenant)
    }
}

oprf_core::serde_as_bytes!(LinearLoginServer);
