//! The client's side of registration and login.

use opaque_ke::{ClientLoginFinishParameters, ClientRegistrationFinishParameters};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Output, Request, Response, Suite, Tenant, labels, prf};
use oprf_zk::Prover;
use sha2::{Digest, Sha512};
use zeroize::Zeroizing;

use super::adapter::{OpaqueRng, UserId, context_after, opening};
use super::kem::KemSeed;
use super::messages::proof_context;
use super::{
    ClientKeys, ClientLogin, ClientRegistration, Costs, Error, HybridKsf, LoginConfirmation,
    LoginRequest, LoginResponse, RegistrationRequest, RegistrationResponse, RegistrationUpload,
    SecretKey,
};
use crate::blinder::Blinder;
use crate::state::only;
use crate::stretch::{self, ARGON2ID};
use crate::{BlindState, OprfClient};

/// One device, of either suite. A user can log in from any device, whichever suite registered.
///
/// Every step runs Argon2id, so it blocks. Passwords are normalised to NFC. Names are taken as
/// bytes, and must be the same on both sides for the life of a registration.
#[derive(Debug)]
pub struct HybridClient {
    tenant: Tenant,
    oprf: Blinder,
    costs: Costs,
}

impl HybridClient {
    /// A client of the application that `tenant` names, on the linear suite and with the default
    /// costs. It has no key, so there is nothing to save or upload.
    pub fn linear(tenant: Tenant) -> Self {
        Self { tenant, oprf: Blinder::Linear, costs: Costs::default() }
    }

    /// The same on the TFHE suite. `oprf` is this device's own, and the server needs its evaluation
    /// key.
    pub fn new(tenant: Tenant, oprf: OprfClient) -> Self {
        Self { oprf: oprf.into(), ..Self::linear(tenant) }
    }

    /// Sets Argon2id's costs. A login succeeds only with the costs of its registration.
    #[must_use]
    pub fn with_costs(self, costs: Costs) -> Self {
        Self { costs, ..self }
    }

    /// Begins a registration, which needs a channel that authenticates the server and is private.
    ///
    /// # Errors
    ///
    /// If the password is too long, or memory or the prover fails.
    pub fn start_registration<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        password: &[u8],
        prover: &dyn Prover,
        rng: &mut R,
    ) -> Result<(ClientRegistration, RegistrationRequest), Error> {
        let (user, tenant, costs) = (UserId::new(name), self.tenant.clone(), self.costs);
        let password = prepare(user, password)?;
        let opaque = opaque_ke::ClientRegistration::start(&mut OpaqueRng(rng), &*password)
            .map_err(Error::from_opaque)?;
        let context = proof_context(&opaque.message.serialize(), None);
        let (state, request) = self.blind(user, &password, &context, prover, rng)?;
        Ok((
            ClientRegistration {
                tenant,
                costs,
                user,
                password_check: check(&password),
                opaque: opaque.state,
                oprf: state,
            },
            RegistrationRequest { costs, opaque: opaque.message, oprf: request },
        ))
    }

    /// Gives the message that ends the registration, and the export key.
    ///
    /// # Errors
    ///
    /// If the password, the response or the device is not the one that the state belongs to.
    pub fn finish_registration<R: CryptoRng + ?Sized>(
        &self,
        state: ClientRegistration,
        password: &[u8],
        response: &RegistrationResponse,
        rng: &mut R,
    ) -> Result<(RegistrationUpload, SecretKey), Error> {
        let password = prepare(state.user, password)?;
        // If the two OPRFs had different passwords, no password could ever log in.
        if check(&password) != state.password_check {
            return Err(Error::PasswordChanged);
        }
        let ksf = self.ksf(&state.oprf, &response.oprf, state.costs)?;
        let identifiers = state.user.identifiers(&state.tenant);
        let parameters = ClientRegistrationFinishParameters::new(identifiers, Some(&ksf));
        let mut result = (state.opaque)
            .finish(&mut OpaqueRng(rng), &*password, response.opaque.clone(), parameters)
            .map_err(Error::from_opaque)?;
        let export_key = SecretKey::take(&mut result.export_key);
        Ok((RegistrationUpload { costs: state.costs, opaque: result.message }, export_key))
    }

    /// Begins a login.
    ///
    /// # Errors
    ///
    /// If the password is too long, or memory or the prover fails.
    pub fn start_login<R: CryptoRng + ?Sized>(
        &self,
        name: &[u8],
        password: &[u8],
        prover: &dyn Prover,
        rng: &mut R,
    ) -> Result<(ClientLogin, LoginRequest), Error> {
        let (user, tenant, costs) = (UserId::new(name), self.tenant.clone(), self.costs);
        let password = prepare(user, password)?;
        let opaque = opaque_ke::ClientLogin::start(&mut OpaqueRng(rng), &*password)
            .map_err(Error::from_opaque)?;
        let kem = match self.oprf.suite() {
            Suite::Linear => Some(KemSeed::random(rng)),
            Suite::Tfhe => None,
        };
        let key = kem.as_ref().map(KemSeed::key);
        let context = proof_context(&opaque.message.serialize(), key.as_ref());
        let (state, request) = self.blind(user, &password, &context, prover, rng)?;
        let opening = opening(&user.tag(&self.tenant), &request);
        Ok((
            ClientLogin { tenant, costs, user, opening, opaque: opaque.state, oprf: state, kem },
            LoginRequest { costs, opaque: opaque.message, oprf: request, kem: key },
        ))
    }

    /// Authenticates the server, and gives the message that ends the login, with its keys.
    /// `password` must be the one that began it.
    ///
    /// # Errors
    ///
    /// [`Error::LoginFailed`] for a wrong password, an unknown user or an altered message.
    pub fn finish_login<R: CryptoRng + ?Sized>(
        &self,
        state: ClientLogin,
        password: &[u8],
        response: &LoginResponse,
        rng: &mut R,
    ) -> Result<(LoginConfirmation, ClientKeys), Error> {
        let password = prepare(state.user, password)?;
        let ksf = self.ksf(&state.oprf, &response.oprf, state.costs)?;
        let context = context_after(&state.opening, &response.oprf);
        let kem = match (&state.kem, &response.kem) {
            (Some(seed), Some(ciphertext)) => Some(seed.decapsulate(ciphertext, &context)),
            (None, None) => None,
            _ => return Err(Error::LoginFailed),
        };
        let context = kem.as_ref().map_or(context, |kem| kem.context);
        let identifiers = state.user.identifiers(&state.tenant);
        let parameters = ClientLoginFinishParameters::new(Some(&context), identifiers, Some(&ksf));
        let mut result = (state.opaque)
            .finish(&mut OpaqueRng(rng), &*password, response.opaque.clone(), parameters)
            .map_err(Error::from_opaque)?;
        let key = SecretKey::take(&mut result.session_key);
        let keys = ClientKeys {
            session_key: kem.map(|kem| kem.session_key(&key)).unwrap_or(key),
            export_key: SecretKey::take(&mut result.export_key),
            server_public_key: result.server_s_pk.serialize().into(),
        };
        Ok((LoginConfirmation { opaque: result.message }, keys))
    }

    fn blind<R: CryptoRng + ?Sized>(
        &self,
        user: UserId,
        password: &[u8; 64],
        context: &[u8],
        prover: &dyn Prover,
        rng: &mut R,
    ) -> Result<(BlindState, Request), Error> {
        // A server that makes logins fail on purpose learns bits of the OPRF's input. So that input
        // is already stretched, and testing a guess against those bits costs a whole Argon2id.
        let tag = user.tag(&self.tenant);
        let mut input = Zeroizing::new([0; 32]);
        stretch::argon2(ARGON2ID, self.costs, password, &tag, &mut *input)?;
        Ok(self.oprf.blind(&[(&tag, &*input)], context, prover, rng)?)
    }

    fn ksf(
        &self,
        state: &BlindState,
        response: &Response,
        costs: Costs,
    ) -> Result<HybridKsf, Error> {
        Ok(HybridKsf::new(only(&self.oprf.finalize(state, response)?)?, costs))
    }
}

/// OPAQUE's password. It is hashed, since NFC can take it past opaque-ke's limit on length.
fn prepare(user: UserId, password: &[u8]) -> Result<Zeroizing<[u8; 64]>, Error> {
    let hasher = Sha512::new_with_prefix(labels::OPAQUE_PASSWORD.as_str()).chain_update(user.0);
    Ok(Zeroizing::new(hasher.chain_update(stretch::normalise(password)?).finalize().into()))
}

fn check(password: &[u8; 64]) -> Output {
    prf::hash(labels::OPAQUE_PASSWORD_CHECK, &[password.into()]).into()
}
