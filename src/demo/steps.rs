//! Timing the demo's steps, and printing them with a column for each suite.

use std::fmt;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::failure::Outcome;
use crate::progress::{self, format_bytes, format_seconds};

const NAME_WIDTH: usize = 30;
const TIME_WIDTH: usize = 10;
const BYTES_WIDTH: usize = 14;
const COLUMN_WIDTH: usize = TIME_WIDTH + BYTES_WIDTH;

/// What a step took, and the bytes that it sent, if any.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cost {
    time: Duration,
    sent: Option<usize>,
}

impl Cost {
    pub(super) fn new(time: Duration) -> Self {
        Self { time, sent: None }
    }

    pub(super) fn sending(self, bytes: usize) -> Self {
        Self { sent: Some(bytes), ..self }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = format_seconds(self.time.as_secs_f64());
        let sent = self.sent.map_or(String::new(), format_bytes);
        write!(out, "{time:>TIME_WIDTH$}{sent:>BYTES_WIDTH$}")
    }
}

/// Runs a step, and shows its name meanwhile.
pub(super) async fn timed<T>(name: &str, work: impl Future<Output = T>) -> (T, Cost) {
    let (_spinner, start) = (progress::spinner(name), Instant::now());
    (work.await, Cost::new(start.elapsed()))
}

pub(super) fn print_heading() -> Outcome {
    let suites = format!("{:>COLUMN_WIDTH$}{:>COLUMN_WIDTH$}", "Suite 1: tfhe", "Suite 2: linear");
    print_line("", &suites)?;
    print_line("", &format!("{:>TIME_WIDTH$}{:>BYTES_WIDTH$}", "time", "sends").repeat(2))
}

pub(super) fn print_both(name: &str, tfhe: Cost, linear: Cost) -> Outcome {
    print_line(name, &format!("{tfhe}{linear}"))
}

/// A step that only the tfhe suite has, since it concerns the evaluation key.
pub(super) fn print_keyed(name: &str, tfhe: Cost) -> Outcome {
    print_line(name, &format!("{tfhe}{:>TIME_WIDTH$}", "no key"))
}

pub(super) fn print_line(name: &str, columns: &str) -> Outcome {
    Ok(writeln!(io::stdout(), "{name:<NAME_WIDTH$}{}", columns.trim_end())?)
}
