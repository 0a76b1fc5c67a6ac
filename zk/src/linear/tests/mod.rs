//! Proof system 2 at its real size, against a prover that cheats at one step.

mod encoding;
mod hiding;
mod matrices;
mod soundness;

use oprf_core::linear::{EncryptedInput, InputOpening};
use oprf_core::{Request, Seed, labels, prf};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::masks::masked_rows;
use super::parameters::*;
use super::prover::Run;
use super::witness::{ProjectedWitness, Witness};
use super::*;
use crate::engine::merkle::Tree;
use crate::engine::{Commitment, Sender};
use crate::primitives::field::{Element, ONE, Vector, ZERO, from_signed, powers, to_signed};
use crate::primitives::ternary::{PARITY_CODE, Ternary};
use crate::primitives::transcript::Stream;

fn rng() -> StdRng {
    StdRng::seed_from_u64(1)
}

fn honest_opening() -> InputOpening {
    EncryptedInput::encrypt(&prf::encode(b"tag".into(), b"input".into()), &Seed([1; 32])).2
}

fn changed(change: impl FnOnce(&mut InputOpening)) -> InputOpening {
    let mut opening = honest_opening();
    change(&mut opening);
    opening
}

fn request_of(openings: &[InputOpening]) -> Request {
    Request::from_linear(
        openings.iter().map(|opening| EncryptedInput::new([2; 32], opening)).collect(),
    )
    .unwrap()
}

fn statement_of(request: &Request) -> LinearStatement<'_> {
    LinearStatement::new(request, &vec![b"tag".into(); request.input_count()], b"".into()).unwrap()
}

fn instance_of(opening: &InputOpening) -> Instance {
    Instance::new(&statement_of(&request_of(std::slice::from_ref(opening))), 0)
}

type Change<'a, T> = &'a dyn Fn(&mut T);
type ChangeAt<'a> = &'a dyn Fn(Element, &mut [Element]);

/// A prover that checks nothing, and departs from the protocol where it is told to.
#[derive(Default)]
struct Cheat<'a> {
    slots: Option<Change<'a, [Element]>>,
    rows: Option<Change<'a, [Vector<ROWS>]>>,
    /// Changes the committed word at a point, and so makes it no codeword.
    columns: Option<ChangeAt<'a>>,
    projected: Option<Change<'a, ProjectedWitness>>,
    late_values: Option<Change<'a, [i64]>>,
    /// Changes g in the field. R·g + μ is then sent as well as it can be.
    bounded: Option<Change<'a, [Element]>>,
    responses: Option<Change<'a, [u8]>>,
}

fn change<T: ?Sized>(change: Option<Change<T>>, value: &mut T) {
    change.inspect(|change| change(value));
}

impl Cheat<'_> {
    /// The proof from one run, whether or not it should have restarted.
    fn run(&self, instance: &Instance, witness: &Witness, number: u8) -> Vec<u8> {
        let randomness = &mut Stream::new([number; 32]);
        let mut slots = witness.slots(randomness);
        change(self.slots, &mut slots[..]);
        let range_masks = slots[RANGE_ROW * WIDTH..].to_vec();
        let mut rows = masked_rows(&slots, || randomness.element());
        change(self.rows, &mut rows[..]);
        let mut commitment = Commitment::new(&SCHEME, vec![rows], SCHEME.draw_salts(randomness));
        let mut words = Vec::new();
        if let Some(change) = self.columns {
            let mut leaves = Vec::new();
            for column in 0..SCHEME.columns() {
                let point = SCHEME.point(column);
                let mut word = commitment.open(column, &powers(point, DIMENSION));
                change(point, &mut word.values);
                leaves.push(SCHEME.leaf(column, &word.salt, &word.values));
                words.push(word);
            }
            commitment.tree = Tree::new(leaves, COSETS);
        }
        let (mut run, projection) = Run::commit(instance, slots, commitment);

        let mut projected = witness.project(&projection);
        change(self.projected, &mut projected);
        let mut late_values = projected.late_values();
        change(self.late_values, &mut late_values[..]);
        let range = run.send_late_values(&late_values);

        let mut bounded: Vec<_> =
            projected.bounded.iter().map(|&value| from_signed(value)).collect();
        change(self.bounded, &mut bounded[..]);
        let products = apply_in_field(&range, &bounded);
        let masked =
            products.iter().zip(range_masks).map(|(&product, mask)| to_signed(product + mask));
        let masked: Vec<i64> = masked.map(|value| (value as i32).into()).collect();
        let tests = run.send_range([&projection, &range], &masked);

        let mut responses = run.responses(&tests);
        change(self.responses, &mut responses[..]);
        let mut proof = run.finish(&responses);
        for opening in proof[OPENINGS_AT..].chunks_mut(OPENING_BYTES).filter(|_| !words.is_empty())
        {
            let word = words.iter().find(|word| opening.starts_with(&word.salt)).unwrap();
            for (bytes, row) in opening[SALT_LEN..].as_chunks_mut().0.iter_mut().zip(opened_rows())
            {
                *bytes = word.values[row].value.to_le_bytes();
            }
        }
        proof
    }

    /// The first proof that passes the range test, or the last that was tried.
    fn prove(&self, instance: &Instance, witness: &Witness) -> Vec<u8> {
        let in_range = |proof: &Vec<u8>| check(instance, proof) != Err(Error::RangeTest);
        let mut proofs = (0..6).map(|number| self.run(instance, witness, number));
        proofs.find(in_range).unwrap_or_else(|| self.run(instance, witness, 6))
    }

    fn verdict(&self, opening: &InputOpening) -> Result<(), Error> {
        let instance = instance_of(opening);
        check(&instance, &self.prove(&instance, &Witness::new(&instance, opening)))
    }
}

const OPENINGS_AT: usize = PROOF_LEN - COSETS * OPENING_BYTES;

fn check(instance: &Instance, proof: &[u8]) -> Result<(), Error> {
    verifier::verify(instance, proof.try_into().unwrap())
}

fn apply_in_field(matrix: &Ternary, vector: &[Element]) -> Vec<Element> {
    let half =
        |shift: u32| Vec::from_iter(vector.iter().map(|x| i64::from((x.value >> shift) as u32)));
    let (low, high) = (matrix.apply(&half(0)), matrix.apply(&half(32)));
    let join = |(&low, &high)| from_signed(low) + from_signed(high) * from_signed(1 << 32);
    low.iter().zip(high.iter()).map(join).collect()
}

#[test]
fn a_cheat_that_changes_nothing_is_accepted() {
    assert_eq!(Cheat::default().verdict(&honest_opening()), Ok(()));
    assert_eq!(
        Cheat { columns: Some(&|_, _| ()), ..Cheat::default() }.verdict(&honest_opening()),
        Ok(())
    );
}

#[test]
fn the_shape_is_the_documented_one() {
    assert_eq!((PROOF_LEN, ROWS, OPENED_LEN, RESPONSE_LEN), (35_352, 37, 32, 462));
    assert_eq!((THRESHOLD, MARGIN_BITS, RANGE_BOUND), (105_676_800, 27, (1 << 27) - (1 << 17)));
}
