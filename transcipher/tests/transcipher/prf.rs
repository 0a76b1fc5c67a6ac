//! Encrypted randomness. The unit tests cover the edges of the rounding intervals.

use oprf_transcipher::{Encoding, Prf, Variant};

use crate::*;

fn prf(variant: Variant, bits: u8, padding: u8) -> Prf {
    Prf::new(variant, Encoding::new(bits, padding).unwrap()).unwrap()
}

#[test]
fn every_variant_decrypts_to_its_plain_values() {
    for prf in [
        prf(Variant::Floor, 5, 0),
        prf(Variant::Nearest, 4, 0),
        prf(Variant::Padded, 4, 1),
        prf(Variant::DepthTwo, 4, 1),
    ] {
        let plain = LWR.evaluate(prf, b"round 1", 13).unwrap();
        let encrypted = LWR_KEY.evaluate(prf, b"round 1", 13, Some(&BOOTSTRAP)).unwrap();
        assert!(encrypted.iter().all(|value| value.encoding() == prf.encoding()));
        let found = encrypted.iter().map(|value| LWR.decrypt_value(value).unwrap());
        assert!(found.eq(plain.iter().map(|&value| value.into())), "{prf:?}");
    }
    assert_eq!(LWR_KEY.evaluate(prf(Variant::Floor, 5, 0), b"", 0, None).unwrap(), []);
}

#[test]
fn values_are_uniform_and_depend_on_key_and_input() {
    let prf = prf(Variant::Floor, 5, 0);
    let values = LWR.evaluate(prf, b"a", Prf::MAX_VALUES).unwrap();
    let count = |value| values.iter().filter(|&&found| found == value).count() as f64;
    let chi_squared: f64 = (0..32).map(|value| (count(value) - 512.0).powi(2) / 512.0).sum();
    // The 0.1% and 99.9% points for 31 degrees of freedom.
    assert!((12.2..61.1).contains(&chi_squared), "{chi_squared}");

    assert_eq!(LWR.evaluate(prf, b"a", 40).unwrap()[..], values[..40]);
    assert_ne!(LWR.evaluate(prf, b"b", 40).unwrap()[..], values[..40]);
    assert_ne!(STRANGER.evaluate(prf, b"a", 40).unwrap()[..], values[..40]);
}
