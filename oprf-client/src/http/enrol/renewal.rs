//! Whether a folder's client goes on, or a successor takes a new invitation in its place.
//!
//! An answer from the network never changes the pinned identity: only an invitation does. The
//! successor is saved before it spends the invitation, and replaces the client only once it is
//! enrolled.

use std::time::Duration;

use oprf_core::Suite;
use oprf_core::service::wire::{ClientStatus, Code, KeyUpload, route};
use oprf_core::service::{ClientId, ServerIdentity};

use super::Enroller;
use super::calls::status_after;
use crate::advice::Cause;
use crate::http::folder::{ClientSettings, Folder, history};
use crate::http::{Call, Error, HttpClient, in_background};

/// Short, since the server at an abandoned URL may never answer.
const TIME_FOR_THE_OLD_URL: Duration = Duration::from_secs(10);

/// A client with its status, or with None if it has yet to spend the invitation.
type Candidate = (Folder, Option<ClientStatus>);

impl Enroller {
    pub(super) async fn client_to_enrol(&mut self, saved: Folder) -> Result<Candidate, Error> {
        let Some(inviter) = self.new_inviter(&saved.settings)? else {
            return self.without_new_invitation(saved).await;
        };
        if self.force {
            return self.successor(&saved, inviter).await;
        }
        let answer = self.ask(&saved).await;
        if inviter != saved.settings.identity {
            if answer.is_ok() || self.works_at_its_old_url(&saved).await {
                return Err(self.taken("a client of another server, which still works").followed_by(
                    "If the server was rekeyed, what answers is an old replica or an impostor: stop \
                     it, and force the change",
                ));
            }
            return self.successor(&saved, inviter).await;
        }
        match answer {
            Ok(status) if works(&saved, &status) => {
                Err(self.taken("a client that is already enrolled"))
            }
            Ok(status) => Ok((saved, Some(status))),
            Err(error) => match error.code() {
                Some(Code::UnknownClient) if !saved.is_enrolled() => Ok((saved, None)),
                // If the server was restored from a backup without this client, it may have
                // forgotten a revocation too. So the old keys are never enrolled again.
                Some(Code::UnknownClient | Code::Revoked) => self.successor(&saved, inviter).await,
                _ => Err(error),
            },
        }
    }

    /// The server of the invitation, unless there is none or the folder has had it before.
    fn new_inviter(&mut self, saved: &ClientSettings) -> Result<Option<ServerIdentity>, Error> {
        let Some(invitation) = &self.invitation else { return Ok(None) };
        if *invitation.tenant() != saved.tenant {
            return Err(Error::invalid(format!(
                "{} holds a client of another server or tenant: its tenant is {}, and the \
                 invitation's is {}. The folder is left as it was, and the invitation is unused: \
                 choose another folder",
                self.dir.display(),
                saved.tenant,
                invitation.tenant()
            )));
        }
        let inviter = invitation.server();
        let public_key = invitation.signer().public_key();
        if (inviter, public_key) == (saved.identity, saved.invitation) {
            return Ok(None);
        }
        let earlier = history::read(&self.dir)?;
        if earlier.iter().any(|entry| entry.invitation == public_key) {
            self.invitation = None;
            return Ok(None);
        }
        let was_left = |entry: &history::Entry| entry.identity == inviter;
        if inviter != saved.identity && earlier.iter().any(was_left) && !self.force {
            let error = Error::invalid(format!(
                "the invitation is from an identity that {} has left, and that may have leaked. \
                 The folder is left as it was, and the invitation is unused: get one from the \
                 server as it is now, or force the way back",
                self.dir.display()
            ));
            return Err(error.because(Cause::NeedsForce));
        }
        Ok(Some(inviter))
    }

    async fn without_new_invitation(&mut self, saved: Folder) -> Result<Candidate, Error> {
        let answer = self.ask(&saved).await;
        let waiting = saved.successor();
        // The identity that the folder was leaving may have leaked, so its answer settles nothing.
        let is_leaving = |next: &Folder| next.settings.identity != saved.settings.identity;
        let error = match answer {
            Ok(_) if waiting.as_ref().is_ok_and(|next| next.as_ref().is_some_and(is_leaving)) => {
                Error::invalid(format!(
                    "{} was moving to a new server identity, but the old one still answers. Stop \
                     that server, and enrol again with its invitation. To stay, delete \
                     next-client.json",
                    self.dir.display()
                ))
            }
            Ok(status) => return Ok((saved, Some(status))),
            Err(error) => error,
        };
        if let Some(next) = waiting?
            && let Ok(status) = self.ask(&next).await
        {
            // The invitation in hand is the old client's. The successor has already spent its own.
            self.invitation = None;
            return Ok((next, Some(status)));
        }
        match error.code() {
            Some(Code::UnknownClient) if self.invitation.is_some() => Ok((saved, None)),
            _ => Err(error),
        }
    }

    async fn successor(&self, saved: &Folder, inviter: ServerIdentity) -> Result<Candidate, Error> {
        let settings = ClientSettings { identity: inviter, ..self.settings_from(&saved.settings) };
        if let Some(next) = saved.successor()?.filter(|next| next.settings.identity == inviter) {
            let is_repeat = next.settings.invitation == settings.invitation;
            match self.ask(&next).await {
                Ok(status) if is_repeat => return Ok((next, Some(status))),
                // Its keys may have leaked with the folder, so it must not be forgotten while it works.
                Ok(_) => {
                    let client = ClientId::from(next.signer.public_key());
                    let error = Error::invalid(format!(
                        "an earlier invitation enrolled client {client} for {}, and that run did \
                         not finish. This invitation is unused. Revoke that client, and try again",
                        self.dir.display()
                    ));
                    return Err(error.because(Cause::UnfinishedSuccessor(client)));
                }
                Err(error) => match error.code() {
                    Some(Code::UnknownClient) if is_repeat => return Ok((next, None)),
                    // Its keys are of no use, and may have leaked with the folder.
                    Some(Code::UnknownClient | Code::Revoked) => {}
                    _ => return Err(error),
                },
            }
        }
        self.endpoint(&settings)?;
        let dir = self.dir.clone();
        let suite = self.suite.unwrap_or(saved.suite());
        let next = in_background(move || Folder::create_successor(dir, settings, suite)).await?;
        Ok((next.map_err(|error| error.followed_by("The invitation is unused"))?, None))
    }

    async fn ask(&self, folder: &Folder) -> Result<ClientStatus, Error> {
        status_after(&Call::get(route::CLIENT), &self.transport(folder)?, folder).await
    }

    /// Asked so that another server's invitation, given by mistake, is refused before it is spent.
    async fn works_at_its_old_url(&self, saved: &Folder) -> bool {
        if self.server.as_ref().is_none_or(|url| *url == saved.settings.server) {
            return false;
        }
        let Ok(client) = HttpClient::open(&self.dir) else { return false };
        client.with_timeout(TIME_FOR_THE_OLD_URL).call(Call::get(route::CLIENT)).await.is_ok()
    }

    fn taken(&self, by: &str) -> Error {
        Error::invalid(format!(
            "{} holds {by}, and is left as it was. The invitation is unused: choose another \
             folder, or force this client's replacement",
            self.dir.display()
        ))
        .because(Cause::NeedsForce)
    }
}

fn works(folder: &Folder, status: &ClientStatus) -> bool {
    let is_served = match folder.suite() {
        Suite::Tfhe => status.evaluation_key == KeyUpload::Ready,
        Suite::Linear => true,
    };
    folder.is_enrolled() && is_served
}
