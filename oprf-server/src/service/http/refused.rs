//! Refusals, as responses.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use oprf_core::service::InvalidValue;
use oprf_core::service::wire::{Code, Problem};
use serde::Serialize;

use crate::service::clock::MAX_CLOCK_SKEW;
use crate::service::keys::key_ring::Unusable;
use crate::service::metrics::limit;
use crate::service::store::{Denial, Limit, Rejection};
use crate::service::{Error, ErrorKind};

const NEW_INVITATION: &str = "get a new invitation from `dmoprf server invite`, give it to \
    `dmoprf client init --dir DIR --invite -`, and restart the programs that use the folder";

/// What a handler returns in place of an answer.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Refused {
    #[serde(flatten)]
    problem: Problem,
    /// The limit on guessing that was hit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) limit: Option<&'static str>,
}

impl Refused {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { problem: Problem { code, message: message.into(), retry_after: None }, limit: None }
    }

    /// Nothing has been charged, so the caller may try again.
    pub(crate) fn busy(cause: &str) -> Self {
        let message = format!("the server is busy ({cause}): try again shortly");
        Self::new(Code::Busy, message).retry_after(1)
    }

    pub(crate) fn revoked() -> Self {
        Self::new(Code::Revoked, format!("this client was revoked: {NEW_INVITATION}"))
    }

    /// The cause goes to the log, since callers have no business with it.
    pub(crate) fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "the server failed: its log has the cause")
    }

    pub(crate) fn retry_after(self, seconds: u64) -> Self {
        Self { problem: Problem { retry_after: Some(seconds), ..self.problem }, ..self }
    }

    fn by(self, limit: &'static str) -> Self {
        Self { limit: Some(limit), ..self }
    }

    pub(crate) fn code(&self) -> Code {
        self.problem.code
    }
}

/// Gives `work` until `deadline`, for a request that has not been charged.
pub(crate) async fn or_busy<T>(
    deadline: tokio::time::Instant,
    work: impl Future<Output = T>,
) -> Result<T, Refused> {
    let late = |_| Refused::busy("the request waited too long for its turn");
    tokio::time::timeout_at(deadline, work).await.map_err(late)
}

impl From<Rejection> for Refused {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Revoked => Self::revoked(),
            Rejection::Replayed => {
                Self::new(Code::Replayed, "this request was seen before: sign each one afresh")
            }
            Rejection::Stale { seconds_ahead } => Self::new(
                Code::Stale,
                format!(
                    "the request is dated {} s {} the server's time, and {} s are allowed: set \
                     both clocks",
                    seconds_ahead.unsigned_abs(),
                    if seconds_ahead > 0 { "after" } else { "before" },
                    MAX_CLOCK_SKEW.as_secs()
                ),
            ),
            Rejection::BeforeRestoration { seconds } => Self::new(
                Code::Stale,
                format!(
                    "the request is dated {seconds} s before the server was restored, so it may be \
                     a replay: set the client's clock, or try again in {seconds} s"
                ),
            )
            .retry_after(seconds),
            Rejection::Unknown => Self::new(
                Code::UnknownClient,
                format!(
                    "the server does not know this client, as after an unfinished enrolment or the \
                     restoration of an older backup: {NEW_INVITATION}"
                ),
            ),
        }
    }
}

impl From<Unusable> for Refused {
    fn from(key: Unusable) -> Self {
        match key {
            Unusable::Retired { id, .. } | Unusable::Destroyed { id } => Self::new(
                Code::RetiredKey,
                format!(
                    "key {id} is retired: use another, which `dmoprf client keys` lists. A record \
                     under it needs `dmoprf server retire --undo`, or a new password"
                ),
            ),
            Unusable::Unknown { id, tenant } => Self::new(
                Code::UnknownKey,
                format!(
                    "unknown key {id}: it belongs to another server, or to another tenant than \
                     {tenant}. `dmoprf client keys` lists this tenant's"
                ),
            ),
        }
    }
}

impl From<Denial> for Refused {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Replayed => Rejection::Replayed.into(),
            Denial::Late => Self::new(Code::Stale, "the request grew too old here: send a new one"),
            Denial::Outrun => Self::busy("other requests kept taking the room in a rate"),
            Denial::Revoked => Self::revoked(),
            Denial::Retired => Self::new(
                Code::RetiredKey,
                "the key was retired while the request waited: use another, which `dmoprf client \
                 keys` lists",
            ),
            Denial::LifetimeCap => Self::new(
                Code::LifetimeCap,
                "this request would take a tag past its lifetime cap under this key, and waiting \
                 will not help: use a new tag, or a new key from `dmoprf server rotate`",
            )
            .by(limit::LIFETIME_CAP),
            Denial::ExceedsRate { whose, rate } => {
                let Wording { name, holder, origin, .. } = whose.into();
                let message = format!(
                    "the batch alone is more than a {holder}'s rate of {rate}{origin} allows, and \
                     waiting will not help: send a smaller batch"
                );
                Self::new(Code::BatchExceedsRate, message).by(name)
            }
            Denial::Throttled { whose, rate, wait } => {
                let Wording { name, holder, origin, remedy } = whose.into();
                let seconds = wait.as_millis().div_ceil(1000) as u64;
                let wait = humantime::format_duration(Duration::from_secs(seconds));
                let message = format!(
                    "throttled: the {holder} has used its rate of {rate}{origin}. Try again in \
                     {wait}, or have the operator run {remedy}"
                );
                Self::new(Code::Throttled, message).retry_after(seconds).by(name)
            }
        }
    }
}

/// How a refusal speaks of a rate.
struct Wording {
    name: &'static str,
    holder: &'static str,
    origin: &'static str,
    remedy: String,
}

impl From<Limit> for Wording {
    fn from(whose: Limit) -> Self {
        let of_tag = |name, origin| {
            let remedy = "`dmoprf server unlock` with the user's record, or with `--tenant NAME \
                          --tag TAG`";
            Self { name, holder: "tag", origin, remedy: remedy.into() }
        };
        match whose {
            Limit::Tag => of_tag(limit::TAG, ""),
            Limit::TenantTag => of_tag(limit::TENANT_TAG, " (its tenant's own)"),
            Limit::Client(id) => {
                let id = &id.to_string()[..16];
                let remedy = format!(
                    "`dmoprf server unlock --client {id}`, or raise the rate with `dmoprf server \
                     rate {id} RATE`"
                );
                Self { name: limit::CLIENT, holder: "client", origin: "", remedy }
            }
        }
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        let message = match error.kind() {
            ErrorKind::Database => "the server cannot use its database: try again later",
            ErrorKind::Rekeyed => {
                "the server has been rekeyed: once it has restarted, run `dmoprf client init` with \
                 a new invitation"
            }
            _ => return Self::internal(error),
        };
        tracing::error!(cause = %error, "database error");
        Self::new(Code::Unavailable, message).retry_after(5)
    }
}

impl From<InvalidValue> for Refused {
    fn from(error: InvalidValue) -> Self {
        Self::new(Code::Malformed, error.to_string())
    }
}

impl From<oprf_core::Error> for Refused {
    fn from(error: oprf_core::Error) -> Self {
        use oprf_core::Error::{
            ProofMissing, ProofRejected, WrongKey, WrongProofSystem, WrongSuite,
        };
        let code = match error {
            ProofMissing | ProofRejected(_) | WrongProofSystem { .. } => Code::BadProof,
            WrongKey { .. } => Code::WrongClientKey,
            WrongSuite { .. } => Code::WrongSuite,
            _ => Code::Malformed,
        };
        Self::new(code, error.to_string())
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let Problem { code, retry_after, .. } = self.problem;
        let status = StatusCode::from_u16(code.status()).expect("every code has a valid status");
        let retry_after = retry_after.map(|seconds| [(RETRY_AFTER, seconds)]);
        let challenge = (code.status() == 401).then_some([(WWW_AUTHENTICATE, "Dmoprf")]);
        let mut response = (status, retry_after, challenge, json(&self)).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    let body = serde_json::to_vec(value).expect("plain data");
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}
