//! [`Passwords`] in strings, for callers in other languages.
//!
//! All that those callers must do alike is here: reading arguments, their limits, and the class and
//! advice of each error. A binding only checks its language's types, and waits.
//!
//! Each call owns its arguments, so its future can go straight to a runtime.

mod custom;
mod error;
mod evaluate;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use oprf_core::{MAX_BATCH, MAX_INPUT_LEN};
use zeroize::Zeroizing;

pub use self::custom::{custom_hash, custom_parts};
pub use self::error::{Class, Error};
pub use self::evaluate::{EvaluateOptions, Evaluated};
use super::{
    Apart, Costs, ExistingHash, FormatError, HashFormat, NotUnwrapped, Passwords, Record,
    RecordForm, Stored,
};
use crate::http::{self, Enroller, HttpClient};

/// A password or a user's name. It is wiped on drop.
pub struct Secret(Zeroizing<Vec<u8>>);

/// A record, an existing hash, an invitation or a grant. It is wiped on drop.
pub type Text = Zeroizing<String>;

/// The settings of [`Passwords`]. What is `None` keeps its default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Argon2id's memory in KiB, passes and lanes.
    pub costs: Option<(u32, u32, u32)>,
    /// How long to wait for each answer.
    pub timeout: Option<Duration>,
    /// The least number of evaluations in a check.
    pub min_layers: Option<usize>,
    /// Whether to refuse a hash that is not wrapped yet.
    pub records_only: bool,
    /// Whether to hold failed checks, as for [`Passwords::with_hold_failures`].
    pub hold_failures: Option<bool>,
}

/// An enrolled client. Clones share everything.
#[derive(Clone, Debug)]
pub struct Client {
    passwords: Passwords,
    http: HttpClient,
    format: Option<HashFormat>,
}

/// The password was right.
pub struct Verified {
    /// The record to store in place of what was checked, if that is out of date.
    pub replacement: Option<String>,
    /// Why there is no replacement, or no ordinary one. The login stands.
    pub replacement_error: Option<Error>,
    /// As [`Verified::sent_receipt`](super::Verified::sent_receipt).
    pub sent_receipt: bool,
}

/// What [`Client::rewrap`] made of a record.
pub struct Rewrapped {
    /// The record to store. Unless it moved or gained a layer, it is the text that was given.
    pub record: String,
    /// `moved`, `layered`, `already_there`, `full`, `may_be_exposed` or `key_retired`.
    pub outcome: &'static str,
    /// Whether that record names any key but the active one.
    pub needs_old_key: bool,
}

/// What [`Client::unwrap`] made of a record.
pub struct Unwrapped {
    /// The hash to store, if the record gave it back.
    pub hash: Option<String>,
    /// `unwrapped`, `older_format`, `may_be_exposed` or `key_retired`.
    pub outcome: &'static str,
}

/// Makes a client in `folder`, or finishes making it. `ca_certificates` is PEM text to trust in
/// place of the system's. `allow_http` is as for [`Enroller::allow_http`].
pub async fn enrol(
    folder: PathBuf,
    server: String,
    invitation: Text,
    ca_certificates: Option<String>,
    allow_http: bool,
) -> Result<(), Error> {
    let invitation = invitation.parse().map_err(http::Error::from)?;
    let mut enroller = Enroller::new(folder).server(server).invitation(invitation);
    if let Some(pem) = ca_certificates {
        enroller = enroller.ca_certificates(pem);
    }
    if allow_http {
        enroller = enroller.allow_http();
    }
    Ok(enroller.enrol(|_| ()).await.map(drop)?)
}

/// Whether a table's value is the usual mark of an account that no password opens: nothing, or any
/// text after `!` or `*`. Check it as an unknown user, since an error would show that it exists.
pub fn is_unusable(stored: &str) -> bool {
    matches!(stored.trim_ascii_start().as_bytes(), [] | [b'!' | b'*', ..])
}

impl Client {
    /// Opens a client's folder. It makes no request.
    pub fn open(folder: impl AsRef<Path>, options: Options) -> Result<Self, Error> {
        Self::new(HttpClient::open(folder)?, options)
    }

    /// Uses a client that is open already.
    pub fn new(mut http: HttpClient, options: Options) -> Result<Self, Error> {
        if let Some(timeout) = options.timeout {
            http = http.with_timeout(timeout);
        }
        let mut passwords = Passwords::new(http.clone()).with_records_only(options.records_only);
        if let Some((memory_kib, passes, lanes)) = options.costs {
            let costs = Costs::new(memory_kib, passes, lanes).map_err(bad_argument)?;
            passwords = passwords.with_costs(costs);
        }
        if let Some(layers) = options.min_layers {
            let most = Record::MAX_LAYERS;
            if !(1..=most).contains(&layers) {
                return Err(bad_argument(format!(
                    "the least number of layers must be 1 to {most}"
                )));
            }
            passwords = passwords.with_min_layers(layers);
        }
        if let Some(hold_failures) = options.hold_failures {
            passwords = passwords.with_hold_failures(hold_failures);
        }
        Ok(Self { passwords, http, format: None })
    }

    /// As [`Passwords::with_hashes_at_once`].
    #[must_use]
    pub fn with_hashes_at_once(self, count: NonZero<usize>) -> Self {
        Self { passwords: self.passwords.with_hashes_at_once(count), ..self }
    }

    /// Names the [`HashFormat`] of plain hashes whose text does not say what they are.
    pub fn with_format(self, name: &str) -> Result<Self, Error> {
        let format = name.parse().map_err(bad_argument)?;
        Ok(Self { passwords: self.passwords.with_format(format), format: Some(format), ..self })
    }

    /// The server's identity and the tenant. Clients that share both verify each other's records.
    pub fn realm(&self) -> (String, String) {
        (self.http.server_identity().to_string(), self.http.tenant().to_string())
    }

    /// Makes a record.
    pub async fn hash(self, password: Secret) -> Result<String, Error> {
        Ok(self.passwords.hash(&password.0).await?.to_string())
    }

    /// Checks a password against a record, or a hash that is not wrapped yet. `cut_at_nul` is
    /// as for [`Passwords::with_cut_at_nul`].
    pub async fn verify(
        self,
        password: Secret,
        stored: Text,
        cut_at_nul: bool,
    ) -> Result<Verified, Error> {
        let passwords = self.passwords.with_cut_at_nul(cut_at_nul);
        let verified = passwords.verify(&password.0, &stored).await?;
        let form = || match Stored::read(&stored, self.format) {
            Ok(Stored::Hash(hash)) => hash.form(),
            _ => RecordForm::of(&stored),
        };
        Ok(Verified {
            replacement: verified.replacement().map(|record| written(form(), record)),
            replacement_error: verified.replacement_error().cloned().map(Error::from),
            sent_receipt: verified.sent_receipt(),
        })
    }

    /// Fails as [`verify`](Self::verify) does for a wrong password, in the time that `like` would
    /// take. An unreadable `like` is ignored, since an error would show that the user is unknown.
    pub async fn verify_unknown(
        self,
        password: Secret,
        name: Secret,
        secret: Secret,
        like: Option<Text>,
    ) -> Result<(), Error> {
        let secret = secret.0[..].try_into();
        let secret = secret.map_err(|_| bad_argument("the secret must be 32 random bytes"))?;
        let like = like.and_then(|like| self.stand_in(&like));
        match &like {
            Some(like) => {
                self.passwords.verify_unknown_like(&password.0, &name.0, secret, like).await?
            }
            None => self.passwords.verify_unknown(&password.0, &name.0, secret).await?,
        };
        Err(super::Error::WrongPassword.into())
    }

    /// Whether a match would replace this record or hash. It makes no request.
    pub fn needs_rehash(&self, stored: Text) -> Result<bool, Error> {
        Ok(self.passwords.needs_rehash(&stored)?)
    }

    /// Turns up to [`MAX_BATCH`] existing hashes into records, all or none.
    pub async fn wrap(
        self,
        hashes: Zeroizing<Vec<String>>,
        cut_at_nul: bool,
    ) -> Result<Vec<String>, Error> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        let hashes = parse_all(&hashes, |text| {
            let hash = ExistingHash::read(text, self.format, Apart::default())?;
            let hash = if cut_at_nul { hash.cut_at_nul() } else { hash };
            // Here the error can name the index.
            hash.record_len()?;
            Ok(hash)
        })?;
        let records = self.passwords.wrap(&hashes).await?;
        Ok(hashes.iter().zip(&records).map(|(hash, record)| written(hash.form(), record)).collect())
    }

    /// Moves up to [`MAX_BATCH`] records to the active key. One of format 3 that must move takes a
    /// grant.
    pub async fn rewrap(
        self,
        texts: Vec<String>,
        grant: Option<Text>,
    ) -> Result<Vec<Rewrapped>, Error> {
        let passwords = self.with_grant(grant)?;
        let records: Vec<Record> = parse_all(&texts, |text| text.trim_ascii().parse())?;
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let results = passwords.rewrap(&records).await?;
        let describe = |((result, record), text): ((super::Rewrapped, Record), String)| {
            let (outcome, needs_old_key) = match result {
                super::Rewrapped::Moved(_) => ("moved", false),
                super::Rewrapped::Layered(_) => ("layered", true),
                super::Rewrapped::AlreadyThere => ("already_there", record.key_ids().len() > 1),
                super::Rewrapped::Full => ("full", true),
                super::Rewrapped::MayBeExposed => ("may_be_exposed", true),
                super::Rewrapped::KeyRetired => ("key_retired", true),
            };
            let record = result.record().map(|record| written(RecordForm::of(&text), record));
            let record = record.unwrap_or(text);
            Rewrapped { record, outcome, needs_old_key }
        };
        Ok(results.into_iter().zip(records).zip(texts).map(describe).collect())
    }

    /// Gives back the hashes of up to [`MAX_BATCH`] records, which takes a grant. A record in
    /// Django's or Spring's [form](RecordForm) gives its hash as that framework stores it.
    pub async fn unwrap(
        self,
        texts: Vec<String>,
        grant: Option<Text>,
    ) -> Result<Vec<Unwrapped>, Error> {
        let passwords = self.with_grant(grant)?;
        let records: Vec<Record> = parse_all(&texts, |text| text.trim_ascii().parse())?;
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let results = passwords.unwrap(&records).await?;
        let describe = |(result, text): (Result<super::Unwrapped, NotUnwrapped>, String)| {
            let outcome = match result {
                Ok(_) => "unwrapped",
                Err(NotUnwrapped::OlderFormat) => "older_format",
                Err(NotUnwrapped::MayBeExposed) => "may_be_exposed",
                Err(NotUnwrapped::KeyRetired) => "key_retired",
            };
            let hash = result.ok().map(|hash| hash.in_form(RecordForm::of(&text)).to_string());
            Unwrapped { hash, outcome }
        };
        Ok(results.into_iter().zip(texts).map(describe).collect())
    }

    fn stand_in(&self, stored: &str) -> Option<Record> {
        Some(Stored::read(stored, self.format).ok()?.stand_in())
    }

    fn with_grant(self, grant: Option<Text>) -> Result<Passwords, Error> {
        let Some(token) = grant else { return Ok(self.passwords) };
        let grant = token.parse().map_err(|error| {
            Error::new(Class::BadGrant, format_args!("{error} from `dmoprf server grant`"))
        })?;
        Ok(self.passwords.with_grant(grant))
    }
}

impl From<&[u8]> for Secret {
    /// Copies at most one byte past the limit on passwords. That is enough to refuse a longer
    /// password, and a longer name only shares its rate with those that begin alike.
    fn from(bytes: &[u8]) -> Self {
        Self(Zeroizing::new(bytes[..bytes.len().min(MAX_INPUT_LEN + 1)].to_vec()))
    }
}

oprf_core::redacted_debug!(Secret);
oprf_core::redacted_debug!(Verified);
oprf_core::redacted_debug!(Rewrapped);
oprf_core::redacted_debug!(Unwrapped);

/// A record takes Spring's label. Django's own code takes the first `$` off.
fn written(form: RecordForm, record: &Record) -> String {
    match form {
        RecordForm::Spring => RecordForm::Spring.write(record),
        _ => record.to_string(),
    }
}

fn bad_argument(message: impl std::fmt::Display) -> Error {
    Error::new(Class::BadArgument, message)
}

fn parse_all<T>(
    texts: &[String],
    parse: impl Fn(&str) -> Result<T, FormatError>,
) -> Result<Vec<T>, Error> {
    if texts.len() > MAX_BATCH {
        return Err(bad_argument(format!("one call takes at most {MAX_BATCH} items: split them")));
    }
    let parse_at = |(index, text): (usize, &String)| {
        parse(text).map_err(Error::from).map_err(|error| match texts.len() {
            1 => error,
            _ => Error::new(error.class, format_args!("at index {index}: {error}")),
        })
    };
    texts.iter().enumerate().map(parse_at).collect()
}
