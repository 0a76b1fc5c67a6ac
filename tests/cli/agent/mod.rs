//! `dmoprf agent`, with a real server. Each answer that these tests ask for is held to the OpenAPI
//! description.

mod description;
mod eval;
mod limits;
mod loopback;
mod passwords;
mod process;
mod socket;

use serde_json::{Value, json};

use self::process::{Agent, Answer, request};
use crate::service::harness::{self, Client, Server};

const HASH: &str = "POST /v1/hash";
const VERIFY: &str = "POST /v1/verify";

/// A server with these options, a client of it, and an agent with those.
fn site(of_server: &[&str], of_agent: &[&str]) -> (Server, Client, Agent) {
    let server = Server::start(of_server);
    let client = server.enrol("shop");
    let agent = Agent::start(&server, &client, of_agent);
    (server, client, agent)
}

fn login(password: &str, stored: Option<&str>, name: &str) -> String {
    json!({ "password": password, "stored": stored, "name": name }).to_string()
}

impl Agent {
    fn ask_with(&self, route: &str, headers: &str, body: &str) -> Answer {
        let answer = Answer::read(self.send(request(route, headers, body)));
        description::check(route, body, &answer);
        answer
    }

    fn ask(&self, route: &str, body: &str) -> Answer {
        self.ask_with(route, "host: agent\r\n", body)
    }

    fn hash(&self, password: impl Into<Value>) -> String {
        let answer = self.ask(HASH, &json!({ "password": password.into() }).to_string());
        answer.success()["record"].as_str().unwrap().into()
    }

    fn verify(&self, password: &str, stored: &str) -> Answer {
        self.ask(VERIFY, &login(password, Some(stored), "alice"))
    }

    fn verify_unknown(&self, name: &str) -> Answer {
        self.ask(VERIFY, &login("guess", None, name))
    }

    /// By its name after `dmoprf_agent_`, with any labels.
    fn metric(&self, name: &str) -> u64 {
        let metrics = self.ask("GET /metrics", "").body;
        let prefix = format!("dmoprf_agent_{name} ");
        metrics.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse().unwrap()
    }
}
