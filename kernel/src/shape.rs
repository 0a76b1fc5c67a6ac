//! The dimensions of ciphertexts and of their decompositions.

/// The ciphertexts under one secret. LWE is the case of degree 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Polynomials in a mask: k for GLWE, n for LWE.
    pub rank: usize,
    /// Coefficients in a polynomial, N.
    pub degree: usize,
    /// The modulus is 2 to this power.
    pub modulus_bits: u32,
}

impl Shape {
    /// Coefficients in the secret, and in a mask.
    pub const fn dimension(self) -> usize {
        self.rank * self.degree
    }

    /// Coefficients in a mask and its body.
    pub const fn ciphertext_len(self) -> usize {
        self.dimension() + self.degree
    }

    /// The modulus less one.
    pub const fn modulus_mask(self) -> u64 {
        (1 << self.modulus_bits) - 1
    }
}

/// A decomposition into signed digits. Level 0 is the most significant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gadget {
    /// The number of digits.
    pub levels: usize,
    /// The base is 2 to this power.
    pub base_bits: u32,
}

impl Gadget {
    /// The weight of a level's digit at the modulus `2^modulus_bits`.
    pub const fn weight(self, level: usize, modulus_bits: u32) -> u64 {
        1 << (modulus_bits - self.base_bits * (level as u32 + 1))
    }
}
