//! The fixtures are what users may have stored. They must open in every later version, so a new
//! format gets new files beside them.

use std::fmt::Debug;

use oprf_client::{Error, Response};
use oprf_core::Suite;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::*;

const SERVER_KEY: &[u8] = include_bytes!("fixtures/server-key-v1.bin");
const CLIENT_KEY: &[u8] = include_bytes!("fixtures/client-key-v1.bin");
const BLIND_STATE: &[u8] = include_bytes!("fixtures/blind-state-v1.bin");
const REQUEST: &[u8] = include_bytes!("fixtures/request-v1.bin");
const RESPONSE: &[u8] = include_bytes!("fixtures/response-v1.bin");
/// The evaluation key is too large to keep, so it is made again and pinned by its hash.
const FINGERPRINT: &str = "ddc76c453970541d4b65db2ce3c9b954d4d4d824812cca92266a0d751736beef";

type Recode = fn(&[u8]) -> Result<Vec<u8>, Error>;

macro_rules! recode {
    ($type:ty) => {
        |bytes| <$type>::from_bytes(bytes).map(|value| value.to_bytes().to_vec())
    };
}

static KEY_BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| KEY.to_bytes());

fn formats() -> [(&'static str, &'static [u8], Recode); 6] {
    [
        ("server key", SERVER_KEY, recode!(OprfServer)),
        ("client key", CLIENT_KEY, recode!(OprfClient)),
        ("blind state", BLIND_STATE, recode!(BlindState)),
        ("request", REQUEST, recode!(Request)),
        ("response", RESPONSE, recode!(Response)),
        ("evaluation key", &KEY_BYTES, recode!(EvaluationKey)),
    ]
}

fn patched(bytes: &[u8], offset: usize, patch: &[u8]) -> Vec<u8> {
    [&bytes[..offset], patch, &bytes[offset + patch.len()..]].concat()
}

#[test]
fn stored_values_still_complete_their_round() {
    let (server, client) =
        (OprfServer::from_bytes(SERVER_KEY).unwrap(), OprfClient::from_bytes(CLIENT_KEY).unwrap());
    let state = BlindState::from_bytes(BLIND_STATE).unwrap();
    let expected = SERVER.evaluate(b"alice", b"correct horse battery staple").unwrap();
    assert_eq!(
        client.finalize(&state, &Response::from_bytes(RESPONSE).unwrap()).unwrap(),
        expected
    );

    let request = trust(Request::from_bytes(REQUEST).unwrap(), &["alice"]);
    let response = server.blind_evaluate(&LOADED, &request, &mut rand::rng()).unwrap();
    assert_eq!(client.finalize(&state, &response).unwrap(), expected);
}

#[test]
fn a_seed_still_gives_the_same_keys() {
    assert_eq!(KEY.fingerprint().to_string(), FINGERPRINT);
    assert_eq!(EvaluationKey::from_bytes(&KEY_BYTES).unwrap().fingerprint(), KEY.fingerprint());
    assert_eq!(*OprfClient::new_from_seed(&[0xc1; 32]).to_bytes(), CLIENT_KEY);
    assert_eq!(*SERVER.to_bytes(), SERVER_KEY);
}

#[test]
fn lengths_are_as_documented() {
    assert_eq!([REQUEST.len(), Suite::Tfhe.request_len(1, 0)], [2992; 2]);
    assert_eq!([RESPONSE.len(), Suite::Tfhe.response_len(1)], [1562; 2]);
    assert_eq!([KEY_BYTES.len(), EvaluationKey::encoded_len(0)], [33_431_294; 2]);
    assert_eq!(blind(&[("", ""); 3]).1.to_bytes().len(), Suite::Tfhe.request_len(3, 0));
}

#[test]
fn whole_encodings_come_back_unchanged() {
    for (what, bytes, recode) in formats() {
        assert!(recode(bytes).unwrap() == bytes, "{what}");
    }
}

#[test]
fn every_prefix_and_any_extension_is_refused() {
    for (what, bytes, recode) in formats() {
        for len in (0..bytes.len().min(3000)).chain(bytes.len() - 16..bytes.len()) {
            assert_eq!(recode(&bytes[..len]), Err(Error::Truncated { what }), "{len} bytes");
        }
        assert_eq!(recode(&[bytes, b"\n"].concat()), Err(Error::TrailingBytes { what, extra: 1 }));
    }
}

#[test]
fn a_wrong_magic_kind_version_or_suite_is_named() {
    for (what, bytes, recode) in formats() {
        assert_eq!(recode(&patched(bytes, 0, b"X")), Err(Error::NotAnEncoding { what }));
        assert_eq!(
            recode(&patched(bytes, 5, &[2])),
            Err(Error::UnsupportedVersion { what, version: 2 })
        );
        assert_eq!(
            recode(&patched(bytes, 6, &[1, 1])),
            Err(Error::UnsupportedSuite { what, suite: 257 })
        );
        assert!(matches!(recode(&patched(bytes, 4, &[0xff])), Err(Error::WrongKind { .. })));
        for (found, other, _) in formats().into_iter().filter(|(name, ..)| *name != what) {
            assert_eq!(recode(other), Err(Error::WrongKind { expected: what, found }));
        }
    }
}

#[test]
fn impossible_counts_lengths_and_padding_are_refused() {
    for count in [0, 257, u16::MAX] {
        let expected = Some(Error::BatchSize { count: count.into() });
        assert_eq!(
            Request::from_bytes(&patched(REQUEST, 40, &count.to_be_bytes())).err(),
            expected
        );
        assert_eq!(
            Response::from_bytes(&patched(RESPONSE, 40, &count.to_be_bytes())).err(),
            expected
        );
        assert_eq!(
            BlindState::from_bytes(&patched(BLIND_STATE, 72, &count.to_be_bytes())).err(),
            expected
        );
    }
    let with_proof =
        |prefix: [u8; 6]| Request::from_bytes(&patched(REQUEST, REQUEST.len() - 6, &prefix));
    assert_eq!(
        with_proof([0, 1, 255, 255, 255, 255]),
        Err(Error::ProofTooLong { len: u32::MAX as usize })
    );
    assert_eq!(with_proof([0, 1, 0, 0, 0, 1]), Err(Error::Truncated { what: "request" }));
    assert!(matches!(with_proof([0, 0, 0, 0, 0, 1]), Err(Error::Damaged { .. })));
    let padded = patched(RESPONSE, RESPONSE.len() - 1, &[0b1000]);
    assert!(matches!(Response::from_bytes(&padded), Err(Error::Damaged { .. })));
}

#[test]
fn any_flipped_bit_in_a_saved_secret_is_refused() {
    for (what, bytes, recode) in &formats()[..3] {
        for bit in 0..8 * bytes.len() {
            let flipped = patched(bytes, bit / 8, &[bytes[bit / 8] ^ 1 << (bit % 8)]);
            assert!(recode(&flipped).is_err(), "bit {bit} of the {what}");
        }
    }
}

#[test]
fn whatever_decodes_has_only_that_encoding() {
    let mut rng = StdRng::seed_from_u64(1);
    for (_, bytes, recode) in &formats()[3..5] {
        let mut accepted = 0;
        for _ in 0..2000 {
            let offset = (bytes.len() + rng.random_range(0..64) - 12) % bytes.len();
            let mutated = patched(bytes, offset, &[rng.random()]);
            if let Ok(again) = recode(&mutated) {
                assert_eq!(again, mutated);
                accepted += 1;
            }
        }
        assert!((1..2000).contains(&accepted));
    }
}

fn through_serde<T: Serialize + DeserializeOwned + Debug>(bytes: &[u8]) {
    let config = bincode::config::standard().with_limit::<4096>();
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let value: T = serde_json::from_value(hex.clone().into()).unwrap();
    let binary = bincode::serde::encode_to_vec(&value, config).unwrap();
    assert!(binary.ends_with(bytes));
    let (value, _): (T, _) = bincode::serde::decode_from_slice(&binary, config).unwrap();
    assert_eq!(serde_json::to_value(&value).unwrap(), hex);

    let error = serde_json::from_value::<T>(hex[..hex.len() - 2].into()).unwrap_err();
    assert!(error.to_string().contains("cut short"), "{error}");
    let longest_length = [[0xfd].as_slice(), &[0xff; 8]].concat();
    assert!(bincode::serde::decode_from_slice::<T, _>(&longest_length, config).is_err());
}

#[test]
fn serde_carries_the_same_bytes() {
    through_serde::<OprfServer>(SERVER_KEY);
    through_serde::<OprfClient>(CLIENT_KEY);
    through_serde::<BlindState>(BLIND_STATE);
    through_serde::<Request>(REQUEST);
    through_serde::<Response>(RESPONSE);
    let binary = bincode::serde::encode_to_vec(&*KEY, bincode::config::standard()).unwrap();
    let (key, _): (EvaluationKey, _) =
        bincode::serde::decode_from_slice(&binary, bincode::config::standard()).unwrap();
    assert_eq!(key, *KEY);
}
