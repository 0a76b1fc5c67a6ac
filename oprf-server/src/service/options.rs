//! What an operator can set.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use oprf_core::Suite;

use super::Rate;

/// How a [`Service`](super::Service) runs. Start from the default, and set what differs.
///
/// Give every replica the same rates and cap: each applies its own to the shared counts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Inputs for each tag of a tenant, over all its clients and keys. 30 an hour by default. A
    /// tenant may have a rate of its own in place of this.
    pub tag_rate: Rate,
    /// Inputs for each client that has no rate of its own. No limit by default, since whoever
    /// used one up would lock out all of that client's users.
    pub client_rate: Option<Rate>,
    /// Inputs for each tag under one PRF key. 2^20 by default. A tag regains under a thousandth of
    /// it a year, as idle counts are forgotten.
    pub lifetime_cap: u32,
    /// Check no proofs. A client can then learn a tag's key and guess offline. Off by default.
    pub trust_clients: bool,
    /// The suites that are served. Both by default.
    pub suites: Vec<Suite>,
    /// Threads that evaluate, for each suite. One for each core by default. Half as many more,
    /// rounded up, answer the requests that ask for a proof.
    pub threads: NonZeroUsize,
    /// Requests that may wait for a thread, in each queue. By default, for each thread, 128 of the
    /// linear suite, 32 of the TFHE suite and 32 for a proof.
    pub queue: Option<usize>,
    /// The most bytes in loaded evaluation keys. 1,024 MB by default, which holds four.
    pub cache_bytes: u64,
    /// Open connections. At the limit, a new one displaces an idle one, or one that no enrolled
    /// client has used. 900 by default, which leaves room under the usual limit of 1,024 files.
    pub max_connections: usize,
    /// How long a caller may stall while sending or receiving. 10 s by default.
    pub io_timeout: Duration,
    /// How long a request may wait for its turn. 60 s by default.
    pub queue_timeout: Duration,
    /// How long a shutdown waits for the requests in progress. 60 s by default.
    pub drain_timeout: Duration,
    /// Serve HTTPS with these files. Plain HTTP by default.
    pub tls: Option<TlsFiles>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tag_rate: Rate::hourly(30),
            client_rate: None,
            lifetime_cap: 1 << 20,
            trust_clients: false,
            suites: Suite::ALL.into(),
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            queue: None,
            cache_bytes: 1_024_000_000,
            max_connections: 900,
            io_timeout: Duration::from_secs(10),
            queue_timeout: Duration::from_secs(60),
            drain_timeout: Duration::from_secs(60),
            tls: None,
        }
    }
}

/// Where the server's TLS certificate and key are.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub(super) chain: PathBuf,
    pub(super) key: PathBuf,
}

impl TlsFiles {
    /// Two PEM files: the certificate followed by any intermediates, and the private key.
    pub fn new(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { chain: chain.into(), key: key.into() }
    }
}
