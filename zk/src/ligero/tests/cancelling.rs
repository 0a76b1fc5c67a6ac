//! Cheaters whose errors cancel unless each equation, gate and row has a challenge of its own.

use super::*;
use crate::ligero::prover::PRODUCTS;

#[test]
fn opposite_errors_in_two_equations_are_refused() {
    let mut layout = Layout::new();
    let bits = layout.bits(2);
    for (second, broken) in [("a", &["a"][..]), ("b", &["a", "b"])] {
        let constrain = |c: &mut Constraints| {
            c.equation("a").plus(1, bits.at(0)).equals(0)?;
            c.equation(second).plus(1, bits.at(1)).equals(1)
        };
        let mut prover = Prover::new(&layout, b"", &mut rng(1));
        prover.set_each(bits, &[1, 0]);
        let attempt = prover.attempt(constrain).unwrap();
        let verifier = Verifier::new(&layout, b"", &attempt.proof).unwrap();
        assert_eq!(verifier.finish(constrain), Err(Error::LinearTest));
        assert_eq!(attempt.broken(), broken);
    }
}

#[test]
fn opposite_errors_in_one_column_of_two_gates_are_refused() {
    let mut layout = Layout::new();
    let products = layout.products(512);
    let width = Tableau::smallest(&layout).width();
    let mut prover = Prover::new(&layout, b"", &mut rng(1));
    for (index, error) in [(0, ONE), (width, -ONE)] {
        prover.slots(products.at(index).variables()[2], 1)[0] += error;
    }
    let attempt = prover.attempt(|_| Ok(())).unwrap();
    assert_eq!(attempt.broken(), [PRODUCTS]);
    let verifier = Verifier::new(&layout, b"", &attempt.proof).unwrap();
    assert_eq!(verifier.finish(|_| Ok(())), Err(Error::QuadraticTest));
}

#[test]
fn opposite_high_degrees_in_two_rows_are_refused() {
    let toy = Toy::new();
    let attempt = toy.attempt(&Toy::witness(), Sabotage::OppositeHighDegrees, |_, _| ());
    assert_eq!(toy.verify(STATEMENT, &attempt.proof), Err(Error::ProximityTest));
}
