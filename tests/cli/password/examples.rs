//! The programs in `examples/`, as separate processes.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use super::deployment;
use crate::support::finish;

/// `cargo test` builds the examples, but not when it is told to run one target.
fn example(name: &str) -> Command {
    let examples = Path::new(env!("CARGO_BIN_EXE_dmoprf")).with_file_name("examples");
    let path = examples.join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "run `cargo build --examples` first");
    Command::new(path)
}

/// An example that listens, until it is dropped.
struct Listening {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
    address: String,
}

impl Listening {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut listening = Self { process, lines, address: String::new() };
        listening.address = listening.line().rsplit([' ', '/']).next().unwrap().to_owned();
        listening
    }

    fn line(&mut self) -> String {
        self.lines.next().unwrap().unwrap()
    }

    /// The response to a POST with a name and a password.
    fn post(&self, path: &str, name: &str, password: &str) -> String {
        let body = serde_json::json!({ "name": name, "password": password }).to_string();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let headers = "host: test\r\nconnection: close\r\ncontent-type: application/json";
        write!(
            stream,
            "POST {path} HTTP/1.1\r\n{headers}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn opaque_registers_and_logs_in_between_two_processes() {
    let scratch = tempfile::tempdir().unwrap();
    let opaque = |words: &[&str]| {
        let mut command = example("opaque");
        command.current_dir(&scratch).args(words);
        command
    };
    let mut server =
        Listening::start(&mut opaque(&["serve", "server", "--address", "127.0.0.1:0"]));
    let address = server.address.clone();
    let run = |verb, name, password| finish(opaque(&[verb, name, "--address", &address]), password);

    let registered = run("register", "alice", "pw\n").success();
    let logged_in = run("login", "alice", "pw\n").success();
    let key = |text: &str, name| text.split_once(name).unwrap().1[..16].to_owned();
    assert_eq!(key(&logged_in, "export key "), key(&registered, "export key "));
    assert_eq!(key(&logged_in, "session key "), key(&server.line(), "session key "));

    let (wrong, unknown) = (run("login", "alice", "guess\n"), run("login", "bob", "pw\n"));
    wrong.fails(1, "wrong name or password");
    unknown.fails(1, "wrong name or password");
}

#[test]
fn the_login_service_tells_its_outcomes_apart() {
    let (mut server, client) = deployment(&["--rate", "3/h"]);
    let service =
        Listening::start(example("login_service").args([&client.dir, "--listen", "127.0.0.1:0"]));
    let status = |path, name, password| service.post(path, name, password)[9..12].to_owned();
    assert_eq!(status("/signup", "alice", "pw"), "201");
    assert_eq!(status("/login", "alice", "pw"), "200");
    for _ in 0..2 {
        assert_eq!(status("/login", "alice", "guess"), "401");
    }
    assert_eq!(status("/login", "bob", "pw"), "401");
    let throttled = service.post("/login", "alice", "pw");
    assert!(
        throttled.starts_with("HTTP/1.1 429") && throttled.contains("retry-after: "),
        "{throttled}"
    );
    server.kill();
    assert_eq!(status("/login", "bob", "pw"), "503");
}
