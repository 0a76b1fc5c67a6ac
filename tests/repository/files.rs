//! The files of this repository, or of a small one that a test makes up.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// Folders that builds and package managers fill.
const GENERATED: [&str; 6] =
    ["target", "vendor", "node_modules", "dist", "generated", "__pycache__"];

pub(crate) fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The project's own files, in order and relative to `root`. A source archive has no git to ask.
pub(crate) fn files(root: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, kind) = (entry.path(), entry.file_type().unwrap());
            if kind.is_file() {
                found.push(path.strip_prefix(root).unwrap().to_owned());
            } else if kind.is_dir() && is_ours(&path) {
                folders.push(path);
            }
        }
    }
    found.sort();
    found
}

fn is_ours(folder: &Path) -> bool {
    let name = folder.file_name().unwrap().to_string_lossy();
    let is_hidden = name.starts_with('.') && name != ".ci";
    let is_python_environment =
        ["pyvenv.cfg", "conda-meta"].iter().any(|it| folder.join(it).exists());
    !(is_hidden || is_python_environment || GENERATED.contains(&&*name))
}

/// A temporary folder with these paths and texts.
pub(crate) fn made_up(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}
