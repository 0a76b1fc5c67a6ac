//! The server's log: JSON lines on standard error, which never hold up a request.

use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::LevelFilter;

/// The lines that may wait for a slow reader, at about 300 bytes each. Further ones are dropped.
const BACKLOG: usize = 4096;

/// Shows the libraries' warnings as plain lines, unless a [`Log`] has started and takes them.
pub(super) fn print_warnings() {
    let lines = tracing_subscriber::fmt().without_time().with_target(false);
    let lines = lines.with_max_level(LevelFilter::WARN).with_writer(std::io::stderr);
    let _ = lines.log_internal_errors(false).try_init();
}

/// Dropping it waits up to a second for the remaining lines to be written.
pub(crate) struct Log {
    pub(crate) dropped: ErrorCounter,
    flush: Option<WorkerGuard>,
}

impl Log {
    pub(crate) fn start(level: LevelFilter) -> Self {
        let backlog = NonBlockingBuilder::default().buffered_lines_limit(BACKLOG);
        let (writer, flush) = backlog.finish(std::io::stderr());
        let dropped = writer.error_counter();
        let lines = tracing_subscriber::fmt().json().flatten_event(true).with_target(false);
        lines.with_max_level(level).with_writer(writer).log_internal_errors(false).init();
        Self { dropped, flush: Some(flush) }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        // With a full backlog, the guard would complain on standard output, which may be stuck too.
        if self.dropped.dropped_lines() > 0 {
            std::mem::forget(self.flush.take());
        }
    }
}
