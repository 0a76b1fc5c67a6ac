//! `oprf-client`'s passwords as a Node addon. `src/passwords-addon.ts` states its types.
//!
//! Each call copies its arguments, and does the rest on tokio's threads.

mod failure;

use std::str::FromStr;
use std::time::Duration;

use napi::bindgen_prelude::{Either, Env, PromiseRaw, ToNapiValue};
use napi_derive::napi;
use oprf_client::http::{self, Enroller, HttpClient};
use oprf_client::password::{self, Costs, ExistingHash, FormatError, Passwords, Record};
use zeroize::Zeroizing;

use self::failure::{Failure, outcome};

type Promised<'env, T> = napi::Result<PromiseRaw<'env, Either<T, Failure>>>;

#[napi(object, object_to_js = false)]
pub struct Options {
    pub costs: Option<(u32, u32, u32)>,
    pub timeout_ms: Option<u32>,
    pub min_layers: u32,
}

#[napi(object, object_from_js = false)]
pub struct Verified {
    pub replacement: Option<String>,
    pub replacement_error: Option<Failure>,
}

#[napi(object, object_from_js = false)]
pub struct Rewrapped {
    pub record: String,
    pub outcome: &'static str,
}

#[napi]
pub struct Client(Passwords);

#[napi(catch_unwind)]
pub fn open(folder: String, options: Options) -> Either<Client, Failure> {
    let open = || {
        let mut client = HttpClient::open(folder)?;
        if let Some(timeout) = options.timeout_ms {
            client = client.with_timeout(Duration::from_millis(timeout.into()));
        }
        let mut passwords = Passwords::new(client).with_min_layers(options.min_layers as usize);
        if let Some((memory_kib, passes, lanes)) = options.costs {
            let costs = Costs::new(memory_kib, passes, lanes).map_err(Failure::out_of_range)?;
            passwords = passwords.with_costs(costs);
        }
        Ok(Client(passwords))
    };
    outcome(open())
}

#[napi]
impl Client {
    #[napi]
    pub fn hash<'env>(&self, env: &'env Env, password: &[u8]) -> Promised<'env, String> {
        let (passwords, password) = (self.0.clone(), copy(password));
        start(env, async move { Ok(passwords.hash(&password).await?.to_string()) })
    }

    #[napi]
    pub fn verify<'env>(
        &self,
        env: &'env Env,
        password: &[u8],
        record: String,
    ) -> Promised<'env, Verified> {
        let (passwords, password) = (self.0.clone(), copy(password));
        start(env, async move { Ok(passwords.verify(&password, &record).await?.into()) })
    }

    #[napi]
    pub fn verify_unwrapped<'env>(
        &self,
        env: &'env Env,
        password: &[u8],
        hash: String,
        cut_at_nul: bool,
    ) -> Promised<'env, Verified> {
        let (passwords, password, hash) = (self.0.clone(), copy(password), Zeroizing::new(hash));
        start(env, async move {
            let hash = cut(hash.parse()?, cut_at_nul);
            Ok(passwords.verify_unwrapped(&password, &hash).await?.into())
        })
    }

    #[napi]
    pub fn verify_unknown<'env>(
        &self,
        env: &'env Env,
        password: &[u8],
        name: &[u8],
        secret: &[u8],
        like: Option<String>,
    ) -> Promised<'env, Verified> {
        let (passwords, password, name) = (self.0.clone(), copy(password), name.to_vec());
        let secret = <[u8; 32]>::try_from(secret).map(Zeroizing::new);
        start(env, async move {
            let secret =
                secret.map_err(|_| Failure::out_of_range("secret must be 32 random bytes"))?;
            // An unreadable `like` is ignored, since an error would show that this user is unknown.
            let verified = match like.and_then(|like| like.parse::<Record>().ok()) {
                Some(like) => passwords.verify_unknown_like(&password, &name, &secret, &like).await,
                None => passwords.verify_unknown(&password, &name, &secret).await,
            };
            Ok(verified?.into())
        })
    }

    #[napi]
    pub fn wrap<'env>(
        &self,
        env: &'env Env,
        hashes: Vec<String>,
        cut_at_nul: bool,
    ) -> Promised<'env, Vec<String>> {
        let (passwords, hashes) = (self.0.clone(), Zeroizing::new(hashes));
        start(env, async move {
            let hashes: Vec<_> =
                parse_all(&hashes)?.into_iter().map(|hash| cut(hash, cut_at_nul)).collect();
            Ok(passwords.wrap(&hashes).await?.iter().map(Record::to_string).collect())
        })
    }

    #[napi]
    pub fn rewrap<'env>(
        &self,
        env: &'env Env,
        records: Vec<String>,
    ) -> Promised<'env, Vec<Rewrapped>> {
        let passwords = self.0.clone();
        start(env, async move {
            let done = passwords.rewrap(&parse_all(&records)?).await?;
            Ok(done.into_iter().zip(records).map(|(done, old)| Rewrapped::new(done, old)).collect())
        })
    }
}

#[napi]
pub fn enrol<'env>(
    env: &'env Env,
    folder: String,
    server: String,
    invitation: String,
    ca_certificates: Option<String>,
) -> Promised<'env, ()> {
    let invitation = Zeroizing::new(invitation);
    start(env, async move {
        let invitation = invitation.parse().map_err(http::Error::from)?;
        let mut enroller = Enroller::new(folder).server(server).invitation(invitation);
        if let Some(pem) = ca_certificates {
            enroller = enroller.ca_certificates(pem);
        }
        Ok(enroller.enrol(|_| ()).await.map(drop)?)
    })
}

impl From<password::Verified> for Verified {
    fn from(verified: password::Verified) -> Self {
        Self {
            replacement: verified.replacement().map(Record::to_string),
            replacement_error: verified.replacement_error().cloned().map(Failure::from),
        }
    }
}

impl Rewrapped {
    fn new(done: password::Rewrapped, old: String) -> Self {
        let (record, outcome) = match done {
            password::Rewrapped::Layered(record) => (record.to_string(), "layered"),
            password::Rewrapped::AlreadyThere => (old, "already-there"),
            _ => (old, "full"),
        };
        Self { record, outcome }
    }
}

fn start<T: ToNapiValue + Send + 'static>(
    env: &Env,
    work: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Promised<'_, T> {
    env.spawn_future(async { Ok(outcome(work.await)) })
}

fn copy(secret: &[u8]) -> Zeroizing<Vec<u8>> {
    Zeroizing::new(secret.to_vec())
}

fn cut(hash: ExistingHash, at_nul: bool) -> ExistingHash {
    if at_nul { hash.cut_at_nul() } else { hash }
}

fn parse_all<T: FromStr<Err = FormatError>>(texts: &[String]) -> Result<Vec<T>, Failure> {
    let parse = |(index, text): (usize, &String)| {
        text.parse().map_err(|error| match texts.len() {
            1 => Failure::from(error),
            _ => Failure::from(error).at(index),
        })
    };
    texts.iter().enumerate().map(parse).collect()
}
