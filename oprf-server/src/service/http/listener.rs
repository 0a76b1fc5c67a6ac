//! Listening, and shutting down.

use std::fmt;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use super::connection::{Claim, HttpConnection, Standing};
use super::routes;
use super::tls::TlsCertificate;
use crate::service::housekeeping::Housekeeping;
use crate::service::shared::Shared;
use crate::service::{Error, ErrorKind, Options, ServerFolder};

/// A server that is bound to its address. It logs through `tracing`.
pub struct Service {
    shared: Arc<Shared>,
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsCertificate>,
    housekeeping: Housekeeping,
}

impl Service {
    /// Binds to `address`, such as `127.0.0.1:7878`. Port 0 takes a free one.
    ///
    /// # Errors
    ///
    /// If the address is taken or unreadable, or `options` cannot be met.
    pub async fn bind(
        folder: ServerFolder,
        address: &str,
        options: Options,
    ) -> Result<Self, Error> {
        // A damaged ring should stop the start, not the first login.
        for key in folder.ring().await?.damaged {
            tracing::warn!(
                key,
                "PRF key {key} is damaged or missing, and is not evaluated: an earlier backup holds it"
            );
        }
        let tls = options.tls.clone().map(TlsCertificate::load).transpose()?;
        let shared = Arc::new(Shared::new(folder, options)?);
        let failed = |error: std::io::Error| {
            let kind = match error.kind() {
                std::io::ErrorKind::InvalidInput => ErrorKind::InvalidInput,
                _ => ErrorKind::System,
            };
            Error::new(kind, format!("cannot listen on {address}: {error}. Give a free HOST:PORT"))
        };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let housekeeping = Housekeeping::start(shared.clone()).await;
        Ok(Self { shared, listener, address, tls, housekeeping })
    }

    /// The certificate in use, to reload when it has been renewed. `None` without TLS.
    pub fn certificate(&self) -> Option<TlsCertificate> {
        self.tls.clone()
    }

    /// Reports `count`, the log lines that your subscriber has dropped so far, among the metrics.
    pub fn report_dropped_log_lines(&self, count: impl Fn() -> u64 + Send + 'static) {
        let source = &self.shared.metrics.count_dropped_log_lines;
        *source.lock().expect("no panic under this lock") = Box::new(count);
    }

    /// Completes, with what to do next, when the running service finds that the server has been
    /// rekeyed. It then refuses every request, so it may as well be shut down.
    pub fn rekeyed(&self) -> impl Future<Output = Error> + Send + use<> {
        let shared = self.shared.clone();
        async move { shared.rekeyed.wait().await.clone() }
    }

    /// Where clients reach the service.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until `shutdown` completes, then stops listening and finishes what is in progress.
    pub async fn run(self, shutdown: impl Future<Output = ()>) {
        self.log_start();
        let Self { shared, listener, tls, housekeeping, .. } = self;
        let router = routes::router(shared.clone());
        let (drain, draining) = watch::channel(false);
        let mut connections = Connections::default();
        let mut shutdown = pin!(shutdown);
        let mut background = JoinSet::new();
        background.spawn(housekeeping.run());
        loop {
            let accepted = tokio::select! {
                () = &mut shutdown => break,
                Some(_) = connections.tasks.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, peer)) if connections.make_room(shared.options.max_connections) => {
                    let connection = HttpConnection {
                        router: router.clone(),
                        peer,
                        standing: Standing::default(),
                        patience: shared.options.io_timeout,
                        draining: draining.clone(),
                    };
                    let standing = connection.standing.clone();
                    let tls = tls.as_ref().map(TlsCertificate::acceptor);
                    let task = connections.tasks.spawn(connection.serve(stream, tls));
                    connections.open.push((task, standing));
                }
                Ok((_, peer)) => tracing::warn!(%peer, "too many connections"),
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
        let _ = timeout(shared.options.drain_timeout, drained).await;
        let cut_off = connections.len();
        connections.shutdown().await;
        background.shutdown().await;
        shared.folder.store.close().await;
        tracing::info!(cut_off, "stopped");
    }

    fn log_start(&self) {
        let options = &self.shared.options;
        tracing::info!(
            url = self.url(),
            identity = %self.shared.folder.identity(),
            threads = options.threads,
            tag_rate = %options.tag_rate,
            client_rate = options.client_rate.map(tracing::field::display),
            suites = options.suites.iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
            lifetime_cap = options.lifetime_cap,
            "listening"
        );
        if options.trust_clients {
            tracing::warn!("proofs are not checked: a client can learn a tag's key");
        }
        if options.lifetime_cap > Options::default().lifetime_cap {
            tracing::warn!("above the default lifetime cap, responses reveal more of a tag's key");
        }
        if self.tls.is_none() && !self.address.ip().is_loopback() {
            tracing::warn!("no TLS: unless a proxy adds it, the network sees every tag");
        }
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("url", &self.url()).finish_non_exhaustive()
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
