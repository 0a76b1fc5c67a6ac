//! Tests through the `dmoprf` command, as a user runs it.

mod bench;
mod demo;
mod estimate;
mod service;
mod support;
mod transcipher;
