//! A prover that takes the real prover's steps, and tampers with what passes between them.

use super::*;
use crate::ligero::prover::Phase;
use crate::primitives::ntt::subgroup;

/// A way in which a prover departs from the protocol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sabotage {
    None,
    NoPadding,
    NoSalts,
    NoProximityMask,
    NoLinearMask,
    NoQuadraticMask,
    /// Commits to a polynomial of twice the degree.
    HighDegree,
    /// Commits to two such polynomials, whose sum is of the right degree.
    OppositeHighDegrees,
    /// Alters the linear response so that it has the right sum.
    ForgedSum,
}

impl Sabotage {
    /// As [`Prover::next_phase`].
    pub(super) fn next_phase(self, prover: &mut Prover) -> [u8; 32] {
        let phase = self.phase(prover.draw_phase());
        prover.end_phase(phase)
    }

    /// As [`Prover::attempt`].
    pub(super) fn attempt(
        self,
        mut prover: Prover,
        constrain: impl FnOnce(&mut Constraints) -> Result<(), Error>,
    ) -> UncheckedProof {
        while !prover.is_in_last_phase() {
            self.next_phase(&mut prover);
        }
        let mut responses = prover.draw_masks();
        self.masks(&mut responses);
        let phase = self.phase(prover.draw_phase());
        prover.end_last_phase(phase, &responses);
        let folded = prover.respond(&mut responses, constrain).unwrap();
        self.responses(&mut responses, folded.target);
        prover.open(&responses, folded.families)
    }

    fn phase(self, Phase { mut rows, mut salts }: Phase) -> Phase {
        match self {
            Self::NoSalts => salts.fill(0),
            Self::NoPadding => {
                for row in &mut rows {
                    row.last_chunk_mut::<QUERIES>().unwrap().fill(Vector::ZERO);
                }
            }
            Self::HighDegree => {
                *rows[0] = rows[0].iter().flat_map(|&v| [v, Vector([ONE])]).collect()
            }
            Self::OppositeHighDegrees if rows.len() > 1 => {
                for (row, error) in rows.iter_mut().zip([ONE, -ONE]) {
                    subgroup(row.len()).interpolate(row);
                    let mut wide = vec![Vector::ZERO; 2 * row.len()];
                    subgroup(wide.len()).encode(row, &mut wide, false);
                    wide.iter_mut().skip(1).step_by(2).for_each(|value| value.0[0] += error);
                    **row = wide;
                }
            }
            _ => {}
        }
        Phase { rows, salts }
    }

    fn masks(self, masks: &mut Responses) {
        match self {
            Self::NoProximityMask => masks.proximity.fill(Cubic::ZERO),
            Self::NoLinearMask => masks.linear.fill(Cubic::ZERO),
            Self::NoQuadraticMask => masks.quadratic.fill(Cubic::ZERO),
            _ => {}
        }
    }

    fn responses(self, responses: &mut Responses, target: Cubic) {
        if self == Self::ForgedSum {
            let excess = responses.linear_sum() - target;
            responses.linear[0] -= excess;
        }
    }
}

/// So what the other tests find of `Sabotage::None` holds for the real prover.
#[test]
fn without_sabotage_the_proof_is_the_real_provers() {
    let mut layout = Layout::new();
    let bits = layout.bits(2);
    layout.next_phase();
    let product = layout.products(1).at(0);
    layout.next_phase();
    let constrain = |c: &mut Constraints| c.equation("sum").plus_each(&[1, 1], bits).equals(1);
    let [mut real, mut stepped] = [1, 1].map(|seed| {
        let mut prover = Prover::new(&layout, STATEMENT, &mut rng(seed));
        prover.set_each(bits, &[0, 1]);
        prover.set_product(product, 2, 3);
        prover
    });
    assert_eq!(real.next_phase(), Sabotage::None.next_phase(&mut stepped));
    assert!(real.finish(constrain).unwrap() == Sabotage::None.attempt(stepped, constrain).proof);
}
