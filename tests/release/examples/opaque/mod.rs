//! OPAQUE registration and login between two processes, through both OPRFs.
//!
//! ```text
//! cargo run --release --example opaque -- serve server-folder
//! cargo run --release --example opaque -- register laptop alice
//! cargo run --release --example opaque -- login phone alice
//! ```
//!
//! It speaks plain TCP, so it belongs on loopback: a real registration needs TLS.

mod client;
mod io;
mod server;

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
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
    Register(User),
    /// Log in, from any device
    Login(User),
}

#[derive(Args)]
struct User {
    /// The folder that stands for a device
    device: PathBuf,
    name: String,
}

fn tenant() -> Tenant {
    "opaque-example".parse().expect("a valid name")
}

fn main() -> anyhow::Result<()> {
    let Cli { address, command } = Cli::parse();
    match command {
        Command::Serve { folder } => server::serve(&folder, address),
        Command::Register(user) => {
            client::Device::open(&user.device)?.register(address, &user.name)
        }
        Command::Login(user) => client::Device::open(&user.device)?.log_in(address, &user.name),
    }
}
