//! Nothing here connects.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

fn read(rest: &str) -> Result<Settings, Error> {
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
        assert_eq!(read(rest).unwrap().config.get_ssl_mode(), SslMode::Disable, "{rest}");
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
        let Settings { config, tls, .. } = read_url(url, environment).unwrap();
        assert_eq!(config.get_password(), Some(&b"a?b sslcert=c"[..]));
        assert_eq!((config.get_ssl_mode(), tls.check), (SslMode::Require, Check::Certificate));
        let files = [tls.authorities, tls.certificate, tls.key];
        assert_eq!(files, [Some("a b'".into()), None, Some("key.pem".into())]);
    }
    let required = |name: &str| (name == "PGSSLMODE").then(|| "require".into());
    let Settings { config, tls, .. } = read_url("postgres://localhost/db", required).unwrap();
    assert_eq!((config.get_ssl_mode(), tls.check), (SslMode::Require, Check::CertificateAndName));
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
        if let (Ok(ours), Ok(theirs)) = (read_url(&url, |_| None), url.parse::<Config>()) {
            // The driver tells an empty value from none, and keeps every repetition of `host`.
            let parts = |c: &Config| {
                let password = c.get_password().unwrap_or_default();
                format!(
                    "{:?}",
                    (c.get_user().unwrap_or(""), password, c.get_dbname().unwrap_or(""))
                )
            };
            assert_eq!(parts(&ours.config), parts(&theirs), "{url}");
            let name = ours.hosts.listed[0].name.clone();
            assert_eq!(
                Config::new().host(name).get_hosts().last(),
                theirs.get_hosts().last(),
                "{url}"
            );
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
        ("localhost/db?target_session_attrs=master", "target_session_attrs"),
        ("localhost/db?gssencmode=require", "gssencmode"),
        ("localhost/db?ssl_min_protocol_version=TLSv1.3", "ssl_min_protocol_version"),
        ("localhost/db?port=65536", "port"),
        ("localhost/db?port=1,2", "differ in length"),
        ("localhost,localhost/db?hostaddr=127.0.0.1", "differ in length"),
        ("localhost,/db", "names no host"),
    ] {
        assert!(read(rest).unwrap_err().to_string().contains(name), "{rest}");
    }
    let refusal = read_url("mysql://user:hunter2@db?ssl=1", |_| None).unwrap_err();
    assert!(!refusal.to_string().contains("hunter2"), "{refusal}");
}

#[test]
fn a_later_host_or_port_replaces_an_earlier_one() {
    for (rest, expected) in [
        ("a/db?port=7", "a 7"),
        ("a:1,b:2/db?port=7", "a 7, b 7"),
        ("a:1,[::1],b:/db?", "a 1, ::1 5432, b 5432"),
        ("a:1/db?host=b,%2Frun&port=,8", "b 5432, /run 8"),
        ("/db?hostaddr=127.0.0.1,&host=,b", "127.0.0.1 5432, b 5432"),
    ] {
        let disable = |name: &str| (name == "PGSSLMODE").then(|| "disable".into());
        let hosts = read_url(&format!("postgres://{rest}"), disable).unwrap().hosts.listed;
        let hosts: Vec<_> =
            hosts.iter().map(|host| format!("{} {}", host.name, host.port)).collect();
        assert_eq!(hosts.join(", "), expected);
    }
}

#[test]
fn an_at_sign_ends_a_password_unless_it_is_in_an_options_value() {
    let config = read_url("postgres://localhost/db?user=me@site", |_| None).unwrap().config;
    assert_eq!(config.get_user(), Some("me@site"));
    let config = read_url("postgres://me:a/b=%ff@localhost/db", |_| None).unwrap().config;
    assert_eq!(config.get_password(), Some(&b"a/b=\xff"[..]));
}

#[test]
fn counts_and_time_outs_are_read_and_zero_is_the_default() {
    for (value, count, seconds) in [("3", Some(3), 3), ("0", None, 5), ("", None, 5)] {
        let rest = format!("localhost/db?keepalives_count={value}&connect_timeout={value}");
        let settings = read(&rest).unwrap();
        assert_eq!(settings.config.get_keepalives_retries(), count);
        assert_eq!(settings.hosts.patience, Duration::from_secs(seconds));
    }
}
