//! What the HTTP service adds to an [`Error`]: its signed refusals, and advice.

use std::time::Duration;

use oprf_core::service::wire::{Code, Problem};

use super::{Error, ErrorKind};
use crate::advice::Cause;

impl Error {
    /// The same error, with the `dmoprf` commands that mend it, if any do, added to its message.
    #[must_use]
    pub fn with_advice(mut self) -> Self {
        match self.cause.take() {
            Some(cause) => self.followed_by(&cause.to_string()),
            None => self,
        }
    }

    pub(super) fn code(&self) -> Option<Code> {
        self.code
    }

    pub(super) fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub(super) fn followed_by(self, sentence: &str) -> Self {
        Self { message: format!("{}. {sentence}", self.message), ..self }
    }

    /// For a route that came with record format 3.
    #[cfg(feature = "password")]
    pub(super) fn or_old_server(self) -> Self {
        if self.code != Some(Code::UnknownRoute) {
            return self;
        }
        let message = "the server lacks the routes for record format 3: upgrade the server. If it \
                       is up to date, check its URL";
        Self { message: message.into(), ..self }
    }

    /// The server signed something that this version cannot use.
    pub(crate) fn bad_answer(cause: impl std::fmt::Display) -> Self {
        Self::new(ErrorKind::Refused, format!("the server's answer is unusable: {cause}"))
    }

    pub(super) fn from_problem(problem: Problem) -> Self {
        let kind = match problem.code {
            Code::UnknownKey | Code::RetiredKey => ErrorKind::UnknownKey,
            Code::Throttled => ErrorKind::Throttled,
            Code::LifetimeCap => ErrorKind::LifetimeCap,
            Code::BatchExceedsRate => ErrorKind::BatchExceedsRate,
            Code::Busy | Code::Unavailable | Code::Internal | Code::TooSlow => {
                ErrorKind::Unavailable
            }
            Code::UnknownClient
            | Code::Revoked
            | Code::BadInvitation
            | Code::KeyNeeded
            | Code::WrongSuite => ErrorKind::NotEnrolled,
            Code::BadGrant => ErrorKind::BadGrant,
            _ => ErrorKind::Refused,
        };
        // The text goes to terminals and logs, so it is cut short and stripped of control characters.
        let message: String =
            problem.message.chars().filter(|c| !c.is_control()).take(1000).collect();
        let retry_after = problem.retry_after.map(Duration::from_secs);
        let cause = (problem.code == Code::SuiteOff).then_some(Cause::SuiteOff);
        Self { retry_after, code: Some(problem.code), cause, ..Self::new(kind, message) }
    }
}
