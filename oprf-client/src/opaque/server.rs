//! The server's side of registration and login.

use opaque_ke::{ServerLoginParameters, ServerRegistration, ServerSetup};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{KeyId, Response, Tenant, labels, prf};

use super::adapter::{OpaqueRng, OpaqueSuite, UserId, context};
use super::encoding::encoded;
use super::states::Exchanges;
use super::{
    Error, LoginRequest, LoginResponse, Registration, RegistrationRequest, RegistrationResponse,
    RegistrationUpload, ServerLogin,
};

/// OPAQUE's long-term server secrets. Make them once and save them: every registration needs them.
///
/// This type holds no key of this OPRF. For each request, the caller charges the
/// [`tag`](Self::tag) to a rate limit, verifies and evaluates the request with `oprf-server`, and
/// passes in the response with the id of the key that made it.
#[derive(Clone)]
pub struct HybridServer {
    pub(super) tenant: Tenant,
    setup: ServerSetup<OpaqueSuite>,
    /// Tells a PRF key that was dropped on purpose from one that this machine has missed.
    pub(super) retired: Vec<KeyId>,
}

encoded!(HybridServer as OpaqueServer { tenant, setup } and any retired);

impl HybridServer {
    /// New secrets for the application that `tenant` names.
    pub fn new<R: CryptoRng + ?Sized>(tenant: Tenant, rng: &mut R) -> Self {
        Self { tenant, setup: ServerSetup::new(&mut OpaqueRng(rng)), retired: Vec::new() }
    }

    /// The tag under which to verify, throttle and evaluate this user's requests. Registration
    /// and login share it, so both count as guesses.
    pub fn tag(&self, name: &[u8]) -> Vec<u8> {
        UserId::new(name).tag(&self.tenant)
    }

    /// OPAQUE's public key, which a client may compare with one that it was built with.
    pub fn public_key(&self) -> [u8; 32] {
        self.setup.keypair().public().serialize().into()
    }

    /// Answers a registration, given its evaluation under the active key.
    ///
    /// # Errors
    ///
    /// If opaque-ke refuses the request.
    pub fn answer_registration(
        &self,
        name: &[u8],
        request: &RegistrationRequest,
        (key_id, oprf): (KeyId, Response),
    ) -> Result<RegistrationResponse, Error> {
        let result =
            ServerRegistration::start(&self.setup, request.opaque.clone(), &UserId::new(name).0);
        Ok(RegistrationResponse {
            key_id,
            opaque: result.map_err(Error::from_opaque)?.message,
            oprf,
        })
    }

    /// Gives the registration to store. `key_id` is the one that answered the request: the only
    /// thing that a server keeps between the two steps.
    pub fn finish_registration(
        &self,
        name: &[u8],
        upload: RegistrationUpload,
        key_id: KeyId,
    ) -> Registration {
        Registration { key_id, owner: self.owner(name), upload }
    }

    /// Answers a login, given its evaluation under the registration's key.
    ///
    /// For an unknown user, throttle and evaluate as ever, under the active key, and pass `None`.
    /// The answer then looks like any other, and the client fails as for a wrong password.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownKey`] if the evaluation is under another key than the registration's,
    /// and [`Error::ForeignRegistration`]. Both show that the user exists, so keep them from clients.
    pub fn answer_login<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        registration: Option<&Registration>,
        request: &LoginRequest,
        (key_id, oprf): (KeyId, Response),
        rng: &mut R,
    ) -> Result<(ServerLogin, LoginResponse), Error> {
        let (expected, found) = (request.oprf.suite(), oprf.suite());
        if found != expected {
            return Err(oprf_core::Error::WrongSuite { what: "response", expected, found }.into());
        }
        if let Some(needed) = registration.map(Registration::key_id).filter(|id| *id != key_id) {
            return Err(Error::UnknownKey { needed, used: key_id });
        }
        let owner = self.owner(name);
        if registration.is_some_and(|stored| stored.owner != owner) {
            return Err(Error::ForeignRegistration);
        }
        let user = UserId::new(name);
        let context = context(&user.tag(&self.tenant), &request.oprf, &oprf);
        let (ciphertext, kem) =
            request.kem.as_ref().map(|key| key.encapsulate(&context, rng)).unzip();
        let result = opaque_ke::ServerLogin::start(
            &mut OpaqueRng(rng),
            &self.setup,
            registration.map(|stored| ServerRegistration::finish(stored.upload.opaque.clone())),
            request.opaque.clone(),
            &user.0,
            ServerLoginParameters {
                context: Some(kem.as_ref().map_or(&context, |kem| &kem.context)),
                identifiers: user.identifiers(&self.tenant),
            },
        )
        .map_err(Error::from_opaque)?;
        Ok((
            ServerLogin { exchanges: Exchanges { opaque: result.state, kem } },
            LoginResponse { opaque: result.message, oprf, kem: ciphertext },
        ))
    }

    pub(super) fn owner(&self, name: &[u8]) -> [u8; 32] {
        prf::hash(
            labels::OPAQUE_OWNER,
            &[(&self.public_key()).into(), (&UserId::new(name).0).into()],
        )
    }
}
