//! The store's arithmetic and transactions, on SQLite. `tests/cli` runs the same SQL on PostgreSQL.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::wire::{Credentials, Enrolment, Signer};
use oprf_core::service::{ClientId, Tenant};
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use super::*;
use crate::service::{Rate, ServerFolder};

const HOUR: Duration = Duration::from_secs(3600);

struct Fixture {
    folder: ServerFolder,
    store: Arc<Store>,
    client: ClientId,
    dir: TempDir,
}

fn tenant() -> Tenant {
    "shop".parse().unwrap()
}

fn limits(tag_rate: &str, lifetime_cap: u32) -> Limits {
    Limits { tag_rate: tag_rate.parse().unwrap(), client_rate: Rate::hourly(9999), lifetime_cap }
}

impl Fixture {
    async fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let folder = ServerFolder::create(&dir, None, None).await.unwrap();
        let client = Signer::from_seed(&[1; 32]).public_key().into();
        let fixture = Self { store: folder.store.clone(), folder, client, dir };
        let invitation = fixture.folder.invite(&tenant(), HOUR).await.unwrap();
        let enrolment = Enrolment::new(&invitation, client, [0; 32]);
        let admission = fixture.store.admit(&fixture.credentials(1), Some(&enrolment)).await;
        assert!(matches!(admission, Ok(Admission::Admitted(_))));
        fixture
    }

    fn credentials(&self, signer: u8) -> Credentials {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let signer = Signer::from_seed(&[signer; 32]);
        Credentials::sign(&signer, self.folder.identity(), "", b"", now, &mut rand::rng())
    }

    fn charge(&self, key_number: u32, tags: &[u8]) -> Charge {
        Charge::new(tenant(), self.client, key_number, tags.iter().map(|&tag| [tag; 32]))
    }

    async fn count(&self, table: &str) -> i64 {
        let sql = format!("SELECT COUNT(*) FROM {table}");
        self.store.session().await.unwrap().number(&sql, &[]).await.unwrap()
    }
}

/// Against a model that keeps one time for each input allowed.
#[tokio::test]
async fn no_window_exceeds_the_rate_and_the_wait_is_exact() {
    let fixture = Fixture::new().await;
    let (limits, mut rng) = (limits("5/s", 9999), rand::rngs::StdRng::seed_from_u64(1));
    let mut session = fixture.store.begin(b"test").await.unwrap();
    let (mut now, mut allowed, mut refusals) = (0, Vec::<i64>::new(), 0);
    for _ in 0..200 {
        now += 50 * rng.random_range(0..8);
        let inputs = rng.random_range(1..=3);
        let fits = |at| allowed.iter().filter(|&&time| time > at - 1000).count() + inputs <= 5;
        let expected = (now..).find(|&at| fits(at)).unwrap() - now;
        let charge = fixture.charge(1, &vec![7; inputs]);
        match session.judge(&charge, limits, now).await.unwrap() {
            None => {
                assert_eq!(expected, 0);
                session.record(&charge, limits, now).await.unwrap();
                allowed.extend(vec![now; inputs]);
            }
            Some(Denial::Throttled { wait, .. }) => {
                assert_eq!(wait.as_millis() as i64, expected);
                refusals += 1;
            }
            other => panic!("{other:?}"),
        }
    }
    assert!((20..180).contains(&refusals));
}

#[tokio::test]
async fn the_cap_is_for_each_key_and_the_rate_for_all() {
    let fixture = Fixture::new().await;
    let charge = async |key, tags: &[u8]| {
        fixture.store.charge(&fixture.charge(key, tags), limits("3/h", 2)).await.unwrap()
    };
    assert_eq!(charge(1, &[7, 7]).await, None);
    assert_eq!(charge(1, &[8, 7]).await, Some(Denial::LifetimeCap));
    assert_eq!(charge(1, &[8, 8]).await, None, "the refused batch cost nothing");
    assert_eq!(charge(2, &[7]).await, None);
    assert!(matches!(charge(2, &[7]).await, Some(Denial::Throttled { whose: "tag", .. })));
    fixture.store.revoke(fixture.client).await.unwrap();
    assert_eq!(charge(2, &[9]).await, Some(Denial::Revoked));
}

#[tokio::test]
async fn a_retired_key_is_charged_nothing() {
    let Fixture { folder, store, client, dir: _dir } = Fixture::new().await;
    let charge = async |key| {
        let charge = Charge::new(tenant(), client, key, [[7; 32]].into_iter());
        store.charge(&charge, limits("1/h", 9)).await.unwrap()
    };
    folder.rotate().await.unwrap();
    folder.retire(1).await.unwrap();
    assert_eq!(charge(1).await, Some(Denial::Retired));
    assert_eq!(charge(2).await, None);
}

#[tokio::test]
async fn racing_connections_share_one_limit_and_one_invitation() {
    let fixture = Fixture::new().await;
    let invitation = fixture.folder.invite(&tenant(), HOUR).await.unwrap();
    let mut racers = tokio::task::JoinSet::new();
    for signer in 2..8 {
        let store = ServerFolder::open(&fixture.dir).await.unwrap().store;
        let (charge, credentials) = (fixture.charge(1, &[7]), fixture.credentials(signer));
        let enrolment = Enrolment::new(&invitation, credentials.client, [0; 32]);
        racers.spawn(async move {
            let charged = store.charge(&charge, limits("2/h", 9999)).await.unwrap().is_none();
            let admission = store.admit(&credentials, Some(&enrolment)).await.unwrap();
            [charged, matches!(admission, Admission::Admitted(_))]
        });
    }
    let results = racers.join_all().await;
    assert_eq!([0, 1].map(|i| results.iter().filter(|won| won[i]).count()), [2, 1]);
}

#[tokio::test]
async fn a_sweep_deletes_only_what_has_expired() {
    let fixture = Fixture::new().await;
    let (charge, limits) = (fixture.charge(1, &[7]), limits("9/h", 9));
    fixture.store.session().await.unwrap().record(&charge, limits, 0).await.unwrap();
    fixture.store.charge(&charge, limits).await.unwrap();
    assert_eq!(fixture.count("charges").await, 4);
    fixture.store.sweep().await.unwrap();
    for (table, rows) in [("charges", 2), ("nonces", 1), ("lifetime_counts", 1)] {
        assert_eq!(fixture.count(table).await, rows, "{table}");
    }
}

#[tokio::test]
async fn a_key_reads_back_whole_until_its_client_is_revoked() {
    let Fixture { store, client, dir: _dir, .. } = Fixture::new().await;
    let key: Vec<u8> = (0..2_500_000).map(|i| (i % 251) as u8).collect();
    for key in [&key[..], &key[..10]] {
        assert!(store.put_evaluation_key(client, key, KeyStatus::Proved).await.unwrap());
        assert!(store.evaluation_key(client).await.unwrap() == key);
    }
    store.revoke(client).await.unwrap();
    assert!(!store.put_evaluation_key(client, &key, KeyStatus::Proved).await.unwrap());
    assert!(store.evaluation_key(client).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_migration_runs_once_and_wholly_or_not_at_all() {
    let fixture = Fixture::new().await;
    let migrate = async |script: &str| {
        let mut session = fixture.store.begin(b"schema").await?;
        session.migrate(&[schema::MIGRATIONS, &[script]].concat()).await?;
        session.commit().await
    };
    assert!(migrate("DELETE FROM clients; nonsense").await.is_err());
    for _ in 0..2 {
        migrate("CREATE TABLE later (n BIGINT); INSERT INTO later VALUES (1);").await.unwrap();
    }
    assert_eq!((fixture.count("clients").await, fixture.count("later").await), (1, 1));
    let error = ServerFolder::open(&fixture.dir).await.unwrap_err();
    assert!(error.to_string().contains("newer version"), "{error}");
}

#[tokio::test]
async fn a_backup_carries_more_counts_than_one_page() {
    let fixture = Fixture::new().await;
    let count = |i: u32| {
        let mut counter = [0; 32];
        counter[..4].copy_from_slice(&(i / 3).to_be_bytes());
        LifetimeCount { counter, key_number: i % 3 + 1, inputs: i.into() }
    };
    let counts: Vec<_> = (0..2500).map(count).collect();
    fixture.store.session().await.unwrap().add_lifetime_counts(&counts).await.unwrap();
    let (file, dir) = (fixture.dir.path().join("backup"), fixture.dir.path().join("restored"));
    fixture.folder.backup(&file).await.unwrap();
    let restored = ServerFolder::restore(dir, file, None).await.unwrap();
    let mut session = restored.store.session().await.unwrap();
    let mut found: Vec<LifetimeCount> = Vec::new();
    for _ in 0..4 {
        found.extend(session.lifetime_counts(found.last().copied()).await.unwrap());
    }
    assert!(found == counts);
}
