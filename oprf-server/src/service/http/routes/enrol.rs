//! Enrolment: a small request spends the invitation, and only then may a key be uploaded.
//!
//! Every step can be repeated, so an interrupted client starts again from the top.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use oprf_core::Suite;
use oprf_core::service::wire::{ClientStatus, Code, Enrolment, SuiteChoice};

use crate::service::http::caller::{Caller, Signed};
use crate::service::http::refused::{Refused, json};
use crate::service::http::ticket::Ticket;
use crate::service::keys::key_ring::UnsealedKeys;
use crate::service::shared::Shared;
use crate::service::store::{Admitted, ClientRow, Rejection};
use crate::service::suites::{self, tfhe};

/// All that a stranger can make the server read.
const MAX_JSON_LEN: usize = 1024;

pub(super) async fn spend_invitation(
    shared: Arc<Shared>,
    Signed { credentials, body }: Signed,
    suite: Suite,
) -> Result<Response, Refused> {
    let body = body.read(MAX_JSON_LEN).await?;
    suites::check_served(&shared, suite)?;
    let enrolment: Enrolment = serde_json::from_slice(&body)
        .map_err(|_| Refused::new(Code::Malformed, "the body is not an enrolment"))?;
    if !enrolment.verify(shared.folder.identity(), credentials.client) {
        let message = "the invitation's signature is not for this server, client and key";
        return Err(Refused::new(Code::BadInvitation, message));
    }
    let choice = enrolment.choice(suite).ok_or_else(|| {
        Refused::new(Code::Malformed, format!("the enrolment is not for the {suite} suite"))
    })?;

    let store = &shared.folder.store;
    let mut admission = store.admit(&credentials).await?;
    if matches!(admission, Err(Rejection::Unknown)) {
        // Only the holder of a live invitation gets as far as a write.
        match store.admit_invited(&credentials, &enrolment.invitation).await? {
            Ok(terms) => {
                store.enrol(credentials.client, enrolment.invitation, choice, terms).await?
            }
            Err(Rejection::Unknown) => {}
            Err(rejection) => return Err(rejection.into()),
        }
        admission = store.admit(&credentials).await?;
    }
    let admitted = admission.map_err(|rejection| match rejection {
        Rejection::Unknown => Refused::new(
            Code::BadInvitation,
            "the invitation is used, expired or cancelled: get another from `dmoprf server invite`",
        ),
        rejection => rejection.into(),
    })?;
    let ticket = Ticket::new(&shared, &credentials, &admitted)?;
    let Admitted { client, keys, .. } = ticket.close(Ok(admitted)).await?;
    suites::check_enrolled_as(&client, choice)?;
    describe(&shared, client, &shared.folder.unseal(&keys)?).await
}

pub(super) async fn status(
    State(shared): State<Arc<Shared>>,
    Caller { client, ring, body }: Caller,
) -> Result<Response, Refused> {
    body.read(0).await?;
    report(&shared, client, &ring)
}

pub(super) async fn change_suite(
    State(shared): State<Arc<Shared>>,
    Caller { client, ring, body }: Caller,
) -> Result<Response, Refused> {
    let choice: SuiteChoice =
        serde_json::from_slice(&body.read(MAX_JSON_LEN).await?).map_err(|_| {
            Refused::new(Code::Malformed, "the body names no suite that this server has")
        })?;
    suites::check_served(&shared, choice.suite())?;
    let store = &shared.folder.store;
    store.set_suite(client.id, choice).await?;
    if choice != suites::choice_of(&client) {
        tracing::info!(client = %client.id, suite = %choice.suite(), "changed suite or key");
    }
    let client = store.session().await?.served_client(client.id).await?;
    describe(&shared, client.ok_or_else(Refused::revoked)?, &ring).await
}

pub(super) async fn upload_key(
    State(shared): State<Arc<Shared>>,
    Caller { mut client, ring, body }: Caller,
) -> Result<Response, Refused> {
    suites::check_served(&shared, Suite::Tfhe)?;
    tfhe::receive_key(&shared, &mut client, body).await?;
    report(&shared, client, &ring)
}

/// The client's status, with its stored key checked. That reads the whole key, so a plain request
/// for the status goes without.
async fn describe(
    shared: &Shared,
    mut client: ClientRow,
    ring: &UnsealedKeys,
) -> Result<Response, Refused> {
    tfhe::check_stored_key(shared, &mut client).await?;
    report(shared, client, ring)
}

fn report(shared: &Shared, client: ClientRow, ring: &UnsealedKeys) -> Result<Response, Refused> {
    Ok(json(&ClientStatus {
        evaluation_key: suites::key_upload(shared, &client),
        keys: ring.seen_by(&client.tenant)?,
        suite: client.suite.to_string(),
        tenant: client.tenant,
    }))
}
