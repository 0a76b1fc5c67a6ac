//! The constants of FIPS 180-4.

pub(super) const INITIAL: [u32; 8] = root_fractions(2);
pub(super) static ROUND_CONSTANTS: [u32; 64] = root_fractions(3);

/// 32 bits of the fraction of this root of each of the first primes.
const fn root_fractions<const N: usize>(degree: u32) -> [u32; N] {
    let (mut fractions, mut found, mut number) = ([0; N], 0, 2_u128);
    while found < N {
        let mut divisor = 2;
        while !number.is_multiple_of(divisor) {
            divisor += 1;
        }
        if divisor == number {
            let (mut root, mut bit) = (0_u128, 1 << 36);
            while bit > 0 {
                if (root | bit).pow(degree) <= number << (32 * degree) {
                    root |= bit;
                }
                bit /= 2;
            }
            fractions[found] = root as u32;
            found += 1;
        }
        number += 1;
    }
    fractions
}
