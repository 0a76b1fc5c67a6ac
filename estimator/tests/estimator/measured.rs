//! Estimates against real keys and messages. The evaluator's own tests compare the noise.

use std::sync::LazyLock;

use oprf_core::prf::{self, Field, TagKey};
use oprf_core::tfhe::{ClientSecrets, EncryptedInput, InputOpening, KeyPart};
use oprf_core::{EvaluationKey, Request, Response};
use oprf_estimator::{Options, Preset};
use oprf_kernel::Backend;
use oprf_tfhe_evaluator::{Coins, Evaluator};
use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::{assert_figures, assert_near, report};

static SECRETS: LazyLock<ClientSecrets> = LazyLock::new(|| ClientSecrets::derive(&[7; 32]));
static KEY: LazyLock<EvaluationKey> = LazyLock::new(|| SECRETS.evaluation_key());
static EVALUATOR: LazyLock<Evaluator> = LazyLock::new(|| Evaluator::new(&KEY, Backend::detect()));

#[test]
fn estimated_bytes_equal_encoded_bytes() {
    let rng = &mut StdRng::seed_from_u64(1);
    let tag = Field::new("tag", b"").unwrap();
    let input = EncryptedInput::new(&SECRETS, &InputOpening::new(&prf::encode(tag, tag), rng), rng);
    let tag_key = TagKey::derive(&[9; 32], tag);
    let output = EVALUATOR.evaluate(&tag_key, &input, Coins::random(rng));
    let request = |inputs| {
        let request = Request::from_tfhe(KEY.fingerprint(), vec![input.clone(); inputs]);
        request.unwrap().to_bytes().len() as f64
    };
    let response = |inputs| {
        let response = Response::from_tfhe([0; 32], vec![output.clone(); inputs]);
        response.unwrap().to_bytes().len() as f64
    };
    let parts = |parts: &[KeyPart]| parts.iter().map(|part| part.encoded_len() as f64).sum();

    for batch in [1, 7, oprf_core::MAX_BATCH] {
        assert_figures(
            &report(Preset::Tfhe, &[], Options::new().with_batch(batch as u64)),
            &[
                ("wire.request_bytes", request(1)),
                ("wire.batch_request_bytes", request(batch)),
                ("wire.response_bytes", response(1)),
                ("wire.batch_response_bytes", response(batch)),
                ("wire.key_bytes", KEY.to_bytes().len() as f64),
                ("wire.anchor_bytes", parts(&[KeyPart::Anchor])),
                ("wire.mod2_key_bytes", parts(&[KeyPart::Mod2Bootstrap, KeyPart::Mod2Public])),
                ("wire.key_switch_key_bytes", parts(&[KeyPart::KeySwitch])),
                ("wire.mod3_key_bytes", parts(&[KeyPart::Mod3Bootstrap, KeyPart::Mod3Public])),
                ("wire.packing_key_bytes", parts(&[KeyPart::Packing])),
            ],
        );
    }
}

#[test]
fn estimated_memory_is_that_of_a_loaded_key_but_for_padding() {
    let report = report(Preset::Tfhe, &[], Options::new());
    let memory = EVALUATOR.memory() as f64;
    assert_near(&report, "memory.loaded_key_bytes", memory, memory / 100.0);
}
