//! The crate through its public API, at the real parameters.

mod bytes;
#[path = "../../benches/speed/failure.rs"]
mod failure;
mod files;
mod filip;
mod formats;
#[path = "../../benches/speed/full_domain.rs"]
mod full_domain;
mod prf;
mod refusals;
#[path = "../../benches/speed/seeded.rs"]
mod seeded;
mod tables;
mod techniques;
#[path = "../../benches/speed/tree.rs"]
mod tree;

use std::sync::LazyLock;

use oprf_transcipher::{
    Addends, BootstrapKey, Cipher, EvaluationKey, Layout, SecretKey, TableKey, Values,
};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

/// The seed of the keys in `tests/fixtures`.
const SEED: [u8; 32] = [42; 32];

static LWR: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::new_from_seed(Cipher::Lwr, &SEED));
static FILIP: LazyLock<SecretKey> =
    LazyLock::new(|| SecretKey::new_from_seed(Cipher::Filip, &SEED));
static STRANGER: LazyLock<SecretKey> =
    LazyLock::new(|| SecretKey::new_from_seed(Cipher::Lwr, &[43; 32]));

static LWR_KEY_FILE: LazyLock<Vec<u8>> =
    LazyLock::new(|| written(|file| LWR.write_evaluation_key(file)));
static LWR_KEY: LazyLock<EvaluationKey> =
    LazyLock::new(|| EvaluationKey::read(&LWR_KEY_FILE[..]).unwrap());
static BOOTSTRAP_FILE: LazyLock<Vec<u8>> =
    LazyLock::new(|| written(|file| LWR.write_bootstrap_key(Addends::One, file)));
static BOOTSTRAP: LazyLock<BootstrapKey> =
    LazyLock::new(|| BootstrapKey::read(&BOOTSTRAP_FILE[..]).unwrap());
static TABLE_FILE: LazyLock<Vec<u8>> = LazyLock::new(|| written(|file| LWR.write_table_key(file)));
static TABLES: LazyLock<TableKey> = LazyLock::new(|| TableKey::read(&TABLE_FILE[..]).unwrap());

fn written(write: impl FnOnce(&mut Vec<u8>) -> Result<(), oprf_transcipher::Error>) -> Vec<u8> {
    let mut file = Vec::new();
    write(&mut file).unwrap();
    file
}

fn random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    StdRng::seed_from_u64(len as u64).fill_bytes(&mut bytes);
    bytes
}

fn encrypt(secret: &SecretKey, plain: &[u8]) -> Vec<u8> {
    written(|file| secret.encrypt(plain, file, &mut rand::rng()))
}

fn convert(key: &EvaluationKey, encrypted: &[u8], layout: Layout) -> Vec<u8> {
    written(|file| key.convert(encrypted, file, layout))
}

fn apply(key: &TableKey, converted: &[u8], table: &[u8; 256]) -> Vec<u8> {
    written(|file| key.apply(converted, file, table))
}

/// A permutation of the bytes with no pattern.
fn scramble() -> [u8; 256] {
    let mut table = std::array::from_fn(|x| x as u8);
    table.shuffle(&mut StdRng::seed_from_u64(1));
    table
}

fn decrypt(secret: &SecretKey, file: &[u8]) -> Vec<u8> {
    written(|plain| secret.decrypt(file, plain))
}

fn decrypt_values(secret: &SecretKey, converted: &[u8]) -> Vec<u16> {
    let values = Values::read(converted).unwrap();
    values.map(|value| secret.decrypt_value(&value.unwrap()).unwrap()).collect()
}
