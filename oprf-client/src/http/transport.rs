//! Signed requests, verified answers, and retries where they are safe.

use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Bytes, Frame, SizeHint};
use hyper::header::{CONTENT_LENGTH, HOST};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use oprf_core::service::ServerIdentity;
use oprf_core::service::wire::{
    AUTH_HEADER, Code, Credentials, Problem, SIGNATURE_HEADER, Signer, verify_response,
};
use tokio::sync::watch;

use super::endpoint::{Endpoint, Stream};
use super::{Error, ErrorKind};

const ATTEMPTS: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// Longer than a server keeps a request in its queue.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);
const MAX_ANSWER_LEN: usize = 4 << 20;
const CHUNK_LEN: usize = 64 << 10;

/// One call to the service.
pub(crate) struct Call {
    method: Method,
    path: &'static str,
    body: Bytes,
    repeatable: bool,
    extra_time: Duration,
}

impl Call {
    pub(crate) fn get(path: &'static str) -> Self {
        Self { method: Method::GET, ..Self::put(path, Vec::new()) }
    }

    pub(crate) fn put(path: &'static str, body: Vec<u8>) -> Self {
        Self { method: Method::PUT, ..Self::post(path, body).repeatable() }
    }

    /// It is sent again only if it is known not to have been charged.
    pub(crate) fn post(path: &'static str, body: Vec<u8>) -> Self {
        let extra_time = Duration::ZERO;
        Self { method: Method::POST, path, body: body.into(), repeatable: false, extra_time }
    }

    /// Doing it twice does no harm.
    pub(crate) fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }

    pub(crate) fn taking(self, extra_time: Duration) -> Self {
        Self { extra_time, ..self }
    }
}

#[derive(Clone)]
pub(super) struct Transport {
    pub(super) endpoint: Endpoint,
    pub(super) server: ServerIdentity,
    pub(super) signer: Signer,
    pub(super) timeout: Duration,
}

/// A failed attempt, and whether another is safe and may succeed.
struct Failed {
    error: Error,
    retry: bool,
}

impl Transport {
    pub(super) fn new(endpoint: Endpoint, server: ServerIdentity, signer: Signer) -> Self {
        Self { endpoint, server, signer, timeout: DEFAULT_TIMEOUT }
    }

    /// The body of the server's signed answer. `sent` hears how many bytes have gone.
    pub(super) async fn call(
        &self,
        call: &Call,
        mut sent: impl FnMut(u64),
    ) -> Result<Vec<u8>, Error> {
        let mut attempt = 1;
        loop {
            let error = match self.attempt(call, &mut sent).await {
                Ok(answer) => return Ok(answer),
                Err(Failed { error, retry: true }) if attempt < ATTEMPTS => error,
                Err(Failed { error, .. }) => return Err(error),
            };
            let pause = error.retry_after().unwrap_or(FIRST_PAUSE * attempt).min(LONGEST_PAUSE);
            tokio::time::sleep(pause.mul_f64(rand::random_range(1.0..1.5))).await;
            attempt += 1;
        }
    }

    async fn attempt(&self, call: &Call, sent: impl FnMut(u64)) -> Result<Vec<u8>, Failed> {
        let stream = self.endpoint.connect().await;
        let stream = stream
            .map_err(|error| Failed { retry: error.kind() == ErrorKind::Unavailable, error })?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let route = format!("{} {}", call.method, call.path);
        let auth =
            Credentials::sign(&self.signer, self.server, &route, &call.body, now, &mut rand::rng())
                .to_header();
        let (head, body) = self.exchange(stream, call, &auth, sent).await?.into_parts();

        let Some(signature) = head.headers.get(SIGNATURE_HEADER) else {
            return Err(self.unsigned(head.status, call));
        };
        let status = head.status.as_u16();
        if !verify_response(self.server, auth.as_bytes(), status, &body, signature.as_bytes()) {
            let message = format!(
                "unknown key: the answer from {} is not signed by the server that invited this \
                 client. Check the URL. If that server was made anew, restore it from its backup",
                self.endpoint
            );
            return Err(Failed {
                error: Error::new(ErrorKind::WrongServer, message),
                retry: false,
            });
        }
        if head.status == StatusCode::OK {
            return Ok(body.into());
        }
        let problem: Problem = serde_json::from_slice(&body)
            .map_err(|_| Failed { error: Error::bad_answer(head.status), retry: false })?;
        // Only `busy` promises that nothing was charged.
        Err(Failed { retry: problem.code == Code::Busy, error: Error::from_problem(problem) })
    }

    async fn exchange(
        &self,
        stream: Box<dyn Stream>,
        call: &Call,
        auth: &str,
        mut sent: impl FnMut(u64),
    ) -> Result<Response<Bytes>, Failed> {
        let (progress, mut progressed) = watch::channel(0);
        let request = Request::builder()
            .method(&call.method)
            .uri(format!("{}{}", self.endpoint.prefix, call.path))
            .header(HOST, &self.endpoint.authority)
            .header(CONTENT_LENGTH, call.body.len())
            .header(AUTH_HEADER, auth)
            .body(Upload { rest: call.body.clone(), progress });
        let mut answer = pin!(async { send(stream, request?).await });
        let patience = self.timeout.saturating_add(call.extra_time);
        loop {
            tokio::select! {
                biased;
                Ok(()) = progressed.changed() => sent(*progressed.borrow()),
                answer = &mut answer => return answer.map_err(|cause| self.broken(&*cause, call)),
                () = tokio::time::sleep(patience) => {
                    let message = format!("{} did not answer within {patience:?}", self.endpoint);
                    let error = Error::new(ErrorKind::Unavailable, message);
                    return Err(Failed { error, retry: false });
                }
            }
        }
    }

    fn broken(&self, cause: &dyn std::error::Error, call: &Call) -> Failed {
        let advice = if call.body.len() > 1_000_000 {
            format!("If that repeats, {}", raise_limit(call))
        } else {
            "Check that it runs, and whether it wants https".to_owned()
        };
        let message = format!("the connection to {} broke: {cause}. {advice}", self.endpoint);
        Failed { error: Error::new(ErrorKind::Unavailable, message), retry: call.repeatable }
    }

    /// An answer from a proxy, or from something that is no server of ours.
    fn unsigned(&self, status: StatusCode, call: &Call) -> Failed {
        let (kind, advice) = match status.as_u16() {
            413 => (ErrorKind::Refused, raise_limit(call)),
            408 | 429 | 500.. => (ErrorKind::Unavailable, "a proxy cannot reach the server".into()),
            _ => (ErrorKind::WrongServer, "check that the URL is a dmoprf server's".into()),
        };
        let message = format!("{} answered {status}, unsigned: {advice}", self.endpoint);
        Failed {
            error: Error::new(kind, message),
            retry: call.repeatable && kind == ErrorKind::Unavailable,
        }
    }
}

fn raise_limit(call: &Call) -> String {
    format!(
        "a proxy limits the size of request bodies, and this one has {:.1} MB. Raise the limit to \
         40 MB (client_max_body_size in nginx) and try again",
        call.body.len() as f64 / 1e6
    )
}

/// Drives the connection in this task, so that dropping the call closes it and frees the server.
async fn send(
    stream: Box<dyn Stream>,
    request: Request<Upload>,
) -> Result<Response<Bytes>, Box<dyn std::error::Error + Send + Sync>> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let mut answer = pin!(async {
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = Limited::new(body, MAX_ANSWER_LEN).collect().await?;
        Ok(Response::from_parts(head, body.to_bytes()))
    });
    tokio::select! {
        answer = &mut answer => return answer,
        _ = connection => {}
    }
    answer.await
}

/// A body that tells how much of it has been taken.
struct Upload {
    rest: Bytes,
    progress: watch::Sender<u64>,
}

impl Body for Upload {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let len = self.rest.len().min(CHUNK_LEN);
        self.progress.send_modify(|sent| *sent += len as u64);
        Poll::Ready((len > 0).then(|| Ok(Frame::data(self.rest.split_to(len)))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest.len() as u64)
    }
}
