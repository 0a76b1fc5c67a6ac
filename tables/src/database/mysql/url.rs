//! What a MySQL URL means. No message quotes a value, which may be a part of the password.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use mysql_async::{ClientIdentity, Opts, OptsBuilder, SslOpts};
use oprf_io::tls::pem;
use url::Url;

use crate::database::driver::{Result, unusable};

const UNREADABLE: &str = "the database URL is unreadable: write it as \
    mysql://USER@HOST:PORT/DATABASE, with any special character in a password escaped as %2F is";

/// `password` counts if the URL has none.
pub(super) fn read(text: &str, password: Option<String>) -> Result<Opts> {
    let mut url = Url::parse(text).map_err(|_| unusable(UNREADABLE))?;
    let [mut mode, mut authorities, mut certificate, mut key, mut socket] = [const { None }; 5];
    for (name, value) in url.query_pairs() {
        let option = match name.to_lowercase().replace(['-', '_'], "").as_str() {
            "sslmode" => &mut mode,
            "sslca" => &mut authorities,
            "sslcert" => &mut certificate,
            "sslkey" => &mut key,
            "socket" => &mut socket,
            _ => {
                return Err(unusable(
                    "the database URL has an option other than ssl-mode, ssl-ca, ssl-cert, ssl-key \
                     and socket: leave it out",
                ));
            }
        };
        *option = Some(value.into_owned());
    }
    url.set_query(None);
    url.set_scheme("mysql").map_err(|()| unusable(UNREADABLE))?;
    let plain = Opts::from_url(url.as_str()).map_err(|_| unusable(UNREADABLE))?;
    if plain.db_name().is_none() || url.fragment().is_some() || url.path().contains('@') {
        return Err(unusable(UNREADABLE));
    }

    let host = plain.ip_or_hostname().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let has_tls = match mode.map(|mode| mode.to_lowercase().replace('-', "_")).as_deref() {
        _ if socket.is_some() => false,
        Some("required" | "require" | "verify_ca" | "verify_identity") => true,
        Some("disabled" | "disable") => false,
        None | Some("preferred") if authorities.is_some() || certificate.is_some() => true,
        None | Some("preferred") if is_local => false,
        None | Some("preferred") => {
            return Err(unusable(
                "the database is on another machine: end its URL with ?ssl-mode=required, or with \
                 ?ssl-mode=disabled if you trust the network",
            ));
        }
        Some(_) => {
            return Err(unusable(
                "the database URL's ssl-mode is none of disabled, preferred, required, verify_ca \
                 and verify_identity",
            ));
        }
    };
    let tls = has_tls.then(|| tls(authorities, certificate, key)).transpose()?;
    let password = plain.pass().map(String::from).or(password);
    let options = OptsBuilder::from_opts(plain).pass(password).socket(socket).ssl_opts(tls);
    // The driver would otherwise go on to whichever socket the server names.
    Ok(options.prefer_socket(false).into())
}

/// The certificate and its name are always checked.
fn tls(
    authorities: Option<String>,
    certificate: Option<String>,
    key: Option<String>,
) -> Result<SslOpts> {
    let mut tls = SslOpts::default();
    if let Some(file) = authorities {
        let trusted = pem::certificates(Path::new(&file))?;
        let trusted = trusted.iter().map(|certificate| certificate.to_vec().into()).collect();
        tls = tls.with_root_certs(trusted).with_disable_built_in_roots(true);
    }
    let identity = match [certificate, key].map(|file| file.map(PathBuf::from)) {
        [Some(chain), Some(key)] => Some(ClientIdentity::new(chain.into(), key.into())),
        [None, None] => None,
        _ => return Err(unusable("the database URL needs both ssl-cert and ssl-key, or neither")),
    };
    Ok(tls.with_client_identity(identity))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_to_another_machine_must_be_asked_for() {
        let has_tls =
            |rest| read(&format!("mariadb://u@{rest}"), None).map(|it| it.ssl_opts().is_some());
        for rest in ["localhost/d", "[::1]/d", "db.invalid/d?ssl-mode=DISABLED", "x/d?socket=/s"] {
            assert!(!has_tls(rest).unwrap(), "{rest}");
        }
        for rest in ["localhost/d?sslMode=REQUIRED", "db.invalid/d?ssl_mode=verify-identity"] {
            assert!(has_tls(rest).unwrap(), "{rest}");
        }
        for rest in ["db.invalid/d", "192.0.2.1/d?ssl-mode=preferred"] {
            assert!(has_tls(rest).unwrap_err().to_string().contains("another machine"), "{rest}");
        }
    }

    #[test]
    fn a_password_is_decoded_and_no_refusal_quotes_it() {
        let password = |url| read(url, Some("other".into())).unwrap().pass().map(String::from);
        assert_eq!(password("mysql://u:a%2Fb@localhost/d").unwrap(), "a/b");
        assert_eq!(password("mysql://u@localhost/d").unwrap(), "other");
        for stray in ["hunter2/x", "1/hunter2", "1?hunter2", "1/d#hunter2", "1/d?ssl-mode=hunter2"]
        {
            let error = read(&format!("mysql://localhost:{stray}@localhost/d"), None).unwrap_err();
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }
}
