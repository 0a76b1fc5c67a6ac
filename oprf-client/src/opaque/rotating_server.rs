//! A whole login server for linear devices, whose PRF key can change.

use oprf_core::codec::{self, HEADER_LEN, Kind};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{KeyId, Request, Response};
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
/// It begins as a [`LinearLoginServer`](super::LinearLoginServer). A rotation is
/// [`add_key`](Self::add_key), [`activate`](Self::activate) and [`retire`](Self::retire), and every
/// machine must have the result of one step before the next is taken.
///
/// **Throttle each name before both `answer_` calls**: each gives the client one guess. To serve
/// TFHE devices, use the two parts directly.
#[derive(Clone, Debug)]
pub struct RotatingLoginServer {
    pub(super) hybrid: HybridServer,
    pub(super) active: LinearServer,
    #[expect(clippy::vec_box, reason = "a vector moves its items without wiping them")]
    pub(super) others: Vec<Box<LinearServer>>,
}

impl RotatingLoginServer {
    /// [`HybridServer::public_key`].
    pub fn public_key(&self) -> [u8; 32] {
        self.hybrid.public_key()
    }

    /// The id of the PRF key that new registrations take.
    pub fn active_key_id(&self) -> KeyId {
        self.id(&self.active)
    }

    /// The ids of the PRF keys, the active one first.
    pub fn key_ids(&self) -> Vec<KeyId> {
        self.keys().map(|key| self.id(key)).collect()
    }

    /// Makes a PRF key, which no registration takes until it is activated.
    pub fn add_key<R: CryptoRng + ?Sized>(&mut self, rng: &mut R) -> KeyId {
        let key = Box::new(LinearServer::new(rng));
        let key_id = self.id(&key);
        self.others.push(key);
        key_id
    }

    /// Gives new registrations this key. The others go on serving theirs.
    ///
    /// # Errors
    ///
    /// If the key is not here.
    pub fn activate(&mut self, key_id: KeyId) -> Result<(), Error> {
        if key_id != self.active_key_id() {
            let place = self.place(key_id)?;
            std::mem::swap(&mut self.active, &mut self.others[place]);
        }
        Ok(())
    }

    /// Drops a PRF key. The users who still have it are then answered as unknown ones.
    ///
    /// # Errors
    ///
    /// If the key is the active one, or is not here.
    pub fn retire(&mut self, key_id: KeyId) -> Result<(), Error> {
        if key_id == self.active_key_id() {
            return Err(Error::ActiveKey(key_id));
        }
        self.others.remove(self.place(key_id)?);
        self.hybrid.retired.push(key_id);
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

    /// Gives the registration to store. `key_id` is the [`RegistrationResponse::key_id`] of the
    /// first step.
    ///
    /// # Errors
    ///
    /// If that key is not here, as when it was retired between the steps.
    pub fn finish_registration(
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
    /// [`HybridServer::answer_login`]. [`Error::UnknownKey`] means that this copy of the keys never
    /// held the registration's, as on a machine that missed an [`add_key`](Self::add_key).
    pub fn answer_login<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        registration: Option<&Registration>,
        request: &LoginRequest,
        rng: &mut R,
    ) -> Result<(ServerLogin, LoginResponse), Error> {
        // An error for a retired key would show that the user exists. A mix-up is still one.
        let registration = registration.filter(|stored| {
            !self.hybrid.retired.contains(&stored.key_id) || stored.owner != self.hybrid.owner(name)
        });
        let key = registration.and_then(|stored| self.key(stored.key_id)).unwrap_or(&self.active);
        let evaluated = self.evaluate(key, name, &request.oprf, &request.proof_context(), rng)?;
        self.hybrid.answer_login(name, registration, request, evaluated, rng)
    }

    /// The encodings of the other keys, the `HybridServer` and the active key. They are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        // In this order, a copy that is cut short anywhere is refused.
        let others = self.others.iter().map(|key| key.to_bytes());
        let parts: Vec<_> =
            others.chain([self.hybrid.to_bytes(), self.active.to_bytes()]).collect();
        parts.iter().map(|part| part.as_slice()).collect::<Vec<_>>().concat().into()
    }

    /// Decodes what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// Anything but those whole encodings is refused.
    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, Error> {
        let mut others = Vec::new();
        while bytes.len() > PRF_KEY_LEN && bytes.starts_with(&codec::header(Kind::ServerKey)) {
            let (key, rest) = bytes.split_at(PRF_KEY_LEN);
            others.push(Box::new(LinearServer::from_bytes(key)?));
            bytes = rest;
        }
        // An input too short for both parts still reaches the first decoder with its header, so the
        // error names the cause.
        let middle = bytes.len().saturating_sub(PRF_KEY_LEN).max(HEADER_LEN).min(bytes.len());
        let (hybrid, active) = bytes.split_at(middle);
        let hybrid = HybridServer::from_bytes(hybrid)?;
        Ok(Self { hybrid, active: LinearServer::from_bytes(active)?, others })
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
        [&self.active].into_iter().chain(self.others.iter().map(Box::as_ref))
    }

    fn key(&self, key_id: KeyId) -> Option<&LinearServer> {
        self.keys().find(|key| self.id(key) == key_id)
    }

    fn place(&self, key_id: KeyId) -> Result<usize, Error> {
        self.others.iter().position(|key| self.id(key) == key_id).ok_or(Error::NoSuchKey(key_id))
    }

    fn id(&self, key: &LinearServer) -> KeyId {
        key.key().id(&self.hybrid.tenant)
    }
}

oprf_core::serde_as_bytes!(RotatingLoginServer);
