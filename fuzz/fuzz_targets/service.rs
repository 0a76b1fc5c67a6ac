//! Feeds the decoders of the service's headers, bodies and tokens. None may panic, whatever decodes
//! must encode to what decodes alike, and nothing altered may pass a signature.
//!
//! Most of them are too long to find by chance, so an input can also be read as edits to a sample.

#![no_main]

use std::convert::Infallible;
use std::sync::LazyLock;

use chacha20::ChaCha20Rng;
use libfuzzer_sys::fuzz_target;
use oprf_core::rand_core::SeedableRng;
use oprf_core::service::wire::{
    ClientStatus, Code, Credentials, Enrolment, EvaluateBody, KeyUpload, Problem, Signer,
    SuiteChoice, read_evaluated, read_login, verify_response, write_evaluated, write_login,
};
use oprf_core::service::{Checkpoints, Invitation, KeyId, KeyRing, ServerIdentity, Tenant};
use serde::Serialize;
use serde::de::DeserializeOwned;

const ROUTE: &str = "POST /v1/login";
const KEY_ID: [u8; 8] = *b"a key id";

fuzz_target!(init: { LazyLock::force(&SAMPLES); }, |data: &[u8]| {
    let Some((&mode, data)) = data.split_first() else { return };
    match SAMPLES.messages.get(usize::from(mode)) {
        Some(sample) => decode(&edited(sample, data)),
        None => decode(data),
    }
});

static SAMPLES: LazyLock<Samples> = LazyLock::new(Samples::new);

struct Samples {
    server: ServerIdentity,
    credentials: Credentials,
    enrolment: Enrolment,
    signature: String,
    messages: Vec<Vec<u8>>,
}

impl Samples {
    fn new() -> Self {
        let rng = &mut ChaCha20Rng::seed_from_u64(0);
        let (signer, client) = (Signer::new(rng), Signer::new(rng));
        let (server, key_id) = (signer.public_key().into(), KeyId::from(KEY_ID));
        let tenant: Tenant = "shop".parse().unwrap();
        let invitation = Invitation::new(server, tenant.clone(), rng);
        let credentials = Credentials::sign(&client, server, ROUTE, b"body", 7, rng);
        let choice = SuiteChoice::Tfhe { fingerprint: [1; 32] };
        let enrolment = Enrolment::new(&invitation, credentials.client, choice);
        let signature = signer.sign_response(b"auth", 200, b"body");
        let output = |_: &[u8]| Ok::<_, Infallible>([2; 32].into());
        let Ok(checkpoints) = Checkpoints::publish(signer.seed(), &tenant, key_id, b"tag", output);
        let messages = vec![
            credentials.to_header().into(),
            signature.clone().into(),
            invitation.to_token().as_bytes().into(),
            EvaluateBody { key_id, tags: vec![b"alice", b""], request: b"request" }.to_bytes(),
            write_evaluated(key_id, b"response"),
            write_login(key_id, key_id, b"response"),
            checkpoints.to_bytes(),
            json(&enrolment),
            json(&choice),
            json(&Problem { code: Code::Throttled, message: "wait".into(), retry_after: Some(9) }),
            json(&ClientStatus {
                tenant,
                evaluation_key: KeyUpload::NotNeeded,
                keys: KeyRing::new(key_id, vec![key_id], vec![]),
                suite: "linear".into(),
            }),
        ];
        Self { server, credentials, enrolment, signature, messages }
    }
}

fn decode(bytes: &[u8]) {
    let Samples { server, credentials, enrolment, signature, .. } = &*SAMPLES;
    if let Some(found) = Credentials::from_header(bytes) {
        assert!(found.to_header().as_bytes().eq_ignore_ascii_case(bytes));
        assert_eq!(found.verify(*server, ROUTE), found == *credentials);
    }
    let is_signed = verify_response(*server, b"auth", 200, b"body", bytes);
    assert_eq!(is_signed, bytes.eq_ignore_ascii_case(signature.as_bytes()));
    if let Ok(body) = EvaluateBody::from_bytes(bytes) {
        assert_eq!(body.to_bytes(), bytes);
    }
    if let Ok((key_id, response)) = read_evaluated(bytes) {
        assert_eq!(write_evaluated(key_id, response), bytes);
    }
    if let Ok((active, key_id, response)) = read_login(bytes) {
        assert_eq!(write_login(active, key_id, response), bytes);
    }
    if let Ok(checkpoints) = Checkpoints::from_bytes(bytes) {
        assert_eq!(checkpoints.to_bytes(), bytes);
    }
    if let Some(found) = decode_json::<Enrolment>(bytes) {
        assert_eq!(found.verify(*server, credentials.client), json(&found) == json(enrolment));
    }
    decode_json::<SuiteChoice>(bytes);
    decode_json::<ClientStatus>(bytes);
    decode_json::<Problem>(bytes);

    let Ok(text) = std::str::from_utf8(bytes) else { return };
    if let Ok(token) = text.parse::<Invitation>().map(|invitation| invitation.to_token()) {
        assert_eq!(token.parse::<Invitation>().unwrap().to_token(), token);
    }
    if let Ok(tenant) = text.parse::<Tenant>() {
        assert_eq!(tenant.as_str(), text);
    }
    if let Ok(id) = text.parse::<KeyId>() {
        assert!(id.to_string().eq_ignore_ascii_case(text));
    }
}

fn decode_json<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let value: T = serde_json::from_slice(bytes).ok()?;
    assert_eq!(json(&serde_json::from_slice::<T>(&json(&value)).unwrap()), json(&value));
    Some(value)
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap()
}

/// Each edit is an action, a place of two bytes, and a value.
fn edited(sample: &[u8], edits: &[u8]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for &[action, high, low, value] in edits.as_chunks().0 {
        let at = usize::from(u16::from_be_bytes([high, low])) % (bytes.len() + 1);
        match action % 4 {
            0 => bytes.truncate(at),
            1 if at < bytes.len() => bytes[at] = value,
            2 if at < bytes.len() => drop(bytes.remove(at)),
            _ => bytes.insert(at, value),
        }
    }
    bytes
}
