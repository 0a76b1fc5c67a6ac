//! Requests written byte by byte from `docs/http-api.md`, without the project's own encoders.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::SystemTime;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use oprf_client::{NoProof, OprfClient};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::harness::{Client, PATIENCE, Server};

pub(super) const EVALUATE: &str = "POST /v1/evaluate";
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
            oprf: OprfClient::from_bytes(&bytes(&file["oprf_key"])).unwrap(),
        }
    }

    pub(super) fn head(&self, route: &str, body: &[u8]) -> Head {
        self.head_with(route, body.len() as u64, &Sha256::digest(body), now())
    }

    pub(super) fn head_with(&self, route: &str, len: u64, hash: &[u8], time: u64) -> Head {
        let (id, nonce) = (self.signing_key.verifying_key(), rand::random::<[u8; 16]>());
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
        let query = |tag: &&str| (frame(&[self.tenant.as_bytes(), tag.as_bytes()]), "input");
        let queries: Vec<_> = tags.iter().map(query).collect();
        let (_, request) =
            self.oprf.batch_blind(&queries, b"", &NoProof, &mut rand::rng()).unwrap();
        let sized = |bytes: &[u8]| [&(bytes.len() as u64).to_be_bytes(), bytes].concat();
        let mut body = [&self.key_id[..], &(tags.len() as u64).to_be_bytes()].concat();
        body.extend(tags.iter().flat_map(|tag| sized(tag.as_bytes())));
        body.extend(sized(&request.to_bytes()));
        body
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

impl Head {
    pub(super) fn send(&self, server: &Server, body: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.write_all(&[self.text.as_bytes(), body].concat()).unwrap();
        stream
    }

    pub(super) fn call(&self, server: &Server, body: &[u8]) -> Answer {
        self.answer(self.send(server, body))
    }

    /// Reads the answer, and checks the server's signature on it.
    pub(super) fn answer(&self, stream: TcpStream) -> Answer {
        let answer = Answer::read(stream);
        let signature = hex::decode(answer.header("dmoprf-signature")).unwrap();
        let (auth, body) = (Sha256::digest(&self.auth), Sha256::digest(&answer.body));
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
    pub(super) fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("an answer");
        let head = String::from_utf8(bytes[..end].to_vec()).unwrap();
        Self { status: head[9..12].parse().unwrap(), head, body: bytes[end + 4..].to_vec() }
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
