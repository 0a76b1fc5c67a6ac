//! Blind evaluation, as `docs/spec/linear-suite.md` specifies it.
//!
//! The request's blocks have masks a_i and bodies b_i, and encrypt the encoded input y.
//!
//! 1. `affine` pads the PRF's hidden layer w with random trits ρ. The bits of v = w + ρ mod 3 are
//!    then M·y + c mod 2, for a secret matrix M and vector c.
//! 2. `multipliers` draws random polynomials r_i whose coefficients have the parities of M.
//! 3. Σ r_i·a_i and Σ r_i·b_i then encrypt bits of M·y. `noise` keeps them from showing M.
//!
//! A slip here would leave every output right and leak the key, so the tests look at each source
//! of randomness by itself.

mod affine;
mod multipliers;
mod noise;
#[cfg(test)]
mod tests;

use oprf_core::Seed;
use oprf_core::linear::{
    BLOCKS, DEGREE, EncryptedInput, ExactResult, MODULUS_BITS, PHASES, RESULTS, Reply,
};
use oprf_core::prf::{self, TagKey};
use oprf_kernel::{Backend, INTERLEAVED, Interleaved, PolyPairs};
use zeroize::Zeroizing;

use self::affine::AffineMap;
pub(crate) use self::affine::draw_pad;
use self::multipliers::Sampler;

/// Everything random comes from `coins`, which must serve no other evaluation.
pub(crate) fn evaluate<const BITS: u32>(
    backend: Backend,
    key: &TagKey,
    input: &EncryptedInput,
    coins: &Seed,
) -> Reply<BITS> {
    let pad = draw_pad(coins);
    let map = AffineMap::new(key, &pad);
    let results = exact_results(backend, &map, &input.masks(), &input.bodies(), coins);
    Reply::round(&results, &prf::compress(&pad))
}

/// The multipliers that [`evaluate`] draws: block after block, each coefficient of every result.
pub(crate) fn multipliers(key: &TagKey, coins: &Seed) -> Zeroizing<Vec<[i8; RESULTS]>> {
    let pad = draw_pad(coins);
    let map = AffineMap::new(key, &pad);
    let mut sampler = Sampler::new(&map, coins);
    let mut drawn = Zeroizing::new(vec![[0; INTERLEAVED]; DEGREE]);
    let mut multipliers = Zeroizing::new(vec![[0; RESULTS]; BLOCKS * DEGREE]);
    for (block, coefficients) in multipliers.chunks_mut(DEGREE).enumerate() {
        for group in 0..RESULTS / INTERLEAVED {
            sampler.draw(group, block, &mut drawn);
            for (results, drawn) in coefficients.iter_mut().zip(drawn.iter()) {
                results.as_chunks_mut().0[group] = drawn.map(|value| value as i8);
            }
        }
    }
    multipliers
}

/// Encryptions of M·y + c, whose masks and noise hide M.
fn exact_results(
    backend: Backend,
    map: &AffineMap<'_>,
    masks: &[i32],
    bodies: &[i32],
    coins: &Seed,
) -> Zeroizing<Vec<ExactResult>> {
    let mut sums = Sums {
        sampler: Sampler::new(map, coins),
        results: Zeroizing::new(vec![[0; DEGREE + PHASES]; RESULTS]),
    };
    PolyPairs::new(backend, [masks, bodies]).multiply(RESULTS / INTERLEAVED, &mut sums);

    for (index, result) in sums.results.iter_mut().enumerate() {
        let (mask, bodies) = result.split_at_mut(DEGREE);
        noise::add_to_mask(mask, coins, index);
        noise::flood(bodies, coins, index);
        for (row, body) in (index * PHASES..).zip(bodies) {
            *body = body.wrapping_add(u32::from(map.constant(row)) << (MODULUS_BITS - 1));
        }
    }
    sums.results
}

/// Σ r_i·a_i and Σ r_i·b_i for each result.
struct Sums<'a> {
    sampler: Sampler<'a>,
    results: Zeroizing<Vec<ExactResult>>,
}

impl Interleaved for Sums<'_> {
    // Column 0 is the mask, and column 1 the body. Only the body's first coefficients are flooded, so
    // the others must never leave the server.
    const WANTED: [usize; 2] = [DEGREE, PHASES];

    #[inline(always)]
    fn polynomials(&mut self, group: usize, block: usize, multipliers: &mut [[i16; INTERLEAVED]]) {
        self.sampler.draw(group, block, multipliers);
    }

    #[inline(always)]
    fn products(&mut self, group: usize, column: usize, sums: &[[i64; INTERLEAVED]]) {
        let results = &mut self.results[group * INTERLEAVED..][..INTERLEAVED];
        for (lane, result) in results.iter_mut().enumerate() {
            for (value, sum) in result[column * DEGREE..].iter_mut().zip(sums) {
                *value = sum[lane] as u32;
            }
        }
    }
}
