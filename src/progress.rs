//! Progress on standard error, and the formats of times and sizes.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Shows that a long step is running until it is dropped: a spinner on a terminal, else one line.
pub(crate) fn spinner(message: &str) -> ProgressBar {
    if !io::stderr().is_terminal() {
        eprintln!("{message}...");
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(200));
    spinner
}

/// Runs a step, and gives its result with its time in seconds.
pub(crate) fn timed<T>(step: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = step();
    (result, start.elapsed().as_secs_f64())
}

pub(crate) fn format_seconds(seconds: f64) -> String {
    if seconds < 0.1 { format!("{:.2} ms", seconds * 1e3) } else { format!("{seconds:.3} s") }
}

/// An exact size, as in "2,992 B".
pub(crate) fn format_bytes(bytes: usize) -> String {
    format!("{} B", indicatif::HumanCount(bytes as u64))
}
