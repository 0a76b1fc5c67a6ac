//! The demo's server and client, in a temporary folder.

use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use oprf_client::Suite;
use oprf_client::http::{Enroller, HttpClient, Step};
use oprf_server::service::{Options, ServerFolder, Service};

use super::print_step;
use crate::failure::Outcome;
use crate::progress;

/// Low enough to reach in a few seconds.
const RATE: &str = "3/h";

/// What the demo's scenes play on.
pub(super) struct Stage {
    pub(super) folder: ServerFolder,
    pub(super) client: HttpClient,
}

/// Starts a server, enrols a client, plays `scenes`, and leaves nothing behind.
pub(super) async fn with_server(scenes: impl AsyncFnOnce(&Stage) -> Outcome) -> Outcome {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let folder = ServerFolder::create(scratch.path().join("server"), None, None).await?;
    let mut options = Options::default();
    options.tag_rate = RATE.parse()?;
    let service = Service::bind(folder.clone(), "127.0.0.1:0", options).await?;
    let url = service.url();
    writeln!(
        io::stdout(),
        "A server is listening on {url}, with a rate of {RATE} for each tag.\n"
    )?;

    let play = async {
        let client = enrol(&folder, &url, &scratch.path().join("client")).await?;
        scenes(&Stage { folder, client }).await
    };
    let server = tokio::spawn(service.run(std::future::pending()));
    let outcome = tokio::select! {
        outcome = play => outcome,
        Ok(()) = tokio::signal::ctrl_c() => Err(anyhow!("interrupted").into()),
    };
    server.abort();
    outcome
}

async fn enrol(folder: &ServerFolder, url: &str, dir: &Path) -> Outcome<HttpClient> {
    let invitation = folder.invite(&"demo".parse()?, Duration::from_secs(3600)).await?;
    let (spinner, start) = (progress::spinner("enrolling a client"), Instant::now());
    let mut upload = None;
    let note_upload = |step| {
        if let Step::Uploading { total, .. } = step {
            upload.get_or_insert((start.elapsed(), total as usize));
        }
    };
    let enroller = Enroller::new(dir).server(url).invitation(invitation).suite(Suite::Tfhe);
    let client = enroller.enrol(note_upload).await?;
    drop(spinner);
    let (making, sent) = upload.context("a new client uploaded no key")?;
    print_step("client: make and prove keys", making.as_secs_f64(), Some(sent))?;
    print_step("server: check and store key", (start.elapsed() - making).as_secs_f64(), None)?;
    Ok(client)
}
