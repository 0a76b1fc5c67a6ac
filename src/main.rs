//! The `dmoprf` command.

mod agent;
mod bench;
mod client;
mod completions;
mod demo;
mod environment;
mod estimate;
mod failure;
mod lines;
mod man;
mod password;
mod progress;
mod runtime;
mod secret;
mod server;
mod signals;
mod tag;
#[cfg_attr(not(feature = "transcipher"), path = "transcipher/absent.rs")]
mod transcipher;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::Outcome;

/// glibc's allocator would keep the memory of evicted keys, about 500 MB of it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A post-quantum, partially oblivious PRF
///
/// A client learns the PRF's output for a secret input and a public tag. The server holds the key,
/// and sees only the tag, so it can limit guessing without seeing a password.
///
/// Start with `dmoprf demo`. To harden passwords, run `server init`, `server run`, `server invite`
/// and `client init`, and then `password hash` and `password verify`.
#[derive(Debug, Parser)]
#[command(name = "dmoprf", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Try the protocol on a password, in both suites, with each step's time and size
    Demo(demo::DemoArgs),
    /// Measure each step of the protocol on this machine
    Bench(bench::BenchArgs),
    /// Make, run and administer a server
    #[command(subcommand)]
    Server(server::ServerCommand),
    /// Enrol with a server, and evaluate the PRF through it
    #[command(subcommand)]
    Client(client::ClientCommand),
    /// Make, check and migrate password records
    #[command(subcommand)]
    Password(password::PasswordCommand),
    /// Hash and verify passwords for programs in any language, as JSON over HTTP on a Unix socket
    ///
    /// POST /v1/hash takes {"password"} and gives {"record"}. POST /v1/verify takes {"password",
    /// "stored", "name"}, with null stored for an unknown user. Only a match is 200: a wrong password
    /// is 401, a throttle 429 and an outage 503. POST /v1/eval gives the PRF itself. GET /openapi.json
    /// describes every route.
    Agent(agent::AgentArgs),
    /// Work out sizes, noise and security for a parameter set, without making keys
    Estimate(estimate::EstimateArgs),
    /// Encrypt a file compactly, so that a server can turn it into TFHE ciphertexts
    #[cfg_attr(feature = "transcipher", command(subcommand))]
    Transcipher(transcipher::TranscipherCommand),
    /// Print a shell's completion script
    Completions(completions::CompletionsArgs),
    /// Print the man page dmoprf(1), or write the pages of all commands to a folder
    Man(man::ManArgs),
}

fn main() -> ExitCode {
    let (Cli { command }, variables) = environment::parse();
    let Err(failure) = run(command) else { return ExitCode::SUCCESS };
    let status = failure.report();
    variables.mention();
    status
}

fn run(command: Command) -> Outcome {
    match command {
        Command::Demo(args) => demo::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Server(command) => server::run(command),
        Command::Client(command) => client::run(command),
        Command::Password(command) => password::run(command),
        Command::Agent(args) => agent::run(&args),
        Command::Estimate(args) => estimate::run(&args),
        Command::Transcipher(command) => transcipher::run(command),
        Command::Completions(args) => completions::run(&args),
        Command::Man(args) => man::run(&args),
    }
}
