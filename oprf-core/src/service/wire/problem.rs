//! The body of every refusal.

use serde::{Deserialize, Serialize};

/// Why a request was refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub code: Code,
    /// The cause and the next step, for people.
    pub message: String,
    /// Seconds to wait. Unlike the Retry-After header, this copy is signed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

macro_rules! codes {
    ($($variant:ident = $status:literal $name:literal,)*) => {
        /// The kinds of refusal.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Code {
            $(#[serde(rename = $name)] $variant,)*
            /// A code that this program does not know.
            #[serde(other)]
            Other,
        }

        impl Code {
            /// Every code that the server sends.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn status(self) -> u16 {
                match self {
                    $(Self::$variant => $status,)*
                    Self::Other => 500,
                }
            }

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other => "other",
                }
            }
        }
    };
}

codes! {
    Malformed = 400 "malformed",
    Truncated = 400 "truncated",
    BadSignature = 401 "bad_signature",
    Stale = 401 "stale",
    Replayed = 401 "replayed",
    UnknownClient = 401 "unknown_client",
    Revoked = 403 "revoked",
    BadInvitation = 403 "bad_invitation",
    BadGrant = 403 "bad_grant",
    BadReceipt = 403 "bad_receipt",
    KeyNeeded = 403 "key_needed",
    SuiteOff = 403 "suite_off",
    LifetimeCap = 403 "lifetime_cap",
    UnknownKey = 404 "unknown_key",
    UnknownRoute = 404 "unknown_route",
    TooSlow = 408 "too_slow",
    RetiredKey = 410 "retired_key",
    TooLarge = 413 "too_large",
    WrongClientKey = 422 "wrong_client_key",
    WrongSuite = 422 "wrong_suite",
    BadProof = 422 "bad_proof",
    BatchExceedsRate = 422 "batch_exceeds_rate",
    Throttled = 429 "throttled",
    Internal = 500 "internal",
    Busy = 503 "busy",
    Unavailable = 503 "unavailable",
}
