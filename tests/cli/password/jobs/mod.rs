//! `password wrap`, `rewrap` and `unwrap` on records of format 3, through the service.

mod grants;
mod interruptions;
mod leaving;
mod rotations;

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use oprf_client::password::{PadDraft, ServerKey};

use super::rewrap::{csv, rotate};
use super::wrap::{BCRYPT, files, wrappable};
use super::{
    TENANT, active_key, cheap, deployment, foreign, plain_record, plainly_accepts, verify,
};
use crate::service::harness::{Client, Server};
use crate::support::{Run, command, dmoprf};

/// A running server and its client.
struct Site {
    server: Server,
    client: Client,
}

/// A job whose files stay the same from one run to the next.
struct Job<'a> {
    site: &'a Site,
    name: &'a str,
    input: String,
    output: String,
}

impl Site {
    fn new(options: &[&str]) -> Self {
        let (server, client) = deployment(options);
        Self { server, client }
    }

    fn job<'a>(&'a self, name: &'a str, table: &str) -> Job<'a> {
        let (input, output) = files(&self.server, table);
        Job { site: self, name, input, output }
    }

    fn grant(&self, options: &[&str]) -> String {
        self.server.admin("grant", &[&["--tenant", TENANT], options].concat()).success()
    }

    /// The table after a job that must succeed.
    fn after(&self, name: &str, table: &str) -> String {
        let job = self.job(name, table);
        job.run().success();
        job.written()
    }

    /// The record of a wrapped hash of `pw`.
    fn record(&self) -> String {
        self.after("wrap", BCRYPT).trim_matches('"').to_owned()
    }

    /// What a cheating server could have issued: the active key's name, and another key's pad.
    fn exposed_record(&self) -> String {
        let rng = &mut rand::rng();
        let draft = PadDraft::wrap(&BCRYPT.parse().unwrap(), rng).unwrap();
        let issued = ServerKey::new(rng).issue(&TENANT.parse().unwrap(), draft.stem(), rng);
        draft.finish(active_key(&self.server).id(), &issued).unwrap().to_string()
    }
}

impl Job<'_> {
    fn words<'a>(&'a self, options: &[&'a str]) -> Vec<&'a str> {
        let Site { server, client } = self.site;
        let files = ["password", self.name, &self.input, "--output", &self.output];
        let lengths = (self.name == "wrap").then_some(super::wrap::SHORT_DIGESTS);
        let service = ["--dir", &client.dir, "--server", &server.url];
        [&files, &service[..], lengths.as_slice(), options].concat()
    }

    /// Runs with a fresh grant, if the job takes one.
    fn run(&self) -> Run {
        match self.name {
            "wrap" => dmoprf(&self.words(&[]), ""),
            right => self.run_with(self.site.grant(&[right])),
        }
    }

    fn run_with(&self, grant: impl AsRef<[u8]>) -> Run {
        dmoprf(&self.words(&["--grant", "-"]), grant)
    }

    fn run_beside_key(&self) -> Run {
        let server = &self.site.server;
        let mut words = super::wrap::beside_key(server, TENANT, &self.input, &self.output);
        words[1] = self.name;
        dmoprf(&words, "")
    }

    /// Starts a run that takes a row at a time.
    fn spawn(&self, grant: Option<&str>, stderr: Stdio) -> Child {
        let file = self.site.server.new_path();
        let mut options = vec!["--batch", "1"];
        if let Some(grant) = grant {
            fs::write(&file, grant).unwrap();
            options.extend(["--grant", &file]);
        }
        command(&self.words(&options)).stderr(stderr).spawn().unwrap()
    }

    fn written(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    fn partial(&self) -> String {
        format!("{}.partial", self.output)
    }
}

/// The cells with so many bad rows before the last that a run stalls while nobody reads its reports.
fn stalling(cells: &[&str]) -> String {
    let (last, first) = cells.split_last().unwrap();
    csv(&[first, &["x"; 3000], &[last]].concat())
}

fn reports_of(run: &mut Child) -> impl Iterator<Item = String> + use<> {
    BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap)
}

fn cells(table: &str) -> Vec<String> {
    let mut rows = csv::Reader::from_reader(table.as_bytes());
    rows.records().map(|row| row.unwrap()[1].to_owned()).collect()
}

/// The hashes that other software made at low costs, and their passwords.
fn cheap_hashes() -> (Vec<String>, Vec<String>) {
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    wrappable().iter().map(|case| (text(&case["hash"]), text(&case["password"]))).unzip()
}
