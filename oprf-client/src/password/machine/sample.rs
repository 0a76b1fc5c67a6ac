//! How long an inner hash takes on this machine, found from its costs without running it.
//!
//! A *sample* is the same hash with its costs cut to about a millisecond. That is short enough for
//! one of a few runs to go uninterrupted, so load hardly moves the fastest. The costs give the rest.

use std::time::{Duration, Instant};

use crate::password::Error;
use crate::password::inner::InnerHash;

const RUNS: usize = 5;
/// A hash that fills memory runs slower than its sample, which fits in a cache.
const OUT_OF_CACHE: f64 = 2.0;

/// How a cost bears on the work, and the most of it that a sample has.
enum Growth {
    Linear(u32),
    Exponential(u32),
    None,
}

/// A number in proportion to the time, among hashes of one name.
pub(super) fn work(inner: &InnerHash) -> f64 {
    let factor = |(growth, cost): (Growth, u32)| match growth {
        Growth::Linear(_) => f64::from(cost),
        Growth::Exponential(_) => f64::from(cost).exp2(),
        Growth::None => 1.0,
    };
    costs(inner).map(factor).product()
}

/// The time of this hash on a password of this length. It blocks for some milliseconds.
pub(super) fn estimate(inner: &InnerHash, password_len: usize) -> Result<Duration, Error> {
    let sample = sample(inner)?;
    let password = vec![b'x'; password_len];
    let mut fastest = Duration::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        std::hint::black_box(sample.digest(&password)?);
        fastest = fastest.min(start.elapsed());
    }
    let fills_memory = has_cost(inner, "m") || has_cost(inner, "log2_n");
    let slowdown = if fills_memory { OUT_OF_CACHE } else { 1.0 };
    Ok(fastest.mul_f64(slowdown * work(inner) / work(&sample)))
}

fn sample(inner: &InnerHash) -> Result<InnerHash, Error> {
    let cut = |(growth, cost): (Growth, u32)| match growth {
        Growth::Linear(most) | Growth::Exponential(most) => cost.min(most),
        Growth::None => cost,
    };
    let costs: Vec<_> = costs(inner).map(cut).collect();
    Ok(InnerHash::new(inner.scheme, &costs, &inner.salt, inner.digest_len)?)
}

fn costs(inner: &InnerHash) -> impl Iterator<Item = (Growth, u32)> {
    let growth = |name: &&str| match *name {
        "cost" => Growth::Exponential(4),
        "log2_rounds" => Growth::Exponential(12),
        "log2_n" => Growth::Exponential(9),
        "rounds" => Growth::Linear(2000),
        // The least memory that any number of lanes can share.
        "m" => Growth::Linear(2040),
        "t" => Growth::Linear(1),
        "r" => Growth::Linear(8),
        // scrypt's `p` repeats the work, while Argon2's only divides it.
        "p" if has_cost(inner, "log2_n") => Growth::Linear(1),
        _ => Growth::None,
    };
    inner.scheme.cost_names.iter().map(growth).zip(inner.cost_list().iter().copied())
}

fn has_cost(inner: &InnerHash, name: &str) -> bool {
    inner.scheme.cost_names.contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::password::ExistingHash;

    #[test]
    fn every_format_has_a_small_sample_in_which_each_cost_counts() {
        let fixtures = include_str!("../../../fixtures/records-foreign.json");
        let fixtures: serde_json::Value = serde_json::from_str(fixtures).unwrap();
        let cases = fixtures.as_object().unwrap().values().filter_map(|list| list.as_array());
        let hashes = cases.flatten().filter_map(|case| case["hash"].as_str()?.parse().ok());
        let hashes: Vec<ExistingHash> = hashes.collect();
        assert!(hashes.len() > 50);
        for ExistingHash { inner, .. } in &hashes {
            assert!(work(&sample(inner).unwrap()) <= work(inner).min(4096.0), "{inner:?}");
            for (name, (growth, _)) in inner.scheme.cost_names.iter().zip(costs(inner)) {
                assert!(!matches!(growth, Growth::None) || ["", "p"].contains(name), "{name}");
            }
        }
    }
}
