//! The Rust blocks of the README and the guides compile and run as they are printed.
//!
//! `build.rs` makes a module of each page, with a module for each of its blocks: `block_1` and so
//! on. The page's scene, `scenes/PAGE.rs`, sets up what the blocks assume and calls them.
//! A page without a scene fails the build, and so does a function that nothing calls.
#![deny(dead_code)]

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
