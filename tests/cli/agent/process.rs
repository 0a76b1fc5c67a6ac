//! A real agent, and a caller that writes HTTP by hand.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::harness::{Client, PATIENCE, Server};
use crate::support::command;

/// Dropping it kills it.
pub(crate) struct Agent {
    /// A socket's path, or a URL.
    pub(crate) address: String,
    pub(crate) process: Child,
    log: String,
}

pub(crate) trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

#[derive(Debug, PartialEq)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    /// In lower case, and without the date.
    pub(crate) headers: Vec<String>,
    pub(crate) body: String,
}

impl Agent {
    /// On a new socket.
    pub(crate) fn start(server: &Server, client: &Client, options: &[&str]) -> Self {
        let mut agent = command(&["agent", "--socket", &server.new_path()]);
        agent.args(options);
        Self::run(agent, server, client)
    }

    /// Completes a command that says where to listen.
    pub(crate) fn run(mut agent: Command, server: &Server, client: &Client) -> Self {
        agent.args(["--dir", &client.dir, "--server", &server.url]);
        Self::spawn(agent, server.new_path())
    }

    /// Runs a whole command, with its log in the file `log`.
    pub(crate) fn spawn(mut agent: Command, log: String) -> Self {
        agent.env("DMOPRF_TIMEOUT", format!("{}s", PATIENCE.as_secs()));
        agent.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut agent = Self { address: String::new(), process: agent.spawn().unwrap(), log };
        let mut line = String::new();
        BufReader::new(agent.process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let address = line.trim_end().strip_prefix("listening on ");
        agent.address = address.unwrap_or_else(|| panic!("no start: {}", agent.log())).into();
        agent
    }

    pub(crate) fn connect(&self) -> Box<dyn Stream> {
        if let Some(address) = self.address.strip_prefix("http://") {
            let stream = TcpStream::connect(address).unwrap();
            stream.set_read_timeout(Some(PATIENCE)).unwrap();
            return Box::new(stream);
        }
        let stream = UnixStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Box::new(stream)
    }

    /// Writes on a new connection, and does not wait for the answer.
    pub(crate) fn send(&self, bytes: impl AsRef<[u8]>) -> Box<dyn Stream> {
        let mut stream = self.connect();
        // An agent that refuses early stops reading, and its answer tells the rest.
        let _ = stream.write_all(bytes.as_ref());
        stream
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// `route` is a method and a path. Each of `headers` ends its own line.
pub(crate) fn request(route: &str, headers: &str, body: &str) -> String {
    format!("{route} HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}

impl Answer {
    pub(crate) fn read(stream: impl Read) -> Self {
        let mut stream = BufReader::new(stream);
        let lines = (&mut stream).lines().map(|line| line.unwrap().to_lowercase());
        let mut headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(!headers.is_empty(), "the agent hung up");
        let status = headers.remove(0).split(' ').nth(1).unwrap().parse().unwrap();
        headers.retain(|line| !line.starts_with("date:"));
        let mut answer = Self { status, headers, body: String::new() };
        let len = answer.header("content-length").map_or(u64::MAX, |len| len.parse().unwrap());
        stream.take(len).read_to_string(&mut answer.body).unwrap();
        answer
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    pub(crate) fn success(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.json()
    }

    #[track_caller]
    pub(crate) fn refuses(&self, status: u16, code: &str) {
        assert_eq!((self.status, self.json()["code"].as_str()), (status, Some(code)), "{self:?}");
    }
}
