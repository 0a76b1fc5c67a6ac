//! Once a second: one small sweep, whose success is the service's health.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::clock::Clock;
use super::shared::Shared;
use super::store::within;
use super::{Error, ErrorKind};

const INTERVAL: Duration = Duration::from_secs(1);
/// The rest between the steps of a long sweep.
const PAUSE: Duration = Duration::from_millis(10);
/// A database that takes longer over one step is as good as down.
const PATIENCE: Duration = Duration::from_secs(4);

pub(super) struct Housekeeping {
    shared: Arc<Shared>,
    clock: Clock,
}

impl Housekeeping {
    /// Takes the first step, so that health and metrics are right from the first request.
    pub(super) async fn start(shared: Arc<Shared>) -> Self {
        shared.metrics.database_up.set(1);
        let mut housekeeping = Self { shared, clock: Clock::default() };
        housekeeping.step().await;
        housekeeping
    }

    pub(super) async fn run(mut self) {
        let mut rest = INTERVAL;
        loop {
            sleep(rest).await;
            rest = if self.step().await { PAUSE } else { INTERVAL };
        }
    }

    /// True if more is left to sweep.
    async fn step(&mut self) -> bool {
        let outcome = within(PATIENCE, self.sweep()).await;
        match (self.shared.metrics.database_up.set(outcome.is_ok().into()), &outcome) {
            (1, Err(cause)) if cause.kind() == ErrorKind::Rekeyed => {
                tracing::error!(%cause, "rekeyed")
            }
            (1, Err(cause)) => tracing::error!(%cause, "the database is down"),
            (0, Ok(_)) => tracing::info!("the database is back"),
            _ => {}
        }
        if let Some(cause) =
            outcome.as_ref().err().filter(|cause| cause.kind() == ErrorKind::Rekeyed)
        {
            let _ = self.shared.rekeyed.set(cause.clone());
        }
        outcome.inspect_err(|_| self.shared.folder.store.close_idle()).unwrap_or(false)
    }

    async fn sweep(&mut self) -> Result<bool, Error> {
        let store = &self.shared.folder.store;
        let metrics = &self.shared.metrics;
        let status = store.status().await?;
        let (belief, jump) = self.clock.look(status.now, status.belief, Instant::now());
        match jump.map(|millis| millis / 1000) {
            Some(seconds @ 0..) => tracing::warn!(
                seconds,
                "the clock has jumped ahead: unless the service was stopped that long, set it right \
                 within an hour, or rates and nonces are lost"
            ),
            Some(seconds) => {
                tracing::warn!(
                    seconds = -seconds,
                    "the clock has jumped back: check that it is right"
                );
            }
            None => {}
        }
        metrics.clock_in_doubt.set(belief.is_in_doubt().into());
        metrics.backup_due.set(status.is_backup_due.into());
        // First, since on a full disk it may be the sweep that makes room for the probe.
        let has_more = store.sweep(belief, self.shared.options.lifetime_cap).await?;
        store.probe().await.map(|()| has_more)
    }
}
