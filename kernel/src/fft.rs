//! A negacyclic FFT that needs neither a twisting pass before it nor a bit reversal after it.
//!
//! A real polynomial p modulo X^N + 1 folds into p\[j\] + i·p\[j + M\] modulo X^M - i, for M = N/2.
//! Each pass then splits every modulus X^m - c by the roots of c. With ζ = exp(iπ/N), all those
//! constants are powers of ζ. The inverse passes leave out the division, so they gain a factor M.

use std::f64::consts::PI;
use std::sync::OnceLock;

use super::complex::{Complex, ComplexLanes, Scalar};
use super::lanes::Lanes;

/// The last two passes, the *block passes*, work within blocks of this many values.
pub const BLOCK: usize = 16;

/// The powers w, w² and w³ of the root that splits one modulus.
type Twiddles = [Scalar; 3];

/// The constants for one degree.
#[derive(Debug)]
pub struct Plan {
    /// ζ^e, for each e below 2N.
    pub roots: Vec<Scalar>,
    passes: Vec<Pass>,
    /// The constants of the block passes, for each block.
    pub blocks: Vec<BlockPlan>,
}

#[derive(Debug)]
struct Pass {
    radix: usize,
    /// The degree of each modulus before the pass.
    span: usize,
    twiddles: Vec<Twiddles>,
}

/// The constants for one block.
#[derive(Debug)]
pub struct BlockPlan {
    /// Slot 4t + u of the block ends as the value at ζ^e, for e = `exponent` + (t + 4u)·N/8.
    pub exponent: usize,
    whole: Twiddles,
    quarters: [Twiddles; 4],
}

impl Plan {
    /// As [`Self::new`], but made only once.
    pub fn shared(degree: usize) -> &'static Self {
        static PLANS: [OnceLock<Plan>; 16] = [const { OnceLock::new() }; _];
        assert!(degree.is_power_of_two());
        PLANS[degree.ilog2() as usize].get_or_init(|| Self::new(degree))
    }

    /// Plans for a power of two N of at least 128.
    pub fn new(degree: usize) -> Self {
        assert!(degree.is_power_of_two() && degree >= 8 * BLOCK);
        let roots: Vec<Scalar> = (0..2 * degree).map(|exponent| root(exponent, degree)).collect();
        let twiddles =
            |exponent: usize| [1, 2, 3].map(|power| roots[power * exponent % roots.len()]);
        let split = |exponent: usize, radix: usize| {
            (0..radix).map(move |branch| (exponent + branch * 2 * degree) / radix)
        };

        let mut exponents: Vec<usize> = vec![degree / 2];
        let mut passes = Vec::new();
        let mut span = degree / 2;
        while span > BLOCK {
            let radix = if span.ilog2() % 2 == 1 { 2 } else { 4 };
            let twiddles = exponents.iter().map(|exponent| twiddles(exponent / radix)).collect();
            passes.push(Pass { radix, span, twiddles });
            exponents = exponents.iter().flat_map(|&exponent| split(exponent, radix)).collect();
            span /= radix;
        }
        let blocks = exponents.iter().map(|&exponent| BlockPlan {
            exponent: exponent / BLOCK,
            whole: twiddles(exponent / 4),
            quarters: [0, 1, 2, 3].map(|branch| twiddles((exponent + branch * 2 * degree) / BLOCK)),
        });
        Self { passes, blocks: blocks.collect(), roots }
    }

    /// M, the number of complex values in a polynomial.
    pub fn frequencies(&self) -> usize {
        self.blocks.len() * BLOCK
    }

    /// The whole transform.
    pub fn forward<L: Lanes>(&self, lanes: L, poly: &mut [Complex<L>]) {
        self.outer::<L, true>(lanes, poly);
        self.inner::<L, true>(lanes, poly);
    }

    /// The forward transform of degree 1,024, depth first, so that its later passes stay in L1. `input`
    /// gives each value, and `output` takes each result from its registers. Both must be inlined.
    #[inline(always)]
    pub(crate) fn forward_fused<L: Lanes>(
        &self,
        lanes: L,
        poly: &mut [Complex<L>; 512],
        input: impl Fn(usize) -> Complex<L>,
        mut output: impl FnMut(usize, Complex<L>),
    ) {
        let [whole, halves, eighths] = &self.passes[..] else { panic!("another degree") };
        let twiddle = lanes.broadcast(&whole.twiddles[0][0]);
        for index in 0..256 {
            [poly[index], poly[256 + index]] =
                lanes.butterfly(input(index), lanes.product(input(256 + index), twiddle));
        }
        for (eighth, twiddles) in eighths.twiddles[..8].iter().enumerate() {
            if eighth % 4 == 0 {
                let twiddles = broadcast(lanes, &halves.twiddles[eighth / 4]);
                radix4_pass::<L, true>(lanes, &mut poly[64 * eighth..][..256], twiddles);
            }
            let values = &mut poly[64 * eighth..][..64];
            radix4_pass::<L, true>(lanes, values, broadcast(lanes, twiddles));
            for (number, block) in (4 * eighth..).zip(values.as_chunks_mut::<BLOCK>().0) {
                let plan = &self.blocks[number];
                radix4_pass::<L, true>(lanes, block, broadcast(lanes, &plan.whole));
                for (quarter, twiddles) in plan.quarters.iter().enumerate() {
                    let values =
                        split4(lanes, block.as_chunks().0[quarter], broadcast(lanes, twiddles));
                    for (slot, value) in values.into_iter().enumerate() {
                        output(BLOCK * number + 4 * quarter + slot, value);
                    }
                }
            }
        }
    }

    /// The whole inverse transform, times M.
    pub fn inverse<L: Lanes>(&self, lanes: L, poly: &mut [Complex<L>]) {
        self.inner::<L, false>(lanes, poly);
        self.outer::<L, false>(lanes, poly);
    }

    /// The passes that span more than a block, in either direction.
    pub(crate) fn outer<L: Lanes, const FORWARD: bool>(&self, lanes: L, poly: &mut [Complex<L>]) {
        lanes.vectorize(
            #[inline(always)]
            || {
                for step in 0..self.passes.len() {
                    let pass =
                        &self.passes[if FORWARD { step } else { self.passes.len() - 1 - step }];
                    for (values, twiddles) in poly.chunks_exact_mut(pass.span).zip(&pass.twiddles) {
                        match pass.radix {
                            2 => radix2_pass::<L, FORWARD>(lanes, values, twiddles[0]),
                            _ => {
                                radix4_pass::<L, FORWARD>(lanes, values, broadcast(lanes, twiddles))
                            }
                        }
                    }
                }
            },
        );
    }

    fn inner<L: Lanes, const FORWARD: bool>(&self, lanes: L, poly: &mut [Complex<L>]) {
        lanes.vectorize(
            #[inline(always)]
            || {
                for (block, plan) in poly.as_chunks_mut().0.iter_mut().zip(&self.blocks) {
                    plan.transform::<L, FORWARD>(lanes, std::slice::from_mut(block), 1, 0);
                }
            },
        );
    }
}

impl BlockPlan {
    /// The last two passes, in either direction, on `count` blocks that lie `stride` apart.
    #[inline(always)]
    pub fn transform<L: Lanes, const FORWARD: bool>(
        &self,
        lanes: L,
        blocks: &mut [[Complex<L>; BLOCK]],
        count: usize,
        stride: usize,
    ) {
        macro_rules! pass {
            ($slots:expr, $twiddles:expr) => {
                let twiddles = broadcast(lanes, $twiddles);
                for row in 0..count {
                    radix4_pass::<L, FORWARD>(lanes, &mut blocks[row * stride][$slots], twiddles);
                }
            };
        }
        if FORWARD {
            pass!(.., &self.whole);
        }
        for (quarter, twiddles) in self.quarters.iter().enumerate() {
            pass!(4 * quarter..4 * quarter + 4, twiddles);
        }
        if !FORWARD {
            pass!(.., &self.whole);
        }
    }
}

/// ζ^exponent. The angle is reduced first, since its rounding error grows with it.
fn root(exponent: usize, degree: usize) -> Scalar {
    let quarter_turns = (exponent + degree / 4) / (degree / 2);
    let rest = exponent as f64 - (quarter_turns * degree / 2) as f64;
    let (sin, cos) = (PI * rest / degree as f64).sin_cos();
    [[cos, sin], [-sin, cos], [-cos, -sin], [sin, -cos]][quarter_turns % 4]
}

#[inline(always)]
fn radix2_pass<L: Lanes, const FORWARD: bool>(
    lanes: L,
    values: &mut [Complex<L>],
    twiddle: Scalar,
) {
    let twiddle = lanes.broadcast(&twiddle);
    let (low, high) = values.split_at_mut(values.len() / 2);
    for (a, b) in low.iter_mut().zip(high) {
        if FORWARD {
            [*a, *b] = lanes.butterfly(*a, lanes.product(*b, twiddle));
        } else {
            let [sum, difference] = lanes.butterfly(*a, *b);
            [*a, *b] = [sum, lanes.conjugate_product(difference, twiddle)];
        }
    }
}

#[inline(always)]
fn radix4_pass<L: Lanes, const FORWARD: bool>(
    lanes: L,
    values: &mut [Complex<L>],
    twiddles: [Complex<L>; 3],
) {
    let [a, b, c, d] = quarters(values);
    for index in 0..a.len() {
        let inputs = [a[index], b[index], c[index], d[index]];
        [a[index], b[index], c[index], d[index]] =
            if FORWARD { split4(lanes, inputs, twiddles) } else { join4(lanes, inputs, twiddles) };
    }
}

/// Four slices of one length, so that one bounds check serves them all.
#[inline(always)]
fn quarters<T>(values: &mut [T]) -> [&mut [T]; 4] {
    let len = values.len() / 4;
    let (a, rest) = values.split_at_mut(len);
    let (b, rest) = rest.split_at_mut(len);
    let (c, rest) = rest.split_at_mut(len);
    [a, b, c, &mut rest[..len]]
}

#[inline(always)]
fn broadcast<L: Lanes>(lanes: L, twiddles: &Twiddles) -> [Complex<L>; 3] {
    [lanes.broadcast(&twiddles[0]), lanes.broadcast(&twiddles[1]), lanes.broadcast(&twiddles[2])]
}

/// The values of a + b·Y + c·Y² + d·Y³ at Y = w, i·w, -w and -i·w.
#[inline(always)]
fn split4<L: Lanes>(
    lanes: L,
    [a, b, c, d]: [Complex<L>; 4],
    [w1, w2, w3]: [Complex<L>; 3],
) -> [Complex<L>; 4] {
    let [even_sum, even_difference] = lanes.butterfly(a, lanes.product(c, w2));
    let [odd_sum, odd_difference] = lanes.butterfly(lanes.product(b, w1), lanes.product(d, w3));
    let [y0, y2] = lanes.butterfly(even_sum, odd_sum);
    let [y1, y3] = lanes.butterfly_i(even_difference, odd_difference);
    [y0, y1, y2, y3]
}

/// Four times the inverse of [`split4`].
#[inline(always)]
fn join4<L: Lanes>(
    lanes: L,
    [y0, y1, y2, y3]: [Complex<L>; 4],
    [w1, w2, w3]: [Complex<L>; 3],
) -> [Complex<L>; 4] {
    let [even_sum, even_difference] = lanes.butterfly(y0, y2);
    let [odd_sum, odd_difference] = lanes.butterfly(y1, y3);
    let [a, c] = lanes.butterfly(even_sum, odd_sum);
    let [d, b] = lanes.butterfly_i(even_difference, odd_difference);
    [
        a,
        lanes.conjugate_product(b, w1),
        lanes.conjugate_product(c, w2),
        lanes.conjugate_product(d, w3),
    ]
}
