//! `client eval --checkpoints`, against the real server and one whose key changes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::IntoResponse;
use oprf_client::Request;
use oprf_core::service::wire::{self, EvaluateBody, Signer, route};
use oprf_core::service::{Checkpoints, ServerIdentity, Tenant};
use oprf_server::{LinearServer, TrustClients, VerifiedLinearRequest};
use serde_json::Value;

use super::{TENANT, deployment};
use crate::support::dmoprf;

const EVAL: [&str; 6] = ["client", "eval", "--tag", "alice", "--checkpoints", "1"];
const IDENTITY: [u8; 32] = [5; 32];

fn only_pin(client_dir: &str) -> PathBuf {
    let pins = fs::read_dir(Path::new(client_dir).join("checkpoints")).unwrap();
    let [pin] = pins.collect::<Vec<_>>().try_into().unwrap();
    pin.unwrap().path()
}

#[test]
fn an_honest_server_passes_and_is_asked_for_its_checkpoints_once() {
    let (server, client) = deployment(&["--rate", "2/h", "--client-rate", "3/h"]);
    assert_eq!(client.run(&server, &EVAL, "pw").success(), server.plain(TENANT, "alice", "pw"));
    // The checkpoint counted as an input.
    client.run(&server, &EVAL, "pw").fails(3, "/h");
    assert_eq!(server.metric(r#"requests_total{route="/v1/checkpoints",outcome="ok"}"#), 1);

    // Fetching took the last of the client's rate.
    client
        .run(&server, &["client", "eval", "--tag", "bob", "--checkpoints", "1"], "pw")
        .fails(3, "client");

    let pin = only_pin(&client.dir);
    let mut bytes = fs::read(&pin).unwrap();
    bytes[100] ^= 1;
    fs::write(&pin, bytes).unwrap();
    client.run(&server, &EVAL, "pw").fails(4, "delete it to trust the server afresh");
    client
        .run(&server, &[&EVAL[..], &["--key-id", "0000000000000000"]].concat(), "pw")
        .fails(4, "unknown key");
}

/// Signs as the pinned server, and answers under whichever PRF key it is told to.
struct Cheat {
    seed_byte: AtomicU8,
}

async fn answer(
    State(cheat): State<Arc<Cheat>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let prf = LinearServer::new_from_seed(&[cheat.seed_byte.load(Relaxed); 32]);
    let tenant: Tenant = TENANT.parse().unwrap();
    let tag = tenant.prf_tag(b"alice").unwrap();
    let reply = if uri.path() == route::CHECKPOINTS {
        let key_id = (*body.first_chunk::<8>().unwrap()).into();
        let evaluate = |input: &[u8]| prf.evaluate(&tag, input);
        Checkpoints::publish(&IDENTITY, &tenant, key_id, b"alice", evaluate).unwrap().to_bytes()
    } else {
        let EvaluateBody { key_id, request, .. } = EvaluateBody::from_bytes(&body).unwrap();
        let request = Request::from_bytes(request).unwrap();
        let request = VerifiedLinearRequest::new(request, &[&tag; 2], b"", &TrustClients).unwrap();
        let response = prf.blind_evaluate(&request, &mut rand::rng()).unwrap();
        wire::write_evaluated(key_id, &response.to_bytes())
    };
    let auth = headers[wire::AUTH_HEADER].as_bytes();
    (
        [(wire::SIGNATURE_HEADER, Signer::from_seed(&IDENTITY).sign_response(auth, 200, &reply))],
        reply,
    )
}

#[test]
fn a_server_that_changes_its_key_fails_the_pinned_checkpoints() {
    let (_scratch, client) = deployment(&[]);
    let file = Path::new(&client.dir).join("client.json");
    let mut folder: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    let identity = ServerIdentity::from(Signer::from_seed(&IDENTITY).public_key());
    folder["settings"]["identity"] = identity.to_string().into();
    fs::write(&file, folder.to_string()).unwrap();

    let cheat = Arc::new(Cheat { seed_byte: 1.into() });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(
        axum::serve(listener, axum::Router::new().fallback(answer).with_state(cheat.clone()))
            .into_future(),
    );

    let eval = || dmoprf(&[&EVAL[..], &["--dir", &client.dir, "--server", &url]].concat(), "pw");
    eval().success();
    let pinned = fs::read(only_pin(&client.dir)).unwrap();
    cheat.seed_byte.store(2, Relaxed);
    let refused = eval();
    refused.fails(4, "failed the spot check");
    assert_eq!(refused.stdout, "");
    assert_eq!(fs::read(only_pin(&client.dir)).unwrap(), pinned);
}
