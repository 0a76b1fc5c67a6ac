//! The fixtures are what users may have stored. They must open in every later version, and nothing
//! near them may be taken for them.

use oprf_client::Suite;

use super::*;

const STATE: &[u8] = include_bytes!("fixtures/blind-state-v1.bin");
const REQUEST: &[u8] = include_bytes!("fixtures/request-v1.bin");
const RESPONSE: &[u8] = include_bytes!("fixtures/response-v1.bin");

const TAG: &[u8] = b"alice";
const CONTEXT: &[u8] = b"login";

type Recode = fn(&[u8]) -> Result<Vec<u8>, Error>;

const FORMATS: [(&str, &[u8], Recode); 3] = [
    ("blind state", STATE, |bytes| Ok(BlindState::from_bytes(bytes)?.to_bytes().to_vec())),
    ("request", REQUEST, |bytes| Ok(Request::from_bytes(bytes)?.to_bytes())),
    ("response", RESPONSE, |bytes| Ok(Response::from_bytes(bytes)?.to_bytes())),
];

fn verify(request: &[u8]) -> Result<VerifiedLinearRequest, Error> {
    VerifiedLinearRequest::new(Request::from_bytes(request)?, &[TAG], CONTEXT, &Ligero)
}

fn finalize(response: &[u8]) -> Result<oprf_client::Output, Error> {
    linear::finalize(&BlindState::from_bytes(STATE)?, &Response::from_bytes(response)?)
}

fn altered(bytes: &[u8], at: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= 1 << (at % 8);
    bytes
}

#[test]
fn stored_values_still_complete_their_round() {
    let expected = server().evaluate(TAG, b"correct horse battery staple");
    assert_eq!(finalize(RESPONSE), expected);
    let response = server().blind_evaluate(&verify(REQUEST).unwrap(), &mut rand::rng()).unwrap();
    assert_eq!(finalize(&response.to_bytes()), expected);
    assert_eq!((REQUEST.len(), RESPONSE.len()), (83_400, 74_367));
    assert_eq!(Suite::Linear.request_len(1, Ligero::linear_proof_len(1)), REQUEST.len());
}

#[test]
fn bytes_and_serde_round_trip() {
    for (_, bytes, recode) in FORMATS {
        assert!(recode(bytes).unwrap() == bytes);
    }
    let json = serde_json::to_string(&[STATE, REQUEST, RESPONSE].map(hex::encode)).unwrap();
    let values: (BlindState, Request, Response) = serde_json::from_str(&json).unwrap();
    assert!(serde_json::to_string(&values).unwrap() == json);
    assert_eq!(
        format!("{:?} {:?}", values.0, server()),
        "BlindState([redacted]) LinearServer([redacted])"
    );
}

#[test]
fn every_prefix_and_an_extension_is_refused() {
    for (what, bytes, recode) in FORMATS {
        for len in 0..bytes.len() {
            assert_eq!(recode(&bytes[..len]), Err(Error::Truncated { what }));
        }
        for extra in [1, 2, 74_325] {
            let longer = [bytes, &vec![0; extra]].concat();
            assert_eq!(recode(&longer), Err(Error::TrailingBytes { what, extra }));
        }
    }
}

#[test]
fn a_count_out_of_range_or_another_suite_is_named() {
    for ((what, bytes, recode), count_at) in FORMATS.into_iter().zip([40, 8, 40]) {
        let with = |at: usize, value: u16| {
            recode(&[&bytes[..at], &value.to_be_bytes(), &bytes[at + 2..]].concat())
        };
        for count in [0, 257, 65_535] {
            assert_eq!(with(count_at, count), Err(Error::BatchSize { count: count.into() }));
        }
        assert_eq!(with(6, 3), Err(Error::UnsupportedSuite { what, suite: 3 }));
        assert!(with(6, 1).is_err());
    }
}

#[test]
fn every_altered_byte_of_a_state_is_refused() {
    assert!((0..STATE.len()).all(|at| BlindState::from_bytes(&altered(STATE, at)).is_err()));
}

/// The proof's own tests alter each byte of the proof.
#[test]
fn every_altered_byte_of_a_request_is_refused() {
    let proof_at = REQUEST.len() - Ligero::linear_proof_len(1);
    for at in (0..proof_at).chain((proof_at..REQUEST.len()).step_by(997)) {
        assert!(verify(&altered(REQUEST, at)).is_err(), "byte {at}");
    }
}

#[test]
fn an_altered_response_is_refused_unless_a_ciphertext_changed() {
    let (ciphertexts, right) = (42..RESPONSE.len() - 21, finalize(RESPONSE).unwrap());
    for at in 0..ciphertexts.start {
        assert!(finalize(&altered(RESPONSE, at)).is_err(), "byte {at}");
    }
    let wrong = ciphertexts
        .clone()
        .step_by(23)
        .filter(|&at| finalize(&altered(RESPONSE, at)).unwrap() != right);
    assert!(wrong.count() > 100);

    // G_out·ρ ends a reply. Whether it decodes depends on its own bytes alone.
    for at in ciphertexts.end..RESPONSE.len() {
        for byte in (0..=255).filter(|&byte| byte != RESPONSE[at]) {
            let result = finalize(&[&RESPONSE[..at], &[byte], &RESPONSE[at + 1..]].concat());
            let valid = byte & byte >> 1 & 0x55 == 0 && (at + 1 < RESPONSE.len() || byte < 4);
            match result {
                Ok(output) => assert!(valid && output != right),
                Err(error) => assert!(!valid && matches!(error, Error::Damaged { .. })),
            }
        }
    }
}

#[test]
fn whatever_decrypts_gives_an_output() {
    let rng = &mut StdRng::seed_from_u64(3);
    for _ in 0..50 {
        let mut response = RESPONSE.to_vec();
        rng.fill(&mut response[42..RESPONSE.len() - 21]);
        assert!(finalize(&response).is_ok());
    }
}
