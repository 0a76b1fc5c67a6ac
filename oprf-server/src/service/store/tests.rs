//! The store's arithmetic and transactions.

use oprf_core::service::wire::{Credentials, Signer, Spent, SuiteChoice};
use oprf_core::service::{ClientId, Tenant};
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use super::sql::{Lock, Sql, sql};
use super::*;
use crate::service::clock::Belief;
use crate::service::{Backup, Rate, ServerFolder, Setup};

const HOUR: Duration = Duration::from_secs(3600);
const DAY_MS: i64 = 86_400_000;

struct Fixture {
    folder: ServerFolder,
    store: Arc<Store>,
    client: ClientId,
    dir: TempDir,
}

fn tenant() -> Tenant {
    "shop".parse().unwrap()
}

fn terms() -> Terms {
    Terms { tenant: tenant(), rate: None, name: None }
}

fn tfhe(key: u8) -> SuiteChoice {
    SuiteChoice::Tfhe { fingerprint: [key; 32] }
}

fn limits(tag_rate: &str, lifetime_cap: u32) -> Limits {
    let tag_rate = tag_rate.parse().unwrap();
    Limits { tag_rate, tenants_tag_rate: None, client_rate: None, lifetime_cap }
}

async fn on_postgres(test: impl AsyncFn(&Fixture)) {
    let url = std::env::var("DMOPRF_TEST_POSTGRES").expect("DMOPRF_TEST_POSTGRES names a server");
    let mut admin = Store::postgres(&url, RootSecret::random()).unwrap().session().await.unwrap();
    admin.patience = Duration::MAX;
    let name = &*format!("test_{}", rand::random::<u64>()).leak();
    admin.execute(sql!("CREATE DATABASE " name)).await.unwrap();
    test(&Fixture::new(Some(&format!("{}/{name}", url.rsplit_once('/').unwrap().0))).await).await;
    admin.execute(sql!("DROP DATABASE " name " WITH (FORCE)")).await.unwrap();
}

/// Makes two tests of a function that takes a [`Fixture`].
macro_rules! on_each_database {
    ($test:ident) => {
        mod $test {
            #[tokio::test]
            async fn on_sqlite() {
                super::$test(&super::Fixture::new(None).await).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL"]
            async fn on_postgres() {
                super::on_postgres(super::$test).await;
            }
        }
    };
}

impl Fixture {
    async fn new(database: Option<&str>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let setup = match database {
            Some(url) => Setup::new(&dir).disposable().database(url),
            None => Setup::new(&dir).disposable(),
        };
        let folder = setup.create().await.unwrap();
        let client = Signer::from_seed(&[1; 32]).public_key().into();
        let invitation = folder.invite(&tenant(), HOUR).await.unwrap().signer().public_key();
        folder.store.enrol(client, invitation, tfhe(5), terms()).await.unwrap();
        Self { store: folder.store.clone(), folder, client, dir }
    }

    fn credentials(&self) -> Credentials {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let signer = Signer::from_seed(&[1; 32]);
        Credentials::sign(&signer, self.folder.identity(), "", b"", now, &mut rand::rng())
    }

    fn charge(&self, key_number: u32, tags: &[u8], limits: Limits) -> Charge {
        let nonce = Nonce { client: self.client, bytes: rand::random(), expires_at: i64::MAX };
        Charge::new(nonce, key_number, tags.iter().map(|&tag| [tag; 32]), limits)
    }

    /// Whether the database takes these together, with no preview to stop them.
    async fn takes(&self, charges: &[Charge]) -> bool {
        self.store.record(charges).await.unwrap().is_some()
    }

    async fn one<T: value::FromRow>(&self, query: impl Into<Sql>) -> Result<T, Error> {
        self.store.session().await.unwrap().one(query).await
    }

    async fn count(&self, table: &'static str) -> i64 {
        self.one(sql!("SELECT COUNT(*) FROM " table)).await.unwrap()
    }

    async fn age_charges(&self, by: i64) {
        let age = sql!(
            "UPDATE charges SET charged_at = charged_at - " by ", kept_until = kept_until - " by
        );
        self.store.write(&[], [age]).await.unwrap();
    }

    async fn sweep(&self) -> bool {
        let time = self.store.status().await.unwrap().now;
        self.store.sweep(Belief { time, ..Belief::default() }, 9).await.unwrap()
    }

    /// Sweeps to the end as a replica with this cap, which believes that it is `time`.
    async fn sweep_at(&self, time: i64, cap: u32) {
        while self.store.sweep(Belief { time, ..Belief::default() }, cap).await.unwrap() {}
    }

    async fn row(&self) -> ClientRow {
        self.store.session().await.unwrap().served_client(self.client).await.unwrap().unwrap()
    }
}

on_each_database!(no_window_exceeds_the_rate_and_the_wait_is_exact);
/// Against a model that keeps one day for each input allowed.
async fn no_window_exceeds_the_rate_and_the_wait_is_exact(fixture: &Fixture) {
    let (limits, mut rng) = (limits("5/20d", 9999), rand::rngs::StdRng::seed_from_u64(1));
    let (mut today, mut allowed, mut refusals) = (0, Vec::<i64>::new(), 0);
    for _ in 0..150 {
        let days = rng.random_range(0..8) + 20 * i64::from(rng.random_ratio(1, 20));
        today += days;
        fixture.age_charges(days * DAY_MS).await;
        if rng.random() {
            fixture.sweep().await;
        }
        let inputs = rng.random_range(1..=3);
        let fits = |day| allowed.iter().filter(|&&other| other > day - 20).count() + inputs <= 5;
        let expected = (today..).find(|&day| fits(day)).unwrap() - today;
        let charge = fixture.charge(1, &vec![7; inputs], limits);
        let days_to_wait = match fixture.store.preview(&charge).await.unwrap() {
            Ok(_) => 0,
            Err(Denial::Throttled { wait, .. }) => wait.as_secs().div_ceil(86_400) as i64,
            other => panic!("{other:?}"),
        };
        assert_eq!((days_to_wait, fixture.takes(&[charge]).await), (expected, expected == 0));
        match expected {
            0 => allowed.extend(vec![today; inputs]),
            _ => refusals += 1,
        }
    }
    assert!((15..135).contains(&refusals));
}

on_each_database!(a_charge_that_is_given_back_leaves_the_rate_as_if_it_had_not_been_made);
/// Against a model that keeps the day and the request of each input.
async fn a_charge_that_is_given_back_leaves_the_rate_as_if_it_had_not_been_made(fixture: &Fixture) {
    let limits = limits("7/20d", 100);
    let mut rng = rand::rngs::StdRng::seed_from_u64(2);
    let mut log = Vec::<(i64, [u8; 16])>::new();
    let mut today = 0;
    let mut lifetime = 0;
    let mut given_back = 0;
    for _ in 0..100 {
        let days = rng.random_range(0..6);
        today += days;
        fixture.age_charges(days * DAY_MS).await;
        let ids: Vec<[u8; 16]> = (0..rng.random_range(1..=3)).map(|_| rng.random()).collect();
        let group: Vec<_> =
            ids.iter().map(|id| fixture.charge(1, &[7], limits).counted(id)).collect();
        let in_window = log.iter().filter(|(day, _)| *day > today - 20).count() + ids.len();
        let recorded = fixture.store.record(&group).await.unwrap();
        assert_eq!(recorded.is_some(), in_window <= 7 && lifetime + ids.len() <= 100);
        if let Some(spent) = recorded {
            lifetime += ids.len();
            let expected = Spent { over_half_of_rate: in_window > 3, half_of_cap: lifetime >= 50 };
            assert_eq!(spent, vec![expected; ids.len()]);
            log.extend(ids.iter().map(|&id| (today, id)));
        }
        if rng.random() && !log.is_empty() {
            let (_, id) = log.remove(rng.random_range(log.len().saturating_sub(8)..log.len()));
            let mark = Mark::new(fixture.client, &id, 1);
            for (tag, is_there) in [(8, false), (7, true), (7, false)] {
                assert_eq!(fixture.store.give_back([tag; 32], mark).await.unwrap(), is_there);
            }
            given_back += 1;
        }
    }
    assert!(given_back > 20 && lifetime > 50);
}

on_each_database!(the_database_itself_refuses_a_group_that_passes_any_limit);
async fn the_database_itself_refuses_a_group_that_passes_any_limit(fixture: &Fixture) {
    let loose = limits("9/h", 9);
    let pair = |limits| [(); 2].map(|()| fixture.charge(1, &[7], limits));
    let one_client_input = Limits { client_rate: Some(Rate::hourly(1)), ..loose };
    for tight in [limits("1/h", 9), limits("9/h", 1), one_client_input] {
        assert!(!fixture.takes(&pair(tight)).await);
    }
    let [first, second] = pair(loose);
    assert!(!fixture.takes(&[first.clone(), first.clone()]).await);
    assert!(!fixture.takes(&[first.clone(), fixture.charge(1, &[7], limits("1/h", 9))]).await);
    let late = Charge::of_nonce(Nonce { client: fixture.client, bytes: [0; 16], expires_at: 1 });
    assert_eq!(fixture.store.charge(&late).await.unwrap().err(), Some(Denial::Late));
    for table in ["nonces", "charges", "lifetime_counts"] {
        assert_eq!(fixture.count(table).await, 0, "{table}");
    }

    assert!(fixture.takes(&[first.clone(), second]).await);
    assert_eq!(fixture.count("charges").await, 2, "one row for each counter");
    assert_eq!(fixture.store.charge(&first).await.unwrap().err(), Some(Denial::Replayed));
    let two_client_inputs = Limits { client_rate: Some(Rate::hourly(2)), ..loose };
    for tight in [limits("2/h", 9), limits("9/h", 2), two_client_inputs] {
        assert!(!fixture.takes(&[fixture.charge(1, &[7], tight)]).await);
    }
}

on_each_database!(the_cap_is_for_each_key_and_the_rate_for_all);
async fn the_cap_is_for_each_key_and_the_rate_for_all(fixture: &Fixture) {
    let charge = async |key, tags: &[u8]| {
        fixture.store.charge(&fixture.charge(key, tags, limits("3/h", 2))).await.unwrap().err()
    };
    assert_eq!(charge(1, &[7, 7]).await, None);
    assert_eq!(charge(1, &[8, 7]).await, Some(Denial::LifetimeCap));
    assert_eq!(charge(1, &[8, 8]).await, None, "the refused batch cost nothing");
    fixture.folder.rotate().await.unwrap();
    assert_eq!(charge(2, &[7]).await, None);
    assert!(matches!(charge(2, &[7]).await, Some(Denial::Throttled { whose: Limit::Tag, .. })));
    fixture.folder.retire_by_force(1).await.unwrap();
    assert_eq!(charge(1, &[9]).await, Some(Denial::Retired));
    fixture.store.revoke(fixture.client).await.unwrap();
    assert_eq!(charge(2, &[9]).await, Some(Denial::Revoked));
}

on_each_database!(racing_pools_share_one_limit_one_nonce_and_one_invitation);
async fn racing_pools_share_one_limit_one_nonce_and_one_invitation(fixture: &Fixture) {
    let invitation = fixture.folder.invite(&tenant(), HOUR).await.unwrap().signer().public_key();
    let (limits, mut racers) = (limits("5/h", 9999), tokio::task::JoinSet::new());
    let copied = fixture.charge(1, &[200], limits);
    for pool in 0..3 {
        let store = ServerFolder::open(&fixture.dir).await.unwrap().store;
        for racer in 10 * pool..10 * pool + 10 {
            let (store, client) = (store.clone(), ClientId::from([racer; 32]));
            let [hot, own] = [100, racer].map(|tag| fixture.charge(1, &[tag], limits));
            let copied = copied.clone();
            racers.spawn(async move {
                let charge = async |charge| store.charge(charge).await.unwrap().is_ok();
                let won = tokio::join!(charge(&hot), charge(&own), charge(&copied));
                store.enrol(client, invitation, SuiteChoice::Linear, terms()).await.unwrap();
                <[bool; 3]>::from(won)
            });
        }
    }
    let results = racers.join_all().await;
    assert_eq!([0, 1, 2].map(|i| results.iter().filter(|won| won[i]).count()), [5, 30, 1]);
    assert_eq!(fixture.count("clients").await, 2);
}

#[tokio::test]
async fn charges_that_arrive_together_share_a_commit() {
    let fixture = Fixture::new(None).await;
    let mut charges = tokio::task::JoinSet::new();
    for tag in 0..20 {
        let (store, charge) = (fixture.store.clone(), fixture.charge(1, &[tag], limits("1/h", 9)));
        charges.spawn(async move { store.charge(&charge).await.unwrap().err() });
    }
    assert!(charges.join_all().await.iter().all(Option::is_none));
    assert_eq!(fixture.count("charges").await, 20 + 1, "each commit has one row for the client");
}

on_each_database!(a_request_is_admitted_until_its_nonce_is_spent);
async fn a_request_is_admitted_until_its_nonce_is_spent(fixture: &Fixture) {
    let credentials = fixture.credentials();
    let admit = async || fixture.store.admit(&credentials).await.unwrap().err();
    assert_eq!([admit().await, admit().await], [None, None]);
    assert!(fixture.takes(&[Charge::of_nonce(Nonce::new(&credentials, HOUR))]).await);
    fixture.sweep().await;
    assert_eq!(admit().await, Some(Rejection::Replayed));
}

on_each_database!(a_sweep_deletes_only_what_has_expired_and_in_steps);
async fn a_sweep_deletes_only_what_has_expired_and_in_steps(fixture: &Fixture) {
    let (tags, limits) = ((0..=255).collect::<Vec<_>>(), limits("9/h", 9));
    assert!(fixture.takes(&[fixture.charge(1, &tags, limits)]).await);
    fixture.age_charges(DAY_MS).await;
    assert!(fixture.takes(&[fixture.charge(1, &[7], limits)]).await);
    assert!(fixture.sweep().await);
    assert_eq!(fixture.count("charges").await, 257 + 2 - i64::from(sql::SWEEP_BATCH));
    assert!(!fixture.sweep().await);
    for (table, rows) in [("charges", 2), ("nonces", 2), ("lifetime_counts", 256)] {
        assert_eq!(fixture.count(table).await, rows, "{table}");
    }
}

on_each_database!(a_tag_regains_under_a_thousandth_of_the_smallest_cap_a_year);
/// A guesser comes back whenever its count is forgotten, while two replicas sweep each week.
async fn a_tag_regains_under_a_thousandth_of_the_smallest_cap_a_year(fixture: &Fixture) {
    let start = fixture.store.status().await.unwrap().now;
    let mut counts_begun = 0;
    for week in 0..=52 {
        for cap in [10_000, 1 << 20] {
            fixture.sweep_at(start + week * 7 * DAY_MS, cap).await;
        }
        if fixture.count("lifetime_counts").await == 0 {
            assert!(fixture.takes(&[fixture.charge(1, &[7, 7], limits("99/h", 10_000))]).await);
            counts_begun += 1;
        }
    }
    assert_eq!(counts_begun, 3, "6 inputs in the year, where a thousandth is 10");
}

on_each_database!(a_jump_of_years_is_one_step_and_larger_counts_last_longer);
async fn a_jump_of_years_is_one_step_and_larger_counts_last_longer(fixture: &Fixture) {
    let start = fixture.store.status().await.unwrap().now;
    fixture.sweep_at(start, 1 << 20).await;
    let tags: Vec<u8> = (0..=250).chain([7, 7]).collect();
    assert!(fixture.takes(&[fixture.charge(1, &tags, limits("9/h", 9))]).await);
    for (jumps, left) in [(1, 251), (2, 1), (3, 1), (4, 0)] {
        fixture.sweep_at(start + jumps * 1000 * DAY_MS, 1 << 20).await;
        assert_eq!(fixture.count("lifetime_counts").await, left, "{jumps}");
    }
}

on_each_database!(a_destroyed_keys_counts_go_in_batches_and_no_others);
async fn a_destroyed_keys_counts_go_in_batches_and_no_others(fixture: &Fixture) {
    let tags: Vec<u8> = (0..=255).collect();
    let charges = [1, 2].map(|key| fixture.charge(key, &tags, limits("9/h", 9)));
    assert!(fixture.takes(&charges).await);
    assert!(!fixture.store.forget_counts().await.unwrap());
    let destroy = "UPDATE prf_keys SET sealed_seed = '', former_ids = '{}' WHERE number = 1";
    fixture.store.write(&[], [destroy.into()]).await.unwrap();
    let mut session = fixture.store.session().await.unwrap();
    assert_eq!(session.lifetime_counts(None).await.unwrap().len(), 256);
    for left in [256 - i64::from(sql::SWEEP_BATCH), 0] {
        assert!(fixture.sweep().await);
        assert_eq!(fixture.count("lifetime_counts WHERE key_number = 1").await, left);
    }
    assert!(!fixture.sweep().await);
    assert_eq!(fixture.count("lifetime_counts").await, 256);
}

on_each_database!(a_belief_that_is_out_of_date_is_not_saved);
async fn a_belief_that_is_out_of_date_is_not_saved(fixture: &Fixture) {
    let now = fixture.store.status().await.unwrap().now;
    fixture.sweep_at(now, 9).await;
    fixture.sweep_at(now - DAY_MS, 9).await;
    assert_eq!(fixture.store.status().await.unwrap().belief.time, now);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_table_has_a_replica_identity() {
    let lacking = "pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
        AND relreplident <> 'f' AND pg_get_replica_identity_index(oid) IS NULL";
    on_postgres(async |fixture| assert_eq!(fixture.count(lacking).await, 0)).await;
}

on_each_database!(a_key_reads_back_whole_until_its_client_changes_or_is_revoked);
async fn a_key_reads_back_whole_until_its_client_changes_or_is_revoked(fixture: &Fixture) {
    let (store, id, first) = (&fixture.store, fixture.client, fixture.row().await);
    let put = async |row, key| store.put_evaluation_key(row, key, KeyStatus::Proved).await.unwrap();
    let key: Vec<u8> = (0..2_500_000).map(|i| (i % 251) as u8).collect();
    for key in [&key[..], &key[..10]] {
        assert!(put(&first, key).await);
        store.set_suite(id, tfhe(5)).await.unwrap();
        assert!(store.evaluation_key(&first).await.unwrap().unwrap() == key);
    }

    store.set_suite(id, tfhe(6)).await.unwrap();
    let second = fixture.row().await;
    assert_eq!(second.key_status, KeyStatus::Missing);
    assert!(!put(&first, b"first").await && put(&second, b"second").await);
    store.discard_evaluation_key(&first).await.unwrap();
    assert_eq!(store.evaluation_key(&first).await.unwrap(), None);
    assert_eq!(store.evaluation_key(&second).await.unwrap().unwrap(), b"second");

    store.revoke(id).await.unwrap();
    assert!(!put(&second, b"second").await);
    assert_eq!(fixture.count("evaluation_key_parts").await, 0);
}

on_each_database!(a_column_that_is_null_missing_or_of_another_type_is_an_error);
async fn a_column_that_is_null_missing_or_of_another_type_is_an_error(fixture: &Fixture) {
    for column in ["CAST(NULL AS BIGINT)", "1.5", "'1'", "identity", "-restored_at - 1"] {
        let query = || sql!("SELECT " column " FROM server");
        assert!(fixture.one::<u32>(query()).await.is_err(), "{column}");
        assert_eq!(fixture.one::<Vec<u8>>(query()).await.is_ok(), column == "identity", "{column}");
    }
    assert!(fixture.one::<[u8; 16]>("SELECT identity FROM server").await.is_err());
    assert!(fixture.one::<(i64, i64)>("SELECT restored_at FROM server").await.is_err());
}

on_each_database!(text_that_looks_like_sql_is_stored_as_it_is);
async fn text_that_looks_like_sql_is_stored_as_it_is(fixture: &Fixture) {
    let text = r"'; $1 ?1 {NOW} now_ms() \ é";
    let rename = sql!("UPDATE clients SET name = " {text.to_owned()});
    fixture.store.write(&[], [rename]).await.unwrap();
    let query = sql!("SELECT name FROM clients WHERE name = " {text.to_owned()});
    assert_eq!(fixture.one::<String>(query).await.unwrap(), text);
}

on_each_database!(the_pool_lends_only_connections_whose_work_has_ended);
async fn the_pool_lends_only_connections_whose_work_has_ended(fixture: &Fixture) {
    let store = &fixture.store;
    let begin_deleting = async || {
        store.close_idle();
        let mut session = store.begin(&[Lock::of_sweep()]).await.unwrap();
        session.execute("DELETE FROM clients").await.unwrap();
        session
    };
    let assert_undone = async || {
        assert_eq!(store.pool.status().size, 0);
        assert_eq!(fixture.count("clients").await, 1);
    };

    drop(begin_deleting().await);
    assert_undone().await;

    let mut session = begin_deleting().await;
    let long = "WITH RECURSIVE numbers (n) AS (
        SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000000) SELECT COUNT(*) FROM numbers";
    tokio::select! {
        biased;
        _ = session.execute(long) => panic!("it ended before it could be abandoned"),
        () = std::future::ready(()) => {}
    }
    assert!(session.commit().await.is_err());
    assert_undone().await;

    begin_deleting().await.commit().await.unwrap();
    assert_eq!(store.pool.status().available, 1);
    assert_eq!(fixture.count("clients").await, 0);
}

#[tokio::test]
async fn a_migration_runs_once_and_wholly_or_not_at_all() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("store.sqlite");
    std::fs::write(&path, "").unwrap();
    let store = Store::sqlite(path, RootSecret::random());
    let run = async |text: &'static str| store.session().await?.execute(text).await;
    let migrate = async || {
        let mut session = store.begin(&[schema::lock()]).await?;
        let done = session.version().await?;
        session.migrate(done).await?;
        session.commit().await.map(|()| done)
    };

    // The third script makes a table of this name, so it fails after two have run.
    run("CREATE TABLE old_charges (n BIGINT)").await.unwrap();
    let error = migrate().await.unwrap_err();
    assert!(format!("{error:?}").contains("old_charges"), "{error:?}");
    assert!(run("SELECT * FROM server").await.is_err());
    run("DROP TABLE old_charges").await.unwrap();
    assert_eq!(migrate().await.unwrap(), 0);
    assert_eq!(migrate().await.unwrap(), schema::MIGRATIONS.len());
}

#[tokio::test]
async fn a_store_of_a_newer_version_is_refused() {
    let fixture = Fixture::new(None).await;
    let newer = "INSERT INTO dmoprf_migrations SELECT MAX(version) + 1 FROM dmoprf_migrations";
    fixture.store.write(&[], [newer.into()]).await.unwrap();
    let error = ServerFolder::open(&fixture.dir).await.unwrap_err();
    assert!(error.to_string().contains("newer version"), "{error}");
}

#[tokio::test]
async fn a_backup_carries_more_counts_than_one_page() {
    let fixture = Fixture::new(None).await;
    let count = |i: u32| {
        let mut counter = [0; 32];
        counter[..4].copy_from_slice(&(i / 3).to_be_bytes());
        LifetimeCount { counter, key_number: i % 3 + 1, inputs: i.into() }
    };
    let counts: Vec<_> = (0..2500).map(count).collect();
    fixture.store.session().await.unwrap().insert_lifetime_counts(&counts).await.unwrap();
    let (file, dir) = (fixture.dir.path().join("backup"), fixture.dir.path().join("restored"));
    fixture.folder.backup(&file).await.unwrap();
    let restored = Setup::new(dir).restore(Backup::open(file).unwrap()).await.unwrap();
    let mut session = restored.store.session().await.unwrap();
    let mut found: Vec<LifetimeCount> = Vec::new();
    for _ in 0..4 {
        found.extend(session.lifetime_counts(found.last().copied()).await.unwrap());
    }
    assert!(found == counts);
}
