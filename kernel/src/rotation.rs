//! Blind rotation of a batch: how its accumulators are shared among lanes, caches and threads.
//!
//! A *group* is the accumulators that fill the lanes once. A *tile* is the groups that go through
//! the key together. An *entry* of the key is one GGSW ciphertext.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use p3_maybe_rayon::prelude::*;

use super::backend::Job;
use super::complex::Complex;
use super::fft::BLOCK;
use super::fourier_key::FourierKey;
use super::lanes::{Buffer, Lanes};
use super::spectra::{self, ROUNDER};
use super::step::{self, Factors, OneBit, Step};

/// The most groups for each thread that share one pass over the key. Their states stay in the L3 cache.
const TILE_GROUPS: usize = 16;
/// Entries that one group goes through before the next group's turn. Meanwhile its state stays in
/// the L2 cache, and the entries stay in L3 for the other groups.
const RUN_ENTRIES: usize = 16;

const TWO_TO_64: f64 = (1_u128 << 64) as f64;

impl FourierKey {
    /// Multiplies each accumulator by X to the power Σ exponent\[i\]·bit\[i\].
    ///
    /// `accumulators` holds GLWE ciphertexts in the top bits of their words, and `exponents` has a
    /// row of [`Self::bits`] values for each. The key bits are taken in the given `order`.
    ///
    /// Each step adds the gadget's rounding noise once, whatever its key bit, and twice the key
    /// noise of an external product. The exponents choose table entries, but no branch.
    pub fn rotate(&self, accumulators: &mut [u64], exponents: &[u16], order: &[usize]) {
        self.rotate_by(OneBit, accumulators, exponents, order);
    }

    /// As [`Self::rotate`], with a step that may take several entries. `order` names the first
    /// entry of each step.
    pub fn rotate_by(
        &self,
        step: impl Step,
        accumulators: &mut [u64],
        exponents: &[u16],
        order: &[usize],
    ) {
        let count = accumulators.len() / self.shape.ciphertext_len();
        assert_eq!(accumulators.len(), count * self.shape.ciphertext_len());
        assert_eq!(exponents.len(), count * self.bits());

        let (width, threads) = (self.backend.width(), current_num_threads());
        let groups = count.div_ceil(width).max(1);
        let tile_len = groups.div_ceil(groups.div_ceil(TILE_GROUPS * threads)) * width;
        let tiles = accumulators.chunks_mut(tile_len * self.shape.ciphertext_len());
        for (accumulators, exponents) in tiles.zip(exponents.chunks(tile_len * self.bits())) {
            self.backend.dispatch(Tile {
                key: self,
                step,
                accumulators,
                exponents,
                order,
                threads,
            });
        }
    }

    /// Rotates on the calling thread alone.
    pub(super) fn rotate_tile(&self, accumulators: &mut [u64], exponents: &[u16], order: &[usize]) {
        let tile = Tile { key: self, step: OneBit, accumulators, exponents, order, threads: 1 };
        self.backend.dispatch(tile);
    }
}

struct Tile<'a, S> {
    key: &'a FourierKey,
    step: S,
    accumulators: &'a mut [u64],
    exponents: &'a [u16],
    order: &'a [usize],
    threads: usize,
}

impl<S: Step> Job for Tile<'_, S> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let Self { key, step, accumulators, exponents, order, threads } = self;
        let groups = accumulators.chunks_mut(L::WIDTH * key.shape.ciphertext_len());
        let groups = groups.zip(exponents.chunks(L::WIDTH * key.bits()));
        let runs = order.chunks(RUN_ENTRIES.div_ceil(step.entries()));
        // Threads take the groups in turn, for one run each. With fixed shares, they would all wait
        // for the one whose core is slowest or busiest.
        let queue =
            Mutex::new(VecDeque::from_iter(groups.map(|group| (group, None, runs.clone()))));
        let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
        let work = |_| {
            let mut factors: Vec<_> =
                (0..step.entries()).map(|_| Factors::new(&key.plan)).collect();
            loop {
                let Some(((group, rows), state, mut runs)) = queue().pop_front() else { return };
                let mut state = state.unwrap_or_else(|| {
                    let mut state = Buffer::zeroed(step::state_len(key));
                    load(lanes, key, state.as_mut_slice(), group);
                    state
                });
                let Some(run) = runs.next() else {
                    store(lanes, key, state.as_mut_slice(), group);
                    continue;
                };
                for &first in run {
                    for (entry, factors) in (first..).zip(&mut factors) {
                        factors.set(&key.plan, rows.chunks(key.bits()).map(|row| row[entry]));
                    }
                    step.run(lanes, key, first, &factors, state.as_mut_slice());
                }
                queue().push_back(((group, rows), Some(state), runs));
            }
        };
        if threads == 1 { work(0) } else { (0..threads).into_par_iter().for_each(work) }
    }
}

/// Brings a group of accumulators into the form that a state has between steps.
fn load<L: Lanes>(lanes: L, key: &FourierKey, state: &mut [Complex<L>], group: &[u64]) {
    let degree = key.shape.degree;
    let convert = |word: u64| word as i64 as f64 * (BLOCK as f64 / TWO_TO_64);
    for (position, poly) in state.chunks_mut(step::stride(key)).take(key.shape.rank + 1).enumerate()
    {
        let poly = &mut poly[..degree / 2];
        for (index, accumulator) in group.chunks(key.shape.ciphertext_len()).enumerate() {
            spectra::load::<L, _>(
                poly,
                index,
                &accumulator[position * degree..][..degree],
                convert,
            );
        }
        key.plan.outer::<L, true>(lanes, poly);
    }
}

/// The inverse of [`load`], which also reduces each value modulo 1.
fn store<L: Lanes>(lanes: L, key: &FourierKey, state: &mut [Complex<L>], group: &mut [u64]) {
    let degree = key.shape.degree;
    let scale = 1.0 / key.plan.frequencies() as f64;
    let convert = |value: f64| {
        let fraction = value * scale - (value * scale + ROUNDER - ROUNDER);
        // Half scale keeps 1/2 inside the range of an i64.
        ((fraction * (TWO_TO_64 / 2.0)) as i64 as u64) << 1
    };
    for (position, poly) in state.chunks_mut(step::stride(key)).take(key.shape.rank + 1).enumerate()
    {
        let poly = &mut poly[..degree / 2];
        key.plan.outer::<L, false>(lanes, poly);
        for (index, accumulator) in group.chunks_mut(key.shape.ciphertext_len()).enumerate() {
            spectra::store::<L, _>(
                poly,
                index,
                &mut accumulator[position * degree..][..degree],
                convert,
            );
        }
    }
}
