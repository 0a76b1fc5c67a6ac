//! Making a client and enrolling it.

mod calls;
mod renewal;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use oprf_core::Suite;
use oprf_core::service::{Invitation, KeyId};
use oprf_zk::{Ligero, Prover};

use self::calls::Enrolling;
use super::endpoint::{Endpoint, refuse_plain_http};
use super::folder::{self, ClientSettings, Folder};
use super::transport::Transport;
use super::{Error, HttpClient, in_background};

/// Makes a client's keys, saves them, and then enrols with a server.
///
/// On a folder that has a client, it keeps the keys and does whatever is left: it finishes an
/// interrupted enrolment, changes the suite, sends the evaluation key again if the server wants it,
/// or notes a new URL.
///
/// A client that was revoked, that its server does not know, or whose server has a new identity
/// takes a new [`invitation`](Self::invitation) in place. It gets new keys and keeps its key id.
#[derive(Clone)]
pub struct Enroller {
    dir: PathBuf,
    server: Option<String>,
    invitation: Option<Invitation>,
    ca_certificates: Option<String>,
    suite: Option<Suite>,
    key_id: Option<KeyId>,
    force: bool,
    allow_http: bool,
    prover: Arc<dyn Prover>,
}

/// What an enrolment is doing. One with nothing to do reports no step.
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
            key_id: None,
            force: false,
            allow_http: false,
            prover: Arc::new(Ligero),
        }
    }

    /// The server's URL. A new client needs it.
    #[must_use]
    pub fn server(self, url: impl Into<String>) -> Self {
        Self { server: Some(url.into()), ..self }
    }

    /// Lets a new [`server`](Self::server) be another machine by `http://`. The network can then
    /// read each tag. The URL that a folder has saved needs no leave.
    #[must_use]
    pub fn allow_http(self) -> Self {
        Self { allow_http: true, ..self }
    }

    /// The invitation, which also pins the server. A new client needs it. One that the folder has
    /// spent changes nothing.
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
    /// Without this, an existing client keeps its suite. A new one takes [`Suite::Linear`].
    #[must_use]
    pub fn suite(self, suite: Suite) -> Self {
        Self { suite: Some(suite), ..self }
    }

    /// The PRF key that [`HttpClient::key_id`] gives from now on. A change needs no invitation.
    ///
    /// Without this, an existing client keeps its key, and a new one takes the server's only key.
    /// If the server has had several, a new client has none: it serves passwords, whose records name
    /// their keys, but each evaluation must name one.
    #[must_use]
    pub fn key_id(self, key_id: KeyId) -> Self {
        Self { key_id: Some(key_id), ..self }
    }

    /// Takes a new invitation even if the folder's client still works, or if the invitation is
    /// from an identity that the folder has left.
    #[must_use]
    pub fn force(self) -> Self {
        Self { force: true, ..self }
    }

    /// Proves the key, and the returned client's requests, with `prover` in place of
    /// [`Ligero`]. It must cover the client's [`suite`](Self::suite).
    #[must_use]
    pub fn prover(self, prover: impl Prover + 'static) -> Self {
        Self { prover: Arc::new(prover), ..self }
    }

    /// Enrols, telling `progress` of each step.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::UnknownKey`](super::ErrorKind::UnknownKey) if the server lacks the folder's
    /// key. A failure never loses a key, and spends the invitation only if its message says so: fix
    /// the cause and call this again.
    pub async fn enrol(mut self, progress: impl FnMut(Step)) -> Result<HttpClient, Error> {
        let _turn = folder::lock(&self.dir).await?;
        let saved = Folder::read(&self.dir)?;
        if let Some(url) = self.server.as_ref().filter(|_| !self.allow_http) {
            refuse_plain_http(url, saved.as_ref().map(|folder| &*folder.settings.server))?;
        }
        let (folder, known) = match saved {
            Some(saved) => self.client_to_enrol(saved).await?,
            None => (self.create_folder().await?, None),
        };
        let settings = self.settings_from(&folder.settings);
        let transport = self.transport(&folder)?;
        let suite = self.suite.unwrap_or(folder.suite());
        Enrolling { asked: &self, folder, transport, suite, progress }.run(settings, known).await
    }

    async fn create_folder(&self) -> Result<Folder, Error> {
        let (Some(server), Some(invitation)) = (&self.server, &self.invitation) else {
            return Err(Error::invalid(format!(
                "{} holds no client yet: give the server's URL and an invitation",
                self.dir.display()
            )));
        };
        let settings = ClientSettings {
            server: server.clone(),
            ca_certificates: self.ca_certificates.clone(),
            identity: invitation.server(),
            tenant: invitation.tenant().clone(),
            invitation: invitation.signer().public_key(),
            key_id: None,
            must_choose_key: false,
        };
        self.endpoint(&settings)?;
        let dir = self.dir.clone();
        let suite = self.suite.unwrap_or(Suite::Linear);
        in_background(move || Folder::create(dir, settings, suite)).await?
    }

    fn endpoint(&self, settings: &ClientSettings) -> Result<Endpoint, Error> {
        let endpoint = Endpoint::new(&settings.server, settings.ca_certificates.as_deref())?;
        if self.ca_certificates.is_some() && !endpoint.is_encrypted() {
            return Err(Error::invalid(
                "certificates were given, but an http:// URL has no TLS: write https://",
            ));
        }
        Ok(endpoint)
    }

    /// Signs as the folder's client, and believes only the identity that it pinned.
    fn transport(&self, folder: &Folder) -> Result<Transport, Error> {
        let endpoint = self.endpoint(&self.settings_from(&folder.settings))?;
        Ok(Transport::new(endpoint, folder.settings.identity, folder.signer.clone()))
    }

    /// The saved settings, with what this enrolment may change.
    fn settings_from(&self, saved: &ClientSettings) -> ClientSettings {
        let mut settings = saved.clone();
        if let Some(invitation) = &self.invitation {
            settings.invitation = invitation.signer().public_key();
        }
        settings.server = self.server.clone().unwrap_or(settings.server);
        settings.ca_certificates = self.ca_certificates.clone().or(settings.ca_certificates);
        settings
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
