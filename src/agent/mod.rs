//! `agent`: the library's facade as JSON over HTTP, for programs on this machine.

mod body;
mod imitation;
mod loopback;
mod metrics;
mod refusal;
mod routes;
#[cfg(unix)]
mod socket;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use clap::{ArgGroup, Args};
use oprf_client::password::facade::{Client, Options};
use oprf_server::service::plumbing::{Listener, Serving};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tracing_subscriber::filter::LevelFilter;

use self::loopback::Token;
use self::metrics::Metrics;
use self::routes::Agent;
use crate::client::ClientArgs;
use crate::failure::{Failure, Outcome};
use crate::password::CostArgs;
use crate::runtime::block_on;
use crate::server::log::Log;
use crate::server::{parse_time, secrets_file};
use crate::signals::drain_then_stop;

/// Connections beyond the queue's, which are idle or still sending. With the default queue, and a
/// connection to the server for each request in it, that stays under the usual 1,024 open files.
const SPARE_CONNECTIONS: usize = 256;

#[derive(Args, Debug)]
#[command(group = ArgGroup::new("place").args(["socket", "listen"]).required(true))]
// A login cannot wait as long as a command does.
#[command(mut_arg("timeout", |arg| arg.default_value("10s").help("How long to wait for the server")))]
pub(crate) struct AgentArgs {
    #[command(flatten)]
    client: ClientArgs,
    /// Serve on a Unix socket at this path, which only this user can open
    #[arg(long, env = "DMOPRF_SOCKET", value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Let this group open the socket too, by its name or number
    #[arg(long, env = "DMOPRF_GROUP", conflicts_with = "listen")]
    group: Option<String>,
    /// In place of a socket, serve on this loopback address, such as 127.0.0.1:7879
    #[arg(long, env = "DMOPRF_LISTEN", value_name = "ADDR", requires = "token_file")]
    #[arg(value_parser = loopback::parse_address)]
    listen: Option<SocketAddr>,
    /// For --listen: a file with the token that callers must send, as from `openssl rand -hex 32`
    #[arg(long, env = "DMOPRF_TOKEN_FILE", value_name = "FILE", conflicts_with = "socket")]
    #[arg(value_parser = secrets_file())]
    token_file: Option<PathBuf>,
    /// The secret by which unknown users are imitated, which is made if it is missing. Give all of a
    /// site's machines the same one [default: DIR/agent-secret]
    #[arg(long, env = "DMOPRF_SECRET_FILE", value_name = "FILE", value_parser = secrets_file())]
    secret_file: Option<PathBuf>,
    /// The least severe events to log, as JSON lines on standard error: error, warn, info or debug
    #[arg(long, env = "DMOPRF_LOG", value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,

    /// Refuse a plain hash, which anyone who can write to your table could have planted
    #[arg(long, env = "DMOPRF_RECORDS_ONLY", help_heading = "Checking")]
    records_only: bool,
    /// What plain hashes are, if their text does not say, such as md5-salt-password
    #[arg(long, help_heading = "Checking", value_name = "NAME")]
    format: Option<String>,
    /// For a plain hash: ignore what follows a NUL byte in the password, as C's and PHP's crypt did
    #[arg(long, help_heading = "Checking")]
    cut_at_nul: bool,
    /// Make every check take this many evaluations, while records of format 1 or 2 have layers
    #[arg(long, env = "DMOPRF_MIN_LAYERS", help_heading = "Checking", value_name = "N")]
    min_layers: Option<usize>,

    /// How many hashes run at once, each with the memory of its costs [default: one for each core]
    #[arg(long, env = "DMOPRF_THREADS", help_heading = "Load", value_name = "N")]
    threads: Option<NonZeroU16>,
    /// How many requests may run or wait. Further ones get 503
    #[arg(long, env = "DMOPRF_QUEUE", help_heading = "Load", value_name = "N")]
    #[arg(default_value = "256")]
    queue: NonZeroU16,
    /// How long a caller has to send its headers, and as long again for its body
    #[arg(long, help_heading = "Load", value_name = "TIME", value_parser = parse_time)]
    #[arg(env = "DMOPRF_IO_TIMEOUT", default_value = "10s")]
    io_timeout: Duration,
    /// How long a shutdown waits for the requests in progress
    #[arg(long, help_heading = "Load", value_name = "TIME", value_parser = parse_time)]
    #[arg(env = "DMOPRF_DRAIN_TIMEOUT", default_value = "60s")]
    drain_timeout: Duration,

    #[command(flatten)]
    costs: CostArgs,
}

pub(crate) fn run(args: &AgentArgs) -> Outcome {
    let _log = Log::start(args.log);
    block_on(async {
        // Before the address is printed, since a script may send a signal as soon as it sees that.
        let (drain, signals) = drain_then_stop()?;
        tokio::select! {
            outcome = args.listen(drain) => outcome,
            outcome = signals => outcome,
        }
    })
}

impl AgentArgs {
    async fn listen(&self, drain: impl Future<Output = ()>) -> Outcome {
        let token = self.token_file.as_deref().map(Token::read).transpose();
        let token = token.map_err(Failure::bad_input)?;
        let router = routes::router(self.open()?, token);
        match (&self.socket, self.listen) {
            #[cfg(unix)]
            (Some(path), _) => {
                let socket = socket::Socket::bind(path, self.group.as_deref()).await?;
                self.serve(socket, &path.display().to_string(), router, drain).await
            }
            (_, Some(address)) => {
                let listener = TcpListener::bind(address).await;
                let listener = listener
                    .with_context(|| format!("cannot listen on {address}; give a free port"))?;
                let url = format!("http://{}", listener.local_addr()?);
                self.serve(listener, &url, router, drain).await
            }
            _ => Err(Failure::bad_input(anyhow::anyhow!("here only --listen can serve"))),
        }
    }

    fn open(&self) -> Outcome<Agent> {
        let http = self.client.open()?;
        let costs = self.costs.chosen()?;
        let options = Options {
            costs: costs.map(|costs| (costs.memory_kib(), costs.passes(), costs.lanes())),
            min_layers: self.min_layers,
            records_only: self.records_only,
            ..Options::default()
        };
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let threads = self.threads.map_or_else(cores, NonZeroUsize::from);
        let mut client = Client::new(http.clone(), options).map_err(Failure::bad_input)?;
        if let Some(name) = &self.format {
            client = client.with_format(name).map_err(Failure::bad_input)?;
        }
        let secret_file = self.secret_file.clone().unwrap_or(self.client.dir.join("agent-secret"));
        Ok(Agent {
            client: client.with_hashes_at_once(threads),
            http,
            secret: imitation::read_or_make(&secret_file).map_err(Failure::bad_input)?,
            cut_at_nul: self.cut_at_nul,
            io_timeout: self.io_timeout,
            queue: Arc::new(Semaphore::new(self.queue.get().into())),
            metrics: Metrics::new(routes::paths()),
        })
    }

    async fn serve(
        &self,
        listener: impl Listener,
        address: &str,
        router: Router,
        drain: impl Future<Output = ()>,
    ) -> Outcome {
        let serving = Serving {
            router,
            tls: None,
            max_connections: usize::from(self.queue.get()) + SPARE_CONNECTIONS,
            io_timeout: self.io_timeout,
            drain_timeout: self.drain_timeout,
            // A request joins the queue only when all of it has been read.
            keeps: |_| true,
            stalled_head: refusal::STALLED_HEAD.as_bytes(),
        };
        tracing::info!(address, "listening");
        writeln!(io::stdout(), "listening on {address}")?;
        let cut_off = serving.run(listener, drain).await;
        tracing::info!(cut_off, "stopped");
        Ok(())
    }
}

fn warn_if_open_to_all(secret: &std::path::Path) -> std::io::Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&secret.metadata()?) & 0o006 != 0 {
        tracing::warn!(file = %secret.display(), "any user may use this secret: run `chmod o-rw`");
    }
    Ok(())
}
