//! Either kind of store, as someone who can write to it sees it.

use std::fs;

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::harness::Server;
use super::postgres::{Database, execute};
use super::raw::frame;
use super::sqlite;

pub(super) struct Store(pub(super) Option<Database>);

/// Makes two tests of each function: on a new server with SQLite, and on one with PostgreSQL. The
/// server is disposable, unless the list begins with `lasting:`.
macro_rules! on_each_store {
    ($($test:ident),* $(,)?) => { on_each_store!(init: $($test),*); };
    ($make:ident: $($test:ident),* $(,)?) => {$(
        mod $test {
            use crate::service::harness::Server;
            use crate::service::postgres::Database;
            use crate::service::stores::Store;

            #[test]
            fn on_sqlite() {
                super::$test(Server::$make(&[]), Store(None));
            }

            #[test]
            #[ignore = "needs PostgreSQL"]
            fn on_postgres() {
                let database = Database::create();
                super::$test(Server::$make(&["--database", &database.url()]), Store(Some(database)));
            }
        }
    )*};
}
pub(super) use on_each_store;

impl Store {
    #[track_caller]
    pub(super) fn write(&self, server: &Server, sql: &str) {
        match &self.0 {
            Some(database) => drop(execute(&database.url(), sql)),
            None => sqlite::store(server).execute_batch(sql).unwrap(),
        }
    }

    #[track_caller]
    pub(super) fn number(&self, server: &Server, sql: &str) -> i64 {
        match &self.0 {
            Some(database) => execute(&database.url(), sql)[0].parse().unwrap(),
            None => sqlite::number(server, sql),
        }
    }

    /// Bytes as an SQL literal.
    pub(super) fn bytes(&self, bytes: &[u8]) -> String {
        match self.0 {
            Some(_) => format!("decode('{}', 'hex')", hex::encode(bytes)),
            None => format!("x'{}'", hex::encode(bytes)),
        }
    }

    pub(super) fn sealed_seed(&self, server: &Server, number: u32) -> Vec<u8> {
        let sql = |seed| format!("SELECT {seed} FROM prf_keys WHERE number = {number}");
        match &self.0 {
            Some(database) => {
                hex::decode(&execute(&database.url(), &sql("encode(sealed_seed, 'hex')"))[0])
                    .unwrap()
            }
            None => {
                sqlite::store(server).query_row(&sql("sealed_seed"), [], |row| row.get(0)).unwrap()
            }
        }
    }

    /// Whether the files that hold the ring have these bytes anywhere.
    pub(super) fn has_on_disk(&self, server: &Server, bytes: &[u8]) -> bool {
        let Some(database) = &self.0 else {
            let files = fs::read_dir(&server.dir)
                .unwrap()
                .map(|file| fs::read(file.unwrap().path()).unwrap());
            return files
                .into_iter()
                .any(|file| file.windows(bytes.len()).any(|part| part == bytes));
        };
        execute(&database.url(), "ANALYZE prf_keys; CHECKPOINT");
        let samples = "SELECT COUNT(*) FROM pg_stats WHERE attname = 'sealed_seed'";
        assert_eq!(self.number(server, samples), 0);
        let file = "pg_read_binary_file(pg_relation_filepath('prf_keys'))";
        self.number(server, &format!("SELECT position({} IN {file})", self.bytes(bytes))) > 0
    }
}

/// What `server keys --json` or `server clients --json` lists.
pub(super) fn listed(server: &Server, list: &str) -> Vec<Value> {
    let json: Value = serde_json::from_str(&server.admin(list, &["--json"]).success()).unwrap();
    json[list].as_array().unwrap().clone()
}

pub(super) fn states(server: &Server, list: &str) -> Vec<String> {
    listed(server, list).iter().map(|item| item["state"].as_str().unwrap().into()).collect()
}

pub(super) fn settings(server: &Server) -> Value {
    serde_json::from_slice(&fs::read(format!("{}/server.json", server.dir)).unwrap()).unwrap()
}

pub(super) fn save_settings(server: &Server, settings: &Value) {
    fs::create_dir_all(&server.dir).unwrap();
    fs::write(format!("{}/server.json", server.dir), settings.to_string()).unwrap();
}

/// Takes a store back to schema 3, with whatever rows it has.
pub(super) const SET_BACK: &str = "
    DROP TABLE tag_rates; DROP INDEX lifetime_counts_by_last_step;
    ALTER TABLE lifetime_counts DROP COLUMN first_step;
    ALTER TABLE charges RENAME COLUMN ahead_by TO doubt; ALTER TABLE charges DROP COLUMN mark;
    ALTER TABLE server DROP COLUMN clock_offset; ALTER TABLE server DROP COLUMN doubted_since;
    ALTER TABLE server RENAME COLUMN clock_shift TO went_back_to; ALTER TABLE server DROP COLUMN step;
    ALTER TABLE server DROP COLUMN step_began_at; ALTER TABLE server DROP COLUMN step_ends_at;
    ALTER TABLE clients DROP COLUMN mac; ALTER TABLE clients DROP COLUMN name;
    ALTER TABLE clients DROP COLUMN used_at; ALTER TABLE invitations DROP COLUMN mac;
    ALTER TABLE invitations DROP COLUMN name; ALTER TABLE prf_keys DROP COLUMN mac;
    ALTER TABLE prf_keys DROP COLUMN used_at; ALTER TABLE prf_keys DROP COLUMN former_ids;
    ALTER TABLE server DROP COLUMN upgraded_at; ALTER TABLE server DROP COLUMN earlier_roots;
    ALTER TABLE server DROP COLUMN earlier_identities;
    DELETE FROM dmoprf_migrations WHERE version >= 4";

/// Makes a server look as it did before its rows were authenticated, which takes its root secret.
pub(super) fn undo_upgrade(server: &Server, store: &Store) {
    let mut settings = settings(server);
    let root = hex::decode(settings["secret"].as_str().unwrap()).unwrap();
    let key = Sha256::digest(frame(&[b"dmoprf-v1 seed sealing", &root]));
    let cipher = XChaCha20Poly1305::new(&key);
    for number in 1..=store.number(server, "SELECT MAX(number) FROM prf_keys") as u32 {
        let (sealed, place) = (store.sealed_seed(server, number), number.to_be_bytes());
        let (&nonce, msg) = sealed.split_first_chunk::<24>().unwrap();
        let seed = cipher.decrypt(&nonce.into(), Payload { msg, aad: &[*b"seed", place].concat() });
        let sealed = cipher.encrypt(&nonce.into(), Payload { msg: &seed.unwrap(), aad: &place });
        let sealed = store.bytes(&[&nonce[..], &sealed.unwrap()].concat());
        store.write(
            server,
            &format!("UPDATE prf_keys SET sealed_seed = {sealed} WHERE number = {number}"),
        );
    }
    store.write(server, SET_BACK);
    settings["version"] = 1.into();
    save_settings(server, &settings);
}
