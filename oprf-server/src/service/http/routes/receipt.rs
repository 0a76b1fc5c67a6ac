//! Receipts: whoever shows that a login matched gets its charge back.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use oprf_core::service::wire::{Code, ReceiptBody};

use crate::service::http::caller::{Caller, Unpaid};
use crate::service::http::refused::{Refused, json};
use crate::service::http::ticket::Ticket;
use crate::service::shared::Shared;
use crate::service::store::Mark;

pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Response, Refused> {
    let is_given_back = redeem(&shared, caller, &mut ticket).await;
    let is_given_back = ticket.close(is_given_back).await?;
    Ok(json(&serde_json::json!({ "given_back": is_given_back })))
}

async fn redeem(
    shared: &Shared,
    Caller { client, ring, body }: Caller,
    ticket: &mut Ticket,
) -> Result<bool, Refused> {
    let ReceiptBody { key_id, pad, request_id, receipt } =
        ReceiptBody::from_bytes(&body.read(ReceiptBody::LEN).await?)?;
    let key = ticket.use_key(&ring, &client.tenant, key_id)?;
    // The receipt is checked for the very tag and key under which the charge is then sought.
    let counter = shared.folder.roots.tag_counter(&client.tenant, &pad.tag());
    let mark = Mark::new(client.id, &request_id, key.number());

    let key = key.for_tenant(&client.tenant);
    let check = move |_: &mut _| Ok(key.accepts_receipt(&pad, &request_id, &receipt));
    if !shared.short_work.run(client.id, 1, ticket.spend_nonce(), check).await? {
        let message = "the receipt is not that of a right password for this record, key and login";
        return Err(Refused::new(Code::BadReceipt, message));
    }
    let is_given_back = shared.folder.store.give_back(counter, mark).await?;
    shared.metrics.charges_given_back.inc_by(is_given_back.into());
    Ok(is_given_back)
}
