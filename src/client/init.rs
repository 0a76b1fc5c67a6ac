//! `client init`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use indicatif::{DecimalBytes, ProgressBar};
use oprf_client::Suite;
use oprf_client::http::{Enroller, Error, ErrorKind, HttpClient, Invitation, KeyId, Step};
use zeroize::Zeroizing;

use super::{failure, keys};
use crate::failure::{Failure, Outcome};
use crate::progress::spinner;

/// How long to keep trying a server that is unavailable. A script may have only just started it.
const TIME_TO_START: Duration = Duration::from_secs(5);

#[derive(Args)]
pub(crate) struct InitArgs {
    /// The client's folder, which is made if need be
    #[arg(long, env = "DMOPRF_DIR")]
    dir: PathBuf,
    /// The server's URL. A later run may leave it out, or give a new one
    #[arg(long, env = "DMOPRF_SERVER", value_name = "URL")]
    server: Option<String>,
    /// Let --server name another machine by http://, so that the network can read each tag. The
    /// folder's saved URL does not need this
    #[arg(long, env = "DMOPRF_ALLOW_HTTP")]
    allow_http: bool,
    /// The token from `server invite`, or - to read it from standard input
    ///
    /// If the client was revoked, or its server was rekeyed, give a new token: the folder gets new
    /// credentials and keeps its PRF key. A token that this folder has already used changes
    /// nothing.
    #[arg(long, env = "DMOPRF_INVITE", value_name = "TOKEN")]
    invite: Option<String>,
    /// Use the invitation even if the present client still works, or if it comes from a server
    /// identity that this folder has moved away from
    #[arg(long, requires = "invite")]
    force: bool,
    /// The PRF key that `client eval` uses from now on [default: an existing client keeps its key.
    /// A new one takes the server's only key, or none if the server has had several]
    #[arg(long, value_name = "ID")]
    key_id: Option<KeyId>,
    /// The protocol to evaluate with. Both give the same outputs, and a change needs no invitation
    /// [default: linear for a new client; an existing one keeps its suite]
    #[arg(long, env = "DMOPRF_SUITE", ignore_case = true, value_parser = suites())]
    suite: Option<Suite>,
    /// Trust these PEM certificates for HTTPS, in place of the system's: an authority's, or the
    /// server's own
    #[arg(long, env = "DMOPRF_CA_CERT", value_name = "FILE")]
    ca_cert: Option<PathBuf>,
}

impl std::fmt::Debug for InitArgs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InitArgs").field("dir", &self.dir).finish_non_exhaustive()
    }
}

fn suites() -> impl TypedValueParser<Value = Suite> {
    PossibleValuesParser::new([
        PossibleValue::new("linear").help("Milliseconds for each evaluation, and no key to upload"),
        PossibleValue::new("tfhe").help("The paper's protocol: about a second, and a 34 MB key"),
    ])
    .try_map(|name| name.parse())
}

pub(super) async fn run(mut args: InitArgs) -> Outcome {
    let enroller = args.enroller().map_err(Failure::bad_input)?;
    let before = HttpClient::open(&args.dir).ok();
    let mut display = Display::default();
    let enrolled = enrol(&enroller, &mut display).await;
    let has_worked = display.has_worked;
    drop(display);
    if enrolled.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable) {
        eprintln!("The keys are saved. Run this again to finish the enrolment.");
    }
    let client = enrolled.map_err(failure)?;
    let id = client.id();
    let key = client.chosen_key_id();
    let replaced = before.as_ref().map(HttpClient::id).filter(|earlier| *earlier != id);
    let verb = if has_worked || replaced.is_some() { "Enrolled" } else { "Already enrolled" };
    let under = key.map(|key| format!(", under key {key}")).unwrap_or_default();
    eprintln!("{verb} as client {id} of tenant {}{under}.", client.tenant());
    eprintln!("It uses the {} suite.", client.suite());
    if let Some(earlier) = replaced {
        eprintln!("It replaces client {earlier}. Restart the programs that use this folder.");
        if args.force {
            eprintln!("That client's keys work until `dmoprf server revoke` is run on it.");
        }
    }
    if let Some(earlier) = before.as_ref().and_then(HttpClient::chosen_key_id)
        && Some(earlier) != key
    {
        eprintln!("Its key was {earlier}, so `client eval` now gives other outputs.");
    }
    let ring = client.key_ring().await.map_err(failure)?;
    keys::warn_if_unusable(&ring, key);
    if key.is_none() {
        eprintln!(
            "note: the server has had several PRF keys, so `client eval` needs --key-id, here or \
             in each call. Password records name their own keys, and need no step."
        );
    }
    Ok(())
}

impl InitArgs {
    fn enroller(&mut self) -> anyhow::Result<Enroller> {
        let mut enroller = Enroller::new(&self.dir);
        if let Some(url) = &self.server {
            enroller = enroller.server(url);
        }
        if let Some(token) = self.invite.take() {
            enroller = enroller.invitation(read_invitation(token)?);
        }
        if let Some(path) = &self.ca_cert {
            let pem = std::fs::read_to_string(path)
                .with_context(|| format!("cannot read PEM from {}", path.display()))?;
            enroller = enroller.ca_certificates(pem);
        }
        if let Some(suite) = self.suite {
            enroller = enroller.suite(suite);
        }
        if let Some(key_id) = self.key_id {
            enroller = enroller.key_id(key_id);
        }
        if self.allow_http {
            enroller = enroller.allow_http();
        }
        Ok(if self.force { enroller.force() } else { enroller })
    }
}

/// Enrols, and gives a server that has not answered yet the time to start.
async fn enrol(enroller: &Enroller, display: &mut Display) -> Result<HttpClient, Error> {
    let start = Instant::now();
    let mut waiting = None;
    loop {
        let enrolled = enroller.clone().enrol(|step| {
            waiting.take();
            display.show(step);
        });
        match enrolled.await {
            Err(error)
                if may_be_starting(&error)
                    && !display.has_worked
                    && start.elapsed() < TIME_TO_START =>
            {
                waiting.get_or_insert_with(|| spinner("Waiting for the server"));
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            enrolled => return enrolled,
        }
    }
}

/// A server that says when to come back is running already.
fn may_be_starting(error: &Error) -> bool {
    error.kind() == ErrorKind::Unavailable && error.retry_after().is_none()
}

/// Parsed here and not by clap, whose errors would repeat the secret.
fn read_invitation(token: String) -> anyhow::Result<Invitation> {
    let mut token = Zeroizing::new(token);
    if *token == "-" {
        token = Zeroizing::new(String::with_capacity(2048));
        io::stdin().take(1024).read_to_string(&mut token).context("cannot read the invitation")?;
    }
    Ok(token.parse()?)
}

/// A line that changes on a terminal. Elsewhere, a line for each quarter of the upload.
#[derive(Default)]
struct Display {
    has_worked: bool,
    spinner: Option<ProgressBar>,
    quarter: Option<u64>,
}

impl Display {
    fn show(&mut self, step: Step) {
        self.has_worked = true;
        match step {
            Step::Proving => {
                self.spinner = Some(spinner("Making the evaluation key and its proof"));
            }
            Step::Uploading { sent, total } => self.show_upload(sent, total),
            _ => {}
        }
    }

    fn show_upload(&mut self, sent: u64, total: u64) {
        let message = if sent < total {
            format!("Uploading the key: {} of {}", DecimalBytes(sent), DecimalBytes(total))
        } else {
            format!("Uploaded {}. Waiting for the server to check the key", DecimalBytes(total))
        };
        let quarter = Some(4 * sent / total);
        match &self.spinner {
            Some(spinner) if io::stderr().is_terminal() => spinner.set_message(message),
            _ if quarter != self.quarter => eprintln!("{message}..."),
            _ => {}
        }
        self.quarter = quarter;
    }
}
