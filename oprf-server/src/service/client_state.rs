//! A client's state, as operators see it.

/// Whether a client is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// It has yet to upload its evaluation key.
    Pending,
    /// Its key was taken on trust, so only a server that trusts clients serves it.
    Unproved,
    /// Its key's proof verified.
    Proved,
    /// It is refused for good.
    Revoked,
    /// Its suite needs no key.
    Ready,
    /// Its row is not as the server wrote it, so it is refused.
    Forged,
}

impl std::fmt::Display for ClientState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Unproved => "unproved",
            Self::Proved => "proved",
            Self::Revoked => "revoked",
            Self::Ready => "ready",
            Self::Forged => "forged",
        })
    }
}
