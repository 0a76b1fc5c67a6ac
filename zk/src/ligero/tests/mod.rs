//! Tests of the proof system on statements of their own, at the real code parameters.

mod blank;
mod cancelling;
mod hiding;
mod sabotage;
mod soundness;

use chacha20::ChaCha20Rng;
use rand_core::SeedableRng;

use self::sabotage::Sabotage;
use super::code::{CAP, EXPANSION, QUERIES, SCHEMES};
use super::proof::Responses;
use super::prover::UncheckedProof;
use super::tableau::Tableau;
use super::{Constraints, Error, Integer, Integers, Layout, Product, Prover, Verifier};
use crate::engine::Commitment;
use crate::primitives::field::{Cubic, Element, ONE, Vector, ZERO, from_signed, powers, to_signed};
use crate::primitives::ntt::root_of_unity;
use crate::primitives::transcript::Stream;

/// What cheating provers do to values that they have set.
impl Prover {
    /// Forces every digit to be a bit, so that a value out of range breaks an equation instead.
    pub(crate) fn truncate(&mut self, integers: Integers) {
        let digits = integers.count * integers.first.width as usize;
        for digit in self.slots(integers.first.variable, digits) {
            *digit = from_signed(to_signed(*digit) & 1);
        }
    }

    pub(crate) fn value(&mut self, integer: Integer) -> i64 {
        let digits = self.slots(integer.variable, integer.width as usize).iter().rev();
        integer.min + digits.fold(0, |value, &digit| 2 * value + to_signed(digit))
    }

    /// Adds `excess / modulus`, which need not be an integer, to a quotient.
    pub(crate) fn wrap(&mut self, quotient: Integer, excess: i64, modulus: i64) {
        self.slots(quotient.variable, 1)[0] += from_signed(excess) / from_signed(modulus);
    }
}

fn rng(seed: u64) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(seed)
}

/// Two phases: bits with a given weight, then a challenge's sum of them, and its square.
struct Toy {
    layout: Layout,
    bits: Integers,
    sum: Integer,
    square: Integer,
    product: Product,
}

const TOY_BITS: usize = 32;
const TOY_WEIGHT: i64 = 12;
const STATEMENT: &[u8] = b"toy";

impl Toy {
    fn new() -> Self {
        let mut layout = Layout::new();
        let bits = layout.bits(TOY_BITS);
        layout.next_phase();
        let sum = layout.integers(1, -4096, 13).at(0);
        let square = layout.integers(1, 0, 25).at(0);
        let product = layout.products(1).at(0);
        Self { layout, bits, sum, square, product }
    }

    fn witness() -> [i64; TOY_BITS] {
        std::array::from_fn(|i| i64::from(i < TOY_WEIGHT as usize))
    }

    fn constrain(&self, challenge: [u8; 32], c: &mut Constraints) -> Result<(), Error> {
        let coefficients = challenge.map(|byte| byte as i8);
        c.equation("weight").plus_each(&[1; TOY_BITS], self.bits).equals(TOY_WEIGHT)?;
        c.equation("sum").plus_each(&coefficients, self.bits).plus(-1, self.sum).equals(0)?;
        let square = c.multiply("factors", self.product, self.sum, self.sum);
        c.equation("square").plus(1, square).plus(-1, self.square).equals(0)
    }

    /// `cheat` may rewrite the second phase, and is given the true sum.
    fn attempt(
        &self,
        bits: &[i64],
        sabotage: Sabotage,
        cheat: impl FnOnce(&mut Prover, i64),
    ) -> UncheckedProof {
        let mut prover = Prover::new(&self.layout, STATEMENT, &mut rng(1));
        prover.set_each(self.bits, bits);
        let challenge = sabotage.next_phase(&mut prover);
        let sum = bits.iter().zip(challenge).map(|(bit, byte)| bit * i64::from(byte as i8)).sum();
        prover.set(self.sum, sum);
        prover.set(self.square, sum * sum);
        prover.set_product(self.product, sum, sum);
        cheat(&mut prover, sum);
        sabotage.attempt(prover, |constraints| self.constrain(challenge, constraints))
    }

    fn proof(&self) -> Vec<u8> {
        self.attempt(&Self::witness(), Sabotage::None, |_, _| ()).checked().unwrap()
    }

    fn verify(&self, statement: &[u8], proof: &[u8]) -> Result<(), Error> {
        let mut verifier = Verifier::new(&self.layout, statement, proof)?;
        let challenge = verifier.next_phase();
        verifier.finish(|constraints| self.constrain(challenge, constraints))
    }
}

#[test]
fn an_honest_proof_verifies_and_has_the_stated_length() {
    let toy = Toy::new();
    let proof = toy.proof();
    assert_eq!(toy.verify(STATEMENT, &proof), Ok(()));
    assert_eq!(proof.len(), toy.layout.proof_len());
}

#[test]
fn random_satisfiable_systems_verify() {
    let mut stream = Stream::new([2; 32]);
    let mut below = |limit: u64| (stream.element().value % limit) as i64;
    // The counts straddle a row's end, include empty phases, and reach a larger dimension.
    for (seed, counts) in [&[0][..], &[370], &[371, 0], &[0, 5, 740], &[9000]].iter().enumerate() {
        let mut layout = Layout::new();
        let mut phases = Vec::new();
        for (phase, &count) in counts.iter().enumerate() {
            if phase > 0 {
                layout.next_phase();
            }
            let min = below(200) - 100;
            let width = if count == 9000 { 9 } else { 1 + below(3) };
            let values: Vec<_> = (0..count).map(|_| min + below(1 << width)).collect();
            let coefficients: Vec<_> = (0..count).map(|_| below(1 << 30) - (1 << 29)).collect();
            phases.push((layout.integers(count, min, width as u32), values, coefficients));
        }
        let constrain = |constraints: &mut Constraints, error: i64| {
            phases.iter().try_for_each(|(integers, values, coefficients)| {
                let sum: i64 = values.iter().zip(coefficients).map(|(v, c)| v * c).sum();
                constraints.equation("sum").plus_each(coefficients, *integers).equals(sum + error)
            })
        };
        let mut prover = Prover::new(&layout, b"", &mut rng(seed as u64));
        phases.iter().for_each(|(integers, values, _)| prover.set_each(*integers, values));
        let proof = prover.finish(|c| constrain(c, 0)).unwrap();
        assert_eq!(proof.len(), layout.proof_len());
        assert_eq!(Tableau::smallest(&layout).dimension > 512, counts[0] == 9000);

        let verifier = || Verifier::new(&layout, b"", &proof).unwrap();
        assert_eq!(verifier().finish(|c| constrain(c, 0)), Ok(()));
        assert_eq!(verifier().finish(|c| constrain(c, 1)), Err(Error::LinearTest));
    }
}

#[test]
fn codewords_are_evaluations_at_distinct_points_off_the_product_subgroup() {
    let scheme = &SCHEMES[0];
    let mut points: Vec<_> = (0..512 * EXPANSION).map(|column| scheme.point(column)).collect();
    let mut stream = Stream::new([3; 32]);
    let row = stream.vectors::<1>(1024);
    let horner = |point: Element| row.iter().rev().fold(ZERO, |sum, c| sum * point + c.0[0]);
    let salts = scheme.draw_salts(&mut stream);
    let commitment = Commitment::new(scheme, vec![row.clone().into()], salts);
    for column in scheme.distinct_columns([4; 32], 20) {
        let opening = commitment.open(column, &powers(points[column], 1024));
        assert_eq!(opening.values, [horner(points[column])]);
        let node = commitment.tree.cap()[column >> opening.path.len()];
        assert_eq!(scheme.climb(column, &opening), node);
    }
    points.extend(powers(root_of_unity(1024), 1024));
    points.sort();
    points.dedup();
    assert_eq!(points.len(), 512 * EXPANSION + 1024);
}

#[test]
fn every_dimension_has_a_query_error_below_two_to_the_minus_129() {
    for dimension in SCHEMES.iter().map(|scheme| scheme.coset_len) {
        let length = (EXPANSION * dimension) as f64;
        let agreement = (length + dimension as f64) / 2.0;
        let log2 = |i: usize| ((agreement - i as f64) / (length - i as f64)).log2();
        let error: f64 = (0..QUERIES).map(log2).sum();
        assert!(error < if dimension == 512 { -131.0 } else { -129.6 }, "{dimension}: {error}");
    }
}

#[test]
fn debug_shows_no_witness() {
    let toy = Toy::new();
    let prover = Prover::new(&toy.layout, STATEMENT, &mut rng(1));
    assert_eq!(format!("{prover:?}"), "Prover { phase: 0, .. }");
}
