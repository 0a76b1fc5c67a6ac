//! Gaussian elimination modulo 2 or 3.

/// Independent rows. Entries past `width` take part in each row operation but hold no pivot, so
/// they record how a row was combined.
pub(crate) struct Echelon {
    modulus: u8,
    width: usize,
    /// Each row with its pivot, where it is 1 and every later row is 0.
    rows: Vec<(usize, Vec<u8>)>,
}

impl Echelon {
    pub(crate) fn new(modulus: u8, width: usize) -> Self {
        Self { modulus, width, rows: Vec::new() }
    }

    pub(crate) fn rank(&self) -> usize {
        self.rows.len()
    }

    /// Adds a row. If it was in the span already, gives what is left of its trailing entries.
    pub(crate) fn insert(&mut self, mut row: Vec<u8>) -> Option<Vec<u8>> {
        let Some(pivot) = self.reduce(&mut row) else { return Some(row.split_off(self.width)) };
        // Modulo 2 and 3, every unit is its own inverse.
        let inverse = row[pivot];
        self.rows.push((pivot, row.iter().map(|value| value * inverse % self.modulus).collect()));
        None
    }

    /// For a vector in the span, the same combination of the rows' trailing entries.
    pub(crate) fn solve(&self, vector: &[u8]) -> Option<Vec<u8>> {
        let mut row = vector.to_vec();
        row.resize(self.rows.first()?.1.len(), 0);
        let in_span = self.reduce(&mut row).is_none();
        in_span.then(|| {
            row[self.width..].iter().map(|value| (self.modulus - value) % self.modulus).collect()
        })
    }

    /// Clears the pivots of `row`, and gives its first entry that is still not 0.
    fn reduce(&self, row: &mut [u8]) -> Option<usize> {
        for (pivot, basis) in self.rows.iter() {
            if row[*pivot] != 0 {
                let factor = self.modulus - row[*pivot];
                row.iter_mut()
                    .zip(basis)
                    .for_each(|(value, entry)| *value = (*value + factor * entry) % self.modulus);
            }
        }
        row[..self.width].iter().position(|&value| value != 0)
    }
}

pub(crate) fn unit(len: usize, index: usize) -> Vec<u8> {
    (0..len).map(|position| u8::from(position == index)).collect()
}
