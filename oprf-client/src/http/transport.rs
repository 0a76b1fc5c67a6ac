//! Signed requests, verified answers, and retries where they are safe.

use std::time::{Duration, Instant, SystemTime};

use oprf_core::service::ServerIdentity;
use oprf_core::service::wire::{
    Code, Credentials, Problem, SIGNATURE_HEADER, Signer, route, verify_response,
};
use reqwest::{Client, StatusCode};

use super::breaker::{Admission, TIMEOUTS_TO_OPEN};
use super::call::Call;
use super::endpoint::Endpoint;
use super::exchange::{Fault, UncheckedAnswer, exchange};
use super::{Error, ErrorKind, diagnosis, fresh_rng};
use crate::advice::Cause;

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Longer than a server keeps a request in its queue.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Clone)]
pub(super) struct Transport {
    pub(super) endpoint: Endpoint,
    pub(super) server: ServerIdentity,
    pub(super) signer: Signer,
    pub(super) timeout: Duration,
}

/// An answer that the server signed.
pub(super) struct Answer {
    pub(super) body: Vec<u8>,
    /// Of the attempt that it answers, since each retry is signed anew.
    #[cfg_attr(not(feature = "password"), expect(dead_code))]
    pub(super) request_id: [u8; 16],
}

struct Failed {
    error: Error,
    next: Next,
}

/// The retry that is safe after a failure, and may succeed.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    GiveUp,
    SignAgain,
    /// The request may have been charged. The server takes each signature once, so the same bytes
    /// cannot be charged again.
    SendSameBytes,
}

impl Transport {
    pub(super) fn new(endpoint: Endpoint, server: ServerIdentity, signer: Signer) -> Self {
        Self { endpoint, server, signer, timeout: DEFAULT_TIMEOUT }
    }

    /// Gives the body of the server's signed answer. `sent` is told how many bytes have gone.
    pub(super) async fn call(&self, call: &Call, sent: impl FnMut(u64)) -> Result<Vec<u8>, Error> {
        Ok(self.answer(call, sent).await?.body)
    }

    pub(super) async fn answer(
        &self,
        call: &Call,
        mut sent: impl FnMut(u64),
    ) -> Result<Answer, Error> {
        self.admit().await?;
        let mut connection = self.endpoint.kept_connections();
        let mut attempt = 1;
        loop {
            let credentials = self.sign(call);
            let mut failed = match self.send(&connection, call, &credentials, &mut sent).await {
                Ok(answer) => return Ok(answer),
                Err(failed) => failed,
            };
            if failed.error.code().is_none() {
                // What made one kept connection stale may have done so to all.
                connection = self.endpoint.new_connection();
            }
            if failed.next == Next::SendSameBytes {
                failed = match self.send(&connection, call, &credentials, &mut sent).await {
                    Ok(answer) => return Ok(answer),
                    Err(again) => match again.error.code() {
                        // The second sending used up the nonce without a charge, so the first
                        // cannot be charged either.
                        Some(Code::Busy) => again,
                        Some(Code::Replayed) => return Err(failed.error),
                        _ => return Err(again.error),
                    },
                };
            }
            let Failed { error, next } = failed;
            if next != Next::SignAgain || attempt == ATTEMPTS {
                return Err(error);
            }
            let pause = error.retry_after().unwrap_or(FIRST_PAUSE * attempt).min(LONGEST_PAUSE);
            tokio::time::sleep(pause.mul_f64(rand::random_range(1.0..1.5))).await;
            attempt += 1;
        }
    }

    /// Fails at once while the server is taken to hang. When a probe is due, it makes it first.
    pub(super) async fn admit(&self) -> Result<(), Error> {
        loop {
            match self.endpoint.breaker.admit(Instant::now()) {
                Admission::Go => return Ok(()),
                Admission::Probe(patience) => self.probe(patience).await,
                Admission::Wait(wait) => {
                    let message = format!(
                        "{} let {TIMEOUTS_TO_OPEN} calls in a row time out, so calls fail at once \
                         until it answers again. Check the server, and try again in {} s",
                        self.endpoint,
                        wait.as_millis().div_ceil(1000)
                    );
                    return Err(Error::new(ErrorKind::Unavailable, message).with_retry_after(wait));
                }
            }
        }
    }

    /// Asks for the status, which costs no rate and is the same whoever is logging in.
    async fn probe(&self, patience: Duration) {
        let call = Call::get(route::CLIENT);
        let url = self.endpoint.url(call.path);
        // A kept connection may be what hangs.
        let connection = self.endpoint.new_connection();
        let auth = self.sign(&call).to_header();
        let answer = exchange(&connection, &url, &call, &auth, patience, |_| ()).await;
        match is_timeout(&answer) {
            true => self.endpoint.breaker.note_failed_probe(Instant::now(), self.timeout),
            false => self.endpoint.breaker.close(),
        }
    }

    fn sign(&self, call: &Call) -> Credentials {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let route = format!("{} {}", call.method, call.path);
        Credentials::sign(&self.signer, self.server, &route, &call.body, now, &mut fresh_rng())
    }

    async fn send(
        &self,
        connection: &Client,
        call: &Call,
        credentials: &Credentials,
        sent: impl FnMut(u64),
    ) -> Result<Answer, Failed> {
        let auth = &credentials.to_header();
        let url = self.endpoint.url(call.path);
        let patience = self.timeout.saturating_add(call.extra_time);
        let answer = exchange(connection, &url, call, auth, patience, sent).await;
        if !is_timeout(&answer) {
            self.endpoint.breaker.close();
        } else if !call.is_long {
            self.endpoint.breaker.note_timeout(Instant::now(), self.timeout);
        }
        let body = self.believe(answer.map_err(|fault| self.failed(&fault, call))?, call, auth)?;
        Ok(Answer { body, request_id: credentials.request_id() })
    }

    fn failed(&self, fault: &Fault, call: &Call) -> Failed {
        let error = diagnosis::no_answer(fault, &self.endpoint, call);
        let next = match fault {
            Fault::Unreachable(_) if error.kind() == ErrorKind::Unavailable => Next::SignAgain,
            Fault::Unanswered(_) | Fault::Cut(_) if call.repeatable => Next::SignAgain,
            Fault::Unanswered(_) => Next::SendSameBytes,
            _ => Next::GiveUp,
        };
        Failed { error, next }
    }

    fn believe(&self, answer: UncheckedAnswer, call: &Call, auth: &str) -> Result<Vec<u8>, Failed> {
        let failed = |error, retry| {
            Err(Failed { error, next: if retry { Next::SignAgain } else { Next::GiveUp } })
        };
        let Some(signature) = answer.headers.get(SIGNATURE_HEADER) else {
            let error = diagnosis::unsigned(&answer, &self.endpoint, call);
            let retry = call.repeatable && error.kind() == ErrorKind::Unavailable;
            return failed(error, retry);
        };
        let UncheckedAnswer { status, body, .. } = answer;
        if !verify_response(self.server, auth.as_bytes(), status.into(), &body, signature.as_ref())
        {
            let message = format!(
                "unknown key: the answer from {} is not signed by the server that invited this \
                 client. Check the URL. If that server was made anew, restore it from its backup. \
                 If it was rekeyed, enrol with a new invitation",
                self.endpoint
            );
            let error = Error::new(ErrorKind::WrongServer, message);
            return failed(error.because(Cause::OtherIdentity), false);
        }
        if status == StatusCode::OK {
            return Ok(body);
        }
        match serde_json::from_slice::<Problem>(&body) {
            // Only `busy` promises that nothing was charged.
            Ok(problem @ Problem { code, .. }) => {
                failed(Error::from_problem(problem), code == Code::Busy)
            }
            Err(_) => failed(Error::bad_answer(status), false),
        }
    }
}

/// Whether this client, or a proxy, gave up waiting.
fn is_timeout(outcome: &Result<UncheckedAnswer, Fault>) -> bool {
    match outcome {
        Ok(answer) => answer.status == StatusCode::GATEWAY_TIMEOUT,
        Err(Fault::Silent(_)) => true,
        Err(Fault::Unreachable(error)) => error.is_timeout(),
        Err(_) => false,
    }
}
