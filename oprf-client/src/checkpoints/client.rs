//! Spot checks through the HTTP service, against checkpoints that are pinned on first use.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use oprf_core::Output;
use oprf_core::service::wire::route;
use oprf_core::service::{KeyId, ServerIdentity};
use oprf_io::file::{Access, FileDraft, create_dir};

use super::spot_check::check_size;
use super::{Checkpoints, Error, SpotCheck, VerifiedCheckpoints};
use crate::http::{self, Call, ErrorKind, HttpClient, in_background, storage_failed};

/// Far more than a pin (a file of saved checkpoints) takes.
const MAX_FILE_LEN: u64 = 1 << 16;

/// A client that spot-checks each batch.
///
/// It asks for the checkpoints of a key and tag once, and from then on trusts only its own copy.
/// Once the server has a new identity, it asks again, and takes only the same outputs.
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
    /// [`Error::Mismatch`] or [`Error::PinDiffers`] if the server fails the check. No output is given
    /// then.
    pub async fn batch_evaluate(
        &self,
        key_id: KeyId,
        tag: &[u8],
        inputs: &[impl AsRef<[u8]>],
        count: usize,
    ) -> Result<Vec<Output>, Error> {
        let check = self.spot_check(key_id, tag, inputs, count).await?;
        let queries: Vec<_> = check.inputs().map(|input| (tag, input)).collect();
        let outputs = self.client.batch_evaluate(key_id, &queries).await?;
        check.finish(&outputs)
    }

    /// The batch of [`batch_evaluate`](Self::batch_evaluate), for you to evaluate and
    /// [finish](SpotCheck::finish), as with an [`Evaluator`](http::Evaluator).
    pub async fn spot_check(
        &self,
        key_id: KeyId,
        tag: &[u8],
        inputs: &[impl AsRef<[u8]>],
        count: usize,
    ) -> Result<SpotCheck, Error> {
        check_size(inputs.len(), count)?;
        self.client.check_chosen(key_id).await?;
        let checkpoints = self.checkpoints(key_id, tag).await?;
        SpotCheck::new(&checkpoints, inputs, count, &mut crate::http::fresh_rng())
    }

    async fn checkpoints(&self, key_id: KeyId, tag: &[u8]) -> Result<VerifiedCheckpoints, Error> {
        let tenant = self.client.tenant();
        tenant.prf_tag(tag).map_err(http::Error::from)?;
        let subject = Checkpoints::subject(tenant, key_id, tag);
        let path = self.pins.join(hex::encode(subject));
        let check = |bytes: &[u8], signer: ServerIdentity| -> Result<_, http::Error> {
            Ok(Checkpoints::from_bytes(bytes)?.verify(signer, tenant, key_id, tag)?)
        };
        let identity = self.client.server_identity();
        let fetch = || async {
            let call = Call::post(route::CHECKPOINTS, [key_id.as_bytes(), tag].concat());
            let bytes = self.client.call(call).await?;
            let verified = check(&bytes, identity).map_err(http::Error::bad_answer)?;
            Ok::<_, http::Error>((verified, bytes))
        };
        let pinned = match on_file("read", &path, read).await? {
            Some(pinned) => pinned,
            None => {
                let (_, bytes) = fetch().await?;
                on_file("pin new checkpoints in", &path, move |path| pin(path, bytes)).await?
            }
        };
        let cause = match check(&pinned, identity) {
            Ok(verified) => return Ok(verified),
            Err(cause) => cause,
        };
        // The pin may be signed by an earlier server identity. It can be renewed only here, since
        // its file does not name the tag.
        let signers = self.client.earlier_identities().await?;
        let Some(earlier) = signers.into_iter().find_map(|signer| check(&pinned, signer).ok())
        else {
            let remedy = "Restore it, or delete it to trust the server afresh";
            let message = format!("cannot use {}: {cause}. {remedy}", path.display());
            return Err(http::Error::new(ErrorKind::Storage, message).into());
        };
        let (renewed, bytes) = fetch().await?;
        if !renewed.answers().eq(earlier.answers()) {
            return Err(Error::PinDiffers(path));
        }
        // In a read-only folder the earlier pin stays, and vouches for the next fetch too.
        let _ = on_file("write", &path, move |path| draft(path, &bytes)?.replace()).await;
        Ok(renewed)
    }
}

async fn on_file<T: Send + 'static>(
    verb: &str,
    path: &Path,
    act: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, http::Error> {
    let owned = path.to_owned();
    in_background(move || act(&owned)).await?.map_err(|error| {
        http::Error::new(ErrorKind::Storage, storage_failed(verb, path, &error).to_string())
    })
}

fn draft(path: &Path, bytes: &[u8]) -> io::Result<FileDraft> {
    let mut draft = FileDraft::new(path, Access::Private)?;
    draft.write_all(bytes).map(|()| draft)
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
    match draft(path, &bytes)?.create() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => read(path)?.ok_or(error),
        created => created.map(|()| bytes),
    }
}
