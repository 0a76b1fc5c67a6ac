//! A server that has its client's trust, and answers however a test tells it to.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use oprf_client::Request;
use oprf_core::service::wire::{self, Credentials, EvaluateBody, Signer, route};
use oprf_core::service::{Checkpoints, ServerIdentity, Tenant};
use oprf_server::verifiable::{PublicKey, VerifiableServer};
use oprf_server::{Ligero, LinearServer, VerifiedLinearRequest};
use tokio::runtime::Runtime;

use super::harness::{Client, Server};
use super::renewal::saved;
use crate::support::{Run, dmoprf};

const IDENTITY: [u8; 32] = [5; 32];
const TENANT: &str = "shop";

/// How one evaluation is answered.
#[derive(Clone, Copy)]
pub(crate) enum Conduct {
    /// Honestly, under the key whose seed is this byte throughout.
    Key(u8),
    /// Under key 1, and then the body is changed.
    Altered(fn(&mut Vec<u8>)),
    /// Under key 1, with an ordinary response.
    Unproved,
    /// As a server that lacks the route.
    Old,
}

pub(crate) struct Cheat {
    pub(crate) client: Client,
    script: Arc<Mutex<Script>>,
    _runtime: Runtime,
    _scratch: Server,
}

struct Script {
    /// The last one stays.
    conduct: Vec<Conduct>,
    paths: Vec<String>,
}

impl Cheat {
    /// It begins honestly, under key 1.
    pub(crate) fn start() -> Self {
        let scratch = Server::start(&[]);
        let client = scratch.enrol(TENANT);
        let script = Script { conduct: vec![Conduct::Key(1)], paths: Vec::new() };
        let script = Arc::new(Mutex::new(script));
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(answer).with_state(script.clone());
        runtime.spawn(axum::serve(listener, router).into_future());

        let mut folder = saved(&client);
        folder["settings"]["identity"] = identity().to_string().into();
        folder["settings"]["server"] = url.into();
        fs::write(format!("{}/client.json", client.dir), folder.to_string()).unwrap();
        Self { client, script, _runtime: runtime, _scratch: scratch }
    }

    /// For its next evaluations, in order.
    pub(crate) fn will(&self, conduct: &[Conduct]) {
        self.script.lock().unwrap().conduct = conduct.into();
    }

    /// The paths that were asked for so far.
    pub(crate) fn paths(&self) -> Vec<String> {
        self.script.lock().unwrap().paths.clone()
    }

    /// Runs `client eval` under the tag `alice`.
    pub(crate) fn eval(&self, options: &[&str], stdin: &str) -> Run {
        let eval = ["client", "eval", "--tag", "alice", "--dir", &self.client.dir];
        dmoprf(&[&eval, options].concat(), stdin)
    }

    pub(crate) fn public_key(seed_byte: u8) -> PublicKey {
        VerifiableServer::new_from_seed(&[seed_byte; 32]).public_key(&prf_tag()).unwrap()
    }
}

fn identity() -> ServerIdentity {
    Signer::from_seed(&IDENTITY).public_key().into()
}

fn tenant() -> Tenant {
    TENANT.parse().unwrap()
}

fn prf_tag() -> Vec<u8> {
    tenant().prf_tag(b"alice").unwrap()
}

async fn answer(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let conduct = {
        let Script { conduct, paths } = &mut *script.lock().unwrap();
        paths.push(uri.path().into());
        if conduct.len() > 1 { conduct.remove(0) } else { conduct[0] }
    };
    let auth = headers[wire::AUTH_HEADER].as_bytes();
    let (status, reply) = match conduct {
        Conduct::Old if uri.path() == route::EVALUATE_VERIFIABLE => {
            (StatusCode::NOT_FOUND, br#"{"code": "unknown_route", "message": "no"}"#.into())
        }
        _ => (StatusCode::OK, reply(conduct, uri.path(), auth, &body)),
    };
    let signature = Signer::from_seed(&IDENTITY).sign_response(auth, status.as_u16(), &reply);
    (status, [(wire::SIGNATURE_HEADER, signature)], reply)
}

fn reply(conduct: Conduct, path: &str, auth: &[u8], body: &[u8]) -> Vec<u8> {
    let seed = [if let Conduct::Key(byte) = conduct { byte } else { 1 }; 32];
    let prf = LinearServer::new_from_seed(&seed);
    if path == route::CHECKPOINTS {
        let key_id = (*body.first_chunk::<8>().unwrap()).into();
        let evaluate = |input: &[u8]| prf.evaluate(&prf_tag(), input);
        let checkpoints = Checkpoints::publish(&IDENTITY, &tenant(), key_id, b"alice", evaluate);
        return checkpoints.unwrap().to_bytes();
    }
    let EvaluateBody { key_id, tags, request } = EvaluateBody::from_bytes(body).unwrap();
    let client = Credentials::from_header(auth).unwrap().client;
    let context = wire::proof_context(identity(), client, key_id);
    let request = Request::from_bytes(request).unwrap();
    let tags = vec![prf_tag(); tags.len()];
    let request = VerifiedLinearRequest::new(request, &tags, &context, &Ligero).unwrap();
    let rng = &mut rand::rng();
    let response = if path == route::EVALUATE || matches!(conduct, Conduct::Unproved) {
        prf.blind_evaluate(&request, rng).unwrap().to_bytes()
    } else {
        VerifiableServer::new_from_seed(&seed).blind_evaluate(&request, rng).unwrap().to_bytes()
    };
    let mut reply = wire::write_evaluated(key_id, &response);
    if let Conduct::Altered(alter) = conduct {
        alter(&mut reply);
    }
    reply
}
