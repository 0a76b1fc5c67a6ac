//! Tests through the `dmoprf` command, as a user runs it.

mod bench;
mod demo;
mod estimate;
mod support;
mod transcipher;
