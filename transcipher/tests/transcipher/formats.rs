//! Version 1 of every format. Stored files depend on these fixtures: never change one.

use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use oprf_transcipher::{Encoding, FileInfo, FileKind, Prf, Variant};
use sha2::{Digest, Sha256};

use crate::*;

pub(crate) const SECRET_LWR: &[u8] = include_bytes!("../fixtures/v1/lwr.key");
pub(crate) const ENCRYPTED_LWR: &[u8] = include_bytes!("../fixtures/v1/lwr.encrypted");
pub(crate) const CONVERTED: &[u8] = include_bytes!("../fixtures/v1/lwr.converted");
const SECRET_FILIP: &[u8] = include_bytes!("../fixtures/v1/filip.key");
const ENCRYPTED_FILIP: &[u8] = include_bytes!("../fixtures/v1/filip.encrypted");

const PLAIN: &[u8] = b"Dark matter on the torus\r\n\0\xff";

/// Stands in for a key that is too large to commit.
pub(crate) fn digest(file: &[u8]) -> String {
    hex::encode(&Sha256::digest(file)[..16])
}

#[test]
fn stored_files_open() {
    for (key_file, encrypted, secret) in
        [(SECRET_LWR, ENCRYPTED_LWR, &LWR), (SECRET_FILIP, ENCRYPTED_FILIP, &FILIP)]
    {
        assert_eq!(written(|file| secret.write(file)), key_file);
        assert_eq!(decrypt(&SecretKey::read(key_file).unwrap(), encrypted), PLAIN);

        let info = FileInfo::verify(encrypted).unwrap();
        assert_eq!(info.kind(), FileKind::Encrypted);
        assert_eq!((info.cipher(), info.key_id()), (secret.cipher(), secret.id()));
    }
    assert_eq!(decrypt(&LWR, CONVERTED), b"D");
    assert_eq!(
        decrypt(&LWR, &convert(&LWR_KEY, ENCRYPTED_LWR, Cipher::Lwr.default_layout())),
        PLAIN
    );
}

#[test]
fn public_keys_keep_their_bytes() {
    assert_eq!(digest(&LWR_KEY_FILE), "3e75698d70a68a920c2a09142adad45e");
    assert_eq!(digest(&BOOTSTRAP_FILE), "0c4a070e03f96f73dd45b0492f6d1d6f");
}

// The rest follows docs/spec/transcipher-files.md, and shares no code with the crate.

fn hash(label: &str, parts: &[&[u8]]) -> [u8; 32] {
    let parts = [&[b"dmoprf-v1 transcipher", label.as_bytes()], parts].concat();
    let framed = parts.iter().map(|part| [&(part.len() as u64).to_be_bytes(), *part].concat());
    Sha256::digest(framed.collect::<Vec<_>>().concat()).into()
}

fn stream(key: [u8; 32], index: usize, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&(index as u64).to_le_bytes());
    ChaCha20::new(&key.into(), &nonce.into()).apply_keystream(&mut bytes);
    bytes
}

fn words(key: [u8; 32], index: usize) -> Vec<usize> {
    stream(key, index, 912).chunks(2).map(|w| usize::from(w[0]) + 256 * usize::from(w[1])).collect()
}

fn cipher_key(cipher: u8, len: usize) -> Vec<usize> {
    let bytes = stream(hash("cipher key", &[&[cipher, 0], &SEED]), 0, len);
    bytes.into_iter().map(|byte| usize::from(byte % 2)).collect()
}

fn lwr_phase(seed: [u8; 32], slot: usize) -> usize {
    words(seed, slot).iter().zip(cipher_key(1, 456)).map(|(a, s)| a * s).sum::<usize>() % 1024
}

/// Each variant with an output of 4 bits.
fn lwr_nibble(variant: Variant, x: usize) -> usize {
    let signed = |value| if x < 512 { value % 16 } else { (16 - value) % 16 };
    match variant {
        Variant::Floor => signed(x % 512 / 32),
        Variant::Nearest => signed((x % 512 + 16) / 32),
        Variant::Padded if x < 512 => 8 + x / 64,
        Variant::Padded => 15 - x / 64,
        _ => (x + 32) / 64 % 16,
    }
}

#[test]
fn the_lwr_cipher_and_prf_are_as_documented() {
    let seed = hash("lwr file", &[&ENCRYPTED_LWR[24..56]]);
    let pad = |slot| lwr_nibble(Variant::Floor, lwr_phase(seed, slot));
    for (i, &byte) in PLAIN.iter().enumerate() {
        let high = (usize::from(byte / 16) + pad(2 * i)) % 16;
        let low = (usize::from(byte % 16) + pad(2 * i + 1)) % 16;
        assert_eq!(usize::from(ENCRYPTED_LWR[64 + i]), 16 * high + low);
    }

    for (number, variant, padding) in [
        (1, Variant::Floor, 0),
        (2, Variant::Nearest, 0),
        (3, Variant::Padded, 1),
        (4, Variant::DepthTwo, 2),
    ] {
        let prf = Prf::new(variant, Encoding::new(4, padding).unwrap()).unwrap();
        let seed = hash("lwr prf", &[&[number, 4, padding], b"input"]);
        let expected: Vec<_> =
            (0..50).map(|slot| lwr_nibble(variant, lwr_phase(seed, slot)) as u8).collect();
        assert_eq!(*LWR.evaluate(prf, b"input", 50).unwrap(), expected, "{variant:?}");
    }
}

#[test]
fn filip_is_as_documented() {
    let (key, seed) = (cipher_key(2, 16_384), hash("filip file", &[&ENCRYPTED_FILIP[24..56]]));
    for bit in 0..8 * PLAIN.len() {
        let mut seen = std::collections::HashSet::new();
        let draws = words(seed, bit).into_iter().filter(|word| seen.insert(word % 16_384));
        let inputs: Vec<_> = draws.map(|word| key[word % 16_384] ^ (word / 16_384 % 2)).collect();
        let majority = inputs[81..144].iter().sum::<usize>() >= 32;
        let expected = (inputs[..81].iter().sum::<usize>() + usize::from(majority)) % 2;
        let keystream = PLAIN[bit / 8] ^ ENCRYPTED_FILIP[64 + bit / 8];
        assert_eq!(usize::from(keystream >> (bit % 8) & 1), expected, "bit {bit}");
    }
}
