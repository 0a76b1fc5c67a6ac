//! Serving on loopback, which every user of the machine and every page in its browsers can reach.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::ensure;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderName, Method};
use oprf_server::service::plumbing::read_text;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::refusal::{Code, Refusal};

const MIN_TOKEN_LEN: usize = 16;

/// The token's hash, so that a comparison does not show its length either.
pub(super) struct Token(Zeroizing<[u8; 32]>);

impl Token {
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        let text = read_text(path)?;
        let token = text.trim();
        ensure!(
            token.len() >= MIN_TOKEN_LEN && token.bytes().all(|byte| byte.is_ascii_graphic()),
            "{} must hold just a token, of at least {MIN_TOKEN_LEN} ASCII characters with no spaces, \
             as `openssl rand -hex 32` prints",
            path.display()
        );
        super::warn_if_open_to_all(path)?;
        Ok(Self::of(token))
    }

    fn of(text: &str) -> Self {
        Self(Zeroizing::new(Sha256::digest(text).into()))
    }

    fn is_in(&self, authorization: &str) -> bool {
        authorization.split_once(' ').is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && self.0.ct_eq(&*Self::of(token.trim()).0).into()
        })
    }
}

pub(super) fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>().ok();
    address.filter(|address| address.ip().is_loopback()).ok_or(
        "passwords reach the agent in the clear, so it listens only on loopback: write \
         127.0.0.1:PORT or [::1]:PORT",
    )
}

/// Lets a request through only if it has the token, and no web page could have made it.
pub(super) async fn guard(
    State(token): State<Arc<Token>>,
    request: Request,
) -> Result<Request, Refusal> {
    let headers = request.headers();
    let text = |name: HeaderName| headers.get(name).and_then(|value| value.to_str().ok());
    // Node's `fetch` sends Sec-Fetch-Mode, but only browsers send Sec-Fetch-Site.
    if headers.contains_key(ORIGIN) || headers.contains_key("sec-fetch-site") {
        let message = "the agent serves no web page: send neither Origin nor Sec-Fetch-Site";
        return Err(Refusal::new(Code::WebPage, message));
    }
    // A page whose own name has been pointed at this machine still sends that name.
    if !text(HOST).is_some_and(names_loopback) {
        let message = "the Host header must be localhost or a loopback address";
        return Err(Refusal::new(Code::WebPage, message));
    }
    if !text(AUTHORIZATION).is_some_and(|authorization| token.is_in(authorization)) {
        let message =
            "send `Authorization: Bearer TOKEN`, with the token in the agent's --token-file";
        return Err(Refusal::new(Code::BadToken, message));
    }
    // No form can send this type.
    if request.method() == Method::POST && !text(CONTENT_TYPE).is_some_and(names_json) {
        return Err(Refusal::new(Code::NotJson, "send `Content-Type: application/json`"));
    }
    Ok(request)
}

fn names_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost")
            || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}

fn names_json(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default();
    essence.trim().eq_ignore_ascii_case("application/json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_an_address() {
        for address in ["127.0.0.1:0", "127.1.2.3:80", "[::1]:7879", "localhost:7879"] {
            assert!(parse_address(address).is_ok(), "{address}");
        }
        for address in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1", "example.com:1", ":1", "127.0.0.1"] {
            assert!(parse_address(address).is_err(), "{address}");
        }
    }
}
