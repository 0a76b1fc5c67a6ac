//! A device that registers a user, or logs one in.

use std::io::{IsTerminal, stdin};
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result};
use oprf_client::Ligero;
use oprf_client::opaque::{HybridClient, LoginResponse, RegistrationResponse};
use rand::rng;
use zeroize::Zeroizing;

use crate::io::{Channel, MESSAGE_LIMIT, fingerprint};

pub(crate) fn register(server: SocketAddr, name: &str) -> Result<()> {
    let (hybrid, password) = (HybridClient::linear(crate::tenant()), read_password()?);
    let (state, request) =
        hybrid.start_registration(name.as_bytes(), password.as_bytes(), &Ligero, &mut rng())?;
    let (mut channel, response) = ask(server, "register", name, &request.to_bytes())?;
    let response = RegistrationResponse::from_bytes(&response)?;
    let (upload, export_key) =
        hybrid.finish_registration(state, password.as_bytes(), &response, &mut rng())?;
    channel.send(&upload.to_bytes())?;
    channel.receive(MESSAGE_LIMIT)?;
    println!("registered; export key {}", fingerprint(&export_key));
    Ok(())
}

pub(crate) fn log_in(server: SocketAddr, name: &str) -> Result<()> {
    let (hybrid, password) = (HybridClient::linear(crate::tenant()), read_password()?);
    let (state, request) =
        hybrid.start_login(name.as_bytes(), password.as_bytes(), &Ligero, &mut rng())?;
    let (mut channel, response) = ask(server, "login", name, &request.to_bytes())?;
    let response = LoginResponse::from_bytes(&response)?;
    let (confirmation, keys) =
        hybrid.finish_login(state, password.as_bytes(), &response, &mut rng())?;
    channel.send(&confirmation.to_bytes())?;
    let (export_key, session_key) = (fingerprint(&keys.export_key), fingerprint(&keys.session_key));
    println!("logged in; export key {export_key}, session key {session_key}");
    Ok(())
}

/// Sends a first message and returns the answer.
fn ask(server: SocketAddr, verb: &str, name: &str, request: &[u8]) -> Result<(Channel, Vec<u8>)> {
    let stream = TcpStream::connect(server).with_context(|| format!("no server at {server}"))?;
    let mut channel = Channel::new(stream)?;
    for message in [verb.as_bytes(), name.as_bytes(), request] {
        channel.send(message)?;
    }
    let response = channel.receive(MESSAGE_LIMIT)?;
    eprintln!("sent {} bytes, received {}", request.len(), response.len());
    Ok((channel, response))
}

fn read_password() -> Result<Zeroizing<String>> {
    let password = match stdin().is_terminal() {
        true => rpassword::prompt_password("Password: ")?,
        false => stdin().lines().next().context("no password on standard input")??,
    };
    Ok(password.into())
}
