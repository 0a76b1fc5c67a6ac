//! Techniques of MOSFHET that do a job of the public API more slowly, so that no job uses them.
//! The benchmark times them against the ones in use.

mod galois;
mod tree;

pub use self::galois::GaloisKey;
pub use self::tree::tree;
