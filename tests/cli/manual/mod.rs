//! The commands in the README and the guides work as they are printed.
//!
//! A page's `sh` blocks run in order, as one script, between its two scenes in `scenes/`:
//! `PAGE.before.sh` sets up what the page assumes, and `PAGE.after.sh` asserts what it promises.
//! `prelude.sh` has the functions that scenes may call. A block is left out if the line above it is
//! `<!-- run by: FILE -->` or `<!-- not run: REASON -->`.
//!
//! With DMOPRF_TEST_PAGE=wrap, `every_other_page_works_as_printed` runs only `wrap.md`.

pub(crate) mod page;
mod refusals;
pub(crate) mod shell;

use std::path::Path;

use self::page::Page;
use self::shell::{Shell, Stop};
use crate::service::postgres::Database;

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn no_block_or_scene_escapes_the_tests() {
    let faults = page::faults(repository());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The pages that need more than bash and the command, each with a test of its own.
macro_rules! pages_that_need {
    ($($page:ident: $reason:literal,)*) => {
        const DEMANDING: &[&str] = &[$(stringify!($page)),*];
        $(
            #[test]
            #[ignore = $reason]
            fn $page() {
                run_pages(|name| name.replace('-', "_") == stringify!($page));
            }
        )*
    };
}

pages_that_need! {
    agent: "needs curl",
    backups: "needs age",
    containers: "needs PostgreSQL, curl and openssl",
    leaving: "needs sqlite3",
    monitoring: "needs curl",
    rekeying: "needs openssl",
    replicas: "needs PostgreSQL",
    rewrap: "needs sqlite3",
    root_secret: "needs age and openssl",
    tls: "needs curl and openssl",
    wrap: "needs sqlite3",
}

#[test]
fn every_other_page_works_as_printed() {
    let only = std::env::var("DMOPRF_TEST_PAGE").ok();
    let is_demanding = |name: &str| DEMANDING.contains(&&*name.replace('-', "_"));
    run_pages(|name| only.as_ref().map_or(!is_demanding(name), |only| only == name));
}

fn run_pages(is_chosen: impl Fn(&str) -> bool) {
    let mut pages = page::pages(repository());
    pages.retain(|page| page.script().is_some() && is_chosen(&page.name));
    assert!(!pages.is_empty(), "no page to run");
    let failures: Vec<_> = pages.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// How the page failed, if it did.
fn failure(page: &Page) -> Option<String> {
    let script = page.script()?;
    let databases: Vec<_> = script.matches("new_database").map(|_| Database::create()).collect();
    let mut shell = Shell::new();
    shell.offer_databases(databases.iter().map(Database::url));
    let cause = match shell.run(&script).err()? {
        Stop::MissingProgram(program) => format!("it needs {program}"),
        Stop::Failed(report) => report,
    };
    Some(format!("{}.md: {cause}", page.name))
}

/// The manual starts a server in the background, and enrols on the next line.
#[test]
fn client_init_waits_for_a_server_that_is_still_starting() {
    let script = r#"dmoprf server init --dir server --disposable
        dmoprf server invite --dir server --tenant shop |
            dmoprf client init --dir client --server "$url" --invite - &
        client_pid=$!
        until grep -q 'Waiting for the server' "$output"; do kill -0 "$client_pid"; sleep 0.05; done
        # Paused, it cannot give up, however slow this machine is.
        kill -STOP "$client_pid"
        start_server
        kill -CONT "$client_pid"
        wait "$client_pid"
        "#;
    Shell::new().run(script).unwrap();
}
