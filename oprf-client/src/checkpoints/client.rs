//! Spot checks through the HTTP service, against checkpoints that are pinned on first use.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use oprf_core::Output;
use oprf_core::service::KeyId;
use oprf_core::service::wire::route;
use oprf_io::file::{Access, Draft, create_dir};

use super::spot_check::check_size;
use super::{Checkpoints, Error, SpotCheck, VerifiedCheckpoints};
use crate::http::{self, Call, ErrorKind, HttpClient, in_background};

/// Far more than a pin has.
const MAX_FILE_LEN: u64 = 1 << 16;

/// A client that spot-checks each batch.
///
/// It asks for the checkpoints of a key and tag once, and from then on trusts only its own copy.
#[derive(Clone, Debug)]
pub struct CheckedClient {
    client: HttpClient,
    pins: PathBuf,
}

impl CheckedClient {
    /// Keeps its pins in the folder `pins`, one small file for each key and tag.
    pub fn new(client: HttpClient, pins: impl Into<PathBuf>) -> Self {
        Self { client, pins: pins.into() }
    }

    /// Evaluates `inputs` under one tag, with `count` checkpoints hidden among them. Each
    /// checkpoint takes as long as an input, and counts against the same limits.
    ///
    /// # Errors
    ///
    /// [`Error::Mismatch`] if the server fails the check. No output is given then.
    pub async fn batch_evaluate(
        &self,
        key_id: KeyId,
        tag: &[u8],
        inputs: &[impl AsRef<[u8]>],
        count: usize,
    ) -> Result<Vec<Output>, Error> {
        check_size(inputs.len(), count)?;
        let checkpoints = self.checkpoints(key_id, tag).await?;
        let check = SpotCheck::new(&checkpoints, inputs, count, &mut rand::rng())?;
        let queries: Vec<_> = check.inputs().map(|input| (tag, input)).collect();
        let outputs = self.client.batch_evaluate(key_id, &queries).await?;
        check.finish(&outputs)
    }

    async fn checkpoints(
        &self,
        key_id: KeyId,
        tag: &[u8],
    ) -> Result<VerifiedCheckpoints, http::Error> {
        let tenant = self.client.tenant();
        tenant.prf_tag(tag)?;
        let subject = Checkpoints::subject(tenant, key_id, tag);
        let path = self.pins.join(hex::encode(subject));
        let check = |bytes: &[u8]| -> Result<_, http::Error> {
            let checkpoints = Checkpoints::from_bytes(bytes)?;
            Ok(checkpoints.verify(self.client.server_identity(), tenant, key_id, tag)?)
        };
        let pinned = match on_file(&path, read).await? {
            Some(pinned) => pinned,
            None => {
                let call = Call::post(route::CHECKPOINTS, [key_id.as_bytes(), tag].concat());
                let fetched = self.client.call(call).await?;
                check(&fetched).map_err(http::Error::bad_answer)?;
                on_file(&path, move |path| pin(path, fetched)).await?
            }
        };
        check(&pinned).map_err(|cause| {
            let path = path.display();
            let remedy = "Restore it, or delete it to trust the server afresh";
            http::Error::new(ErrorKind::Storage, format!("cannot use {path}: {cause}. {remedy}"))
        })
    }
}

async fn on_file<T: Send + 'static>(
    path: &Path,
    act: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, http::Error> {
    let owned = path.to_owned();
    in_background(move || act(&owned)).await?.map_err(|error| {
        let message = format!("cannot keep checkpoints in {}: {error}", path.display());
        http::Error::new(ErrorKind::Storage, message)
    })
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match fs::File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => file?.take(MAX_FILE_LEN).read_to_end(&mut bytes).map(|_| Some(bytes)),
    }
}

/// Gives what is pinned afterwards: of two callers at once, the first wins.
pub(super) fn pin(path: &Path, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    create_dir(path.parent().expect("a pin lies in a folder"), Access::Public)?;
    let mut draft = Draft::new(path, Access::Private)?;
    draft.write_all(&bytes)?;
    match draft.create() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => read(path)?.ok_or(error),
        created => created.map(|()| bytes),
    }
}
