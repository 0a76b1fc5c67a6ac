//! Tests through the `dmoprf` command, as a user runs it.

#[cfg(unix)]
mod agent;
mod bench;
mod demo;
mod environment;
mod estimate;
mod man;
// These need bash 4, which macOS lacks.
#[cfg(target_os = "linux")]
mod manual;
mod password;
#[cfg(target_os = "linux")]
mod runbooks;
mod service;
mod support;
mod transcipher;
