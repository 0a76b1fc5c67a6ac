//! The one error of the built-in proof systems.

/// Why a proof could not be made, or was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The witness breaks a constraint, so the prover made no proof.
    #[error("the witness breaks the constraints named \"{family}\"")]
    Unsatisfied {
        /// The equations' family, or `ranges` for a value outside its range.
        family: &'static str,
    },
    /// An equation is too large to mean the same in the field as over the integers.
    #[error(
        "an equation of \"{family}\" could wrap round the field; narrow its ranges or split it"
    )]
    Wraps {
        /// The equation's family.
        family: &'static str,
    },
    /// The proof has the wrong length for the statement.
    #[error("the proof has {found} bytes, but one for this statement has {expected}")]
    Length {
        /// The right length.
        expected: usize,
        /// The length given.
        found: usize,
    },
    /// A number in the proof is not below the field's modulus.
    #[error("the proof holds a number outside the field")]
    Encoding,
    /// A column is not the committed one. This is also how another statement's proof fails.
    #[error("the proof is for another statement, or was altered")]
    Opening,
    /// The committed rows are not codewords.
    #[error("the proof's rows are not codewords")]
    ProximityTest,
    /// The committed values break an equation.
    #[error("the proof's values break an equation")]
    LinearTest,
    /// A committed value is outside its range, or a product is wrong.
    #[error("the proof's values break a range or a product")]
    QuadraticTest,
    /// In the linear suite, a nonce fails its proof of work. This is how another statement's proof
    /// nearly always fails there.
    #[error("the proof is for another statement, or was altered")]
    Work,
    /// In the linear suite, a value that must be small is not.
    #[error("the proof's range test fails")]
    RangeTest,
    /// In the linear suite, the columns do not give the Merkle root. That verifier solves each test
    /// for a value that was not sent, so this is also how a test fails.
    #[error("the proof's values break an equation, or were altered")]
    Root,
}
