//! What travels between client and server.

use oprf_core::service::KeyId;
use oprf_core::{Request, Response};

use super::encoding::encoded;
use super::suite::{Suite, proof_context};

macro_rules! first_message {
    ($(#[$doc:meta])* $name:ident as $kind:ident, $opaque:ident) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name {
            pub(super) opaque: opaque_ke::$opaque<Suite>,
            pub(super) oprf: Request,
        }

        impl $name {
            /// The request, of one input, that the server must verify and evaluate.
            pub fn oprf_request(&self) -> &Request {
                &self.oprf
            }

            /// The context against which to verify that request's proof.
            pub fn proof_context(&self) -> [u8; 32] {
                proof_context(&self.opaque.serialize())
            }
        }

        encoded!($name as $kind { opaque, oprf });
    };
}

first_message!(
    /// The client's first message of a registration. The user's name travels beside it.
    RegistrationRequest as OpaqueRegistrationRequest, RegistrationRequest
);

first_message!(
    /// The client's first message of a login. The user's name travels beside it.
    LoginRequest as OpaqueLoginRequest, CredentialRequest
);

/// The server's answer to a [`RegistrationRequest`].
#[derive(Clone)]
pub struct RegistrationResponse {
    pub(super) key_id: KeyId,
    pub(super) opaque: opaque_ke::RegistrationResponse<Suite>,
    pub(super) oprf: Response,
}

encoded!(RegistrationResponse as OpaqueRegistrationResponse { key_id, opaque, oprf });

/// The client's last message of a registration, which the server stores for the user. Keep it as
/// secret as a password hash.
#[derive(Clone)]
pub struct Registration {
    pub(super) key_id: KeyId,
    pub(super) opaque: opaque_ke::RegistrationUpload<Suite>,
}

impl Registration {
    /// The key under which to evaluate this user's logins. Before storing a registration, check
    /// that this is the key that answered its request.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }
}

encoded!(Registration as OpaqueRegistration { key_id, opaque });

/// The server's answer to a [`LoginRequest`].
///
/// It names no key, since after a rotation an old key's id would show that the user exists.
#[derive(Clone)]
pub struct LoginResponse {
    pub(super) opaque: opaque_ke::CredentialResponse<Suite>,
    pub(super) oprf: Response,
}

encoded!(LoginResponse as OpaqueLoginResponse { opaque, oprf });

/// The client's last message of a login, which shows that it knew the password.
#[derive(Clone)]
pub struct LoginConfirmation {
    pub(super) opaque: opaque_ke::CredentialFinalization<Suite>,
}

encoded!(LoginConfirmation as OpaqueLoginConfirmation { opaque });
