//! What the database's URL means. `docs/spec/database.md` lists where that differs from libpq.

use std::error::Error as _;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{LoadBalanceHosts, SslMode};

use super::hosts::{Host, Hosts, Wanted};
use super::options::Options;
use super::tls::{Check, Tls};
use crate::Error;

const FORM: &str = "write it as postgres://USER@HOST:PORT/DATABASE, with ?sslmode=require for TLS";
const DEFAULT_PORT: u16 = 5432;
/// libpq has none, and so never gets past a frozen host.
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// None of these says which database to use, so a saved URL means the same one in every shell.
const VARIABLES: [(&str, &str); 7] = [
    ("password", "PGPASSWORD"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

/// Options that the driver lacks, with the values that ask for nothing but what it does anyway.
const ALREADY_MET: [(&str, &[&str]); 6] = [
    ("client_encoding", &["UTF8", "UTF-8", "auto"]),
    ("gssencmode", &["disable", "prefer"]),
    ("sslcompression", &["0"]),
    ("sslsni", &["1"]),
    ("ssl_min_protocol_version", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("ssl_max_protocol_version", &["TLSv1.3"]),
];

#[derive(Debug)]
pub(super) struct Settings {
    pub(super) hosts: Hosts,
    /// All that is the same for every host.
    pub(super) config: Config,
    pub(super) tls: Tls,
}

/// Reads a URL, or libpq's `name=value` pairs. What it leaves out may come from the `environment`.
pub(super) fn read_url(
    url: &str,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Settings, Error> {
    let mut options = Options::parse(url).ok_or_else(unreadable)?;
    for (name, variable) in VARIABLES {
        options.fill(name, environment(variable));
    }
    let listed = take_hosts(&mut options)?;
    let wanted = match options.take("target_session_attrs") {
        Some(name) => Wanted::named(&name).ok_or_else(|| bad_value("target_session_attrs"))?,
        None => Wanted::Any,
    };
    let patience = take_positive(&mut options, "connect_timeout")?
        .map_or(DEFAULT_CONNECT_TIMEOUT, |seconds| Duration::from_secs(seconds.into()));
    let (mode, tls) = take_tls(&mut options, &listed)?;
    let mut config = driver_config(options)?;
    config.ssl_mode(mode);
    let is_shuffled = config.get_load_balance_hosts() == LoadBalanceHosts::Random;
    Ok(Settings { hosts: Hosts { listed, wanted, is_shuffled, patience }, config, tls })
}

fn take_hosts(options: &mut Options) -> Result<Vec<Host>, Error> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|it| options.take_list(it));
    let count = names.len().max(addresses.len()).max(1);
    let fits = |list: &[String]| list.is_empty() || list.len() == count;
    if !(fits(&names) && fits(&addresses) && (fits(&ports) || ports.len() == 1)) {
        return Err(Error::invalid(
            "the database URL's lists of host, hostaddr and port differ in length: give one of \
             each for every host, or one port for all",
        ));
    }
    let host = |at: usize| {
        let item =
            |list: &[String]| list.get(at).or(list.first()).filter(|it| !it.is_empty()).cloned();
        // Without a name, a certificate is checked against the address.
        let name = item(&names)
            .or(item(&addresses))
            .ok_or_else(|| Error::invalid(format!("the database URL names no host: {FORM}")))?;
        let address = match item(&addresses) {
            Some(address) => Some(address.parse().map_err(|_| bad_value("hostaddr"))?),
            None => name.parse().ok(),
        };
        let port = item(&ports).map_or(Ok(DEFAULT_PORT), |port| port.trim().parse());
        Ok(Host { name, address, port: port.map_err(|_| bad_value("port"))? })
    };
    (0..count).map(host).collect()
}

fn take_tls(options: &mut Options, hosts: &[Host]) -> Result<(SslMode, Tls), Error> {
    let [mode, authorities, certificate, key] =
        ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|name| options.take(name));
    let prefers_root_file = mode.as_deref() == Some("verify-full");
    let (mode, check) = match (mode.as_deref(), authorities.as_deref()) {
        // Our `require` checks the certificate and the name, as libpq's `verify-full` does.
        (Some("require" | "verify-full"), _) | (None, Some("system")) => {
            (SslMode::Require, Check::CertificateAndName)
        }
        (Some("verify-ca"), _) => (SslMode::Require, Check::Certificate),
        (Some("disable"), _) => (SslMode::Disable, Check::NoTls),
        // Falling back to plain text would let the network read and write the database.
        (None | Some("allow" | "prefer"), _) if !hosts.iter().all(Host::is_local) => {
            return Err(Error::invalid(
                "the database is on another machine: end its URL with ?sslmode=require, or with \
                 ?sslmode=disable if you trust the network",
            ));
        }
        (None | Some("allow" | "prefer"), Some(_)) => (SslMode::Prefer, Check::Certificate),
        (None | Some("allow" | "prefer"), None) if certificate.is_some() => {
            (SslMode::Prefer, Check::CertificateAndName)
        }
        (None | Some("allow" | "prefer"), None) => (SslMode::Disable, Check::NoTls),
        (Some(other), _) => {
            return Err(Error::invalid(format!(
                "sslmode {other:?}, from the database URL or PGSSLMODE, is none of disable, allow, \
                 prefer, require, verify-ca and verify-full"
            )));
        }
    };
    // As in libpq, a Unix socket has no TLS, and so needs none of its files.
    let has_tcp = !hosts.iter().all(Host::is_socket);
    let (mode, check) = if has_tcp { (mode, check) } else { (SslMode::Disable, Check::NoTls) };
    Ok((mode, Tls { check, authorities, prefers_root_file, certificate, key }))
}

fn driver_config(mut options: Options) -> Result<Config, Error> {
    for (name, met) in ALREADY_MET {
        let is_met = |value: String| met.iter().any(|met| met.eq_ignore_ascii_case(&value));
        if !options.take(name).is_none_or(is_met) {
            return Err(Error::invalid(format!(
                "the database URL has a value for {name} that dmoprf lacks: use {}",
                met.join(" or ")
            )));
        }
    }
    let keepalives_count = take_positive(&mut options, "keepalives_count")?;
    options.fill("keepalives_retries", keepalives_count.map(|count| count.to_string()));
    let fallback_name = options.take("fallback_application_name").unwrap_or("dmoprf".into());
    options.fill("application_name", Some(fallback_name));
    let password = options.take_bytes("password");
    let mut config: Config = options.into_pairs().parse().map_err(refused)?;
    if let Some(password) = password {
        config.password(password);
    }
    Ok(config)
}

/// Zero and less stand for the default.
fn take_positive(options: &mut Options, name: &str) -> Result<Option<u32>, Error> {
    let Some(text) = options.take(name) else { return Ok(None) };
    let number: i32 = text.trim().parse().map_err(|_| bad_value(name))?;
    Ok((number > 0).then_some(number.unsigned_abs()))
}

/// The driver's other causes may quote a password.
fn refused(error: tokio_postgres::Error) -> Error {
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    match cause.trim_end_matches('`').split_once(" `") {
        Some(("unknown option", name)) => Error::invalid(format!(
            "the database URL has the option {name}, which dmoprf lacks: leave it out"
        )),
        Some(("invalid value for option", name)) => bad_value(name),
        _ => unreadable(),
    }
}

fn bad_value(name: &str) -> Error {
    Error::invalid(format!("the database URL has an unreadable value for {name}: {FORM}"))
}

fn unreadable() -> Error {
    Error::invalid(format!("the database URL is unreadable: {FORM}"))
}

#[cfg(test)]
mod tests;
