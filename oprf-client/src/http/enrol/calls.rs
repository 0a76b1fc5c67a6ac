//! The calls of an enrolment or a change of suite, and the order in which they are saved.
//!
//! The server evaluates a linear request for any enrolled client, but a TFHE one only once it has
//! the key. So a folder turns linear before the server hears of it, and turns TFHE only afterwards:
//! wherever a change is interrupted, the client still works. It turns back if the server has the
//! linear suite off.

use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::wire::{ClientStatus, Code, Enrolment, KeyUpload, SuiteChoice, route};
use oprf_core::service::{ClientId, KeyRing};

use super::{Enroller, Step};
use crate::OprfClient;
use crate::advice::Cause;
use crate::http::client::{listed, read_status};
use crate::http::folder::{ClientSettings, Folder, FolderKey};
use crate::http::transport::Transport;
use crate::http::{Call, Error, ErrorKind, HttpClient, fresh_rng, in_background};

/// An upload may wait twice in the server's queues, and is then verified.
const TIME_FOR_A_KEY: Duration = Duration::from_secs(120);

/// An enrolment under way.
pub(super) struct Enrolling<'a, P> {
    pub(super) asked: &'a Enroller,
    pub(super) folder: Folder,
    pub(super) transport: Transport,
    /// The suite that the client will have afterwards.
    pub(super) suite: Suite,
    pub(super) progress: P,
}

impl<P: FnMut(Step)> Enrolling<'_, P> {
    /// `known` is the client's status, or None if the invitation is needed.
    pub(super) async fn run(
        mut self,
        settings: ClientSettings,
        known: Option<ClientStatus>,
    ) -> Result<HttpClient, Error> {
        // Saved before the invitation is spent, so that a later run recognises it as this folder's.
        self.folder.set_settings(settings).await?;
        let status = match known {
            Some(status) => status,
            None => self.spend_invitation().await.inspect_err(|error| {
                if error.code() == Some(Code::BadInvitation) {
                    self.folder.discard();
                }
            })?,
        };
        let keys = &status.keys;
        let key = self.choose_key(keys)?;
        match self.suite {
            Suite::Tfhe => self.finish_tfhe(key).await?,
            Suite::Linear => self.finish_linear(&status, key).await?,
        }
        if self.folder.is_successor() {
            self.folder.succeed().await?;
        }
        let client = HttpClient::new(self.folder, self.transport, self.asked.prover.clone())?;
        client.active_key.note(keys.active()).await;
        // This fails only after all is saved, so that records under the server's other keys can
        // still be verified.
        let key_id = key.id;
        if keys.state(key_id).is_none() {
            let message = format!(
                "the server lacks this folder's key {key_id}, as after the restoration of an older \
                 backup, so nothing under that key can be evaluated or verified. Restore a backup \
                 that has it, or choose another key"
            );
            let error = Error::new(ErrorKind::UnknownKey, message);
            return Err(error.because(Cause::KeyLost { active: keys.active() }));
        }
        Ok(client)
    }

    fn choose_key(&self, keys: &KeyRing) -> Result<FolderKey, Error> {
        let saved = &self.folder.settings;
        let (id, must_choose) = match (self.asked.key_id, saved.key_id) {
            (Some(asked), _) => (asked, false),
            (None, Some(id)) => (id, saved.must_choose_key),
            // A folder that replaces a lost one cannot know which key that one used.
            (None, None) => (keys.active(), keys.iter().count() > 1),
        };
        if keys.state(id).is_some() {
            return Ok(FolderKey { id, must_choose });
        }
        if self.asked.key_id.is_some() {
            return Err(Error::invalid(format!(
                "unknown key {id}: run this again with one of this tenant's, which are {}",
                listed(keys)
            )));
        }
        if self.folder.is_successor() {
            self.folder.discard();
            let abandoned = ClientId::from(self.folder.signer.public_key());
            let error = Error::invalid(format!(
                "the server at {} lacks this folder's key {id}: it is another server, or was \
                 restored from an older backup. The folder is left as it was. The invitation is \
                 spent, on client {abandoned}, whose keys are deleted. Get an invitation from a \
                 server that has the key, or get another from this one and give the key up",
                self.transport.endpoint,
            ));
            return Err(error.because(Cause::InviterLacksKey { abandoned, active: keys.active() }));
        }
        Ok(FolderKey { id: if must_choose { keys.active() } else { id }, must_choose })
    }

    async fn spend_invitation(&mut self) -> Result<ClientStatus, Error> {
        let (path, choice) = match self.suite {
            Suite::Tfhe => (route::ENROL_TFHE, tfhe_choice(&self.folder.tfhe_key().await?)),
            Suite::Linear => (route::ENROL_LINEAR, SuiteChoice::Linear),
        };
        let invitation = self.asked.invitation.as_ref().expect("an unknown client has one");
        let id = self.transport.signer.public_key().into();
        let body = serde_json::to_vec(&Enrolment::new(invitation, id, choice)).expect("plain data");
        let status = self.call(Call::post(path, body).repeatable()).await?;
        match self.suite {
            // Its steps come with the upload.
            Suite::Tfhe => {}
            Suite::Linear => (self.progress)(Step::Keyless),
        }
        Ok(status)
    }

    async fn finish_tfhe(&mut self, prf_key: FolderKey) -> Result<(), Error> {
        let key = self.folder.tfhe_key().await?;
        // Even if the server knows the key, registering it makes the server check its stored copy.
        let status = self.register(tfhe_choice(&key)).await?;
        if status.evaluation_key != KeyUpload::Ready {
            self.upload(key).await?;
        }
        self.folder.complete(self.suite, prf_key).await
    }

    async fn finish_linear(&mut self, status: &ClientStatus, key: FolderKey) -> Result<(), Error> {
        // Unless the suite was asked for, leave any TFHE key on the server: a copy of this folder
        // may be using it.
        let is_asked = self.asked.suite.is_some() || !self.folder.is_enrolled();
        let earlier = self.folder.suite();
        let is_registered = status.suite.parse() == Ok(self.suite);
        self.folder.complete(self.suite, key).await?;
        let is_news = earlier != self.suite || is_asked && !is_registered;
        if is_news {
            (self.progress)(Step::Keyless);
        }
        // Registering again changes nothing, but shows whether the server still serves the suite.
        if is_news || is_registered {
            let registered = self.register(SuiteChoice::Linear).await;
            if registered.as_ref().is_err_and(|error| error.code() == Some(Code::SuiteOff)) {
                self.folder.complete(earlier, key).await?;
            }
            registered?;
        }
        Ok(())
    }

    async fn register(&mut self, choice: SuiteChoice) -> Result<ClientStatus, Error> {
        let body = serde_json::to_vec(&choice).expect("plain data");
        self.call(Call::put(route::CLIENT_SUITE, body)).await
    }

    async fn upload(&mut self, key: OprfClient) -> Result<ClientStatus, Error> {
        (self.progress)(Step::Proving);
        let prover = self.asked.prover.clone();
        let make = move || key.evaluation_key(&*prover, &mut fresh_rng()).map(|key| key.to_bytes());
        let key = in_background(make).await??;
        let total = key.len() as u64;
        let call = Call::put(route::CLIENT_KEY, key).taking(TIME_FOR_A_KEY);
        let sent = |sent| (self.progress)(Step::Uploading { sent, total });
        read_status(&self.transport.call(&call, sent).await?)
    }

    /// Takes `&mut`, so that the future is `Send` even if `progress` is not `Sync`.
    async fn call(&mut self, call: Call) -> Result<ClientStatus, Error> {
        status_after(&call, &self.transport, &self.folder).await
    }
}

fn tfhe_choice(key: &OprfClient) -> SuiteChoice {
    SuiteChoice::Tfhe { fingerprint: *key.fingerprint().as_bytes() }
}

pub(super) async fn status_after(
    call: &Call,
    transport: &Transport,
    folder: &Folder,
) -> Result<ClientStatus, Error> {
    let status = read_status(&transport.call(call, |_| ()).await?)?;
    if status.tenant != folder.settings.tenant {
        return Err(Error::bad_answer("it names another tenant than the invitation"));
    }
    Ok(status)
}
