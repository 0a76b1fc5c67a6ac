//! Enrolment: a small request spends the invitation, and only then may the key be uploaded.
//!
//! Either step can be repeated, so an interrupted client starts again from the top.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use oprf_core::service::wire::{ClientStatus, Code, Enrolment, KeyUpload};
use oprf_core::{Error, EvaluationKey};
use tokio::time::{Instant, sleep};

use crate::VerifiedKey;
use crate::service::http::caller::{Caller, Signed};
use crate::service::http::refused::{Refused, json, or_busy};
use crate::service::scheduling::workers::acquire;
use crate::service::shared::Shared;
use crate::service::store::{ClientRow, KeyStatus};

/// All that a stranger can make the server read.
const MAX_ENROLMENT_LEN: usize = 1024;
const MAX_KEY_LEN: usize = EvaluationKey::encoded_len(1 << 20);

pub(super) async fn spend_invitation(
    State(shared): State<Arc<Shared>>,
    Signed { credentials, body }: Signed,
) -> Result<Response, Refused> {
    let enrolment: Enrolment = serde_json::from_slice(&body.read(MAX_ENROLMENT_LEN).await?)
        .map_err(|_| Refused::new(Code::Malformed, "the body is not an enrolment"))?;
    if !enrolment.verify(shared.folder.identity(), credentials.client) {
        let message = "the invitation's signature is not for this server, client and key";
        return Err(Refused::new(Code::BadInvitation, message));
    }
    let client = shared.admit(&credentials, Some(&enrolment)).await?;
    check_fingerprint(&client, enrolment.fingerprint.into())?;
    describe(&shared, client).await
}

pub(super) async fn status(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
) -> Result<Response, Refused> {
    caller.body.read(0).await?;
    describe(&shared, caller.client).await
}

pub(super) async fn upload_key(
    State(shared): State<Arc<Shared>>,
    Caller { mut client, body }: Caller,
) -> Result<Response, Refused> {
    body.check_len(MAX_KEY_LEN)?;
    // The fingerprint is fixed, so a second upload could change nothing.
    if shared.accepts(client.key_status) {
        return describe(&shared, client).await;
    }
    let deadline = || Instant::now() + shared.options.queue_timeout;
    let places = or_busy(deadline(), async {
        // A client that was killed and run again may find its last upload still being checked.
        loop {
            match shared.uploaders.take_one(client.id) {
                Some(own) => break (own, acquire(&shared.uploads, 1).await),
                None => sleep(Duration::from_millis(100)).await,
            }
        }
    })
    .await?;
    let bytes = body.read(MAX_KEY_LEN).await?;

    let (only_verification, turn) = or_busy(deadline(), async {
        let only_verification = acquire(&shared.key_verification, 1).await;
        // Half of the threads stay free for logins.
        (only_verification, shared.workers.turn(shared.options.threads.get() / 2).await)
    })
    .await?;
    let (verifier, expected) = (shared.verifier, client.clone());
    let verify = move |_: &mut _| {
        let _only_verification = only_verification;
        let key = EvaluationKey::from_bytes(&bytes)?;
        check_fingerprint(&expected, key.fingerprint())?;
        VerifiedKey::new(key, verifier)?;
        Ok((bytes, places))
    };
    let (bytes, _places) = turn.run(verify).await?;

    client.key_status =
        if shared.options.trust_clients { KeyStatus::Unproved } else { KeyStatus::Proved };
    if !shared.folder.store.put_evaluation_key(client.id, &bytes, client.key_status).await? {
        return Err(Refused::revoked());
    }
    tracing::info!(client = %client.id, tenant = %client.tenant, "enrolled");
    describe(&shared, client).await
}

pub(super) fn check_fingerprint(
    client: &ClientRow,
    found: oprf_core::Fingerprint,
) -> Result<(), Error> {
    let expected = client.fingerprint.into();
    if found == expected { Ok(()) } else { Err(Error::WrongKey { expected, found }) }
}

async fn describe(shared: &Shared, client: ClientRow) -> Result<Response, Refused> {
    let evaluation_key = match client.key_status {
        status if shared.accepts(status) => KeyUpload::Ready,
        KeyStatus::Missing => KeyUpload::Missing,
        _ => KeyUpload::Unproved,
    };
    let keys = shared.folder.key_ring(&client.tenant).await?;
    Ok(json(&ClientStatus { tenant: client.tenant, evaluation_key, keys, suite: None }))
}
