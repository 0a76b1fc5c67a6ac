//! OPAQUE registration and login between two processes, through both OPRFs, on the linear suite.
//!
//! ```text
//! cargo run --release --example opaque -- serve server-folder
//! cargo run --release --example opaque -- register alice
//! cargo run --release --example opaque -- login alice
//! ```
//!
//! It speaks plain TCP, so it belongs on loopback: a real registration needs TLS.

mod client;
mod io;
mod server;

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Parser, Subcommand};
use oprf_client::opaque::Tenant;

#[derive(Parser)]
struct Cli {
    /// The server's address
    #[arg(long, global = true, default_value = "127.0.0.1:7401")]
    address: SocketAddr,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server, which keeps its keys and users in a folder
    Serve { folder: PathBuf },
    /// Register a user
    Register { name: String },
    /// Log in, from any device: the client stores nothing
    Login { name: String },
}

fn tenant() -> Tenant {
    "opaque-example".parse().expect("a valid name")
}

fn main() -> anyhow::Result<()> {
    let Cli { address, command } = Cli::parse();
    match command {
        Command::Serve { folder } => server::serve(&folder, address),
        Command::Register { name } => client::register(address, &name),
        Command::Login { name } => client::log_in(address, &name),
    }
}
