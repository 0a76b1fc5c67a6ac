//! The faults that a `dmoprf` command can mend, each with the advice for a user who has it at hand.

use oprf_core::service::{ClientId, KeyId};
#[cfg(feature = "password")]
use oprf_core::service::{Right, Tenant};

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("`dmoprf client init` does that")]
    NoClient,
    #[error("To do so, run `dmoprf client init` again")]
    UnfinishedEnrolment,
    #[error("`dmoprf client init --key-id` chooses that key")]
    DamagedFolder,
    #[error("Give it to `dmoprf client init --server`")]
    Redirect,
    #[error("`dmoprf client init --ca-cert` takes it as a PEM file")]
    Certificate,
    #[error(
        "After `dmoprf server rekey`, get that from `dmoprf server invite`, give it to \
         `dmoprf client init --dir DIR --invite -`, and restart the programs that use the folder"
    )]
    OtherIdentity,
    #[error("For that, add `--allow-http`, or `allow_http` in Python and `allowHttp` in Node")]
    PlainHttp,
    #[error(
        "`dmoprf client init --dir DIR --key-id ID` chooses for the folder, and `--key-id` on \
         `dmoprf client eval` for one call"
    )]
    KeyNotChosen,
    #[error(
        "`dmoprf client init --dir DIR --suite NAME` changes a client's suite. That takes no new \
         invitation, and alters no output"
    )]
    SuiteOff,
    #[error("For that, add `--unverified`, or `unverified` in Python and Node")]
    NoProofs,
    #[error("`dmoprf client init --dir DIR --suite linear` does that, and alters no output")]
    NeedsLinear,
    #[error("For that, add `--force` to `dmoprf client init`")]
    NeedsForce,
    #[error("To give it up, run `dmoprf client init --dir DIR --key-id {active}`")]
    KeyLost { active: KeyId },
    #[error(
        "`dmoprf server revoke --dir DIR {abandoned}` revokes that client. To give the key up, add \
         `--key-id {active}`"
    )]
    InviterLacksKey { abandoned: ClientId, active: KeyId },
    #[error("`dmoprf server revoke --dir DIR {0}` revokes it")]
    UnfinishedSuccessor(ClientId),
    #[cfg(feature = "password")]
    #[error("Beside the key, `dmoprf server grant --dir DIR --tenant {0} {1}` prints one")]
    Grant(Tenant, Right),
}
