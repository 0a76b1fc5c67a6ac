//! One HTTP request and its answer, whose signature is not checked yet.

use std::convert::Infallible;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::body::{Body, Bytes, Frame, SizeHint};
use oprf_core::service::wire::AUTH_HEADER;
use reqwest::header::{CONTENT_LENGTH, HeaderMap};
use reqwest::{Client, RequestBuilder, StatusCode};
use tokio::sync::watch;

use super::call::Call;

const CHUNK_LEN: usize = 64 << 10;

pub(super) struct UncheckedAnswer {
    pub(super) status: StatusCode,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
}

/// Why there is no answer.
pub(super) enum Fault {
    /// No connection was made, so nothing was sent.
    Unreachable(reqwest::Error),
    /// The connection broke before an answer began, as a stale one does.
    Unanswered(reqwest::Error),
    /// It broke within the answer.
    Cut(reqwest::Error),
    /// Neither the upload nor the answer made progress for this long.
    Silent(Duration),
    TooLong,
}

/// `sent` is told how many bytes have gone. Dropping the future hangs up, which stops the server's
/// work.
pub(super) async fn exchange(
    connection: &Client,
    url: &str,
    call: &Call,
    auth: &str,
    patience: Duration,
    mut sent: impl FnMut(u64),
) -> Result<UncheckedAnswer, Fault> {
    let (progress, mut progressed) = watch::channel(0);
    let request = connection
        .request(call.method.clone(), url)
        .header(CONTENT_LENGTH, call.body.len())
        .header(AUTH_HEADER, auth)
        .body(reqwest::Body::wrap(Upload { rest: call.body.clone(), progress }));
    let mut answer = pin!(send(request, call.max_answer_len));
    loop {
        tokio::select! {
            biased;
            Ok(()) = progressed.changed() => sent(*progressed.borrow()),
            answer = &mut answer => return answer,
            () = tokio::time::sleep(patience) => return Err(Fault::Silent(patience)),
        }
    }
}

async fn send(request: RequestBuilder, max_len: usize) -> Result<UncheckedAnswer, Fault> {
    let mut response = request.send().await.map_err(|error| match error.is_connect() {
        true => Fault::Unreachable(error),
        false => Fault::Unanswered(error),
    })?;
    let stated_len = response.content_length().unwrap_or(0);
    if stated_len > max_len as u64 {
        return Err(Fault::TooLong);
    }
    let mut body = Vec::with_capacity(stated_len as usize);
    while let Some(chunk) = response.chunk().await.map_err(Fault::Cut)? {
        if body.len() + chunk.len() > max_len {
            return Err(Fault::TooLong);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(UncheckedAnswer {
        status: response.status(),
        headers: std::mem::take(response.headers_mut()),
        body,
    })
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
