//! How far a table has got: a bar on a terminal, and otherwise a line now and then.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use oprf_tables::Event;

use super::advice;

const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Meter {
    heading: String,
    bar: ProgressBar,
    last_line: Instant,
}

impl Meter {
    /// For a table of `length` bytes.
    pub(super) fn new(heading: String, length: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent}% {msg}, {eta} left");
        let bar = ProgressBar::new(length)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            .with_message("0 rows")
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self { heading, bar, last_line: Instant::now() }
    }

    pub(super) fn show(&mut self, event: Event) {
        let line = match event {
            Event::Advanced { bytes, total_rows } => return self.advance(bytes, total_rows),
            // What an earlier run did says nothing about the speed.
            Event::Skipped(bytes) => {
                self.bar.inc(bytes as u64);
                return self.bar.reset_eta();
            }
            Event::Restarted => {
                "starting afresh, since the earlier run's key is no longer the active one".into()
            }
            Event::Began => self.heading.clone(),
            Event::Found(place, finding) => {
                let level = if finding.is_warning() { "warning: " } else { "" };
                format!("{level}{place}: {}", advice::on_row(&finding))
            }
            Event::Resumed(rows) => format!("resuming after {rows} rows"),
            Event::Throttled(wait) => format!("throttled; waiting {:.0} s", wait.as_secs_f32()),
            Event::Busy(wait) => format!("the server is busy; waiting {:.0} s", wait.as_secs_f32()),
            Event::Stopped(rows) => {
                format!("{rows} rows are done; run the same command again to resume")
            }
        };
        self.bar.suspend(|| eprintln!("{line}"));
    }

    fn advance(&mut self, bytes: usize, total_rows: u64) {
        self.bar.inc(bytes as u64);
        if !self.bar.is_hidden() {
            self.bar.set_message(format!("{total_rows} rows"));
        } else if self.last_line.elapsed() >= LINE_INTERVAL {
            let percent = 100 * self.bar.position() / self.bar.length().unwrap_or(0).max(1);
            eprintln!("{percent}%: {total_rows} rows, {} left", HumanDuration(self.bar.eta()));
            self.last_line = Instant::now();
        }
    }
}
