//! Requests written byte by byte from `docs/spec/http-api.md`, without the project's own encoders.

use std::borrow::Borrow;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::SystemTime;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use oprf_client::{BlindState, Ligero, NoProof, OprfClient, Prover, Response, Suite, linear};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::harness::{Client, PATIENCE, Server};

pub(super) const EVALUATE: &str = "POST /v1/evaluate";
pub(super) const LOGIN: &str = "POST /v1/login";
pub(super) const CHANGE_SUITE: &str = "PUT /v1/client/suite";
pub(super) const STATUS: &str = "GET /v1/client";
pub(super) const UPLOAD: &str = "PUT /v1/client/key";

/// The contents of a client's folder.
#[derive(Clone)]
pub(super) struct RawClient {
    pub(super) signing_key: SigningKey,
    pub(super) server: [u8; 32],
    pub(super) key_id: Vec<u8>,
    pub(super) tenant: String,
    pub(super) oprf: OprfClient,
    /// That of its evaluations.
    pub(super) suite: Suite,
}

/// A request's line and headers.
pub(super) struct Head {
    pub(super) text: String,
    auth: String,
    server: [u8; 32],
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) head: String,
    pub(super) body: Vec<u8>,
}

pub(super) fn frame(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().flat_map(|part| [&(part.len() as u16).to_be_bytes(), *part].concat()).collect()
}

pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

impl RawClient {
    pub(super) fn open(client: &Client) -> Self {
        let file = std::fs::read(format!("{}/client.json", client.dir)).unwrap();
        let file: Value = serde_json::from_slice(&file).unwrap();
        let bytes = |value: &Value| hex::decode(value.as_str().unwrap_or_default()).unwrap();
        let settings = &file["settings"];
        Self {
            signing_key: bytes(&file["signing_key"])[..].try_into().unwrap(),
            server: bytes(&settings["identity"]).try_into().unwrap(),
            key_id: bytes(&settings["key_id"]),
            tenant: settings["tenant"].as_str().unwrap().into(),
            oprf: match file.get("oprf_key") {
                Some(key) => OprfClient::from_bytes(&bytes(key)).unwrap(),
                None => OprfClient::new(&mut rand::rng()),
            },
            suite: file["suite"].as_str().unwrap().parse().unwrap(),
        }
    }

    /// Enrols a new client of `tenant` for the linear suite.
    pub(super) fn linear(server: &Server, tenant: &str) -> Self {
        Self::invited(server, &server.invite(tenant))
    }

    pub(super) fn invited(server: &Server, token: &str) -> Self {
        let (mut client, enrolment) = Self::before_enrolment(token, [0; 32]);
        let status = client.call(server, "POST /v1/enrol/linear", &enrolment);
        status.succeeds();
        client.key_id = hex::decode(status.json()["keys"]["active"].as_str().unwrap()).unwrap();
        client
    }

    /// A new linear client, and the body that enrols it.
    pub(super) fn before_enrolment(token: &str, fingerprint: [u8; 32]) -> (Self, Vec<u8>) {
        let [_, tenant, bytes] = token.split(':').collect::<Vec<_>>()[..] else { panic!() };
        let bytes = hex::decode(bytes).unwrap();
        let client = Self {
            signing_key: SigningKey::from_bytes(&rand::random()),
            server: bytes[..32].try_into().unwrap(),
            key_id: Vec::new(),
            tenant: tenant.into(),
            oprf: OprfClient::new(&mut rand::rng()),
            suite: Suite::Linear,
        };
        let invitation = SigningKey::try_from(&bytes[32..64]).unwrap();
        let id = client.id();
        let signed = frame(&[b"dmoprf-v1 enrolment", &client.server, &id, &fingerprint]);
        let enrolment = serde_json::json!({
            "invitation": hex::encode(invitation.verifying_key()),
            "fingerprint": hex::encode(fingerprint),
            "signature": hex::encode(invitation.sign(&Sha256::digest(signed)).to_bytes()),
        });
        (client, enrolment.to_string().into())
    }

    pub(super) fn id(&self) -> [u8; 32] {
        self.signing_key.verifying_key().to_bytes()
    }

    pub(super) fn head(&self, route: &str, body: &[u8]) -> Head {
        self.head_with(route, body.len() as u64, &Sha256::digest(body), now())
    }

    pub(super) fn head_with(&self, route: &str, len: u64, hash: &[u8], time: u64) -> Head {
        self.head_with_nonce(route, len, hash, time, rand::random())
    }

    pub(super) fn head_with_nonce(
        &self,
        route: &str,
        len: u64,
        hash: &[u8],
        time: u64,
        nonce: [u8; 16],
    ) -> Head {
        let id = self.signing_key.verifying_key();
        let fields = [id.as_ref(), &time.to_be_bytes(), &nonce, &len.to_be_bytes(), hash].concat();
        let signed = frame(&[b"dmoprf-v1 http request", &self.server, route.as_bytes(), &fields]);
        let signature = self.signing_key.sign(&Sha256::digest(signed)).to_bytes();
        let auth = hex::encode([&fields[..], &signature].concat());
        let len = len.min(1 << 40);
        let text = format!(
            "{route} HTTP/1.1\r\nHost: test\r\nContent-Length: {len}\r\nDmoprf-Auth: {auth}\r\n\r\n"
        );
        Head { text, auth, server: self.server }
    }

    /// The body of an evaluation without a proof, with one input for each tag.
    pub(super) fn evaluation(&self, tags: &[&str]) -> Vec<u8> {
        self.blind(tags, &NoProof).1
    }

    /// The same with `prover`'s proof. Every input is "input".
    pub(super) fn blind(&self, tags: &[&str], prover: &dyn Prover) -> (BlindState, Vec<u8>) {
        self.blind_inputs(
            &tags.iter().map(|tag| (tag.as_bytes(), &b"input"[..])).collect::<Vec<_>>(),
            prover,
        )
    }

    /// The same for any tags and inputs.
    pub(super) fn blind_inputs(
        &self,
        inputs: &[(&[u8], &[u8])],
        prover: &dyn Prover,
    ) -> (BlindState, Vec<u8>) {
        let queries =
            inputs.iter().map(|&(tag, input)| (frame(&[self.tenant.as_bytes(), tag]), input));
        let queries = queries.collect::<Vec<_>>();
        let rng = &mut rand::rng();
        let context = frame(&[b"dmoprf-v1 proof context", &self.server, &self.id(), &self.key_id]);
        let context = Sha256::digest(context);
        let (state, request) = match self.suite {
            Suite::Tfhe => self.oprf.batch_blind(&queries, &context, prover, rng).unwrap(),
            Suite::Linear => linear::batch_blind(&queries, &context, prover, rng).unwrap(),
        };
        let sized = |bytes: &[u8]| [&(bytes.len() as u64).to_be_bytes(), bytes].concat();
        let mut body = [&self.key_id[..], &(inputs.len() as u64).to_be_bytes()].concat();
        body.extend(inputs.iter().flat_map(|(tag, _)| sized(tag)));
        body.extend(sized(&request.to_bytes()));
        (state, body)
    }

    /// A linear login with its proof. Gives the active key's id, and the output as it is printed.
    pub(super) fn login(&self, server: &Server, tag: &str) -> (String, String) {
        let (state, body) = self.blind(&[tag], &Ligero);
        let answer = self.call(server, LOGIN, &body);
        answer.succeeds();
        assert_eq!(answer.body[8..16], self.key_id);
        (hex::encode(&answer.body[..8]), outputs(&state, &answer.body[16..]).remove(0))
    }

    pub(super) fn call(&self, server: &Server, route: &str, body: &[u8]) -> Answer {
        self.head(route, body).call(server, body)
    }

    /// Sends an evaluation, and leaves its answer unread.
    pub(super) fn begin(&self, server: &Server, tags: &[&str]) -> (Head, TcpStream) {
        let body = self.evaluation(tags);
        let head = self.head(EVALUATE, &body);
        let stream = head.send(server, &body);
        (head, stream)
    }

    pub(super) fn evaluate(&self, server: &Server, tags: &[&str]) -> Answer {
        self.call(server, EVALUATE, &self.evaluation(tags))
    }
}

/// The outputs in a linear response, which is behind its length, as they are printed.
pub(super) fn outputs(state: &BlindState, sized: &[u8]) -> Vec<String> {
    assert_eq!(sized[..8], (sized.len() as u64 - 8).to_be_bytes());
    let outputs = linear::batch_finalize(state, &Response::from_bytes(&sized[8..]).unwrap());
    outputs.unwrap().iter().map(|output| hex::encode(output) + "\n").collect()
}

impl Head {
    pub(super) fn nonce(&self) -> [u8; 16] {
        hex::FromHex::from_hex(&self.auth[80..112]).unwrap()
    }

    pub(super) fn request_id(&self) -> Vec<u8> {
        let auth = hex::decode(&self.auth).unwrap();
        let fields =
            [b"dmoprf-v1 request id", &auth[..32], &auth[32..40], &auth[40..56], &auth[64..96]];
        Sha256::digest(frame(&fields))[..16].into()
    }

    pub(super) fn send(&self, server: &Server, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.write_all(&[self.text.as_bytes(), body].concat()).unwrap();
        stream
    }

    pub(super) fn call(&self, server: &Server, body: &[u8]) -> Answer {
        self.answer(self.send(server, body))
    }

    /// Reads the answer, and checks the server's signature on it.
    pub(super) fn answer(&self, stream: impl Borrow<TcpStream>) -> Answer {
        let answer = Answer::read(stream);
        let signature = hex::decode(answer.header("dmoprf-signature")).unwrap();
        let auth = Sha256::digest(&self.auth);
        let body = Sha256::digest(&answer.body);
        let signed =
            frame(&[b"dmoprf-v1 http response", &auth, &answer.status.to_be_bytes(), &body]);
        VerifyingKey::from_bytes(&self.server)
            .unwrap()
            .verify_strict(&Sha256::digest(signed), &Signature::from_slice(&signature).unwrap())
            .unwrap();
        answer
    }
}

impl Answer {
    pub(super) fn read(stream: impl Borrow<TcpStream>) -> Self {
        stream.borrow().set_read_timeout(Some(PATIENCE)).unwrap();
        Self::try_read(stream.borrow()).expect("an answer")
    }

    /// `None` if the connection ends first.
    pub(super) fn try_read(stream: impl Read) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            reader.read_line(&mut head).ok().filter(|&len| len > 0)?;
        }
        head.truncate(head.len() - 4);
        let mut answer = Self { status: head[9..12].parse().unwrap(), head, body: Vec::new() };
        answer.body = vec![0; answer.header("content-length").parse().unwrap()];
        reader.read_exact(&mut answer.body).ok().map(|()| answer)
    }

    /// Empty if there is none.
    pub(super) fn header(&self, name: &str) -> &str {
        let prefix = format!("{name}: ");
        self.head.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap_or_default()
    }

    pub(super) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    #[track_caller]
    pub(super) fn succeeds(&self) {
        assert_eq!(self.status, 200, "{}", self.json());
    }

    #[track_caller]
    pub(super) fn refuses(&self, status: u16, code: &str) {
        let problem = self.json();
        assert_eq!((self.status, problem["code"].as_str()), (status, Some(code)), "{problem}");
    }
}
