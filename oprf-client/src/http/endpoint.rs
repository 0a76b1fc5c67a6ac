//! A server's address, and connections to it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hyper::Uri;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::{Error, ErrorKind};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone)]
pub(super) struct Endpoint {
    /// The value of the Host header.
    pub(super) authority: String,
    /// What a proxy strips from each path.
    pub(super) prefix: String,
    host: String,
    port: u16,
    tls: Option<(TlsConnector, ServerName<'static>)>,
}

impl Endpoint {
    pub(super) fn new(url: &str, ca_certificates: Option<&str>) -> Result<Self, Error> {
        let unreadable = || {
            Error::invalid(
                "write the server's URL as http://HOST:PORT or https://HOST:PORT, with no user \
                 name or query",
            )
        };
        let uri: Uri = url.trim().parse().map_err(|_| unreadable())?;
        let authority = uri.authority().ok_or_else(unreadable)?;
        let has_port = authority.as_str().len() > authority.host().len();
        if authority.as_str().contains('@')
            || authority.host().is_empty()
            || has_port && authority.port().is_none()
            || uri.query().is_some()
        {
            return Err(unreadable());
        }
        let host = authority.host().trim_matches(['[', ']']).to_owned();
        let tls = match (uri.scheme_str(), ca_certificates) {
            (Some("http"), _) => None,
            (Some("https"), pem) => {
                Some((connector(pem)?, host.clone().try_into().map_err(|_| unreadable())?))
            }
            _ => return Err(unreadable()),
        };
        Ok(Self {
            authority: authority.to_string(),
            prefix: uri.path().trim_end_matches('/').to_owned(),
            port: authority.port_u16().unwrap_or(if tls.is_some() { 443 } else { 80 }),
            host,
            tls,
        })
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    pub(super) async fn connect(&self) -> Result<Box<dyn Stream>, Error> {
        let unreachable = |cause: &dyn fmt::Display| {
            let message = format!("cannot reach {self}: {cause}. Check the URL, and that it runs");
            Error::new(ErrorKind::Unavailable, message)
        };
        let connect = async {
            let stream = TcpStream::connect((self.host.as_str(), self.port)).await;
            let stream = stream.map_err(|error| unreachable(&error))?;
            // Only latency depends on it.
            let _ = stream.set_nodelay(true);
            let Some((tls, name)) = &self.tls else { return Ok(Box::new(stream) as _) };
            match tls.connect(name.clone(), stream).await {
                Ok(stream) => Ok(Box::new(stream) as _),
                Err(error) if error.kind() == std::io::ErrorKind::InvalidData => Err(Error::new(
                    ErrorKind::WrongServer,
                    format!(
                        "no TLS with {self}: {error}. Check that it serves TLS, and give a private \
                         authority's certificate to `dmoprf client init --ca-cert`"
                    ),
                )),
                Err(error) => Err(unreachable(&error)),
            }
        };
        tokio::time::timeout(CONNECT_TIMEOUT, connect)
            .await
            .map_err(|_| unreachable(&"timed out"))?
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        write!(f, "{scheme}://{}{}", self.authority, self.prefix)
    }
}

/// Offers the hybrid X25519MLKEM768 key exchange first.
fn connector(ca_certificates: Option<&str>) -> Result<TlsConnector, Error> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(match ca_certificates {
        Some(pem) => CertificateDer::pem_slice_iter(pem.as_bytes()).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    if roots.is_empty() {
        let message = "no certificate to trust: give a PEM file to `dmoprf client init --ca-cert`";
        return Err(Error::invalid(message));
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("the provider has every default version")
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_split_into_host_port_and_prefix() {
        for (url, host, port, prefix) in [
            ("http://127.0.0.1:7878/", "127.0.0.1", 7878, ""),
            (" HTTP://example.com/oprf/\r\n", "example.com", 80, "/oprf"),
            ("http://[::1]:9", "::1", 9, ""),
        ] {
            let endpoint = Endpoint::new(url, None).unwrap();
            assert_eq!((&*endpoint.host, endpoint.port, &*endpoint.prefix), (host, port, prefix));
        }
        for url in
            ["", "a:1", "ftp://a", "http://u:p@a", "http://a:99999", "http://a/?q", "http://:1"]
        {
            assert!(Endpoint::new(url, None).is_err(), "{url}");
        }
        assert!(Endpoint::new("https://a", Some("not PEM")).is_err());
    }
}
