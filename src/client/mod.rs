//! `client`: enrolling with a server, and evaluating through it.

mod each_line;
mod eval;
mod init;
mod keys;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use oprf_client::http::{Error, ErrorKind, HttpClient};

use crate::failure::{Failure, Outcome};
use crate::runtime::block_on;
use crate::server::parse_time;

#[derive(Debug, Subcommand)]
pub(crate) enum ClientCommand {
    /// Make a client's folder, and enrol it with a server
    ///
    /// The first run needs --server and --invite. It is safe to run again: it then finishes an
    /// interrupted enrolment, or changes the suite, the URL or the PRF key. With a new invitation,
    /// it replaces a client that was revoked.
    Init(init::InitArgs),
    /// Evaluate the PRF on a secret that the server does not see
    ///
    /// The secret comes from a prompt or from standard input. The output is printed in hex.
    ///
    /// On the linear suite the server must prove its answer, under a public key that the folder
    /// pins at first use. A changed key or a false proof gives status 4 and no output.
    Eval(eval::EvalArgs),
    /// List the server's PRF keys for this client's tenant
    Keys(keys::KeysArgs),
}

/// The options of every command that calls a server.
#[derive(Args, Debug)]
pub(crate) struct ClientArgs {
    /// The client's folder, which `client init` made
    #[arg(long, env = "DMOPRF_DIR")]
    pub(crate) dir: PathBuf,
    /// Call the server at this URL [default: the one from `client init`]
    #[arg(long, env = "DMOPRF_SERVER", value_name = "URL")]
    server: Option<String>,
    /// Let --server name another machine by http://, so that the network can read each tag
    #[arg(long, env = "DMOPRF_ALLOW_HTTP")]
    allow_http: bool,
    /// How long to wait for an answer [default: 90s]
    #[arg(long, env = "DMOPRF_TIMEOUT", value_name = "TIME", value_parser = parse_time)]
    timeout: Option<Duration>,
}

impl ClientArgs {
    pub(crate) fn open(&self) -> Outcome<HttpClient> {
        let mut client = HttpClient::open(&self.dir).map_err(failure)?;
        if self.allow_http {
            client = client.allow_http();
        }
        if let Some(url) = &self.server {
            client = client.with_server(url).map_err(failure)?;
        }
        if let Some(timeout) = self.timeout {
            client = client.with_timeout(timeout);
        }
        Ok(client)
    }
}

pub(crate) fn run(command: ClientCommand) -> Outcome {
    block_on(async {
        match command {
            ClientCommand::Init(args) => init::run(args).await,
            ClientCommand::Eval(args) => eval::run(args).await,
            ClientCommand::Keys(args) => keys::run(args).await,
        }
    })
}

/// Gives a client's error its advice and its exit status.
pub(crate) fn failure(error: Error) -> Failure {
    let error = error.with_advice();
    match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::BatchExceedsRate => Failure::bad_input(error),
        ErrorKind::Throttled => Failure::throttled(error),
        _ => error.into(),
    }
}
