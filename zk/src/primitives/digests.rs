//! SHA-256 of many short messages, which WebAssembly takes four at a time.

#[cfg(not(target_feature = "simd128"))]
pub(crate) fn digests<const LEN: usize>(
    messages: impl Iterator<Item = [u8; LEN]>,
) -> impl Iterator<Item = [u8; 32]> {
    use sha2::{Digest, Sha256};

    messages.map(|message| Sha256::digest(message.as_slice()).into())
}

#[cfg(target_feature = "simd128")]
pub(crate) fn digests<const LEN: usize>(
    mut messages: impl Iterator<Item = [u8; LEN]>,
) -> impl Iterator<Item = [u8; 32]> {
    let mut group = [[0; LEN]; 4];
    let groups = std::iter::from_fn(move || {
        let count = group.iter_mut().zip(&mut messages).map(|(slot, next)| *slot = next).count();
        let hash = || oprf_kernel::simd128::sha256::digest_four(group.each_ref().map(|m| &m[..]));
        (count > 0).then(|| hash().into_iter().take(count))
    });
    groups.flatten()
}
