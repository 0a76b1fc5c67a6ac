//! `dmoprf transcipher`.

#![cfg(feature = "transcipher")]

use std::fs;
use std::path::PathBuf;

use oprf_estimator::{Distribution, Lwe};
use oprf_transcipher::Ciphertext;
use oprf_transcipher::internal::{MODULUS_BITS, Switch};
use tempfile::TempDir;

use crate::support::{Run, command, dmoprf};

const PLAIN: &[u8] = b"\xef\xbb\xbfcaf\xc3\xa9\r\n\0\xff";

/// A folder with the keys `k`, the file `plain`, and its encryption `upload`.
struct Folder(TempDir);

impl Folder {
    fn new(cipher: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.path("plain"), PLAIN).unwrap();
        assert_eq!(folder.run(&format!("keygen --dir @k --cipher {cipher}")).success(), "");
        folder.run("encrypt --dir @k @plain @upload").success();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Words that start with @ are names in the folder.
    fn args(&self, line: &str) -> Vec<PathBuf> {
        let words = std::iter::once("transcipher").chain(line.split(' '));
        words
            .map(|word| word.strip_prefix('@').map_or(word.into(), |name| self.path(name)))
            .collect()
    }

    fn run(&self, line: &str) -> Run {
        dmoprf(&self.args(line), "")
    }

    fn listing(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = fs::read_dir(&self.0).unwrap().map(|e| e.unwrap().path()).collect();
        paths.sort();
        paths
    }
}

#[test]
fn a_server_without_the_secret_converts_an_lwr_file() {
    let folder = Folder::new("lwr");
    assert_eq!(folder.read("upload").len(), PLAIN.len() + 96);
    fs::rename(folder.path("k/evaluation.key"), folder.path("public")).unwrap();
    fs::rename(folder.path("k"), folder.path("away")).unwrap();
    folder.run("convert --key @public @upload @tfhe").success();

    for file in ["tfhe", "upload"] {
        folder.run(&format!("decrypt --dir @away @{file} @{file}.back")).success();
        assert_eq!(folder.read(&format!("{file}.back")), PLAIN);
    }
    folder.run("encrypt --dir @away @plain @again").success();
    assert_ne!(folder.read("again")[24..56], folder.read("upload")[24..56], "the nonce");
}

#[test]
fn the_server_chooses_the_modulus_for_filip() {
    let folder = Folder::new("filip");
    folder.run("convert --key @k/evaluation.key --bits 3 --padding @upload @tfhe").success();
    assert_eq!(folder.read("tfhe").len(), 3 * PLAIN.len() * 8196 + 96);
    folder.run("decrypt --dir @k @tfhe @back").success();
    assert_eq!(folder.read("back"), PLAIN);

    folder.run("keygen --dir @k --cipher filip --tables").success();
    fs::write(folder.path("upper"), table(|byte| byte.to_ascii_uppercase())).unwrap();
    folder.run("apply --key @k/tables.key --table @upper @tfhe @mapped").success();
    folder.run("decrypt --dir @k @mapped @back").success();
    assert_eq!(folder.read("back"), PLAIN.to_ascii_uppercase());
}

fn table(entry: fn(u8) -> u8) -> Vec<u8> {
    (0..=255).map(entry).collect()
}

#[test]
fn a_server_without_the_secret_applies_one_table_after_another() {
    let folder = Folder(TempDir::new().unwrap());
    folder.run("keygen --dir @k --cipher lwr --tables").success();
    dmoprf(&folder.args("encrypt --dir @k - @upload"), "Hal 9000").success();
    fs::write(folder.path("upper"), table(|byte| byte.to_ascii_uppercase())).unwrap();
    fs::write(folder.path("next"), table(|byte| byte.wrapping_add(1))).unwrap();
    fs::rename(folder.path("k/secret.key"), folder.path("secret.key")).unwrap();

    folder.run("convert --key @k/evaluation.key @upload @tfhe").success();
    let run = folder.run("apply --key @k/tables.key --table @upper @tfhe @once");
    assert!(run.stderr.contains("Applying the table"), "{run:?}");
    assert_eq!(run.success(), "");
    let twice = command(&folder.args("apply --key @k/tables.key --table @next - -"))
        .stdin(fs::File::open(folder.path("once")).unwrap())
        .output()
        .unwrap();
    assert_eq!(folder.run("decrypt --dir @. @once -").success(), "HAL 9000");
    assert_eq!(dmoprf(&folder.args("decrypt --dir @. - -"), twice.stdout).success(), "IBM!:111");
}

#[test]
fn a_stored_folder_gains_a_table_key_and_apply_names_each_mistake() {
    let folder = Folder::new("lwr");
    let stored_key = include_bytes!("../../transcipher/tests/fixtures/v1/lwr.key");
    let converted = include_bytes!("../../transcipher/tests/fixtures/v1/lwr.converted");
    fs::create_dir(folder.path("old")).unwrap();
    fs::write(folder.path("old/secret.key"), stored_key).unwrap();
    fs::write(folder.path("tfhe"), converted).unwrap();
    folder.run("keygen --dir @old --cipher lwr").success();
    folder.run("keygen --dir @old --cipher filip --tables").fails(2, "a key for LWR");
    folder.run("keygen --dir @old --cipher lwr --tables").success();
    assert_eq!(folder.read("old/secret.key"), stored_key);

    let next = table(|byte| byte.wrapping_add(1));
    fs::write(folder.path("next"), &next).unwrap();
    folder.run("apply --key @old/tables.key --table @next @tfhe @out").success();
    assert_eq!(folder.run("decrypt --dir @old @tfhe -").success(), "D");
    assert_eq!(folder.run("decrypt --dir @old @out -").success(), "E");

    folder.run("convert --key @k/evaluation.key @upload @foreign").success();
    fs::write(folder.path("short"), &next[1..]).unwrap();
    fs::write(folder.path("long"), [&next[..], b"\r\n"].concat()).unwrap();
    fs::write(folder.path("tfhe.cut"), &converted[..converted.len() - 1]).unwrap();
    fs::create_dir(folder.path("server")).unwrap();
    fs::write(folder.path("server/tables.key"), &folder.read("old/tables.key")[..1 << 20]).unwrap();
    let before = (folder.listing(), ["out", "next", "tfhe"].map(|name| folder.read(name)));

    for (line, cause) in [
        ("apply --key @old/tables.key --table @next @foreign @out", "wrong key"),
        ("apply --key @old/tables.key --table @short @tfhe @new", "256 bytes, but this has 255"),
        ("apply --key @old/tables.key --table @long @tfhe @out", "256 bytes, but this has 258"),
        ("apply --key @old/tables.key --table - @tfhe @out", "256 bytes, but this has 0"),
        ("apply --key @old/tables.key --table @missing @tfhe @out", "cannot open"),
        ("apply --key @old/tables.key --table @next @tfhe.cut -", "tfhe.cut: the file is damaged"),
        ("apply --key @server/tables.key --table @next @tfhe @out", "key: the file is damaged"),
        ("apply --key @k/tables.key --table @next @foreign @out", "keygen --tables"),
        ("apply --key @old/evaluation.key --table @next @tfhe @out", "but a table key is needed"),
        ("apply --key @old/tables.key --table @next @upload @out", "but a converted file"),
        ("apply --key @old/tables.key --table @next @tfhe @tfhe", "also the input"),
        ("apply --key @old/tables.key --table @next @tfhe @next", "also the table"),
        ("apply --key @old/tables.key --table @next @tfhe @old/tables.key", "this is a key"),
        ("apply --key @old/tables.key --table - - @out", "cannot share standard input"),
        ("keygen --dir @old --cipher lwr --tables", "already holds a key"),
        ("keygen --dir @server --cipher lwr", "but not its secret.key"),
    ] {
        let run = folder.run(line);
        run.fails(2, cause);
        assert_eq!(run.stdout, "");
    }
    assert!(before == (folder.listing(), ["out", "next", "tfhe"].map(|name| folder.read(name))));
}

#[test]
fn every_tfhe_secret_has_128_bits_by_the_estimator() {
    let small_keys =
        [Switch::BOOTSTRAP, Switch::TABLES].map(|key| (key.dimension, key.modulus_bits));
    let large_key = (Ciphertext::DIMENSION, MODULUS_BITS);
    let noise = Distribution::TUniform { log_bound: oprf_kernel::KEY_NOISE_BOUND.ilog2() };
    for (dimension, modulus_bits) in small_keys.into_iter().chain([large_key]) {
        let lwe = Lwe::new(dimension as u64, modulus_bits, Distribution::BINARY, noise).unwrap();
        assert!(lwe.security().bits() >= 128.0, "{lwe:?}: {:?}", lwe.security());
    }
}

#[test]
fn data_passes_through_pipes() {
    let folder = Folder::new("lwr");
    dmoprf(&folder.args("encrypt --dir @k - @piped"), "hi").success();
    let converted = command(&folder.args("convert --key @k/evaluation.key --top-only - -"))
        .stdin(fs::File::open(folder.path("piped")).unwrap())
        .output()
        .unwrap();
    assert_eq!(dmoprf(&folder.args("decrypt --dir @k - -"), converted.stdout).success(), "``");

    dmoprf(&folder.args("encrypt --dir @k - @empty"), "").success();
    folder.run("convert --key @k/evaluation.key @empty @tfhe").success();
    assert_eq!(folder.run("decrypt --dir @k @tfhe -").success(), "");
}

#[test]
fn each_mistake_is_named_and_changes_no_file() {
    let folder = Folder::new("lwr");
    folder.run("keygen --dir @other --cipher lwr").success();
    folder.run("convert --key @k/evaluation.key @upload @tfhe").success();
    for name in ["upload", "tfhe", "k/evaluation.key"] {
        let (mut bytes, copy) = (folder.read(name), name.replace("k/", ""));
        fs::write(folder.path(&format!("{copy}.cut")), &bytes[..bytes.len() - 1]).unwrap();
        bytes[70] ^= 1;
        fs::write(folder.path(&format!("{copy}.flipped")), bytes).unwrap();
    }
    fs::write(folder.path("out"), "precious").unwrap();
    // The seed is still there, behind a header that no longer says what the file is.
    let mut damaged_key = folder.read("k/secret.key");
    damaged_key[30] ^= 1;
    fs::write(folder.path("secret.flipped"), damaged_key).unwrap();
    let kept = ["out", "plain", "secret.flipped", "k/secret.key", "k/evaluation.key"];
    let before = (folder.listing(), kept.map(|name| folder.read(name)));

    for (line, cause) in [
        ("decrypt --dir @other @tfhe @out", "wrong key"),
        ("decrypt --dir @other @upload @out", "wrong key"),
        ("convert --key @other/evaluation.key @upload @out", "wrong key"),
        ("convert --key @k/evaluation.key @upload.cut @out", "upload.cut: the file is damaged"),
        ("convert --key @k/evaluation.key @upload.flipped @out", "damaged"),
        ("convert --key @evaluation.key.flipped @upload @out", "key.flipped: the file is damaged"),
        ("convert --key @evaluation.key.cut @upload @out", "damaged"),
        ("decrypt --dir @k @tfhe.flipped @out", "damaged"),
        ("decrypt --dir @k @tfhe.cut @new", "damaged"),
        ("decrypt --dir @k @upload.flipped @out", "damaged"),
        ("decrypt --dir @k @tfhe.flipped -", "damaged"),
        ("decrypt --dir @k @plain @out", "not a transciphering file"),
        ("convert --key @k/secret.key @upload @out", "a secret key, but an evaluation key"),
        ("convert --key @k/evaluation.key @tfhe @out", "a converted file, but an encrypted file"),
        ("convert --key @k/evaluation.key --bits 8 @upload @out", "use a FiLIP key"),
        ("convert --key @k/evaluation.key --bits 9 @upload @out", "1..=8"),
        ("encrypt --dir @nowhere @plain @out", "keygen"),
        ("encrypt --dir @k @missing @out", "cannot open"),
        ("encrypt --dir @k @k @out", "is a directory"),
        ("encrypt --dir @k @plain @nowhere/out", "cannot create"),
        ("encrypt --dir @k @plain @plain", "also the input"),
        ("encrypt --dir @k @plain @k/secret.key", "this is a key"),
        ("decrypt --dir @k @tfhe @k/evaluation.key", "this is a key"),
        ("encrypt --dir @k @plain @secret.flipped", "may be a key"),
        ("convert --key - - @out", "cannot both be standard input"),
        ("keygen --dir @k --cipher lwr", "already holds a key"),
        ("keygen --dir @new --cipher aes", "lwr, filip"),
    ] {
        let run = folder.run(line);
        run.fails(2, cause);
        assert_eq!(run.stdout, "");
    }
    assert!(before == (folder.listing(), kept.map(|name| folder.read(name))));
}

#[test]
fn an_interrupted_keygen_is_finished_with_the_same_secret() {
    let folder = Folder::new("lwr");
    let public = folder.read("k/evaluation.key");
    fs::remove_file(folder.path("k/evaluation.key")).unwrap();
    folder.run("keygen --dir @k --cipher filip").fails(2, "already holds a key");
    let run = folder.run("keygen --dir @k --cipher lwr");
    assert!(run.stderr.contains("for a new key, choose another folder"), "{run:?}");
    run.success();
    assert!(folder.read("k/evaluation.key") == public);
}

#[cfg(unix)]
#[test]
fn secrets_and_plaintext_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::new("lwr");
    folder.run("decrypt --dir @k @upload @back").success();
    for name in ["k/secret.key", "back"] {
        assert_eq!(fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777, 0o600);
    }
}
