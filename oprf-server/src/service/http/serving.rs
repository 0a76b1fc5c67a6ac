//! Accepting connections, within limits, and draining them.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::connection::{Claim, HttpConnection, Standing};
use super::tls::TlsCertificate;

/// Where connections come from.
pub trait Listener {
    /// One connection.
    type Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static;

    /// The next connection, with its peer's address if it has one.
    fn next(&self) -> impl Future<Output = io::Result<(Self::Stream, Option<SocketAddr>)>> + Send;
}

impl Listener for TcpListener {
    type Stream = TcpStream;

    async fn next(&self) -> io::Result<(TcpStream, Option<SocketAddr>)> {
        let (stream, peer) = self.accept().await?;
        // A failure here costs only latency.
        let _ = stream.set_nodelay(true);
        Ok((stream, Some(peer)))
    }
}

/// Routes, and how to treat their callers. Each request has a [`Standing`] among its extensions.
#[derive(Debug)]
pub struct Serving {
    /// Its answers must be in memory.
    pub router: Router,
    /// `None` for plain HTTP.
    pub tls: Option<TlsCertificate>,
    /// At this many, a new connection displaces one that has no client's request in progress.
    pub max_connections: usize,
    /// How long a caller may stall.
    pub io_timeout: Duration,
    /// How long a shutdown waits for the requests in progress.
    pub drain_timeout: Duration,
    /// Whether a client's connection is kept after an answer of this status.
    pub keeps: fn(u16) -> bool,
    /// The whole response, if any, to a caller that stalls before the end of its first headers.
    pub stalled_head: &'static [u8],
}

impl Serving {
    /// Serves until `shutdown` completes, then drops `listener` and finishes what is in progress.
    /// Gives the number of connections that it had to cut off.
    pub async fn run(self, listener: impl Listener, shutdown: impl Future<Output = ()>) -> usize {
        let (drain, draining) = watch::channel(false);
        let mut connections = Connections::default();
        let mut shutdown = pin!(shutdown);
        loop {
            let accepted = tokio::select! {
                () = &mut shutdown => break,
                Some(_) = connections.tasks.join_next() => continue,
                accepted = listener.next() => accepted,
            };
            match accepted {
                Ok((stream, peer)) if connections.make_room(self.max_connections) => {
                    let connection = HttpConnection {
                        router: self.router.clone(),
                        peer,
                        standing: Standing::default(),
                        patience: self.io_timeout,
                        keeps: self.keeps,
                        stalled_head: self.stalled_head,
                        draining: draining.clone(),
                    };
                    let standing = connection.standing.clone();
                    let tls = self.tls.as_ref().map(TlsCertificate::acceptor);
                    let task = connections.tasks.spawn(connection.serve(stream, tls));
                    connections.open.push((task, standing));
                }
                Ok((_, peer)) => {
                    tracing::warn!(peer = peer.map(tracing::field::display), "too many connections")
                }
                Err(cause) => {
                    tracing::warn!(%cause, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
        let mut connections = connections.tasks;
        drop(listener);
        drain.send_replace(true);
        tracing::info!(connections = connections.len(), "draining");
        let drained = async { while connections.join_next().await.is_some() {} };
        let _ = timeout(self.drain_timeout, drained).await;
        let cut_off = connections.len();
        connections.shutdown().await;
        cut_off
    }
}

#[derive(Default)]
struct Connections {
    tasks: JoinSet<()>,
    /// Oldest first.
    open: Vec<(AbortHandle, Standing)>,
}

impl Connections {
    /// At the limit, closes the oldest idle connection of a client, since a stranger (a connection
    /// with no signed request yet) may be a client too. Once strangers hold over a quarter of the
    /// places, closes their oldest instead, so that stalling keeps nobody out. False if every
    /// connection has a client's request in progress.
    fn make_room(&mut self, limit: usize) -> bool {
        self.open.retain(|(task, _)| !task.is_finished());
        if self.open.len() < limit {
            return true;
        }
        let claims: Vec<_> = self.open.iter().map(|(_, standing)| standing.claim()).collect();
        let oldest = |wanted| claims.iter().position(|&claim| claim == wanted);
        let strangers = claims.iter().filter(|&&claim| claim == Claim::Stranger).count();
        let idle = oldest(Claim::IdleClient).filter(|_| strangers <= limit / 4);
        idle.or(oldest(Claim::Stranger)).map(|at| self.open.remove(at).0.abort()).is_some()
    }
}
