//! The service, with real processes on loopback.

pub(crate) mod harness;
mod raw;
pub(crate) mod relay;

mod client_suites;
mod crashes;
mod enrolment;
mod folders;
mod hostile;
mod load;
mod old_server;
mod proxies;
mod released;
mod replicas;
mod ring;
mod suites;
mod throttling;
mod tls;

const TRUST: &str = "--trust-clients";

/// The path of a file in `fixtures`.
fn fixture(name: &str) -> String {
    format!("{}/tests/cli/service/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}
