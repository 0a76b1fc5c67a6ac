//! Listening, housekeeping and shutting down.

use std::fmt;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::connection::{Connection, Standing};
use super::{routes, tls};
use crate::service::shared::Shared;
use crate::service::{Error, ErrorKind, Options, ServerFolder};

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBES_FOR_EACH_SWEEP: u64 = 60;

/// A server that is bound to its address. It logs through `tracing`.
pub struct Service {
    shared: Arc<Shared>,
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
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
        folder.keys().await?;
        let tls =
            options.tls.as_ref().map(|tls| tls::acceptor(&tls.chain, &tls.key)).transpose()?;
        let shared = Arc::new(Shared::new(folder, options)?);
        let failed = |error: std::io::Error| {
            let kind = match error.kind() {
                std::io::ErrorKind::InvalidInput => ErrorKind::InvalidInput,
                _ => ErrorKind::System,
            };
            Error::new(kind, format!("cannot listen on {address}: {error}. Give a free HOST:PORT"))
        };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, shared, listener, tls })
    }

    /// Where clients reach the service.
    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Serves until `shutdown` completes, then stops listening and finishes what is in progress.
    pub async fn run(self, shutdown: impl Future<Output = ()>) {
        self.log_start();
        let Self { shared, listener, tls, .. } = self;
        let router = routes::router(shared.clone());
        let (drain, draining) = watch::channel(false);
        let mut connections = Connections::default();
        let (mut shutdown, mut housekeeping) = (pin!(shutdown), JoinSet::new());
        housekeeping.spawn(keep_house(shared.clone()));
        loop {
            let accepted = tokio::select! {
                () = &mut shutdown => break,
                Some(_) = connections.tasks.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, peer)) if connections.make_room(shared.options.max_connections) => {
                    let connection = Connection {
                        router: router.clone(),
                        peer,
                        standing: Standing::default(),
                        patience: shared.options.io_timeout,
                        draining: draining.clone(),
                    };
                    let standing = connection.standing.clone();
                    let task = connections.tasks.spawn(connection.serve(stream, tls.clone()));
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
        // Whatever is left then is cut off as `connections` drops.
        let _ = timeout(shared.options.drain_timeout, drained).await;
        tracing::info!(cut_off = connections.len(), "stopped");
    }

    fn log_start(&self) {
        let options = &self.shared.options;
        tracing::info!(
            url = self.url(),
            identity = %self.shared.folder.identity(),
            threads = options.threads,
            tag_rate = %options.tag_rate,
            client_rate = %options.client_rate,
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
    /// Closes the oldest stranger's connection if need be, so that strangers who stall keep nobody
    /// out. False if enrolled clients have every place.
    fn make_room(&mut self, limit: usize) -> bool {
        self.open.retain(|(task, _)| !task.is_finished());
        if self.open.len() < limit {
            return true;
        }
        let stranger = self.open.iter().position(|(_, standing)| !standing.is_client());
        stranger.map(|at| self.open.remove(at).0.abort()).is_some()
    }
}

/// Probes the database, so that health checks never wait for it, and sweeps it now and then.
async fn keep_house(shared: Arc<Shared>) {
    let store = &shared.folder.store;
    for round in 0_u64.. {
        let probe = async { store.session().await?.now().await }.await;
        match (shared.database_up.swap(probe.is_ok(), Relaxed), &probe) {
            (true, Err(cause)) => tracing::error!(%cause, "the database is down"),
            (false, Ok(_)) => tracing::info!("the database is back"),
            _ => {}
        }
        if probe.is_ok()
            && round.is_multiple_of(PROBES_FOR_EACH_SWEEP)
            && let Err(cause) = store.sweep().await
        {
            tracing::warn!(%cause, "cannot delete expired rows");
        }
        sleep(PROBE_INTERVAL).await;
    }
}
