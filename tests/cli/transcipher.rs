//! `dmoprf transcipher`.

use std::fs;
use std::path::PathBuf;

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
