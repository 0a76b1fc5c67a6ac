//! Randomness for one step of a call.

use rand::SeedableRng;
use rand::rngs::{StdRng, SysRng};

/// A generator that the system has just seeded. A thread's own would repeat itself after a fork, or
/// in each copy of a machine's snapshot.
pub(crate) fn fresh_rng() -> StdRng {
    StdRng::try_from_rng(&mut SysRng).expect("the system has a random generator")
}
