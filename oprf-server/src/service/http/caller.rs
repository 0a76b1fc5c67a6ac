//! Who is calling. Everything here happens before any of the body is read.

use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use oprf_core::service::KeyId;
use oprf_core::service::KeyState::Retired;
use oprf_core::service::wire::{AUTH_HEADER, Code, Credentials, Enrolment};

use super::body::UnreadBody;
use super::connection::Standing;
use super::refused::Refused;
use crate::service::RingKey;
use crate::service::shared::Shared;
use crate::service::store::{Admission, ClientRow, MAX_CLOCK_SKEW};

/// A request that someone signed for this server and route. It may be anyone.
pub(crate) struct Signed {
    pub(crate) credentials: Credentials,
    pub(crate) body: UnreadBody,
}

/// A fresh request, never seen before, from an enrolled client in good standing.
pub(crate) struct Caller {
    pub(crate) client: ClientRow,
    pub(crate) body: UnreadBody,
}

impl FromRequest<Arc<Shared>> for Signed {
    type Rejection = Refused;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Refused> {
        let target = request.uri().path_and_query().map_or("", |target| target.as_str());
        let route = format!("{} {target}", request.method());
        let credentials = (request.headers().get(AUTH_HEADER))
            .and_then(|header| Credentials::from_header(header.as_bytes()))
            .filter(|credentials| credentials.verify(shared.folder.identity(), &route))
            .ok_or_else(|| {
                let message = "the request has no valid signature for this server and route";
                Refused::new(Code::BadSignature, message)
            })?;
        let body = UnreadBody::new(request.into_body(), &credentials, shared.options.io_timeout);
        Ok(Self { credentials, body })
    }
}

impl FromRequest<Arc<Shared>> for Caller {
    type Rejection = Refused;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Refused> {
        let standing = request.extensions().get::<Standing>().cloned().unwrap_or_default();
        let Signed { credentials, body } = Signed::from_request(request, shared).await?;
        let client = shared.admit(&credentials, None).await?;
        let place = shared.connections.take_one(client.id);
        standing.mark_as_client(
            place.ok_or_else(|| Refused::busy("this client has too many connections"))?,
        );
        Ok(Self { client, body })
    }
}

impl Shared {
    pub(crate) async fn admit(
        &self,
        credentials: &Credentials,
        enrolment: Option<&Enrolment>,
    ) -> Result<ClientRow, Refused> {
        Err(match self.folder.store.admit(credentials, enrolment).await? {
            Admission::Admitted(client) => return Ok(client),
            Admission::Revoked => Refused::revoked(),
            Admission::Replayed => {
                Refused::new(Code::Replayed, "this request was seen before: sign each one afresh")
            }
            Admission::Stale { seconds_ahead } => Refused::new(
                Code::Stale,
                format!(
                    "the request is dated {} s {} the server's time, and {} s are allowed: set \
                     both clocks",
                    seconds_ahead.unsigned_abs(),
                    if seconds_ahead > 0 { "after" } else { "before" },
                    MAX_CLOCK_SKEW.as_secs()
                ),
            ),
            Admission::BeforeRestoration { seconds } => Refused::new(
                Code::Stale,
                format!(
                    "the request is dated {seconds} s before the server was restored, so it may be \
                     a replay: set the client's clock, or try again in {seconds} s"
                ),
            )
            .retry_after(seconds),
            Admission::Unknown if enrolment.is_some() => Refused::new(
                Code::BadInvitation,
                "the invitation is used, expired or cancelled: get another from `dmoprf server \
                 invite`",
            ),
            Admission::Unknown => Refused::new(
                Code::UnknownClient,
                "the server does not know this client: run `dmoprf client init` with an invitation",
            ),
        })
    }

    /// The key that the client's tenant knows as `id`, if it is still evaluated.
    pub(crate) async fn key_for(&self, client: &ClientRow, id: KeyId) -> Result<RingKey, Refused> {
        let tenant = &client.tenant;
        match self.folder.keys().await?.into_iter().find(|key| key.id(tenant) == id) {
            Some(key) if key.state() != Retired => Ok(key),
            Some(_) => Err(Refused::new(
                Code::RetiredKey,
                format!("key {id} is retired: use another, which `dmoprf client keys` lists"),
            )),
            None => Err(Refused::new(
                Code::UnknownKey,
                format!(
                    "unknown key {id}: it belongs to another server, or to another tenant than \
                     {tenant}. `dmoprf client keys` lists this tenant's"
                ),
            )),
        }
    }
}
