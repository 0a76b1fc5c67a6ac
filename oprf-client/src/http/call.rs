//! What is asked of the service, and how long and how often it may be tried.

use std::time::Duration;

use hyper::body::Bytes;
use reqwest::Method;

/// Room for a status, a refusal, or what surrounds a response.
const SHORT_ANSWER_LEN: usize = 1 << 20;

/// One call to the service.
pub(crate) struct Call {
    pub(super) method: Method,
    pub(super) path: &'static str,
    pub(super) body: Bytes,
    pub(super) repeatable: bool,
    pub(super) extra_time: Duration,
    /// It may outlast its time on a server that is well, so its time-out says nothing of a hang.
    pub(super) is_long: bool,
    pub(super) max_answer_len: usize,
}

impl Call {
    pub(crate) fn get(path: &'static str) -> Self {
        Self { method: Method::GET, ..Self::put(path, Vec::new()) }
    }

    pub(crate) fn put(path: &'static str, body: Vec<u8>) -> Self {
        Self { method: Method::PUT, ..Self::post(path, body).repeatable() }
    }

    /// By default a POST is retried under a new signature only if the server cannot have charged
    /// it.
    pub(crate) fn post(path: &'static str, body: Vec<u8>) -> Self {
        Self {
            method: Method::POST,
            path,
            body: body.into(),
            repeatable: false,
            extra_time: Duration::ZERO,
            is_long: false,
            max_answer_len: SHORT_ANSWER_LEN,
        }
    }

    /// Marks a call that does no harm if the server takes it twice.
    pub(crate) fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }

    pub(crate) fn taking(self, extra_time: Duration) -> Self {
        Self { extra_time, is_long: !extra_time.is_zero(), ..self }
    }

    pub(super) fn long(self) -> Self {
        Self { is_long: true, ..self }
    }

    /// Allows for an answer that holds an OPRF response of this many bytes.
    pub(crate) fn expecting(self, response_len: usize) -> Self {
        Self { max_answer_len: SHORT_ANSWER_LEN + response_len, ..self }
    }
}
