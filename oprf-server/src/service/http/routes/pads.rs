//! Issue, Update and Release. They test no guess, so they spend a nonce and no rate.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use oprf_core::rand_core::CryptoRng;
use oprf_core::service::wire::{Code, GrantFault, PadCall, PadEntry, PadRequest};
use oprf_core::service::{ClientId, KeyId, Right};

use crate::service::TenantKey;
use crate::service::http::caller::{Caller, Unpaid};
use crate::service::http::refused::Refused;
use crate::service::http::ticket::Ticket;
use crate::service::scheduling::workers::Turn;
use crate::service::shared::Shared;

/// A call that may be answered.
struct Allowed {
    client: ClientId,
    request: PadRequest,
    active: TenantKey,
    /// The key whose pads it asks for, which for Issue is the active one.
    named: TenantKey,
}

pub(super) async fn handle(
    State(shared): State<Arc<Shared>>,
    Unpaid(caller, mut ticket): Unpaid,
) -> Result<Vec<u8>, Refused> {
    let allowed = allow(&shared, caller, &mut ticket).await;
    let Allowed { client, request, active, named } = ticket.close(allowed).await?;
    let entries = match &request.call {
        PadCall::Issue(stems) => stems.len(),
        PadCall::Granted(right, key_id, ids) => {
            tracing::warn!(%right, %client, %key_id, records = ids.len(), "a grant is used");
            ids.len()
        }
    };
    let job = move |turn: &mut Turn| {
        let coins = &mut request.coins(active.server.key(), &mut rand::rng());
        let answer = Answer { request: &request, active_key: active.id(), turn, coins };
        match &request.call {
            PadCall::Issue(stems) => answer.each(stems, |stem, coins| named.issue(*stem, coins)),
            PadCall::Granted(Right::Rewrap, _, ids) => {
                answer.each(ids, |id, _| named.update(&active, id))
            }
            PadCall::Granted(Right::Unwrap, _, ids) => answer.each(ids, |id, _| named.release(id)),
        }
    };
    shared.short_work.run(client, entries, async { Ok(()) }, job).await
}

async fn allow(
    shared: &Shared,
    Caller { client, ring, body }: Caller,
    ticket: &mut Ticket,
) -> Result<Allowed, Refused> {
    let request = PadRequest::from_bytes(&body.read(PadRequest::MAX_LEN).await?)?;
    let tenant = &client.tenant;
    let active = ring.active()?.for_tenant(tenant);
    let root = shared.folder.roots.current.expose();
    request.check_grant(root, tenant, client.id, active.id(), SystemTime::now())?;
    let named = match request.call {
        PadCall::Issue(_) => active.id(),
        PadCall::Granted(_, key_id, _) => key_id,
    };
    let named = ticket.use_key(&ring, tenant, named)?.for_tenant(tenant);
    Ok(Allowed { client: client.id, request, active, named })
}

struct Answer<'a, R> {
    request: &'a PadRequest,
    active_key: KeyId,
    turn: &'a mut Turn,
    coins: &'a mut R,
}

impl<R: CryptoRng> Answer<'_, R> {
    /// Lets every waiting login go first, between each two entries.
    fn each<T, E: PadEntry>(
        self,
        asked: &[T],
        entry: impl Fn(&T, &mut R) -> E,
    ) -> Result<Vec<u8>, Refused> {
        let mut entries = Vec::with_capacity(asked.len());
        for item in asked {
            if !entries.is_empty() {
                self.turn.give_way();
            }
            if self.turn.is_abandoned() {
                return Err(Refused::busy("the caller has gone"));
            }
            entries.push(entry(item, self.coins));
        }
        Ok(self.request.seal(self.active_key, &entries, self.coins))
    }
}

impl From<GrantFault> for Refused {
    fn from(fault: GrantFault) -> Self {
        let cause = match fault {
            GrantFault::NotOurs => "is for another right, tenant or server, or from before a rekey",
            GrantFault::Expired => "has expired",
            GrantFault::TooLong => "lasts over a day by this server's clock, so check the clocks",
            GrantFault::Rotated => "is from before the last rotation",
        };
        Self::new(Code::BadGrant, format!("the grant {cause}: get one from `dmoprf server grant`"))
    }
}
