//! `server run`.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use oprf_client::Suite;
use oprf_server::service::{Options, Rate, Service, TlsCertificate, TlsFiles};
use tracing_subscriber::filter::LevelFilter;

use super::log::Log;
use super::{FolderArgs, failure};
use crate::failure::Outcome;
use crate::signals::drain_then_stop;

#[derive(Args, Debug)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    folder: FolderArgs,
    /// The address to listen on. Port 0 takes a free one
    #[arg(long, env = "DMOPRF_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: String,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env = "DMOPRF_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, env = "DMOPRF_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The least severe events to log, as JSON lines on standard error: error, warn, info or debug
    #[arg(long, env = "DMOPRF_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
    /// The suites to serve: linear, tfhe, or both with a comma between [default: both]
    #[arg(long, env = "DMOPRF_SUITES", value_name = "SUITES", value_delimiter = ',')]
    suites: Option<Vec<Suite>>,

    /// The most evaluations of one tag in a period, such as 30/h. Each password record has its own
    /// tag, so this limits the guesses at it
    #[arg(long, help_heading = "Guessing", default_value_t = Options::default().tag_rate)]
    #[arg(env = "DMOPRF_RATE")]
    rate: Rate,
    /// The most evaluations for one client in a period, unless `server rate` gave it its own limit.
    /// Whoever uses it up locks out all of that client's users [default: no limit]
    #[arg(long, env = "DMOPRF_CLIENT_RATE", help_heading = "Guessing", value_name = "RATE")]
    client_rate: Option<Rate>,
    /// The most evaluations of one tag under one PRF key
    #[arg(long, env = "DMOPRF_LIFETIME_CAP", help_heading = "Guessing", value_name = "N")]
    #[arg(default_value_t = Options::default().lifetime_cap)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    lifetime_cap: u32,
    /// Do not check clients' proofs. Whoever has a client's folder can then learn a tag's key and
    /// guess offline
    #[arg(long, env = "DMOPRF_TRUST_CLIENTS", help_heading = "Guessing")]
    trust_clients: bool,

    /// Threads that evaluate, for each suite. Half as many more make proofs [default: one for each
    /// core]
    #[arg(long, env = "DMOPRF_THREADS", help_heading = "Load", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// How many requests may wait for a thread, in each queue [default: for each thread, 128
    /// linear, 32 tfhe and 32 for a proof]
    #[arg(long, env = "DMOPRF_QUEUE", help_heading = "Load", value_name = "N")]
    queue: Option<usize>,
    /// Memory for the evaluation keys of tfhe clients, at 253 MB each
    #[arg(long, env = "DMOPRF_CACHE_MB", help_heading = "Load", value_name = "MB")]
    #[arg(default_value_t = Options::default().cache_bytes / 1_000_000)]
    cache_mb: u64,
    /// The most open connections. Keep it about 100 below the limit on open files
    #[arg(long, env = "DMOPRF_MAX_CONNECTIONS", help_heading = "Load", value_name = "N")]
    #[arg(default_value_t = Options::default().max_connections)]
    max_connections: usize,
    /// How long a caller may stall while sending or receiving [default: 10s]
    #[arg(long, help_heading = "Load", value_name = "TIME", value_parser = parse_time)]
    #[arg(env = "DMOPRF_IO_TIMEOUT")]
    io_timeout: Option<Duration>,
    /// How long a request may wait for its turn [default: 60s]
    #[arg(long, help_heading = "Load", value_name = "TIME", value_parser = parse_time)]
    #[arg(env = "DMOPRF_QUEUE_TIMEOUT")]
    queue_timeout: Option<Duration>,
    /// How long a shutdown waits for the requests in progress [default: 60s]
    #[arg(long, help_heading = "Load", value_name = "TIME", value_parser = parse_time)]
    #[arg(env = "DMOPRF_DRAIN_TIMEOUT")]
    drain_timeout: Option<Duration>,
}

impl RunArgs {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.tag_rate = self.rate;
        options.client_rate = self.client_rate;
        options.lifetime_cap = self.lifetime_cap;
        options.trust_clients = self.trust_clients;
        options.suites = self.suites.clone().unwrap_or(options.suites);
        options.threads = self.threads.unwrap_or(options.threads);
        options.queue = self.queue;
        options.cache_bytes = self.cache_mb.saturating_mul(1_000_000);
        options.max_connections = self.max_connections;
        options.io_timeout = self.io_timeout.unwrap_or(options.io_timeout);
        options.queue_timeout = self.queue_timeout.unwrap_or(options.queue_timeout);
        options.drain_timeout = self.drain_timeout.unwrap_or(options.drain_timeout);
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        options.tls = files.map(|(chain, key)| TlsFiles::new(chain, key));
        options
    }
}

pub(super) async fn run(args: RunArgs) -> Outcome {
    let log = Log::start(args.log);
    let folder = args.folder.open().await?;
    let service = Service::bind(folder, &args.listen, args.options()).await.map_err(failure)?;
    let dropped = log.dropped.clone();
    service.report_dropped_log_lines(move || dropped.dropped_lines() as u64);
    // Listen for signals before printing the URL, since a script may send one as soon as it sees
    // that.
    let (drain, signals) = drain_then_stop()?;
    reload_on_hangup(service.certificate()).context("cannot listen for signals")?;
    writeln!(std::io::stdout(), "listening on {}", service.url())?;
    let rekeyed = service.rekeyed();
    tokio::select! {
        () = service.run(drain) => Ok(()),
        cause = rekeyed => Err(failure(cause)),
        outcome = signals => outcome,
    }
}

/// A time with its unit, such as `30s` or `7d`.
pub(crate) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    const YEAR: Duration = Duration::from_secs(366 * 24 * 3600);
    let time = humantime::parse_duration(text).ok().filter(|time| !time.is_zero() && *time <= YEAR);
    time.ok_or("write a time with its unit, such as 30s, 5min or 7d, of at most a year")
}

#[cfg(unix)]
fn reload_on_hangup(certificate: Option<TlsCertificate>) -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            match certificate.as_ref().map(TlsCertificate::reload) {
                None => tracing::info!("SIGHUP, with no TLS certificate to reload"),
                Some(Ok(())) => tracing::info!("reloaded the TLS certificate"),
                Some(Err(cause)) => tracing::error!(%cause, "kept the earlier TLS certificate"),
            }
        }
    });
    Ok(())
}

#[cfg(windows)]
fn reload_on_hangup(_: Option<TlsCertificate>) -> std::io::Result<()> {
    Ok(())
}
