//! The proof that passes every check but the equations, whatever the statement.

use sha2::Digest;

use super::*;
use crate::primitives::field::ELEMENT_LEN;
use crate::primitives::merkle::{Tree, leaf_hasher};

impl Layout {
    /// Zero columns, salts and responses, under the trees that match them.
    pub(crate) fn blank_proof(&self) -> Vec<u8> {
        let (tableau, salt) = (Tableau::smallest(self), Salt::default());
        let (mut caps, mut query) = (Vec::new(), Vec::new());
        for phase in 0..tableau.phases() {
            let column = vec![0; tableau.column_len(phase) * ELEMENT_LEN];
            let leaf = leaf_hasher(&salt).chain_update(&column).finalize().into();
            let tree = Tree::new(vec![leaf; tableau.columns()], CAP);
            caps.extend_from_slice(tree.cap().as_flattened());
            query.extend([salt.to_vec(), column, tree.path(0).concat()].concat());
        }
        [caps, vec![0; tableau.responses_len()], query.repeat(QUERIES)].concat()
    }
}

#[test]
fn the_blank_proof_is_refused_by_the_equations_alone() {
    let toy = Toy::new();
    let proof = toy.layout.blank_proof();
    assert_eq!(Verifier::new(&toy.layout, STATEMENT, &proof).unwrap().finish(|_| Ok(())), Ok(()));
    assert_eq!(toy.verify(STATEMENT, &proof), Err(Error::LinearTest));
}
