//! Who is calling. Everything here happens before any of the body is read.

use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use oprf_core::service::wire::{AUTH_HEADER, Code, Credentials};

use super::body::UnreadBody;
use super::connection::Standing;
use super::refused::Refused;
use super::ticket::Ticket;
use crate::service::keys::key_ring::UnsealedKeys;
use crate::service::shared::Shared;
use crate::service::store::{Admitted, ClientRow};

/// A request that someone signed for this server and route. It may be anyone.
pub(super) struct Signed {
    pub(super) credentials: Credentials,
    pub(super) body: UnreadBody,
}

/// A fresh request, never seen before, from an enrolled client in good standing.
pub(super) struct Caller {
    pub(super) client: ClientRow,
    pub(super) ring: UnsealedKeys,
    pub(super) body: UnreadBody,
}

/// A caller whose nonce is yet to be spent. The handler must [`Ticket::close`] it.
pub(super) struct Unpaid(pub(super) Caller, pub(super) Ticket);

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

impl FromRequest<Arc<Shared>> for Unpaid {
    type Rejection = Refused;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Refused> {
        let standing = request.extensions().get::<Standing>().cloned().unwrap_or_default();
        let Signed { credentials, body } = Signed::from_request(request, shared).await?;
        let admitted = shared.folder.store.admit(&credentials).await??;
        let ticket = Ticket::new(shared, &credentials, &admitted)?;
        let Admitted { client, keys, .. } = admitted;
        let ring = shared.folder.unseal(&keys)?;
        match shared.connections.take_one(client.id) {
            Some(place) => standing.mark_as_client(place),
            None => {
                return ticket
                    .close(Err(Refused::busy("this client has too many connections")))
                    .await;
            }
        }
        Ok(Self(Caller { client, ring, body }, ticket))
    }
}

impl FromRequest<Arc<Shared>> for Caller {
    type Rejection = Refused;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Result<Self, Refused> {
        let Unpaid(caller, ticket) = Unpaid::from_request(request, shared).await?;
        ticket.close(Ok(caller)).await
    }
}
