//! What the unit tests share.

mod tfhe_reference;

use std::sync::LazyLock;

pub(crate) use self::tfhe_reference::TfheRotation;
use crate::rotation::{Rotate, Switched};
use crate::{Addends, BootstrapKey, Cipher, SecretKey};

pub(crate) static LWR: LazyLock<SecretKey> =
    LazyLock::new(|| SecretKey::new_from_seed(Cipher::Lwr, &[1; 32]));

pub(crate) static BOOTSTRAP: LazyLock<BootstrapKey> = LazyLock::new(|| {
    let mut bytes = Vec::new();
    LWR.write_bootstrap_key(Addends::One, &mut bytes).unwrap();
    BootstrapKey::read(&bytes[..]).unwrap()
});

pub(crate) fn evaluation_key(secret: &SecretKey) -> Vec<u8> {
    let mut bytes = Vec::new();
    secret.write_evaluation_key(&mut bytes).unwrap();
    bytes
}

/// The base-2 logarithm of the root mean square of errors on the torus.
pub(crate) fn deviation(errors: impl Iterator<Item = u64>) -> f64 {
    let squares: Vec<_> = errors.map(|error| (error as i64 as f64).powi(2)).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).log2() / 2.0 - 64.0
}
