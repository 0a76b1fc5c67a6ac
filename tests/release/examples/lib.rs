//! The release's example programs and re-exports, which must compile for ever. Never edit one.

#![allow(warnings, clippy::all, clippy::restriction)]

#[rustfmt::skip] mod attested;
#[rustfmt::skip] mod bright_pixels;
#[rustfmt::skip] mod evaluate;
#[rustfmt::skip] mod login_service;
#[rustfmt::skip] mod opaque;
#[rustfmt::skip] mod paper_dimensions;
#[rustfmt::skip] mod reexports;
