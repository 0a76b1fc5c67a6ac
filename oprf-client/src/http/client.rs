//! An enrolled client.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use oprf_core::check_batch;
use oprf_core::prf::Field;
use oprf_core::service::wire::{ClientStatus, EvaluateBody, proof_context, read_evaluated, route};
use oprf_core::service::{ClientId, KeyId, KeyRing, ServerIdentity, Tenant};
use oprf_core::{Output, Request, Response, Suite};
use oprf_zk::{Ligero, Prover};
use zeroize::Zeroizing;

use super::endpoint::{Endpoint, refuse_plain_http};
use super::folder::{ActiveKey, ClientSettings, Folder, Pins, history};
use super::transport::Transport;
use super::{Call, Error, ErrorKind, fresh_rng, in_background};
use crate::BlindState;
use crate::advice::Cause;
use crate::blinder::Blinder;

/// Added to the time-out for each input after the first.
const TIME_FOR_EACH_INPUT: Duration = Duration::from_secs(10);

/// Stands for the key of a folder that has chosen none.
const NO_KEY: [u8; 8] = [0; 8];

type FramedQuery = (Vec<u8>, Zeroizing<Vec<u8>>);

/// Evaluates through a server. Clones share their keys and kept connections, and any number of
/// tasks may call at once.
///
/// A call is tried up to three times, but only while the server cannot have charged it to a rate
/// limit: when no connection was made, or the server said that it was busy. If a connection breaks
/// before the answer, the same signed bytes go once more, and the server takes them once at most.
/// Dropping a call's future hangs up, and the server drops the work.
///
/// After three time-outs in a row, the calls of all clones fail at once, as
/// [`ErrorKind::Unavailable`] with a time to wait. The first call after that time probes the server
/// briefly, and goes on if it answers.
///
/// An `https://` URL is reached through `HTTPS_PROXY`, unless `NO_PROXY` names its host.
#[derive(Clone)]
pub struct HttpClient {
    pub(super) transport: Transport,
    blinder: Arc<Blinder>,
    pub(super) prover: Arc<dyn Prover>,
    pub(super) dir: Arc<Path>,
    settings: Arc<ClientSettings>,
    allow_http: bool,
    pub(super) active_key: Arc<ActiveKey>,
    pub(super) pins: Arc<Pins>,
}

impl HttpClient {
    /// Opens a folder that an [`Enroller`](super::Enroller) made. It does not call the server.
    ///
    /// The keys are read once, so open the folder again after it has taken a new invitation.
    ///
    /// # Errors
    ///
    /// If `dir` holds no client, a damaged one, or one whose enrolment did not finish.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let dir = dir.as_ref();
        let Some(folder) = Folder::read(dir)? else {
            let message = format!("{} holds no client: enrol one first", dir.display());
            return Err(Error::invalid(message).because(Cause::NoClient));
        };
        let ClientSettings { server, ca_certificates, identity, .. } = &folder.settings;
        let endpoint = Endpoint::new(server, ca_certificates.as_deref())?;
        let transport = Transport::new(endpoint, *identity, folder.signer.clone());
        Self::new(folder, transport, Arc::new(Ligero))
    }

    pub(super) fn new(
        folder: Folder,
        transport: Transport,
        prover: Arc<dyn Prover>,
    ) -> Result<Self, Error> {
        let key_id = folder.settings.key_id.ok_or_else(|| {
            Error::new(ErrorKind::NotEnrolled, "this client's enrolment did not finish: resume it")
                .because(Cause::UnfinishedEnrolment)
        })?;
        Ok(Self {
            transport,
            blinder: Arc::new(folder.blinder()),
            prover,
            allow_http: false,
            active_key: Arc::new(ActiveKey::open(&folder.dir, key_id)),
            pins: Arc::new(Pins::new(&folder.dir, &folder.settings.tenant)),
            dir: folder.dir.into(),
            settings: Arc::new(folder.settings),
        })
    }

    /// Lets a later [`with_server`](Self::with_server) name another machine by `http://`. The
    /// network can then read each tag.
    #[must_use]
    pub fn allow_http(self) -> Self {
        Self { allow_http: true, ..self }
    }

    /// Calls the same server, or a replica, at another URL.
    ///
    /// # Errors
    ///
    /// If `url` is unreadable, or is plain HTTP beyond loopback that is not
    /// [allowed](Self::allow_http).
    pub fn with_server(mut self, url: &str) -> Result<Self, Error> {
        if !self.allow_http {
            refuse_plain_http(url, Some(&self.settings.server))?;
        }
        self.transport.endpoint = Endpoint::new(url, self.settings.ca_certificates.as_deref())?;
        Ok(self)
    }

    /// Waits this long for an answer, and 10 s more for each further input. The default is 90 s.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.transport.timeout = timeout;
        self
    }

    /// Proves requests with `prover`, in place of [`Ligero`]. It must cover the client's
    /// [`suite`](Self::suite). [`NoProof`](crate::NoProof) suits a server that trusts its clients.
    #[must_use]
    pub fn with_prover(self, prover: impl Prover + 'static) -> Self {
        Self { prover: Arc::new(prover), ..self }
    }

    /// The name under which the server lists this client.
    pub fn id(&self) -> ClientId {
        self.transport.signer.public_key().into()
    }

    /// The application that this client belongs to.
    pub fn tenant(&self) -> &Tenant {
        &self.settings.tenant
    }

    /// The suite by which this client evaluates. [`Enroller::suite`](super::Enroller::suite)
    /// changes it.
    pub fn suite(&self) -> Suite {
        self.blinder.suite()
    }

    /// The folder's PRF key: the server's only one at its first enrolment, or the one that
    /// [`Enroller::key_id`](super::Enroller::key_id) chose. A rotation does not change it.
    ///
    /// None if the server had had several keys, and none is chosen yet.
    pub fn chosen_key_id(&self) -> Option<KeyId> {
        self.settings.key_id.filter(|_| !self.settings.must_choose_key)
    }

    /// The [folder's key](Self::chosen_key_id), to evaluate under. If it has none, this names no
    /// key, and an evaluation under it fails with the choices.
    pub fn key_id(&self) -> KeyId {
        self.chosen_key_id().unwrap_or(NO_KEY.into())
    }

    /// Refuses the [`key_id`](Self::key_id) of a folder that has none, as an evaluation would.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`], with the keys to choose from.
    pub async fn check_chosen(&self, key_id: KeyId) -> Result<(), Error> {
        if self.chosen_key_id().is_some() || key_id != NO_KEY.into() {
            return Ok(());
        }
        let error = Error::invalid(format!(
            "the server has had several PRF keys, which give different outputs, and this folder \
             has chosen none. Choose the one that made your earlier outputs, or else the active \
             one: {}",
            listed(&self.key_ring().await?)
        ));
        Err(error.because(Cause::KeyNotChosen))
    }

    /// The pinned key of the server.
    pub fn server_identity(&self) -> ServerIdentity {
        self.transport.server
    }

    /// Asks the server for its PRF keys. This counts against no limit.
    pub async fn key_ring(&self) -> Result<KeyRing, Error> {
        let keys = read_status(&self.call(Call::get(route::CLIENT)).await?)?.keys;
        self.active_key.note(keys.active()).await;
        Ok(keys)
    }

    /// The PRF of `input` under `key_id`. The server sees `tag` and throttles it, and sees neither
    /// the input nor the output.
    ///
    /// This takes the server's word. An [`Evaluator`](super::Evaluator) makes it prove its answer.
    pub async fn evaluate(&self, key_id: KeyId, tag: &[u8], input: &[u8]) -> Result<Output, Error> {
        only_output(&self.batch_evaluate(key_id, &[(tag, input)]).await?)
    }

    /// One output for each of 1 to [`MAX_BATCH`](crate::MAX_BATCH) pairs of a tag and an input.
    /// Each pair counts against the limits, and the server takes all or none.
    pub async fn batch_evaluate(
        &self,
        key_id: KeyId,
        queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
    ) -> Result<Vec<Output>, Error> {
        self.check_chosen(key_id).await?;
        self.admit().await?;
        let (state, request) = self.blind(key_id, queries).await?;
        let tags = queries.iter().map(|(tag, _)| tag.as_ref()).collect();
        let response = self.submit(key_id, tags, &request).await?;
        let client = self.clone();
        in_background(move || client.finalize(&state, &response)).await?
    }

    /// The first step of an evaluation: encrypts and proves. The three steps are public only for
    /// `dmoprf demo`, which times each and sends an altered request.
    #[doc(hidden)]
    pub async fn blind(
        &self,
        key_id: KeyId,
        queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
    ) -> Result<(BlindState, Request), Error> {
        let framed = self.framed(queries)?;
        let context = proof_context(self.server_identity(), self.id(), key_id);
        let Self { blinder, prover, .. } = self.clone();
        let blind = move || blinder.blind(&framed, &context, &*prover, &mut fresh_rng());
        Ok(in_background(blind).await??)
    }

    /// The second step: sends the request.
    #[doc(hidden)]
    pub async fn submit(
        &self,
        key_id: KeyId,
        tags: Vec<&[u8]>,
        request: &Request,
    ) -> Result<Response, Error> {
        let answer = self.call(evaluation(route::EVALUATE, key_id, tags, request)).await?;
        let (used, response) = read_evaluated(&answer).map_err(Error::bad_answer)?;
        response_under(key_id, used, response)
    }

    /// The third step: decrypts the response.
    #[doc(hidden)]
    pub fn finalize(&self, state: &BlindState, response: &Response) -> Result<Vec<Output>, Error> {
        self.blinder.finalize(state, response).map_err(Error::bad_answer)
    }

    /// A copy of the queries for another thread, under the PRF's own tags.
    pub(super) fn framed(
        &self,
        queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
    ) -> Result<Vec<FramedQuery>, Error> {
        let mut framed = Vec::with_capacity(check_batch(queries.len())?);
        for (tag, input) in queries {
            let input = Zeroizing::new(Field::new("input", input.as_ref())?.bytes().to_vec());
            framed.push((self.tenant().prf_tag(tag.as_ref())?, input));
        }
        Ok(framed)
    }

    /// The identities that the folder pinned before it took a new invitation.
    pub(crate) async fn earlier_identities(&self) -> Result<Vec<ServerIdentity>, Error> {
        let dir = self.dir.clone();
        let earlier = in_background(move || history::read(&dir)).await??;
        Ok(earlier.iter().map(|entry| entry.identity).collect())
    }

    /// Fails while the server is taken to hang, so that no work is done in vain.
    pub(crate) async fn admit(&self) -> Result<(), Error> {
        self.transport.admit().await
    }

    /// Signs a call, and verifies the server's signature on its answer.
    pub(crate) async fn call(&self, call: Call) -> Result<Vec<u8>, Error> {
        self.transport.call(&call, |_| ()).await
    }
}

impl fmt::Debug for HttpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpClient")
            .field("server", &self.transport.endpoint.to_string())
            .field("tenant", self.tenant())
            .field("id", &self.id())
            .field("suite", &self.suite())
            .finish_non_exhaustive()
    }
}

/// The call that asks the route at `path` to evaluate `request`.
pub(super) fn evaluation(
    path: &'static str,
    key_id: KeyId,
    tags: Vec<&[u8]>,
    request: &Request,
) -> Call {
    let inputs = request.input_count();
    Call::post(path, EvaluateBody { key_id, tags, request: &request.to_bytes() }.to_bytes())
        .taking(TIME_FOR_EACH_INPUT * (inputs as u32 - 1))
        .expecting(request.suite().response_len(inputs))
}

/// Each key with its state, for a message.
pub(super) fn listed(keys: &KeyRing) -> String {
    let keys: Vec<_> = keys.iter().map(|(id, state)| format!("{id} ({state})")).collect();
    keys.join(", ")
}

pub(super) fn response_under(asked: KeyId, used: KeyId, bytes: &[u8]) -> Result<Response, Error> {
    if used != asked {
        return Err(Error::bad_answer(format_args!("it is under key {used}, not {asked}")));
    }
    Response::from_bytes(bytes).map_err(Error::bad_answer)
}

/// It copies, since an output that was moved out of its vector would stay in freed memory.
pub(super) fn only_output(outputs: &[Output]) -> Result<Output, Error> {
    outputs.first().cloned().ok_or_else(|| Error::bad_answer("it has no output"))
}

pub(super) fn read_status(answer: &[u8]) -> Result<ClientStatus, Error> {
    serde_json::from_slice(answer).map_err(|_| Error::bad_answer("it is not a client's status"))
}

#[cfg(test)]
mod tests {
    use oprf_core::service::KeyState;
    use oprf_core::service::wire::KeyUpload;

    use super::*;

    #[test]
    fn unknown_values_and_fields_decode() {
        let status = br#"{"tenant": "shop", "evaluation_key": "expiring", "quota": 1,
            "suite": "quadratic", "keys":
            {"active": "0101010101010101", "verify_only": [], "retired": [],
             "staged": ["0202020202020202"]}}"#;
        let status = read_status(status).unwrap();
        assert_eq!(status.evaluation_key, KeyUpload::Other);
        assert_eq!(status.keys.iter().collect::<Vec<_>>(), [([1; 8].into(), KeyState::Active)]);

        let problem = r#"{"code": "paused", "message": "wait", "retry_after": 2, "until": 9}"#;
        let error = Error::from_problem(serde_json::from_str(problem).unwrap());
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Refused, "wait"));
        assert_eq!(error.retry_after(), Some(Duration::from_secs(2)));
    }
}
