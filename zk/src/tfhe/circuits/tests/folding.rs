//! The key proof's second challenge, which folds a bootstrap group's equations into one.

use super::*;
use crate::relation::NoiseGroup::Mod2Bootstrap;
use crate::tfhe::circuits::key::prover::Run;
use crate::{KeyStatement, KeyWitness};

/// Moves 1 from one projected value to the next, and mends the squares and the margin. The two
/// errors would cancel under equal factors.
fn move_noise(Run { prover, variables, .. }: &mut Run) {
    let group = &variables.groups[Mod2Bootstrap as usize];
    let mut margin = prover.value(group.margin.at(0));
    for (t, error) in [(0, -1), (1, 1)] {
        let honest = prover.value(group.projected.at(t));
        let claimed = honest + error;
        prover.set(group.projected.at(t), claimed);
        prover.set_product(group.squares.at(t), claimed, claimed);
        margin += honest * honest - claimed * claimed;
    }
    prover.set(group.margin.at(0), margin);
}

#[test]
fn opposite_errors_in_two_projections_change_the_folding_and_are_refused() {
    let (statement, witness) = (KeyStatement::new(&KEY), KeyWitness::new(&SECRETS));
    let [mut cheater, mut idler] = [1, 1].map(|n| Run::start(&statement, &witness, &mut rng(n)));
    let (projection, _) = cheater.project();
    move_noise(&mut cheater);
    idler.prover.next_phase();

    // The runs differ only in the values of their second phase.
    let folding = cheater.fold(&projection);
    assert_ne!(folding.coefficients(0, 0), idler.fold(&projection).coefficients(0, 0));
    let attempt = cheater.finish(&projection, &folding).unwrap();
    assert_refused(attempt, &["mod-2 bootstrap projection"], |proof| {
        Ligero.verify_key(&statement, proof)
    });
}
