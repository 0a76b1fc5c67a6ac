//! `dmoprf bench`: timings at the real parameters, with every timed output checked.

mod baselines;
mod linear;
mod report;
mod samples;
mod setting;
mod stopwatch;
mod table;
mod tfhe;
mod verifiable;

use std::io::{self, Write};

use clap::Args;
use oprf_core::Suite;

use self::report::BenchReport;
use crate::failure::Outcome;

#[derive(Args, Debug)]
pub(crate) struct BenchArgs {
    /// Time only this suite: linear, which takes seconds, or tfhe [default: both]
    #[arg(long, env = "DMOPRF_SUITE")]
    suite: Option<Suite>,
    /// Threads for each timed step
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(env = "DMOPRF_THREADS")]
    threads: u16,
    /// How often to run every step. Each time shown is a median, but the linear prover's is a mean
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    #[arg(env = "DMOPRF_ROUNDS")]
    rounds: u16,
    /// Print JSON, with times in seconds and sizes in bytes
    #[arg(long, env = "DMOPRF_JSON")]
    json: bool,
}

pub(crate) fn run(args: &BenchArgs) -> Outcome {
    let report = BenchReport::measure(args.suite, args.threads.into(), args.rounds.into())?;
    let text = if args.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}
