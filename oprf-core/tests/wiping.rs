//! Secrets after a real drop. Linux lets a process read its own memory as a file, which takes no
//! `unsafe`, and glibc leaves the middle of a freed block of these sizes as it was.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;

use oprf_core::Output;
use oprf_core::prf::{self, TagKey};
use oprf_core::tfhe::{self, ClientSecrets, SecretName};
use oprf_core::{Seed, linear};

/// Whether the 32 bytes in the middle of `secret(&value)` are still there once `value` is dropped.
fn survives_drop<T, W>(value: T, secret: impl Fn(&T) -> &[W]) -> bool {
    let memory = File::open("/proc/self/mem").unwrap();
    // Clearing a vector drops the value where it lies, and keeps that memory.
    let mut slot = Vec::from([value]);
    let secret = black_box(secret(&slot[0]));
    let middle = secret.as_ptr().expose_provenance() + (size_of_val(secret) - 32) / 2;
    let read = || {
        let mut bytes = [0; 32];
        memory.read_exact_at(&mut bytes, middle as u64).unwrap();
        bytes
    };
    assert_ne!(read(), [0; 32]);
    slot.clear();
    read() != [0; 32]
}

/// One test, so that no other thread takes over a freed block.
#[test]
fn secrets_are_zeros_once_dropped() {
    assert!(survives_drop([7_u8; 32], |bytes| bytes));
    assert!(survives_drop(vec![7_u8; 512], |bytes| bytes));
    assert!(survives_drop(vec![7_u8; 1 << 16], |bytes| bytes));

    let (seed, encoded) = (Seed([7; 32]), prf::encode(b"tag".into(), b"input".into()));
    assert!(!survives_drop(seed.clone(), |seed| &seed.0));
    assert!(!survives_drop(Output::from([7; 32]), |output| output.as_bytes()));
    assert!(!survives_drop(TagKey::derive(&seed.0, b"tag".into()), |key| key.rows()));

    let (_, secret, opening) = linear::EncryptedInput::encrypt(&encoded, &seed);
    assert!(!survives_drop(secret, |secret| &secret.0));
    assert!(!survives_drop(opening.clone(), |opening| &opening.secret));
    assert!(!survives_drop(opening.clone(), |opening| &opening.encoded));
    assert!(!survives_drop(opening, |opening| &opening.noise));

    let opening = tfhe::InputOpening::new(&encoded, &mut seed.rng());
    assert!(!survives_drop(opening.clone(), |opening| &opening.encoded));
    assert!(!survives_drop(opening, |opening| &opening.noise));
    for name in SecretName::ALL {
        assert!(!survives_drop(ClientSecrets::derive(&seed.0), |secrets| secrets.bits(name)));
    }
}
