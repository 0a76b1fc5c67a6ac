use std::time::Duration;

use base64ct::{Base64, Encoding};
use oprf_client::http::{Enroller, HttpClient};
use oprf_client::password::{CustomDigest, Error, ExistingHash, Passwords, Right};
use oprf_server::service::{Options, Service, Setup};

/// Hashes that the real libraries made: each a password, a hash, and what else its format needs.
fn cases(format: &str) -> Vec<Vec<String>> {
    let fixtures = include_str!("../../../oprf-client/fixtures/custom-hashes.json");
    let mut fixtures: serde_json::Value = serde_json::from_str(fixtures).unwrap();
    serde_json::from_value(fixtures[format].take()).unwrap()
}

/// The right password logs in and gets an ordinary record, and a near miss does not.
async fn check(
    passwords: &Passwords,
    hash: ExistingHash,
    digest: impl Fn(&[u8], &str) -> CustomDigest + Clone + Send + Sync + 'static,
    password: &str,
) {
    let log_in = async |typed: &[u8]| {
        block_1::wrap_and_log_in(passwords.clone(), hash.clone(), digest.clone(), typed).await
    };
    let password = password.as_bytes();
    let verified = log_in(password).await.unwrap();
    match verified.replacement() {
        Some(record) => drop(passwords.verify(password, &record.to_string()).await.unwrap()),
        None => assert!(password.len() >= 72),
    }
    assert!(matches!(log_in(&password[..password.len() - 1]).await, Err(Error::WrongPassword)));
}

/// Wraps a hash as an ordinary one. Gives whether it then verifies, and what it unwraps to.
async fn as_ordinary(passwords: &Passwords, hash: &str, password: &str) -> (bool, String) {
    let records = passwords.wrap(&[hash.parse().unwrap()]).await.unwrap();
    let outcome = passwords.verify(password.as_bytes(), &records[0].to_string()).await;
    assert!(matches!(outcome, Ok(_) | Err(Error::WrongPassword)));
    let back = passwords.unwrap(&records).await.unwrap().remove(0).unwrap();
    (outcome.is_ok(), back.as_str().to_owned())
}

#[tokio::test(flavor = "multi_thread")]
async fn each_recipe_takes_the_hashes_of_its_library() {
    let scratch = tempfile::tempdir().unwrap();
    let [server, client] = ["server", "client"].map(|name| scratch.path().join(name));
    let folder = Setup::new(server).disposable().create().await.unwrap();
    let (tenant, hour) = ("shop".parse().unwrap(), Duration::from_secs(3600));
    let invitation = folder.invite(&tenant, hour).await.unwrap();
    let grant = folder.grant(&tenant, Right::Unwrap, hour).await.unwrap();
    let service = Service::bind(folder, "127.0.0.1:0", Options::default()).await.unwrap();
    let enroller = Enroller::new(&client).server(service.url()).invitation(invitation);
    tokio::spawn(service.run(std::future::pending()));
    enroller.enrol(|_| ()).await.unwrap();
    let passwords = Passwords::new(HttpClient::open(client).unwrap());
    let passwords = &passwords.with_grant(grant).with_hold_failures(false);

    for case in cases("argon2") {
        let [password, hash, secret] = case.try_into().unwrap();
        let (verifies, back) = as_ordinary(passwords, &hash, &password).await;
        assert!(!verifies);
        let digest =
            move |typed: &[u8], setting: &str| block_2::digest(typed, setting, secret.as_bytes());
        check(passwords, block_2::split(&back).unwrap(), digest, &password).await;
    }
    for case in cases("bun") {
        let [password, hash] = case.try_into().unwrap();
        let (verifies, back) = as_ordinary(passwords, &hash, &password).await;
        assert_eq!(verifies, password.len() <= 72);
        check(passwords, block_3::split(&back).unwrap(), block_3::digest, &password).await;
    }
    for case in cases("firebase") {
        let [password, hash, salt, signer_key] = case.try_into().unwrap();
        let key = Base64::decode_vec(&signer_key).unwrap();
        let digest = move |typed: &[u8], setting: &str| block_4::digest(typed, setting, &key);
        check(passwords, block_4::split(&hash, &salt).unwrap(), digest, &password).await;
    }
    for case in cases("magento") {
        let [password, hash] = case.try_into().unwrap();
        check(passwords, block_5::split(&hash).unwrap(), block_5::digest, &password).await;
    }
}

#[test]
fn each_recipe_refuses_costs_that_a_table_could_plant() {
    let salt = "c2FsdHNhbHRzYWx0c2FsdA";
    for (outcome, message) in [
        (
            block_2::digest(b"", &format!("$argon2id$v=19$m=4194304,t=1,p=1${salt}"), b""),
            "bad costs",
        ),
        (block_3::digest(b"", &format!("$2b$31${salt}")), "bad cost"),
        (block_5::digest(b"", &format!("{salt}:3_32_2_4294967296")), "unknown version"),
    ] {
        assert_eq!(outcome.unwrap_err().to_string(), message);
    }
}
