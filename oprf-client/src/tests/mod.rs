//! What the unit tests of several modules share: one client, and real blind evaluations for it.

use std::sync::LazyLock;

use oprf_server::{
    LinearServer, LoadedKey, OprfServer, TrustClients, VerifiedKey, VerifiedLinearRequest,
    VerifiedRequest,
};

use crate::{NoProof, OprfClient, Request, Response, Suite};

pub(crate) static CLIENT: LazyLock<OprfClient> =
    LazyLock::new(|| OprfClient::new_from_seed(&[9; 32]));

static KEY: LazyLock<LoadedKey> = LazyLock::new(|| {
    let key = CLIENT.evaluation_key(&NoProof, &mut rand::rng()).unwrap();
    VerifiedKey::new(key, &TrustClients).unwrap().load()
});

/// Evaluates every input of `request`, of either suite, under `tag`.
pub(crate) fn blind_evaluate(seed: &[u8; 32], tag: &[u8], request: &Request) -> Response {
    let tags = vec![tag; request.input_count()];
    if request.suite() == Suite::Linear {
        let request = VerifiedLinearRequest::new(request.clone(), &tags, b"", &TrustClients);
        let server = LinearServer::new_from_seed(seed);
        return server.blind_evaluate(&request.unwrap(), &mut rand::rng()).unwrap();
    }
    let request = VerifiedRequest::new(request.clone(), &KEY, &tags, b"", &TrustClients).unwrap();
    OprfServer::new_from_seed(seed).blind_evaluate(&KEY, &request, &mut rand::rng()).unwrap()
}
