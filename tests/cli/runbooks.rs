//! The commands of `docs/guide/runbooks.md`, as they are printed, and what it says is true
//! afterwards.

use crate::manual::page::{Block, Page};
use crate::manual::repository;
use crate::manual::shell::{Shell, Stop};
use crate::service::postgres::Database;
use crate::support::Run;

const PAGE: &str = "docs/guide/runbooks.md";
const TITLES: [&str; 5] = [
    "A leaked table",
    "A leaked client folder",
    "A leaked server folder or backup",
    "End the old key",
    "A lost server",
];
const CHEAP: &str = "--memory 64 --passes 1";

/// A running server, a client and a table, under the names that the page uses.
struct Site(Shell);

fn shell_blocks() -> impl Iterator<Item = Block> {
    let page = Page::read(repository(), &repository().join(PAGE));
    page.blocks.into_iter().filter(|block| block.language == "sh")
}

fn blocks<const N: usize>(title: &str) -> [String; N] {
    let blocks = shell_blocks().filter(|block| block.heading == title).map(|block| block.code);
    blocks.collect::<Vec<_>>().try_into().unwrap()
}

impl Site {
    fn new(init_options: &str) -> Self {
        let mut site = Self(Shell::new());
        site.run(&format!(
            r#"age-keygen -o identity.txt; age-keygen -y identity.txt > recipients.txt
            dmoprf server init --dir server {init_options}
            dmoprf server backup --dir server first.backup
            start_server
            dmoprf server invite --dir server --tenant shop --name web-1 |
                dmoprf client init --dir client --server "$url" --invite -
            dmoprf server backup --dir server - | age -R recipients.txt -o latest.age
            echo "name,password" > users.csv
            echo "alice,\"$(echo pw | dmoprf password hash --dir client {CHEAP})\"" >> users.csv"#
        ));
        site
    }

    #[track_caller]
    fn run(&mut self, script: &str) {
        match self.0.run(script) {
            Ok(()) => {}
            Err(Stop::Failed(report)) => panic!("{report}"),
            Err(Stop::MissingProgram(program)) => panic!("no {program}"),
        }
    }

    fn attempt(&self, script: &str) -> Run {
        self.0.attempt(script)
    }

    fn stop_server(&mut self) {
        self.0.kill_all();
    }

    fn end_the_old_key(&mut self) {
        let [rewrap, destroy] = blocks(TITLES[3]);
        self.run(&rewrap);
        self.run(&destroy);
        let record = self.record_in("rewrapped.csv");
        assert_eq!(record.len(), self.record_in("users.csv").len());
        self.verify("client", &record, "guess").fails(1, "wrong password");
        assert_eq!(self.verify("client", &record, "pw").success(), "", "it is up to date");
    }

    fn record_in(&self, table: &str) -> String {
        let mut rows = csv::Reader::from_path(self.0.folder().join(table)).unwrap();
        rows.records().next().unwrap().unwrap()[1].into()
    }

    fn verify(&self, folder: &str, record: &str, password: &str) -> Run {
        self.attempt(&format!(
            "echo {password} | dmoprf password verify --dir {folder} {CHEAP} '{record}'"
        ))
    }
}

#[test]
fn the_page_has_no_runbook_without_a_test() {
    let mut titles: Vec<_> = shell_blocks().map(|block| block.heading).collect();
    titles.dedup();
    assert_eq!(titles, TITLES);
}

#[test]
#[ignore = "needs age"]
fn no_backup_in_the_manual_harms_an_earlier_one_when_it_is_repeated_and_fails() {
    let pages = crate::manual::page::pages(repository());
    let blocks = pages.into_iter().flat_map(|page| page.blocks);
    let is_part =
        |line: &&str| line.contains("mktemp") || line.contains("server backup --dir server");
    let mut site = Site(Shell::new());
    site.run("age-keygen -o identity.txt; age-keygen -y identity.txt > recipients.txt");
    let mut piped = 0;
    for block in blocks.filter(|block| block.language == "sh") {
        let script = block.code.lines().filter(is_part).collect::<Vec<_>>().join("\n");
        if script.lines().all(|line| line.contains("--check")) {
            continue;
        }
        piped += usize::from(script.contains("| age"));
        site.run(&format!(
            "rm -rf server *.backup; dmoprf server init --dir server\n{script}
            find . -maxdepth 1 -type f ! -name sums | xargs cksum > sums; rm server/store.sqlite"
        ));
        site.attempt(&format!("set +e\n{script}"));
        site.run("cut -d ' ' -f 3 sums | xargs cksum | cmp - sums");
    }
    assert!(piped >= 4);
}

#[test]
#[ignore = "needs age and curl"]
fn a_leaked_table() {
    let mut site = Site::new("");
    let [rotate] = blocks(TITLES[0]);
    let stolen = site.record_in("users.csv");
    site.run(&rotate);
    site.end_the_old_key();
    site.verify("client", &stolen, "pw").fails(4, "retired");
    site.run(
        "age -d -i identity.txt after-destroy.age.* | dmoprf server init --dir thief --restore -",
    );
    site.attempt("dmoprf server retire --dir thief --undo 1").fails(2, "destroyed");
}

#[test]
#[ignore = "needs age and curl"]
fn a_leaked_client_folder() {
    let mut site = Site::new("");
    let ([commands], record) = (blocks(TITLES[1]), site.record_in("users.csv"));
    site.run("cp -r client thief");
    site.verify("thief", &record, "guess").fails(1, "wrong password");
    site.run(&commands);
    site.verify("thief", &record, "guess").fails(4, "revoked");
    assert_eq!(site.verify("client", &record, "pw").success(), "");
}

fn a_leaked_server(mut site: Site, has_replica: bool) {
    let [rekey, join] = blocks(TITLES[2]);
    site.run("age -d -i identity.txt latest.age | dmoprf server init --dir thief --restore -");
    if has_replica {
        site.run("dmoprf server join --dir replica --from server");
    }
    site.stop_server();
    site.run(&rekey);
    site.end_the_old_key();

    let record = site.record_in("rewrapped.csv");
    let new_key = &record.split_once("$k=").unwrap().1[..16];
    let eval = |folder| {
        format!("echo | dmoprf server eval --dir {folder} --tenant shop --tag t --key-id {new_key}")
    };
    site.attempt(&eval("thief")).fails(4, "unknown key");
    if has_replica {
        site.attempt(&eval("replica")).fails(4, "rekeyed");
        site.run(&format!("backup=$(echo after-rekey.age.*)\n{join}"));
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
#[ignore = "needs age and curl"]
fn a_leaked_server_folder_or_backup() {
    a_leaked_server(Site::new(""), false);
}

#[test]
#[ignore = "needs PostgreSQL, age and curl"]
fn a_leaked_server_folder_or_backup_with_postgres() {
    let database = Database::create();
    a_leaked_server(Site::new(&format!("--database {}", database.url())), true);
}

#[test]
#[ignore = "needs age and curl"]
fn a_lost_server() {
    let mut site = Site::new("");
    let [restore, start] = blocks(TITLES[4]);
    site.stop_server();
    site.run("rm -r server");
    site.run(&format!("backup=latest.age\n{restore}"));
    site.run(&start);
    site.verify("client", &site.record_in("users.csv"), "pw").success();
}
