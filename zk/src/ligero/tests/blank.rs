//! The proof that passes every check but the equations, whatever the statement.

use super::*;
use crate::engine::merkle::Tree;
use crate::primitives::field::ELEMENT_LEN;

impl Layout {
    /// Zero columns, salts and responses, under the trees that match them.
    pub(crate) fn blank_proof(&self) -> Vec<u8> {
        let tableau = Tableau::smallest(self);
        let salt = vec![0; tableau.scheme.salt_len];
        let mut caps = Vec::new();
        let mut query = Vec::new();
        for phase in 0..tableau.phases() {
            let column = vec![0; tableau.column_len(phase) * ELEMENT_LEN];
            let leaf = tableau.scheme.leaf(0, &salt, &vec![ZERO; tableau.column_len(phase)]);
            let tree = Tree::new(vec![leaf; tableau.scheme.columns()], CAP);
            caps.extend_from_slice(tree.cap().as_flattened());
            query.extend([salt.clone(), column, tree.path(0).concat()].concat());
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
