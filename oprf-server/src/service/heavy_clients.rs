//! Warnings about clients that ask for much, each at most once an hour.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use oprf_core::service::ClientId;

use super::Rate;

const QUIET: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cause {
    Unlimited,
    Throttled,
}

/// When each warning of the last hour was given.
#[derive(Default)]
pub(super) struct HeavyClients(Mutex<HashMap<(ClientId, Cause), Instant>>);

impl HeavyClients {
    /// A client with no limit has passed [`Rate::HEAVY`].
    pub(super) fn note_unlimited(&self, client: ClientId) {
        if self.is_news(client, Cause::Unlimited) {
            let rate = Rate::HEAVY;
            tracing::warn!(
                %client,
                "a client has passed {rate}, and has no limit: unless a busy site or a job explains \
                 that, someone is guessing through it"
            );
        }
    }

    pub(super) fn note_throttled(&self, client: ClientId, rate: Rate) {
        if self.is_news(client, Cause::Throttled) {
            tracing::warn!(
                %client,
                limit = "client",
                "a client has used its rate of {rate}, so all of its users are refused"
            );
        }
    }

    fn is_news(&self, client: ClientId, cause: Cause) -> bool {
        let mut warned = self.0.lock().expect("no panic under this lock");
        let is_news = warned.get(&(client, cause)).is_none_or(|at| at.elapsed() >= QUIET);
        if is_news {
            warned.retain(|_, at| at.elapsed() < QUIET);
            warned.insert((client, cause), Instant::now());
        }
        is_news
    }
}
