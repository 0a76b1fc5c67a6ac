//! The request relation's checker and proof.

use oprf_core::Request;
use oprf_core::prf::{self, Field};
use oprf_core::tfhe::{Anchor, EncryptedInput, InputOpening};

use super::*;
use crate::tfhe::circuits::request::RequestVariables;
use crate::{RequestStatement, RequestWitness};

const TAGS: [&[u8]; 3] = [b"alice", b"bob", b""];
const CONTEXT: &[u8] = b"context";

fn field(bytes: &[u8]) -> Field<'_> {
    Field::new("field", bytes).unwrap()
}

struct Client {
    anchor: Anchor,
    secrets: ClientSecrets,
    openings: Vec<InputOpening>,
    request: Request,
}

impl Client {
    fn honest(inputs: usize) -> Self {
        Self::new(inputs, SECRETS.clone(), |_| ())
    }

    /// The last input's opening is altered before it is encrypted.
    fn new(inputs: usize, secrets: ClientSecrets, alter: impl FnOnce(&mut InputOpening)) -> Self {
        let rng = &mut rng(1);
        let encode = |i: usize| prf::encode(field(TAGS[i % 3]), field(&i.to_le_bytes()));
        let mut openings: Vec<_> =
            (0..inputs).map(|i| InputOpening::new(&encode(i), rng)).collect();
        alter(openings.last_mut().unwrap());
        let encrypted = openings.iter().map(|o| EncryptedInput::new(&secrets, o, rng)).collect();
        let anchor = secrets.anchor([7; 32].into());
        let request = Request::from_tfhe(anchor.fingerprint, encrypted).unwrap();
        Self { anchor, secrets, openings, request }
    }

    /// The false input comes second, so that a verifier that stopped at the first would fail.
    fn altered(alter: impl FnOnce(&mut InputOpening)) -> Self {
        Self::new(2, SECRETS.clone(), alter)
    }

    fn statement(&self) -> RequestStatement<'_> {
        let tags: Vec<_> = (0..self.openings.len()).map(|i| field(TAGS[i % 3])).collect();
        RequestStatement::new(&self.anchor, &self.request, &tags, field(CONTEXT)).unwrap()
    }

    fn witness(&self) -> RequestWitness<'_> {
        RequestWitness::new(&self.secrets, &self.openings)
    }

    fn prove(&self) -> Result<Proof, Error> {
        Ligero.prove_request(&self.statement(), &self.witness(), &mut rng(2))
    }

    fn verify(&self, proof: &Proof) -> Result<(), Error> {
        Ligero.verify_request(&self.statement(), proof)
    }

    fn attempt(
        &self,
        cheat: impl FnOnce(&mut ligero::Prover, &RequestVariables),
    ) -> UncheckedProof {
        let (statement, variables) = (self.statement(), RequestVariables::new(self.openings.len()));
        let mut prover = variables.assign(&statement, &self.witness(), &mut rng(2));
        cheat(&mut prover, &variables);
        prover.attempt(|constraints| variables.constrain(&statement, constraints)).unwrap()
    }

    #[track_caller]
    fn assert_named(&self, condition: Condition, input: Option<usize>, message: &str) {
        let violation = self.statement().check(&self.witness()).unwrap_err();
        assert_eq!((violation.condition(), violation.input()), (condition, input));
        assert_eq!(self.prove(), Err(Error::ProvingFailed(message.into())));
    }

    #[track_caller]
    fn assert_caught(
        &self,
        family: &str,
        cheat: impl FnOnce(&mut ligero::Prover, &RequestVariables),
    ) {
        assert_refused(self.attempt(cheat), &[family], |proof| self.verify(proof));
    }
}

/// Where the encoding has the first parity trit with this value.
fn find_trit(opening: &InputOpening, pair: [u8; 2]) -> usize {
    (prf::INPUT_BITS..).step_by(2).find(|&at| opening.encoded[at..at + 2] == pair).unwrap()
}

#[test]
fn honest_requests_pass_the_checker_and_verify() {
    // Each count gives the code another dimension.
    for inputs in [1, 3, 16, 64, 99] {
        let client = Client::honest(inputs);
        let proof = client.prove().unwrap();
        assert_eq!(client.verify(&proof), Ok(()));
        assert_eq!(proof.as_bytes().len(), Ligero::request_proof_len(inputs));
    }
}

#[test]
fn noise_at_both_ends_of_its_range_verifies() {
    for noise in [-8, 7] {
        let client = Client::new(1, SECRETS.clone(), |opening| opening.noise.fill(noise));
        assert_eq!(client.verify(&client.prove().unwrap()), Ok(()));
    }
}

#[test]
fn every_input_has_parity_quotients_in_range() {
    for row in Client::honest(1).statement().parity_rows() {
        for sign in [-1, 1] {
            assert!(row.coefficients().iter().filter(|&&c| c == sign).count() < 189);
        }
    }
}

/// Clients and servers of different releases must agree, so a change here needs a new system id.
#[test]
fn the_proof_format_is_pinned() {
    assert_eq!(
        hash(&Client::honest(1).prove().unwrap()),
        "c18bb3d482e2d861019fd292cbd6681d0a81f8403aea232cdbebae8f04ee94f1"
    );
}

#[test]
fn the_manual_has_the_magnitudes() {
    assert_magnitudes_documented(&Client::honest(1).attempt(|_, _| ()));
}

#[test]
fn a_proof_is_refused_with_another_tag_key_context_or_request() {
    let client = Client::honest(2);
    let proof = client.prove().unwrap();
    let verify = |anchor: &Anchor, request: &Request, tags: [&[u8]; 2], context: &[u8]| {
        let statement = RequestStatement::new(anchor, request, &tags.map(field), field(context))?;
        Ligero.verify_request(&statement, &proof)
    };
    let Client { anchor, request, .. } = &client;
    let (tags, refused) = ([TAGS[0], TAGS[1]], Err(rejected(ligero::Error::Opening)));
    assert_eq!(verify(anchor, request, tags, CONTEXT), Ok(()));
    for tags in [[b"alice".as_slice(), b"eve"], [b"bob", b"alice"], [b"aliceb", b"ob"]] {
        assert_eq!(verify(anchor, request, tags, CONTEXT), refused);
    }
    assert_eq!(verify(anchor, request, tags, b""), refused);

    let other = Client::altered(|opening| opening.noise[0] ^= 1);
    assert_eq!(verify(anchor, &other.request, tags, CONTEXT), refused);

    // Another anchor under the same fingerprint.
    let mut bodies = anchor.bodies;
    bodies[127] ^= 1;
    for forged in [Anchor { bodies, ..*anchor }, Anchor { mask_seed: [9; 32], ..*anchor }] {
        assert_eq!(verify(&forged, request, tags, CONTEXT), refused);
    }

    // Another key with the same s0, to which the request is readdressed.
    let twin = SECRETS.anchor([8; 32].into());
    assert!(matches!(verify(&twin, request, tags, CONTEXT), Err(Error::WrongKey { .. })));
    let readdressed =
        Request::from_tfhe(twin.fingerprint, request.tfhe_inputs().unwrap().to_vec()).unwrap();
    assert_eq!(verify(&twin, &readdressed, tags, CONTEXT), refused);
}

#[test]
fn a_proof_is_refused_with_any_part_altered() {
    let client = Client::honest(1);
    assert_alterations_refused(&client.prove().unwrap(), |proof| client.verify(proof));
}

#[test]
fn a_secret_that_is_not_binary() {
    let secrets = secrets_with(Secret::Input, |bits| bits[5] = 2);
    let client = Client::new(1, secrets, |_| ());
    client.assert_named(Condition::Binary(Secret::Input), None, "the secret s0 is not binary");
    client.assert_caught(RANGES, |_, _| ());
}

#[test]
fn a_request_under_another_or_an_all_zero_secret() {
    let zero = secrets_with(Secret::Input, |bits| bits.fill(0));
    for secrets in [ClientSecrets::derive(&[2; 32]), zero] {
        let anchor = Client::honest(1).anchor;
        let client = Client { anchor, ..Client::new(1, secrets, |_| ()) };
        let message = "the key's anchor does not open to the secret s0";
        client.assert_named(Condition::Anchor, None, message);
        client.assert_caught(RANGES, |_, _| ());
        client.assert_caught("anchor", |prover, v| prover.truncate(v.anchor.noise));

        let client = Client { secrets: SECRETS.clone(), ..client };
        let message = "in input 0, the rows do not encrypt the encoding under s0";
        client.assert_named(Condition::Encryption, Some(0), message);
        client.assert_caught("encryption", |prover, v| prover.truncate(v.inputs[0].openings.noise));
    }
}

#[test]
fn noise_that_is_too_large() {
    for (row, noise) in [(0, 8), (prf::ENCODED_BITS - 1, -9), (300, 2048)] {
        let client = Client::altered(|opening| opening.noise[row] = noise);
        client.assert_named(Condition::InputNoise, Some(1), "in input 1, the noise is too large");
        client.assert_caught(RANGES, |_, _| ());
        client.assert_caught("encryption", |prover, v| prover.truncate(v.inputs[1].openings.noise));
    }
}

#[test]
fn an_encoding_that_is_not_binary() {
    // Adding 6 changes no ciphertext, which works modulo 2, and no parity, which works modulo 3.
    let client = Client::altered(|opening| opening.encoded[0] += 6);
    client.assert_named(Condition::InputBinary, Some(1), "in input 1, the encoding is not binary");
    client.assert_caught(RANGES, |_, _| ());
}

#[test]
fn the_pair_one_one() {
    // The pair stands for 3, which is 0 modulo 3, so the parity holds.
    let client = Client::altered(|opening| {
        let at = find_trit(opening, [0, 0]);
        opening.encoded[at..at + 2].fill(1);
    });
    let message = "in input 1, a parity trit is the pair (1, 1)";
    client.assert_named(Condition::TritPair, Some(1), message);
    client.assert_caught(RANGES, |_, _| ());
    client.assert_caught("trit pairs", |prover, v| prover.truncate(v.inputs[1].pair_sums));
}

#[test]
fn a_wrong_parity_trit() {
    let client = Client::altered(|opening| {
        let at = find_trit(opening, [1, 0]);
        opening.encoded[at] = 0;
    });
    client.assert_named(Condition::Parity, Some(1), "in input 1, a parity trit is wrong");
    client.assert_caught("parity", |_, _| ());
    client.assert_caught(RANGES, |prover, v| {
        for (trit, row) in client.statement().parity_rows().iter().enumerate() {
            let excess = row.excess(&client.openings[1].encoded).rem_euclid(3);
            prover.wrap(v.inputs[1].parity_quotients.at(trit), excess, 3);
        }
    });
}

#[test]
fn a_quotient_that_wraps_round_the_field() {
    let client = Client::altered(|opening| opening.noise[9] = 2048);
    client.assert_caught(RANGES, |prover, v| {
        let openings = v.inputs[1].openings;
        prover.set(openings.noise.at(9), 0);
        prover.wrap(openings.quotients.at(9), 2048, 8192);
    });
}

#[test]
fn a_witness_with_too_few_inputs() {
    let client = Client::honest(2);
    let witness = RequestWitness::new(&client.secrets, &client.openings[..1]);
    let violation = client.statement().check(&witness).unwrap_err();
    assert_eq!((violation.condition(), violation.input()), (Condition::Encryption, Some(1)));
}
