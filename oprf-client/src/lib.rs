//! The client of darkmatter-oprf, a post-quantum, partially oblivious PRF.
