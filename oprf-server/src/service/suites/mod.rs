//! What the routes do differently in each suite.

mod linear;
pub(crate) mod tfhe;
pub(crate) mod verifiable;

use std::ops::ControlFlow;
use std::sync::Arc;

use oprf_core::service::wire::{Code, KeyUpload, SuiteChoice};
use oprf_core::{Request, Suite};

use super::ClientState;
use super::http::refused::Refused;
use super::scheduling::quota::Held;
use super::scheduling::workers::Turn;
use super::shared::Shared;
use super::store::{ClientRow, KeyStatus};
use crate::OprfServer;

/// A request that has passed every check but its proof.
pub(crate) struct Evaluation {
    pub(crate) server: OprfServer,
    pub(crate) request: Request,
    pub(crate) tags: Vec<Vec<u8>>,
    pub(crate) context: [u8; 32],
    pub(crate) memory: Held,
}

/// Refuses whatever belongs to a suite that the operator has turned off.
pub(crate) fn check_served(shared: &Shared, suite: Suite) -> Result<(), Refused> {
    let served = &shared.options.suites;
    if served.contains(&suite) {
        return Ok(());
    }
    let message = format!(
        "this server has the {suite} suite turned off: change the client to the {} suite, which \
         gives the same outputs",
        served[0]
    );
    Err(Refused::new(Code::SuiteOff, message))
}

/// Refuses a request that this client cannot have evaluated.
///
/// A linear request needs nothing that the store holds. So any client may send one, and one that
/// went over to that suite still works after the restoration of an earlier backup.
pub(crate) fn check(shared: &Shared, client: &ClientRow, request: &Request) -> Result<(), Refused> {
    check_served(shared, request.suite())?;
    match request.suite() {
        Suite::Tfhe => tfhe::check(shared, client, request),
        Suite::Linear => Ok(()),
    }
}

/// Gives the encoded response, and the memory that is still held for it.
///
/// `pay` charges the rate limits. It is awaited as late as can be, so that a request that is turned
/// away or leaves the queue costs nothing, but before the proof is verified.
pub(crate) async fn evaluate(
    shared: &Arc<Shared>,
    client: &ClientRow,
    evaluation: Evaluation,
    pay: impl Future<Output = Result<(), Refused>>,
) -> Result<(Vec<u8>, Held), Refused> {
    match evaluation.request.suite() {
        Suite::Tfhe => tfhe::evaluate(shared, client, evaluation, pay).await,
        Suite::Linear => linear::evaluate(shared, client, evaluation, pay).await,
    }
}

pub(crate) fn choice_of(client: &ClientRow) -> SuiteChoice {
    match client.suite {
        Suite::Tfhe => SuiteChoice::Tfhe { fingerprint: client.fingerprint },
        Suite::Linear => SuiteChoice::Linear,
    }
}

/// Checks an enrolment against the client's row, which an earlier one may have made.
pub(crate) fn check_enrolled_as(client: &ClientRow, choice: SuiteChoice) -> Result<(), Refused> {
    match choice {
        SuiteChoice::Tfhe { fingerprint } => tfhe::check_key_is_own(client, fingerprint.into()),
        SuiteChoice::Linear => Ok(()),
    }
}

pub(crate) fn key_upload(shared: &Shared, client: &ClientRow) -> KeyUpload {
    match (client.suite, client.key_status) {
        (Suite::Tfhe, status) if tfhe::accepts(shared, status) => KeyUpload::Ready,
        (Suite::Tfhe, KeyStatus::Missing) => KeyUpload::Missing,
        (Suite::Tfhe, _) => KeyUpload::Unproved,
        (Suite::Linear, _) => KeyUpload::NotNeeded,
    }
}

pub(crate) fn client_state(client: &ClientRow) -> ClientState {
    match (client.suite, client.key_status) {
        _ if client.revoked => ClientState::Revoked,
        _ if !client.is_authentic => ClientState::Forged,
        (Suite::Tfhe, KeyStatus::Missing) => ClientState::Pending,
        (Suite::Tfhe, KeyStatus::Unproved) => ClientState::Unproved,
        (Suite::Tfhe, KeyStatus::Proved) => ClientState::Proved,
        (Suite::Linear, _) => ClientState::Ready,
    }
}

/// Lets waiting requests in between a batch's inputs, and stops it if its caller has left.
fn before_input(shared: &Shared, turn: &mut Turn, done: usize) -> ControlFlow<()> {
    if done > 0 && !turn.is_abandoned() {
        turn.give_way();
    }
    if turn.is_abandoned() {
        return ControlFlow::Break(());
    }
    shared.metrics.evaluations.inc();
    ControlFlow::Continue(())
}
