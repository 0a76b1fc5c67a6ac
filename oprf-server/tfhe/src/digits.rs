//! The signed digits that a key switch multiplies its key by.

use oprf_core::tfhe::parameters::Gadget;

/// Rounds `word` to the gadget's precision, and gives its digits, least significant first.
///
/// Each lies within ±base/2. A digit of exactly half the base takes its sign from the next digit
/// up, so digits have zero mean and the key's fixed noise gives a result no bias. The gadget must
/// hold at most 29 bits, in digits of at most 16. `word` depends on the server's key, so nothing
/// branches on it.
pub(crate) fn signed_digits(word: u32, gadget: Gadget) -> impl Iterator<Item = i32> {
    let Gadget { levels, base_bits } = gadget;
    let precision = levels as u32 * base_bits;
    let halves = (word >> (u32::BITS - precision - 1)) as i32;
    let mut rest = centred((halves + 1) >> 1, precision, halves & 1);
    (0..levels).map(move |_| {
        let digit = centred(rest, base_bits, (rest >> (2 * base_bits - 1)) & 1);
        rest = (rest - digit) >> base_bits;
        digit
    })
}

/// The residue of `value` modulo 2^`bits` that is nearest to 0. Half the modulus is taken as
/// negative if `tie` is 1, and as positive if it is 0.
fn centred(value: i32, bits: u32, tie: i32) -> i32 {
    let offset = (1 << (bits - 1)) - 1 + tie;
    ((value + offset) & ((1 << bits) - 1)) - offset
}
