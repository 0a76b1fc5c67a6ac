//! Tests through the `dmoprf` command, as a user runs it.

mod bench;
mod demo;
mod environment;
mod estimate;
mod password;
#[cfg(unix)]
mod runbooks;
mod service;
mod support;
mod transcipher;
