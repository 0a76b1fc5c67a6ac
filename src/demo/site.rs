//! The demo's server and clients, in a temporary folder.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use oprf_client::Suite;
use oprf_client::http::{Enroller, HttpClient, Step};
use oprf_server::service::{Options, ServerFolder, Service, Setup};

use super::steps::{Cost, print_both, print_heading, print_keyed};
use crate::failure::Outcome;
use crate::progress;

/// Low enough to reach in a few guesses. Comparing the suites takes three evaluations of one tag.
const RATE: &str = "3/h";

/// A running server and a client of each suite. The clients share a tenant, and so a PRF key.
pub(super) struct Site {
    pub(super) folder: ServerFolder,
    pub(super) tfhe: HttpClient,
    pub(super) linear: HttpClient,
}

/// Starts a server, enrols the clients, runs `steps`, and leaves nothing behind.
pub(super) async fn with_server(steps: impl AsyncFnOnce(&Site) -> Outcome) -> Outcome {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let folder = Setup::new(scratch.path().join("server")).disposable().create().await?;
    let mut options = Options::default();
    options.tag_rate = RATE.parse()?;
    let service = Service::bind(folder.clone(), "127.0.0.1:0", options).await?;
    let url = service.url();
    writeln!(
        io::stdout(),
        "A server is listening on {url}, with a rate of {RATE} for each tag.\n"
    )?;

    let demo = async {
        let tfhe = enrol(&folder, &url, scratch.path(), Suite::Tfhe).await?;
        let linear = enrol(&folder, &url, scratch.path(), Suite::Linear).await?;
        print_heading()?;
        print_keyed(
            "client: make and prove keys",
            tfhe.key.context("the tfhe client uploaded no key")?,
        )?;
        print_both("server: enrol, check any key", tfhe.rest, linear.rest)?;
        steps(&Site { folder, tfhe: tfhe.client, linear: linear.client }).await
    };
    let server = tokio::spawn(service.run(std::future::pending()));
    let outcome = tokio::select! {
        outcome = demo => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Err(anyhow!("interrupted").into()),
    };
    server.abort();
    outcome
}

struct TimedEnrolment {
    client: HttpClient,
    /// The cost of making the evaluation key, in a suite that has one.
    key: Option<Cost>,
    rest: Cost,
}

async fn enrol(
    folder: &ServerFolder,
    url: &str,
    parent: &Path,
    suite: Suite,
) -> Outcome<TimedEnrolment> {
    let invitation = folder.invite(&"demo".parse()?, Duration::from_secs(3600)).await?;
    let enroller = Enroller::new(parent.join(suite.to_string())).server(url).suite(suite);
    let _spinner = progress::spinner(&format!("{suite}: enrolling"));
    let mut start = Instant::now();
    let mut key = None;
    let note_upload = |step| {
        if let (Step::Uploading { total, .. }, None) = (step, key) {
            key = Some(Cost::new(start.elapsed()).sending(total as usize));
            start = Instant::now();
        }
    };
    let client = enroller.invitation(invitation).enrol(note_upload).await?;
    Ok(TimedEnrolment { client, key, rest: Cost::new(start.elapsed()) })
}
