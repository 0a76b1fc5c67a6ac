//! A server's address, and connections to it.

use std::collections::HashMap;
use std::fmt;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use oprf_io::tls::{Name, Trust};
use reqwest::{Client, Url, redirect, retry};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::runtime::{self, Handle};

use super::Error;
use super::breaker::Breaker;
use crate::advice::Cause;

const USER_AGENT: &str = concat!("dmoprf/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Shorter than a server keeps an idle connection by default, so that we hang up first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
/// Each runtime has a pool, and nothing tells us when one ends. So past this many, all are dropped.
const MAX_POOLS: usize = 256;

/// Clones share their kept connections, and what they know of the server's silence.
#[derive(Clone)]
pub(super) struct Endpoint {
    /// With no slash at its end. A path in it is a prefix that a proxy strips.
    base: String,
    tls: Arc<ClientConfig>,
    pub(super) breaker: Arc<Breaker>,
    /// A pool for each runtime, since a connection stalls while the runtime that made it is not
    /// running.
    pools: Arc<Mutex<HashMap<runtime::Id, Client>>>,
}

impl Endpoint {
    pub(super) fn new(url: &str, ca_certificates: Option<&str>) -> Result<Self, Error> {
        let url = parse(url)?;
        let trust =
            if url.scheme() == "https" { trust(ca_certificates)? } else { Trust::default() };
        Ok(Self {
            base: base(&url).into(),
            breaker: Arc::default(),
            tls: Arc::new(trust.client_config(Name::Checked).with_no_client_auth()),
            pools: Arc::default(),
        })
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.base.starts_with("https:")
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    /// Takes a kept connection if one is free, and keeps any that it makes.
    pub(super) fn kept_connections(&self) -> Client {
        let mut pools = self.pools.lock().unwrap_or_else(PoisonError::into_inner);
        if pools.len() > MAX_POOLS {
            pools.clear();
        }
        pools.entry(Handle::current().id()).or_insert_with(|| self.new_connection()).clone()
    }

    /// A client with an empty pool, and so with no stale connection.
    pub(super) fn new_connection(&self) -> Client {
        let builder = Client::builder()
            .tls_backend_preconfigured(ClientConfig::clone(&self.tls))
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        // An upload may wait unread in the server's queue for longer than the default allows.
        #[cfg(any(target_os = "android", target_os = "fuchsia", target_os = "linux"))]
        let builder = builder.tcp_user_timeout(None);
        // Plain HTTP is for a trusted network, and a proxy would read its tags.
        let builder = if self.is_encrypted() { builder } else { builder.no_proxy() };
        builder.build().expect("reqwest takes a configuration from its own rustls")
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}

/// Refuses plain HTTP to another machine, unless it is the URL that the folder has `saved`.
pub(super) fn refuse_plain_http(url: &str, saved: Option<&str>) -> Result<(), Error> {
    let url = parse(url)?;
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    let is_local = host == "localhost" || address.is_ok_and(|it| it.to_canonical().is_loopback());
    let is_saved = saved.is_some_and(|saved| parse(saved).is_ok_and(|it| base(&it) == base(&url)));
    if url.scheme() == "https" || is_local || is_saved {
        return Ok(());
    }
    let error = Error::invalid(format!(
        "{} is plain HTTP beyond loopback, so the network could read each tag, which may be a \
         user's name. Use https://, or allow HTTP if you trust that network",
        base(&url)
    ));
    Err(error.because(Cause::PlainHttp))
}

fn parse(url: &str) -> Result<Url, Error> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query()) == ("", None, None)
    };
    let Some(mut url) = Url::parse(url).ok().filter(is_plain) else {
        return Err(Error::invalid(
            "write the server's URL as http://HOST:PORT or https://HOST:PORT, with no user name \
             or query",
        ));
    };
    url.set_fragment(None);
    Ok(url)
}

fn base(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

fn trust(ca_certificates: Option<&str>) -> Result<Trust, Error> {
    let trust = match ca_certificates {
        Some(pem) => Trust::new(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten()),
        None => Trust::new(rustls_native_certs::load_native_certs().certs),
    };
    if trust.is_empty() {
        let message = "no certificate to trust: give the server's own, or its authority's";
        return Err(Error::invalid(message).because(Cause::Certificate));
    }
    Ok(trust)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_keeps_its_prefix_and_nothing_else_is_allowed() {
        for (url, expected) in [
            ("http://127.0.0.1:7878/", "http://127.0.0.1:7878/v1"),
            (" HTTP://example.com/oprf/#top\r\n", "http://example.com/oprf/v1"),
            ("http://[::1]:9", "http://[::1]:9/v1"),
        ] {
            assert_eq!(Endpoint::new(url, None).unwrap().url("/v1"), expected);
        }
        for url in
            ["", "a:1", "ftp://a", "http://u:p@a", "http://a:99999", "http://a/?q", "http://:1"]
        {
            assert!(Endpoint::new(url, None).is_err(), "{url}");
        }
        assert!(Endpoint::new("https://a", Some("not PEM")).is_err());
    }

    #[test]
    fn plain_http_is_for_loopback_or_the_saved_url() {
        for host in ["127.0.0.1:1", "127.9.9.9", "[::1]:1", "[::ffff:127.0.0.1]", "LocalHost:1"] {
            refuse_plain_http(&format!("http://{host}"), None).unwrap();
        }
        for host in ["192.0.2.1", "[2001:db8::1]", "localhost.example", "127.0.0.1.example"] {
            let url = format!("http://{host}");
            assert!(refuse_plain_http(&url, None).is_err(), "{url}");
            assert!(refuse_plain_http(&url, Some("http://192.0.2.2")).is_err(), "{url}");
            assert!(refuse_plain_http(&url, Some(&format!("https://{host}"))).is_err(), "{url}");
            refuse_plain_http(&url, Some(&format!("HTTP://{host}:80/"))).unwrap();
            refuse_plain_http(&format!("https://{host}"), None).unwrap();
        }
    }
}
