//! The rates that limit guessing.
//!
//! A *counter* stands for one tag or one client, and a *charge* counts a request's inputs against
//! counters. A rate is a sliding window over the log of charges, so no window of one period ever
//! holds more than the rate's count. A token bucket of the same size would let twice as many
//! through.
//!
//! A counter's inputs are numbered, and each charge holds the number of its first. Input n may pass
//! once input n − count is a period old. That takes two look-ups, however full the window is.
//!
//! The statements that record a charge test every limit again, under its locks, and put NULL in a
//! column that forbids it where one fails. So the database alone keeps the limits, and what this
//! process has read beforehand only serves to explain a refusal.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use oprf_core::labels;
use oprf_core::service::ClientId;

use super::sql::{Lock, Statement};
use super::value::{SqlValue, unexpected};
use super::{Nonce, Store, Uses, sweep, uses};
use crate::service::clock::TOLERANCE_MS;
use crate::service::{Error, Rate};

/// How often to retry a charge that fitted when previewed, but lost its room to another.
const ATTEMPTS: usize = 10;
/// This many of the retries join a group commit. The rest commit alone, where another charge cannot
/// fail them.
const GROUPED_ATTEMPTS: usize = 2;

/// SQL that gives each debit its counter's `total` so far, and the time `free_at` from which it
/// fits.
///
/// A charge leaves the window once it is a period old both by the clock and by the believed time
/// (see `clock.rs`), which lags by `doubt_now`. A charge dated after the believed time is from
/// before a jump back, and so goes by the clock alone. `LIMIT 1` keeps PostgreSQL from planning for
/// a large table.
fn judge() -> String {
    format!(
        "WITH debits (place, counter, inputs, most, period) AS (VALUES ...),
        reading AS MATERIALIZED (SELECT now_ms() AS now, believed_time FROM server LIMIT 1),
        totalled AS MATERIALIZED (
            SELECT debits.*, now, COALESCE((
                SELECT inputs_before + charges.inputs FROM charges
                WHERE charges.counter = debits.counter
                ORDER BY inputs_before DESC LIMIT 1), 0) AS total,
                CASE WHEN believed_time BETWEEN 1 AND now - {TOLERANCE_MS}
                     THEN now - {TOLERANCE_MS} - believed_time ELSE 0 END AS doubt_now
            FROM debits, reading),
        judged AS (
            SELECT totalled.*, COALESCE((
                SELECT charged_at + period + CASE
                    WHEN doubt_now > doubt AND charged_at - doubt <= now - doubt_now + {TOLERANCE_MS}
                    THEN doubt_now - doubt ELSE 0 END
                FROM charges
                WHERE charges.counter = totalled.counter
                  AND inputs_before < total + totalled.inputs - most
                ORDER BY inputs_before DESC LIMIT 1), 0) AS free_at
            FROM totalled)"
    )
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) tag_rate: Rate,
    pub(crate) client_rate: Rate,
    pub(crate) lifetime_cap: u32,
}

/// What one request costs: its nonce, and perhaps inputs.
#[derive(Clone)]
pub(crate) struct Charge {
    nonce: Nonce,
    key_number: u32,
    lifetime_cap: u32,
    /// One for each tag, and then the client's.
    debits: Vec<Debit>,
    uses: Uses,
}

/// Why a charge is not allowed. `whose` is "tag" or "client".
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    Replayed,
    /// Its nonce has expired.
    Late,
    Revoked,
    Retired,
    LifetimeCap,
    ExceedsRate {
        whose: &'static str,
        rate: Rate,
    },
    Throttled {
        whose: &'static str,
        rate: Rate,
        wait: Duration,
    },
    /// Others kept taking the room first.
    Outrun,
}

/// One charge against one rate.
#[derive(Clone, Copy)]
struct Debit {
    is_tag: bool,
    counter: [u8; 32],
    inputs: i64,
    rate: Rate,
}

impl Charge {
    /// `tags` has the name of a tag's counter for each input. Work that is no guess at any tag has
    /// none, and costs the client one input.
    pub(crate) fn new(
        nonce: Nonce,
        key_number: u32,
        tags: impl IntoIterator<Item = [u8; 32]>,
        limits: Limits,
    ) -> Self {
        let mut inputs_by_tag = BTreeMap::<_, i64>::new();
        tags.into_iter().for_each(|tag| *inputs_by_tag.entry(tag).or_default() += 1);
        let of_client = Debit {
            is_tag: false,
            counter: client_counter(nonce.client),
            inputs: inputs_by_tag.values().sum::<i64>().max(1),
            rate: limits.client_rate,
        };
        let of_tag =
            |(counter, inputs)| Debit { is_tag: true, counter, inputs, rate: limits.tag_rate };
        let debits = inputs_by_tag.into_iter().map(of_tag).chain([of_client]).collect();
        Self { nonce, key_number, lifetime_cap: limits.lifetime_cap, debits, uses: Uses::default() }
    }

    /// A request that costs nothing but its nonce.
    pub(crate) fn of_nonce(nonce: Nonce) -> Self {
        Self { nonce, key_number: 0, lifetime_cap: 0, debits: Vec::new(), uses: Uses::default() }
    }

    pub(crate) fn noting(self, uses: Uses) -> Self {
        Self { uses, ..self }
    }

    /// About how many rows it writes.
    pub(super) fn size(&self) -> usize {
        1 + self.debits.len()
    }
}

impl Store {
    /// Durably records all of a charge, or denies it and records none, not even its nonce.
    pub(crate) async fn charge(self: &Arc<Self>, charge: &Charge) -> Result<Option<Denial>, Error> {
        if self.record_in_group(charge.clone()).await? {
            return Ok(None);
        }
        // Another of the group may have been the one at fault.
        for attempt in 0..ATTEMPTS {
            if let Some(denial) = self.preview(charge).await? {
                return Ok(Some(denial));
            }
            let is_recorded = match attempt < GROUPED_ATTEMPTS {
                true => self.record_in_group(charge.clone()).await?,
                false => self.record(std::slice::from_ref(charge)).await?,
            };
            if is_recorded {
                return Ok(None);
            }
        }
        Ok(Some(Denial::Outrun))
    }

    /// What [`Store::charge`] would say now, without a lock or a write.
    pub(crate) async fn preview(
        self: &Arc<Self>,
        charge: &Charge,
    ) -> Result<Option<Denial>, Error> {
        const STANDING: &str = "
            (SELECT COUNT(*) FROM nonces WHERE client = $1 AND nonce = $2),
            (SELECT COUNT(*) FROM clients WHERE id = $1 AND revoked = 0),
            (SELECT COUNT(*) FROM prf_keys WHERE number = $3 AND retired <> 0)";
        let Charge { nonce, key_number, lifetime_cap, ref debits, .. } = *charge;
        let values = [nonce.client.as_bytes().into(), (&nonce.bytes).into(), key_number.into()];
        let statement = if debits.is_empty() {
            Statement::new(format!("SELECT {STANDING}, now_ms()"), values)
        } else {
            let sql = format!(
                "{} SELECT {STANDING}, now, free_at, COALESCE((
                     SELECT lifetime_counts.inputs FROM lifetime_counts
                     WHERE lifetime_counts.counter = judged.counter AND key_number = $3), 0)
                 FROM judged ORDER BY place",
                judge()
            );
            Statement::new(sql, values).with_rows(debit_rows(debits))
        };
        let rows = self.read(statement).await?;
        let first = rows.first().ok_or_else(unexpected)?;
        for (applies, denial) in [
            (first.int::<i64>(0)? > 0, Denial::Replayed),
            (first.int::<i64>(3)? >= nonce.expires_at, Denial::Late),
            // A request may have waited in the queue since before a revocation or a retirement.
            (first.int::<i64>(1)? == 0, Denial::Revoked),
            (first.int::<i64>(2)? > 0, Denial::Retired),
        ] {
            if applies {
                return Ok(Some(denial));
            }
        }
        for (debit, row) in debits.iter().zip(&rows).filter(|(debit, _)| debit.is_tag) {
            if row.int::<i64>(5)?.saturating_add(debit.inputs) > lifetime_cap.into() {
                return Ok(Some(Denial::LifetimeCap));
            }
        }
        let (mut denial, mut longest) = (None, 0);
        for (&Debit { is_tag, inputs, rate, .. }, row) in debits.iter().zip(&rows) {
            let whose = if is_tag { "tag" } else { "client" };
            if inputs > rate.count() {
                return Ok(Some(Denial::ExceedsRate { whose, rate }));
            }
            let millis = row.int::<i64>(4)?.saturating_sub(row.int(3)?);
            if millis > longest {
                let wait = Duration::from_millis(millis.unsigned_abs());
                (denial, longest) = (Some(Denial::Throttled { whose, rate, wait }), millis);
            }
        }
        Ok(denial)
    }

    /// Records all of `charges` in one commit. False, with none recorded, if any limit forbids it.
    pub(super) async fn record(self: &Arc<Self>, charges: &[Charge]) -> Result<bool, Error> {
        let mut locks = BTreeSet::new();
        let mut debits = BTreeMap::new();
        let mut lifetimes = BTreeMap::<_, i64>::new();
        for charge in charges {
            locks.insert(Lock::of_counter(&client_counter(charge.nonce.client)));
            for debit in &charge.debits {
                locks.insert(Lock::of_counter(&debit.counter));
                // Two debits of one counter at different rates would get one input number, and so
                // fail the group on the unique index.
                let name = (debit.counter, debit.rate.count(), debit.rate.period_ms());
                debits.entry(name).or_insert(Debit { inputs: 0, ..*debit }).inputs += debit.inputs;
                if debit.is_tag {
                    let name = (charge.lifetime_cap, debit.counter, charge.key_number);
                    *lifetimes.entry(name).or_default() += debit.inputs;
                }
            }
        }
        let mut statements = vec![spend_nonces(charges)];
        if !debits.is_empty() {
            statements.push(extend_logs(&debits.into_values().collect::<Vec<_>>()));
        }
        let lifetimes: Vec<_> = lifetimes.into_iter().collect();
        for counts in lifetimes.chunk_by(|((cap, ..), _), ((next, ..), _)| cap == next) {
            let rows = counts.iter().map(|&((_, counter, key), inputs)| (counter, key, inputs));
            statements.push(count_lifetimes(rows, counts[0].0.0));
        }
        let uses: Vec<_> = charges.iter().map(|charge| charge.uses).collect();
        statements.extend(uses::statements(&uses));
        Ok(self.try_write(locks, statements).await?.is_some())
    }

    /// Forgets the recent charges of a tag, and counts their inputs. Lifetime counts stay.
    pub(crate) async fn reset_rate(self: &Arc<Self>, counter: [u8; 32]) -> Result<u64, Error> {
        let sql = "SELECT CAST(COALESCE(SUM(inputs), 0) AS BIGINT) FROM charges
                   WHERE counter = $1 AND kept_until > now_ms()";
        let forgiven = self.session().await?.number(sql, &[(&counter).into()]).await?;
        let forget = Statement::new("DELETE FROM charges WHERE counter = $1", [(&counter).into()]);
        self.write(&[Lock::of_counter(&counter), sweep::lock()], [forget]).await?;
        Ok(forgiven.unsigned_abs())
    }

    pub(crate) async fn reset_client_rate(
        self: &Arc<Self>,
        client: ClientId,
    ) -> Result<u64, Error> {
        self.reset_rate(client_counter(client)).await
    }
}

fn spend_nonces(charges: &[Charge]) -> Statement {
    let sql = "
        WITH requests (client, nonce, expires_at, key_number) AS (VALUES ...)
        INSERT INTO nonces (client, nonce, expires_at)
        SELECT client, nonce, CASE
            WHEN now_ms() < expires_at
             AND (SELECT revoked FROM clients WHERE id = client) = 0
             AND COALESCE((SELECT retired FROM prf_keys WHERE number = key_number), 0) = 0
            THEN expires_at END
        FROM requests";
    Statement::new(sql, []).with_rows(charges.iter().map(|Charge { nonce, key_number, .. }| {
        let Nonce { client, bytes, expires_at } = nonce;
        [client.as_bytes().into(), bytes.into(), (*expires_at).into(), (*key_number).into()]
    }))
}

fn extend_logs(debits: &[Debit]) -> Statement {
    let sql = format!(
        "{} INSERT INTO charges (counter, inputs_before, inputs, charged_at, kept_until, doubt)
         SELECT counter, total, inputs, CASE WHEN inputs <= most AND free_at <= now THEN now END,
                now + period, doubt_now
         FROM judged",
        judge()
    );
    Statement::new(sql, []).with_rows(debit_rows(debits))
}

fn count_lifetimes(counts: impl Iterator<Item = ([u8; 32], u32, i64)>, cap: u32) -> Statement {
    // Without a WHERE, SQLite would read the ON as a join's.
    let sql = "
        WITH counts (counter, key_number, inputs) AS (VALUES ...)
        INSERT INTO lifetime_counts (counter, key_number, inputs)
        SELECT counter, key_number, CASE WHEN inputs <= $1 THEN inputs END FROM counts WHERE true
        ON CONFLICT (counter, key_number) DO UPDATE SET inputs = CASE
            WHEN lifetime_counts.inputs + excluded.inputs <= $1
            THEN lifetime_counts.inputs + excluded.inputs END";
    let rows = counts.map(|(counter, key, inputs)| [(&counter).into(), key.into(), inputs.into()]);
    Statement::new(sql, [cap.into()]).with_rows(rows)
}

fn debit_rows(debits: &[Debit]) -> impl Iterator<Item = [SqlValue; 5]> {
    (0_i64..).zip(debits).map(|(place, &Debit { ref counter, inputs, rate, .. })| {
        [place.into(), counter.into(), inputs.into(), rate.count().into(), rate.period_ms().into()]
    })
}

fn client_counter(client: ClientId) -> [u8; 32] {
    labels::CLIENT_COUNTER.hash(&[client.as_bytes()])
}
