//! `--lines`, of `client eval` and `server eval`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::cheat::{Cheat, Conduct};
use super::harness::Server;
use crate::support::{command, dmoprf};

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
    run.succeeds_saying("lines done: 18");
    assert_eq!(run.stderr.matches("pinned").count(), 1);
    let outputs: Vec<_> = run.stdout.split_inclusive('\n').collect();
    for (place, input) in [(0, "first"), (1, ""), (16, "line 15"), (17, "last")] {
        assert_eq!(outputs[place], server.plain("shop", "list", input));
    }
    assert_eq!(run.stdout, plain_lines(&server, &text));
    assert_eq!(server.metric("proofs_total"), 18);
    assert_eq!(client.run(&server, &LINES, "").success(), "");

    let stopped = client.run(&server, &UNVERIFIED, format!("first\n{}\nlast", "x".repeat(65_536)));
    stopped.fails(2, "line 2 is longer than the limit");
    assert_eq!(stopped.stdout, outputs[0]);
}

#[test]
fn a_short_throttle_is_waited_out_and_a_long_one_says_where_to_resume() {
    let mut server = Server::start(&["--rate", "3/2s"]);
    let client = server.enrol("shop");
    let text = numbered(7);
    assert_eq!(client.run(&server, &UNVERIFIED, &text).success(), plain_lines(&server, &text));

    server.run(&["--rate", "4/h"]);
    server.admin("unlock", &["--tag", "list"]).success();
    let stopped = client.run(&server, &UNVERIFIED, numbered(8));
    stopped.fails(3, "`tail -n +5`");
    assert_eq!(stopped.stdout, plain_lines(&server, &numbered(4)));
}

#[test]
fn a_batch_with_one_false_proof_prints_nothing() {
    let cheat = Cheat::start();
    cheat.will(&[Conduct::Key(1), Conduct::Altered(|body| *body.last_mut().unwrap() ^= 1)]);
    let run = cheat.eval(&["--lines"], &numbered(18));
    run.fails(4, "did not prove");
    assert_eq!(run.stdout.lines().count(), 16);
}

#[test]
fn an_output_comes_before_the_next_line_is_written() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let mut eval = command(&[&LINES[..], &["--dir", &client.dir]].concat());
    eval.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = eval.spawn().unwrap();
    let mut outputs = BufReader::new(child.stdout.take().unwrap()).lines();
    for input in ["one", "two"] {
        writeln!(child.stdin.as_ref().unwrap(), "{input}").unwrap();
        assert_eq!(outputs.next().unwrap().unwrap() + "\n", server.plain("shop", "list", input));
    }
    assert!(child.wait().unwrap().success());
}
