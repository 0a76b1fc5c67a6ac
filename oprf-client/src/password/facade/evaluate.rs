//! The PRF itself, on any number of inputs, with the server's proof.

use oprf_core::{MAX_INPUT_LEN, Output};

use super::{Client, Error, Secret, bad_argument};
use crate::http::{Assurance, ErrorKind, Evaluator, Trust};

/// The options of [`Client::evaluate`]. By default it verifies, and pins at first use.
#[derive(Clone, Debug, Default)]
pub struct EvaluateOptions {
    /// The PRF key in hex, in place of the folder's.
    pub key_id: Option<String>,
    /// The tag's public key in hex, as for [`Trust::Key`].
    pub public_key: Option<String>,
    /// Whether to ask for no proof.
    pub unverified: bool,
}

/// What [`Client::evaluate`] gives.
#[derive(Debug)]
pub struct Evaluated {
    /// One for each input, in order.
    pub outputs: Vec<Output>,
    /// The PRF key, in hex.
    pub key_id: String,
    /// The key that the server was held to, in hex.
    pub public_key: Option<String>,
    /// `given`, `pinned`, `first_use`, `unpinned` or `unverified`, as in [`Assurance`].
    pub assurance: &'static str,
    /// As [`Evaluator::warning`]. Pass it on to the user.
    pub warning: Option<String>,
}

impl Client {
    /// The PRF of each input under `tag`, all or none. After each batch it tells `progress` how many
    /// are done. More inputs than one batch takes wait for a rate, as [`Evaluator::next_batch`] does.
    pub async fn evaluate(
        self,
        tag: Vec<u8>,
        inputs: Vec<Secret>,
        options: EvaluateOptions,
        mut progress: impl FnMut(usize) + Send,
    ) -> Result<Evaluated, Error> {
        let inputs: Vec<&[u8]> = inputs.iter().map(|input| &input.0[..]).collect();
        if let Some(index) = inputs.iter().position(|input| input.len() > MAX_INPUT_LEN) {
            return Err(bad_argument(format_args!(
                "the input at index {index} is over {MAX_INPUT_LEN} bytes: shorten or hash it"
            )));
        }
        let key_id = match &options.key_id {
            Some(id) => id.trim().parse().map_err(bad_argument)?,
            None => self.http.key_id(),
        };
        let opened = Evaluator::new(&self.http, key_id, &tag, options.trust()?).await;
        let mut evaluator = opened.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => bad_argument(error.with_advice()),
            _ => error.into(),
        })?;

        // Sized once, since growing would leave unwiped copies behind.
        let mut outputs = Vec::with_capacity(inputs.len());
        while outputs.len() < inputs.len() {
            let batch = match inputs.len() {
                ..=Evaluator::BATCH_LEN => evaluator.batch_evaluate(&inputs).await,
                _ => evaluator.next_batch(&inputs[outputs.len()..], |_, _| ()).await,
            };
            // A key that an earlier batch pinned is never warned of again.
            let batch = batch.map_err(|error| Error::from(error).adding(evaluator.warning()))?;
            outputs.extend_from_slice(&batch);
            progress(outputs.len());
        }
        Ok(Evaluated {
            outputs,
            key_id: key_id.to_string(),
            public_key: evaluator.public_key().map(String::from),
            assurance: match evaluator.assurance() {
                Assurance::Given => "given",
                Assurance::Pinned => "pinned",
                Assurance::FirstUse => "first_use",
                Assurance::Unpinned => "unpinned",
                Assurance::Unverified => "unverified",
            },
            warning: evaluator.warning(),
        })
    }
}

impl EvaluateOptions {
    fn trust(&self) -> Result<Trust, Error> {
        match (&self.public_key, self.unverified) {
            (None, false) => Ok(Trust::Pinned),
            (None, true) => Ok(Trust::Unverified),
            (Some(key), false) => Ok(Trust::Key(key.trim().parse().map_err(bad_argument)?)),
            (Some(_), true) => {
                Err(bad_argument("a public key is of no use without the proof: give only one"))
            }
        }
    }
}
