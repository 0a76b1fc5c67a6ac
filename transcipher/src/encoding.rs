//! Where a value sits in a ciphertext.

use crate::error::{Result, require};

/// How a value sits on the torus: `padding` zero bits at the top, then its `bits` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    bits: u8,
    padding: u8,
}

impl Encoding {
    /// A value modulo 16, which is what the LWR cipher yields.
    pub const NIBBLE: Self = Self { bits: 4, padding: 0 };
    /// Four bits under one bit of padding, as in tfhe's `PARAM_MESSAGE_2_CARRY_2`.
    pub const PADDED_NIBBLE: Self = Self { bits: 4, padding: 1 };
    /// A value modulo 256.
    pub const BYTE: Self = Self { bits: 8, padding: 0 };

    /// # Errors
    ///
    /// Unless `bits` is 1 to 8, and at most 9 together with `padding`.
    pub fn new(bits: u8, padding: u8) -> Result<Self> {
        require(
            (1..=8).contains(&bits) && padding <= 9 - bits,
            "a value has 1 to 8 bits, and at most 9 with its padding",
        )?;
        Ok(Self { bits, padding })
    }

    /// The bits of the value.
    pub fn bits(self) -> u8 {
        self.bits
    }

    /// The spare bits above the value.
    pub fn padding(self) -> u8 {
        self.padding
    }

    /// The 64-bit word that stands for the value 1.
    pub fn unit(self) -> u64 {
        1 << (64 - self.width())
    }

    pub(crate) fn width(self) -> u8 {
        self.bits + self.padding
    }

    /// The value nearest to `phase`, with whatever has carried into its padding.
    pub(crate) fn decode(self, phase: u64) -> u16 {
        (phase.wrapping_add(self.unit() / 2) >> (64 - self.width())) as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoding_rounds_to_the_nearest_value() {
        let (encoding, half) = (Encoding::NIBBLE, 1u64 << 59);
        assert_eq!(encoding.decode(half - 1), 0);
        assert_eq!(encoding.decode(half), 1);
        assert_eq!(encoding.decode(half.wrapping_neg()), 0);
        assert_eq!(encoding.decode(half.wrapping_neg() - 1), 15);
    }
}
