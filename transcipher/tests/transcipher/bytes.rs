//! Tables on the bytes of a converted file.

use oprf_transcipher::internal::Toolkit;
use oprf_transcipher::{Encoding, FileInfo, FileKind};

use crate::failure::{Noise, switch_variance, variance};
use crate::formats::{CONVERTED, digest};
use crate::*;

fn converted(plain: &[u8]) -> Vec<u8> {
    convert(&LWR_KEY, &encrypt(&LWR, plain), Cipher::Lwr.default_layout())
}

fn noise(file: &[u8], plain: &[u8]) -> f64 {
    let values: Vec<_> = Values::read(file).unwrap().map(Result::unwrap).collect();
    variance(&LWR, &values, &Vec::from_iter(plain.iter().flat_map(|x| [x >> 4, x & 15])))
}

#[test]
fn every_byte_maps_right_and_the_noise_leaves_128_bits() {
    let (plain, table) = (Vec::from_iter(0..=255), scramble());
    let mapped = apply(&TABLES, &converted(&plain), &table);
    assert_eq!(decrypt(&LWR, &mapped), table);

    // The benchmark has more samples, the noisiest byte, and FiLIP's inputs.
    let switch = switch_variance(&LWR, Toolkit::of(&TABLES), 2, 2000);
    let output = noise(&mapped, &table);
    let failure = 2.0 * Noise::packed(output, 2).plus(switch).tail(1.0 / 32.0);
    let (switch, output) = (switch.log2() / 2.0, output.log2() / 2.0);
    assert!(failure.log2() < -128.0, "2^{} from 2^{switch} and 2^{output}", failure.log2());
}

#[test]
fn noise_does_not_build_up_from_table_to_table() {
    let (mut plain, table) = (random_bytes(8), scramble());
    let (mut file, mut noises) = (converted(&plain), Vec::new());
    for _ in 0..12 {
        file = apply(&TABLES, &file, &table);
        plain.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
        noises.push(noise(&file, &plain));
    }
    let late = (noises[6..].iter().sum::<f64>() / 6.0).log2() / 2.0;
    assert!(late < -10.3, "the noise is 2^{late}");
}

#[test]
fn stored_empty_and_top_only_files_map_too() {
    let table = scramble();
    let mapped = apply(&TABLES, CONVERTED, &table);
    assert_eq!(decrypt(&LWR, &mapped), [table[usize::from(b'D')]]);
    assert_eq!(FileInfo::verify(&mapped[..]).unwrap().kind(), FileKind::Converted);
    assert_eq!(decrypt(&LWR, &apply(&TABLES, &converted(b""), &table)), b"");

    let tops = convert(&LWR_KEY, &encrypt(&LWR, &[0x9c]), Layout::new(Encoding::NIBBLE).top_only());
    assert_eq!(decrypt(&LWR, &apply(&TABLES, &tops, &table)), [table[0x90]]);
}

#[test]
fn the_table_key_keeps_its_bytes() {
    assert_eq!(
        (TABLE_FILE.len(), &*digest(&TABLE_FILE)),
        (98_254_176, "34657a28735c087aa6e8e0638bd70fbc")
    );
}

/// The expected figures are erfc(13.2/√2), and e^-x for a sum of two products, which is Laplace's.
#[test]
fn tails_match_the_closed_forms() {
    assert!((Noise::gaussian(1.0).tail(13.2).log2() + 129.75).abs() < 0.1);
    let laplace = Noise { gaussian: 0.0, products: vec![1.0, 1.0] };
    assert!((laplace.tail(100.0).ln() + 100.0).abs() < 0.2);
}
