//! Listening, and shutting down.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::routes;
use super::serving::Serving;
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
        let mut background = JoinSet::new();
        background.spawn(housekeeping.run());
        let serving = Serving {
            router: routes::router(shared.clone()),
            tls,
            max_connections: shared.options.max_connections,
            io_timeout: shared.options.io_timeout,
            drain_timeout: shared.options.drain_timeout,
            // Other refusals may have left some of the body unread.
            keeps: |status| matches!(status, 200 | 422 | 429),
            stalled_head: b"",
        };
        let cut_off = serving.run(listener, shutdown).await;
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
