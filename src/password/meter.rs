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
    /// For a table of `length` bytes, if that is known.
    pub(super) fn new(heading: String, length: Option<u64>) -> Self {
        Self { heading, bar: bar(length), last_line: Instant::now() }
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
            Event::Pass { number, size } => {
                self.bar.finish_and_clear();
                self.bar = bar(Some(size));
                match number {
                    1 => self.heading.clone(),
                    _ => "reading the table again, for what has changed meanwhile".into(),
                }
            }
            Event::Found(place, finding) => format!("{place}: {}", advice::on_row(&finding)),
            Event::Noted(place, finding) => format!("warning: {place}: {finding}"),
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
            match self.bar.length() {
                None => eprintln!("{total_rows} rows read"),
                Some(length) => {
                    let percent = (100 * self.bar.position() / length.max(1)).min(100);
                    let left = HumanDuration(self.bar.eta());
                    eprintln!("{percent}%: {total_rows} rows, {left} left");
                }
            }
            self.last_line = Instant::now();
        }
    }
}

fn bar(length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{wide_bar} {percent}% {msg}, {eta} left"),
        None => (ProgressBar::no_length(), "{msg} read"),
    };
    let style = ProgressStyle::with_template(template);
    let bar = bar
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message("0 rows")
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    bar
}
