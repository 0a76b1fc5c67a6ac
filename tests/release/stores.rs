//! Puts a store and its clients back as a release left them, a moment ago.

use std::fs;
use std::time::UNIX_EPOCH;

use oprf_client::{NoProof, OprfClient};
use serde_json::Value;

use crate::harness::{Client, Server, block_on};
use crate::postgres::execute;
use crate::{fixture, read};

const PART_LEN: usize = 1 << 20;
const INSERT_PART: &str =
    "INSERT INTO evaluation_key_parts SELECT id, $1, $2 FROM clients WHERE key_status = 2";

/// A server, and the fixtures' folder that it came from.
pub(crate) struct Released {
    pub(crate) server: Server,
    pub(crate) folder: &'static str,
}

pub(crate) fn now_ms() -> i64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

pub(crate) fn json(name: &str) -> Value {
    serde_json::from_slice(&read(name)).unwrap()
}

/// The tfhe key in a client's folder.
pub(crate) fn oprf_client(folder: &str) -> OprfClient {
    serde_json::from_value(json(&format!("{folder}/client.json"))["oprf_key"].clone()).unwrap()
}

pub(crate) fn key_without_proof(folder: &str) -> Vec<u8> {
    oprf_client(folder).evaluation_key(&NoProof, &mut rand::rng()).unwrap().to_bytes()
}

impl Released {
    /// `renewal` is SQL that moves what expires to the present, and `key` the one evaluation key.
    pub(crate) fn sqlite(folder: &'static str, renewal: &str, key: &[u8]) -> Self {
        let server = Server::empty();
        copy_folder(&fixture(&format!("{folder}/server")), &server.dir);
        let mut store = rusqlite::Connection::open(format!("{}/store.sqlite", server.dir)).unwrap();
        let store = store.transaction().unwrap();
        store.execute_batch(renewal).unwrap();
        for part in (0_i64..).zip(key.chunks(PART_LEN)) {
            store.execute(INSERT_PART, part).unwrap();
        }
        store.commit().unwrap();
        Self { server, folder }
    }

    /// The same in the empty database at `url`.
    pub(crate) fn postgres(folder: &'static str, url: &str, renewal: &str, key: &[u8]) -> Self {
        execute(url, &String::from_utf8(read(&format!("{folder}/store.sql"))).unwrap());
        execute(url, renewal);
        block_on(async {
            let (store, driver) =
                tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
            tokio::spawn(driver);
            for (part, bytes) in (0_i64..).zip(key.chunks(PART_LEN)) {
                store.execute(INSERT_PART, &[&part, &bytes]).await.unwrap();
            }
        });

        let server = Server::empty();
        let mut settings = json(&format!("{folder}/server/server.json"));
        settings["database"] = url.into();
        fs::create_dir(&server.dir).unwrap();
        fs::write(format!("{}/server.json", server.dir), settings.to_string()).unwrap();
        Self { server, folder }
    }

    pub(crate) fn restored(folder: &'static str) -> Self {
        let backup = fixture(&format!("{folder}/backup.txt"));
        Self { server: Server::init(&["--restore", &backup]), folder }
    }

    pub(crate) fn text(&self, name: &str) -> String {
        String::from_utf8(read(&format!("{}/{name}", self.folder))).unwrap()
    }

    pub(crate) fn client(&self, name: &str) -> Client {
        let client = self.server.new_client();
        copy_folder(&fixture(&format!("{}/{name}", self.folder)), &client.dir);
        client
    }

    /// Compares what `server LIST` prints with what the release printed, in these columns.
    #[track_caller]
    pub(crate) fn assert_lists(&self, list: &str, names: &[&str]) {
        let now = self.server.admin(list, &[]).success();
        assert_eq!(columns(&now, names), columns(&self.text(&format!("{list}.txt")), names));
    }
}

fn columns<'a>(table: &'a str, names: &[&str]) -> Vec<Vec<&'a str>> {
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    let column = |name| rows[0].iter().position(|header| header == name).unwrap();
    rows.iter().map(|row| names.iter().map(|name| row[column(name)]).collect()).collect()
}

fn copy_folder(from: &str, to: &str) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let [from, to] = [from, to].map(|folder| format!("{folder}/{name}"));
        if fs::metadata(&from).unwrap().is_dir() {
            copy_folder(&from, &to);
        } else {
            fs::copy(from, to).unwrap();
        }
    }
}
