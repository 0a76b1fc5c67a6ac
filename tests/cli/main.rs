//! Tests through the `dmoprf` command, as a user runs it.

mod bench;
mod demo;
mod support;
mod transcipher;
