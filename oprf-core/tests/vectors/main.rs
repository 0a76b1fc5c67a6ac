//! The PRF against its test vectors, at every intermediate value.

use oprf_core::prf::{self, Field, INPUT_BITS, TagKey};
use oprf_kernel::bits;

fn digits(values: &[u8]) -> String {
    values.iter().map(u8::to_string).collect()
}

#[test]
fn division_by_three_is_exact() {
    for n in (-70_000..70_000_i64).chain((1..9).flat_map(|gap| [(1 << 30) - gap, gap - (1 << 30)]))
    {
        assert_eq!((prf::third(n), prf::mod3(n).into()), (n.div_euclid(3), n.rem_euclid(3)));
    }
}

#[test]
fn every_value_matches() {
    let cases: Vec<serde_json::Value> = serde_json::from_str(include_str!("prf-v1.json")).unwrap();
    assert_eq!(cases.len(), 5);
    for case in cases {
        let bytes = |name: &str| hex::decode(case[name].as_str().unwrap()).unwrap();
        let (seed, tag, input) = (bytes("seed").try_into().unwrap(), bytes("tag"), bytes("input"));
        let (tag, input) = (Field::new("tag", &tag).unwrap(), Field::new("input", &input).unwrap());

        let encoded = prf::encode(tag, input);
        let mut x = [0; INPUT_BITS / 8];
        bits::pack(encoded[..INPUT_BITS].iter().map(|&bit| bit.into()), 1, &mut x);
        assert_eq!(hex::encode(x), case["x"]);
        assert_eq!(digits(encoded.as_slice()), case["y"]);
        let hidden = TagKey::derive(&seed, tag).hidden_layer(&encoded);
        assert_eq!(digits(hidden.as_slice()), case["w"]);
        assert_eq!(digits(prf::compress(&hidden).as_slice()), case["z"]);
        assert_eq!(hex::encode(prf::evaluate(&seed, tag, input)), case["output"]);
    }
}
