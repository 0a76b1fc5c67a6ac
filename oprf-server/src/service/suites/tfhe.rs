//! The TFHE suite: about a second for each input, under an evaluation key that is uploaded, stored
//! and loaded.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::wire::Code;
use oprf_core::{Error, EvaluationKey, Fingerprint, Request, Suite};
use oprf_zk::TrustClients;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, sleep};

use super::{Evaluation, before_input};
use crate::service::http::body::UnreadBody;
use crate::service::http::refused::{Refused, or_busy};
use crate::service::keys::cache::Lease;
use crate::service::keys::evaluation_keys::LOADED_KEY_BYTES;
use crate::service::scheduling::quota::Held;
use crate::service::scheduling::workers::{Turn, acquire};
use crate::service::shared::Shared;
use crate::service::store::{ClientRow, KeyStatus};
use crate::{LoadedKey, VerifiedKey, VerifiedRequest};

const MAX_KEY_LEN: usize = EvaluationKey::encoded_len(1 << 20);

/// Whether this service evaluates with a key in that state.
pub(super) fn accepts(shared: &Shared, key: KeyStatus) -> bool {
    key == KeyStatus::Proved || key == KeyStatus::Unproved && shared.options.trust_clients
}

pub(super) fn check(shared: &Shared, client: &ClientRow, request: &Request) -> Result<(), Refused> {
    let fingerprint = own_key(client)?;
    match client.key_status {
        status if accepts(shared, status) => Ok(request.check_key(fingerprint)?),
        KeyStatus::Missing => Err(key_missing()),
        _ => Err(key_needed(
            "this client was enrolled without a checked key proof, and the server now wants one",
        )),
    }
}

pub(super) fn check_key_is_own(client: &ClientRow, found: Fingerprint) -> Result<(), Refused> {
    let expected = own_key(client)?;
    if found == expected { Ok(()) } else { Err(Error::WrongKey { expected, found }.into()) }
}

pub(super) async fn evaluate(
    shared: &Arc<Shared>,
    client: &ClientRow,
    Evaluation { server, request, tags, context, memory }: Evaluation,
    pay: impl Future<Output = Result<(), Refused>>,
) -> Result<(Vec<u8>, Held), Refused> {
    let place = shared.long_work.place(client.id)?;
    // Always take the key first and the threads second, so that two requests cannot deadlock.
    let (loaded, turn) = or_busy(deadline(shared), async {
        let loaded = loaded_key(shared, client).await?;
        Ok::<_, Refused>((loaded, shared.long_work.workers.turn(usize::MAX).await))
    })
    .await??;
    pay.await?;

    let shared = shared.clone();
    turn.run_in_pool(move |turn| {
        let _place = place;
        let loaded = loaded.get().expect("filled by loaded_key");
        let request = VerifiedRequest::new(request, loaded, &tags, &context, shared.verifier)?;
        let progress = |done| before_input(&shared, turn, done);
        let response = server.batch_blind_evaluate(loaded, &request, &mut rand::rng(), progress)?;
        Ok((response.to_bytes(), memory))
    })
    .await
}

/// Verifies and stores the key in `body`, unless the client has one that will do.
pub(crate) async fn receive_key(
    shared: &Shared,
    client: &mut ClientRow,
    body: UnreadBody,
) -> Result<(), Refused> {
    body.check_len(MAX_KEY_LEN)?;
    let fingerprint = own_key(client)?;
    check_stored_key(shared, client).await?;
    // The fingerprint is the same, so a second upload could change nothing.
    if accepts(shared, client.key_status) {
        return Ok(());
    }
    let keys = &shared.evaluation_keys;
    let places = or_busy(deadline(shared), async {
        // A client that was killed and run again may find its last upload still being checked.
        loop {
            match keys.uploaders.take_one(client.id) {
                Some(own) => break (own, acquire(&keys.uploads, 1).await),
                None => sleep(Duration::from_millis(100)).await,
            }
        }
    })
    .await?;
    let bytes = body.read(MAX_KEY_LEN).await?;

    let (only_verification, turn) = or_busy(deadline(shared), async {
        let only_verification = acquire(&keys.verification, 1).await;
        // Half of the threads stay free for logins.
        (only_verification, shared.long_work.workers.turn(shared.options.threads.get() / 2).await)
    })
    .await?;
    let verifier = shared.verifier;
    let uploader = client.clone();
    let verify = move |_: &mut Turn| {
        let _only_verification = only_verification;
        let key = EvaluationKey::from_bytes(&bytes)?;
        check_key_is_own(&uploader, key.fingerprint())?;
        VerifiedKey::new(key, verifier)?;
        Ok((bytes, places))
    };
    let (bytes, _places) = turn.run_in_pool(verify).await?;

    let status = if shared.options.trust_clients { KeyStatus::Unproved } else { KeyStatus::Proved };
    let store = &shared.folder.store;
    if !store.put_evaluation_key(client, &bytes, status).await? {
        let changed = store.session().await?.served_client(client.id).await?;
        let changed = changed.ok_or_else(Refused::revoked)?;
        return check_key_is_own(&changed, fingerprint).and(Err(key_missing()));
    }
    client.key_status = status;
    tracing::info!(client = %client.id, tenant = %client.tenant, "enrolled");
    Ok(())
}

/// Counts the client's key as missing if it is neither loaded nor sound in the store.
pub(crate) async fn check_stored_key(
    shared: &Shared,
    client: &mut ClientRow,
) -> Result<(), Refused> {
    let keys = &shared.evaluation_keys;
    if !accepts(shared, client.key_status) || keys.cache.has(client.fingerprint) {
        return Ok(());
    }
    let only_check = or_busy(deadline(shared), acquire(&keys.checking, 1)).await?;
    if stored_key(shared, client, only_check).await?.is_none() {
        client.key_status = KeyStatus::Missing;
    }
    Ok(())
}

/// The client's key from the cache, loaded from the store if need be.
async fn loaded_key(shared: &Shared, client: &ClientRow) -> Result<Lease<LoadedKey>, Refused> {
    let keys = &shared.evaluation_keys;
    let lease = keys.cache.lease(client.fingerprint).await;
    if lease.get().is_some() {
        return Ok(lease);
    }
    let only_load = acquire(&keys.loading, 1).await;
    if lease.get().is_some() {
        return Ok(lease);
    }
    let Some((key, only_load)) = stored_key(shared, client, only_load).await? else {
        let served = shared.folder.store.session().await?.served_client(client.id).await?;
        return Err(if served.is_some() { key_missing() } else { Refused::revoked() });
    };
    let slot = lease.clone();
    let load = move |_: &mut Turn| {
        let _only_load = only_load;
        let loaded = slot.get_or_init(|| key.load());
        debug_assert!(loaded.memory() <= LOADED_KEY_BYTES);
        Ok(())
    };
    shared.long_work.workers.turn(usize::MAX).await.run_in_pool(load).await?;
    shared.metrics.key_loads.inc();
    Ok(lease)
}

/// The key in the store, if it is there and sound. A damaged one is discarded.
///
/// The decoding holds `permit`, since it goes on if the caller leaves.
async fn stored_key(
    shared: &Shared,
    client: &ClientRow,
    permit: OwnedSemaphorePermit,
) -> Result<Option<(VerifiedKey, OwnedSemaphorePermit)>, Refused> {
    let store = &shared.folder.store;
    let Some(bytes) = store.evaluation_key(client).await? else { return Ok(None) };
    let expected = own_key(client)?;
    // The fingerprint shows that this is the key that was checked at its upload.
    let decode = move || {
        let key = EvaluationKey::from_bytes(&bytes).ok();
        let key = VerifiedKey::new(key.filter(|key| key.fingerprint() == expected)?, &TrustClients);
        Some((key.ok()?, permit))
    };
    let key = tokio::task::spawn_blocking(decode).await.map_err(Refused::internal)?;
    if key.is_none() {
        tracing::warn!(client = %client.id, "the stored evaluation key is damaged, and is discarded");
        store.discard_evaluation_key(client).await?;
    }
    Ok(key)
}

/// The key that the client is enrolled with.
fn own_key(client: &ClientRow) -> Result<Fingerprint, Refused> {
    match client.suite {
        Suite::Tfhe => Ok(client.fingerprint.into()),
        Suite::Linear => Err(Refused::new(
            Code::WrongSuite,
            "this client is enrolled for the linear suite, but the request is of the tfhe suite: \
             choose one with `dmoprf client init --dir DIR --suite SUITE`",
        )),
    }
}

fn key_missing() -> Refused {
    key_needed("the server does not have this client's evaluation key")
}

fn key_needed(cause: &str) -> Refused {
    let remedy = "run `dmoprf client init --dir DIR` on the same folder, with no invitation";
    Refused::new(Code::KeyNeeded, format!("{cause}. To enrol again, {remedy}"))
}

fn deadline(shared: &Shared) -> Instant {
    Instant::now() + shared.options.queue_timeout
}
