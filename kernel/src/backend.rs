//! The instruction sets, and dispatch to one of them at run time. `self_check` chooses which.

use std::fmt;

use super::lanes::Lanes;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use super::lanes::Native;

/// An instruction set and lane width that this processor can run.
#[derive(Clone, Copy, Debug)]
pub struct Backend(Choice);

#[derive(Clone, Copy, Debug)]
enum Choice {
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    #[cfg(any(test, feature = "every-width"))]
    Portable1,
    Portable2,
    #[cfg(any(test, feature = "every-width"))]
    Portable4,
    #[cfg(any(test, feature = "every-width"))]
    Portable8,
}

/// Work that is generic in the lanes. It stands in for a generic closure, which Rust lacks.
pub trait Job {
    type Output;

    fn run<L: Lanes>(self, lanes: L) -> Self::Output;
}

impl Backend {
    /// The instruction sets that this processor has, fastest first.
    pub fn native() -> Vec<Self> {
        let choices: &[Option<Choice>] = &[
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Choice::Avx512),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Choice::Avx2),
            #[cfg(target_arch = "aarch64")]
            pulp::aarch64::Neon::try_new().map(Choice::Neon),
        ];
        choices.iter().flatten().copied().map(Self).collect()
    }

    /// Plain Rust on two lanes, which every processor can run.
    pub(crate) const FALLBACK: Self = Self(Choice::Portable2);

    /// Plain Rust at the widths 1, 2, 4 and 8, so that tests reach every lane layout on any processor.
    #[cfg(any(test, feature = "every-width"))]
    pub fn portable() -> [Self; 4] {
        [Choice::Portable1, Choice::Portable2, Choice::Portable4, Choice::Portable8].map(Self)
    }

    /// The number of lanes.
    pub fn width(self) -> usize {
        struct Width;
        impl Job for Width {
            type Output = usize;

            fn run<L: Lanes>(self, _: L) -> usize {
                L::WIDTH
            }
        }
        self.dispatch(Width)
    }

    /// Runs a job on this back end's lanes.
    pub fn dispatch<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(simd) => job.run(Native(simd)),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(simd) => job.run(Native(simd)),
            #[cfg(target_arch = "aarch64")]
            Choice::Neon(simd) => job.run(Native(simd)),
            #[cfg(any(test, feature = "every-width"))]
            Choice::Portable1 => job.run(super::lanes::Portable::<1>),
            #[cfg(target_feature = "simd128")]
            Choice::Portable2 => job.run(super::simd128::lanes::Simd128),
            #[cfg(not(target_feature = "simd128"))]
            Choice::Portable2 => job.run(super::lanes::Portable::<2>),
            #[cfg(any(test, feature = "every-width"))]
            Choice::Portable4 => job.run(super::lanes::Portable::<4>),
            #[cfg(any(test, feature = "every-width"))]
            Choice::Portable8 => job.run(super::lanes::Portable::<8>),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.0 {
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Choice::Neon(_) => "NEON (untested)",
            _ => "portable",
        };
        write!(formatter, "{name}, {} lanes", self.width())
    }
}
