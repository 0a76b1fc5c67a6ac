//! Making a client, enrolling it, and changing its suite.
//!
//! The server evaluates a linear request for any enrolled client, but a TFHE one only once it has
//! the key. So a folder turns linear before the server hears of it, and turns TFHE only afterwards:
//! wherever a change is interrupted, the client still works.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::Invitation;
use oprf_core::service::wire::{
    ClientStatus, Code, Enrolment, KeyUpload, Signer, SuiteChoice, route,
};
use oprf_zk::{Ligero, Prover};

use super::client::{in_background, read_status};
use super::endpoint::Endpoint;
use super::folder::{Folder, Settings};
use super::transport::Transport;
use super::{Call, Error, ErrorKind, HttpClient};

/// An upload may wait twice in the server's queues, and is then verified.
const TIME_FOR_A_KEY: Duration = Duration::from_secs(120);

/// Makes a client's keys, saves them, and then enrols with a server.
///
/// On a folder that has a client, it keeps the keys and does whatever is left: it finishes an
/// interrupted enrolment, changes the suite, sends the evaluation key again if the server wants it,
/// or notes a new URL.
pub struct Enroller {
    dir: PathBuf,
    server: Option<String>,
    invitation: Option<Invitation>,
    ca_certificates: Option<String>,
    suite: Option<Suite>,
    prover: Option<Arc<dyn Prover>>,
}

/// What an enrolment is doing. One that finds nothing to do tells of no step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Making the evaluation key and its proof.
    Proving,
    /// Sending them. Once all is sent, the server checks the proof.
    Uploading {
        /// Bytes so far. A retry starts from 0.
        sent: u64,
        /// Bytes in all.
        total: u64,
    },
    /// Enrolling for the linear suite, or changing to it. Nothing is uploaded.
    Keyless,
    /// No suite was asked for, and the server knows only [`Suite::Tfhe`], so the client takes that.
    FallingBack,
}

impl Enroller {
    /// For the client in `dir`, which is made if need be.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self {
            dir: dir.into(),
            server: None,
            invitation: None,
            ca_certificates: None,
            suite: None,
            prover: None,
        }
    }

    /// The server's URL. A new client needs it.
    #[must_use]
    pub fn server(self, url: impl Into<String>) -> Self {
        Self { server: Some(url.into()), ..self }
    }

    /// The invitation, which also pins the server. A new client needs it.
    #[must_use]
    pub fn invitation(self, invitation: Invitation) -> Self {
        Self { invitation: Some(invitation), ..self }
    }

    /// PEM certificates to trust for HTTPS, in place of the system's: authorities, or the server's
    /// own. The folder keeps them.
    #[must_use]
    pub fn ca_certificates(self, pem: impl Into<String>) -> Self {
        Self { ca_certificates: Some(pem.into()), ..self }
    }

    /// The suite to use from now on. A change needs no invitation, and alters no output.
    ///
    /// Without this, an existing client keeps its suite. A new one takes [`Suite::Linear`], unless
    /// it has a [`prover`](Self::prover) or the server knows only [`Suite::Tfhe`].
    #[must_use]
    pub fn suite(self, suite: Suite) -> Self {
        Self { suite: Some(suite), ..self }
    }

    /// Proves the key, and the returned client's requests, with `prover` in place of [`Ligero`].
    /// A new client then takes [`Suite::Tfhe`], unless [`suite`](Self::suite) says otherwise.
    #[must_use]
    pub fn prover(self, prover: impl Prover + 'static) -> Self {
        Self { prover: Some(Arc::new(prover)), ..self }
    }

    /// Enrols, telling `progress` of each step.
    ///
    /// # Errors
    ///
    /// No failure loses a key or an invitation: mend the cause and call this again.
    pub async fn enrol(self, progress: impl FnMut(Step)) -> Result<HttpClient, Error> {
        let (folder, is_new) = match Folder::read(&self.dir)? {
            Some(folder) => (folder, false),
            None => (self.create_folder().await?, true),
        };
        let settings = self.settings_from(&folder.settings)?;
        let endpoint = self.endpoint(&settings)?;
        let transport = Transport::new(endpoint, settings.identity, folder.signer.clone());
        let suite = self.suite_for(&folder);
        let mut enrolling = Enrolling { asked: &self, folder, transport, suite, progress };

        let known = if is_new { None } else { enrolling.ask_if_known(&settings).await? };
        // The server is the pinned one. A later run must know the invitation as ours.
        enrolling.folder.set_settings(settings).await?;
        let status = match known {
            Some(status) => status,
            None => enrolling.spend_invitation().await?,
        };
        enrolling.finish(status).await
    }

    fn chosen_suite(&self) -> Option<Suite> {
        self.suite.or(self.prover.as_ref().map(|_| Suite::Tfhe))
    }

    fn suite_for(&self, folder: &Folder) -> Suite {
        let choice = if folder.is_enrolled() { self.suite } else { self.chosen_suite() };
        choice.unwrap_or(folder.suite())
    }

    async fn create_folder(&self) -> Result<Folder, Error> {
        let (Some(server), Some(invitation)) = (&self.server, &self.invitation) else {
            return Err(Error::invalid(format!(
                "{} holds no client yet: give the server's URL and an invitation",
                self.dir.display()
            )));
        };
        let settings = Settings {
            server: server.clone(),
            ca_certificates: self.ca_certificates.clone(),
            identity: invitation.server(),
            tenant: invitation.tenant().clone(),
            invitation: invitation.signer().public_key(),
            key_id: None,
        };
        self.endpoint(&settings)?;
        let (dir, suite) = (self.dir.clone(), self.chosen_suite().unwrap_or(Suite::Linear));
        in_background(move || Folder::create(dir, settings, Signer::new(&mut rand::rng()), suite))
            .await?
    }

    fn endpoint(&self, settings: &Settings) -> Result<Endpoint, Error> {
        let endpoint = Endpoint::new(&settings.server, settings.ca_certificates.as_deref())?;
        if self.ca_certificates.is_some() && !endpoint.is_encrypted() {
            return Err(Error::invalid(
                "certificates were given, but an http:// URL has no TLS: write https://",
            ));
        }
        Ok(endpoint)
    }

    /// The saved settings, with what this enrolment may change.
    fn settings_from(&self, saved: &Settings) -> Result<Settings, Error> {
        let mut settings = saved.clone();
        if let Some(invitation) = &self.invitation {
            if (invitation.server(), invitation.tenant()) != (saved.identity, &saved.tenant) {
                return Err(self.taken("a client of another server or tenant"));
            }
            settings.invitation = invitation.signer().public_key();
        }
        settings.server = self.server.clone().unwrap_or(settings.server);
        settings.ca_certificates = self.ca_certificates.clone().or(settings.ca_certificates);
        Ok(settings)
    }

    fn taken(&self, by: &str) -> Error {
        Error::invalid(format!(
            "{} holds {by}, and is left as it was. The invitation is unused: choose another folder",
            self.dir.display()
        ))
    }
}

impl fmt::Debug for Enroller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { dir, server, suite, .. } = self;
        let mut fields = f.debug_struct("Enroller");
        fields.field("dir", dir).field("server", server).field("suite", suite);
        fields.finish_non_exhaustive()
    }
}

/// An enrolment under way.
struct Enrolling<'a, P> {
    asked: &'a Enroller,
    folder: Folder,
    transport: Transport,
    /// The one to end with.
    suite: Suite,
    progress: P,
}

impl<P: FnMut(Step)> Enrolling<'_, P> {
    /// None if the invitation is needed.
    async fn ask_if_known(&mut self, settings: &Settings) -> Result<Option<ClientStatus>, Error> {
        let has_invitation = self.asked.invitation.is_some();
        let status = match self.call(Call::get(route::CLIENT)).await {
            Err(error) if error.code() == Some(Code::UnknownClient) && has_invitation => {
                return Ok(None);
            }
            status => status?,
        };
        let works = self.folder.is_enrolled()
            && (self.folder.suite() == Suite::Linear || status.evaluation_key == KeyUpload::Ready);
        if works && settings.invitation != self.folder.settings.invitation {
            return Err(self.asked.taken("a client that is already enrolled"));
        }
        if self.suite == Suite::Linear && status.suite.is_none() {
            self.fall_back()?;
        }
        Ok(Some(status))
    }

    async fn spend_invitation(&mut self) -> Result<ClientStatus, Error> {
        if self.suite == Suite::Linear {
            match self.present_invitation(route::ENROL_LINEAR, [0; 32]).await {
                Err(error) if error.code() == Some(Code::UnknownRoute) => self.fall_back()?,
                status => return status,
            }
        }
        let fingerprint = *self.folder.tfhe_key().await?.fingerprint().as_bytes();
        self.present_invitation(route::ENROL, fingerprint).await
    }

    async fn present_invitation(
        &mut self,
        path: &'static str,
        fingerprint: [u8; 32],
    ) -> Result<ClientStatus, Error> {
        let invitation = self.asked.invitation.as_ref().expect("an unknown client has one");
        let id = self.transport.signer.public_key().into();
        let body = serde_json::to_vec(&Enrolment::new(invitation, id, fingerprint));
        let status = self.call(Call::post(path, body.expect("plain data")).repeatable()).await?;
        if self.suite == Suite::Linear {
            (self.progress)(Step::Keyless);
        }
        Ok(status)
    }

    /// The server has no linear suite. Only a default may give way.
    fn fall_back(&mut self) -> Result<(), Error> {
        if self.asked.suite.is_some() || self.folder.is_enrolled() {
            let message = format!(
                "the server at {} is too old for the linear suite. Upgrade it, or run `dmoprf \
                 client init` with `--suite tfhe`. The keys are kept, and no invitation was spent",
                self.transport.endpoint
            );
            return Err(Error::new(ErrorKind::Refused, message));
        }
        self.suite = Suite::Tfhe;
        (self.progress)(Step::FallingBack);
        Ok(())
    }

    async fn finish(mut self, status: ClientStatus) -> Result<HttpClient, Error> {
        let active = status.keys.active();
        let prover = self.asked.prover.clone().unwrap_or_else(|| Arc::new(Ligero));
        let is_registered = status.suite.as_ref().is_none_or(|name| name.parse() == Ok(self.suite));
        if self.suite == Suite::Tfhe {
            let key = self.folder.tfhe_key().await?;
            let fingerprint = *key.fingerprint().as_bytes();
            let status = match is_registered {
                true => status,
                false => self.register(SuiteChoice::Tfhe { fingerprint }).await?,
            };
            if status.evaluation_key != KeyUpload::Ready {
                (self.progress)(Step::Proving);
                let prover = prover.clone();
                let make = move || {
                    key.evaluation_key(&*prover, &mut rand::rng()).map(|key| key.to_bytes())
                };
                self.upload(in_background(make).await??).await?;
            }
            self.folder.complete(self.suite, active).await?;
        } else {
            // Unasked, leave the server its key: a copy of this folder may be using it.
            let is_asked = self.asked.suite.is_some() || !self.folder.is_enrolled();
            let is_change = self.folder.suite() != self.suite;
            self.folder.complete(self.suite, active).await?;
            if is_change || is_asked && !is_registered {
                (self.progress)(Step::Keyless);
                self.register(SuiteChoice::Linear).await?;
            }
        }
        let client = HttpClient::new(self.folder, self.transport, prover)?;
        client.active_key.note(active).await;
        Ok(client)
    }

    async fn register(&mut self, choice: SuiteChoice) -> Result<ClientStatus, Error> {
        let body = serde_json::to_vec(&choice).expect("plain data");
        self.call(Call::put(route::CLIENT_SUITE, body)).await
    }

    async fn upload(&mut self, key: Vec<u8>) -> Result<ClientStatus, Error> {
        let (total, progress) = (key.len() as u64, &mut self.progress);
        let call = Call::put(route::CLIENT_KEY, key).taking(TIME_FOR_A_KEY);
        let sent = |sent| progress(Step::Uploading { sent, total });
        read_status(&self.transport.call(&call, sent).await?)
    }

    /// Takes `&mut`, so that the future is `Send` even if `progress` is not `Sync`.
    async fn call(&mut self, call: Call) -> Result<ClientStatus, Error> {
        let status = read_status(&self.transport.call(&call, |_| ()).await?)?;
        if status.tenant != self.folder.settings.tenant {
            return Err(Error::bad_answer("it names another tenant than the invitation"));
        }
        Ok(status)
    }
}
