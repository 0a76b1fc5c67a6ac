//! The errors of the protocol, and of the names that go with it.

use crate::ids::PublicKey;
use crate::{Fingerprint, MAX_BATCH, MAX_INPUT_LEN, MAX_PROOF_LEN, ProofSystemId, Suite};

/// Why a protocol step or a decoder refused. `what` names the kind of value, as in "request".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A tag, input or context is longer than [`MAX_INPUT_LEN`].
    #[error("the {what} has {len} bytes, over the limit of {MAX_INPUT_LEN}; shorten or hash it")]
    TooLong { what: &'static str, len: usize },

    /// A batch is empty or larger than [`MAX_BATCH`].
    #[error("a batch holds 1 to {MAX_BATCH} inputs, not {count}; split larger jobs")]
    BatchSize { count: usize },

    /// The tags or the call do not fit the number of inputs.
    #[error(
        "the request has {inputs} inputs, but the call is for {given}; \
         use the batch_ methods, with one tag or public key for each input"
    )]
    CountMismatch { inputs: usize, given: usize },

    /// The bytes are not one of this project's encodings.
    #[error("these bytes are no darkmatter-oprf {what}; check where they came from")]
    NotAnEncoding { what: &'static str },

    /// The bytes encode another kind of value.
    #[error("expected this to be the {expected}, but it is the {found}; check for a mix-up")]
    WrongKind { expected: &'static str, found: &'static str },

    /// The format version is one that this build does not read.
    #[error(
        "the {what} has format version {version}, from a newer darkmatter-oprf; upgrade to read it"
    )]
    UnsupportedVersion { what: &'static str, version: u8 },

    /// The parameter suite is one that this build does not have.
    #[error("the {what} uses suite {suite}, from a newer darkmatter-oprf; upgrade to read it")]
    UnsupportedSuite { what: &'static str, suite: u16 },

    /// The encoding ends early.
    #[error("the {what} is cut short; copy or send it again, whole")]
    Truncated { what: &'static str },

    /// Bytes follow the encoding.
    #[error("the {what} is followed by {extra} extra bytes; pass exactly one encoding")]
    TrailingBytes { what: &'static str, extra: usize },

    /// A checksum or a field that has only one valid value is wrong.
    #[error("the {what} is damaged ({reason}); get an intact copy")]
    Damaged { what: &'static str, reason: &'static str },

    /// A request or a state belongs to another client's key.
    #[error("this was made for the client key {found}, not {expected}; use the key that made it")]
    WrongKey { expected: Fingerprint, found: Fingerprint },

    /// A response does not belong to the state that it was given with.
    #[error(
        "the response answers another request, client key or tag; \
         finalize it with its own state, and give both sides the same tags"
    )]
    ResponseMismatch,

    /// A proof is longer than [`MAX_PROOF_LEN`].
    #[error("the proof has {len} bytes, over the limit of {MAX_PROOF_LEN}; use a smaller batch")]
    ProofTooLong { len: usize },

    /// The verifier wants a proof, and the message has none.
    #[error("a proof is required, but none was sent; make the key and its requests with a prover")]
    ProofMissing,

    /// The proof is from another system than the verifier's.
    #[error(
        "the proof is from system {found}, but the verifier's is {expected}; use the same on both sides"
    )]
    WrongProofSystem { expected: ProofSystemId, found: ProofSystemId },

    /// The verifier refused the proof, for the reason given.
    #[error(
        "the proof was refused ({0}); check that both sides use the same key, tags and context"
    )]
    ProofRejected(String),

    /// The prover could not make a proof, for the reason given.
    #[error("no proof could be made: {0}")]
    ProvingFailed(String),

    /// The caller's progress callback stopped the evaluation.
    #[error("the evaluation was cancelled by its caller")]
    Cancelled,

    /// A message or a state of one suite was given to a call of another.
    #[error(
        "the {what} is of the {found} suite, but this call is for the {expected} suite; \
         use the same suite on both sides"
    )]
    WrongSuite { what: &'static str, expected: Suite, found: Suite },

    /// The prover or the verifier has no proofs for this suite.
    #[error("this proof system does not cover the {0} suite; use Ligero, or another suite")]
    SuiteNotCovered(Suite),

    /// The prover or the verifier has no proofs for verifiable responses.
    #[error("this proof system does not cover the server's responses; use Ligero")]
    ResponsesNotCovered,

    /// A verifiable response is under another key than the client holds the server to.
    #[error(
        "the server answered under the public key {found}, not {expected}; \
         check that the key is this tag's, and otherwise do not trust the server"
    )]
    WrongPublicKey { expected: PublicKey, found: PublicKey },

    /// The server's proof was refused, for the reason given.
    #[error(
        "the server did not prove that it evaluated honestly ({0}); \
         check that both sides use the same context, and otherwise do not trust the server"
    )]
    ResponseRejected(String),
}
