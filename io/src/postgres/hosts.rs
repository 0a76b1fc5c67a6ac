//! Which of a URL's hosts and addresses to use.

use std::collections::VecDeque;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use rand::seq::SliceRandom;
use tokio::net::lookup_host;
use tokio::time::timeout;

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Host {
    /// What its certificate must say, or the folder of its Unix socket.
    pub(super) name: String,
    /// Where the connection goes, whatever the name.
    pub(super) address: Option<IpAddr>,
    pub(super) port: u16,
}

impl Host {
    pub(super) fn is_socket(&self) -> bool {
        cfg!(unix) && self.address.is_none() && self.name.starts_with('/')
    }

    pub(super) fn is_local(&self) -> bool {
        match self.address {
            Some(address) => address.is_loopback(),
            None => self.is_socket() || self.name == "localhost",
        }
    }
}

/// It shows no name, which in a URL with a stray `@` is a part of the password.
impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address {
            Some(address) => SocketAddr::new(address, self.port).fmt(f),
            None if self.is_socket() => write!(f, "the socket for port {}", self.port),
            None => write!(f, "a host with port {}", self.port),
        }
    }
}

/// libpq's `target_session_attrs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

/// What a session says of itself.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub(super) is_standby: bool,
    pub(super) is_read_only: bool,
}

impl Wanted {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "any" => Self::Any,
            "read-write" => Self::ReadWrite,
            "read-only" => Self::ReadOnly,
            "primary" => Self::Primary,
            "standby" => Self::Standby,
            "prefer-standby" => Self::PreferStandby,
            _ => return None,
        })
    }

    /// `Any` looks for a session that takes writes, since no other can serve a login.
    fn objection(self, role: Role) -> Option<&'static str> {
        match self {
            Self::Any | Self::ReadWrite => role.is_read_only.then_some("is read-only"),
            Self::ReadOnly => (!role.is_read_only).then_some("is not read-only"),
            Self::Primary => role.is_standby.then_some("is a standby"),
            Self::Standby | Self::PreferStandby => (!role.is_standby).then_some("is no standby"),
        }
    }

    fn settles_for_another(self) -> bool {
        matches!(self, Self::Any | Self::PreferStandby)
    }
}

#[derive(Debug)]
pub(super) struct Hosts {
    pub(super) listed: Vec<Host>,
    pub(super) wanted: Wanted,
    pub(super) is_shuffled: bool,
    /// For each name to resolve, and for each address to finish its whole handshake.
    pub(super) patience: Duration,
}

impl Hosts {
    /// Opens each address in turn until one is as wanted. `silent` remembers those that ran out of
    /// time. They go last, so that a frozen host delays only the first connection.
    pub(super) async fn search<T, Opening>(
        &self,
        silent: &mut Vec<Host>,
        open: impl Fn(Host) -> Opening,
    ) -> Result<T, Error>
    where
        Opening: Future<Output = Result<(T, Role), String>>,
    {
        let mut untried = VecDeque::from(self.in_order(self.listed.clone()));
        let mut postponed = VecDeque::new();
        let mut second_best = None;
        let mut failures = Vec::new();
        loop {
            let host = match untried.pop_front() {
                Some(host) if silent.contains(&host) => {
                    postponed.push_back(host);
                    continue;
                }
                next => next.or_else(|| postponed.pop_front()),
            };
            let Some(host) = host else { break };
            let attempt = async {
                if host.address.is_some() || host.is_socket() {
                    return open(host.clone()).await.map(Some);
                }
                for address in self.in_order(resolve(&host).await?).into_iter().rev() {
                    untried.push_front(address);
                }
                Ok(None)
            };
            let outcome = timeout(self.patience, attempt).await;
            silent.retain(|other| *other != host);
            let failure = match outcome {
                Ok(Ok(None)) => continue,
                Ok(Ok(Some((connection, role)))) => {
                    let Some(objection) = self.wanted.objection(role) else {
                        return Ok(connection);
                    };
                    if self.wanted.settles_for_another() {
                        second_best.get_or_insert(connection);
                    }
                    format!("it {objection}, against the URL's target_session_attrs")
                }
                Ok(Err(cause)) => cause,
                Err(_) => {
                    silent.push(host.clone());
                    format!("it did not answer within the connect_timeout of {:?}", self.patience)
                }
            };
            failures.push(format!("at {host}: {failure}"));
        }
        second_best.ok_or_else(|| Error::Unreachable(format!("PostgreSQL {}", failures.join("; "))))
    }

    fn in_order(&self, mut hosts: Vec<Host>) -> Vec<Host> {
        if self.is_shuffled {
            hosts.shuffle(&mut rand::rng());
        }
        hosts
    }
}

async fn resolve(host: &Host) -> Result<Vec<Host>, String> {
    let found = lookup_host((&*host.name, host.port)).await.map_err(|error| error.to_string())?;
    Ok(found.map(|found| Host { address: Some(found.ip()), ..host.clone() }).collect())
}
