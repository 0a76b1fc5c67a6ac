//! Evaluation: cheap refusals first, then the queue, the charge, the proof and the work.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::extract::State;
use oprf_core::service::wire::{Code, EvaluateBody, proof_context, write_evaluated};
use oprf_core::{EvaluationKey, Request};
use oprf_zk::TrustClients;
use tokio::time::Instant;

use super::enrol::check_fingerprint;
use crate::service::http::caller::Caller;
use crate::service::http::refused::{Refused, or_busy};
use crate::service::keys::cache::Lease;
use crate::service::scheduling::workers::{Turn, acquire};
use crate::service::shared::{LOADED_KEY_BYTES, Shared};
use crate::service::store::{Charge, ClientRow, KeyStatus};
use crate::{LoadedKey, VerifiedKey, VerifiedRequest};

pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Caller { client, body }: Caller,
) -> Result<Vec<u8>, Refused> {
    body.check_len(EvaluateBody::MAX_LEN)?;
    check_key_status(&shared, client.key_status)?;
    let mut memory = shared.body_bytes.open(client.id);
    let bytes = body.read_within(EvaluateBody::MAX_LEN, &mut memory).await?;
    let EvaluateBody { key_id, tags, request } = EvaluateBody::from_bytes(&bytes)?;
    let request = Request::from_bytes(request)?;
    check_fingerprint(&client, request.key_fingerprint())?;
    if tags.len() != request.input_count() {
        return Err(Refused::new(Code::Malformed, "a request needs one tag for each input"));
    }

    let (folder, tenant) = (&shared.folder, &client.tenant);
    let key = shared.key_for(&client, key_id).await?;
    let counters = tags.iter().map(|tag| folder.root.tag_counter(tenant, tag));
    let charge = Charge::new(tenant.clone(), client.id, key.number(), counters);
    let tags = tags.iter().map(|tag| tenant.prf_tag(tag)).collect::<Result<Vec<_>, _>>()?;
    drop(bytes);
    if let Some(denial) = folder.store.preview(&charge, shared.limits()).await? {
        return Err(denial.into());
    }

    let place =
        shared.places.take_one(client.id).ok_or_else(|| Refused::busy("its queue is full"))?;
    // The key comes before the threads, here as everywhere, so neither waits on the other.
    let (loaded, turn) = or_busy(Instant::now() + shared.options.queue_timeout, async {
        let loaded = loaded_key(&shared, &client).await?;
        Ok::<_, Refused>((loaded, shared.workers.turn(usize::MAX).await))
    })
    .await??;
    // Charged as late as can be, so that whoever is turned away or leaves the queue pays nothing.
    // From here nothing is given back, not even for a bad proof.
    if let Some(denial) = folder.store.charge(&charge, shared.limits()).await? {
        return Err(denial.into());
    }

    let context = proof_context(folder.identity(), client.id, key_id);
    let (server, shared) = (key.for_tenant(tenant).server, shared.clone());
    turn.run(move |turn| {
        let _held = (place, memory);
        let loaded = loaded.get().expect("filled by loaded_key");
        let request = VerifiedRequest::new(request, loaded, &tags, &context, shared.verifier)?;
        let before_input = |done| {
            if done > 0 && !turn.is_abandoned() {
                turn.give_way();
            }
            if turn.is_abandoned() {
                return ControlFlow::Break(());
            }
            shared.metrics.evaluations.fetch_add(1, Relaxed);
            ControlFlow::Continue(())
        };
        let response =
            server.batch_blind_evaluate(loaded, &request, &mut rand::rng(), before_input)?;
        Ok(write_evaluated(key_id, &response.to_bytes()))
    })
    .await
}

fn check_key_status(shared: &Shared, status: KeyStatus) -> Result<(), Refused> {
    let cause = match status {
        _ if shared.accepts(status) => return Ok(()),
        KeyStatus::Missing => "the server does not have this client's evaluation key",
        _ => "this client was enrolled without a checked key proof, and the server now wants one",
    };
    let remedy = "run `dmoprf client init --dir DIR` on the same folder, with no invitation";
    Err(Refused::new(Code::KeyNeeded, format!("{cause}. To enrol again, {remedy}")))
}

/// The client's key from the cache, loaded from the store if need be.
async fn loaded_key(shared: &Shared, client: &ClientRow) -> Result<Lease<LoadedKey>, Refused> {
    let lease = shared.cache.lease(client.fingerprint).await;
    if lease.get().is_some() {
        return Ok(lease);
    }
    let only_load = acquire(&shared.key_loading, 1).await;
    if lease.get().is_some() {
        return Ok(lease);
    }
    let bytes = shared.folder.store.evaluation_key(client.id).await?;
    if bytes.is_empty() {
        return Err(Refused::revoked());
    }
    let (slot, client) = (lease.clone(), client.clone());
    let load = move |_: &mut Turn| {
        let _only_load = only_load;
        // The fingerprint shows that this is the key that was checked at enrolment.
        let key = EvaluationKey::from_bytes(&bytes)
            .and_then(|key| check_fingerprint(&client, key.fingerprint()).map(|()| key))
            .and_then(|key| VerifiedKey::new(key, &TrustClients))
            .map_err(|cause| Refused::internal(format_args!("client {}: {cause}", client.id)))?;
        drop(bytes);
        let loaded = slot.get_or_init(|| key.load());
        debug_assert!(loaded.memory() <= LOADED_KEY_BYTES);
        Ok(())
    };
    shared.workers.turn(usize::MAX).await.run(load).await?;
    shared.metrics.key_loads.fetch_add(1, Relaxed);
    Ok(lease)
}
