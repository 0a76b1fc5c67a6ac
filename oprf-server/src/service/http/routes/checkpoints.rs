//! Publishing a tag's checkpoints. Their inputs are fixed, so only the client's rate is charged.

use std::sync::Arc;

use axum::extract::State;
use oprf_core::service::wire::Code;
use oprf_core::service::{Checkpoints, KeyId, MAX_TAG_LEN};
use tokio::time::Instant;

use crate::service::http::caller::Caller;
use crate::service::http::refused::{Refused, or_busy};
use crate::service::shared::Shared;
use crate::service::store::Charge;

const KEY_ID_LEN: usize = 8;

/// The body is the key's id, then the tag.
pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Caller { client, body }: Caller,
) -> Result<Vec<u8>, Refused> {
    let bytes = body.read(KEY_ID_LEN + MAX_TAG_LEN).await?;
    let Some((&key_id, tag)) = bytes.split_first_chunk::<KEY_ID_LEN>() else {
        return Err(Refused::new(Code::Malformed, "the body is a key id of 8 bytes, then a tag"));
    };
    let (key_id, tag) = (KeyId::from(key_id), tag.to_vec());
    let key = shared.key_for(&client, key_id).await?;
    let charge = Charge::of_client(client.tenant.clone(), client.id, key.number());
    let key = key.for_tenant(&client.tenant);
    let prf_tag = client.tenant.prf_tag(&tag)?;

    let place =
        shared.places.take_one(client.id).ok_or_else(|| Refused::busy("its queue is full"))?;
    let turn =
        or_busy(Instant::now() + shared.options.queue_timeout, shared.workers.turn(1)).await?;
    if let Some(denial) = shared.folder.store.charge(&charge, shared.limits()).await? {
        return Err(denial.into());
    }
    turn.run(move |_| {
        let _place = place;
        let evaluate = |input: &[u8]| key.server.evaluate(&prf_tag, input);
        let identity = shared.folder.signer.seed();
        Ok(Checkpoints::publish(identity, &client.tenant, key_id, &tag, evaluate)?.to_bytes())
    })
    .await
}
