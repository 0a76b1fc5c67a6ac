//! What belongs to one process. A forked child has its parent's memory but not its threads, so it
//! must neither use nor drop the parent's runtime, connections and locks.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, PoisonError};

use oprf_client::rand_core::{CryptoRng, UnwrapErr};
use oprf_client::{Ligero, linear, verifiable};
use oprf_linear_server::verifiable::VerifiableServer;
use oprf_linear_server::{LinearServer, VerifiedLinearRequest};
use pyo3::prelude::*;
use rand::rngs::SysRng;
use tokio::runtime::{Builder, Runtime};

/// The library runs one password hash for each core. The other threads make proofs and DNS
/// look-ups.
const MAX_BLOCKING_THREADS: usize = 64;

static FORKS: AtomicU64 = AtomicU64::new(0);

/// Python calls this in each forked child, since the process id alone may repeat that of a dead
/// ancestor.
#[pyfunction]
pub fn note_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// The system's generator, which has no state for a fork to copy.
pub fn system_rng() -> impl CryptoRng {
    UnwrapErr(SysRng)
}

/// The process id catches the forks that Python is not told of, such as uWSGI's.
fn this_process() -> (u32, u64) {
    (std::process::id(), FORKS.load(Relaxed))
}

/// A value that only the process which made it can reach. In any other it leaks.
pub struct Local<T> {
    process: (u32, u64),
    value: Option<T>,
}

impl<T> Local<T> {
    pub fn new(value: T) -> Self {
        Self { process: this_process(), value: Some(value) }
    }

    pub fn get(&self) -> Option<&T> {
        self.value.as_ref().filter(|_| self.process == this_process())
    }
}

impl<T> Drop for Local<T> {
    fn drop(&mut self) {
        if self.get().is_none() {
            std::mem::forget(self.value.take());
        }
    }
}

/// A value that each process makes for itself.
pub struct PerProcess<T>(Mutex<Option<Local<Arc<T>>>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// It takes the GIL, as a fork does, so no child inherits the lock held. `make` must not call
    /// Python, which could let the GIL go.
    pub fn get<E>(&self, _: Python<'_>, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = slot.as_ref().and_then(Local::get) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        *slot = Some(Local::new(Arc::clone(&value)));
        Ok(value)
    }
}

/// This process's runtime. It starts at the first call, and is never dropped.
pub fn runtime(py: Python<'_>) -> PyResult<Arc<Runtime>> {
    static RUNTIME: PerProcess<Runtime> = PerProcess::new();
    build_tables(py);
    let start = || {
        Builder::new_multi_thread()
            .enable_all()
            .thread_name("dmoprf")
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .build()
    };
    Ok(RUNTIME.get(py, start)?)
}

/// The linear suite builds its tables at first use, under locks. One round with the GIL held keeps a
/// fork from falling in the middle of that.
pub fn build_tables(_: Python<'_>) {
    static BUILT: Once = Once::new();
    let round = || {
        let rng = &mut system_rng();
        let (state, request) = linear::blind(b"", b"", b"", &Ligero, rng)?;
        let request = VerifiedLinearRequest::new(request, &[b""], b"", &Ligero)?;
        linear::finalize(&state, &LinearServer::new(rng).blind_evaluate(&request, rng)?)
    };
    BUILT.call_once(|| drop(round().expect("an honest round succeeds")));
}

/// The same for the server's proof, whose round is too slow to run for those who do not use it.
pub fn build_proof_tables(_: Python<'_>) {
    static BUILT: Once = Once::new();
    let round = || {
        let rng = &mut system_rng();
        let server = VerifiableServer::new(rng);
        let (state, request) = verifiable::blind(b"", b"", b"", &Ligero, rng)?;
        let request = VerifiedLinearRequest::new(request, &[b""], b"", &Ligero)?;
        let response = server.blind_evaluate(&request, rng)?;
        verifiable::finalize(&state, &response, &server.public_key(b"")?)
    };
    BUILT.call_once(|| drop(round().expect("an honest round succeeds")));
}
