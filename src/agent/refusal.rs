//! Every answer but success. None quotes the request.

use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use oprf_client::password::facade::{self, Class};
use serde::{Serialize, Serializer};

/// The refusal of a caller whose headers never end, which no route sees.
pub(super) const STALLED_HEAD: &str = concat!(
    "HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n",
    r#"{"code":"too_slow","message":"the headers did not arrive in time: send the request at once"}"#
);

macro_rules! codes {
    ($($code:ident = $status:literal $name:literal,)*) => {
        /// What callers match on.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Code {
            $($code,)*
        }

        impl Code {
            pub(super) const ALL: &[Self] = &[$(Self::$code,)*];

            pub(super) fn name(self) -> &'static str {
                match self {
                    $(Self::$code => $name,)*
                }
            }

            pub(super) fn status(self) -> u16 {
                match self {
                    $(Self::$code => $status,)*
                }
            }
        }
    };
}

codes! {
    Malformed = 400 "malformed",
    PasswordEmpty = 400 "password_empty",
    PasswordTooLong = 400 "password_too_long",
    // Nothing else has this status, not even a wrong token.
    WrongPassword = 401 "wrong_password",
    BadToken = 403 "bad_token",
    WebPage = 403 "web_page",
    UnknownRoute = 404 "unknown_route",
    WrongMethod = 405 "wrong_method",
    TooSlow = 408 "too_slow",
    TooLarge = 413 "too_large",
    NotJson = 415 "not_json",
    BadRecord = 422 "bad_record",
    UnknownKey = 422 "unknown_key",
    PasswordCut = 422 "password_cut",
    Throttled = 429 "throttled",
    BadSetup = 500 "bad_setup",
    Refused = 502 "refused",
    ResponseRejected = 502 "response_rejected",
    Unavailable = 503 "unavailable",
    Busy = 503 "busy",
    OutOfMemory = 503 "out_of_memory",
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Refusal {
    pub(super) code: Code,
    pub(super) message: String,
    /// In whole seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after: Option<u64>,
}

impl Refusal {
    pub(super) fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retry_after: None }
    }

    pub(super) fn busy() -> Self {
        let message = "the agent's queue is full: try again shortly, or raise its --queue";
        Self { retry_after: Some(1), ..Self::new(Code::Busy, message) }
    }
}

impl From<facade::Error> for Refusal {
    fn from(error: facade::Error) -> Self {
        let code = match error.class {
            Class::WrongPassword => Code::WrongPassword,
            Class::PasswordTooLong => Code::PasswordTooLong,
            Class::PasswordEmpty => Code::PasswordEmpty,
            Class::PasswordCut => Code::PasswordCut,
            Class::BadRecord => Code::BadRecord,
            Class::Throttled => Code::Throttled,
            Class::UnknownKey => Code::UnknownKey,
            Class::Unavailable => Code::Unavailable,
            Class::OutOfMemory => Code::OutOfMemory,
            Class::BadSetup => Code::BadSetup,
            Class::BadArgument => Code::Malformed,
            Class::ResponseRejected => Code::ResponseRejected,
            Class::Refused | Class::BadGrant => Code::Refused,
        };
        let seconds = |time: Duration| time.as_secs_f64().ceil() as u64;
        Self { code, message: error.to_string(), retry_after: error.retry_after.map(seconds) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.code.status()).expect("a valid status");
        let retry_after = self.retry_after.map(|seconds| [(RETRY_AFTER, seconds)]);
        // HTTP demands a challenge with 401, and some clients fail without one.
        let challenge = (status == 401).then_some([(WWW_AUTHENTICATE, "Password")]);
        let mut response = (status, retry_after, challenge, json(&self)).into_response();
        response.extensions_mut().insert(self);
        response
    }
}

pub(super) fn json(value: &impl Serialize) -> Response {
    let body = serde_json::to_vec(value).expect("plain data");
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}
