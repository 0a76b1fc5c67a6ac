//! SHA-256 of many messages of one length, which WebAssembly takes four at a time.

#[cfg(not(target_feature = "simd128"))]
pub(crate) fn digests(
    messages: impl Iterator<Item: AsRef<[u8]>>,
) -> impl Iterator<Item = [u8; 32]> {
    use sha2::{Digest, Sha256};

    messages.map(|message| Sha256::digest(message.as_ref()).into())
}

#[cfg(target_feature = "simd128")]
pub(crate) fn digests(
    mut messages: impl Iterator<Item: AsRef<[u8]> + Copy>,
) -> impl Iterator<Item = [u8; 32]> {
    use oprf_kernel::simd128::sha256::digest_four;

    let groups = std::iter::from_fn(move || {
        let mut group = [messages.next()?; 4];
        let rest = group[1..].iter_mut().zip(&mut messages).map(|(slot, next)| *slot = next);
        let count = 1 + rest.count();
        Some(digest_four(group.each_ref().map(AsRef::as_ref)).into_iter().take(count))
    });
    groups.flatten()
}
