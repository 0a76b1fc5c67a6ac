//! The client and server libraries together, through their public API.

mod encodings;
mod rounds;

use std::sync::LazyLock;

use oprf_client::{BlindState, EvaluationKey, NoProof, OprfClient, Request};
use oprf_server::{LoadedKey, OprfServer, TrustClients, VerifiedKey, VerifiedRequest};

static SERVER: LazyLock<OprfServer> =
    LazyLock::new(|| OprfServer::new_from_seed(&std::array::from_fn(|index| index as u8)));
static CLIENT: LazyLock<OprfClient> = LazyLock::new(|| OprfClient::new_from_seed(&[0xc1; 32]));
static KEY: LazyLock<EvaluationKey> =
    LazyLock::new(|| CLIENT.evaluation_key(&NoProof, &mut rand::rng()).unwrap());
static LOADED: LazyLock<LoadedKey> = LazyLock::new(|| load(KEY.clone()));

fn load(key: EvaluationKey) -> LoadedKey {
    VerifiedKey::new(key, &TrustClients).unwrap().load()
}

fn blind(queries: &[(&str, &str)]) -> (BlindState, Request) {
    CLIENT.batch_blind(queries, b"", &NoProof, &mut rand::rng()).unwrap()
}

fn trust(request: Request, tags: &[&str]) -> VerifiedRequest {
    VerifiedRequest::new(request, &LOADED, tags, b"", &TrustClients).unwrap()
}
