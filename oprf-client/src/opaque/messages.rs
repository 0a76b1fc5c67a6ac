//! What travels between client and server.

use oprf_core::{Error, KeyId, Request, Response, labels, prf};
use zeroize::Zeroizing;

use super::Costs;
use super::adapter::{OpaqueSuite, sha256};
use super::encoding::{Encodable, encoded, parts};
use super::kem::{KemCiphertext, KemKey};

macro_rules! first_message {
    ($(#[$doc:meta])* $name:ident as $kind:ident, $opaque:ident $(, $kem:ident)?) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name {
            pub(super) costs: Costs,
            pub(super) opaque: opaque_ke::$opaque<OpaqueSuite>,
            pub(super) oprf: Request,
            $(pub(super) $kem: Option<KemKey>,)?
        }

        impl $name {
            /// The Argon2id costs that the client says it uses. A login with other costs than its
            /// registration's fails. Log that, but do not tell the client that the user exists.
            pub fn costs(&self) -> Costs {
                self.costs
            }

            /// The request, of one input, that the server must verify and evaluate.
            pub fn oprf_request(&self) -> &Request {
                &self.oprf
            }

            /// The context against which to verify that request's proof.
            pub fn proof_context(&self) -> [u8; 32] {
                proof_context(&self.opaque.serialize(), None$(.or(self.$kem.as_ref()))?)
            }
        }

        encoded!($name as $kind { costs, opaque, oprf $(; $kem)? });
    };
}

first_message!(
    /// The client's first message of a registration. The user's name travels beside it.
    RegistrationRequest as OpaqueRegistrationRequest, RegistrationRequest
);

first_message!(
    /// The client's first message of a login. The user's name travels beside it.
    LoginRequest as OpaqueLoginRequest, CredentialRequest, kem
);

/// The server's answer to a [`RegistrationRequest`].
#[derive(Clone)]
pub struct RegistrationResponse {
    pub(super) key_id: KeyId,
    pub(super) opaque: opaque_ke::RegistrationResponse<OpaqueSuite>,
    pub(super) oprf: Response,
}

impl RegistrationResponse {
    /// The key that answered.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }

    /// The [`public_key`](super::HybridServer::public_key) that the registration will trust.
    pub fn server_public_key(&self) -> [u8; 32] {
        // RFC 9807 puts it last, and opaque-ke has no accessor.
        *self.opaque.serialize().last_chunk().expect("the message has 64 bytes")
    }
}

encoded!(RegistrationResponse as OpaqueRegistrationResponse { key_id, opaque, oprf });

/// The client's last message of a registration.
#[derive(Clone)]
pub struct RegistrationUpload {
    pub(super) costs: Costs,
    pub(super) opaque: opaque_ke::RegistrationUpload<OpaqueSuite>,
}

encoded!(RegistrationUpload as OpaqueRegistrationUpload { costs, opaque });

parts!(RegistrationUpload: Self::to_bytes, |bytes| Ok(Self::from_bytes(bytes).ok()););

/// What the server stores for a user. Keep it as secret as a password hash.
#[derive(Clone)]
pub struct Registration {
    pub(super) key_id: KeyId,
    /// Names the server and the user, so that a mix-up is not taken for a wrong password.
    pub(super) owner: [u8; 32],
    pub(super) upload: RegistrationUpload,
}

impl Registration {
    /// The key under which to evaluate this user's logins.
    pub fn key_id(&self) -> KeyId {
        self.key_id
    }

    /// The Argon2id costs that this user's logins need.
    pub fn costs(&self) -> Costs {
        self.upload.costs
    }
}

encoded!(Registration as OpaqueRegistration { key_id, owner, upload });

/// The server's answer to a [`LoginRequest`].
///
/// It names no key, since after a rotation an old key's id would show that the user exists.
#[derive(Clone)]
pub struct LoginResponse {
    pub(super) opaque: opaque_ke::CredentialResponse<OpaqueSuite>,
    pub(super) oprf: Response,
    pub(super) kem: Option<KemCiphertext>,
}

encoded!(LoginResponse as OpaqueLoginResponse { opaque, oprf; kem });

/// The client's last message of a login, which shows that it knew the password.
#[derive(Clone)]
pub struct LoginConfirmation {
    pub(super) opaque: opaque_ke::CredentialFinalization<OpaqueSuite>,
}

encoded!(LoginConfirmation as OpaqueLoginConfirmation { opaque });

/// What a request's proof is bound to: the OPAQUE message and the ML-KEM key beside it.
pub(super) fn proof_context(opaque_message: &[u8], kem: Option<&KemKey>) -> [u8; 32] {
    let key = kem.map(Encodable::encode).unwrap_or_default();
    prf::hash(labels::OPAQUE_PROOF, &[(&sha256(&[opaque_message, &key].concat())).into()])
}
