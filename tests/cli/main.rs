//! Tests through the `dmoprf` command, as a user runs it.

mod bench;
mod demo;
mod environment;
mod estimate;
mod man;
#[cfg(unix)]
mod manual;
mod password;
#[cfg(unix)]
mod runbooks;
mod service;
mod support;
mod transcipher;
