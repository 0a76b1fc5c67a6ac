//! Certificates and private keys, from PEM files.

use std::path::Path;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::Error;

/// At least one.
pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(|error| unreadable("certificate", path, error))
}

/// The first in the file.
pub fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, Error> {
    PrivateKeyDer::from_pem_file(path).map_err(|error| unreadable("private key", path, error))
}

fn unreadable(what: &str, path: &Path, error: pem::Error) -> Error {
    // The parser's other messages quote the file, which may be the private key.
    let cause = match error {
        pem::Error::Io(error) => error.to_string(),
        _ => "it has none, or has lost its line breaks".into(),
    };
    Error::invalid(format!("cannot read a PEM {what} from {}: {cause}", path.display()))
}
