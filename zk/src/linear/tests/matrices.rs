//! The ternary matrices, the code and the queries, against their definitions.

use std::collections::HashSet;

use ark_ff::Field;
use oprf_core::prf::INPUT_CODE;

use super::*;
use crate::primitives::transcript::Transcript;

fn entries(matrix: &Ternary, columns: usize) -> Vec<Vec<i64>> {
    let unit = |column| Vec::from_iter((0..columns).map(|index| i64::from(index == column)));
    (0..columns).map(|column| matrix.apply(&unit(column)).to_vec()).collect()
}

#[test]
fn a_drawn_entry_is_the_difference_of_two_bits_of_its_band() {
    let (rows, columns) = (96, 300);
    let found = entries(&Ternary::drawn([1; 32], rows, columns), columns);
    for row in 0..rows {
        let mut band = vec![0; 4 * columns];
        Seed([1; 32]).fill(0_u32, row / 16, &mut band);
        for (column, found) in found.iter().enumerate() {
            let bit =
                |k| i64::from(oprf_kernel::bits::bit(&band, 32 * column + 2 * (row % 16) + k));
            assert_eq!(found[row], bit(0) - bit(1));
        }
    }
}

#[test]
fn the_parity_code_is_the_prfs_and_folding_is_the_transpose() {
    let columns = entries(&PARITY_CODE, 256);
    for (row, trits) in INPUT_CODE.iter().enumerate() {
        assert!(
            trits
                .iter()
                .map(|&trit| [0, 1, -1][usize::from(trit)])
                .eq(columns.iter().map(|column| column[row]))
        );
    }
    let drawn = || Ternary::drawn([2; 32], 256, 256);
    assert_eq!(entries(&drawn(), 256), entries(&drawn().held(), 256));
    for (matrix, rows) in [(&*PARITY_CODE, 768), (&drawn(), 256), (&drawn().held(), 256)] {
        let mut weights: Vec<Vector<TESTS>> = Stream::new([3; 32]).vectors(rows);
        weights[..16].fill(Vector([-ONE; TESTS]));
        let sum = |column: &Vec<i64>| {
            Vector::dot(&weights, &Vec::from_iter(column.iter().map(|&x| from_signed(x))))
        };
        assert!(entries(matrix, 256).iter().map(sum).eq(matrix.fold(&weights)));
    }
}

#[test]
fn the_columns_have_distinct_points_outside_the_witnesses_subgroup() {
    let points: HashSet<_> = (0..COSETS * COSET_LEN).map(|column| SCHEME.point(column)).collect();
    assert_eq!(points.len(), 10_240);
    assert!(points.iter().all(|point| point.pow([WIDTH as u64]) != ONE && *point != ZERO));
}

#[test]
fn the_queries_reach_every_column() {
    let mut sender = Sender::new(Transcript::new(labels::LINEAR_PROOF), 0);
    let draw = |_| SCHEME.column_of_each_coset(sender.round(b"", GRINDING_BITS));
    let queries: Vec<_> = (0..64).map(draw).collect();
    for coset in 0..COSETS {
        assert!(queries.iter().all(|columns| columns[coset] / COSET_LEN == coset));
    }
    let places: HashSet<_> = queries.iter().flatten().map(|column| column % COSET_LEN).collect();
    assert_eq!(places.len(), COSET_LEN);
    assert!(queries.iter().flatten().collect::<HashSet<_>>().len() > 2200);
}
