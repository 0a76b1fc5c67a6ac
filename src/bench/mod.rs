//! `dmoprf bench`: timings at the real parameters, with every timed output checked.

mod measure;
mod report;
mod stopwatch;

use std::io::{self, Write};

use clap::Args;

use crate::failure::Outcome;

#[derive(Args, Debug)]
pub(crate) struct BenchArgs {
    /// Threads for each timed step
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: u16,
    /// Rounds of all steps; each time is their median
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    rounds: u16,
    /// Print JSON, with times in seconds and sizes in bytes
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &BenchArgs) -> Outcome {
    let report = measure::run(args.threads.into(), args.rounds.into())?;
    let text = if args.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}
