//! The calls of an enrolment or a change of suite, and the order in which they are saved.
//!
//! The server evaluates a linear request for any enrolled client, but a TFHE one only once it has
//! the key. So a folder turns linear before the server hears of it, and turns TFHE only afterwards:
//! wherever a change is interrupted, the client still works.

use std::sync::Arc;
use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::wire::{ClientStatus, Code, Enrolment, KeyUpload, SuiteChoice, route};
use oprf_core::service::{ClientId, KeyId, KeyRing};
use oprf_zk::{Ligero, Prover};

use super::{Enroller, Step};
use crate::OprfClient;
use crate::http::client::read_status;
use crate::http::folder::{ClientSettings, Folder};
use crate::http::fresh_rng;
use crate::http::transport::Transport;
use crate::http::{Call, Error, ErrorKind, HttpClient, in_background};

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
        if self.suite == Suite::Linear && known.as_ref().is_some_and(|known| known.suite.is_none())
        {
            self.fall_back()?;
        }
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
        let keys = status.keys.clone();
        let key_id = self.choose_key(&keys)?;
        let prover = self.asked.prover.clone().unwrap_or_else(|| Arc::new(Ligero));
        match self.suite {
            Suite::Tfhe => self.finish_tfhe(status, key_id, prover.clone()).await?,
            _ => self.finish_linear(status, key_id).await?,
        }
        if self.folder.is_successor() {
            self.folder.succeed().await?;
        }
        let client = HttpClient::new(self.folder, self.transport, prover)?;
        client.active_key.note(keys.active()).await;
        // This fails only after all is saved, so that records under the server's other keys can
        // still be verified.
        if keys.state(key_id).is_none() {
            let message = format!(
                "the server lacks this folder's key {key_id}, as after the restoration of an older \
                 backup, so nothing under that key can be evaluated or verified. Restore a backup \
                 that has it. To give it up, run `dmoprf client init --dir DIR --key-id {}`",
                keys.active()
            );
            return Err(Error::new(ErrorKind::UnknownKey, message));
        }
        Ok(client)
    }

    fn choose_key(&self, keys: &KeyRing) -> Result<KeyId, Error> {
        let id = self.asked.key_id.or(self.folder.settings.key_id).unwrap_or(keys.active());
        if keys.state(id).is_some() {
            return Ok(id);
        }
        if self.asked.key_id.is_some() {
            let listed: Vec<_> = keys.iter().map(|(id, state)| format!("{id} ({state})")).collect();
            return Err(Error::invalid(format!(
                "unknown key {id}: run this again with one of this tenant's, which are {}",
                listed.join(", ")
            )));
        }
        if self.folder.is_successor() {
            self.folder.discard();
            return Err(Error::invalid(format!(
                "the server at {} lacks this folder's key {id}: it is another server, or was \
                 restored from an older backup. The folder is left as it was. The invitation is \
                 spent, on a client whose keys are deleted: `dmoprf server revoke --dir DIR {}` \
                 marks it so. Get an invitation from a server that has the key. To give the key \
                 up, get another from this one and add `--key-id {}`",
                self.transport.endpoint,
                ClientId::from(self.folder.signer.public_key()),
                keys.active()
            )));
        }
        Ok(id)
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

    /// Takes the TFHE suite, since the server has no linear one. Fails if the linear suite was
    /// asked for or is in use.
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

    async fn finish_tfhe(
        &mut self,
        mut status: ClientStatus,
        key_id: KeyId,
        prover: Arc<dyn Prover>,
    ) -> Result<(), Error> {
        let key = self.folder.tfhe_key().await?;
        // The server may report a key as ready from its cache. Registering the key again makes it
        // check the stored copy.
        let may_be_damaged = status.suite.is_some() && status.evaluation_key == KeyUpload::Ready;
        if !self.is_registered(&status) || may_be_damaged {
            let fingerprint = *key.fingerprint().as_bytes();
            status = self.register(SuiteChoice::Tfhe { fingerprint }).await?;
        }
        if status.evaluation_key != KeyUpload::Ready {
            self.upload(key, prover).await?;
        }
        self.folder.complete(self.suite, key_id).await
    }

    async fn finish_linear(&mut self, status: ClientStatus, key_id: KeyId) -> Result<(), Error> {
        // Unless the suite was asked for, leave any TFHE key on the server: a copy of this folder
        // may be using it.
        let is_asked = self.asked.suite.is_some() || !self.folder.is_enrolled();
        let is_change = self.folder.suite() != self.suite;
        self.folder.complete(self.suite, key_id).await?;
        if is_change || is_asked && !self.is_registered(&status) {
            (self.progress)(Step::Keyless);
            self.register(SuiteChoice::Linear).await?;
        }
        Ok(())
    }

    /// A server that names no suite has only one.
    fn is_registered(&self, status: &ClientStatus) -> bool {
        status.suite.as_ref().is_none_or(|name| name.parse() == Ok(self.suite))
    }

    async fn register(&mut self, choice: SuiteChoice) -> Result<ClientStatus, Error> {
        let body = serde_json::to_vec(&choice).expect("plain data");
        self.call(Call::put(route::CLIENT_SUITE, body)).await
    }

    async fn upload(
        &mut self,
        key: OprfClient,
        prover: Arc<dyn Prover>,
    ) -> Result<ClientStatus, Error> {
        (self.progress)(Step::Proving);
        let make = move || key.evaluation_key(&*prover, &mut fresh_rng()).map(|key| key.to_bytes());
        let key = in_background(make).await??;
        let (total, progress) = (key.len() as u64, &mut self.progress);
        let call = Call::put(route::CLIENT_KEY, key).taking(TIME_FOR_A_KEY);
        let sent = |sent| progress(Step::Uploading { sent, total });
        read_status(&self.transport.call(&call, sent).await?)
    }

    /// Takes `&mut`, so that the future is `Send` even if `progress` is not `Sync`.
    async fn call(&mut self, call: Call) -> Result<ClientStatus, Error> {
        status_after(&call, &self.transport, &self.folder).await
    }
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
