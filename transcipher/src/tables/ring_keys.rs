//! Key switches of ring (RLWE) ciphertexts, with one ciphertext in each SIMD lane.
//!
//! The ciphertexts stay in the lanes, as `f64` fractions of the torus, through a whole chain of
//! switches. Each switch of a chain is a [`Link`].

use oprf_kernel::complex::{Complex, ComplexLanes, Scalar};
use oprf_kernel::fft::Plan;
use oprf_kernel::lanes::{Buffer, Lanes};
use oprf_kernel::spectra::{self, Interleave, ROUNDER};
use oprf_kernel::{Backend, Job};
use rayon::prelude::*;

use crate::container::{Sink, Source};
use crate::error::Result;
use crate::ggsw::{GgswEncryptor, GgswList};
use crate::glwe::GlweParams;

const GLWE: GlweParams = RingKeys::GLWE;
const N: usize = GLWE.degree;
const LEVELS: usize = GLWE.levels;

/// The number of automorphisms. That of stage i, from 1, is X → X^(2^i + 1). Of the coefficients at
/// multiples of N/2^i, it negates every second one.
pub(super) const STAGES: usize = N.ilog2() as usize;

const TWO_TO_63: f64 = (1_u64 << 63) as f64;

/// What a switch does to the message m.
#[derive(Clone, Copy, Debug)]
pub(super) enum Link {
    /// Applies a stage's automorphism.
    Automorphism(usize),
    /// Gives the mean of m and its image under a stage's automorphism. Halving on the torus may add
    /// 1/2 to any coefficient. At stage i that cancels only at the multiples of N/2^i, so the
    /// stages must run in rising order.
    Mean(usize),
    /// Multiplies by the negative of the key.
    TimesKey,
}

/// Gadget ciphertexts of the key's square, and of its negative under each stage's automorphism.
#[derive(Debug)]
pub struct RingKeys {
    backend: Backend,
    plan: Plan,
    /// The transform of each key, ordered by frequency, level and polynomial.
    spectra: Vec<Vec<Scalar>>,
}

impl RingKeys {
    /// The digits are small because the FFT's error grows with them. That error is in all N
    /// coefficients of the mask, and a circuit bootstrap multiplies it by the key twice.
    pub(super) const GLWE: GlweParams = GlweParams { levels: 5, base_log: 8, ..GlweParams::TABLES };

    /// Writes the keys. `first` is the number of gadget ciphertexts before them in the file.
    pub(super) fn write(
        encryptor: &GgswEncryptor<'_>,
        first: usize,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let message = |stage| match stage {
            0 => encryptor.key_squared(),
            _ => encryptor.key_image((1 << stage) + 1),
        };
        encryptor.polynomials(first..first + STAGES + 1, 1, message).write(sink)
    }

    pub(super) fn read(source: &mut Source<'_>, first: usize) -> Result<Self> {
        let list = GgswList::read_rows(source, GLWE, LEVELS, first..first + STAGES + 1)?;
        let (backend, plan) = (Backend::detect(), Plan::new(N));
        let transformed = |index| {
            let mut words = vec![0; LEVELS * GLWE.glwe_len()];
            list.expand(index, &mut words);
            // The scale undoes the gain of the inverse transform.
            let scale = 1.0 / plan.frequencies() as f64;
            let polys: Vec<_> = words.iter().map(|&word| fraction(word) * scale).collect();
            let mut spectra = vec![[0.0; 2]; polys.len() / 2];
            backend.dispatch(Interleave { plan: &plan, polys: &polys, spectra: &mut spectra });
            spectra
        };
        let spectra = (0..=STAGES).map(transformed).collect();
        Ok(Self { backend, plan, spectra })
    }

    /// Takes each of the ring ciphertexts through the links.
    pub(super) fn switch(&self, glwes: &mut [u64], links: &[Link]) {
        let share = (glwes.len() / GLWE.glwe_len()).div_ceil(rayon::current_num_threads());
        let share = share.max(1).next_multiple_of(self.backend.width());
        glwes
            .par_chunks_mut(share * GLWE.glwe_len())
            .for_each(|glwes| self.backend.dispatch(Chain { keys: self, glwes, links }));
    }
}

struct Chain<'a> {
    keys: &'a RingKeys,
    glwes: &'a mut [u64],
    links: &'a [Link],
}

impl Job for Chain<'_> {
    type Output = ();

    fn run<L: Lanes>(self, lanes: L) {
        let mut buffer = Buffer::<Complex<L>>::zeroed((3 + LEVELS) * Group::<L>::STRIDE);
        let mut polys = buffer.as_mut_slice().chunks_mut(Group::<L>::STRIDE);
        let mut poly = || &mut polys.next().expect("there is room for each")[..N / 2];
        let (mask, body, spare) = (poly(), poly(), poly());
        let digits = std::array::from_fn(|_| poly());
        let mut group = Group { lanes, keys: self.keys, mask, body, spare, digits };

        for glwes in self.glwes.chunks_mut(L::WIDTH * GLWE.glwe_len()) {
            for (lane, glwe) in glwes.chunks(GLWE.glwe_len()).enumerate() {
                spectra::load::<L, _>(group.mask, lane, &glwe[..N], fraction);
                spectra::load::<L, _>(group.body, lane, &glwe[N..], fraction);
            }
            self.links.iter().for_each(|&link| group.follow(link));
            for (lane, glwe) in glwes.chunks_mut(GLWE.glwe_len()).enumerate() {
                spectra::store::<L, _>(group.mask, lane, &mut glwe[..N], word);
                spectra::store::<L, _>(group.body, lane, &mut glwe[N..], word);
            }
        }
    }
}

/// A ring ciphertext in each lane, and room to work on it.
struct Group<'a, L: Lanes> {
    lanes: L,
    keys: &'a RingKeys,
    mask: &'a mut [Complex<L>],
    body: &'a mut [Complex<L>],
    spare: &'a mut [Complex<L>],
    digits: [&'a mut [Complex<L>]; LEVELS],
}

impl<L: Lanes> Group<'_, L> {
    /// Without the padding, the polynomials would alias in the L1 cache.
    const STRIDE: usize = N / 2 + 5;

    fn follow(&mut self, link: Link) {
        match link {
            Link::Automorphism(stage) => self.add_image(stage, 0.0, 1.0),
            Link::Mean(stage) => self.add_image(stage, 0.5, 0.5),
            // For the key s and a ciphertext (a, b), -s·(b - a·s) is the phase of (b, 0), plus
            // a·s².
            Link::TimesKey => {
                self.spare.copy_from_slice(self.mask);
                self.multiply_spare(0);
                std::mem::swap(&mut self.mask, &mut self.body);
                add_reduced(self.lanes, self.mask, 1.0, self.digits[0], None);
                add_reduced(self.lanes, self.body, 0.0, self.digits[1], None);
            }
        }
    }

    /// Makes the message `kept` times itself plus `added` times its image.
    fn add_image(&mut self, stage: usize, kept: f64, added: f64) {
        let exponent = (1 << stage) + 1;
        substitute(self.lanes, self.spare, self.mask, exponent, added);
        self.multiply_spare(stage);
        substitute(self.lanes, self.spare, self.body, exponent, added);
        add_reduced(self.lanes, self.mask, kept, self.digits[0], None);
        add_reduced(self.lanes, self.body, kept, self.digits[1], Some(self.spare));
    }

    /// Multiplies `spare` by one of the keys, and leaves the mask and body in `digits[0]` and
    /// `digits[1]`.
    fn multiply_spare(&mut self, key: usize) {
        let (lanes, plan) = (self.lanes, &self.keys.plan);
        let (spare, digits) = (&*self.spare, &mut self.digits);
        lanes.vectorize(
            #[inline(always)]
            || {
                let base = lanes.splat(f64::from(1 << GLWE.base_log));
                let mut digits = digits.each_mut().map(|poly| &mut poly.as_flattened_mut()[..N]);
                for (index, &value) in spare.as_flattened()[..N].iter().enumerate() {
                    let mut rest = value;
                    for poly in &mut digits {
                        let scaled = lanes.mul(rest, base);
                        poly[index] = round(lanes, scaled);
                        rest = lanes.sub(scaled, poly[index]);
                    }
                }
            },
        );
        digits.iter_mut().for_each(|poly| plan.forward(lanes, poly));
        let rows = self.keys.spectra[key].as_chunks::<{ 2 * LEVELS }>().0;
        lanes.vectorize(
            #[inline(always)]
            || {
                for (frequency, rows) in rows.iter().enumerate() {
                    let mut sums = [lanes.broadcast(&[0.0; 2]); 2];
                    for (poly, row) in digits.iter().zip(rows.as_chunks::<2>().0) {
                        for (sum, entry) in sums.iter_mut().zip(row) {
                            *sum = lanes.product_sum(poly[frequency], lanes.broadcast(entry), *sum);
                        }
                    }
                    [digits[0][frequency], digits[1][frequency]] = sums;
                }
            },
        );
        digits[..2].iter_mut().for_each(|poly| plan.inverse(lanes, poly));
    }
}

/// Writes `scale`·poly(X^`exponent`).
fn substitute<L: Lanes>(
    lanes: L,
    image: &mut [Complex<L>],
    poly: &[Complex<L>],
    exponent: usize,
    scale: f64,
) {
    let (image, poly) = (&mut image[..N / 2], &poly[..N / 2]);
    lanes.vectorize(
        #[inline(always)]
        || {
            let signs = [lanes.splat(scale), lanes.splat(-scale)];
            for (index, folded) in poly.iter().enumerate() {
                for (half, &value) in folded.iter().enumerate() {
                    let power = (index + half * N / 2) * exponent;
                    image[power % (N / 2)][power / (N / 2) % 2] =
                        lanes.mul(value, signs[power / N % 2]);
                }
            }
        },
    );
}

/// poly ← kept·poly + product + other, with each coefficient taken modulo 1.
fn add_reduced<L: Lanes>(
    lanes: L,
    poly: &mut [Complex<L>],
    kept: f64,
    product: &[Complex<L>],
    other: Option<&[Complex<L>]>,
) {
    lanes.vectorize(
        #[inline(always)]
        || {
            let pairs = poly.as_flattened_mut().iter_mut().zip(product.as_flattened());
            for (index, (value, &product)) in pairs.enumerate() {
                let mut sum = lanes.mul_add(*value, lanes.splat(kept), product);
                if let Some(other) = other {
                    sum = lanes.add(sum, other.as_flattened()[index]);
                }
                *value = lanes.sub(sum, round(lanes, sum));
            }
        },
    );
}

#[inline(always)]
fn round<L: Lanes>(lanes: L, value: L::Vector) -> L::Vector {
    lanes.sub(lanes.add(value, lanes.splat(ROUNDER)), lanes.splat(ROUNDER))
}

fn fraction(word: u64) -> f64 {
    word as i64 as f64 * (0.5 / TWO_TO_63)
}

/// Scales by 2^63 and then doubles, since 1/2 times 2^64 would not fit an `i64`.
fn word(fraction: f64) -> u64 {
    ((fraction * TWO_TO_63) as i64 as u64) << 1
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::FileKind;
    use crate::tests::LWR;

    #[test]
    fn every_back_end_maps_the_phase_as_each_link_says() {
        let (masks, mut file) = ([3; 32], Vec::new());
        let mut sink = Sink::create(&mut file, LWR.header(FileKind::TableKey, 0, masks)).unwrap();
        let encryptor = GgswEncryptor::new(GLWE, &LWR.tfhe_bits, &masks, &[4; 32]);
        RingKeys::write(&encryptor, 7, &mut sink).unwrap();
        sink.finish().unwrap();
        let mut keys = RingKeys::read(&mut Source::open(&file[..]).unwrap(), 7).unwrap();

        let mut rng = StdRng::seed_from_u64(1);
        let before: Vec<u64> = (0..9 * GLWE.glwe_len()).map(|_| rng.random()).collect();
        let last_phase = |glwes: &[u64]| -> Vec<u64> {
            let glwe = &glwes[8 * GLWE.glwe_len()..];
            (0..N).map(|power| GLWE.extract(glwe, power).phase(&LWR.tfhe_bits)).collect()
        };
        let phase = last_phase(&before);
        let mut times_key = vec![0_u64; N];
        for power in (0..N).filter(|&power| LWR.tfhe_bits[power] == 1) {
            let terms = times_key.iter_mut().zip(GLWE.divided(&phase, N - power));
            terms.for_each(|(sum, term)| *sum = sum.wrapping_add(term));
        }
        let constant = [&phase[..1], &[0; N - 1]].concat();

        for (links, expected) in [
            (vec![Link::Automorphism(3)], GLWE.substituted(&phase, 9)),
            (vec![Link::TimesKey], times_key),
            ((1..=STAGES).map(Link::Mean).collect(), constant),
        ] {
            for backend in Backend::native().into_iter().chain(Backend::portable()) {
                let mut after = before.clone();
                keys.backend = backend;
                keys.switch(&mut after, &links);
                let found = last_phase(&after);
                let gaps = found.iter().zip(&expected).map(|(a, b)| a.wrapping_sub(*b) as i64);
                let gap = gaps.map(i64::unsigned_abs).max().unwrap();
                // The most is 2^36 or so: the last digit's rounding, times the key's square.
                assert!(gap < 1 << 39, "{:?} on {backend}: {gap}", links[0]);
            }
        }
    }
}
