//! Vectors of `f64`, on each instruction set.

use bytemuck::Pod;
use pulp::Simd;

/// Words that fill a whole number of vectors on every instruction set.
pub type Words = [u32; 16];

/// Lane-by-lane arithmetic on `WIDTH` values at once.
///
/// The instructions are enabled only inside [`Lanes::vectorize`], so whatever runs there must be
/// `#[inline(always)]`, closures included. Otherwise it stays correct but gets very slow.
pub trait Lanes: Copy + Send + Sync {
    type Vector: Pod + Send + Sync;
    const WIDTH: usize = size_of::<Self::Vector>() / size_of::<f64>();

    fn vectorize<T>(self, body: impl FnOnce() -> T) -> T;
    fn splat(self, value: f64) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// c + a·b
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// c - a·b
    fn mul_sub(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;

    /// The first `WIDTH` integers.
    #[inline(always)]
    fn convert(self, integers: &[i16]) -> Self::Vector {
        let mut vector = self.splat(0.0);
        for (index, &integer) in integers[..Self::WIDTH].iter().enumerate() {
            *lane(&mut vector, index) = integer.into();
        }
        vector
    }

    /// sums + weight·words, modulo 2^32.
    #[inline(always)]
    fn add_multiple(self, sums: &mut Words, weight: u32, words: &Words) {
        for (sum, word) in sums.iter_mut().zip(words) {
            *sum = sum.wrapping_add(word.wrapping_mul(weight));
        }
    }
}

/// An instruction set that this processor was found to have.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    allow(dead_code, reason = "`Backend` has no such instruction set here")
)]
pub(crate) struct Native<S>(pub(crate) S);

impl<S: Simd> Lanes for Native<S> {
    type Vector = S::f64s;

    #[inline(always)]
    fn vectorize<T>(self, body: impl FnOnce() -> T) -> T {
        self.0.vectorize(body)
    }

    #[inline(always)]
    fn splat(self, value: f64) -> S::f64s {
        self.0.splat_f64s(value)
    }

    #[inline(always)]
    fn add(self, a: S::f64s, b: S::f64s) -> S::f64s {
        self.0.add_f64s(a, b)
    }

    #[inline(always)]
    fn sub(self, a: S::f64s, b: S::f64s) -> S::f64s {
        self.0.sub_f64s(a, b)
    }

    #[inline(always)]
    fn mul(self, a: S::f64s, b: S::f64s) -> S::f64s {
        self.0.mul_f64s(a, b)
    }

    #[inline(always)]
    fn mul_add(self, a: S::f64s, b: S::f64s, c: S::f64s) -> S::f64s {
        self.0.mul_add_f64s(a, b, c)
    }

    #[inline(always)]
    fn mul_sub(self, a: S::f64s, b: S::f64s, c: S::f64s) -> S::f64s {
        self.0.negate_mul_add_f64s(a, b, c)
    }

    #[inline(always)]
    fn add_multiple(self, sums: &mut Words, weight: u32, words: &Words) {
        let weight = self.0.splat_u32s(weight);
        for (sum, &word) in S::as_mut_simd_u32s(sums).0.iter_mut().zip(S::as_simd_u32s(words).0) {
            *sum = self.0.add_u32s(*sum, self.0.mul_u32s(word, weight));
        }
    }
}

/// Plain Rust. It never fuses a product with a sum, which would be a library call on older chips.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(target_feature = "simd128", allow(dead_code, reason = "WebAssembly has its own"))]
pub(crate) struct Portable<const WIDTH: usize>;

impl<const WIDTH: usize> Portable<WIDTH> {
    #[inline(always)]
    fn zip(mut a: [f64; WIDTH], b: [f64; WIDTH], op: impl Fn(f64, f64) -> f64) -> [f64; WIDTH] {
        for lane in 0..WIDTH {
            a[lane] = op(a[lane], b[lane]);
        }
        a
    }
}

impl<const WIDTH: usize> Lanes for Portable<WIDTH>
where
    [f64; WIDTH]: Pod,
{
    type Vector = [f64; WIDTH];

    #[inline(never)]
    fn vectorize<T>(self, body: impl FnOnce() -> T) -> T {
        body()
    }

    #[inline(always)]
    fn splat(self, value: f64) -> Self::Vector {
        [value; WIDTH]
    }

    #[inline(always)]
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        Self::zip(a, b, |a, b| a + b)
    }

    #[inline(always)]
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        Self::zip(a, b, |a, b| a - b)
    }

    #[inline(always)]
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        Self::zip(a, b, |a, b| a * b)
    }

    #[inline(always)]
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        self.add(c, self.mul(a, b))
    }

    #[inline(always)]
    fn mul_sub(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
        self.sub(c, self.mul(a, b))
    }
}

/// One lane of a vector in memory.
#[inline(always)]
pub(crate) fn lane<V: Pod>(vector: &mut V, lane: usize) -> &mut f64 {
    &mut bytemuck::cast_slice_mut(std::slice::from_mut(vector))[lane]
}

/// Vectors that start on a cache line, and are wiped on drop.
pub struct Buffer<T> {
    values: zeroize::Zeroizing<Vec<f64>>,
    start: usize,
    item: std::marker::PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    const LINE: usize = 64 / size_of::<f64>();

    pub fn zeroed(len: usize) -> Self {
        let values = vec![0.0; len * size_of::<T>() / size_of::<f64>() + Self::LINE];
        let start = values.as_ptr().addr().wrapping_neg() / size_of::<f64>() % Self::LINE;
        Self { values: values.into(), start, item: std::marker::PhantomData }
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        let len = self.values.len() - Self::LINE;
        bytemuck::cast_slice_mut(&mut self.values[self.start..][..len])
    }
}
