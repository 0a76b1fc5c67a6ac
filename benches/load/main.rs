//! The service under load, with real processes on loopback.
//!
//! `cargo bench --bench load [-- PART...]` prints each figure, and fails if one misses its target.
//! The parts `window` and `replicas` need PostgreSQL: run them under `.ci/with-postgres`.

#[cfg(unix)]
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/cli/agent/process.rs"]
mod agent_process;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/cli/service/harness.rs"]
mod harness;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/cli/service/postgres.rs"]
mod postgres;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/cli/service/raw.rs"]
mod raw;
#[allow(dead_code, reason = "shared with the tests")]
#[path = "../../tests/cli/support.rs"]
mod support;

#[cfg(unix)]
mod agent;
mod callers;
mod charges;
mod linear;
mod tfhe;

use std::process::ExitCode;

use crate::harness::Server;

/// The command's allocator, so that the bare cryptography is timed as the server runs it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const TRUST: &str = "--trust-clients";
/// Options of `server run`: two threads, and rates that no run reaches.
const UNLIMITED: [&str; 2] = ["--threads=2", "--rate=1000000/h"];

/// A name, and a measurement that says whether it met its targets.
type Part = (&'static str, fn() -> bool);

const PARTS: &[Part] = &[
    ("logins", linear::logins),
    ("clients", linear::clients),
    #[cfg(unix)]
    ("agent", agent::logins),
    ("window", charges::window),
    ("replicas", charges::replicas),
    ("throughput", || tfhe::throughput(false)),
    ("proofs", || tfhe::throughput(true)),
    ("memory", tfhe::memory),
];

fn main() -> ExitCode {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let Some(name) = chosen.iter().find(|name| PARTS.iter().all(|(part, _)| part != name)) {
        let names: Vec<_> = PARTS.iter().map(|(name, _)| *name).collect();
        eprintln!("{name} is none of {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    let wanted =
        PARTS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|c| c == name));
    let missed = wanted.filter(|(_, run)| !run()).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn meets(target: &str, met: bool) -> bool {
    println!("  target, {target}: {}", if met { "met" } else { "MISSED" });
    met
}

/// The most memory that the server has held, in MB.
fn peak_mb(server: &mut Server) -> Option<usize> {
    let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", server.process().id()))
    else {
        println!("memory: skipped, since only Linux reports a process's peak");
        return None;
    };
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    Some(peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024 / 1_000_000)
}
