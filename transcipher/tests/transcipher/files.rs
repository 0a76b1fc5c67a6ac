//! Files on their way to TFHE and back.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, Read, Write};

use oprf_transcipher::{Cipher, Encoding, Layout, OVERHEAD, Values};
use tfhe::core_crypto::prelude::*;

use crate::*;

#[test]
fn a_file_of_any_length_grows_only_by_the_overhead() {
    for secret in [&*LWR, &*FILIP] {
        for len in [0, 1, 31, 32, 33, 16_383, 16_384, 16_385] {
            let plain = random_bytes(len);
            let encrypted = encrypt(secret, &plain);
            assert_eq!(encrypted.len(), len + OVERHEAD);
            assert!(decrypt(secret, &encrypted) == plain, "{len} bytes");
        }
    }
}

#[test]
fn conversion_keeps_the_file_across_its_pieces() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (key, layout) = (&*LWR_KEY, Cipher::Lwr.default_layout());
    for len in [0, 1, 64, 65] {
        let plain = random_bytes(len);
        let converted = pool.install(|| convert(key, &encrypt(&LWR, &plain), layout));
        assert_eq!(converted.len(), len * layout.expansion() + OVERHEAD);
        assert_eq!(decrypt(&LWR, &converted), plain);
    }
}

#[test]
fn tfhe_itself_decrypts_the_nibbles() {
    let plain = [0x01, 0x23, 0x45, 0x67, 0x89, 0xab, 0xcd, 0xef];
    let converted = convert(&LWR_KEY, &encrypt(&LWR, &plain), Layout::new(Encoding::NIBBLE));
    let key = LweSecretKey::from_container(LWR.tfhe_key().to_vec());
    let nibbles = Values::read(&converted[..]).unwrap().map(|value| {
        let words = value.unwrap().as_words().to_vec();
        let value = LweCiphertext::from_container(words, CiphertextModulus::new_native());
        decrypt_lwe_ciphertext(&key, &value).0.wrapping_add(1 << 59) >> 60
    });
    assert!(nibbles.eq(0..16));
}

#[test]
fn the_server_may_keep_only_the_top_nibbles() {
    let layout = Layout::new(Encoding::NIBBLE).top_only();
    let converted = convert(&LWR_KEY, &encrypt(&LWR, &[0xab, 0x0f, 0xf1]), layout);
    assert_eq!(decrypt_values(&LWR, &converted), [0xa, 0x0, 0xf]);
    assert_eq!(decrypt(&LWR, &converted), [0xa0, 0x00, 0xf0]);
}

/// Encrypting zeros shows the keystream. No stretch of it may come twice, in or across files.
#[test]
fn neither_nonce_nor_keystream_is_used_twice() {
    for secret in [&*LWR, &*FILIP] {
        let nonces: HashSet<_> = (0..1000).map(|_| encrypt(secret, b"")[24..56].to_vec()).collect();
        assert_eq!(nonces.len(), 1000);

        let files = [(); 2].map(|()| encrypt(secret, &[0; 20_000]));
        let streams = files.iter().map(|file| &file[64..20_064]);
        let stretches: HashSet<_> = streams.flat_map(|stream| stream.windows(12)).collect();
        assert_eq!(stretches.len(), 2 * (20_000 - 11));
    }
}

#[test]
fn a_generator_that_repeats_itself_does_not_repeat_the_nonce() {
    let nonce = |secret: &SecretKey, plain: &[u8]| {
        written(|file| secret.encrypt(plain, file, &mut StdRng::seed_from_u64(0)))[24..56].to_vec()
    };
    let (zeros, mut last_differs) = (vec![0; 16_384], vec![0; 16_384]);
    last_differs[16_383] = 1;
    let nonces = HashSet::from([
        nonce(&LWR, b""),
        nonce(&LWR, &[0]),
        nonce(&LWR, &zeros),
        nonce(&LWR, &last_differs),
        nonce(&STRANGER, &zeros),
    ]);
    assert_eq!(nonces.len(), 5);
}

/// Watches how far the output trails the input, which is what an operation must hold in memory.
#[derive(Default)]
struct Lag {
    read: Cell<usize>,
    written: Cell<usize>,
    most: Cell<f64>,
}

struct Watched<'a>(&'a Lag, &'a [u8]);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // Short reads, as from a pipe.
        let len = buffer.len().min(1000);
        let len = self.1.read(&mut buffer[..len])?;
        self.0.read.set(self.0.read.get() + len);
        Ok(len)
    }
}

/// Holds the output's bytes for each byte of input.
struct Counter<'a>(&'a Lag, f64);

impl Write for Counter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Lag { read, written, most } = self.0;
        most.set(most.get().max(read.get() as f64 - written.get() as f64 / self.1));
        written.set(written.get() + bytes.len());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn most_lag(input: &[u8], growth: f64, work: impl FnOnce(Watched<'_>, Counter<'_>)) -> f64 {
    let lag = Lag::default();
    work(Watched(&lag, input), Counter(&lag, growth));
    assert_eq!(lag.read.get(), input.len());
    lag.most.get()
}

#[test]
fn every_step_streams() {
    let (plain, rng) = (random_bytes(100_000), &mut rand::rng());
    assert!(most_lag(&plain, 1.0, |from, to| LWR.encrypt(from, to, rng).unwrap()) < 17_000.0);
    let decrypting = |from: Watched<'_>, to: Counter<'_>| LWR.decrypt(from, to).unwrap();
    assert!(most_lag(&encrypt(&LWR, &plain), 1.0, decrypting) < 17_000.0);

    let (key, layout) = (&*LWR_KEY, Layout::new(Encoding::NIBBLE).top_only());
    let encrypted = encrypt(&LWR, &plain[..200]);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let converting = |from: Watched<'_>, to: Counter<'_>| key.convert(from, to, layout).unwrap();
    assert!(pool.install(|| most_lag(&encrypted, 8196.0, converting)) <= (64 + OVERHEAD) as f64);
    assert!(most_lag(&convert(key, &encrypted, layout), 1.0 / 8196.0, decrypting) < 9000.0);
}
