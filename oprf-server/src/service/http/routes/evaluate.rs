//! Evaluation: cheap refusals first, then the queue, the charge, the proof and the work.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::State;
use oprf_core::Request;
use oprf_core::service::KeyId;
use oprf_core::service::wire::{
    Code, EvaluateBody, Spent, proof_context, write_evaluated, write_login,
};

use crate::service::http::caller::{Caller, Unpaid};
use crate::service::http::refused::Refused;
use crate::service::http::ticket::Ticket;
use crate::service::scheduling::quota::Held;
use crate::service::shared::Shared;
use crate::service::suites::{self, Evaluation};

/// Whether the server proves that it evaluated honestly.
enum Proving {
    On,
    Off,
}

pub(super) async fn evaluate(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Bytes, Refused> {
    let write = |_, key_id, response: &[u8]| write_evaluated(key_id, response);
    let answer = answer(&shared, caller, &mut ticket, Proving::Off, write).await;
    ticket.close(answer).await
}

/// An evaluation with the server's proof.
pub(super) async fn verifiable(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Bytes, Refused> {
    let write = |_, key_id, response: &[u8]| write_evaluated(key_id, response);
    let answer = answer(&shared, caller, &mut ticket, Proving::On, write).await;
    ticket.close(answer).await
}

/// An evaluation whose answer also names the active key.
pub(super) async fn login(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Bytes, Refused> {
    let active = caller.ring.active()?.id(&caller.client.tenant);
    let write = |_, key_id, response: &[u8]| write_login(active, key_id, response);
    let answer = answer(&shared, caller, &mut ticket, Proving::Off, write).await;
    ticket.close(answer).await
}

/// A login whose answer also says what its tag has spent, and which a receipt can give back.
pub(super) async fn counted_login(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Bytes, Refused> {
    let active = caller.ring.active()?.id(&caller.client.tenant);
    let write = |spent: Spent, key_id, response: &[u8]| {
        [&[spent.to_byte()], &write_login(active, key_id, response)[..]].concat()
    };
    ticket.count();
    let answer = answer(&shared, caller, &mut ticket, Proving::Off, write).await;
    ticket.close(answer).await
}

async fn answer(
    shared: &Arc<Shared>,
    Caller { client, ring, body }: Caller,
    ticket: &mut Ticket,
    proving: Proving,
    write: impl FnOnce(Spent, KeyId, &[u8]) -> Vec<u8>,
) -> Result<Bytes, Refused> {
    let (bytes, memory) =
        body.read_within(EvaluateBody::MAX_LEN, &shared.memory, client.id).await?;
    let EvaluateBody { key_id, tags, request } = EvaluateBody::from_bytes(&bytes)?;
    let request = Request::from_bytes(request)?;
    suites::check(shared, &client, &request)?;
    if tags.len() != request.input_count() {
        return Err(Refused::new(Code::Malformed, "a request needs one tag for each input"));
    }

    let folder = &shared.folder;
    let tenant = &client.tenant;
    let key = ticket.use_key(&ring, tenant, key_id)?;
    let counters = tags.iter().map(|tag| folder.roots.tag_counter(tenant, tag)).collect();
    let tags = tags.iter().map(|tag| tenant.prf_tag(tag)).collect::<Result<_, _>>()?;
    drop(bytes);
    let charge = ticket.quote(key.number(), counters).await?;

    let context = proof_context(folder.identity(), client.id, key_id);
    let evaluation =
        Evaluation { server: key.for_tenant(tenant).server, request, tags, context, memory };
    let pay = ticket.pay(&charge);
    let (response, memory) = match proving {
        Proving::On => suites::verifiable::evaluate(shared, &client, evaluation, pay).await?,
        Proving::Off => suites::evaluate(shared, &client, evaluation, pay).await?,
    };
    Ok(Bytes::from_owner(Unsent {
        bytes: write(ticket.spent(), key_id, &response),
        _memory: memory,
    }))
}

/// An answer that keeps its request's share of the memory quota until it has been sent.
struct Unsent {
    bytes: Vec<u8>,
    _memory: Held,
}

impl AsRef<[u8]> for Unsent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
