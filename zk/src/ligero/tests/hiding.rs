//! What a proof shows of its witness. Each test also runs against provers that leave out one
//! source of randomness, and must catch them.

use std::collections::HashSet;

use super::*;
use crate::engine::Opening;
use crate::ligero::proof::ProofParts;

/// One row of equal bits, whose weight is the statement. The masks have a phase to themselves.
fn proof_of(bit: i64, sabotage: Sabotage, seed: u64) -> (Tableau, ProofParts) {
    let mut layout = Layout::new();
    let bits = layout.bits(370);
    layout.next_phase();
    let constrain =
        |c: &mut Constraints| c.equation("sum").plus_each(&[1; 370], bits).equals(370 * bit);
    let mut prover = Prover::new(&layout, b"", &mut rng(seed));
    prover.set_each(bits, &[bit; 370]);
    let bytes = sabotage.attempt(prover, constrain).checked().unwrap();
    Verifier::new(&layout, b"", &bytes).unwrap().finish(constrain).unwrap();
    let tableau = Tableau::smallest(&layout);
    let proof = ProofParts::read(&tableau, b"", &bytes).unwrap();
    (tableau, proof)
}

/// No word comes twice, and each byte position passes a chi-squared test on both nibbles.
fn looks_uniform(words: &[u64]) -> bool {
    let expected = words.len() as f64 / 16.0;
    let nibble_is_flat = |nibble: u32| {
        let mut counts = [0.0; 16];
        words.iter().for_each(|word| counts[(word >> (4 * nibble)) as usize & 15] += 1.0);
        // With 15 degrees of freedom, 65 is passed with probability 3·10^-8.
        counts.iter().map(|count| (count - expected).powi(2) / expected).sum::<f64>() < 65.0
    };
    words.iter().collect::<HashSet<_>>().len() == words.len() && (0..16).all(nibble_is_flat)
}

/// The parts of a few proofs that do not look uniform.
fn skewed_parts(bit: i64, sabotage: Sabotage) -> Vec<&'static str> {
    let names = ["proximity", "linear", "quadratic", "witness columns", "mask columns", "salts"];
    let mut parts = names.map(|_| Vec::new());
    for seed in 0..4 {
        let (tableau, proof) = proof_of(bit, sabotage, seed);
        let Responses { proximity, linear, quadratic } = proof.responses;
        let quadratic = tableau.free_points().map(|point| quadratic[point]).collect();
        for (part, sent) in parts.iter_mut().zip([proximity, linear, quadratic]) {
            part.extend(sent.iter().flat_map(|value| value.0).map(|element| element.value));
        }
        for (phase, opening) in proof.openings.iter().flat_map(|query| query.iter().enumerate()) {
            parts[3 + phase].extend(opening.values.iter().map(|element| element.value));
            parts[5].extend(opening.salt.as_chunks().0.iter().map(|&w| u64::from_le_bytes(w)));
        }
    }
    names.into_iter().zip(parts).filter(|(_, words)| !looks_uniform(words)).map(|p| p.0).collect()
}

#[test]
fn columns_and_responses_look_uniform_whatever_the_witness() {
    for bit in [0, 1] {
        assert_eq!(skewed_parts(bit, Sabotage::None), [""; 0]);
    }
}

#[test]
fn they_do_not_without_any_one_source_of_randomness() {
    for (sabotage, parts) in [
        (Sabotage::NoPadding, &["witness columns"][..]),
        (Sabotage::NoSalts, &["salts"]),
        (Sabotage::NoProximityMask, &["proximity", "mask columns"]),
        (Sabotage::NoLinearMask, &["linear", "mask columns"]),
        (Sabotage::NoQuadraticMask, &["mask columns"]),
    ] {
        assert_eq!(skewed_parts(0, sabotage), parts, "{sabotage:?}");
    }
}

/// Three phases, as in the key proof, of nothing but zeros.
#[test]
fn every_phase_has_pads_and_salts_of_its_own() {
    let mut layout = Layout::new();
    for phase in 0..3 {
        if phase > 0 {
            layout.next_phase();
        }
        layout.bits(1);
        layout.products(1);
    }
    let bytes = Prover::new(&layout, b"", &mut rng(1)).finish(|_| Ok(())).unwrap();
    let proof = ProofParts::read(&Tableau::smallest(&layout), b"", &bytes).unwrap();
    let openings = || proof.openings.iter().flatten();
    let values: Vec<_> = openings().flat_map(|o| &o.values).map(|element| element.value).collect();
    assert!(looks_uniform(&values));
    let salts = openings().flat_map(|opening| opening.salt.as_chunks().0);
    assert!(looks_uniform(&salts.map(|&word| u64::from_le_bytes(word)).collect::<Vec<_>>()));
}

/// Plays a verifier who guesses that the row holds 370 zeros. The guess and the opened columns
/// determine the row's polynomial, and so everything else that is not blinded.
struct Guess {
    tableau: Tableau,
    proof: ProofParts,
}

impl Guess {
    fn new(bit: i64, sabotage: Sabotage) -> Self {
        let (tableau, proof) = proof_of(bit, sabotage, 7);
        Self { tableau, proof }
    }

    /// Lagrange's formula. Only the opened columns have non-zero values.
    fn row_at(&self, x: Element) -> Element {
        let opened = self.proof.queries.iter().map(|&column| self.tableau.scheme.point(column));
        let zeros = powers(root_of_unity(self.tableau.dimension), self.tableau.width());
        let points: Vec<_> = opened.chain(zeros).collect();
        let term = |(query, &point): (&Vec<Opening>, &Element)| {
            let others = || points.iter().filter(|&&other| other != point);
            let at = |x: Element| others().map(|&other| x - other).product::<Element>();
            query[0].values[0] * at(x) / at(point)
        };
        self.proof.openings.iter().zip(&points).map(term).sum()
    }

    /// Hashes an opened column's neighbour under the salts that the proof shows.
    fn confirmed_by_a_hash(&self) -> bool {
        let queries = &self.proof.queries;
        let query = queries.iter().position(|column| !queries.contains(&(column ^ 1))).unwrap();
        let neighbour = queries[query] ^ 1;
        let value = self.row_at(self.tableau.scheme.point(neighbour));
        let sibling = self.proof.openings[query][0].path[0];
        let mut salts = self.proof.openings.iter().map(|query| &query[0].salt);
        salts.any(|salt| self.tableau.scheme.leaf(neighbour, salt, &[value]) == sibling)
    }

    /// Predicts the quadratic response at a point that was not opened.
    fn confirmed_by_the_quadratic_response(&self) -> bool {
        let value = self.row_at(root_of_unity(2 * self.tableau.dimension));
        let predicted = self.proof.test_challenges.gates[0] * (value * value - value);
        self.proof.responses.quadratic[1] == predicted
    }
}

#[test]
fn the_salts_stop_a_guess_from_being_checked() {
    assert!(!Guess::new(0, Sabotage::None).confirmed_by_a_hash());
    assert!(Guess::new(0, Sabotage::NoSalts).confirmed_by_a_hash());
    assert!(!Guess::new(1, Sabotage::NoSalts).confirmed_by_a_hash());
}

#[test]
fn the_quadratic_mask_stops_a_guess_from_being_checked() {
    let confirmed = |bit, sabotage| Guess::new(bit, sabotage).confirmed_by_the_quadratic_response();
    assert!(!confirmed(0, Sabotage::None));
    assert!(confirmed(0, Sabotage::NoQuadraticMask));
    assert!(!confirmed(1, Sabotage::NoQuadraticMask));
}
