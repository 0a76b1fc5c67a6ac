//! What the released crates re-export from other crates, which cargo-semver-checks cannot see.

use oprf_client::checkpoints::{Checkpoints as _, VerifiedCheckpoints as _};
use oprf_client::opaque::{KeyId as _, Tenant as _, opaque_ke as _};
use oprf_core::rand_core as _;
use oprf_transcipher::rand_core as _;

mod client {
    use oprf_client::http::{
        ClientId, InvalidValue, Invitation, KeyId, KeyRing, KeyState, MAX_TAG_LEN, ServerIdentity,
        Tenant,
    };
    use oprf_client::{
        Error, EvaluationKey, Fingerprint, Ligero, MAX_BATCH, MAX_INPUT_LEN, NoProof, Output, Proof,
        ProofSystemId, Prover, Request, Response, rand_core,
    };
}

mod server {
    use oprf_server::service::{
        ClientId, InvalidValue, Invitation, KeyId, KeyRing, KeyState, MAX_TAG_LEN, ServerIdentity,
        Tenant,
    };
    use oprf_server::{
        Error, EvaluationKey, Fingerprint, Ligero, MAX_BATCH, MAX_INPUT_LEN, Output, Proof,
        ProofSystemId, Request, Response, TrustClients, Verifier, rand_core,
    };
}

mod zk {
    use oprf_zk::{Error, Proof, ProofSystemId, rand_core};
}
