//! Publishing a tag's checkpoints. Their inputs are fixed, so only the client's rate is charged.

use std::sync::Arc;

use axum::extract::State;
use oprf_core::service::wire::Code;
use oprf_core::service::{Checkpoints, KeyId, MAX_TAG_LEN};

use crate::service::http::caller::{Caller, Unpaid};
use crate::service::http::refused::Refused;
use crate::service::http::ticket::Ticket;
use crate::service::shared::Shared;

const KEY_ID_LEN: usize = 8;

/// The body is the key's id, then the tag.
pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Vec<u8>, Refused> {
    let published = publish(shared, caller, &mut ticket).await;
    ticket.close(published).await
}

async fn publish(
    shared: Arc<Shared>,
    Caller { client, ring, body }: Caller,
    ticket: &mut Ticket,
) -> Result<Vec<u8>, Refused> {
    let bytes = body.read(KEY_ID_LEN + MAX_TAG_LEN).await?;
    let Some((&key_id, tag)) = bytes.split_first_chunk::<KEY_ID_LEN>() else {
        return Err(Refused::new(Code::Malformed, "the body is a key id of 8 bytes, then a tag"));
    };
    let key_id = KeyId::from(key_id);
    let tag = tag.to_vec();
    let key = ticket.use_key(&ring, &client.tenant, key_id)?;
    let charge = ticket.quote(key.number(), Vec::new()).await?;
    let key = key.for_tenant(&client.tenant);
    let prf_tag = client.tenant.prf_tag(&tag)?;

    let signer = shared.folder.signer.clone();
    let publish = move |_: &mut _| {
        let evaluate = |input: &[u8]| key.server.evaluate(&prf_tag, input);
        Ok(Checkpoints::publish(signer.seed(), &client.tenant, key_id, &tag, evaluate)?.to_bytes())
    };
    shared.short_work.run(client.id, 1, ticket.pay(&charge), publish).await
}
