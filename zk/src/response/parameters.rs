//! The dimensions of proof system 3. A change here needs a new proof system's number, and a new
//! label for its transcript, from which the prover's masks are derived.

use std::ops::Range;
use std::sync::OnceLock;

use oprf_core::linear::{COEFFICIENTS, DEGREE, PHASES, RESULTS};
use oprf_core::prf::{ENCODED_BITS, HIDDEN_BITS, OUTPUT_TRITS};

use crate::engine::Scheme;
use crate::engine::merkle::HASH_LEN;
pub use crate::linear::parameters::{NONCE_LEN, PROJECTION_GAIN, PROJECTION_LEN, SALT_LEN};
use crate::primitives::field::{self, Cubic, ELEMENT_LEN};

/// Hidden bits that one result holds. Each has a row of the key, and a trit of the pad.
pub(super) const TRITS: usize = HIDDEN_BITS / RESULTS;
/// Entries in a row of the key, with its constant term.
pub(super) const KEY_ROW_LEN: usize = ENCODED_BITS + 1;
/// The binary polynomials κ that hide a key in its commitment.
pub const BLINDING_POLYNOMIALS: usize = 8;
/// All polynomials in a key's commitment: the key's, and then κ.
pub const KEY_POLYNOMIALS: usize =
    (HIDDEN_BITS * KEY_ROW_LEN).div_ceil(DEGREE) + BLINDING_POLYNOMIALS;

/// Bits of a doubled flood, once half their range is added to it.
pub const FLOOD_BITS: usize = 24;
pub(super) const FLOOD_OFFSET: i64 = 1 << (FLOOD_BITS - 1);
/// The most that the squared norm of a row's fine projection may be, and then of its coarse one.
/// Each is about 3.3 times its honest mean.
pub const THRESHOLDS: [i64; 2] = [10_000_000, 600_000_000_000];
/// Rows of R, which projects all the projections again.
pub const RANGE_LEN: usize = 128;
/// Bits of an entry of that, once half their range is added to it.
pub const RANGE_BITS: usize = 27;
pub(super) const RANGE_OFFSET: i64 = 1 << (RANGE_BITS - 1);
/// The widths of a row's *late* integers: its margins under the two thresholds, and its two entries
/// of the second projection.
pub(super) const LATE_WIDTHS: [usize; 4] =
    [bit_len(THRESHOLDS[0]), bit_len(THRESHOLDS[1]), RANGE_BITS, RANGE_BITS];

const fn bit_len(value: i64) -> usize {
    value.ilog2() as usize + 1
}

// R leaves each projected value within 2^RANGE_BITS. A norm's equation must not wrap.
const _: () = assert!(
    ((PROJECTION_LEN as u128) << (2 * RANGE_BITS)) + (1 << LATE_WIDTHS[1]) < field::MODULUS as u128
);
const _: () = assert!(RANGE_LEN == 2 * RESULTS);

pub(super) const fn after(before: Range<usize>, len: usize) -> Range<usize> {
    before.end..before.end + len
}

/// The slots of r′, where r = 2r′ + d·A. The last block has no parities, and is held as it is.
pub(super) const MULTIPLIERS: Range<usize> = 0..COEFFICIENTS;
/// The result's rows of the key A.
pub(super) const KEY: Range<usize> = after(MULTIPLIERS, TRITS * KEY_ROW_LEN);
/// Its share of κ.
pub(super) const BLINDING: Range<usize> = after(KEY, BLINDING_POLYNOMIALS * DEGREE / RESULTS);
/// ε: the exact mask less the sent one.
pub(super) const ERRORS: Range<usize> = after(BLINDING, DEGREE);
/// The mask's quotients by q.
pub(super) const MASK_QUOTIENTS: Range<usize> = after(ERRORS, DEGREE);
/// The doubled bodies' quotients by 2q.
pub(super) const BODY_QUOTIENTS: Range<usize> = after(MASK_QUOTIENTS, PHASES);
/// Its share of G_out·ρ's quotients by 3.
pub(super) const IMAGE_QUOTIENTS: Range<usize> =
    after(BODY_QUOTIENTS, OUTPUT_TRITS.div_ceil(RESULTS));
/// The bits of each doubled flood, lowest first.
pub(super) const FLOODS: Range<usize> = after(IMAGE_QUOTIENTS, PHASES * FLOOD_BITS);
/// For each trit of the pad ρ, whether it is 0, whether it is 1, and whether it is 2.
pub(super) const PAD: Range<usize> = after(FLOODS, 3 * TRITS);
/// Uniform bits, under which those of the late integers are sent.
pub(super) const LATE: Range<usize> = after(PAD, LATE_WIDTHS[0] + LATE_WIDTHS[1] + 2 * RANGE_BITS);
/// Its share of the quotient of the key's commitment by X^1024 + 1.
pub(super) const KEY_QUOTIENT: Range<usize> = after(LATE, DEGREE / RESULTS);
/// A slot that no equation sees, and that hides the table's last value. All from here on are uniform.
pub(super) const DUMMY: Range<usize> = after(KEY_QUOTIENT, 1);
/// In the mask row, the pads of the sumcheck's messages. In the others, what hides those.
pub(super) const MESSAGE_PADS: Range<usize> = after(DUMMY, 3 * TABLE_ROUNDS);
/// One slot for each opened column, which hides it.
pub(super) const COLUMN_PADS: Range<usize> = after(MESSAGE_PADS, QUERIES[0]);
/// Slots in a row. They are its polynomial's coefficients.
pub const ROW_LEN: usize = COLUMN_PADS.end.next_multiple_of(STRANDS);

/// The slots whose norms are bounded: the *fine* ones, and the *coarse* ones. One bound on both would
/// let ε's slack move into r′.
pub const SHORT: [Range<usize>; 2] =
    [MULTIPLIERS.start..BLINDING.end, ERRORS.start..IMAGE_QUOTIENTS.end];
/// The slots that must be 0 or 1.
pub(super) const BITS: Range<usize> = FLOODS.start..LATE.end;

/// The committed rows: one for each result, and then the three coordinates of the mask row.
pub const ROWS: usize = RESULTS + field::DEGREE;
/// Columns of the table, most of them in use.
pub(super) const TABLE_COLUMNS: usize = 1024;
/// Rounds that fold the rows. They are the first of the table's.
pub const ROW_ROUNDS: usize = RESULTS.ilog2() as usize;
/// Rounds of the table's sumcheck.
pub const TABLE_ROUNDS: usize = ROW_ROUNDS + TABLE_COLUMNS.ilog2() as usize;
/// Rounds that fold the second commitment.
pub const STRAND_ROUNDS: usize = 4;
/// The second commitment deals the folded row's slots in turn to this many polynomials.
pub const STRANDS: usize = 1 << STRAND_ROUNDS;
/// Elements in one of its columns.
pub(super) const STRAND_LANES: usize = STRANDS * field::DEGREE;

/// Columns in the first commitment, and in the second.
pub const COLUMNS: [usize; 2] = [1 << 16, 1 << 14];
/// Those that are opened.
pub const QUERIES: [usize; 2] = [184, 70];
/// Nodes that are sent in place of each one's root.
pub const CAPS: [usize; 2] = [128, 64];
/// Leading zero bits in the proof of work before a choice of columns.
pub const QUERY_GRINDING_BITS: u32 = 14;
/// The same before any other challenge.
pub const GRINDING_BITS: u32 = 12;

pub(super) static SCHEMES: [Scheme; 2] =
    [scheme(0, ROW_LEN, SALT_LEN), scheme(1, ROW_LEN / STRANDS, 0)];

const fn scheme(level: usize, coefficients: usize, salt_len: usize) -> Scheme {
    let coset_len = coefficients.next_power_of_two();
    Scheme {
        cosets: COLUMNS[level] / coset_len,
        coset_len,
        shift_order: COLUMNS[level],
        scrambled: true,
        salt_len,
        numbered: true,
        cap_len: CAPS[level],
        threads: false,
        keeps_codewords: true,
        domains: OnceLock::new(),
    }
}

pub(super) const CUBIC_LEN: usize = size_of::<Cubic>();
/// Bytes in the padded bits of the late integers.
pub const LATE_BYTES: usize = (LATE.end - LATE.start) * RESULTS / 8;
/// Bytes in one opened column of each commitment.
pub(super) const OPENING_BYTES: [usize; 2] =
    [SALT_LEN + ROWS * ELEMENT_LEN + path_bytes(0), STRANDS * CUBIC_LEN + path_bytes(1)];

const fn path_bytes(level: usize) -> usize {
    (COLUMNS[level] / CAPS[level]).ilog2() as usize * HASH_LEN
}

/// Messages: two caps, the late bits, the table's last value, the last strand, and the sumchecks'.
pub const MESSAGES: usize = 5 + TABLE_ROUNDS + 1 + STRAND_ROUNDS;
/// Bytes in a proof.
pub(crate) const PROOF_LEN: usize = (CAPS[0] + CAPS[1]) * HASH_LEN
    + LATE_BYTES
    + (3 * TABLE_ROUNDS + 1 + 2 * (1 + STRAND_ROUNDS) + ROW_LEN / STRANDS) * CUBIC_LEN
    + MESSAGES * NONCE_LEN
    + QUERIES[0] * OPENING_BYTES[0]
    + QUERIES[1] * OPENING_BYTES[1];
