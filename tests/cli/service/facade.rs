//! The facade that the bindings share, with labelled, named and custom hashes.

use std::time::Duration;

use oprf_client::password::facade::{Class, Client, Options, custom_hash, custom_parts};
use sha2::{Digest, Sha256};

use super::harness::{Server, block_on};

const PASSWORD: &[u8] = b"correct horse";

fn open(server: &Server) -> Client {
    let options = Options { hold_failures: Some(false), ..Options::default() };
    Client::new(server.enrol("shop").http(server), options).unwrap()
}

async fn wrap(client: &Client, hash: &str) -> String {
    client.clone().wrap(vec![hash.to_owned()].into(), false).await.unwrap().remove(0)
}

/// The replacement, or the class of the error.
async fn verify(client: &Client, stored: &str) -> Result<String, Class> {
    let verified = client.clone().verify(PASSWORD.into(), stored.to_owned().into(), false).await;
    verified.map(|verified| verified.replacement.unwrap()).map_err(|error| error.class)
}

#[test]
fn springs_hashes_become_records_with_its_label() {
    let server = Server::start(&[]);
    let client = open(&server);
    let digest = Sha256::digest([PASSWORD, b"{salt}"].concat());
    let hash = format!("{{SHA-256}}{{salt}}{}", hex::encode(digest));
    block_on(async {
        let record = wrap(&client, &hash).await;
        for stored in [&hash, &record] {
            assert!(verify(&client, stored).await.unwrap().starts_with("{dmoprf}$dmoprf$"));
        }
    });
}

#[test]
fn a_bare_digest_verifies_once_it_is_wrapped_by_name_or_as_a_custom_hash() {
    let server = Server::start(&[]);
    let client = open(&server);
    let digest = Sha256::digest(PASSWORD);
    let bare = hex::encode(digest);
    block_on(async {
        let named = client.clone().with_format("sha256").unwrap();
        assert_eq!(verify(&named, &bare).await, Err(Class::BadRecord));
        verify(&client, &wrap(&named, &bare).await).await.unwrap();

        let hash = custom_hash("a setting", &digest).unwrap();
        assert_eq!(custom_parts(&hash), Some(("a setting".into(), digest.to_vec().into())));
        let record = wrap(&client, &hash).await;
        assert_eq!(verify(&client, &record).await, Err(Class::BadRecord));
        let setting = client.clone().custom_setting(PASSWORD.into(), record.clone().into()).await;
        assert_eq!(setting.unwrap().unwrap(), "a setting");
        let given =
            |digest: &[u8]| client.clone().with_custom_digest(digest.into(), Duration::ZERO);
        verify(&given(&digest), &record).await.unwrap();
        assert_eq!(verify(&given(&[0; 32]), &record).await, Err(Class::WrongPassword));
    });
}
