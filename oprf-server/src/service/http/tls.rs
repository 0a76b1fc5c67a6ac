//! TLS 1.3, with the hybrid X25519MLKEM768 key exchange preferred.

use std::fmt;
use std::sync::{Arc, Mutex};

use oprf_io::tls::pem;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use tokio_rustls::TlsAcceptor;

use crate::service::{Error, TlsFiles};

/// The certificate that a [`Service`](crate::service::Service) presents.
#[derive(Clone)]
pub struct TlsCertificate {
    files: TlsFiles,
    acceptor: Arc<Mutex<TlsAcceptor>>,
}

impl TlsCertificate {
    /// Reads the certificate and its key again, for the connections that open from now on.
    ///
    /// # Errors
    ///
    /// If the files are unreadable or do not match. The earlier certificate then stays in use.
    pub fn reload(&self) -> Result<(), Error> {
        let renewed = read(&self.files)?;
        *self.acceptor.lock().expect("no panic under this lock") = renewed;
        Ok(())
    }

    pub(super) fn load(files: TlsFiles) -> Result<Self, Error> {
        Ok(Self { acceptor: Arc::new(Mutex::new(read(&files)?)), files })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.lock().expect("no panic under this lock").clone()
    }
}

impl fmt::Debug for TlsCertificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TlsCertificate").field("files", &self.files).finish_non_exhaustive()
    }
}

fn read(files: &TlsFiles) -> Result<TlsAcceptor, Error> {
    let chain = pem::certificates(&files.chain)?;
    let key = pem::private_key(&files.key)?;
    let config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| {
            Error::invalid(format!("cannot use the TLS certificate and key: {error}"))
        })?;
    Ok(Arc::new(config).into())
}
