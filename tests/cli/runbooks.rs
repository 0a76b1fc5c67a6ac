//! The commands of `docs/runbooks.md`, as they are printed, and what it says is true afterwards.

use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::service::harness::{needed_program, wait_until};
use crate::service::postgres::Database;
use crate::support::{Run, finish};

const PAGE: &str = include_str!("../../docs/runbooks.md");
const TITLES: [&str; 4] = [
    "A leaked table",
    "A leaked client folder",
    "A leaked server folder or backup",
    "A lost server",
];
const CHEAP: &str = "--memory 64 --passes 1";

/// A running server, a client and a table, under the names that the page uses.
struct Site {
    dir: TempDir,
    address: String,
    /// The process groups of scripts, which may have left a server running.
    groups: Vec<u32>,
}

fn blocks<const N: usize>(title: &str) -> [&'static str; N] {
    let section = PAGE.split("\n## ").find(|section| section.starts_with(title)).unwrap();
    let blocks = section.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.collect::<Vec<_>>().try_into().unwrap()
}

impl Site {
    fn new(init_options: &str) -> Option<Self> {
        needed_program("age").and(needed_program("curl"))?;
        // Below the ports that the system hands out, so it stays free while the server is down.
        let free = || TcpListener::bind(("127.0.0.1", rand::random_range(10_000..20_000))).ok();
        let address = std::iter::repeat_with(free).flatten().next()?.local_addr().unwrap();
        let (dir, address) = (tempfile::tempdir().unwrap(), address.to_string());
        let mut site = Self { dir, address, groups: Vec::new() };
        site.run(&format!(
            r#"age-keygen -o identity.txt; age-keygen -y identity.txt > recipients.txt
            dmoprf server init --dir server {init_options}
            dmoprf server run --dir server &
            curl --fail --silent --retry 240 --retry-delay 1 --retry-connrefused "$url/health"
            dmoprf server invite --dir server --tenant shop --name web-1 |
                dmoprf client init --dir client --server "$url" --invite -
            dmoprf server backup --dir server - | age -R recipients.txt -o latest.age
            echo "name,password" > users.csv
            echo "alice,\"$(echo pw | dmoprf password hash --dir client {CHEAP})\"" >> users.csv"#
        ));
        Some(site)
    }

    fn shell(&self, script: &str) -> Command {
        let programs = Path::new(env!("CARGO_BIN_EXE_dmoprf")).parent().unwrap().display();
        let mut shell = Command::new("bash");
        shell.args(["-e", "-o", "pipefail", "-c", script]).current_dir(&self.dir);
        shell.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()));
        shell.env("url", format!("http://{}", self.address)).env("DMOPRF_LISTEN", &self.address);
        shell.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        shell
    }

    /// Runs a script that must succeed. Its output goes to a file, which a server may keep open.
    #[track_caller]
    fn run(&mut self, script: &str) {
        let path = self.dir.path().join("output");
        let output = File::options().create(true).append(true).open(&path).unwrap();
        let mut shell = self.shell(script);
        shell.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        let mut shell = shell.process_group(0).spawn().unwrap();
        self.groups.push(shell.id());
        assert!(shell.wait().unwrap().success(), "{}", fs::read_to_string(path).unwrap());
    }

    fn attempt(&self, script: &str) -> Run {
        finish(self.shell(script), "")
    }

    fn stop_server(&mut self) {
        for group in self.groups.drain(..) {
            let kill = format!("kill -KILL -- -{group}");
            Command::new("bash").args(["-c", &kill]).output().unwrap();
        }
        wait_until(|| std::net::TcpStream::connect(&self.address).is_err());
    }

    fn record_in(&self, table: &str) -> String {
        let mut rows = csv::Reader::from_path(self.dir.path().join(table)).unwrap();
        rows.records().next().unwrap().unwrap()[1].into()
    }

    fn verify(&self, folder: &str, record: &str, password: &str) -> Run {
        self.attempt(&format!(
            "echo {password} | dmoprf password verify --dir {folder} {CHEAP} '{record}'"
        ))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.stop_server();
    }
}

#[test]
fn the_page_has_no_runbook_without_a_test() {
    let titles: Vec<_> = PAGE.lines().filter_map(|line| line.strip_prefix("## ")).collect();
    assert_eq!(titles, TITLES);
}

#[test]
fn a_leaked_table() {
    let Some(mut site) = Site::new("") else { return };
    let ([rotate, retire, destroy], stolen) = (blocks(TITLES[0]), site.record_in("users.csv"));
    site.run(rotate);
    let replacement = site.verify("client", &stolen, "pw").success();
    site.run(retire);
    site.attempt(destroy).fails(2, "was used");

    let store = rusqlite::Connection::open(site.dir.path().join("server/store.sqlite")).unwrap();
    store.execute("UPDATE prf_keys SET used_at = used_at - 31 * 86400000", []).unwrap();
    site.run(destroy);
    site.verify("client", replacement.trim_end(), "pw").success();
    site.verify("client", &stolen, "pw").fails(4, "retired");
    site.run(
        "age -d -i identity.txt after-destroy.age | dmoprf server init --dir thief --restore -",
    );
    site.attempt("dmoprf server retire --dir thief --undo 1").fails(2, "destroyed");
}

#[test]
fn a_leaked_client_folder() {
    let Some(mut site) = Site::new("") else { return };
    let ([commands], record) = (blocks(TITLES[1]), site.record_in("users.csv"));
    site.run("cp -r client thief");
    site.verify("thief", &record, "guess").fails(1, "wrong password");
    site.run(commands);
    site.verify("thief", &record, "guess").fails(4, "revoked");
    assert_eq!(site.verify("client", &record, "pw").success(), "");
}

fn a_leaked_server(mut site: Site, has_replica: bool) {
    let [rekey, rewrap, join] = blocks(TITLES[2]);
    site.run("age -d -i identity.txt latest.age | dmoprf server init --dir thief --restore -");
    if has_replica {
        site.run("dmoprf server join --dir replica --from server");
    }
    site.stop_server();
    site.run(rekey);
    site.run(rewrap);
    let record = site.record_in("rewrapped.csv");
    site.verify("client", &record, "guess").fails(1, "wrong password");
    let replacement = site.verify("client", &record, "pw").success();
    assert_eq!([&record, &replacement].map(|record| record.matches("$k=").count()), [2, 1]);

    let outer_key = &record.rsplit("$k=").next().unwrap()[..16];
    let eval = |folder| {
        format!(
            "echo | dmoprf server eval --dir {folder} --tenant shop --tag t --key-id {outer_key}"
        )
    };
    site.attempt(&eval("thief")).fails(4, "unknown key");
    if has_replica {
        site.attempt(&eval("replica")).fails(4, "rekeyed");
        site.run(join);
        assert_eq!(
            site.attempt(&eval("replica")).success(),
            site.attempt(&eval("server")).success()
        );
    }

    // The thief's server, at the same address.
    site.stop_server();
    site.run(
        r#"dmoprf server run --dir thief &
        curl --fail --silent --retry 240 --retry-delay 1 --retry-connrefused "$url/health""#,
    );
    site.verify("client", &site.record_in("users.csv"), "pw").fails(4, "sign");
}

#[test]
fn a_leaked_server_folder_or_backup() {
    let Some(site) = Site::new("") else { return };
    a_leaked_server(site, false);
    let Some(database) = Database::create() else { return };
    a_leaked_server(Site::new(&format!("--database {}", database.url())).unwrap(), true);
}

#[test]
fn a_lost_server() {
    let Some(mut site) = Site::new("") else { return };
    let [restore, start] = blocks(TITLES[3]);
    site.stop_server();
    site.run("rm -r server");
    site.run(restore);
    site.run(start);
    site.verify("client", &site.record_in("users.csv"), "pw").success();
}
