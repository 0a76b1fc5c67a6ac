//! Every label that keeps one use of a hash apart from the others. Stored data depends on most, and
//! those never change. None is reused. The transcipher shares no code with this crate, and all its
//! hashes start with `dmoprf-v1 transcipher`.

/// One of this module's constants. There is no other way to make one.
#[derive(Clone, Copy, Debug)]
pub struct DomainLabel(&'static str);

impl DomainLabel {
    /// The whole text, from `dmoprf-v1` on.
    pub const fn as_str(self) -> &'static str {
        self.0
    }
}

macro_rules! labels {
    ($($name:ident = $text:literal;)*) => {
        $(
            #[doc = concat!("`dmoprf-v1 ", $text, "`")]
            pub const $name: DomainLabel = DomainLabel(concat!("dmoprf-v1 ", $text));
        )*

        #[test]
        fn no_two_labels_are_equal() {
            let all = [$($text),*];
            assert_eq!(std::collections::BTreeSet::from(all).len(), all.len());
        }
    };
}

labels! {
    // The PRF: `docs/spec/prf.md`.
    INPUT_CODE = "input code";
    OUTPUT_CODE = "output code";
    INPUT = "input";
    KEY = "key";
    FINALIZE = "finalize";

    // Keys, randomness and the messages of both suites.
    KEY_ID = "key id";
    CLIENT = "client";
    RANDOMNESS = "randomness";
    LINEAR_BLINDING = "linear blinding";
    LINEAR_PROVING = "linear proving";
    // The next two change whenever the coins are used in another way. Otherwise a generator that repeats
    // could give two versions the same flood over other multipliers.
    LINEAR_EVALUATION = "linear evaluation 2";
    VERIFIABLE_EVALUATION = "verifiable evaluation 2";
    BINDING = "binding";

    // Verifiable responses: `docs/spec/verifiable.md`.
    COMMITMENT_BASES = "commitment bases";
    COMMITMENT_BLINDING = "commitment blinding";
    TAG_PUBLIC_KEY = "tag public key";
    RESPONSE_STATEMENT = "response statement";
    RESPONSE_PROVING = "response proving";
    RESPONSE_PROOF = "response proof";

    // The proofs' statements and transcripts.
    KEY_STATEMENT = "key statement";
    REQUEST_STATEMENT = "request statement";
    LINEAR_STATEMENT = "linear statement";
    LIGERO = "ligero";
    KEY_PROJECTIONS = "key projections";
    LINEAR_PROOF = "linear proof";

    // Password records: `docs/spec/records.md`.
    RECORD_STEM = "record stem";
    RECORD_MIX = "record mix";
    RECORD_PAD = "record pad";
    RECORD_3_TAG = "record 3 tag";
    RECEIPT = "receipt";
    RECORD_TAG = "record tag";
    LAYER_TAG = "layer tag";
    PADDING_TAG = "padding tag";
    UNWRAPPED_TAG = "unwrapped tag";
    DUMMY_NONCE = "dummy nonce";
    RECORD_CHECKSUM = "record checksum";

    // OPAQUE: `docs/spec/opaque.md`.
    OPAQUE_USER = "opaque user";
    OPAQUE_OWNER = "opaque owner";
    OPAQUE_PASSWORD = "opaque password";
    OPAQUE_PASSWORD_CHECK = "opaque password check";
    OPAQUE_REQUEST = "opaque request";
    OPAQUE_CONTEXT = "opaque context";
    OPAQUE_PROOF = "opaque proof";
    OPAQUE_KSF = "opaque ksf";
    OPAQUE_KEM_CONTEXT = "opaque kem context";
    OPAQUE_SESSION_KEY = "opaque session key";

    // The service's messages: `docs/spec/http-api.md` and `checkpoints.md`.
    HTTP_REQUEST = "http request";
    HTTP_RESPONSE = "http response";
    ENROLMENT = "enrolment";
    INVITATION_CHECK = "invitation check";
    PROOF_CONTEXT = "proof context";
    REQUEST_ID = "request id";
    GRANT = "grant";
    GRANT_CHECK = "grant check";
    GRANT_USE = "grant use";
    PAD_ANSWER = "pad answer";
    PAD_SEALING = "pad sealing";
    CHECKPOINTS = "checkpoints";
    CHECKPOINT_INPUT = "checkpoint input";
    CHECKPOINT_SUBJECT = "checkpoint subject";

    // The server's store and the client's folder: `docs/spec/storage.md`.
    SERVER_IDENTITY = "server identity";
    SEED_SEALING = "seed sealing";
    ROW_CODE = "row code";
    TAG_COUNTER = "tag counter";
    CLIENT_COUNTER = "client counter";
    CHARGE_MARK = "charge mark";
    RENAMED_COUNTER = "renamed counter";
    FOLDER_TFHE_KEY = "folder tfhe key";
    PINNED_TAG = "pinned tag";
}
