//! Tenants' own rates for their tags.

use std::sync::Arc;

use oprf_core::service::Tenant;
use serde::{Deserialize, Serialize};

use super::clients::rate_numbers;
use super::sql::{Sql, sql};
use super::value::{FromRow, Row, unexpected};
use super::{Session, Store};
use crate::service::keys::secrets::{Mac, RootSecret};
use crate::service::{Error, Rate};

/// A rate in place of the server's, as the database and backups hold it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TagRate {
    pub(crate) tenant: Tenant,
    pub(crate) rate: Rate,
}

/// The columns `rate_count`, `rate_period` and `mac`, as they were read.
pub(super) struct StoredTagRate(Result<Option<Rate>, Error>, Result<Vec<u8>, Error>);

impl FromRow for StoredTagRate {
    /// It reads all three, whatever they hold.
    fn from_row(row: &mut Row) -> Result<Self, Error> {
        let mut numbers = Row(row.0.drain(..row.0.len().min(2)).collect());
        Ok(Self(numbers.read(), row.read()))
    }
}

impl StoredTagRate {
    /// The rate, if the row has one. An error if the server did not write it for `tenant`.
    pub(super) fn checked(self, tenant: &Tenant, root: &RootSecret) -> Result<Option<Rate>, Error> {
        let Some(rate) = self.0? else { return Ok(None) };
        mac(tenant, rate, root).matches(&self.1?).then_some(Some(rate)).ok_or_else(unexpected)
    }
}

impl Store {
    /// Gives a tenant's tags their own rate, or with `None` the server's again.
    pub(crate) async fn set_tag_rate(
        self: &Arc<Self>,
        tenant: &Tenant,
        rate: Option<Rate>,
    ) -> Result<(), Error> {
        // The ring's lock keeps a rekey from coming between the MAC and the commit.
        let mut session = self.lock_ring().await?;
        session.execute(sql!("DELETE FROM tag_rates WHERE tenant = " {tenant.clone()})).await?;
        let own = rate.map(|rate| TagRate { tenant: tenant.clone(), rate });
        session.put_tag_rates(&self.root, own.as_slice()).await?;
        session.commit_and_flush().await
    }
}

impl Session {
    /// Those that the server wrote, by tenant.
    pub(crate) async fn tag_rates(&mut self) -> Result<Vec<TagRate>, Error> {
        let query = "SELECT tenant, rate_count, rate_period, mac FROM tag_rates ORDER BY tenant";
        let rows: Vec<Result<(Tenant, StoredTagRate), _>> = self.rows(query).await?;
        let check = |(tenant, stored): (Tenant, StoredTagRate)| {
            let rate = stored.checked(&tenant, &self.store.root).ok()??;
            Some(TagRate { tenant, rate })
        };
        Ok(rows.into_iter().flatten().filter_map(check).collect())
    }

    /// Adds or replaces rates, and vouches for them under `root`.
    pub(crate) async fn put_tag_rates(
        &mut self,
        root: &RootSecret,
        rates: &[TagRate],
    ) -> Result<(), Error> {
        for TagRate { tenant, rate } in rates {
            let put = sql!(
                "INSERT INTO tag_rates (tenant, rate_count, rate_period, mac)
                 VALUES (" {tenant.clone()} ", " {rate.count()} ", " {rate.period_ms()} ",
                         " {mac(tenant, *rate, root).0} ")
                 ON CONFLICT (tenant) DO UPDATE SET rate_count = excluded.rate_count,
                     rate_period = excluded.rate_period, mac = excluded.mac"
            );
            self.execute(put).await?;
        }
        Ok(())
    }
}

fn mac(tenant: &Tenant, rate: Rate, root: &RootSecret) -> Mac {
    let numbers = rate_numbers(Some(rate)).map(i64::to_be_bytes);
    root.mac("tag_rates", &[tenant.as_str().as_bytes(), numbers.as_flattened()])
}
