//! Evaluations under one key and tag, for which the server is held to a public key.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use oprf_core::service::KeyId;
use oprf_core::service::wire::EvaluateBody;
use oprf_core::verifiable::PublicKey;
use oprf_core::{Output, Suite, check_batch};

use super::client::only_output;
use super::folder::{Pin, Pins};
use super::{Error, ErrorKind, HttpClient, in_background};
use crate::advice::Cause;

/// A longer wait for a rate, or for a place in the server's queue, is left to the caller.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

/// What an [`Evaluator`] holds the server to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Trust {
    /// The key that the folder has pinned. At first use that is the server's own, which is pinned
    /// once its proof has verified.
    #[default]
    Pinned,
    /// A key from elsewhere, which is then pinned too. It must equal any earlier pin.
    Key(PublicKey),
    /// Nothing: the server is asked for no proof, and no pin is read or written.
    Unverified,
}

/// What an [`Evaluator`]'s outputs are known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Assurance {
    /// Proved under the key that was given.
    Given,
    /// Proved under the key that was pinned before.
    Pinned,
    /// Proved under a key of the server's choice, which is pinned from now on.
    FirstUse,
    /// Proved under a key of the server's choice, which the folder could not save. It holds only
    /// for this client and its clones.
    Unpinned,
    /// The server's word.
    Unverified,
}

/// Evaluates under one PRF key and tag, and gives only outputs that the server has proved.
///
/// A client of the TFHE suite verifies nothing, and has a [`warning`](Self::warning) that says so.
///
/// ```no_run
/// use oprf_client::http::{Evaluator, HttpClient, Trust};
///
/// # async fn run() -> Result<(), Box<dyn std::error::Error>> {
/// let client = HttpClient::open("client")?;
/// let mut evaluator = Evaluator::new(&client, client.key_id(), b"pins", Trust::Pinned).await?;
/// let output = evaluator.evaluate(b"2580").await?;
/// if let Some(warning) = evaluator.warning() {
///     eprintln!("{warning}");
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Evaluator {
    client: HttpClient,
    key_id: KeyId,
    tag: Vec<u8>,
    pin_path: PathBuf,
    public_key: Option<PublicKey>,
    /// Whether the next proof that verifies is to be pinned.
    needs_pin: bool,
    assurance: Assurance,
    warnings: Vec<String>,
    batch_len: usize,
}

impl Evaluator {
    /// The most inputs that the server proves in one request.
    pub const BATCH_LEN: usize = EvaluateBody::MAX_VERIFIABLE_INPUTS;

    /// Reads the folder's pin. It evaluates nothing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] for a tag that is too long, a folder that has chosen no key, or
    /// a public key with the TFHE suite. [`ErrorKind::Storage`] for a damaged pin, and
    /// [`ErrorKind::ResponseRejected`] for one that is not the given key.
    pub async fn new(
        client: &HttpClient,
        key_id: KeyId,
        tag: &[u8],
        trust: Trust,
    ) -> Result<Self, Error> {
        client.tenant().prf_tag(tag)?;
        client.check_chosen(key_id).await?;
        let mut evaluator = Self {
            client: client.clone(),
            key_id,
            tag: tag.into(),
            pin_path: client.pins.path(tag, key_id),
            public_key: None,
            needs_pin: false,
            assurance: Assurance::Unverified,
            warnings: Vec::new(),
            batch_len: Self::BATCH_LEN,
        };
        let no_proofs = "this folder is of the tfhe suite, which verifies nothing. To hold the \
                         server to a public key, change it to the linear suite";
        match (trust, client.suite()) {
            (Trust::Unverified, _) => {}
            (Trust::Pinned, Suite::Tfhe) => evaluator.warnings.push(no_proofs.into()),
            (Trust::Key(_), Suite::Tfhe) => {
                return Err(Error::invalid(no_proofs).because(Cause::NeedsLinear));
            }
            (Trust::Pinned, Suite::Linear) => evaluator.read_pin(None).await?,
            (Trust::Key(given), Suite::Linear) => evaluator.read_pin(Some(given)).await?,
        }
        Ok(evaluator)
    }

    /// The PRF of `input`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::ResponseRejected`] for another public key or a false proof, and those of
    /// [`HttpClient::evaluate`]. None of them depends on what the input is.
    pub async fn evaluate(&mut self, input: &[u8]) -> Result<Output, Error> {
        only_output(&self.batch_evaluate(&[input]).await?)
    }

    /// One output for each of 1 to [`MAX_BATCH`](crate::MAX_BATCH) inputs, or none at all. Proofs
    /// are asked for [`BATCH_LEN`](Self::BATCH_LEN) at a time.
    pub async fn batch_evaluate(
        &mut self,
        inputs: &[impl AsRef<[u8]>],
    ) -> Result<Vec<Output>, Error> {
        let mut outputs = Vec::with_capacity(check_batch(inputs.len())?);
        let tag = self.tag.clone();
        let queries: Vec<_> = inputs.iter().map(|input| (&tag[..], input.as_ref())).collect();
        if self.assurance == Assurance::Unverified {
            return self.client.batch_evaluate(self.key_id, &queries).await;
        }
        for batch in queries.chunks(Self::BATCH_LEN) {
            let held = self.public_key.or_else(|| self.client.pins.unsaved(&self.pin_path));
            let (named, proved) = self.client.evaluate_proved(self.key_id, held, batch).await?;
            self.accept(named).await?;
            outputs.extend_from_slice(&proved);
        }
        Ok(outputs)
    }

    /// For a long job: the outputs of as many of the first `inputs` as one request takes, which is
    /// at least one. Call it again with the rest.
    ///
    /// It shrinks a batch that is more than a rate has left. It waits out a throttle or a busy
    /// server for up to a minute, and tells `waiting` the cause and the time before each wait.
    pub async fn next_batch(
        &mut self,
        inputs: &[impl AsRef<[u8]>],
        mut waiting: impl FnMut(ErrorKind, Duration),
    ) -> Result<Vec<Output>, Error> {
        let mut busy_since = None;
        loop {
            let batch = &inputs[..inputs.len().min(self.batch_len)];
            let error = match self.batch_evaluate(batch).await {
                Ok(outputs) => return Ok(outputs),
                Err(error) => error,
            };
            let is_too_large = match error.kind() {
                ErrorKind::Throttled => error.retry_after() > Some(LONGEST_WAIT),
                kind => kind == ErrorKind::BatchExceedsRate,
            };
            if is_too_large && batch.len() > 1 {
                self.batch_len = batch.len() / 2;
                continue;
            }
            let waited = match error.kind() {
                ErrorKind::Throttled => Duration::ZERO,
                ErrorKind::Unavailable => busy_since.get_or_insert_with(Instant::now).elapsed(),
                _ => return Err(error),
            };
            let wait = error.retry_after().map(|wait| wait.max(SHORTEST_WAIT));
            let Some(wait) = wait.filter(|wait| waited.saturating_add(*wait) <= LONGEST_WAIT)
            else {
                return Err(error);
            };
            waiting(error.kind(), wait);
            tokio::time::sleep(wait).await;
        }
    }

    /// What the outputs so far are known to be.
    pub fn assurance(&self) -> Assurance {
        self.assurance
    }

    /// The key that the server is held to. At first use, there is none until the first output.
    pub fn public_key(&self) -> Option<PublicKey> {
        self.public_key
    }

    /// What the user must hear, once there is an output: that the folder's suite verifies nothing,
    /// that no pin could be saved, or that a pinned tag has gone to another PRF key.
    pub fn warning(&self) -> Option<String> {
        (!self.warnings.is_empty()).then(|| self.warnings.join(". Also, "))
    }

    async fn read_pin(&mut self, given: Option<PublicKey>) -> Result<(), Error> {
        let path = self.pin_path.clone();
        let pinned = in_background(move || Pins::saved(&path)).await??;
        self.needs_pin = pinned.is_none();
        self.public_key = given.or(pinned);
        self.assurance = match (given, pinned) {
            (Some(given), Some(pinned)) if given != pinned => {
                return Err(rejected(format!(
                    "the public key {given} is not the one that the server proved before, {pinned}. \
                     Check that it is for this tenant, tag and key id. If so, distrust the earlier \
                     outputs, and delete {}",
                    self.pin_path.display()
                )));
            }
            (Some(_), _) => Assurance::Given,
            (None, Some(_)) => Assurance::Pinned,
            (None, None) => Assurance::FirstUse,
        };
        Ok(())
    }

    /// Refuses any key but the one that the server is held to. If there is none, `named` has been
    /// proved, and is pinned.
    async fn accept(&mut self, named: PublicKey) -> Result<(), Error> {
        match self.public_key {
            Some(given) if given != named && self.assurance == Assurance::Given => {
                Err(rejected(format!(
                    "the server answered under the public key {named}, not {given}. Check that \
                     yours is for this tenant, tag and key id. If so, stop using the server"
                )))
            }
            Some(pinned) if pinned != named => Err(self.key_changed(pinned, named)),
            _ if self.needs_pin => self.pin(named).await,
            _ => Ok(()),
        }
    }

    async fn pin(&mut self, named: PublicKey) -> Result<(), Error> {
        let pins = self.client.pins.clone();
        let path = self.pin_path.clone();
        let settle = move || Ok::<_, Error>((pins.settle(&path, named)?, Pins::siblings(&path)));
        let (Pin { key: pinned, unsaved }, other_keys) = in_background(settle).await??;
        if pinned != named {
            return Err(self.key_changed(pinned, named));
        }
        self.public_key = Some(named);
        self.needs_pin = false;
        if self.assurance == Assurance::Given {
            return Ok(());
        }
        if let Some(cause) = unsaved {
            self.assurance = Assurance::Unpinned;
            self.warnings.push(format!(
                "there was no public key to hold the server to, and its own, {named}, could not be \
                 pinned: {cause}. Or give the key, which the server's operator has"
            ));
        }
        if let Some(other) = other_keys.first() {
            self.warnings.push(format!(
                "this tag is pinned under the key id {other}, but was now evaluated under {}, \
                 whose public key {named} only the server vouches for. Unless its operator \
                 confirms a rotation and that public key, do not use the outputs",
                self.key_id
            ));
        }
        Ok(())
    }

    fn key_changed(&self, pinned: PublicKey, named: PublicKey) -> Error {
        rejected(format!(
            "the server's public key has changed from {pinned} to {named}, which no rotation, \
             rekey or restoration does. Stop using the server, and tell its operator. Delete {} \
             only to trust it afresh",
            self.pin_path.display()
        ))
    }
}

fn rejected(message: String) -> Error {
    Error::new(ErrorKind::ResponseRejected, message)
}
