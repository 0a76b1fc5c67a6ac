//! The note of the kinds of password record that this folder has made or met.
//!
//! It is only a hint: a file that is missing, damaged or not writable fails no call.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use oprf_io::file::{Access, FileDraft};

const FILE: &str = "record-kinds";
/// Twice what a line for every kind takes.
const MAX_LEN: u64 = 1 << 13;

/// Gives the note's text to `update`, and saves any text that it returns. It blocks.
pub(in crate::http) fn update(dir: &Path, mut update: impl FnMut(&str) -> Option<String>) {
    let path = dir.join(FILE);
    if update(&read(&path)).is_none() {
        return;
    }
    // Writers take turns by this file, since an enrolment may hold the folder's lock for minutes.
    let turn = File::open(dir.join(super::FILE)).ok().filter(|file| file.lock().is_ok());
    if let Some(text) = update(&read(&path)) {
        let _ = save(&path, &text);
    }
    // Closing would not unlock it while a forked child has a copy.
    let _ = turn.map(|file| file.unlock());
}

fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(MAX_LEN).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// It holds no secret, and an operator's command may write it for the application's user.
fn save(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = FileDraft::new(path, Access::Public)?;
    draft.write_all(text.as_bytes())?;
    draft.replace()
}
