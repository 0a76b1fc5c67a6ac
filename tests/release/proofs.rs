//! Proof system 1.

use oprf_client::{BlindState, Error, EvaluationKey, Ligero, Request};
use oprf_server::{OprfServer, VerifiedKey, VerifiedRequest};
use oprf_zk::ligero::{self, Constraints, Integers, Layout, Product, Verifier};

use crate::stores::oprf_client;
use crate::{read, uploaded_key};

const QUERIES: [(&str, &str); 2] = [("alice", "a password"), ("bob", "another")];

#[test]
fn a_key_and_a_request_still_verify_and_finish_their_round() {
    let key = EvaluationKey::from_bytes(&uploaded_key()).unwrap();
    let key = VerifiedKey::new(key, &Ligero).unwrap().load();

    let request = Request::from_bytes(&read("request.bin")).unwrap();
    assert_eq!(request.to_bytes(), read("request.bin"));
    let tags = QUERIES.map(|(tag, _)| tag);
    let verify = |context| VerifiedRequest::new(request.clone(), &key, &tags, context, &Ligero);
    assert!(matches!(verify(b"another"), Err(Error::ProofRejected(_))));

    let server = OprfServer::new_from_seed(&[7; 32]);
    let response = server.blind_evaluate(&key, &verify(b"release").unwrap(), &mut rand::rng());
    let state = BlindState::from_bytes(&read("blind-state.bin")).unwrap();
    let outputs = oprf_client("sqlite/proved").batch_finalize(&state, &response.unwrap()).unwrap();
    let plain = |(tag, input): (&str, &str)| server.evaluate(tag.as_bytes(), input.as_bytes());
    assert_eq!(outputs, QUERIES.map(|query| plain(query).unwrap()));
}

/// Two factors of a number and, in a second phase, the first one times a challenge.
struct Factors {
    layout: Layout,
    factors: Integers,
    product: Product,
    scaled: Integers,
}

impl Factors {
    fn new() -> Self {
        let mut layout = Layout::new();
        let (factors, product) = (layout.integers(2, 2, 16), layout.products(1).at(0));
        layout.next_phase();
        let scaled = layout.integers(1, 0, 25);
        Self { layout, factors, product, scaled }
    }

    fn constrain(
        &self,
        constraints: &mut Constraints,
        number: i64,
        challenge: u8,
    ) -> Result<(), ligero::Error> {
        let (left, right) = (self.factors.at(0), self.factors.at(1));
        let product = constraints.multiply("factors", self.product, left, right);
        constraints.equation("number").plus(1, product).equals(number)?;
        let scaled = constraints.equation("scaled").plus(challenge.into(), left);
        scaled.plus(-1, self.scaled.at(0)).equals(0)
    }
}

#[test]
fn a_proof_of_a_users_own_statement_still_verifies() {
    let (statement, proof) = (Factors::new(), read("factors-proof.bin"));
    let verify = |number| {
        let mut verifier = Verifier::new(&statement.layout, b"factors", &proof)?;
        let challenge = verifier.next_phase()[0];
        verifier.finish(|constraints| statement.constrain(constraints, number, challenge))
    };
    assert_eq!(verify(60_491), Ok(()));
    assert!(verify(60_493).is_err());
}
