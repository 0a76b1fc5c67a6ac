//! The dimensions of proof system 2. A change here needs a new proof system's number.

use std::ops::Range;
use std::sync::OnceLock;

use oprf_core::linear::{COEFFICIENTS, DEGREE, KEY_NOISE_BOUND};
use oprf_core::prf::{INPUT_BITS, PARITY_TRITS};

use crate::engine::Scheme;
use crate::engine::merkle::HASH_LEN;
use crate::primitives::field::{self, ELEMENT_LEN};
use crate::primitives::ternary::Ternary;
use crate::primitives::transcript::Nonce;

/// The field's order.
pub const FIELD_ORDER: u64 = field::MODULUS;
/// The degree of the extension in which the proximity test runs.
pub const EXTENSION_DEGREE: usize = field::DEGREE;

/// Witnesses in a row: its values on the subgroup of this order.
pub const WIDTH: usize = 128;
/// Cosets in the code. Each has one query, so a row has as many pads.
pub const COSETS: usize = 40;
/// Points in a coset.
pub const COSET_LEN: usize = 256;
/// Coefficients in a row.
pub(super) const DIMENSION: usize = WIDTH + COSETS;
/// Leading zero bits in the proof of work before each challenge.
pub const GRINDING_BITS: u32 = 12;
/// Challenges: the projection, the range, the tests and the queries.
pub const ROUNDS: usize = 4;
/// Bytes in a leaf's salt.
pub const SALT_LEN: usize = 16;
/// Bytes in a nonce.
pub const NONCE_LEN: usize = size_of::<Nonce>();

pub(super) static SCHEME: Scheme = Scheme {
    cosets: COSETS,
    coset_len: COSET_LEN,
    shift_order: 1 << 14,
    scrambled: true,
    salt_len: SALT_LEN,
    numbered: true,
    cap_len: COSETS,
    threads: false,
    keeps_codewords: false,
    domains: OnceLock::new(),
};

/// Rows of Π, which projects the noise.
pub const PROJECTION_LEN: usize = 256;
/// For the noise e, ‖Π·e‖² falls below this many times ‖e‖² with negligible probability.
pub const PROJECTION_GAIN: u64 = 28;
/// T, the most that ‖Π·e‖² may be: 2.5 times its honest mean. Half of Π's entries are 0, and key
/// noise with the bound B has the variance (2B² + 1)/6.
pub const THRESHOLD: i64 =
    5 * (PROJECTION_LEN / 2 * COEFFICIENTS) as i64 * (2 * KEY_NOISE_BOUND.pow(2) + 1) / 12;
/// Bits of the margin T − ‖Π·e‖².
pub(super) const MARGIN_BITS: usize = THRESHOLD.ilog2() as usize + 1;

/// Entries of g: the projection, its quotients by q, and the parities' quotients by 3.
pub(super) const BOUNDED_LEN: usize = 2 * PROJECTION_LEN + PARITY_TRITS;
/// Rows of R, which projects g.
pub const RANGE_LEN: usize = WIDTH;

/// Π, which projects the noise.
pub(super) fn projection_matrix(challenge: [u8; 32]) -> Ternary {
    Ternary::drawn(challenge, PROJECTION_LEN, COEFFICIENTS)
}

/// R, which projects the values that must be small.
pub(super) fn range_matrix(challenge: [u8; 32]) -> Ternary {
    Ternary::drawn(challenge, RANGE_LEN, BOUNDED_LEN)
}

/// The range mask is uniform up to this magnitude.
pub const RANGE_MASK_BOUND: i64 = 1 << 27;
/// The largest magnitude of R·g that the range mask hides.
pub const RANGE_SLACK: i64 = 1 << 17;
/// The largest magnitude that the verifier accepts in R·g + μ.
pub(super) const RANGE_BOUND: i64 = RANGE_MASK_BOUND - RANGE_SLACK;

// The range test leaves each entry of g within twice its bound. The norm's equation must not wrap.
const _: () = assert!(
    PROJECTION_LEN as u128 * (2 * RANGE_BOUND as u128).pow(2) + (1 << MARGIN_BITS)
        < FIELD_ORDER as u128
);

const fn after(rows: Range<usize>, values: usize) -> Range<usize> {
    rows.end..rows.end + values.div_ceil(WIDTH)
}

/// The rows of the secret s.
pub(super) const SECRET_ROWS: Range<usize> = after(0..0, DEGREE);
/// The rows of the hashed input x.
pub(super) const INPUT_ROWS: Range<usize> = after(SECRET_ROWS, INPUT_BITS);
/// The rows of the trits' low bits.
pub(super) const LOW_ROWS: Range<usize> = after(INPUT_ROWS, PARITY_TRITS);
/// The rows of their high bits.
pub(super) const HIGH_ROWS: Range<usize> = after(LOW_ROWS, PARITY_TRITS);
/// The rows of the projection, committed as its pads.
pub(super) const PROJECTION_ROWS: Range<usize> = after(HIGH_ROWS, PROJECTION_LEN);
/// The row of the margin's bits, also committed as pads. It ends in zeros.
pub(super) const MARGIN_ROW: usize = PROJECTION_ROWS.end;
/// The row of the range mask μ.
pub(super) const RANGE_ROW: usize = MARGIN_ROW + 1;
/// Rows that hold the witness.
pub(super) const WITNESS_ROWS: usize = RANGE_ROW + 1;
/// Values that the prover sends less their pads. They lie end to end from [`PROJECTION_ROWS`] on.
pub(super) const PADDED_LEN: usize = PROJECTION_LEN + MARGIN_BITS;

/// Independent repetitions of the merged test.
pub const TESTS: usize = 2;
/// One value for each test.
pub(super) type PerTest = field::Vector<TESTS>;
/// Coefficients in a test's response: a row of weights times the product of two rows.
pub(super) const RESPONSE_LEN: usize = WIDTH + 2 * DIMENSION - 2;
/// Rows m_j in a test's mask Σ X^(WIDTH·j)·m_j.
pub(super) const MASK_PIECES: usize = RESPONSE_LEN.div_ceil(WIDTH);
/// Rows that the proximity test covers: the witness, then the tests' masks.
pub(super) const TESTED_ROWS: usize = WITNESS_ROWS + TESTS * MASK_PIECES;
/// All committed rows. The last ones mask the proximity test.
pub const ROWS: usize = TESTED_ROWS + EXTENSION_DEGREE;
/// Values of a column that are sent. The verifier solves for the others.
pub(super) const OPENED_LEN: usize = TESTED_ROWS - TESTS;

/// The row of one piece of a test's mask.
pub(super) const fn mask_row(test: usize, piece: usize) -> usize {
    WITNESS_ROWS + test * MASK_PIECES + piece
}

/// The rows whose values are sent. The verifier solves for the rest: the first piece of each test's
/// mask, and the proximity test's mask.
pub(super) fn opened_rows() -> impl Iterator<Item = usize> {
    (0..TESTED_ROWS)
        .filter(|&row| row < WITNESS_ROWS || !(row - WITNESS_ROWS).is_multiple_of(MASK_PIECES))
}

/// Where a bit of y lies among the values of all rows.
pub(super) const fn slot_of(bit: usize) -> usize {
    match bit.checked_sub(INPUT_BITS) {
        None => INPUT_ROWS.start * WIDTH + bit,
        Some(bit) => [LOW_ROWS.start, HIGH_ROWS.start][bit % 2] * WIDTH + bit / 2,
    }
}

/// Bytes in the padded values.
pub const PADDED_BYTES: usize = PADDED_LEN * ELEMENT_LEN;
/// Bytes in R·g + μ.
pub const RANGE_BYTES: usize = RANGE_LEN * size_of::<i32>();
/// Bytes in the responses. A test's constant coefficient is not sent.
pub const RESPONSE_BYTES: usize =
    (EXTENSION_DEGREE * DIMENSION + TESTS * (RESPONSE_LEN - 1)) * ELEMENT_LEN;
/// Bytes in the values that are sent of one column.
pub const COLUMN_BYTES: usize = OPENED_LEN * ELEMENT_LEN;
/// Bytes in one path.
pub const PATH_BYTES: usize = COSET_LEN.ilog2() as usize * HASH_LEN;
/// Bytes in one opened column: its salt, values and path.
pub(super) const OPENING_BYTES: usize = SALT_LEN + COLUMN_BYTES + PATH_BYTES;
/// Bytes in the root.
pub const ROOT_BYTES: usize = HASH_LEN;
/// Bytes in one input's proof.
pub(crate) const PROOF_LEN: usize = ROOT_BYTES
    + PADDED_BYTES
    + RANGE_BYTES
    + RESPONSE_BYTES
    + ROUNDS * NONCE_LEN
    + COSETS * OPENING_BYTES;
