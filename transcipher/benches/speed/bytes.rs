//! A table on whole bytes: its speed against other routes, and its failure probability.

use oprf_transcipher::internal::{Toolkit, tree};
use oprf_transcipher::{
    Addends, Cipher, Ciphertext, Encoding, Error, EvaluationKey, Layout, SecretKey, TableKey,
    Values,
};
use rand::RngExt;

use crate::failure::{Noise, switch_variance, variance};
use crate::tfhe_routes::TfheKeys;
use crate::{best_of, bootstrap_key, evaluation_key, race};

/// Half the distance between two nibbles.
pub(crate) const MARGIN: f64 = 1.0 / 32.0;

/// A secret and its public keys.
pub(crate) struct Keys {
    pub(crate) secret: SecretKey,
    pub(crate) evaluation: EvaluationKey,
    pub(crate) tables: TableKey,
}

impl Keys {
    pub(crate) fn new(cipher: Cipher) -> Result<Self, Error> {
        let (secret, mut file) = (SecretKey::new(cipher, &mut rand::rng()), Vec::new());
        let start = std::time::Instant::now();
        secret.write_table_key(&mut file)?;
        let made = start.elapsed().as_secs_f64();
        let (tables, loaded) = best_of(1, || TableKey::read(&file[..]));
        println!("table key: {} bytes, made in {made:.2} s, loaded in {loaded:.2} s", file.len());
        Ok(Self { evaluation: evaluation_key(&secret)?.1, tables: tables?, secret })
    }

    pub(crate) fn converted(&self, plain: &[u8], layout: Layout) -> Result<Vec<u8>, Error> {
        let (mut upload, mut converted) = (Vec::new(), Vec::new());
        self.secret.encrypt(plain, &mut upload, &mut rand::rng())?;
        self.evaluation.convert(&upload[..], &mut converted, layout).map(|()| converted)
    }

    /// Two transciphered nibbles for each byte.
    pub(crate) fn nibbles(&self, plain: &[u8]) -> Result<Vec<Ciphertext>, Error> {
        values(&self.converted(plain, Layout::new(Encoding::NIBBLE))?)
    }

    fn apply(&self, converted: &[u8], table: &[u8; 256]) -> Result<Vec<u8>, Error> {
        let mut mapped = Vec::new();
        self.tables.apply(converted, &mut mapped, table).map(|()| mapped)
    }

    /// Checks that `outputs` are what `table` makes of `plain`, and gives their variance.
    fn check(&self, outputs: &[Ciphertext], plain: &[u8], table: &[u8; 256]) -> f64 {
        let expected: Vec<_> = plain.iter().map(|&byte| table[usize::from(byte)]).collect();
        variance(&self.secret, outputs, &nibbles(&expected))
    }
}

pub(crate) fn speed() -> Result<(), Error> {
    let keys = Keys::new(Cipher::Lwr)?;
    let (bootstrap, tfhe) =
        (bootstrap_key(&keys.secret, Addends::Two)?, TfheKeys::new(&keys.secret));
    let (plain, table): ([u8; 64], [u8; 256]) = rand::rng().random();
    let converted = keys.converted(&plain, Layout::new(Encoding::NIBBLE))?;
    let (inputs, toolkit) = (values(&converted)?, Toolkit::of(&keys.tables));
    let halves = [table.map(|entry| entry >> 4), table.map(|entry| entry & 15)];

    type Route<'a> = &'a dyn Fn(&[Ciphertext]) -> Result<Vec<Ciphertext>, Error>;
    let entrants: [(&str, usize, Route<'_>); 4] = [
        ("apply", 64, &|_| values(&keys.apply(&converted, &table)?)),
        ("tree", 32, &|inputs| Ok(tree(toolkit.with(&bootstrap), inputs, &table))),
        ("apply's circuit on tfhe's rotation", 16, &|inputs| {
            let bytes = Vec::from_iter(inputs.chunks(2));
            Ok(toolkit.circuit(&tfhe.rotation, &bytes, &[&halves[0], &halves[1]]).concat())
        }),
        ("tfhe's WoP-PBS", 2, &|inputs| tfhe.without_padding(inputs, &halves)),
    ];
    let results = race(3, &entrants, |(_, count, route)| route(&inputs[..2 * count]));
    let mut times = Vec::new();
    for ((name, count, _), (outputs, seconds)) in entrants.into_iter().zip(results) {
        let noise = bits(keys.check(&outputs?, &plain[..count], &table));
        times.push(1e3 * seconds / count as f64);
        let ms = times[times.len() - 1];
        println!("{name}: {ms:.1} ms a byte, {:.2} times apply, noise 2^{noise:.1}", ms / times[0]);
    }

    let (signs, seconds) = best_of(5, || tfhe.top_bits(&inputs[..16]));
    variance(&keys.secret, &signs?, &Vec::from_iter(nibbles(&plain[..8]).iter().map(|x| x >> 3)));
    let ms = 1e3 * seconds / 8.0;
    println!("two bare bootstraps of tfhe: {ms:.1} ms, {:.2} times apply", ms / times[0]);

    let ratio = times[2].min(times[3]) / times[0];
    println!("tfhe's best / apply: {ratio:.2} (target: at least 1.5)");
    assert!(ratio >= 1.5, "the table on bytes misses its target");
    Ok(())
}

/// Every byte after each cipher and after `apply` itself, and the failure probability of each.
pub(crate) fn noise() -> Result<(), Error> {
    const SWITCHES: usize = 16_384;
    let (every, table): (_, [u8; 256]) = (Vec::from_iter(0..=255), rand::rng().random());
    let keys = Keys::new(Cipher::Lwr)?;
    let switch = switch_variance(&keys.secret, Toolkit::of(&keys.tables), 2, SWITCHES);
    println!("key and modulus switch: noise 2^{:.2}", bits(switch));
    let switch = at_most(switch, SWITCHES);
    let report = |name: &str, variance: f64, failure: f64| {
        let (noise, failure) = (bits(variance), failure.log2());
        println!(
            "after {name}: input noise 2^{noise:.2}, failure 2^{failure:.1} (target: below 2^-128)"
        );
        assert!(failure < -128.0, "the table on bytes fails too often");
    };

    let converted = keys.converted(&every, Layout::new(Encoding::NIBBLE))?;
    let input = variance(&keys.secret, &values(&converted)?, &nibbles(&every));
    let mapped = keys.apply(&converted, &table)?;
    println!("apply: noise 2^{:.2}", bits(keys.check(&values(&mapped)?, &every, &table)));
    keys.check(&values(&keys.apply(&mapped, &table)?)?, &table, &table);
    report("LWR", input, 2.0 * Noise::gaussian(switch + at_most(input, 512)).tail(MARGIN));

    // A selector that holds 1 also adds its rounding. None of 0's does, and all of 0x88's do.
    let output = |byte: u8| -> Result<f64, Error> {
        let converted = keys.converted(&[byte; 512], Layout::new(Encoding::NIBBLE))?;
        Ok(keys.check(&values(&keys.apply(&converted, &table)?)?, &[byte; 512], &table))
    };
    let (least, most) = (output(0)?, output(0x88)?);
    println!("apply: noise 2^{:.2} for the quietest byte", bits(least));
    let (products, rounding) = (at_most(least, 512), at_most(most - least, 512));
    report("apply", most, 2.0 * Noise::packed(products, 2).plus(rounding + switch).tail(MARGIN));

    let fine = switch_variance(&keys.secret, Toolkit::of(&keys.tables), 1, SWITCHES / 4);
    let misread = Noise::packed(products, 2).plus(rounding + fine).tail(MARGIN / 2.0);
    println!("after apply, a rotation with 16 boxes: failure 2^{:.1}", misread.log2());

    // Taking a digit off leaves the noise of its selectors but the first. Those of a byte have 13
    // jumps, and 7 roundings.
    let digit = |gain: f64, jumps: &[f64]| Noise {
        gaussian: gain * gain * rounding * jumps.len() as f64 / 7.0,
        products: jumps
            .iter()
            .flat_map(|jumps| [gain * gain * products * jumps / 26.0; 2])
            .collect(),
    };
    let keys = Keys::new(Cipher::Filip)?;
    for padding in [0, 1] {
        let converted = keys.converted(&every, Layout::new(Encoding::new(8, padding)?))?;
        let input = variance(&keys.secret, &values(&converted)?, &every);
        keys.check(&values(&keys.apply(&converted, &table)?)?, &every, &table);
        let shifted = |gain: f64| switch + gain * gain * at_most(input, 256);
        let failure = if padding == 0 {
            Noise::gaussian(shifted(16.0)).tail(MARGIN)
                + digit(1.0, &[3.0, 1.0, 1.0]).plus(shifted(1.0)).tail(MARGIN)
        } else {
            Noise::gaussian(shifted(64.0)).tail(2.0 * MARGIN)
                + digit(4.0, &[1.0; 2]).plus(shifted(8.0)).tail(2.0 * MARGIN)
                + digit(2.0, &[1.0; 4]).plus(shifted(2.0)).tail(4.0 * MARGIN)
        };
        report(&format!("FiLIP, 8 bits, padding {padding}"), input, failure);
    }
    Ok(())
}

/// Three standard errors above a variance that was measured on `count` samples.
fn at_most(variance: f64, count: usize) -> f64 {
    variance * (1.0 + 3.0 * (2.0 / count as f64).sqrt())
}

/// The base-2 logarithm of the deviation.
pub(crate) fn bits(variance: f64) -> f64 {
    variance.log2() / 2.0
}

pub(crate) fn nibbles(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).collect()
}

fn values(converted: &[u8]) -> Result<Vec<Ciphertext>, Error> {
    Values::read(converted)?.collect()
}
