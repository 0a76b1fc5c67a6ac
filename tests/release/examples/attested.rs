//! Plugs another proof system into the hooks: `cargo run --example attested`.
//!
//! Here the client's secrets live in a device that the server trusts, such as a hardware module. The
//! device runs the relations' checkers and vouches for the statement with a 32-byte MAC. That is
//! sound only while clients cannot get at the device's key.
//!
//! A zero-knowledge system takes the same steps. It binds `statement.digest()`, and builds its
//! circuit from the conditions and rows in `oprf_zk::relation` where this one calls `check`.

use oprf_client::OprfClient;
use oprf_server::{OprfServer, VerifiedKey, VerifiedRequest};
use oprf_zk::rand_core::CryptoRng;
use oprf_zk::{Error, Proof, ProofSystemId, Prover, Verifier};
use oprf_zk::{KeyStatement, KeyWitness, RequestStatement, RequestWitness};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

/// Numbers from 0x8000 on are free for other systems.
const ATTESTATION: ProofSystemId = ProofSystemId(0x8001);

/// The key that the device and the server share.
struct Attestation(Zeroizing<[u8; 32]>);

impl Attestation {
    /// A keyed hash is a MAC here, since every message has the same length.
    fn mac(&self, digest: [u8; 32]) -> Vec<u8> {
        Sha256::new_with_prefix(self.0.as_slice()).chain_update(digest).finalize().to_vec()
    }

    fn verify(&self, digest: [u8; 32], proof: &Proof) -> Result<(), Error> {
        if proof.bytes_for(ATTESTATION)?.ct_eq(&self.mac(digest)).into() {
            Ok(())
        } else {
            Err(Error::ProofRejected("the device did not vouch for this".into()))
        }
    }
}

impl Prover for Attestation {
    fn prove_key(
        &self,
        statement: &KeyStatement<'_>,
        witness: &KeyWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        statement.check(witness)?;
        Proof::new(ATTESTATION, self.mac(statement.digest()))
    }

    fn prove_request(
        &self,
        statement: &RequestStatement<'_>,
        witness: &RequestWitness<'_>,
        _: &mut dyn CryptoRng,
    ) -> Result<Proof, Error> {
        statement.check(witness)?;
        Proof::new(ATTESTATION, self.mac(statement.digest()))
    }
}

impl Verifier for Attestation {
    fn verify_key(&self, statement: &KeyStatement<'_>, proof: &Proof) -> Result<(), Error> {
        self.verify(statement.digest(), proof)
    }

    fn verify_request(&self, statement: &RequestStatement<'_>, proof: &Proof) -> Result<(), Error> {
        self.verify(statement.digest(), proof)
    }
}

fn main() -> Result<(), Error> {
    let rng = &mut rand::rng();
    let attestation = Attestation(Zeroizing::new(rand::random()));
    let (client, server) = (OprfClient::new(rng), OprfServer::new(rng));
    let key = VerifiedKey::new(client.evaluation_key(&attestation, rng)?, &attestation)?.load();

    let (state, request) = client.blind(b"alice", b"a password", b"login", &attestation, rng)?;
    println!("the request's proof has {} bytes", request.proof().as_bytes().len());

    let verify = |tag: &[u8], verifier: &dyn Verifier| {
        VerifiedRequest::new(request.clone(), &key, &[tag], b"login", verifier)
    };
    let refusal = verify(b"bob", &attestation).expect_err("the proof binds the tag");
    println!("under another tag: {refusal}");
    let refusal = verify(b"alice", &oprf_zk::Ligero).expect_err("the proof names its system");
    println!("before another verifier: {refusal}");

    let response = server.blind_evaluate(&key, &verify(b"alice", &attestation)?, rng)?;
    assert_eq!(client.finalize(&state, &response)?, server.evaluate(b"alice", b"a password")?);
    println!("under its own tag: evaluated, and the output is the server's");
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
