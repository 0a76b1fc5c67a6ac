//! A call that runs on the runtime, while Python waits on a socket.
//!
//! Python's own waiting releases the GIL, answers signals, and suits asyncio.

use std::net::Shutdown;
use std::os::fd::{IntoRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use oprf_client::password::facade::Error;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;

use crate::failure::Failure;
use crate::process::{Local, runtime};

type Outcome = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

/// Dropping it cancels the call.
#[pyclass(module = "dmoprf._native")]
pub struct Job {
    running: Option<Local<Running>>,
    socket: Option<UnixStream>,
    done: Arc<AtomicUsize>,
}

struct Running {
    task: AbortHandle,
    outcome: std::sync::Mutex<oneshot::Receiver<Outcome>>,
}

/// Wakes Python when the task ends, however it does.
struct Bell(UnixStream);

impl Job {
    pub fn start<T>(
        py: Python<'_>,
        call: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let (socket, bell) = UnixStream::pair()?;
        let bell = Bell(bell);
        let (sender, outcome) = oneshot::channel::<Outcome>();
        let task = runtime(py)?.spawn(async move {
            let _bell = bell;
            let result = call.await.map_err(Failure::from);
            let _ = sender.send(Box::new(move |py| result?.into_py_any(py)));
        });
        let running = Running { task: task.abort_handle(), outcome: outcome.into() };
        Ok(Self { running: Some(Local::new(running)), socket: Some(socket), done: Arc::default() })
    }

    /// `done` is where the call counts its finished items.
    pub fn counting(self, done: Arc<AtomicUsize>) -> Self {
        Self { done, ..self }
    }
}

#[pymethods]
impl Job {
    /// Hands over a socket that reaches its end when the call does.
    fn take_socket(&mut self) -> PyResult<RawFd> {
        let socket = self.socket.take().ok_or_else(|| PyRuntimeError::new_err("already taken"))?;
        Ok(socket.into_raw_fd())
    }

    fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let running = self.running.as_ref().and_then(Local::get);
        let outcome = running.and_then(|running| running.outcome.lock().ok()?.try_recv().ok());
        let lost = "the call has no result: it panicked, or began before a fork";
        outcome.ok_or_else(|| PyRuntimeError::new_err(lost))?(py)
    }

    fn cancel(&mut self) {
        self.running = None;
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        // Python waits for the end of the stream. Closing would not signal it while a forked child
        // has a copy of the socket, and writing could raise SIGPIPE.
        let _ = self.0.shutdown(Shutdown::Write);
    }
}
