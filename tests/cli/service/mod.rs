//! The service, with real processes on loopback.

pub(crate) mod cheat;
#[cfg(unix)]
mod cluster;
pub(crate) mod harness;
#[cfg(unix)]
mod locks;
pub(crate) mod postgres;
mod raw;
pub(crate) mod relay;
mod sqlite;
mod stores;

mod activation;
mod backups;
mod client_suites;
#[cfg(target_os = "linux")]
mod clock;
mod connections;
mod containers;
#[cfg(unix)]
mod copies;
mod crashes;
mod damage;
#[cfg(unix)]
mod database;
mod destroy;
mod enrolment;
#[cfg(unix)]
mod exactness;
mod facade;
mod folders;
mod forgery;
mod hostile;
#[cfg(target_os = "linux")]
mod interrupted_setup;
mod lines;
mod load;
mod metrics;
mod names;
mod pads;
mod pins;
mod proofs;
mod proxies;
#[cfg(target_os = "linux")]
pub(crate) mod read_only_client;
mod receipts;
mod rekey;
mod renewal;
mod replicas;
mod ring;
#[cfg(unix)]
mod secret_command;
#[cfg(unix)]
mod signals;
mod suites;
mod throttling;
mod tls;

const TRUST: &str = "--trust-clients";

/// The path of a file in `fixtures`.
fn fixture(name: &str) -> String {
    format!("{}/tests/cli/service/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}
