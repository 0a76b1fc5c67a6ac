//! `client init`.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use indicatif::{DecimalBytes, ProgressBar};
use oprf_client::Suite;
use oprf_client::http::{Enroller, ErrorKind, HttpClient, Invitation, KeyId, KeyRing, Step};
use zeroize::Zeroizing;

use super::{failure, keys};
use crate::failure::{Failure, Outcome};
use crate::progress::spinner;

#[derive(Args)]
pub(crate) struct InitArgs {
    /// The client's folder, which is made if need be
    #[arg(long)]
    dir: PathBuf,
    /// The server's URL. A later run may leave it out, or give a new one
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The token from `server invite`, or - to read it from standard input
    ///
    /// A client that was revoked, or whose server was rekeyed, takes a new one in place: it gets
    /// new keys, and keeps its PRF key. A token that the folder has spent changes nothing.
    #[arg(long, value_name = "TOKEN")]
    invite: Option<String>,
    /// Take a new invitation even if the client still works, or from an identity that it has left
    #[arg(long, requires = "invite")]
    force: bool,
    /// The PRF key that `client eval` uses from now on [default: the active one for a new client;
    /// an existing one keeps its key]
    #[arg(long, value_name = "ID")]
    key_id: Option<KeyId>,
    /// How to evaluate. Both give the same outputs, and a change needs no invitation
    /// [default: linear for a new client; an existing one keeps its suite]
    #[arg(long, ignore_case = true, value_parser = suites())]
    suite: Option<Suite>,
    /// Trust these PEM certificates for HTTPS, in place of the system's: an authority's, or the
    /// server's own
    #[arg(long, value_name = "FILE")]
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

pub(super) async fn run(args: InitArgs) -> Outcome {
    let mut enroller = Enroller::new(&args.dir);
    if let Some(url) = args.server {
        enroller = enroller.server(url);
    }
    if let Some(token) = args.invite {
        enroller = enroller.invitation(read_invitation(token).map_err(Failure::bad_input)?);
    }
    if let Some(suite) = args.suite {
        enroller = enroller.suite(suite);
    }
    if let Some(key_id) = args.key_id {
        enroller = enroller.key_id(key_id);
    }
    if args.force {
        enroller = enroller.force();
    }
    if let Some(path) = &args.ca_cert {
        let pem = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read PEM from {}", path.display()));
        enroller = enroller.ca_certificates(pem.map_err(Failure::bad_input)?);
    }
    let before = HttpClient::open(&args.dir).ok();
    let mut display = Display::default();
    let enrolled = enroller.enrol(|step| display.show(step)).await;
    let has_worked = display.has_worked;
    drop(display);
    if enrolled.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable) {
        eprintln!("The keys are saved. Run this again to finish the enrolment.");
    }
    let client = enrolled.map_err(failure)?;
    let (id, tenant, key) = (client.id(), client.tenant(), client.key_id());
    let replaced = before.as_ref().map(HttpClient::id).filter(|earlier| *earlier != id);
    let verb = if has_worked || replaced.is_some() { "Enrolled" } else { "Already enrolled" };
    eprintln!("{verb} as client {id} of tenant {tenant}, under key {key}.");
    eprintln!("It uses the {} suite.", client.suite());
    if let Some(earlier) = replaced {
        eprintln!("It replaces client {earlier}. Restart the programs that use this folder.");
        if args.force {
            eprintln!("That client's keys work until `dmoprf server revoke` is run on it.");
        }
    }
    if let Some(earlier) = before.as_ref().map(HttpClient::key_id).filter(|earlier| *earlier != key)
    {
        eprintln!("Its key was {earlier}, so `client eval` now gives other outputs.");
    }
    let ring = client.key_ring().await.map_err(failure)?;
    keys::warn_if_unusable(&ring, key);
    if before.is_none() && args.key_id.is_none() {
        warn_of_earlier_keys(&ring, key);
    }
    Ok(())
}

/// A new folder cannot know which key the one that it replaces had.
fn warn_of_earlier_keys(ring: &KeyRing, own: KeyId) {
    let others = ring.iter().filter(|(id, _)| *id != own);
    let others: Vec<_> = others.map(|(id, state)| format!("{id} ({state})")).collect();
    if !others.is_empty() {
        eprintln!(
            "warning: the server's key has been rotated, so `client eval` gives other outputs here \
             than in a folder enrolled before that. For those outputs, run `dmoprf client init \
             --dir DIR --key-id ID` with that folder's key: {}. Password records name their own \
             keys, and need no step.",
            others.join(", ")
        );
    }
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
            Step::FallingBack => eprintln!(
                "This server is too old for the linear suite, so the client enrols for tfhe. Once \
                 the server is upgraded, `dmoprf client init --suite linear` changes that."
            ),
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
