//! The fixtures are throwaway, from `openssl req -x509 -subj /CN=localhost -days 36500`. `plain` has
//! nothing more, `alternative-name` adds 127.0.0.1, and `issued` is for db.test, signed by `plain`.

use std::time::Duration;

use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConnection, Connection, ServerConfig, ServerConnection};

use super::*;

const YEAR: u64 = 365 * 86_400;

fn fixture<T: PemObject>(name: &str) -> T {
    T::from_pem_file(format!("{}/fixtures/{name}.pem", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn verify(trusted: &str, presented: &str, host: &str, name: Name, year: u64) -> String {
    let now = UnixTime::since_unix_epoch(Duration::from_secs((year - 1970) * YEAR));
    let verifier = CertificateVerifier::new(Trust::new([fixture(trusted)]), name);
    let host = host.try_into().unwrap();
    match verifier.verify_server_cert(&fixture(presented), &[], &host, &[], now) {
        Ok(_) => "trusted".into(),
        Err(error) => format!("{error:?}"),
    }
}

#[test]
fn a_certificate_is_trusted_if_pinned_or_issued_within_its_dates_and_names() {
    use Name::{Checked, Ignored};
    for (trusted, presented, host, name, year, expected) in [
        ("plain", "plain", "LocalHost", Checked, 2050, "trusted"),
        ("plain", "plain", "127.0.0.1", Checked, 2050, "NotValidForName"),
        ("plain", "plain", "127.0.0.1", Ignored, 2050, "trusted"),
        ("plain", "plain", "localhost", Ignored, 2000, "NotValidYet"),
        ("plain", "plain", "localhost", Ignored, 2200, "Expired"),
        ("alternative-name", "alternative-name", "127.0.0.1", Checked, 2050, "trusted"),
        ("alternative-name", "alternative-name", "localhost", Checked, 2050, "NotValidForName"),
        ("plain", "alternative-name", "127.0.0.1", Ignored, 2050, "CaUsedAsEndEntity"),
        ("plain", "issued", "db.test", Checked, 2050, "trusted"),
        ("plain", "issued", "localhost", Checked, 2050, "NotValidForName"),
        ("plain", "issued", "localhost", Ignored, 2050, "trusted"),
        ("plain", "issued", "db.test", Ignored, 2200, "Expired"),
        ("issued", "issued", "db.test", Checked, 2050, "trusted"),
        ("issued", "plain", "localhost", Ignored, 2050, "CaUsedAsEndEntity"),
    ] {
        let verdict = verify(trusted, presented, host, name, year);
        assert!(verdict.contains(expected), "{trusted} {presented} {host} {year}: {verdict}");
    }
    assert!(Trust::new([CertificateDer::from(&b"junk"[..])]).is_empty());
}

#[test]
fn presenting_the_pinned_certificate_takes_its_key() {
    let handshake = |version, key: &str| -> Result<(), Error> {
        let provider = Arc::new(default_provider());
        let key = provider.key_provider.load_private_key(fixture::<PrivateKeyDer<'_>>(key))?;
        let identity = SingleCertAndKey::from(CertifiedKey::new(vec![fixture("plain")], key));
        let server = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[version])?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(identity));
        let client = Trust::new([fixture("plain")]).client_config(Name::Checked);
        let host = "localhost".try_into().unwrap();
        let mut sides: [Connection; 2] = [
            ClientConnection::new(Arc::new(client.with_no_client_auth()), host)?.into(),
            ServerConnection::new(Arc::new(server))?.into(),
        ];
        while sides.iter().any(|side| side.is_handshaking()) {
            let mut flight = Vec::new();
            sides[0].write_tls(&mut flight).unwrap();
            let mut flight = &flight[..];
            while !flight.is_empty() {
                sides[1].read_tls(&mut flight).unwrap();
                sides[1].process_new_packets()?;
            }
            sides.reverse();
        }
        Ok(())
    };
    for version in [&TLS12, &TLS13] {
        assert_eq!(handshake(version, "test-only-key"), Ok(()));
        let refusal = CertificateError::BadSignature.into();
        assert_eq!(handshake(version, "test-only-other-key"), Err(refusal));
    }
}
