//! Complex arithmetic across lanes.

use super::lanes::Lanes;

/// A complex number in each lane: the real parts, then the imaginary parts.
pub type Complex<L> = [<L as Lanes>::Vector; 2];

/// One complex number, to be broadcast.
pub type Scalar = [f64; 2];

pub trait ComplexLanes: Lanes {
    #[inline(always)]
    fn broadcast(self, value: &Scalar) -> Complex<Self> {
        [self.splat(value[0]), self.splat(value[1])]
    }

    #[inline(always)]
    fn sum(self, a: Complex<Self>, b: Complex<Self>) -> Complex<Self> {
        [self.add(a[0], b[0]), self.add(a[1], b[1])]
    }

    /// a + b and a - b.
    #[inline(always)]
    fn butterfly(self, a: Complex<Self>, b: Complex<Self>) -> [Complex<Self>; 2] {
        [self.sum(a, b), [self.sub(a[0], b[0]), self.sub(a[1], b[1])]]
    }

    /// a + i·b and a - i·b.
    #[inline(always)]
    fn butterfly_i(self, a: Complex<Self>, b: Complex<Self>) -> [Complex<Self>; 2] {
        [[self.sub(a[0], b[1]), self.add(a[1], b[0])], [self.add(a[0], b[1]), self.sub(a[1], b[0])]]
    }

    #[inline(always)]
    fn product(self, a: Complex<Self>, b: Complex<Self>) -> Complex<Self> {
        [
            self.mul_sub(a[1], b[1], self.mul(a[0], b[0])),
            self.mul_add(a[1], b[0], self.mul(a[0], b[1])),
        ]
    }

    /// a times the conjugate of b.
    #[inline(always)]
    fn conjugate_product(self, a: Complex<Self>, b: Complex<Self>) -> Complex<Self> {
        [
            self.mul_add(a[1], b[1], self.mul(a[0], b[0])),
            self.mul_sub(a[0], b[1], self.mul(a[1], b[0])),
        ]
    }

    /// c + a·b
    #[inline(always)]
    fn product_sum(self, a: Complex<Self>, b: Complex<Self>, c: Complex<Self>) -> Complex<Self> {
        [
            self.mul_sub(a[1], b[1], self.mul_add(a[0], b[0], c[0])),
            self.mul_add(a[1], b[0], self.mul_add(a[0], b[1], c[1])),
        ]
    }
}

impl<L: Lanes> ComplexLanes for L {}
