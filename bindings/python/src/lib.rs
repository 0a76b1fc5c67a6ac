//! The native half of the Python package `dmoprf`. The API is the Python half's.
//!
//! The Rust threads never call into Python, so one that outlives the interpreter does no harm.

mod arguments;
mod client;
mod failure;
mod job;
mod linear;
mod process;
mod records;
mod verifiable;

#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::client::{Client, enrol};
    #[pymodule_export]
    use crate::job::Job;
    #[pymodule_export]
    use crate::linear::{LinearServer, blind, finalize};
    #[pymodule_export]
    use crate::process::note_fork;
    #[pymodule_export]
    use crate::records::{
        custom_hash, custom_parts, identity, is_hash, record_len, round_trip, summary,
    };
    #[pymodule_export]
    use crate::verifiable::{blind_batch, evaluate_with_proof, public_key, verify_and_finalize};

    #[pymodule_export]
    const MAX_BATCH: usize = oprf_client::MAX_BATCH;
}
