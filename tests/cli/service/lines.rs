//! `--lines`, of `client eval` and `server eval`.

use super::cheat::{Cheat, Conduct};
use super::harness::Server;
use crate::support::dmoprf;

const LINES: [&str; 5] = ["client", "eval", "--tag", "list", "--lines"];
const UNVERIFIED: [&str; 6] = ["client", "eval", "--tag", "list", "--lines", "--unverified"];

fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("line {number}\n")).collect()
}

fn plain_lines(server: &Server, text: &str) -> String {
    let eval = ["server", "eval", "--dir", &server.dir, "--tenant", "shop", "--tag", "list"];
    dmoprf(&[&eval[..], &["--lines"]].concat(), text).success()
}

#[test]
fn each_line_gets_the_output_that_it_would_get_alone() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let text = format!("\u{feff}first\r\n\r\n{}last", numbered(15));
    let run = client.run(&server, &LINES, &text);
    run.succeeds_saying("lines done: 18 of 18");
    run.succeeds_saying("lines that are empty: 1.");
    assert_eq!(run.stderr.matches("pinned").count(), 1);
    let outputs: Vec<_> = run.stdout.split_inclusive('\n').collect();
    for (place, input) in [(0, "first"), (1, ""), (16, "line 15"), (17, "last")] {
        assert_eq!(outputs[place], server.plain("shop", "list", input));
    }
    assert_eq!(run.stdout, plain_lines(&server, &text));
    assert_eq!(server.metric("proofs_total"), 18);
    assert_eq!(client.run(&server, &LINES, "").success(), "");

    client.eval(&server, "list", "first\nlast\n").succeeds_saying("add --lines");
}

#[test]
fn a_bad_file_costs_no_evaluation() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    for (text, cause) in [
        (numbered(20) + &"x".repeat(65_536), "line 21 is longer than the limit"),
        ("\n".repeat((1 << 20) + 1), "split it"),
    ] {
        let run = client.run(&server, &LINES, text);
        run.fails(2, cause);
        assert_eq!(run.stdout, "");
    }
    assert_eq!(server.metric("evaluations_total"), 0);
}

#[test]
fn a_short_throttle_is_waited_out_and_a_long_one_says_where_to_resume() {
    let mut server = Server::start(&["--rate", "3/2s"]);
    let client = server.enrol("shop");
    let text = numbered(7);
    assert_eq!(client.run(&server, &UNVERIFIED, &text).success(), plain_lines(&server, &text));

    server.run(&["--rate", "5/h"]);
    server.admin("unlock", &["--tag", "list"]).success();
    let stopped = client.run(&server, &UNVERIFIED, numbered(8));
    stopped.fails(3, "`tail -n +6`");
    assert_eq!(stopped.stdout, plain_lines(&server, &numbered(5)));
}

#[test]
fn a_refusal_midway_prints_nothing() {
    let cheat = Cheat::start();
    let altered = Conduct::Altered(|body| *body.last_mut().unwrap() ^= 1);
    for (second, cause) in [(altered, "did not prove"), (Conduct::Key(2), "key has changed")] {
        cheat.will(&[Conduct::Key(1), second]);
        let run = cheat.eval(&["--lines"], &numbered(17));
        run.fails(4, cause);
        assert_eq!(run.stdout, "");
    }
    assert_eq!(cheat.paths().len(), 4);
}

#[cfg(unix)]
#[test]
fn a_signal_hands_over_the_outputs_so_far() {
    use std::process::{Command, Stdio};

    let server = Server::start(&["--rate", "1/50s"]);
    let client = server.enrol("shop");
    let file = server.new_path();
    std::fs::write(&file, numbered(99)).unwrap();
    let mut eval = crate::support::command(&[&UNVERIFIED[..], &["--dir", &client.dir]].concat());
    eval.stdin(std::fs::File::open(file).unwrap()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = eval.spawn().unwrap();
    let throttled = r#"requests_total{route="/v1/evaluate",outcome="throttled"}"#;
    super::harness::wait_until(|| server.metric(throttled) > 0);
    assert!(Command::new("kill").arg(child.id().to_string()).status().unwrap().success());

    let ended = child.wait_with_output().unwrap();
    assert_eq!(ended.status.code(), Some(4));
    let stdout = String::from_utf8(ended.stdout).unwrap();
    assert_eq!(stdout, plain_lines(&server, &numbered(stdout.lines().count().max(1))));
}
