//! Proof system 3 at its real size, against a server that cheats at one step.

mod forgeries;
mod hiding;
mod server;
mod soundness;

use oprf_core::linear::{DEGREE, PHASES, RESULTS};
use rand::SeedableRng;
use rand::rngs::StdRng;
use zeroize::Zeroizing;

use self::server::{Client, Server};
use super::parameters::*;
use super::projection::{Matrices, Projected, late_slots};
use super::prover::{Late, Run};
use super::rows::{self, Rows};
use super::*;
use crate::error::Error;
use crate::primitives::field::{Cubic, Element, ONE, Vector, ZERO, from_signed, to_signed};
use crate::primitives::transcript::Stream;

const BROKEN: Result<(), Error> = Err(Error::LinearTest);

/// Projects any rows, in the field, and sends their late integers as well as their pads allow. It
/// also tells whether the margins fitted.
fn late(rows: &Rows, matrices: Matrices) -> (Late, bool) {
    let mut values = Vec::new();
    for (matrix, slots) in matrices.projections.iter().zip(SHORT) {
        let lanes = rows[slots].iter().map(|slot| *slot.0.first_chunk::<RESULTS>().unwrap());
        values.extend(matrix.apply_to_lanes(&Vec::from_iter(lanes)).as_flattened());
    }
    let ranged = matrices.range.apply_to_lanes::<Element, 1>(values.as_chunks().0);
    let (mut sent, mut fitted) = (Vec::new(), true);
    for row in 0..RESULTS {
        let margin = |group: usize| {
            let values = values.iter().skip(group * PROJECTION_LEN * RESULTS + row);
            let squares = values.step_by(RESULTS).take(PROJECTION_LEN).map(|&u| u * u);
            from_signed(THRESHOLDS[group]) - squares.sum::<Element>()
        };
        let entry = |index: usize| ranged[2 * row + index][0] + from_signed(RANGE_OFFSET);
        let integers = [margin(0), margin(1), entry(0), entry(1)].map(to_signed);
        for (index, (mut integer, slots)) in integers.into_iter().zip(late_slots()).enumerate() {
            for pad in rows[slots].iter().map(|slot| to_signed(slot.0[row])) {
                let bit = (integer ^ pad) & 1;
                sent.push(bit as u64);
                integer = (integer - if bit == 0 { pad } else { 1 - pad }) >> 1;
            }
            fitted &= integer == 0 || index >= THRESHOLDS.len();
        }
    }
    let mut bits = vec![0; LATE_BYTES];
    oprf_kernel::bits::pack(sent, 1, &mut bits);
    let projected = Projected { values: Zeroizing::new(values), ranged: Zeroizing::default() };
    (Late { matrices, projected, bits }, fitted)
}

impl Server {
    /// The first two messages, from a prover that checks nothing.
    fn start(&self, statement: &ResponseStatement<'_>, seed: u8) -> (Run, Late, bool) {
        let rows = Zeroizing::new(self.rows.clone());
        let (run, matrices) = Run::commit(statement, rows, &mut Stream::new([seed; 32]));
        let (late, fitted) = late(&self.rows, matrices);
        (run, late, fitted)
    }

    fn verdict(&self) -> Result<(), Error> {
        self.with_statement(|statement| {
            let (run, late, _) = self.start(statement, 0);
            verify(statement, &run.finish(statement, &late).unwrap())
        })
    }

    /// The verdict on the first try whose sums of squares look small in the field.
    fn verdict_on_a_lucky_try(&self) -> Result<(), Error> {
        self.with_statement(|statement| {
            let mut tries = (0..=255).map(|seed| self.start(statement, seed));
            let (run, late, _) = tries.find(|(.., fitted)| *fitted).unwrap();
            verify(statement, &run.finish(statement, &late).unwrap())
        })
    }
}

#[test]
fn a_cheat_that_changes_nothing_is_accepted_and_decrypts_right() {
    for client in Client::both() {
        let server = client.server();
        assert_eq!(server.verdict(), Ok(()));
        assert!(server.decrypts_right());
    }
}

#[test]
fn the_prover_finds_the_schoolbooks_errors_floods_and_quotients() {
    let server = Server::honest();
    server.with_statement(|statement| {
        let rows = rows::lay_out(statement, &server::witness(), &mut Stream::new([1; 32]));
        assert!(*rows == server.rows);
        let proof = prove(statement, &server::witness(), &mut StdRng::seed_from_u64(1)).unwrap();
        assert_eq!((verify(statement, &proof), proof.len()), (Ok(()), 245_912));
    });
}

#[test]
fn the_prover_makes_no_proof_for_a_reply_that_is_not_its_witnesss() {
    let mut server = Server::honest();
    server.sent[9][77] ^= 1 << 24;
    let rng = &mut StdRng::seed_from_u64(1);
    let result = server.with_statement(|statement| prove(statement, &server::witness(), rng));
    assert!(matches!(result, Err(oprf_core::Error::ProvingFailed(_))));
}
