//! The counters that limit guessing.
//!
//! A rate is a sliding window over a log of charges, so no window of one period ever holds more
//! than the rate's count. A token bucket of the same size would let twice as many through.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::wire::labelled_hash;
use oprf_core::service::{ClientId, Tenant};

use super::value::{Row, Value};
use super::{Session, Store};
use crate::service::{Error, Rate};

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) tag_rate: Rate,
    pub(crate) client_rate: Rate,
    pub(crate) lifetime_cap: u32,
}

/// What one request costs.
pub(crate) struct Charge {
    tenant: Tenant,
    client: ClientId,
    key_number: u32,
    inputs_by_tag: BTreeMap<[u8; 32], i64>,
}

/// Why a charge is not allowed. `whose` is "tag" or "client".
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    Revoked,
    Retired,
    LifetimeCap,
    ExceedsRate { whose: &'static str, rate: Rate },
    Throttled { whose: &'static str, rate: Rate, wait: Duration },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LifetimeCount {
    pub(crate) counter: [u8; 32],
    pub(crate) key_number: u32,
    pub(crate) inputs: i64,
}

/// One charge against one rate.
struct Debit {
    whose: &'static str,
    counter: [u8; 32],
    inputs: i64,
    rate: Rate,
}

impl Charge {
    /// `tags` has the name of a tag's counter for each input.
    pub(crate) fn new(
        tenant: Tenant,
        client: ClientId,
        key_number: u32,
        tags: impl Iterator<Item = [u8; 32]>,
    ) -> Self {
        let mut inputs_by_tag = BTreeMap::new();
        tags.for_each(|tag| *inputs_by_tag.entry(tag).or_default() += 1);
        Self { tenant, client, key_number, inputs_by_tag }
    }

    /// Work that is no guess at any tag: one input, to the client's rate alone.
    pub(crate) fn of_client(tenant: Tenant, client: ClientId, key_number: u32) -> Self {
        Self::new(tenant, client, key_number, std::iter::empty())
    }

    fn debits(&self, limits: Limits) -> Vec<Debit> {
        let of_tag =
            |(&counter, &inputs)| Debit { whose: "tag", counter, inputs, rate: limits.tag_rate };
        let of_client = Debit {
            whose: "client",
            counter: client_counter(self.client),
            inputs: self.inputs_by_tag.values().sum::<i64>().max(1),
            rate: limits.client_rate,
        };
        self.inputs_by_tag.iter().map(of_tag).chain([of_client]).collect()
    }
}

impl Store {
    /// What [`Store::charge`] would say now, without a lock or a write.
    pub(crate) async fn preview(
        self: &Arc<Self>,
        charge: &Charge,
        limits: Limits,
    ) -> Result<Option<Denial>, Error> {
        let mut session = self.session().await?;
        let now = session.now().await?;
        session.judge(charge, limits, now).await
    }

    /// Durably records all of a charge, or denies it and records none.
    pub(crate) async fn charge(
        self: &Arc<Self>,
        charge: &Charge,
        limits: Limits,
    ) -> Result<Option<Denial>, Error> {
        // Every counter belongs to one tenant, so one lock covers them all and cannot deadlock.
        let mut session = self.begin(format!("tenant {}", charge.tenant).as_bytes()).await?;
        let now = session.now().await?;
        let denial = session.judge(charge, limits, now).await?;
        if denial.is_none() {
            session.record(charge, limits, now).await?;
        }
        session.commit().await.map(|()| denial)
    }
}

impl Session {
    /// Forgets the recent charges of a tag, and counts their inputs. Lifetime counts stay.
    pub(crate) async fn reset_rate(&mut self, counter: [u8; 32]) -> Result<u64, Error> {
        let sql = "DELETE FROM charges WHERE counter = $1 RETURNING inputs";
        self.query(sql, &[(&counter).into()]).await?.iter().map(|row| row.int::<u64>(0)).sum()
    }

    pub(crate) async fn reset_client_rate(&mut self, client: ClientId) -> Result<u64, Error> {
        self.reset_rate(client_counter(client)).await
    }

    /// The next page of lifetime counts, in the order of their primary key.
    pub(crate) async fn lifetime_counts(
        &mut self,
        after: Option<LifetimeCount>,
    ) -> Result<Vec<LifetimeCount>, Error> {
        let sql = "SELECT counter, key_number, inputs FROM lifetime_counts
                   WHERE (counter, key_number) > ($1, $2)
                   ORDER BY counter, key_number LIMIT 1000";
        let (counter, key_number) = after.map_or(([0; 32], 0), |at| (at.counter, at.key_number));
        let read = |row: &Row| {
            Ok(LifetimeCount {
                counter: row.bytes(0)?,
                key_number: row.int(1)?,
                inputs: row.int(2)?,
            })
        };
        self.query(sql, &[(&counter).into(), key_number.into()]).await?.iter().map(read).collect()
    }

    /// Adds to the lifetime counts. No two of `counts` may name the same one.
    pub(crate) async fn add_lifetime_counts(
        &mut self,
        counts: &[LifetimeCount],
    ) -> Result<(), Error> {
        for counts in counts.chunks(256) {
            let row = |i| format!("(${}, ${}, ${})", 3 * i + 1, 3 * i + 2, 3 * i + 3);
            let rows = (0..counts.len()).map(row).collect::<Vec<_>>().join(", ");
            let sql = format!(
                "INSERT INTO lifetime_counts (counter, key_number, inputs) VALUES {rows}
                 ON CONFLICT (counter, key_number)
                 DO UPDATE SET inputs = lifetime_counts.inputs + excluded.inputs"
            );
            let values: Vec<Value> = counts
                .iter()
                .flat_map(|c| [(&c.counter).into(), c.key_number.into(), c.inputs.into()])
                .collect();
            self.query(&sql, &values).await?;
        }
        Ok(())
    }

    pub(super) async fn judge(
        &mut self,
        charge: &Charge,
        limits: Limits,
        now: i64,
    ) -> Result<Option<Denial>, Error> {
        // A request may have waited in the queue since before a revocation or a retirement.
        if self.client(charge.client).await?.is_none_or(|client| client.revoked) {
            return Ok(Some(Denial::Revoked));
        }
        let sql = "SELECT COUNT(*) FROM prf_keys WHERE number = $1 AND retired <> 0";
        if self.number(sql, &[charge.key_number.into()]).await? > 0 {
            return Ok(Some(Denial::Retired));
        }
        for (counter, inputs) in &charge.inputs_by_tag {
            let sql = "SELECT COALESCE(MAX(inputs), 0) FROM lifetime_counts
                       WHERE counter = $1 AND key_number = $2";
            let spent = self.number(sql, &[counter.into(), charge.key_number.into()]).await?;
            if spent.saturating_add(*inputs) > limits.lifetime_cap.into() {
                return Ok(Some(Denial::LifetimeCap));
            }
        }
        let (mut denial, mut longest) = (None, Duration::ZERO);
        for debit in charge.debits(limits) {
            let Debit { whose, rate, .. } = debit;
            if debit.inputs > rate.count() {
                return Ok(Some(Denial::ExceedsRate { whose, rate }));
            }
            let wait = self.wait_for_room(&debit, now).await?;
            if wait > longest {
                (denial, longest) = (Some(Denial::Throttled { whose, rate, wait }), wait);
            }
        }
        Ok(denial)
    }

    /// How long until enough charges have left the window.
    async fn wait_for_room(&mut self, debit: &Debit, now: i64) -> Result<Duration, Error> {
        let window_start = now - debit.rate.period_ms();
        let mut values = vec![(&debit.counter).into(), window_start.into()];
        let sql = "SELECT CAST(COALESCE(SUM(inputs), 0) AS BIGINT) FROM charges
                   WHERE counter = $1 AND charged_at > $2";
        let mut excess = self.number(sql, &values).await? + debit.inputs - debit.rate.count();
        if excess <= 0 {
            return Ok(Duration::ZERO);
        }
        values.push(excess.into());
        let sql = "SELECT charged_at, inputs FROM charges
                   WHERE counter = $1 AND charged_at > $2 ORDER BY charged_at LIMIT $3";
        // Never zero from here on, even if an unlock has just emptied the window.
        let mut wait = 1;
        for row in self.query(sql, &values).await? {
            if excess > 0 {
                wait = row.int::<i64>(0)? - window_start;
                excess -= row.int::<i64>(1)?;
            }
        }
        Ok(Duration::from_millis(wait.unsigned_abs()))
    }

    pub(super) async fn record(
        &mut self,
        charge: &Charge,
        limits: Limits,
        now: i64,
    ) -> Result<(), Error> {
        for Debit { counter, inputs, rate, .. } in charge.debits(limits) {
            let sql = "INSERT INTO charges (counter, charged_at, inputs, expires_at)
                       VALUES ($1, $2, $3, $4)";
            let expires_at = now + rate.period_ms();
            self.query(sql, &[(&counter).into(), now.into(), inputs.into(), expires_at.into()])
                .await?;
        }
        let key_number = charge.key_number;
        let count = |(&counter, &inputs)| LifetimeCount { counter, key_number, inputs };
        let counts: Vec<_> = charge.inputs_by_tag.iter().map(count).collect();
        self.add_lifetime_counts(&counts).await
    }
}

fn client_counter(client: ClientId) -> [u8; 32] {
    labelled_hash("client counter", &[client.as_bytes()])
}
