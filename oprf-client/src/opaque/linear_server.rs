//! A whole login server with one PRF key.

use std::ops::Deref;

use oprf_core::Tenant;
use oprf_core::rand_core::CryptoRng;
use oprf_linear_server::LinearServer;

use super::{Error, HybridServer, Registration, RegistrationUpload, RotatingLoginServer};

/// A [`RotatingLoginServer`] that has exactly one PRF key, and so needs to keep nothing between the
/// steps of a registration. To add a key, convert it with `into`, or load its bytes as that type.
///
/// **Throttle each name before both `answer_` calls**: each gives the client one guess.
#[derive(Clone, Debug)]
pub struct LinearLoginServer(RotatingLoginServer);

impl LinearLoginServer {
    /// New keys for the application that `tenant` names. Make them once and save them.
    pub fn new<R: CryptoRng + ?Sized>(tenant: Tenant, rng: &mut R) -> Self {
        Self::from_parts(HybridServer::new(tenant, rng), LinearServer::new(rng))
    }

    /// Serves the registrations that these two keys made.
    pub fn from_parts(hybrid: HybridServer, prf: LinearServer) -> Self {
        Self(RotatingLoginServer { hybrid, active: prf, others: Vec::new() })
    }

    /// Gives the registration to store.
    pub fn finish_registration(&self, name: &[u8], upload: RegistrationUpload) -> Registration {
        self.hybrid.finish_registration(name, upload, self.active_key_id())
    }

    /// Decodes what [`to_bytes`](RotatingLoginServer::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// Those of [`RotatingLoginServer::from_bytes`], and [`Error::SeveralKeys`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let server = RotatingLoginServer::from_bytes(bytes)?;
        if server.others.is_empty() { Ok(Self(server)) } else { Err(Error::SeveralKeys) }
    }
}

// There is no `DerefMut`, which would let a second key in.
impl Deref for LinearLoginServer {
    type Target = RotatingLoginServer;

    fn deref(&self) -> &RotatingLoginServer {
        &self.0
    }
}

impl From<LinearLoginServer> for RotatingLoginServer {
    fn from(server: LinearLoginServer) -> Self {
        server.0
    }
}

oprf_core::serde_as_bytes!(LinearLoginServer);
