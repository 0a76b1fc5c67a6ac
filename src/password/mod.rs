//! `dmoprf password`: makes, checks and migrates password records.

mod advice;
mod grant;
mod hardener;
mod in_place;
mod meter;
mod report;
mod rewrap;
mod table;
mod unwrap;
mod verify;
mod wrap;

use std::io::{self, IsTerminal, Write};

use anyhow::anyhow;
use clap::{Args, Subcommand};
use oprf_client::password::{Costs, Error, Passwords};

use crate::client::{self, ClientArgs};
use crate::failure::{Failure, Outcome};
use crate::runtime::block_on;
use crate::secret::SecretArgs;

#[derive(Debug, Subcommand)]
pub(crate) enum PasswordCommand {
    /// Print a record for a password, to store in place of its hash
    ///
    /// The password comes from a prompt, or from standard input without its final line ending. An
    /// empty one is refused.
    Hash(HashArgs),
    /// Check a password against a record, or against a hash that is not wrapped yet
    ///
    /// The exit status is 0 for a match, 1 for a wrong password, 2 for a bad record, 3 when
    /// throttled, and 4 for an unknown key or an outage. After a match, if the record is out of
    /// date, its replacement is printed: store that in its place. Otherwise nothing is.
    Verify(verify::VerifyArgs),
    /// Turn a table of password hashes into one of records, without the passwords
    ///
    /// It changes a live table with --in-place, or writes a new file. Only the hashes change. A row
    /// that cannot be wrapped is reported and stays as it is, and the exit status is then 2. After
    /// an interruption, the same command resumes.
    ///
    /// The formats: Argon2 and bcrypt; PBKDF2 and scrypt from Django, Werkzeug, passlib, Spring and
    /// PHC strings; Django's and passlib's bcrypt-sha256; crypt's $1$, $apr1$, $5$, $6$ and $y$;
    /// phpass, WordPress and Drupal; ASP.NET Identity; and the labelled MD5, SHA and PBKDF2 of
    /// Django, LDAP, htpasswd and Dovecot. --format names those that have no label. For any other,
    /// see docs/guide/other-hashes.md.
    Wrap(wrap::WrapArgs),
    /// Move a table of records to the active PRF key, without the passwords
    ///
    /// Each record keeps its length, and no longer needs its old key. Through the service that takes
    /// a grant from `server grant`. A record of format 1 or 2 only gains a layer under the active
    /// key, up to 8 in all, and needs its earlier keys until its user logs in.
    ///
    /// Records under the active key are passed over. A row that cannot be rewrapped is reported and
    /// stays as it is, and the exit status is then 2. After an interruption, the same command
    /// resumes, with a new grant if need be.
    Rewrap(rewrap::RewrapArgs),
    /// Turn a table of records back into ordinary hashes, which need no server
    ///
    /// A wrapped hash comes back as its own library spelled it, and any other record as an Argon2id
    /// hash. Whoever gets the output can guess the passwords offline. Through the service this takes
    /// a grant from `server grant`.
    ///
    /// A row that cannot be unwrapped, such as a record of format 1 or 2, is reported and stays as
    /// it is, and the exit status is then 2. After an interruption, the same command resumes, with a
    /// new grant if need be.
    Unwrap(unwrap::UnwrapArgs),
}

#[derive(Debug, Args)]
pub(crate) struct HashArgs {
    #[command(flatten)]
    client: ClientArgs,
    #[command(flatten)]
    secret: SecretArgs,
    #[command(flatten)]
    costs: CostArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Argon2id costs of a new record")]
pub(crate) struct CostArgs {
    /// Memory in KiB [default: 19456]
    #[arg(long, env = "DMOPRF_MEMORY", value_name = "KIB")]
    memory: Option<u32>,
    /// Passes over the memory [default: 2]
    #[arg(long, env = "DMOPRF_PASSES", value_name = "N")]
    passes: Option<u32>,
    /// Lanes, which is Argon2's degree of parallelism [default: 1]
    #[arg(long, env = "DMOPRF_LANES", value_name = "N")]
    lanes: Option<u32>,
}

pub(crate) fn run(command: PasswordCommand) -> Outcome {
    block_on(async {
        match command {
            PasswordCommand::Hash(args) => hash(&args).await,
            PasswordCommand::Verify(args) => verify::run(&args).await,
            PasswordCommand::Wrap(args) => wrap::run(&args).await,
            PasswordCommand::Rewrap(args) => rewrap::run(&args).await,
            PasswordCommand::Unwrap(args) => unwrap::run(&args).await,
        }
    })
}

async fn hash(args: &HashArgs) -> Outcome {
    let passwords = args.open()?;
    let password = args.secret.read("Password")?;
    // A typing error that nobody saw would lock the user out.
    if io::stdin().is_terminal() && args.secret.read("Again")? != password {
        return Err(Failure::bad_input(anyhow!("the two passwords differ; try again")));
    }
    let record = passwords.hash(&password).await.map_err(failure)?;
    Ok(writeln!(io::stdout(), "{record}")?)
}

impl CostArgs {
    pub(crate) fn chosen(&self) -> Outcome<Option<Costs>> {
        let (CostArgs { memory, passes, lanes }, default) = (self, Costs::default());
        let costs = Costs::new(
            memory.unwrap_or(default.memory_kib()),
            passes.unwrap_or(default.passes()),
            lanes.unwrap_or(default.lanes()),
        )
        .map_err(Failure::bad_input)?;
        Ok(memory.or(*passes).or(*lanes).map(|_| costs))
    }
}

impl HashArgs {
    fn open(&self) -> Outcome<Passwords> {
        let costs = self.costs.chosen()?;
        let passwords = Passwords::new(self.client.open()?);
        Ok(match costs {
            Some(costs) => passwords.with_costs(costs),
            None => passwords,
        })
    }
}

/// Gives an error its exit status.
pub(crate) fn failure(error: Error) -> Failure {
    match error {
        Error::WrongPassword => Failure::wrong_password(error),
        Error::PasswordTooLong | Error::PasswordEmpty | Error::BadRecord(_) => {
            Failure::bad_input(error)
        }
        Error::KeyPending => {
            Failure::bad_input(anyhow!("{error}. `dmoprf server backup` does that"))
        }
        Error::GrantNeeded(error) | Error::BadGrant(error) => {
            let error = error.with_advice();
            Failure::bad_input(anyhow!("{error}. Give it by --grant FILE, or pipe it to --grant -"))
        }
        Error::UnknownKey(error)
        | Error::Throttled(error)
        | Error::Unavailable(error)
        | Error::Service(error) => client::failure(error),
        _ => error.into(),
    }
}
