//! How far a table has got: a bar on a terminal, and otherwise a line now and then.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Meter {
    bar: ProgressBar,
    last_line: Instant,
}

impl Meter {
    /// For a table of `length` bytes.
    pub(super) fn new(length: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent}% {msg}, {eta} left");
        let bar = ProgressBar::new(length)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message("0 rows")
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self { bar, last_line: Instant::now() }
    }

    /// Passes over what an earlier run did, which says nothing about the speed.
    pub(super) fn skip(&self, bytes: usize) {
        self.bar.inc(bytes as u64);
        self.bar.reset_eta();
    }

    pub(super) fn advance(&mut self, bytes: usize, total_rows: u64) {
        self.bar.inc(bytes as u64);
        if !self.bar.is_hidden() {
            self.bar.set_message(format!("{total_rows} rows"));
        } else if self.last_line.elapsed() >= LINE_INTERVAL {
            let percent = 100 * self.bar.position() / self.bar.length().unwrap_or(0).max(1);
            eprintln!("{percent}%: {total_rows} rows, {} left", HumanDuration(self.bar.eta()));
            self.last_line = Instant::now();
        }
    }

    pub(super) fn note(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }
}
