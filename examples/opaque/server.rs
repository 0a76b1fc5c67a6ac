//! A login server that holds the keys of both OPRFs, and serves one connection at a time.

use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use oprf_client::opaque::{
    HybridServer, LinearLoginServer, LoginConfirmation, LoginRequest, Registration,
    RegistrationRequest, RegistrationUpload,
};
use oprf_server::LinearServer;
use rand::{RngExt, rng};

use crate::io::{self, Channel, MESSAGE_LIMIT, fingerprint};

const ATTEMPTS_AN_HOUR: usize = 30;

struct Server {
    folder: PathBuf,
    keys: LinearLoginServer,
    /// A real server keeps these in its database, so that a restart gives no guesses back, and
    /// also caps each name's lifetime evaluations.
    attempts: HashMap<Vec<u8>, Vec<Instant>>,
}

pub(crate) fn serve(folder: &Path, address: SocketAddr) -> Result<()> {
    let mut server = Server::open(folder)?;
    let listener = TcpListener::bind(address)?;
    println!("listening on {}", listener.local_addr()?);
    loop {
        let mut channel = Channel::new(listener.accept()?.0)?;
        if let Err(error) = server.handle(&mut channel) {
            eprintln!("failed: {error:#}");
            // The client may have gone.
            let _ = channel.refuse(&error.to_string());
        }
    }
}

impl Server {
    fn open(folder: &Path) -> Result<Self> {
        let has = |name| folder.join(name).exists();
        ensure!(
            !has("users") || has("prf.seed") && has("opaque.key"),
            "the users' keys are missing; restore them"
        );
        let seed = io::load_or_make(&folder.join("prf.seed"), || {
            rng().random::<[u8; 32]>().to_vec().into()
        })?;
        let seed = seed.as_slice().try_into().context("prf.seed is damaged")?;
        let make = || HybridServer::new(crate::tenant(), &mut rng()).to_bytes();
        let hybrid =
            HybridServer::from_bytes(&io::load_or_make(&folder.join("opaque.key"), make)?)?;
        Ok(Self {
            folder: folder.to_owned(),
            keys: LinearLoginServer::from_parts(hybrid, LinearServer::new_from_seed(seed)),
            attempts: HashMap::new(),
        })
    }

    fn handle(&mut self, channel: &mut Channel) -> Result<()> {
        let (verb, name) = (channel.receive(16)?, channel.receive(100)?);
        let request = channel.receive(MESSAGE_LIMIT)?;
        match &verb[..] {
            b"register" => {
                self.register(channel, &name, &RegistrationRequest::from_bytes(&request)?)
            }
            b"login" => self.log_in(channel, &name, &LoginRequest::from_bytes(&request)?),
            _ => bail!("unknown verb"),
        }
    }

    fn register(
        &mut self,
        channel: &mut Channel,
        name: &[u8],
        request: &RegistrationRequest,
    ) -> Result<()> {
        ensure!(!self.user_file(name).exists(), "that name is taken");
        self.throttle(name)?;
        channel.send(&self.keys.answer_registration(name, request, &mut rng())?.to_bytes())?;
        let upload = RegistrationUpload::from_bytes(&channel.receive(MESSAGE_LIMIT)?)?;
        let registration = self.keys.finish_registration(name, upload);
        io::save(&self.user_file(name), &registration.to_bytes())?;
        channel.send(b"stored")
    }

    fn log_in(&mut self, channel: &mut Channel, name: &[u8], request: &LoginRequest) -> Result<()> {
        // An unknown user takes the same path, with no registration.
        let stored = io::load(&self.user_file(name))?;
        let registration = stored.map(|bytes| Registration::from_bytes(&bytes)).transpose()?;
        self.throttle(name)?;
        let (pending, response) = self
            .keys
            .answer_login(name, registration.as_ref(), request, &mut rng())
            .context("the server cannot answer")?;
        channel.send(&response.to_bytes())?;
        let confirmation = channel.receive(MESSAGE_LIMIT).context("the client did not confirm")?;
        let session_key = pending.finish(&LoginConfirmation::from_bytes(&confirmation)?)?;
        println!("{} logged in; session key {}", name.escape_ascii(), fingerprint(&session_key));
        Ok(())
    }

    /// Counts an attempt before it is answered, since a client learns whether its guess is right
    /// without telling the server.
    fn throttle(&mut self, name: &[u8]) -> Result<()> {
        let attempts = self.attempts.entry(name.to_vec()).or_default();
        attempts.retain(|attempt| attempt.elapsed() < Duration::from_secs(3600));
        ensure!(attempts.len() < ATTEMPTS_AN_HOUR, "too many attempts; try again later");
        attempts.push(Instant::now());
        Ok(())
    }

    fn user_file(&self, name: &[u8]) -> PathBuf {
        self.folder.join("users").join(format!("{}.user", hex::encode(name)))
    }
}
