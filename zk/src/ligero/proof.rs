//! A proof and its encoding. The shape fixes every length, so none is sent.

use zeroize::Zeroize;

use super::Error;
use super::code::{CAP, QUERIES, Salt, path_len};
use super::shape::Shape;
use crate::primitives::field::{Cubic, DEGREE, ELEMENT_LEN, Element, read_element, write_elements};
use crate::primitives::merkle::{HASH_LEN, Hash};

pub(super) struct Proof {
    /// One for each phase.
    pub(super) caps: Vec<Vec<Hash>>,
    pub(super) responses: Responses,
    /// For each query, one for each phase.
    pub(super) openings: Vec<Vec<Opening>>,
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
pub(super) struct Opening {
    pub(super) salt: Salt,
    pub(super) values: Vec<Element>,
    pub(super) path: Vec<Hash>,
}

/// Whether a point of the product subgroup is one where rows hold a witness.
pub(super) fn holds_witness(shape: &Shape, point: usize) -> bool {
    point.is_multiple_of(2) && point / 2 < shape.width()
}

impl Responses {
    pub(super) fn encoded_len(shape: &Shape) -> usize {
        (5 * shape.dimension - shape.width()) * DEGREE * ELEMENT_LEN
    }

    pub(super) fn polynomials(&self) -> [&[Cubic]; 3] {
        [&self.proximity, &self.linear, &self.quadratic]
    }

    /// The linear polynomial's sum over the row subgroup.
    pub(super) fn linear_sum(&self) -> Cubic {
        self.linear.iter().step_by(2).fold(Cubic::ZERO, |sum, &value| sum + value)
    }

    pub(super) fn write(&self, shape: &Shape, out: &mut Vec<u8>) {
        let quadratic = self.quadratic.iter().enumerate();
        let sent = quadratic.filter(|&(point, _)| !holds_witness(shape, point)).map(|(_, v)| v);
        for value in self.proximity.iter().chain(&self.linear).chain(sent) {
            write_elements(&value.0, out);
        }
    }

    fn read(shape: &Shape, reader: &mut Reader) -> Result<Self, Error> {
        let points = 0..2 * shape.dimension;
        Ok(Self {
            proximity: (0..shape.dimension).map(|_| reader.cubic()).collect::<Result<_, _>>()?,
            linear: points.clone().map(|_| reader.cubic()).collect::<Result<_, _>>()?,
            quadratic: points
                .map(|at| if holds_witness(shape, at) { Ok(Cubic::ZERO) } else { reader.cubic() })
                .collect::<Result<_, _>>()?,
        })
    }
}

impl Proof {
    pub(super) fn to_bytes(&self, shape: &Shape) -> Vec<u8> {
        let mut out = Vec::with_capacity(shape.proof_len());
        for cap in &self.caps {
            out.extend(cap.as_flattened());
        }
        self.responses.write(shape, &mut out);
        for opening in self.openings.iter().flatten() {
            out.extend(opening.salt);
            write_elements(&opening.values, &mut out);
            out.extend(opening.path.as_flattened());
        }
        out
    }

    pub(super) fn from_bytes(shape: &Shape, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() != shape.proof_len() {
            return Err(Error::Length { expected: shape.proof_len(), found: bytes.len() });
        }
        let reader = &mut Reader(bytes);
        let caps = (0..shape.phases()).map(|_| reader.hashes(CAP)).collect::<Result<_, _>>()?;
        let responses = Responses::read(shape, reader)?;
        let mut opening = |phase| {
            let salt = reader.array()?;
            let values = (0..shape.column_len(phase)).map(|_| reader.element());
            let values = values.collect::<Result<_, _>>()?;
            Ok(Opening { salt, values, path: reader.hashes(path_len(shape.columns()))? })
        };
        let openings = (0..QUERIES).map(|_| (0..shape.phases()).map(&mut opening).collect());
        Ok(Self { caps, responses, openings: openings.collect::<Result<_, Error>>()? })
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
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
