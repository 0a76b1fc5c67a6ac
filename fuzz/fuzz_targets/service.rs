//! Feeds the decoders of the service's headers, bodies and tokens. None may panic, whatever decodes
//! must encode to what decodes alike, and nothing altered may pass a signature.
//!
//! Most of them are too long to find by chance, so an input can also be read as edits to a sample.

#![no_main]

use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use chacha20::ChaCha20Rng;
use libfuzzer_sys::fuzz_target;
use oprf_core::pads::{Issued, Pad, PadId, Receipt, Stem, Update};
use oprf_core::rand_core::SeedableRng;
use oprf_core::service::wire::{
    ClientStatus, Code, Credentials, Enrolment, EvaluateBody, KeyUpload, Opener, PadCall, PadEntry,
    PadRequest, Problem, ReceiptBody, Signer, Spent, SuiteChoice, read_evaluated, read_login,
    verify_response, write_evaluated, write_login,
};
use oprf_core::service::{
    Checkpoints, Grant, Invitation, KeyId, KeyRing, Right, ServerIdentity, Tenant,
};
use oprf_core::verifiable::PublicKey;
use serde::Serialize;
use serde::de::DeserializeOwned;

const ROUTE: &str = "POST /v1/login";
const ROOT: [u8; 32] = [3; 32];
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
    release: Vec<u8>,
    released: Vec<u8>,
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
        let (release, _) = release();
        let pad = Pad { bytes: vec![5; 23].into(), check: [6; 12] };
        let released = PadRequest::from_bytes(&release).unwrap().seal(key_id, &[pad], rng);
        let issue = PadCall::Issue(vec![pad_id().stem]).to_request(credentials.client, None, rng);
        let receipt = Receipt([8; 32]);
        let messages = vec![
            release.clone(),
            released.clone(),
            issue.unwrap().0,
            grant().to_token().as_bytes().into(),
            ReceiptBody { key_id, pad: pad_id(), request_id: [7; 16], receipt }.to_bytes(),
            credentials.to_header().into(),
            signature.clone().into(),
            invitation.to_token().as_bytes().into(),
            EvaluateBody { key_id, tags: vec![b"alice", b""], request: b"request" }.to_bytes(),
            write_evaluated(key_id, b"response"),
            write_login(key_id, key_id, b"response"),
            checkpoints.to_bytes(),
            PublicKey::from([0xab; 32]).to_string().into(),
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
        Self { server, credentials, enrolment, signature, release, released, messages }
    }
}

fn pad_id() -> PadId {
    PadId { stem: Stem::new([4; 32], 23).unwrap(), nonce: [5; 8] }
}

fn grant() -> Grant {
    Grant::derive(&ROOT, &"shop".parse().unwrap(), Right::Unwrap, KEY_ID.into(), 60)
}

/// The same request each time, since an opener serves once.
fn release() -> (Vec<u8>, Opener) {
    let call = PadCall::Granted(Right::Unwrap, KEY_ID.into(), vec![pad_id()]);
    call.to_request([9; 32].into(), Some(&grant()), &mut ChaCha20Rng::seed_from_u64(1)).unwrap()
}

fn decode_pads(bytes: &[u8]) {
    if let Ok(request) = PadRequest::from_bytes(bytes)
        && matches!(request.call, PadCall::Granted(..))
    {
        let verdict =
            request.check_grant(&ROOT, grant().tenant(), [9; 32].into(), KEY_ID.into(), UNIX_EPOCH);
        assert_eq!(verdict.is_ok(), bytes == SAMPLES.release);
    }
    // Anything shorter ends within ML-KEM's ciphertext, and a key is slow to make.
    if bytes.len() > 1000 {
        assert_eq!(release().1.open::<Pad>(bytes).is_ok(), bytes == SAMPLES.released);
    }
    let _ = Issued::read(&mut &bytes[..], 23);
    let _ = Update::read(&mut &bytes[..], 23);
    if let Ok(receipt) = ReceiptBody::from_bytes(bytes) {
        assert_eq!(receipt.to_bytes(), bytes);
    }
    if let Ok((spent, _)) = Spent::split_off(bytes) {
        assert_eq!(spent.to_byte(), bytes[0]);
    }
}

fn decode(bytes: &[u8]) {
    decode_pads(bytes);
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
    if let Ok(token) = text.parse::<Grant>().map(|grant| grant.to_token()) {
        assert_eq!(token.parse::<Grant>().unwrap().to_token(), token);
    }
    if let Ok(tenant) = text.parse::<Tenant>() {
        assert_eq!(tenant.as_str(), text);
    }
    if let Ok(id) = text.parse::<KeyId>() {
        assert!(id.to_string().eq_ignore_ascii_case(text));
    }
    if let Ok(key) = text.parse::<PublicKey>() {
        assert!(key.to_string().eq_ignore_ascii_case(text));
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
