//! The PRF, keys, messages and bootstrap kernel of darkmatter-oprf.
