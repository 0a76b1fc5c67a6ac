//! The three calls for pads, whose answers are sealed to their request.

use std::time::{Duration, SystemTime};

use oprf_core::KeyId;
use oprf_core::pads::{Issued, Pad, PadId, Stem, Update};
use oprf_core::service::wire::{PadCall, PadEntry, route};
use oprf_core::service::{Grant, Right};

use super::{Call, Error, ErrorKind, HttpClient, fresh_rng};
use crate::advice::Cause;

/// Added to the time-out for each entry after the first.
const TIME_FOR_EACH_ENTRY: Duration = Duration::from_millis(100);

impl HttpClient {
    /// The active key, and a new pad under it for each stem.
    pub(crate) async fn issue(&self, stems: Vec<Stem>) -> Result<(KeyId, Vec<Issued>), Error> {
        self.pads(stems.len(), PadCall::Issue(stems), None).await
    }

    /// The active key, and what moves each pad to it from `key_id`.
    pub(crate) async fn update(
        &self,
        key_id: KeyId,
        ids: Vec<PadId>,
        grant: Option<&Grant>,
    ) -> Result<(KeyId, Vec<Update>), Error> {
        self.granted(Right::Rewrap, key_id, ids, grant).await
    }

    pub(crate) async fn release(
        &self,
        key_id: KeyId,
        ids: Vec<PadId>,
        grant: Option<&Grant>,
    ) -> Result<Vec<Pad>, Error> {
        Ok(self.granted(Right::Unwrap, key_id, ids, grant).await?.1)
    }

    async fn granted<E: PadEntry>(
        &self,
        right: Right,
        key_id: KeyId,
        ids: Vec<PadId>,
        grant: Option<&Grant>,
    ) -> Result<(KeyId, Vec<E>), Error> {
        let answer = match self.check_grant(grant, right) {
            Ok(()) => self.pads(ids.len(), PadCall::Granted(right, key_id, ids), grant).await,
            Err(error) => Err(error),
        };
        answer.map_err(|error| match error.kind() {
            ErrorKind::GrantNeeded | ErrorKind::BadGrant => {
                error.because(Cause::Grant(self.tenant().clone(), right))
            }
            _ => error,
        })
    }

    /// The server decides, but it cannot tell another tenant's or right's grant from a forged one.
    fn check_grant(&self, grant: Option<&Grant>, right: Right) -> Result<(), Error> {
        let Some(grant) = grant else {
            let message =
                format!("it takes a grant to {right} these records: ask the server's operator");
            return Err(Error::new(ErrorKind::GrantNeeded, message));
        };
        let fault = if grant.tenant() != self.tenant() {
            format!("is for the tenant {}, and this client's is {}", grant.tenant(), self.tenant())
        } else if grant.right() != right {
            format!("is to {}, and not to {right}", grant.right())
        } else if grant.is_expired(SystemTime::now()) {
            "has expired".to_owned()
        } else if grant.active_key() != self.last_active_key() {
            "is from before the latest rotation or rekey, or from another server".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::BadGrant, format!("the grant {fault}: get a new one")))
    }

    async fn pads<E: PadEntry>(
        &self,
        entries: usize,
        call: PadCall,
        grant: Option<&Grant>,
    ) -> Result<(KeyId, Vec<E>), Error> {
        let (body, opener) = call.to_request(self.id(), grant, &mut fresh_rng())?;
        let extra_time = TIME_FOR_EACH_ENTRY * (entries as u32 - 1);
        let call = Call::post(route::PADS, body).repeatable().taking(extra_time);
        let answer = self.call(call).await.map_err(Error::or_old_server)?;
        let (active, entries) = opener.open(&answer).map_err(Error::bad_answer)?;
        self.active_key.note(active).await;
        Ok((active, entries))
    }
}
