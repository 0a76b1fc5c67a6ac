//! The transform's inner step, on each instruction set. All of them give the same residues.

use super::field::Element;

/// Butterflies on two runs of elements of one length, with one twiddle.
pub(super) trait Butterflies: Copy {
    /// Enables the instructions for `body`, all of which must be `#[inline(always)]`.
    fn vectorize(self, body: impl FnOnce());

    /// (a, b) becomes (a + w·b, a − w·b), or with `INVERSE`, (a + b, w·(a − b)).
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element);
}

#[derive(Clone, Copy)]
pub(super) struct PortableButterflies;

impl Butterflies for PortableButterflies {
    fn vectorize(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
        for (a, b) in a.iter_mut().zip(b) {
            (*a, *b) = if INVERSE {
                (*a + *b, (*a - *b) * w)
            } else {
                let product = *b * w;
                (*a + product, *a - product)
            };
        }
    }
}

#[cfg(target_feature = "simd128")]
#[derive(Clone, Copy)]
pub(super) struct Simd128Butterflies;

#[cfg(target_feature = "simd128")]
impl Butterflies for Simd128Butterflies {
    fn vectorize(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn apply<const INVERSE: bool>(self, a: &mut [Element], b: &mut [Element], w: Element) {
        use oprf_kernel::simd128::goldilocks::{Factor, add, mul, sub};

        let twiddle = Factor::new(w.value);
        let load = |[first, second]: &[Element; 2]| pulp::cast([first.value, second.value]);
        let store = |vector| pulp::cast::<_, [u64; 2]>(vector).map(Element::from_raw);
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks_mut(), b.as_chunks_mut());
        for (a, b) in a.iter_mut().zip(b) {
            let (x, y) = (load(a), load(b));
            let y = if INVERSE { y } else { mul(y, twiddle) };
            *a = store(add(x, y));
            *b = store(if INVERSE { mul(sub(x, y), twiddle) } else { sub(x, y) });
        }
        PortableButterflies.apply::<INVERSE>(a_rest, b_rest, w);
    }
}
