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

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use oprf_core::labels;
use oprf_core::service::ClientId;
use oprf_core::service::wire::Spent;

use super::receipts::{self, Gauge, Mark};
use super::sql::{Lock, NOW, Sql, sql};
use super::value::{FromRow, Row, unexpected};
use super::{Nonce, Store, Uses, sweep, uses};
use crate::service::{Error, Rate};

/// How often to retry a charge that fitted when previewed, but lost its room to another.
const ATTEMPTS: usize = 10;
/// This many of the retries join a group commit. The rest commit alone, where another charge cannot
/// fail them.
const GROUPED_ATTEMPTS: usize = 2;

/// SQL for the table `judged`. It gives each debit its counter's `total` so far, and the time
/// `free_at` from which it fits: when the charge that stands in its way leaves the window.
///
/// That is one period after `charged_at`, unless the clock has jumped ahead, which must free no
/// guess. The charge then stays longer, by its [`sweep::doubted_age`].
///
/// For example, a charge at 12:00 under an hourly rate leaves at 13:00. If the clock jumps from
/// 12:10 to 14:10, the doubt is two hours less the tolerated five minutes, and it leaves at 14:55.
fn judge(debits: impl IntoIterator<Item = Debit>) -> Sql {
    let rows = (0_i64..).zip(debits).map(|(place, debit)| {
        let Debit { counter, earlier, inputs, rate, mark, .. } = debit;
        let mark = mark.map_or(Vec::new(), |mark| mark.0.into()).into();
        let [most, period] = [rate.count(), rate.period_ms()].map(Sql::from);
        [place.into(), counter.into(), earlier.into(), inputs.into(), most, period, mark]
    });
    sql!(
        "WITH debits (place, counter, earlier, inputs, most, period, mark)
             AS (" {Sql::values(rows)} "),
        " {sweep::reading()} ",
        totalled AS MATERIALIZED (
            SELECT debits.*, reading.*, earlier + COALESCE((
                SELECT inputs_before + charges.inputs FROM charges
                WHERE charges.counter = debits.counter
                ORDER BY inputs_before DESC LIMIT 1), 0) AS total
            FROM debits, reading),
        judged AS (
            SELECT totalled.*, COALESCE((
                SELECT charged_at + period + " {sweep::doubted_age()} " FROM charges
                WHERE charges.counter = totalled.counter
                  AND inputs_before < total + totalled.inputs - most
                ORDER BY inputs_before DESC LIMIT 1), 0) AS free_at
            FROM totalled)"
    )
}

/// Which of the rates a debit counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    /// The server's rate for a tag.
    Tag,
    /// A tenant's own rate for its tags.
    TenantTag,
    Client(ClientId),
}

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) tag_rate: Rate,
    pub(crate) tenants_tag_rate: Option<Rate>,
    pub(crate) client_rate: Option<Rate>,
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
    /// Whether its commit is to say what its tags have spent.
    is_counted: bool,
    uses: Uses,
}

/// Why a charge is not allowed.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    Replayed,
    /// Its nonce has expired.
    Late,
    Revoked,
    Retired,
    LifetimeCap,
    ExceedsRate {
        whose: Limit,
        rate: Rate,
    },
    Throttled {
        whose: Limit,
        rate: Rate,
        wait: Duration,
    },
    /// Others kept taking the room first.
    Outrun,
}

/// What a preview says of a charge that fits.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Quote {
    /// It takes a client that has no limit past [`Rate::HEAVY`].
    pub(crate) is_heavy: bool,
}

/// One charge against one rate.
#[derive(Clone, Copy)]
struct Debit {
    /// `None` for a client without a limit. Its inputs are logged all the same, and a preview
    /// compares them with `rate`.
    whose: Option<Limit>,
    counter: [u8; 32],
    /// The inputs that other rows of the same commit put before it.
    earlier: i64,
    inputs: i64,
    rate: Rate,
    mark: Option<Mark>,
}

impl Debit {
    fn is_of_tag(&self) -> bool {
        matches!(self.whose, Some(Limit::Tag | Limit::TenantTag))
    }

    /// As the database is to enforce it.
    fn enforced(self) -> Self {
        Self { rate: self.whose.map_or(Rate::hourly(u32::MAX), |_| self.rate), ..self }
    }
}

/// What a preview reads for one debit. The first four fields are the same for all of a charge.
struct Preview {
    is_replayed: bool,
    is_enrolled: bool,
    is_retired: bool,
    clock: i64,
    /// The milliseconds until it fits, if above 0.
    wait: i64,
    lifetime_count: i64,
}

impl FromRow for Preview {
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        let (is_replayed, is_enrolled, is_retired, clock, wait, lifetime_count) = row.read()?;
        Ok(Self { is_replayed, is_enrolled, is_retired, clock, wait, lifetime_count })
    }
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
            whose: limits.client_rate.map(|_| Limit::Client(nonce.client)),
            counter: client_counter(nonce.client),
            inputs: inputs_by_tag.values().sum::<i64>().max(1),
            rate: limits.client_rate.unwrap_or(Rate::HEAVY),
            earlier: 0,
            mark: None,
        };
        let (whose, rate) = match limits.tenants_tag_rate {
            Some(rate) => (Limit::TenantTag, rate),
            None => (Limit::Tag, limits.tag_rate),
        };
        let of_tag =
            |(counter, inputs)| Debit { whose: Some(whose), counter, inputs, rate, ..of_client };
        let debits = inputs_by_tag.into_iter().map(of_tag).chain([of_client]).collect();
        Self { key_number, lifetime_cap: limits.lifetime_cap, debits, ..Self::of_nonce(nonce) }
    }

    /// A request that costs nothing but its nonce.
    pub(crate) fn of_nonce(nonce: Nonce) -> Self {
        Self {
            nonce,
            key_number: 0,
            lifetime_cap: 0,
            debits: Vec::new(),
            is_counted: false,
            uses: Uses::default(),
        }
    }

    pub(crate) fn noting(self, uses: Uses) -> Self {
        Self { uses, ..self }
    }

    /// Has the commit say what the tags have spent. If there is just one input, a receipt for
    /// `request_id` can give it back.
    pub(crate) fn counted(mut self, request_id: &[u8; 16]) -> Self {
        if let [of_tag @ Debit { inputs: 1, .. }, _of_client] = &mut self.debits[..] {
            of_tag.mark = Some(Mark::new(self.nonce.client, request_id, self.key_number));
        }
        Self { is_counted: true, ..self }
    }

    fn gauges(&self) -> impl Iterator<Item = Gauge> {
        let Self { key_number, lifetime_cap, is_counted, .. } = *self;
        let tags = self.debits.iter().filter(move |debit| is_counted && debit.is_of_tag());
        tags.map(move |&Debit { counter, rate, .. }| Gauge {
            counter,
            rate,
            key_number,
            lifetime_cap,
        })
    }

    /// About how many rows it writes.
    pub(super) fn size(&self) -> usize {
        1 + self.debits.len()
    }
}

impl Store {
    /// Durably records all of a charge, or denies it and records none, not even its nonce.
    /// What it has spent is known only of a [counted](Charge::counted) one.
    pub(crate) async fn charge(
        self: &Arc<Self>,
        charge: &Charge,
    ) -> Result<Result<Spent, Denial>, Error> {
        if let Some(spent) = self.record_in_group(charge.clone()).await? {
            return Ok(Ok(spent));
        }
        // Another of the group may have been the one at fault.
        for attempt in 0..ATTEMPTS {
            if let Err(denial) = self.preview(charge).await? {
                return Ok(Err(denial));
            }
            let recorded = match attempt < GROUPED_ATTEMPTS {
                true => self.record_in_group(charge.clone()).await?,
                false => self.record(std::slice::from_ref(charge)).await?.map(|spent| spent[0]),
            };
            if let Some(spent) = recorded {
                return Ok(Ok(spent));
            }
        }
        Ok(Err(Denial::Outrun))
    }

    /// What [`Store::charge`] would say now, without a lock or a write.
    pub(crate) async fn preview(
        self: &Arc<Self>,
        charge: &Charge,
    ) -> Result<Result<Quote, Denial>, Error> {
        let Charge { nonce, key_number, lifetime_cap, ref debits, .. } = *charge;
        let Nonce { client, bytes, expires_at } = nonce;
        // A request may have waited in the queue since before a revocation or a retirement.
        let standing = sql!(
            "(SELECT COUNT(*) FROM nonces WHERE client = " client " AND nonce = " bytes "),
             (SELECT COUNT(*) FROM clients WHERE id = " client " AND revoked = 0),
             (SELECT COUNT(*) FROM prf_keys WHERE number = " key_number " AND retired <> 0)"
        );
        let query = match debits.is_empty() {
            true => sql!("SELECT " standing ", " NOW ", CAST(0 AS BIGINT), CAST(0 AS BIGINT)"),
            false => sql!(
                {judge(debits.iter().copied())} " SELECT " standing ", clock, free_at - now, COALESCE((
                     SELECT inputs FROM lifetime_counts
                     WHERE counter = judged.counter AND key_number = " key_number "), 0)
                 FROM judged ORDER BY place"
            ),
        };
        let rows: Vec<Preview> = self.session().await?.rows(query).await?;
        let first = rows.first().ok_or_else(unexpected)?;
        let passes_cap = debits.iter().zip(&rows).any(|(debit, row)| {
            debit.is_of_tag()
                && row.lifetime_count.saturating_add(debit.inputs) > lifetime_cap.into()
        });
        for (applies, denial) in [
            (first.is_replayed, Denial::Replayed),
            (first.clock >= expires_at, Denial::Late),
            (!first.is_enrolled, Denial::Revoked),
            (first.is_retired, Denial::Retired),
            (passes_cap, Denial::LifetimeCap),
        ] {
            if applies {
                return Ok(Err(denial));
            }
        }
        let mut quote = Quote::default();
        let mut denial = None;
        let mut longest = 0;
        for (&Debit { whose, inputs, rate, .. }, row) in debits.iter().zip(&rows) {
            match whose {
                None => quote.is_heavy = row.wait > 0,
                Some(whose) if inputs > rate.count() => {
                    return Ok(Err(Denial::ExceedsRate { whose, rate }));
                }
                Some(whose) if row.wait > longest => {
                    longest = row.wait;
                    let wait = Duration::from_millis(row.wait.unsigned_abs());
                    denial = Some(Denial::Throttled { whose, rate, wait });
                }
                Some(_) => {}
            }
        }
        Ok(denial.map_or(Ok(quote), Err))
    }

    /// Records all of `charges` in one commit, and gives what each has spent by its end. `None`, with
    /// none recorded, if any limit forbids it.
    pub(super) async fn record(
        self: &Arc<Self>,
        charges: &[Charge],
    ) -> Result<Option<Vec<Spent>>, Error> {
        let mut locks = Vec::new();
        let mut debits = BTreeMap::new();
        let mut lifetimes_by_cap = BTreeMap::<_, BTreeMap<_, i64>>::new();
        for charge in charges {
            locks.push(Lock::of_counter(&client_counter(charge.nonce.client)));
            for debit in charge.debits.iter().map(|debit| debit.enforced()) {
                locks.push(Lock::of_counter(&debit.counter));
                // Two debits of one counter at different rates would get one input number, and so
                // fail the group on the unique index.
                let name = (debit.counter, debit.rate.count(), debit.rate.period_ms());
                // Debits share a row, unless a receipt may have to find one of them.
                let rows: &mut BTreeMap<_, _> = debits.entry(name).or_default();
                rows.entry(debit.mark).or_insert(Debit { inputs: 0, ..debit }).inputs +=
                    debit.inputs;
                if debit.is_of_tag() {
                    let counts = lifetimes_by_cap.entry(charge.lifetime_cap).or_default();
                    *counts.entry((debit.counter, charge.key_number)).or_default() += debit.inputs;
                }
            }
        }
        let mut statements = vec![spend_nonces(charges)];
        if !debits.is_empty() {
            statements.push(extend_logs(
                debits.into_values().flat_map(|rows| in_turn(rows.into_values())),
            ));
        }
        statements.extend(lifetimes_by_cap.into_iter().map(count_lifetimes));
        let uses: Vec<_> = charges.iter().map(|charge| charge.uses).collect();
        statements.extend(uses::statements(&uses));
        let gauges = || charges.iter().flat_map(Charge::gauges);
        if gauges().next().is_some() {
            statements.push(receipts::read_gauges(gauges()));
        }
        let Some(effects) = self.try_write(&locks, statements).await? else { return Ok(None) };
        let mut numbers = effects.into_iter().flat_map(|effect| effect.numbers);
        let spent =
            |charge: &Charge| receipts::spent(numbers.by_ref().take(charge.gauges().count()));
        Ok(Some(charges.iter().map(spent).collect()))
    }

    /// Forgets the recent charges of a tag, and counts their inputs. Lifetime counts stay.
    pub(crate) async fn reset_rate(self: &Arc<Self>, counter: [u8; 32]) -> Result<u64, Error> {
        let recent = sql!(
            "WITH " {sweep::reading()} "
             SELECT CAST(COALESCE(SUM(inputs), 0) AS BIGINT) FROM charges, reading
             WHERE counter = " counter " AND kept_until + " {sweep::doubted_age()} " > now"
        );
        let forgiven: i64 = self.session().await?.one(recent).await?;
        let forget = sql!("DELETE FROM charges WHERE counter = " counter);
        self.write(&[Lock::of_counter(&counter), Lock::of_sweep()], [forget]).await?;
        Ok(forgiven.unsigned_abs())
    }

    pub(crate) async fn reset_client_rate(
        self: &Arc<Self>,
        client: ClientId,
    ) -> Result<u64, Error> {
        self.reset_rate(client_counter(client)).await
    }
}

fn spend_nonces(charges: &[Charge]) -> Sql {
    let rows = charges.iter().map(|&Charge { nonce, key_number, .. }| {
        [nonce.client.into(), nonce.bytes.into(), nonce.expires_at.into(), key_number.into()]
    });
    sql!(
        "WITH requests (client, nonce, expires_at, key_number) AS (" {Sql::values(rows)} ")
         INSERT INTO nonces (client, nonce, expires_at)
         SELECT client, nonce, CASE
             WHEN " NOW " < expires_at
              AND (SELECT revoked FROM clients WHERE id = client) = 0
              AND COALESCE((SELECT retired FROM prf_keys WHERE number = key_number), 0) = 0
             THEN expires_at END
         FROM requests"
    )
}

/// Puts the rows of one counter one after the other.
fn in_turn(rows: impl Iterator<Item = Debit>) -> impl Iterator<Item = Debit> {
    rows.scan(0, |sum, debit| {
        let earlier = *sum;
        *sum += debit.inputs;
        Some(Debit { earlier, ..debit })
    })
}

fn extend_logs(debits: impl Iterator<Item = Debit>) -> Sql {
    sql!(
        {judge(debits)} "
         INSERT INTO charges (counter, inputs_before, inputs, charged_at, kept_until, ahead_by, mark)
         SELECT counter, total, inputs,
                CASE WHEN earlier + inputs <= most AND free_at <= now THEN now END,
                now + period, doubt, mark
         FROM judged"
    )
}

fn count_lifetimes((cap, counts): (u32, BTreeMap<([u8; 32], u32), i64>)) -> Sql {
    let rows =
        counts.into_iter().map(|((tag, key), inputs)| [tag.into(), key.into(), inputs.into()]);
    // Without a WHERE, SQLite would read the ON as a join's.
    sql!(
        "WITH counts (counter, key_number, inputs) AS (" {Sql::values(rows)} ")
         INSERT INTO lifetime_counts (counter, key_number, inputs, first_step)
         SELECT counter, key_number, CASE WHEN inputs <= " cap " THEN inputs END,
                (SELECT step FROM server LIMIT 1)
         FROM counts WHERE true
         ON CONFLICT (counter, key_number) DO UPDATE SET inputs = CASE
             WHEN lifetime_counts.inputs + excluded.inputs <= " cap "
             THEN lifetime_counts.inputs + excluded.inputs END"
    )
}

fn client_counter(client: ClientId) -> [u8; 32] {
    labels::CLIENT_COUNTER.hash(&[client.as_bytes()])
}
