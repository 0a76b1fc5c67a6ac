//! One connection, which carries one request.
//!
//! A handshake is nothing beside an evaluation. Without reuse, a load balancer spreads requests
//! evenly, and no request is lost to a connection that was closing as it was sent.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use crate::service::scheduling::quota::Held;

/// The most that is buffered of a request, and so the limit on its headers.
const BUFFER_LEN: usize = 32 << 10;
/// How long a refused caller has to read the refusal, and how much of its body is thrown away.
const LINGER: Duration = Duration::from_secs(2);
const LINGER_BYTES: u64 = 256 << 10;

pub(crate) struct Connection {
    pub(crate) router: Router,
    pub(crate) peer: SocketAddr,
    pub(crate) standing: Standing,
    pub(crate) patience: Duration,
    pub(crate) draining: watch::Receiver<bool>,
}

/// Whether a connection carries an enrolled client's request.
#[derive(Clone, Default)]
pub(crate) struct Standing(Arc<OnceLock<Held>>);

impl Standing {
    pub(crate) fn is_client(&self) -> bool {
        self.0.get().is_some()
    }

    pub(crate) fn mark_as_client(&self, place: Held) {
        self.0.get_or_init(|| place);
    }
}

impl Connection {
    pub(crate) async fn serve(self, mut stream: TcpStream, tls: Option<TlsAcceptor>) {
        // Only latency depends on it.
        let _ = stream.set_nodelay(true);
        match tls {
            None => self.exchange(&mut stream).await,
            Some(tls) => match timeout(self.patience, tls.accept(&mut stream)).await {
                Ok(Ok(secured)) => self.exchange(secured).await,
                Ok(Err(cause)) => tracing::debug!(peer = %self.peer, %cause, "no TLS handshake"),
                Err(_) => return,
            },
        }
        // Closing over unread bytes resets the connection, which can destroy the response.
        let _ = timeout(LINGER, linger(stream)).await;
    }

    async fn exchange(mut self, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let answered = Notify::new();
        let service = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(self.peer);
            request.extensions_mut().insert(self.standing.clone());
            let (response, answered) = (self.router.clone().call(request), &answered);
            async move {
                let response = response.await;
                answered.notify_one();
                response
            }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .keep_alive(false)
                .max_buf_size(BUFFER_LEN)
                .timer(TokioTimer::new())
                .header_read_timeout(self.patience)
                .serve_connection(TokioIo::new(stream), service)
        );
        let mut unread = pin!(async {
            answered.notified().await;
            sleep(self.patience).await;
        });
        // When the caller hangs up, hyper drops the handler, and with it the work.
        loop {
            tokio::select! {
                _ = &mut connection => return,
                () = &mut unread => return,
                Ok(()) = self.draining.changed() => connection.as_mut().graceful_shutdown(),
            }
        }
    }
}

async fn linger(mut stream: TcpStream) {
    let _ = tokio::io::AsyncWriteExt::shutdown(&mut stream).await;
    let mut rest = (&mut stream).take(LINGER_BYTES);
    if let Ok(LINGER_BYTES) = tokio::io::copy(&mut rest, &mut tokio::io::sink()).await {
        std::future::pending().await
    }
}
