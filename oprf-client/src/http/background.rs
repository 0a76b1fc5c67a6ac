//! Blocking work, kept off the threads that run async tasks.

use super::{Error, ErrorKind};

/// Runs arithmetic or file I/O on tokio's blocking pool. A panic in `work` reaches the caller.
pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Error::new(ErrorKind::Unavailable, "the runtime is shutting down"),
    })
}
