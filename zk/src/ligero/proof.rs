//! A proof and its encoding. The shape fixes every length, so none is sent.

use zeroize::Zeroize;

use super::Error;
use super::code::{CAP, QUERIES, Salt, path_len};
use super::tableau::Tableau;
use crate::primitives::field::{Cubic, Element, read_element, write_elements};
use crate::primitives::merkle::{HASH_LEN, Hash};
use crate::primitives::transcript::{Stream, Transcript};

pub(super) struct ProofParts {
    /// Each phase's commitment.
    pub(super) caps: Vec<Vec<Hash>>,
    pub(super) responses: Responses,
    /// For each query, the opened column of each phase.
    pub(super) openings: Vec<Vec<ColumnOpening>>,
}

/// A polynomial for each test: the first by its values on the row subgroup, the others on the
/// product subgroup. The masks have the same form.
#[derive(Clone, Zeroize)]
pub(super) struct Responses {
    pub(super) proximity: Vec<Cubic>,
    pub(super) linear: Vec<Cubic>,
    /// Zero at the witnesses' points. Those values are not sent, which is how that is enforced.
    pub(super) quadratic: Vec<Cubic>,
}

/// One column of one phase.
pub(super) struct ColumnOpening {
    pub(super) salt: Salt,
    pub(super) values: Vec<Element>,
    pub(super) path: Vec<Hash>,
}

/// Whether a point of the product subgroup is one where rows hold a witness.
pub(super) fn holds_witness(tableau: &Tableau, point: usize) -> bool {
    point.is_multiple_of(2) && point / 2 < tableau.width()
}

impl Responses {
    pub(super) fn polynomials(&self) -> [&[Cubic]; 3] {
        [&self.proximity, &self.linear, &self.quadratic]
    }

    /// The linear polynomial's sum over the row subgroup.
    pub(super) fn linear_sum(&self) -> Cubic {
        self.linear.iter().step_by(2).fold(Cubic::ZERO, |sum, &value| sum + value)
    }

    /// Absorbs the responses, and draws the columns to open.
    pub(super) fn queries(&self, tableau: &Tableau, transcript: &mut Transcript) -> Vec<usize> {
        let mut bytes = Vec::with_capacity(tableau.responses_len());
        self.write(tableau, &mut bytes);
        transcript.absorb("responses", &bytes);
        Stream::new(transcript.challenge("columns")).distinct_indices(QUERIES, tableau.columns())
    }

    fn write(&self, tableau: &Tableau, out: &mut Vec<u8>) {
        let quadratic = self.quadratic.iter().enumerate();
        let sent = quadratic.filter(|&(point, _)| !holds_witness(tableau, point)).map(|(_, v)| v);
        for value in self.proximity.iter().chain(&self.linear).chain(sent) {
            write_elements(&value.0, out);
        }
    }

    fn read(tableau: &Tableau, reader: &mut ElementReader) -> Result<Self, Error> {
        let points = 0..2 * tableau.dimension;
        Ok(Self {
            proximity: (0..tableau.dimension).map(|_| reader.cubic()).collect::<Result<_, _>>()?,
            linear: points.clone().map(|_| reader.cubic()).collect::<Result<_, _>>()?,
            quadratic: points
                .map(|at| if holds_witness(tableau, at) { Ok(Cubic::ZERO) } else { reader.cubic() })
                .collect::<Result<_, _>>()?,
        })
    }
}

impl ProofParts {
    pub(super) fn to_bytes(&self, tableau: &Tableau) -> Vec<u8> {
        let mut out = Vec::with_capacity(tableau.proof_len());
        for cap in &self.caps {
            out.extend(cap.as_flattened());
        }
        self.responses.write(tableau, &mut out);
        for opening in self.openings.iter().flatten() {
            out.extend(opening.salt);
            write_elements(&opening.values, &mut out);
            out.extend(opening.path.as_flattened());
        }
        out
    }

    pub(super) fn from_bytes(tableau: &Tableau, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() != tableau.proof_len() {
            return Err(Error::Length { expected: tableau.proof_len(), found: bytes.len() });
        }
        let reader = &mut ElementReader(bytes);
        let caps = (0..tableau.phases()).map(|_| reader.hashes(CAP)).collect::<Result<_, _>>()?;
        let responses = Responses::read(tableau, reader)?;
        let mut opening = |phase| {
            let salt = reader.array()?;
            let values = (0..tableau.column_len(phase)).map(|_| reader.element());
            let values = values.collect::<Result<_, _>>()?;
            Ok(ColumnOpening { salt, values, path: reader.hashes(path_len(tableau.columns()))? })
        };
        let openings = (0..QUERIES).map(|_| (0..tableau.phases()).map(&mut opening).collect());
        Ok(Self { caps, responses, openings: openings.collect::<Result<_, Error>>()? })
    }
}

struct ElementReader<'a>(&'a [u8]);

impl ElementReader<'_> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Error::Encoding)?;
        self.0 = rest;
        Ok(*array)
    }

    fn hashes(&mut self, count: usize) -> Result<Vec<Hash>, Error> {
        (0..count).map(|_| self.array::<HASH_LEN>()).collect()
    }

    fn element(&mut self) -> Result<Element, Error> {
        read_element(self.array()?).ok_or(Error::Encoding)
    }

    fn cubic(&mut self) -> Result<Cubic, Error> {
        let mut cubic = Cubic::ZERO;
        for coordinate in &mut cubic.0 {
            *coordinate = self.element()?;
        }
        Ok(cubic)
    }
}
