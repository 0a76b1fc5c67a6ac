//! One connection. It is kept for further requests only after serving an enrolled client.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

/// The most that is buffered of a request, and so the limit on its headers.
const BUFFER_LEN: usize = 32 << 10;
/// An answer goes out in pieces of this size, and the caller has one time-out to read each.
const PIECE_LEN: usize = 128 << 10;
/// Longer than clients and load balancers keep an idle connection, so that they hang up first.
const KEEP_IDLE: Duration = Duration::from_secs(75);
/// How long a refused caller has to read the refusal, and how much of its body is thrown away.
const LINGER: Duration = Duration::from_secs(2);
const LINGER_BYTES: u64 = 256 << 10;

pub(super) struct HttpConnection {
    pub(super) router: Router,
    pub(super) peer: Option<SocketAddr>,
    pub(super) standing: Standing,
    pub(super) patience: Duration,
    pub(super) keeps: fn(u16) -> bool,
    pub(super) stalled_head: &'static [u8],
    pub(super) draining: watch::Receiver<bool>,
}

/// What a connection is doing, for its requests and the listener to see.
#[derive(Clone, Default)]
pub struct Standing(Arc<Mutex<State>>);

oprf_core::redacted_debug!(Standing);

#[derive(Default)]
struct State {
    /// This connection's share of its client's quota, from a request's admission to the end of its
    /// answer.
    place: Option<Box<dyn Send>>,
    has_asked: bool,
    is_kept: bool,
    /// By when the caller must have done its part. None while a handler has the request.
    deadline: Option<Instant>,
}

/// What a connection is doing, which decides whether it is closed when there are too many.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Claim {
    Stranger,
    IdleClient,
    Request,
}

impl Standing {
    pub(super) fn claim(&self) -> Claim {
        match *self.state() {
            State { place: Some(_), .. } => Claim::Request,
            State { is_kept: true, .. } => Claim::IdleClient,
            _ => Claim::Stranger,
        }
    }

    /// Keeps the connection from being displaced, and holds `place`, until the answer has gone.
    pub fn mark_as_client(&self, place: impl Send + 'static) {
        self.state().place = Some(Box::new(place));
    }

    fn allow(&self, time: Duration) {
        self.state().deadline = Some(Instant::now() + time);
    }

    /// Completes once a deadline has passed. None is set less than `shortest` ahead.
    async fn overdue(&self, shortest: Duration) {
        loop {
            let now = Instant::now();
            let deadline = self.state().deadline;
            if deadline.is_some_and(|deadline| deadline <= now) {
                return;
            }
            sleep_until(deadline.map_or(now + shortest, |at| at.min(now + shortest))).await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no panic under this lock")
    }
}

impl HttpConnection {
    pub(super) async fn serve(
        self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        tls: Option<TlsAcceptor>,
    ) {
        match tls {
            None => self.exchange(&mut stream).await,
            Some(tls) => match timeout(self.patience, tls.accept(&mut stream)).await {
                Ok(Ok(secured)) => self.exchange(secured).await,
                Ok(Err(cause)) => {
                    tracing::debug!(peer = self.peer.map(tracing::field::display), %cause, "no TLS handshake")
                }
                Err(_) => return,
            },
        }
        *self.standing.state() = State::default();
        // Closing over unread bytes resets the connection, which can destroy the response.
        let _ = timeout(LINGER, linger(stream)).await;
    }

    async fn exchange(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        let has_stalled = self.answer_all(&mut stream).await;
        if has_stalled && !self.standing.state().has_asked {
            let _ = timeout(LINGER, stream.write_all(self.stalled_head)).await;
        }
    }

    /// True if it ended because the caller was overdue.
    async fn answer_all(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> bool {
        self.standing.allow(self.patience);
        let mut connection = pin!(
            http1::Builder::new()
                .max_buf_size(BUFFER_LEN)
                .header_read_timeout(None)
                .serve_connection(TokioIo::new(stream), service_fn(|request| self.answer(request)))
        );
        let mut overdue = pin!(self.standing.overdue(self.patience.min(KEEP_IDLE)));
        let mut draining = self.draining.clone();
        // When the caller hangs up, hyper drops the handler, and with it the work.
        loop {
            tokio::select! {
                _ = &mut connection => return false,
                () = &mut overdue => return true,
                Ok(()) = draining.changed() => connection.as_mut().graceful_shutdown(),
            }
        }
    }

    async fn answer(
        &self,
        mut request: Request<Incoming>,
    ) -> Result<Response<PacedBody>, Infallible> {
        let standing = self.standing.clone();
        let patience = self.patience;
        standing.state().deadline = None;
        standing.state().has_asked = true;
        if let Some(peer) = self.peer {
            request.extensions_mut().insert(peer);
        }
        request.extensions_mut().insert(standing.clone());
        let (mut head, body) = self.router.clone().call(request).await?.into_parts();
        // Our own bodies are already in memory, so this cannot fail.
        let rest = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let is_kept = standing.claim() == Claim::Request && (self.keeps)(head.status.as_u16());
        if !is_kept {
            head.headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        standing.state().is_kept = is_kept;
        standing.allow(patience);
        Ok(Response::from_parts(head, PacedBody { rest, standing, patience }))
    }
}

/// A body that moves its connection's deadline as the caller takes it.
struct PacedBody {
    rest: Bytes,
    standing: Standing,
    patience: Duration,
}

impl Body for PacedBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.standing.allow(self.patience);
        let len = self.rest.len().min(PIECE_LEN);
        Poll::Ready((len > 0).then(|| Ok(Frame::data(self.rest.split_to(len)))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest.len() as u64)
    }
}

impl Drop for PacedBody {
    fn drop(&mut self) {
        let mut state = self.standing.state();
        state.place = None;
        if state.is_kept {
            state.deadline = Some(Instant::now() + KEEP_IDLE);
        }
    }
}

async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) {
    let _ = stream.shutdown().await;
    let mut rest = (&mut stream).take(LINGER_BYTES);
    if let Ok(LINGER_BYTES) = tokio::io::copy(&mut rest, &mut tokio::io::sink()).await {
        std::future::pending().await
    }
}
