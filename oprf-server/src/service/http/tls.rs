//! TLS, with the hybrid X25519MLKEM768 key exchange preferred.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::TlsAcceptor;

use crate::service::Error;

/// Serves TLS 1.3 with the PEM files `chain` and `key`.
pub(crate) fn acceptor(chain: &Path, key: &Path) -> Result<TlsAcceptor, Error> {
    let unreadable = |what: &str, path: &Path, error: pem::Error| {
        // The parser's other messages quote the file, which may be the private key.
        let cause = match error {
            pem::Error::Io(error) => error.to_string(),
            _ => "it has none, or has lost its line breaks".into(),
        };
        Error::invalid(format!("cannot read a PEM {what} from {}: {cause}", path.display()))
    };
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .map_err(|error| unreadable("certificate", chain, error))?;
    if certificates.is_empty() {
        return Err(unreadable("certificate", chain, pem::Error::NoItemsFound));
    }
    let key =
        PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable("private key", key, error))?;
    let config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
        .with_protocol_versions(&[&rustls::version::TLS13])
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, key))
        .map_err(|error| {
            Error::invalid(format!("cannot use the TLS certificate and key: {error}"))
        })?;
    Ok(Arc::new(config).into())
}

/// For the connection to PostgreSQL.
pub(crate) fn client_config(roots: RootCertStore) -> ClientConfig {
    ClientConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .expect("the provider has every default version")
        .with_root_certificates(roots)
        .with_no_client_auth()
}
