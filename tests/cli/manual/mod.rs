//! The commands in the README and the guides work as they are printed.
//!
//! A page's `sh` blocks run in order, as one script, between its two scenes in `scenes/`:
//! `PAGE.before.sh` sets up what the page assumes, and `PAGE.after.sh` asserts what it promises.
//! `prelude.sh` has the functions that scenes may call. A block is left out if the line above it is
//! `<!-- run by: FILE -->` or `<!-- not run: REASON -->`.
//!
//! DMOPRF_TEST_PAGE=backups runs only `backups.md`.

pub(crate) mod page;
mod refusals;
pub(crate) mod shell;

use std::path::Path;

use self::page::Page;
use self::shell::{Shell, Stop};
use crate::service::harness::needed;
use crate::service::postgres::Database;

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn no_block_or_scene_escapes_the_tests() {
    let faults = page::faults(repository());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_page_works_as_printed() {
    let (mut pages, only) = (page::pages(repository()), std::env::var("DMOPRF_TEST_PAGE").ok());
    pages.retain(|page| page.script().is_some() && only.as_ref().is_none_or(|it| *it == page.name));
    assert!(!pages.is_empty(), "no page to run");
    let failures: Vec<_> = pages.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

/// How the page failed, unless it passed or was skipped.
fn failure(page: &Page) -> Option<String> {
    let (name, script) = (&page.name, page.script()?);
    if script.contains("new_database") {
        let server = std::env::var_os("DMOPRF_TEST_POSTGRES");
        needed(server, &format!("the variable DMOPRF_TEST_POSTGRES, for {name}.md"))?;
    }
    let databases = script.matches("new_database").map(|_| Database::create().unwrap());
    let databases: Vec<_> = databases.collect();
    let mut shell = Shell::new();
    shell.offer_databases(databases.iter().map(Database::url));
    match shell.run(&script).err()? {
        Stop::MissingProgram(program) => needed(None, &format!("{program}, for {name}.md")),
        Stop::Failed(report) => Some(format!("{name}.md: {report}")),
    }
}

/// The manual starts a server in the background, and enrols on the next line.
#[test]
fn client_init_waits_for_a_server_that_is_still_starting() {
    let script = r#"dmoprf server init --dir server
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
