//! A whole login server for linear devices.

use oprf_core::codec::{self, HEADER_LEN, Kind};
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

/// A [`HybridServer`] with its PRF keys, which checks each proof and evaluates by itself.
///
/// **Throttle each name before both `answer_` calls**: each gives the client one guess. To serve
/// TFHE devices, use the two parts directly.
#[derive(Clone, Debug)]
pub struct LinearLoginServer {
    hybrid: HybridServer,
    active: LinearServer,
    /// The oldest first.
    #[expect(clippy::vec_box, reason = "a vector moves its items without wiping them")]
    earlier: Vec<Box<LinearServer>>,
}

impl LinearLoginServer {
    /// New keys for the application that `tenant` names. Make them once and save them.
    pub fn new<R: CryptoRng + ?Sized>(tenant: Tenant, rng: &mut R) -> Self {
        Self::from_parts(HybridServer::new(tenant, rng), LinearServer::new(rng))
    }

    /// Serves the registrations that these two keys made.
    pub fn from_parts(hybrid: HybridServer, prf: LinearServer) -> Self {
        Self { hybrid, active: prf, earlier: Vec::new() }
    }

    /// [`HybridServer::public_key`].
    pub fn public_key(&self) -> [u8; 32] {
        self.hybrid.public_key()
    }

    /// The ids of the PRF keys, from the active one to the oldest.
    pub fn key_ids(&self) -> Vec<KeyId> {
        self.keys().map(|key| self.id(key)).collect()
    }

    /// Makes a new PRF key the active one. Earlier keys go on serving their registrations.
    pub fn rotate<R: CryptoRng + ?Sized>(&mut self, rng: &mut R) {
        self.earlier.push(Box::new(std::mem::replace(&mut self.active, LinearServer::new(rng))));
    }

    /// Drops an earlier PRF key. The users who still have it are then answered as unknown ones.
    ///
    /// # Errors
    ///
    /// If the key is the active one, or is not here.
    pub fn retire(&mut self, key_id: KeyId) -> Result<(), Error> {
        if key_id == self.id(&self.active) {
            return Err(Error::ActiveKey(key_id));
        }
        let place = self.earlier.iter().position(|key| self.id(key) == key_id);
        self.earlier.remove(place.ok_or(Error::NoSuchKey(key_id))?);
        Ok(())
    }

    /// Answers a registration, under the active key.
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
        let context = request.proof_context();
        let evaluated = self.evaluate(&self.active, name, &request.oprf, &context, rng)?;
        self.hybrid.answer_registration(name, request, evaluated)
    }

    /// Gives the registration to store, on a server that never rotates. If a rotation came between
    /// the two steps, the user could not log in: see
    /// [`finish_registration_under`](Self::finish_registration_under).
    pub fn finish_registration(&self, name: &[u8], upload: RegistrationUpload) -> Registration {
        self.hybrid.finish_registration(name, upload, self.id(&self.active))
    }

    /// Gives the registration to store. `key_id` is the [`RegistrationResponse::key_id`] of the
    /// first step.
    ///
    /// # Errors
    ///
    /// If that key is not here, as when it was retired between the steps.
    pub fn finish_registration_under(
        &self,
        name: &[u8],
        upload: RegistrationUpload,
        key_id: KeyId,
    ) -> Result<Registration, Error> {
        self.key(key_id).ok_or(Error::NoSuchKey(key_id))?;
        Ok(self.hybrid.finish_registration(name, upload, key_id))
    }

    /// Answers a login, under the registration's key. For an unknown user, pass `None`.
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
        let key = registration.and_then(|stored| self.key(stored.key_id));
        // An error for a retired key would show that the user exists. A mix-up is still one.
        let registration =
            registration.filter(|stored| key.is_some() || stored.owner != self.hybrid.owner(name));
        let key = key.unwrap_or(&self.active);
        let evaluated = self.evaluate(key, name, &request.oprf, &request.proof_context(), rng)?;
        self.hybrid.answer_login(name, registration, request, evaluated, rng)
    }

    /// The encodings of the earlier keys, the `HybridServer` and the active key. They are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        // In this order, a copy that is cut short anywhere is refused.
        let earlier = self.earlier.iter().map(|key| key.to_bytes());
        let parts: Vec<_> =
            earlier.chain([self.hybrid.to_bytes(), self.active.to_bytes()]).collect();
        parts.iter().map(|part| part.as_slice()).collect::<Vec<_>>().concat().into()
    }

    /// Decodes what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// Anything but those whole encodings is refused.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let mut earlier = Vec::new();
        while bytes.len() > PRF_KEY_LEN && bytes.starts_with(&codec::header(Kind::ServerKey)) {
            let (key, rest) = bytes.split_at(PRF_KEY_LEN);
            earlier.push(Box::new(LinearServer::from_bytes(key)?));
            bytes = rest;
        }
        // An input too short for both parts still reaches the first decoder with its header, so the
        // error names the cause.
        let middle = bytes.len().saturating_sub(PRF_KEY_LEN).max(HEADER_LEN).min(bytes.len());
        let (hybrid, active) = bytes.split_at(middle);
        let hybrid = HybridServer::from_bytes(hybrid)?;
        Ok(Self { hybrid, active: LinearServer::from_bytes(active)?, earlier })
    }

    fn evaluate<R: CryptoRng + ?Sized>(
        &self,
        key: &LinearServer,
        name: &[u8],
        request: &Request,
        context: &[u8],
        rng: &mut R,
    ) -> Result<(KeyId, Response), Error> {
        let tags = [self.hybrid.tag(name)];
        let request = VerifiedLinearRequest::new(request.clone(), &tags, context, &Ligero)?;
        Ok((self.id(key), key.blind_evaluate(&request, rng)?))
    }

    fn keys(&self) -> impl Iterator<Item = &LinearServer> {
        [&self.active].into_iter().chain(self.earlier.iter().rev().map(Box::as_ref))
    }

    fn key(&self, key_id: KeyId) -> Option<&LinearServer> {
        self.keys().find(|key| self.id(key) == key_id)
    }

    fn id(&self, key: &LinearServer) -> KeyId {
        key.key().id(&self.hybrid.tenant)
    }
}

oprf_core::serde_as_bytes!(LinearLoginServer);
