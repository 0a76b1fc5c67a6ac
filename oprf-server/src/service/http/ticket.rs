//! Replay protection: a ticket sees to it that a request's nonce is spent at most once.
//!
//! The nonce goes into the store with the charge to the rate limits, so that a login takes one
//! commit. If the request is refused, the nonce goes in before the refusal leaves. Either way only
//! one copy of a request gets any answer but `replayed`, and a `busy` means that no copy will ever
//! be charged.

use std::sync::Arc;

use oprf_core::service::wire::{Code, Credentials, Spent};
use oprf_core::service::{KeyId, Tenant};

use super::body::longest_reading;
use super::refused::Refused;
use crate::service::keys::key_ring::{RingKey, UnsealedKeys, last_use_of};
use crate::service::shared::Shared;
use crate::service::store::{Admitted, Charge, Denial, Limit, Limits, Nonce, Rejection, Uses};

pub(super) struct Ticket {
    shared: Arc<Shared>,
    nonce: Nonce,
    request_id: [u8; 16],
    limits: Limits,
    uses: Uses,
    is_counted: bool,
    /// `None` until the nonce is spent.
    spent: Option<Spent>,
}

impl Ticket {
    /// Refuses a copy of a request that this replica has in hand, which the store cannot know yet.
    pub(super) fn new(
        shared: &Arc<Shared>,
        credentials: &Credentials,
        admitted: &Admitted,
    ) -> Result<Self, Refused> {
        let nonce = Nonce::new(credentials, longest_reading(credentials.body_len));
        if !shared.nonces_in_hand.lock().expect("no panic under this lock").insert(nonce) {
            return Err(Rejection::Replayed.into());
        }
        let limits = Limits {
            tag_rate: shared.options.tag_rate,
            tenants_tag_rate: admitted.tag_rate,
            client_rate: admitted.client.rate.or(shared.options.client_rate),
            lifetime_cap: shared.options.lifetime_cap,
        };
        let uses = Uses::of_client(admitted);
        Ok(Self {
            shared: shared.clone(),
            nonce,
            request_id: credentials.request_id(),
            limits,
            uses,
            is_counted: false,
            spent: None,
        })
    }

    /// Makes the charge one that says what its tags have spent, and that a receipt can give back.
    pub(super) fn count(&mut self) {
        self.is_counted = true;
    }

    pub(super) fn spent(&self) -> Spent {
        self.spent.unwrap_or_default()
    }

    /// Finds a key, and notes its use.
    pub(super) fn use_key<'a>(
        &mut self,
        ring: &'a UnsealedKeys,
        tenant: &Tenant,
        id: KeyId,
    ) -> Result<&'a RingKey, Refused> {
        let key = ring.key_for(tenant, id);
        if let Some((number, used_at)) = last_use_of(&key) {
            self.uses.add_key(number, used_at);
        }
        Ok(key?)
    }

    /// The cost of one input for each of `tags`, unless the limits forbid it already.
    pub(super) async fn quote(
        &self,
        key_number: u32,
        tags: Vec<[u8; 32]>,
    ) -> Result<Charge, Refused> {
        let charge = Charge::new(self.nonce, key_number, tags, self.limits).noting(self.uses);
        let charge = if self.is_counted { charge.counted(&self.request_id) } else { charge };
        let quote = self.shared.folder.store.preview(&charge).await?;
        if quote.map_err(|denial| self.refuse(denial))?.is_heavy {
            self.shared.metrics.heavy_client_requests.inc();
            self.shared.heavy_clients.note_unlimited(self.nonce.client);
        }
        Ok(charge)
    }

    fn refuse(&self, denial: Denial) -> Refused {
        if let Denial::Throttled { whose: Limit::Client(client), rate, .. } = denial {
            self.shared.heavy_clients.note_throttled(client, rate);
        }
        denial.into()
    }

    /// Once this succeeds, the charge is on disk, and only a receipt gives it back.
    pub(super) async fn pay(&mut self, charge: &Charge) -> Result<(), Refused> {
        let spent = self.shared.folder.store.charge(charge).await?;
        self.spent = Some(spent.map_err(|denial| self.refuse(denial))?);
        Ok(())
    }

    /// Pays for a request that counts against no rate.
    pub(super) async fn spend_nonce(&mut self) -> Result<(), Refused> {
        self.pay(&Charge::of_nonce(self.nonce).noting(self.uses)).await
    }

    /// Passes on `outcome`, once the nonce is spent.
    pub(super) async fn close<T>(mut self, outcome: Result<T, Refused>) -> Result<T, Refused> {
        // Spending the nonce would fail again for the same cause, and only keep the caller waiting.
        let is_hopeless = outcome.as_ref().is_err_and(|refused| {
            matches!(
                refused.code(),
                Code::Unavailable | Code::Replayed | Code::Revoked | Code::Stale
            )
        });
        if self.spent.is_none() && !is_hopeless {
            // `busy` tells the client that no copy can be charged, which is untrue while the nonce
            // is unspent.
            let unspent = |refused: Refused| match refused.code() {
                Code::Busy => Refused::internal("the store would not take a nonce"),
                _ => refused,
            };
            self.spend_nonce().await.map_err(unspent)?;
        }
        outcome
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.shared.nonces_in_hand.lock().expect("no panic under this lock").remove(&self.nonce);
    }
}
