//! Making a client and enrolling it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use oprf_core::service::Invitation;
use oprf_core::service::wire::{ClientStatus, Enrolment, KeyUpload, Signer, route};
use oprf_zk::{Ligero, Prover};

use super::client::{in_background, read_status};
use super::endpoint::Endpoint;
use super::folder::{Folder, Settings};
use super::transport::Transport;
use super::{Call, Error, HttpClient};
use crate::OprfClient;

/// An upload may wait twice in the server's queues, and is then verified.
const TIME_FOR_A_KEY: Duration = Duration::from_secs(120);

/// Makes a client's keys, saves them, and then enrols with a server.
///
/// On a folder that has a client, it keeps the keys and does whatever is left: it finishes an
/// interrupted enrolment, sends the key again if the server wants it, or notes a new URL.
pub struct Enroller {
    dir: PathBuf,
    server: Option<String>,
    invitation: Option<Invitation>,
    ca_certificates: Option<String>,
    prover: Arc<dyn Prover>,
}

/// What an enrolment is doing.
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
}

impl Enroller {
    /// For the client in `dir`, which is made if need be.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let prover = Arc::new(Ligero);
        Self { dir: dir.into(), server: None, invitation: None, ca_certificates: None, prover }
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

    /// Proves the key, and the returned client's requests, with `prover` in place of [`Ligero`].
    #[must_use]
    pub fn prover(self, prover: impl Prover + 'static) -> Self {
        Self { prover: Arc::new(prover), ..self }
    }

    /// Enrols, telling `progress` of each step.
    ///
    /// # Errors
    ///
    /// No failure loses a key or an invitation: mend the cause and call this again.
    pub async fn enrol(self, mut progress: impl FnMut(Step)) -> Result<HttpClient, Error> {
        let mut folder = match Folder::read(&self.dir)? {
            Some(folder) => folder,
            None => self.create_folder().await?,
        };
        let mut settings = self.settings_from(&folder.settings)?;
        let endpoint = self.endpoint(&settings)?;
        let transport = Transport::new(endpoint, settings.identity, folder.signer.clone());
        let oprf = Arc::new(folder.oprf.clone());

        let mut status = self.introduce(&transport, &oprf).await?;
        if status.tenant != settings.tenant {
            return Err(Error::bad_answer("it names another tenant than the invitation"));
        }
        if status.evaluation_key != KeyUpload::Ready {
            // The invitation may have been spent just now, and a later run must know it as ours.
            folder.update(&self.dir, &settings)?;
            status = self.upload(&transport, &oprf, &mut progress).await?;
        } else if settings.key_id.is_some() && settings.invitation != folder.settings.invitation {
            return Err(self.taken("a client that is already enrolled"));
        }

        let key_id = *settings.key_id.get_or_insert(status.keys.active());
        folder.update(&self.dir, &settings)?;
        Ok(HttpClient {
            transport,
            oprf,
            prover: self.prover,
            settings: Arc::new(settings),
            key_id,
        })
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
        let dir = self.dir.clone();
        in_background(move || {
            let rng = &mut rand::rng();
            let folder = Folder { settings, signer: Signer::new(rng), oprf: OprfClient::new(rng) };
            folder.create(&dir).map(|()| folder)
        })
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

    /// Spends the invitation, unless the server already knows this client.
    async fn introduce(
        &self,
        transport: &Transport,
        oprf: &OprfClient,
    ) -> Result<ClientStatus, Error> {
        let call = match &self.invitation {
            None => Call::get(route::CLIENT),
            Some(invitation) => {
                let id = transport.signer.public_key().into();
                let enrolment = Enrolment::new(invitation, id, *oprf.fingerprint().as_bytes());
                let body = serde_json::to_vec(&enrolment).expect("plain data");
                Call::post(route::ENROL, body).repeatable()
            }
        };
        read_status(&transport.call(&call, |_| ()).await?)
    }

    async fn upload(
        &self,
        transport: &Transport,
        oprf: &Arc<OprfClient>,
        progress: &mut impl FnMut(Step),
    ) -> Result<ClientStatus, Error> {
        progress(Step::Proving);
        let (oprf, prover) = (oprf.clone(), self.prover.clone());
        let make =
            move || oprf.evaluation_key(&*prover, &mut rand::rng()).map(|key| key.to_bytes());
        let key = in_background(make).await??;
        let total = key.len() as u64;
        let call = Call::put(route::CLIENT_KEY, key).taking(TIME_FOR_A_KEY);
        read_status(&transport.call(&call, |sent| progress(Step::Uploading { sent, total })).await?)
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
        let Self { dir, server, .. } = self;
        f.debug_struct("Enroller").field("dir", dir).field("server", server).finish_non_exhaustive()
    }
}
