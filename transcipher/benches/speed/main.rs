//! Checked timings on one thread, each against tfhe in the same run.
//!
//! `cargo bench -p oprf-transcipher [-- SECTION...]`. It fails if a target is missed.

mod bytes;
mod failure;
mod full_domain;
mod seeded;
mod techniques;
#[path = "../../src/tests/tfhe_reference.rs"]
mod tfhe_reference;
mod tfhe_rotations;
mod tfhe_routes;
mod tree;

use std::time::Instant;

use oprf_core::tfhe::parameters;
use oprf_transcipher::internal::{GgswList, GlweParams, Rotate, RotationKey, Switched, indicators};
use oprf_transcipher::{
    Addends, BootstrapKey, Cipher, Ciphertext, Encoding, Error, EvaluationKey, Layout, Prf,
    SecretKey, Values, Variant,
};
use rand::RngExt;

use crate::tfhe_reference::TfheRotation;

const ADDENDS: [Addends; 3] = [Addends::One, Addends::Two, Addends::Three];

type Section = fn() -> Result<(), Error>;

fn main() -> Result<(), Error> {
    let sections: [(&str, Section); 12] = [
        ("lwr", lwr),
        ("filip", filip),
        ("tables", tables),
        ("addends", addends),
        ("bytes", bytes::speed),
        ("noise", bytes::noise),
        ("wide-noise", bytes::wide_noise),
        ("wide", techniques::wide),
        ("encrypted", techniques::encrypted),
        ("parts", techniques::parts),
        ("full-domain", techniques::full_domain),
        ("seeded", techniques::seeded),
    ];
    let (flags, chosen): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    for word in &chosen {
        assert!(sections.iter().any(|(name, _)| name == word), "there is no section {word}");
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("one thread");
    for (name, section) in sections {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            println!("== {name}");
            pool.install(section)?;
        }
    }
    Ok(())
}

fn lwr() -> Result<(), Error> {
    enum Outputs {
        Rotated(Vec<u64>),
        Values(Result<Vec<Ciphertext>, Error>),
    }

    let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
    let key = evaluation_key(&secret)?;
    plain_speed(&secret)?;
    let bootstrap = bootstrap_key(&secret, Addends::One)?;

    // tfhe does only the PRF's blind rotation, by a key as long as the LWR secret, and no hashing.
    let trial = Trial::new(GlweParams::LWR, 456, 64);
    let reference = TfheRotation(trial.list(Addends::One).to_tfhe_key());
    let prf = |variant, bits, padding| Prf::new(variant, Encoding::new(bits, padding)?);
    let entrants = [
        ("floor, on tfhe", prf(Variant::Floor, 5, 0)?, trial.inputs.len()),
        ("floor", prf(Variant::Floor, 5, 0)?, 256),
        ("floor", prf(Variant::Floor, 4, 0)?, 256),
        ("nearest", prf(Variant::Nearest, 4, 0)?, 256),
        ("padded", prf(Variant::Padded, 6, 1)?, 256),
        ("depth 2", prf(Variant::DepthTwo, 4, 1)?, 64),
    ];
    let results = race(4, &entrants, |&(name, prf, count)| match name {
        "floor, on tfhe" => Outputs::Rotated(trial.run(&reference)),
        _ => Outputs::Values(key.evaluate(prf, b"input", count, Some(&bootstrap))),
    });

    let mut speeds = Vec::new();
    for ((name, prf, count), (outputs, seconds)) in entrants.into_iter().zip(results) {
        let noise = match outputs {
            Outputs::Rotated(rotated) => trial.check(&rotated),
            Outputs::Values(values) => {
                check(&secret, &values?, &secret.evaluate(prf, b"input", count)?)
            }
        };
        let (bits, each) = (prf.encoding().bits(), seconds / count as f64);
        let (ms, speed) = (1e3 * each, f64::from(bits) / each);
        println!("{name}: {bits} bits in {ms:.2} ms, {speed:.0} bits/s, noise 2^{noise:.1}");
        speeds.push(speed);
    }
    println!("lanes / tfhe: {:.2} (target: at least 3)", speeds[1] / speeds[0]);
    assert!(speeds[1] >= 3.0 * speeds[0], "the depth-1 PRF misses its target");
    Ok(())
}

fn filip() -> Result<(), Error> {
    let secret = SecretKey::new(Cipher::Filip, &mut rand::rng());
    let key = evaluation_key(&secret)?;
    plain_speed(&secret)?;

    // The blind rotation alone of tfhe's PARAM_MESSAGE_1_CARRY_1, its set for 2 bits. Its output is
    // as precise as FiLIP's, and tfhe's sets for more bits are slower.
    let trial = Trial::new(GlweParams::LWR, 879, 32);
    let reference = TfheRotation(trial.list(Addends::One).to_tfhe_key());
    let (rotated, seconds) = best_of(5, || trial.run(&reference));
    let bootstrap = seconds / 32.0;
    println!("one tfhe bootstrap: {:.2} ms, noise 2^{:.1}", 1e3 * bootstrap, trial.check(&rotated));

    let (plain, mut upload) = (rand::rng().random::<[u8; 64]>(), Vec::new());
    secret.encrypt(&plain[..], &mut upload, &mut rand::rng())?;
    for bits in 2..=8 {
        let layout = Layout::new(Encoding::new(bits, 0)?).top_only();
        let (converted, seconds) = best_of(2, || {
            let mut converted = Vec::new();
            key.convert(&upload[..], &mut converted, layout).map(|()| converted)
        });
        let values = Values::read(&converted?[..])?.collect::<Result<Vec<_>, _>>()?;
        let noise = check(&secret, &values, &plain.map(|byte| byte >> (8 - bits)));
        let each = seconds / (plain.len() * usize::from(bits)) as f64;
        let (ms, ratio) = (1e3 * each, each / bootstrap);
        print!("p = 2^{bits}: {ms:.2} ms a bit, noise 2^{noise:.1}, ");
        println!("{ratio:.2} bootstraps (target: below 0.5)");
        assert!(ratio < 0.5, "FiLIP misses its target");
    }
    Ok(())
}

fn tables() -> Result<(), Error> {
    let secret = SecretKey::new(Cipher::Lwr, &mut rand::rng());
    let key = evaluation_key(&secret)?;
    // Large jumps add the most noise.
    let table: Vec<u8> = (0..16).map(|x| 15 * (x % 2)).collect();
    let mut keys = Vec::new();
    for addends in ADDENDS {
        keys.push((addends, bootstrap_key(&secret, addends)?));
    }
    for (padding, count) in [(1, 1), (1, 8), (0, 1)] {
        let prf = Prf::new(Variant::Padded, Encoding::new(4, padding)?)?;
        let (inputs, tables) = (key.evaluate(prf, b"input", 64, None)?, vec![&table[..]; count]);
        let plain = secret.evaluate(prf, b"input", 64)?;
        let expected: Vec<_> =
            plain.iter().flat_map(|&x| vec![table[usize::from(x)]; count]).collect();
        let results = race(3, &keys, |(_, key)| key.apply(&inputs, &tables));
        for ((addends, _), (outputs, seconds)) in keys.iter().zip(results) {
            let (ms, noise) = (1e3 * seconds / 64.0, check(&secret, &outputs?.concat(), &expected));
            println!(
                "padding {padding}, {count} tables, {addends:?}: {ms:.2} ms, noise 2^{noise:.1}"
            );
        }
    }
    Ok(())
}

/// The two batches of blind rotations in one evaluation of the OPRF.
fn addends() -> Result<(), Error> {
    let parameters::Shape { rank, degree, .. } = parameters::ACCUMULATOR;
    let mut totals = [0.0; 3];
    for (name, gadget, input, count) in [
        ("mod 2", parameters::MOD2_GADGET, parameters::INPUT, 256),
        ("mod 3", parameters::MOD3_GADGET, parameters::SWITCHED, 81),
    ] {
        let params = GlweParams { rank, degree, levels: gadget.levels, base_log: gadget.base_bits };
        let trial = Trial::new(params, input.dimension(), count);
        let keys = ADDENDS.map(|addends| {
            let list = trial.list(addends);
            (addends, list.stored_len(), RotationKey::new(&list, addends))
        });
        let results = race(7, &keys, |(_, _, key)| trial.run(key));
        for (index, (rotated, seconds)) in results.into_iter().enumerate() {
            let (addends, stored, key) = &keys[index];
            let (stored, loaded) = (*stored as f64 / 1e6, key.memory() as f64 / 1e6);
            print!("{name}, {addends:?}: {seconds:.3} s, noise 2^{:.1}, ", trial.check(&rotated));
            println!("key {stored:.1} MB, {loaded:.0} MB loaded");
            totals[index] += seconds;
        }
    }
    for (addends, total) in ADDENDS.into_iter().zip(totals) {
        println!("both, {addends:?}: {total:.3} s, {:.2} times One", total / totals[0]);
    }
    Ok(())
}

/// A batch of blind rotations by random ciphertexts.
struct Trial {
    params: GlweParams,
    secret: SecretKey,
    key: Vec<u8>,
    inputs: Vec<Switched>,
}

impl Trial {
    fn new(params: GlweParams, dimension: usize, count: usize) -> Self {
        let mut rng = rand::rng();
        let key = (0..dimension).map(|_| rng.random_range(0..2)).collect();
        let mut entry = || rng.random_range(0..2 * params.degree as u16);
        let input = |_| Switched { mask: (0..dimension).map(|_| entry()).collect(), body: entry() };
        let inputs = (0..count).map(input).collect();
        Self { params, secret: SecretKey::new(Cipher::Lwr, &mut rng), key, inputs }
    }

    fn list(&self, addends: Addends) -> GgswList {
        GgswList::encrypt(self.params, &self.secret, &indicators(addends, &self.key), addends as u8)
    }

    fn entry(phase: usize) -> u64 {
        (2 * phase as u64 + 1) << 52
    }

    fn run(&self, key: &dyn Rotate) -> Vec<u64> {
        key.rotate(&self.params.trivial(Self::entry), &self.inputs)
    }

    /// Checks what `run` gave, and gives its noise.
    fn check(&self, rotated: &[u64]) -> f64 {
        let (degree, entry, tfhe_key) = (self.params.degree, Self::entry, self.secret.tfhe_key());
        let errors =
            rotated.chunks(self.params.glwe_len()).zip(&self.inputs).map(|(glwe, input)| {
                let products = input.mask.iter().zip(&self.key).map(|(a, &bit)| a * u16::from(bit));
                let phase =
                    usize::from(products.fold(input.body, u16::wrapping_sub)) % (2 * degree);
                let expected = if phase < degree {
                    entry(phase)
                } else {
                    entry(phase - degree).wrapping_neg()
                };
                let error = failure::phase(&self.params.extract(glwe, 0).0, &tfhe_key)
                    .wrapping_sub(expected);
                assert!((error as i64).unsigned_abs() < 1 << 53, "a rotation is wrong");
                error
            });
        bytes::bits(failure::mean_square(errors))
    }
}

fn evaluation_key(secret: &SecretKey) -> Result<EvaluationKey, Error> {
    let (mut file, start) = (Vec::new(), Instant::now());
    secret.write_evaluation_key(&mut file)?;
    let made = start.elapsed().as_secs_f64();
    let (key, loaded) = best_of(1, || EvaluationKey::read(&file[..]));
    println!("evaluation key: {} bytes, made in {made:.2} s, loaded in {loaded:.2} s", file.len());
    key
}

fn bootstrap_key(secret: &SecretKey, addends: Addends) -> Result<BootstrapKey, Error> {
    let mut file = Vec::new();
    secret.write_bootstrap_key(addends, &mut file)?;
    println!("bootstrap key, {addends:?}: {} bytes", file.len());
    BootstrapKey::read(&file[..])
}

fn plain_speed(secret: &SecretKey) -> Result<(), Error> {
    let plain = vec![0; 100_000];
    let (done, seconds) =
        best_of(3, || secret.encrypt(&plain[..], std::io::sink(), &mut rand::rng()));
    println!("encryption in the clear: {:.0} kB/s", 100.0 / seconds);
    done
}

/// Checks that `values` decrypt to `expected`, and gives their noise.
fn check(secret: &SecretKey, values: &[Ciphertext], expected: &[u8]) -> f64 {
    bytes::bits(failure::variance(secret, values, expected))
}

/// For each entrant, the result of `work` and its shortest time in seconds. They take turns, so
/// that a slow spell of the machine favours none.
fn race<E, T>(rounds: usize, entrants: &[E], work: impl Fn(&E) -> T) -> Vec<(T, f64)> {
    let timed = |entrant| {
        let start = Instant::now();
        (work(entrant), start.elapsed().as_secs_f64())
    };
    let mut results: Vec<_> = entrants.iter().map(timed).collect();
    for _ in 1..rounds {
        for (entrant, best) in entrants.iter().zip(&mut results) {
            let (result, seconds) = timed(entrant);
            *best = (result, seconds.min(best.1));
        }
    }
    results
}

fn best_of<T>(rounds: usize, work: impl Fn() -> T) -> (T, f64) {
    race(rounds, &[()], |()| work()).remove(0)
}
