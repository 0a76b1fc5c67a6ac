//! The other techniques of MOSFHET: time, noise and failure probability for each input.
//!
//! A failure is a wrong box in a rotation, or an output that decrypts wrongly.

use oprf_transcipher::internal::{
    GaloisKey, GlweParams, LweSample, Rotate, SelectMethod, Switch, Toolkit, small_key,
};
use oprf_transcipher::{Addends, Cipher, Ciphertext, Encoding, Error, Prf, Variant};
use rand::RngExt;

use crate::bytes::{Keys, MARGIN, bits, nibbles};
use crate::failure::{Noise, mean_square, switch_variance, variance};
use crate::full_domain::{by_public_mux, by_tensor};
use crate::seeded::{Generator, LEN, SeededKey, switched_phase};
use crate::tree::tree;
use crate::{best_of, bootstrap_key, race};

const GLWE: GlweParams = GlweParams::BOOTSTRAP;

/// The variance of a bootstrap key's switch, by the formulas that a unit test checks.
fn bootstrap_switch(stride: f64) -> f64 {
    ((4.37 * stride).powi(2) + 4.04) / 4096.0_f64.powi(2)
}

/// The keys of an LWR client, and the variances of the noise in front of its rotations.
struct Bench {
    keys: Keys,
    /// Of a transciphered value.
    input: f64,
    /// Of the table key's switch, at the strides 1 and 2.
    fine: f64,
    coarse: f64,
}

impl Bench {
    fn new() -> Result<Self, Error> {
        let (keys, plain) = (Keys::new(Cipher::Lwr)?, [0x5a; 64]);
        let input = variance(&keys.secret, &keys.nibbles(&plain)?, &nibbles(&plain));
        let [fine, coarse] = [1, 2]
            .map(|stride| switch_variance(&keys.secret, Toolkit::of(&keys.tables), stride, 4096));
        Ok(Self { keys, input, fine, coarse })
    }

    /// The chance that a rotation misreads a transciphered value.
    fn misread(&self, switch: f64, margin: f64) -> f64 {
        Noise::gaussian(switch + self.input).tail(margin)
    }

    /// Random padded values, encrypted and plain.
    fn padded(&self, bits: u8, count: usize) -> Result<(Vec<Ciphertext>, Vec<u8>), Error> {
        let (prf, input) = (Prf::new(Variant::Padded, Encoding::new(bits, 1)?)?, random_bytes(16));
        let plain = self.keys.secret.evaluate(prf, &input, count)?.to_vec();
        Ok((self.keys.evaluation.evaluate(prf, &input, count, None)?, plain))
    }

    fn variance(&self, values: &[Ciphertext], expected: &[u8]) -> f64 {
        variance(&self.keys.secret, values, expected)
    }
}

fn report(name: &str, seconds: f64, count: usize, variance: f64, failure: f64) {
    let (ms, noise) = (1e3 * seconds / count as f64, bits(variance));
    let failure = match failure.log2() {
        ..-400.0 => "below 2^-400".to_owned(),
        log => format!("2^{log:.0}"),
    };
    println!("{name}: {ms:.2} ms, noise 2^{noise:.1}, failure {failure}");
}

fn random_bytes(len: usize) -> Vec<u8> {
    (0..len).map(|_| rand::rng().random()).collect()
}

/// Tables on 16 bits, the tree on every byte, and the product of every pair of nibbles.
pub(crate) fn wide() -> Result<(), Error> {
    let bench = Bench::new()?;
    let Keys { secret, tables: key, .. } = &bench.keys;

    let plain = [&[0, 0, 255, 255, 128, 0, 127, 255], &random_bytes(120)[..]].concat();
    let (inputs, entries) = (bench.keys.nibbles(&plain)?, nibbles(&random_bytes(1 << 17)));
    let (inputs, tables) =
        (Vec::from_iter(inputs.chunks(4)), Vec::from_iter(entries.chunks(1 << 16)));
    let (outputs, seconds) = best_of(2, || key.look_up(&inputs, &tables));
    let numbers = plain.as_chunks().0.iter().map(|&pair| usize::from(u16::from_be_bytes(pair)));
    let expected: Vec<_> = numbers.flat_map(|x| tables.iter().map(move |table| table[x])).collect();
    let noise = bench.variance(&outputs?.concat(), &expected);
    let failure =
        4.0 * (bench.misread(bench.coarse, MARGIN) + Noise::packed(noise, 4).tail(MARGIN));
    report("16 bits to 16", seconds, inputs.len(), noise, failure);

    let (every, table): (_, [u8; 256]) = (Vec::from_iter(0..=255), rand::rng().random());
    let (inputs, bootstrap) = (bench.keys.nibbles(&every)?, bootstrap_key(secret, Addends::Two)?);
    let (outputs, seconds) = best_of(1, || {
        let batches = inputs.chunks(64);
        Vec::from_iter(
            batches.flat_map(|batch| tree(Toolkit::of(key).with(&bootstrap), batch, &table)),
        )
    });
    let failure = 2.0 * bench.misread(bootstrap_switch(1.0), MARGIN / 2.0);
    report("tree", seconds, 256, bench.variance(&outputs, &nibbles(&table)), failure);

    let pairs = inputs.as_chunks().0.iter().cloned();
    let (left, right): (Vec<_>, Vec<_>) = pairs.map(|[high, low]| (high, low)).unzip();
    let expected: Vec<_> = every.iter().map(|x| (x >> 4) * (x & 15) % 16).collect();
    let (products, seconds) = best_of(1, || key.multiply(&left, &right));
    let failure = |noise: f64| {
        let output = Noise { gaussian: 0.0, products: vec![noise / 2.0; 2] };
        2.0 * bench.misread(bench.fine, MARGIN / 2.0) + output.tail(MARGIN)
    };
    let noise = bench.variance(&products?, &expected);
    report("product", seconds, 256, noise, failure(noise));

    let ((left, x), (right, y)) = (bench.padded(4, 64)?, bench.padded(4, 64)?);
    let expected: Vec<_> = x.iter().zip(y).map(|(x, y)| x * y % 16).collect();
    let (products, seconds) = best_of(2, || key.multiply(&left, &right));
    let noise = bench.variance(&products?, &expected);
    report("product of padded values", seconds, 64, noise, failure(noise));
    Ok(())
}

/// Each method of `select`, on transciphered entries.
pub(crate) fn encrypted() -> Result<(), Error> {
    let bench = Bench::new()?;
    let (toolkit, plain) = (Toolkit::of(&bench.keys.tables), random_bytes(32 * 8));
    let (entries, plain) = (bench.keys.nibbles(&plain)?, nibbles(&plain));
    let (tables, plain) = (Vec::from_iter(entries.chunks(16)).repeat(4), plain.repeat(4));
    for (count, batch) in [(1, 16), (4, 8), (128, 4)] {
        let (indices, at) = bench.padded(4, batch)?;
        let row = |&x: &u8| plain.chunks(16).take(count).map(move |table| table[usize::from(x)]);
        let expected: Vec<_> = at.iter().flat_map(row).collect();
        let methods = [SelectMethod::Each, SelectMethod::FullGgsw, SelectMethod::Unfolded];
        let results =
            race(2, &methods, |&method| toolkit.select(method, &indices, &tables[..count]));
        for (method, (outputs, seconds)) in methods.iter().zip(results) {
            let noise = bench.variance(&outputs.concat(), &expected);
            let outputs = count as f64 * Noise::gaussian(noise).tail(MARGIN);
            let failure = bench.misread(bench.fine, MARGIN / 2.0) + outputs;
            report(
                &format!("{count} encrypted tables, {method:?}"),
                seconds,
                batch,
                noise,
                failure,
            );
        }
    }
    Ok(())
}

/// The many-LUT bootstrap on the kernel and by automorphisms, and the conversion to the ring.
pub(crate) fn parts() -> Result<(), Error> {
    let bench = Bench::new()?;
    let (toolkit, galois) = (Toolkit::of(&bench.keys.tables), GaloisKey::new(&bench.keys.secret));
    println!("key for automorphisms: {} bytes", galois.stored_len());
    let label =
        |glwe: &[u64], index, encoding| GLWE.extract(glwe, index).labelled(encoding, toolkit.id);

    let ((inputs, at), plain) = (bench.padded(3, 64)?, nibbles(&random_bytes(8)));
    let words =
        |table: &[u8]| table.iter().map(|&x| u64::from(x) * Encoding::NIBBLE.unit()).collect();
    let tables: Vec<_> = plain.chunks(8).map(words).collect();
    let expected: Vec<_> =
        at.iter().flat_map(|&x| [x, 8 + x].map(|x| plain[usize::from(x)])).collect();
    let samples = toolkit.bootstrapper.in_boxes(&inputs);
    let entrants: [(&str, &dyn Rotate); 2] =
        [("two tables", &toolkit.bootstrapper.rotation), ("the same by automorphisms", &galois)];
    let results =
        race(3, &entrants, |(_, key)| toolkit.bootstrapper.many_tables(*key, &samples, &tables));
    for ((name, _), (rotated, seconds)) in entrants.iter().zip(results) {
        let outputs = rotated.chunks(GLWE.glwe_len());
        let outputs =
            outputs.flat_map(|glwe| [0, 1].map(|index| label(glwe, index, Encoding::NIBBLE)));
        let noise = bench.variance(&Vec::from_iter(outputs), &expected);
        report(name, seconds, 64, noise, bench.misread(bench.coarse, MARGIN));
    }

    // A further coefficient holds 0, and shows the conversion's own noise.
    let (glwes, seconds) = best_of(5, || toolkit.ring_keys.to_ring(&samples));
    let coefficients = |index, offset: u64| {
        let outputs =
            glwes.chunks(GLWE.glwe_len()).map(|glwe| GLWE.extract(glwe, index).plus(offset));
        Vec::from_iter(outputs.map(|sample| sample.labelled(inputs[0].encoding(), toolkit.id)))
    };
    bench.variance(&coefficients(0, (inputs[0].encoding().unit() / 2).wrapping_neg()), &at);
    let noise = bench.variance(&coefficients(2, 0), &[0; 64]);
    report("LWE to RLWE", seconds, 64, noise, Noise::gaussian(noise + bench.input).tail(MARGIN));
    Ok(())
}

/// A table on a nibble without padding, in four ways.
pub(crate) fn full_domain() -> Result<(), Error> {
    let bench = Bench::new()?;
    let (key, bootstrap) = (&bench.keys.tables, bootstrap_key(&bench.keys.secret, Addends::Two)?);
    let toolkit = Toolkit::of(key).with(&bootstrap);
    let (plain, table) = (Vec::from_iter((0..32).map(|x| x % 16 * 17)), nibbles(&random_bytes(8)));
    let inputs = bench.keys.nibbles(&plain)?;
    let expected: Vec<_> = nibbles(&plain).iter().map(|&x| table[usize::from(x)]).collect();

    let [fine, coarse] = [1.0, 2.0].map(bootstrap_switch);
    let gaussian = |noise| Noise::gaussian(noise).tail(MARGIN / 2.0);
    type Way<'a> =
        (&'a str, &'a dyn Fn() -> Result<Vec<Ciphertext>, Error>, &'a dyn Fn(f64) -> f64);
    let ways: [Way<'_>; 4] = [
        ("chained", &|| Ok(bootstrap.apply(&inputs, &[&table])?.concat()), &|noise| {
            bench.misread(fine, MARGIN / 2.0) + gaussian(noise)
        }),
        ("by tensor product", &|| Ok(by_tensor(toolkit, &inputs, &table)), &|noise| {
            let output = Noise { gaussian: 0.0, products: vec![noise / 2.0; 2] };
            bench.misread(coarse, MARGIN) + output.tail(MARGIN / 2.0)
        }),
        ("by public multiplexer", &|| Ok(by_public_mux(toolkit, &inputs, &table)), &|noise| {
            bench.misread(fine, MARGIN) + gaussian(noise)
        }),
        (
            "by circuit bootstrap",
            &|| Ok(key.look_up(&Vec::from_iter(inputs.chunks(1)), &[&table])?.concat()),
            &|noise| bench.misread(bench.coarse, MARGIN) + Noise::packed(noise, 1).tail(MARGIN),
        ),
    ];
    for ((name, _, failure), (outputs, seconds)) in ways.iter().zip(race(4, &ways, |way| way.1())) {
        let noise = bench.variance(&outputs?, &expected);
        report(name, seconds, inputs.len(), noise, failure(noise));
    }
    Ok(())
}

/// The table key's key switch, with its masks in memory or expanded as it goes.
pub(crate) fn seeded() -> Result<(), Error> {
    let (keys, plain) = (Keys::new(Cipher::Lwr)?, random_bytes(32));
    let (large, small) = (keys.secret.tfhe_key(), small_key(&keys.secret));
    let samples =
        Vec::from_iter(keys.nibbles(&plain)?.iter().map(|x| LweSample(x.as_words().into())));
    let [chacha, xoshiro] = [Generator::ChaCha20, Generator::Xoshiro]
        .map(|masks| SeededKey::new(masks, &large, &small));
    let expanded = chacha.expanded();
    println!("masks in memory: {} bytes", expanded.memory());

    type Way<'a> = (&'a str, &'a dyn Fn(&[i8]) -> Vec<u32>);
    let ways: [Way<'_>; 3] = [
        ("in memory", &|digits| expanded.multiply(digits)),
        ("ChaCha20", &|digits| chacha.multiply(digits)),
        ("xoshiro", &|digits| xoshiro.multiply(digits)),
    ];
    for count in [1, 64] {
        let digits = Switch::TABLES.digits(&samples[..count]);
        for ((name, _), (products, seconds)) in
            ways.iter().zip(race(9, &ways, |way| way.1(&digits)))
        {
            let outputs = products.chunks(LEN).zip(&samples).zip(nibbles(&plain));
            let noise = mean_square(outputs.map(|((product, sample), value)| {
                let phase = switched_phase(product, sample.0[Ciphertext::DIMENSION], &small);
                let error = phase.wrapping_sub(u64::from(value) * Encoding::NIBBLE.unit());
                assert_eq!(error.wrapping_add(1 << 59) >> 60, 0, "a key switch is wrong");
                error
            }));
            let failure = Noise::gaussian(noise).tail(MARGIN);
            report(&format!("{name}, batch of {count}"), seconds, count, noise, failure);
        }
    }
    Ok(())
}
