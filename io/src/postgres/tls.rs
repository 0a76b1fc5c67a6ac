//! Whom to trust as the database, and how to prove ourselves to it.

use std::path::{Path, PathBuf};

use rustls::ClientConfig;

use crate::Error;
use crate::tls::{Name, Trust, pem};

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
    /// Whether libpq's `root.crt`, if there is one, goes before the system's authorities.
    pub(super) prefers_root_file: bool,
    pub(super) certificate: Option<String>,
    pub(super) key: Option<String>,
}

impl Tls {
    pub(super) fn client_config(&self) -> Result<ClientConfig, Error> {
        let mut config = self.credentials()?;
        // A database insists on it with `sslnegotiation=direct`.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(config)
    }

    fn credentials(&self) -> Result<ClientConfig, Error> {
        let name = match self.check {
            Check::NoTls => {
                return Ok(Trust::default().client_config(Name::Checked).with_no_client_auth());
            }
            Check::Certificate => Name::Ignored,
            Check::CertificateAndName => Name::Checked,
        };
        let system = || rustls_native_certs::load_native_certs().certs;
        let has_root_file = self.prefers_root_file && default_file("root.crt").is_some();
        let trusted = match (self.authorities.as_deref(), name) {
            (None, Name::Checked) if !has_root_file => system(),
            (Some("system"), Name::Checked) => system(),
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
            let cause = explain(&error);
            Error::invalid(format!("cannot use the database's sslcert and sslkey: {cause}"))
        })
    }
}

/// Says what to do about the certificates that the recipe in PostgreSQL's manual makes: of version
/// 1 before OpenSSL 3.2, and since then with a common name alone. libpq takes both.
pub(super) fn explain(error: &dyn std::error::Error) -> String {
    // rustls has no variant for the first, only the text of its parser's error.
    let message = error.to_string();
    let cause = if message.contains("UnsupportedCertVersion") {
        "the certificate is of X.509 version 1, and only version 3 is accepted".into()
    } else if message.contains("not valid for any names") {
        message
    } else {
        return message;
    };
    format!(
        "{cause}. Issue it again with `-extfile <(echo subjectAltName=DNS:HOST)` added to \
         `openssl x509 -req`, where HOST is its machine's name, or with IP:ADDRESS for an address"
    )
}

/// One of the files in libpq's folder, if it exists.
fn default_file(name: &str) -> Option<PathBuf> {
    std::env::home_dir()
        .map(|home| home.join(".postgresql").join(name))
        .filter(|path| path.exists())
}

/// The file that `option` names, or else libpq's default for it.
fn or_default(named: Option<&str>, option: &str, default: &str) -> Result<PathBuf, Error> {
    named.map(PathBuf::from).or(default_file(default)).ok_or_else(|| {
        Error::invalid(format!("the database URL needs {option}=FILE for its other options"))
    })
}
