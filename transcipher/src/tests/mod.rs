//! Keys that the unit tests share.

use std::sync::LazyLock;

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
