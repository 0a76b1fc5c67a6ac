//! Failures of the command, sorted by exit status.

use std::process::ExitCode;

/// What every subcommand returns.
pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// An error with the exit status that scripts rely on. `?` gives status 4.
#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    error: anyhow::Error,
}

#[derive(Clone, Copy, Debug)]
enum Status {
    WrongPassword = 1,
    BadInput = 2,
    Throttled = 3,
    Other = 4,
}

/// Each exit status, as the man page explains it.
pub(crate) const STATUS_MEANINGS: [(u8, &str); 5] = [
    (0, "Success. For `password verify`, the password matches."),
    (Status::WrongPassword as u8, "A wrong password, and nothing else."),
    (Status::BadInput as u8, "A bad argument or input, such as a damaged record or row."),
    (Status::Throttled as u8, "Throttled: a rate limit is used up, and waiting will help."),
    (Status::Other as u8, "Any other failure, such as an unreachable server or an unknown key."),
];

impl Failure {
    /// The server answered, and the password does not match. Nothing else has this status.
    pub(crate) fn wrong_password(error: impl Into<anyhow::Error>) -> Self {
        Self { status: Status::WrongPassword, error: error.into() }
    }

    /// The user's arguments or input are at fault.
    pub(crate) fn bad_input(error: impl Into<anyhow::Error>) -> Self {
        Self { status: Status::BadInput, error: error.into() }
    }

    /// A rate is used up, and waiting will help.
    pub(crate) fn throttled(error: impl Into<anyhow::Error>) -> Self {
        Self { status: Status::Throttled, error: error.into() }
    }

    /// Prints the error with its causes, and gives the exit status.
    pub(crate) fn report(&self) -> ExitCode {
        eprintln!("error: {:#}", self.error);
        ExitCode::from(self.status as u8)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { status: Status::Other, error: error.into() }
    }
}
