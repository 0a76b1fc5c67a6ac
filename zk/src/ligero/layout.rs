//! The variables of a proof, phase by phase.

use std::ops::Range;

/// Declares what the prover commits to in each phase. It fixes the proof's length.
///
/// The handles that it returns mean nothing to another layout: using them there may panic.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(super) phases: Vec<Counts>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Counts {
    pub(super) bits: usize,
    pub(super) products: usize,
}

impl Layout {
    /// An empty layout, in its first phase.
    pub fn new() -> Self {
        Self { phases: vec![Counts::default()] }
    }

    /// Adds `count` variables that the proof shows to be 0 or 1.
    pub fn bits(&mut self, count: usize) -> Integers {
        self.integers(count, 0, 1)
    }

    /// Adds `count` integers that the proof shows to lie in `min..min + 2^width`.
    ///
    /// # Panics
    ///
    /// If `width` is not from 1 to 63.
    pub fn integers(&mut self, count: usize, min: i64, width: u32) -> Integers {
        assert!((1..64).contains(&width), "an integer has 1 to 63 bits, not {width}");
        let (phase, counts) = self.current();
        let variable = Variable { phase, kind: Kind::Bit, index: counts.bits };
        counts.bits += count * width as usize;
        let max = i128::from(min) + (1 << width) - 1;
        let bound = max.unsigned_abs().max(min.unsigned_abs().into());
        Integers { first: Integer { variable, width, min, bound }, count }
    }

    /// Adds `count` triples for which the proof shows x·y = z.
    pub fn products(&mut self, count: usize) -> Products {
        let (phase, counts) = self.current();
        let first = Product { phase, index: counts.products };
        counts.products += count;
        Products { first, count }
    }

    /// Ends a phase. Variables added from now on may depend on a challenge.
    pub fn next_phase(&mut self) {
        self.phases.push(Counts::default());
    }

    fn current(&mut self) -> (usize, &mut Counts) {
        let phase = self.phases.len() - 1;
        (phase, &mut self.phases[phase])
    }
}

impl Default for Layout {
    fn default() -> Self {
        Self::new()
    }
}

/// A committed integer of known range.
#[derive(Clone, Copy, Debug)]
pub struct Integer {
    /// The least significant of `width` digits, whose value is added to `min`.
    pub(crate) variable: Variable,
    pub(crate) width: u32,
    pub(crate) min: i64,
    /// The largest absolute value that the constraints allow.
    pub(crate) bound: u128,
}

/// A run of committed integers with one range.
#[derive(Clone, Copy, Debug)]
pub struct Integers {
    pub(super) first: Integer,
    pub(super) count: usize,
}

impl Integers {
    /// One of the integers.
    ///
    /// # Panics
    ///
    /// If there is none at `index`.
    pub fn at(&self, index: usize) -> Integer {
        self.slice(index..index + 1).first
    }

    /// Some of the integers.
    ///
    /// # Panics
    ///
    /// If `range` reaches past the last.
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(range.end <= self.count, "{range:?} reaches past {} integers", self.count);
        let mut first = self.first;
        first.variable.index += range.start * first.width as usize;
        Self { first, count: range.len() }
    }
}

/// A committed triple with x·y = z.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    phase: usize,
    index: usize,
}

impl Product {
    /// x, y and z.
    pub(crate) fn variables(self) -> [Variable; 3] {
        let Self { phase, index } = self;
        [Kind::Left, Kind::Right, Kind::Result].map(|kind| Variable { phase, kind, index })
    }
}

/// A run of committed triples.
#[derive(Clone, Copy, Debug)]
pub struct Products {
    first: Product,
    count: usize,
}

impl Products {
    /// One of the triples.
    ///
    /// # Panics
    ///
    /// If there is none at `index`.
    pub fn at(&self, index: usize) -> Product {
        assert!(index < self.count, "{index} is past {} products", self.count);
        Product { index: self.first.index + index, ..self.first }
    }
}

/// One committed field element.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    pub(super) phase: usize,
    pub(super) kind: Kind,
    pub(super) index: usize,
}

/// Each kind has rows of its own, so the quadratic test works on whole rows, in place.
#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Bit,
    Left,
    Right,
    Result,
}
