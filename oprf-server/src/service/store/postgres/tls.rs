//! Whom to trust as the database, and how to prove ourselves to it.

use std::path::{Path, PathBuf};

use oprf_io::tls::{Name, Trust};
use rustls::ClientConfig;

use crate::service::{Error, pem};

/// What the database's certificate must show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    NoTls,
    Certificate,
    CertificateAndName,
}

/// The files are libpq's `sslrootcert`, `sslcert` and `sslkey`.
#[derive(Debug)]
pub(crate) struct Tls {
    pub(super) check: Check,
    pub(super) authorities: Option<String>,
    pub(super) certificate: Option<String>,
    pub(super) key: Option<String>,
}

impl Tls {
    pub(super) fn client_config(&self) -> Result<ClientConfig, Error> {
        let name = match self.check {
            Check::NoTls => {
                return Ok(Trust::default().client_config(Name::Checked).with_no_client_auth());
            }
            Check::Certificate => Name::Ignored,
            Check::CertificateAndName => Name::Checked,
        };
        let trusted = match (self.authorities.as_deref(), name) {
            (None | Some("system"), Name::Checked) => {
                rustls_native_certs::load_native_certs().certs
            }
            (Some("system"), Name::Ignored) => {
                return Err(Error::invalid(
                    "the system's authorities sign anyone's name, so sslrootcert=system needs \
                     sslmode=verify-full",
                ));
            }
            (named, _) => pem::certificates(&or_default(named, "sslrootcert", "root.crt")?)?,
        };
        let config = Trust::new(trusted).client_config(name);
        let Some(certificate) = &self.certificate else { return Ok(config.with_no_client_auth()) };
        let chain = pem::certificates(Path::new(certificate))?;
        let key = pem::private_key(&or_default(self.key.as_deref(), "sslkey", "postgresql.key")?)?;
        config.with_client_auth_cert(chain, key).map_err(|error| {
            Error::invalid(format!("cannot use the database's sslcert and sslkey: {error}"))
        })
    }
}

/// The file that `option` names, or else libpq's default for it.
fn or_default(named: Option<&str>, option: &str, default: &str) -> Result<PathBuf, Error> {
    let default = std::env::home_dir().map(|home| home.join(".postgresql").join(default));
    named.map(PathBuf::from).or(default.filter(|path| path.exists())).ok_or_else(|| {
        Error::invalid(format!("the database URL needs {option}=FILE for its other options"))
    })
}
