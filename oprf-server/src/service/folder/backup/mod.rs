//! The backup file.
//!
//! It is text: a line of JSON with the root secret, the ring and the clients; a line for each
//! lifetime count; and a line with the SHA-256 of those before it, without their endings.
//! `docs/spec/storage.md` lists the versions of the format, all of which are read.

mod read;
mod write;

use serde::{Deserialize, Serialize};

pub use self::read::{Backup, BackupSummary};
use crate::service::keys::secrets::RootSecret;
use crate::service::store::{ClientRow, KeyRow, TagRate};

const FORMAT: &str = "dmoprf backup";
const VERSION: u32 = 4;
const CHECKSUM: &str = "sha256 ";
/// What messages call a backup that has no file.
const STREAM: &str = "the backup";

/// The first line.
#[derive(Serialize, Deserialize)]
struct Contents {
    format: String,
    version: u32,
    secret: RootSecret,
    #[serde(default, with = "hex")]
    earlier_roots: Vec<u8>,
    keys: Vec<KeyRow>,
    clients: Vec<ClientRow>,
    #[serde(default)]
    tag_rates: Vec<TagRate>,
}
