//! The database's URL. The driver reads all of it but libpq's options for TLS, which it lacks.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::tls::{Check, Tls};
use crate::service::Error;

const TLS_OPTIONS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// Reads a URL, or libpq's `name=value` pairs. What it leaves out may come from the `environment`.
pub(crate) fn read_url(
    url: &str,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<(Config, Tls), Error> {
    let (rest, mut options) = take_tls_options(url);
    let mut config: Config = rest.parse().map_err(unreadable)?;
    if let (None, Some(password)) = (config.get_password(), environment("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("dmoprf");
    }
    if config.get_hosts().is_empty() {
        // A certificate is then checked against the address.
        for address in config.get_hostaddrs().to_vec() {
            config.host(address.to_string());
        }
    }
    if config.get_hosts().is_empty() {
        return Err(Error::invalid(format!("the database URL names no host: {FORM}")));
    }

    let [mode, authorities, certificate, key] = TLS_OPTIONS.map(|name| {
        let variable = || environment(&format!("PG{}", name.to_uppercase()));
        options.remove(name).or_else(variable).filter(|value| !value.is_empty())
    });
    let prefers_root_file = mode.as_deref() == Some("verify-full");
    let (mode, check) = match (mode.as_deref(), authorities.as_deref()) {
        // Our `require` checks the certificate and the name, as libpq's `verify-full` does.
        (Some("require" | "verify-full"), _) | (None, Some("system")) => {
            (SslMode::Require, Check::CertificateAndName)
        }
        (Some("verify-ca"), _) => (SslMode::Require, Check::Certificate),
        (Some("disable"), _) => (SslMode::Disable, Check::NoTls),
        // Falling back to plain text would let the network write to the store.
        (None | Some("allow" | "prefer"), _) if !is_local(&config) => {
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
    // As in libpq, a Unix socket has no TLS.
    let has_tcp = !config.get_hostaddrs().is_empty()
        || config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(_)));
    let (mode, check) = if has_tcp { (mode, check) } else { (SslMode::Disable, Check::NoTls) };
    config.ssl_mode(mode);
    Ok((config, Tls { check, authorities, prefers_root_file, certificate, key }))
}

const FORM: &str = "write it as postgres://USER@HOST:PORT/DATABASE, with ?sslmode=require for TLS";

fn unreadable(error: tokio_postgres::Error) -> Error {
    // The driver's other causes may quote a password, and so may a name that is no plain word.
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    let is_word =
        |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    Error::invalid(match cause.trim_end_matches('`').split_once(" `") {
        Some(("unknown option", name)) if is_word(name) => {
            format!("the database URL has the option {name}, which dmoprf lacks: leave it out")
        }
        Some(("invalid value for option", name)) => {
            format!("the database URL has an unreadable value for {name}: {FORM}")
        }
        _ => format!("the database URL is unreadable: {FORM}"),
    })
}

/// The connection goes to `hostaddr` where there is one, whatever `host` says.
fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(is_local),
        addresses => addresses.iter().all(IpAddr::is_loopback),
    }
}

/// Splits `url` into what the driver reads and the options for TLS.
fn take_tls_options(url: &str) -> (String, BTreeMap<String, String>) {
    let mut taken = BTreeMap::new();
    let mut take = |name: &str, value: String| {
        TLS_OPTIONS.contains(&name) && {
            taken.insert(name.to_owned(), value);
            true
        }
    };
    if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
        let (mut kept, mut rest) = (String::new(), url);
        while let Some((name, value, after)) = first_pair(rest) {
            if !take(name, value) {
                kept += &rest[..rest.len() - after.len()];
            }
            rest = after;
        }
        return (kept + rest, taken);
    }
    // The driver ends the password at the first `@`, so a `?` before that starts no query.
    let host_at = url.find('@').unwrap_or(0);
    let Some(query_at) = url[host_at..].find('?').map(|at| host_at + at + 1) else {
        return (url.to_owned(), taken);
    };
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let is_kept = |pair: &&str| {
        !pair.split_once('=').is_some_and(|(name, value)| take(&decode(name), decode(value)))
    };
    let kept: Vec<_> = url[query_at..].split('&').filter(is_kept).collect();
    (url[..query_at].to_owned() + &kept.join("&"), taken)
}

/// The name and value of `name = value` or `name = 'value'`, and what follows them.
fn first_pair(text: &str) -> Option<(&str, String, &str)> {
    let (name, rest) = text.split_once('=')?;
    let rest = rest.trim_start();
    let quoted = rest.strip_prefix('\'');
    let (mut value, mut characters) = (String::new(), quoted.unwrap_or(rest).chars());
    loop {
        let from_here = characters.as_str();
        match (characters.next(), quoted.is_some()) {
            (Some('\\'), _) => value.extend(characters.next()),
            (Some('\''), true) => return Some((name.trim(), value, characters.as_str())),
            (None, true) => return None,
            (next, false) if next.is_none_or(char::is_whitespace) => {
                return Some((name.trim(), value, from_here));
            }
            (next, _) => value.extend(next),
        }
    }
}

/// Nothing here connects.
#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn read(rest: &str) -> Result<(Config, Tls), Error> {
        read_url(&format!("postgres://user@{rest}"), |_| None)
    }

    #[test]
    fn plain_text_to_another_machine_must_be_asked_for() {
        for rest in [
            "localhost/db",
            "[::1]/db",
            "db.invalid/db?sslmode=disable",
            "db.invalid/db?hostaddr=127.0.0.1",
            "/db?host=/run/postgresql&sslmode=require",
        ] {
            assert_eq!(read(rest).unwrap().0.get_ssl_mode(), SslMode::Disable, "{rest}");
        }
        for rest in [
            "db.invalid/db",
            "db.invalid/db?sslmode=prefer",
            "db.invalid/db?sslmode=allow&sslrootcert=ca.pem",
            "/db?hostaddr=192.0.2.1",
            "localhost/db?hostaddr=192.0.2.1",
            "localhost,localhost/db?hostaddr=127.0.0.1,192.0.2.1",
        ] {
            assert!(read(rest).unwrap_err().to_string().contains("another machine"), "{rest}");
        }
    }

    #[test]
    fn both_forms_carry_the_options_for_tls_and_the_environment_fills_gaps() {
        let environment = |name: &str| match name {
            "PGSSLMODE" => Some("disable".into()),
            "PGSSLKEY" => Some("key.pem".into()),
            _ => None,
        };
        for url in [
            "postgres://u:a?b%20sslcert=c@db.invalid/db?sslmode=verify-ca&port=7&sslrootcert=a%20b%27",
            r"sslmode = verify-ca user=u password='a?b sslcert=c' sslrootcert='a b\'' host=db.invalid",
        ] {
            let (config, tls) = read_url(url, environment).unwrap();
            assert_eq!(config.get_password(), Some(&b"a?b sslcert=c"[..]));
            assert_eq!((config.get_ssl_mode(), tls.check), (SslMode::Require, Check::Certificate));
            let files = [tls.authorities, tls.certificate, tls.key];
            assert_eq!(files, [Some("a b'".into()), None, Some("key.pem".into())]);
        }
        let required = |name: &str| (name == "PGSSLMODE").then(|| "require".into());
        let (config, tls) = read_url("postgres://localhost/db", required).unwrap();
        assert_eq!(
            (config.get_ssl_mode(), tls.check),
            (SslMode::Require, Check::CertificateAndName)
        );
    }

    #[test]
    fn random_text_reads_as_the_driver_reads_it() {
        const PIECES: [&str; 20] = [
            "host=localhost ",
            "localhost",
            "sslmode=disable",
            "password=",
            "user = ",
            "dbname=",
            "@",
            "?",
            "&",
            "/",
            ":",
            "=",
            " ",
            "'",
            "\\",
            "%",
            "%27",
            "a",
            "\u{e9}",
            "sslcert=",
        ];
        let (mut rng, mut compared) = (rand::rngs::StdRng::seed_from_u64(1), 0);
        for _ in 0..20_000 {
            let mut url = ["postgres://", "host=localhost "].choose(&mut rng).unwrap().to_string();
            url.extend((0..rng.random_range(0..8)).map(|_| *PIECES.choose(&mut rng).unwrap()));
            if let (Ok((ours, _)), Ok(theirs)) = (read_url(&url, |_| None), url.parse::<Config>()) {
                let parts = |c: &Config| {
                    format!("{:?}", (c.get_user(), c.get_password(), c.get_dbname(), c.get_hosts()))
                };
                assert_eq!(parts(&ours), parts(&theirs), "{url}");
                compared += 1;
            }
        }
        assert!(compared > 1000);
    }

    #[test]
    fn other_options_are_refused_by_name_and_no_password_is_quoted() {
        for (rest, name) in [
            ("localhost/db?sslcrl=list.pem", "sslcrl"),
            ("localhost/db?sslmode=requier", "requier"),
            ("localhost/db?connect_timeout=soon", "connect_timeout"),
        ] {
            assert!(read(rest).unwrap_err().to_string().contains(name), "{rest}");
        }
        let refusal = read_url("mysql://user:hunter2@db?ssl=1", |_| None).unwrap_err();
        assert!(!refusal.to_string().contains("hunter2"), "{refusal}");
    }
}
