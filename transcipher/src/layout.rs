//! How a file's bytes are cut into values.

use crate::ciphertext::LweSample;
use crate::error::{Result, require};
use crate::{Cipher, Encoding};

/// How conversion cuts each byte into values: from the top, as many bits at a time as the
/// encoding holds. With 3 bits, the values are bits 7 to 5, 4 to 2, and 1 to 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    encoding: Encoding,
    top_only: bool,
}

/// The `bits` bits of a byte above its lowest `shift`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Digit {
    pub(crate) shift: u8,
    pub(crate) bits: u8,
}

impl Layout {
    /// Keeps every bit of every byte.
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, top_only: false }
    }

    /// Keeps only the first value of each byte. The other bits cost nothing, and decrypt as 0.
    #[must_use]
    pub fn top_only(self) -> Self {
        Self { top_only: true, ..self }
    }

    /// The encoding of every value.
    pub fn encoding(self) -> Encoding {
        self.encoding
    }

    /// How many values each byte gives.
    pub fn values_per_byte(self) -> usize {
        if self.top_only { 1 } else { 8usize.div_ceil(self.encoding.bits().into()) }
    }

    /// How many bytes of a converted file each byte gives.
    pub fn expansion(self) -> usize {
        self.values_per_byte() * LweSample::STORED_LEN
    }

    /// The digit that the value at `position` of a file holds, and the index of its byte.
    pub(crate) fn locate(self, position: usize) -> (usize, Digit) {
        let per_byte = self.values_per_byte();
        let top = 8 - (position % per_byte) as u8 * self.encoding.bits();
        let bits = self.encoding.bits().min(top);
        (position / per_byte, Digit { shift: top - bits, bits })
    }

    pub(crate) fn to_byte(self) -> u8 {
        (self.encoding.bits() - 1) | self.encoding.padding() << 3 | u8::from(self.top_only) << 7
    }

    pub(crate) fn from_byte(byte: u8) -> Option<Self> {
        let encoding = Encoding::new((byte & 7) + 1, (byte >> 3) & 15).ok()?;
        Some(Self { encoding, top_only: byte >> 7 == 1 })
    }
}

impl Digit {
    /// A byte that holds `value` in this digit, and 0 elsewhere.
    pub(crate) fn place(self, value: u16) -> u8 {
        ((value & ((1 << self.bits) - 1)) << self.shift) as u8
    }
}

impl Cipher {
    /// The widest values that the cipher converts to.
    pub fn default_layout(self) -> Layout {
        Layout::new(match self {
            Self::Lwr => Encoding::NIBBLE,
            Self::Filip => Encoding::BYTE,
        })
    }

    /// Checks that files under this cipher convert to `layout`.
    ///
    /// # Errors
    ///
    /// If the cipher is LWR and the encoding is not [`Encoding::NIBBLE`]. FiLIP takes any.
    pub fn check_layout(self, layout: Layout) -> Result<()> {
        require(
            self == Self::Filip || layout.encoding() == Encoding::NIBBLE,
            "the LWR cipher gives values of 4 bits without padding; to choose, use a FiLIP key",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_cover_each_bit_once() {
        for bits in 1..=8 {
            let layout = Layout::new(Encoding::new(bits, 0).unwrap());
            let masks = (0..layout.values_per_byte()).map(|i| layout.locate(i).1.place(u16::MAX));
            assert_eq!(masks.map(u32::from).sum::<u32>(), 255, "{bits} bits");
            assert_eq!(layout.top_only().locate(5).1.place(u16::MAX), 255 << (8 - bits));
        }
    }

    #[test]
    fn a_layout_has_one_byte_form() {
        let known = (0..=255).filter_map(|byte| Some((byte, Layout::from_byte(byte)?)));
        assert_eq!(known.inspect(|(byte, layout)| assert_eq!(layout.to_byte(), *byte)).count(), 88);
    }
}
