//! A table on whole bytes: its speed against other routes, and its failure probability.

use oprf_transcipher::internal::{Rotate, Toolkit};
use oprf_transcipher::{
    Addends, Cipher, Ciphertext, Encoding, Error, EvaluationKey, Layout, SecretKey, TableKey,
    Values,
};
use rand::RngExt;

use crate::failure::{Noise, switch_variance, variance};
use crate::tfhe_routes::{Bare, TfheKeys};
use crate::tree::tree;
use crate::{best_of, bootstrap_key, evaluation_key, race};

/// Half the distance between two nibbles.
pub(crate) const MARGIN: f64 = 1.0 / 32.0;

/// The samples behind the variance of a switch, and of the outputs for one input.
const SWITCHES: usize = 16_384;
const OUTPUTS: usize = 512;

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
        Ok(Self { evaluation: evaluation_key(&secret)?, tables: tables?, secret })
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

/// What an entrant stands for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Ours,
    /// The same result on tfhe, at the same failure probability.
    Rival,
    /// One bootstrap of tfhe for each nibble, which only finds its top bit.
    Floor,
}

pub(crate) fn speed() -> Result<(), Error> {
    let keys = Keys::new(Cipher::Lwr)?;
    let (bootstrap, tfhe) =
        (bootstrap_key(&keys.secret, Addends::Two)?, TfheKeys::new(&keys.secret));
    let (plain, table): ([u8; 64], [u8; 256]) = rand::rng().random();
    let converted = keys.converted(&plain, Layout::new(Encoding::NIBBLE))?;
    let (inputs, toolkit) = (values(&converted)?, Toolkit::of(&keys.tables));
    let halves = [table.map(|entry| entry >> 4), table.map(|entry| entry & 15)];

    let circuit = |rotation: &dyn Rotate, inputs: &[Ciphertext]| {
        let bytes = Vec::from_iter(inputs.chunks(2));
        Ok(toolkit.circuit(rotation, &bytes, &[&halves[0], &halves[1]]).concat())
    };
    let [two_bits, three_bits] = &tfhe.multi_bit;

    type Route<'a> = &'a dyn Fn(&[Ciphertext]) -> Result<Vec<Ciphertext>, Error>;
    let entrants: [(&str, Role, usize, Route<'_>); 11] = [
        ("apply", Role::Ours, 64, &|_| values(&keys.apply(&converted, &table)?)),
        ("tree", Role::Ours, 32, &|x| Ok(tree(toolkit.with(&bootstrap), x, &table))),
        ("apply's circuit on tfhe's rotation", Role::Rival, 16, &|x| circuit(&tfhe.rotation, x)),
        ("the same, batched", Role::Rival, 16, &|x| circuit(&tfhe.batched, x)),
        ("the same, 2 key bits a step", Role::Rival, 16, &|x| circuit(two_bits, x)),
        ("the same, 3 key bits a step", Role::Rival, 16, &|x| circuit(three_bits, x)),
        ("tfhe's WoP-PBS", Role::Rival, 2, &|x| tfhe.without_padding(x, &halves)),
        ("two bare bootstraps of tfhe", Role::Floor, 8, &|x| tfhe.top_bits(Bare::OneByOne, x)),
        ("the same, batched", Role::Floor, 8, &|x| tfhe.top_bits(Bare::Batched, x)),
        ("the same, 2 key bits a step", Role::Floor, 8, &|x| tfhe.top_bits(Bare::MultiBit(2), x)),
        ("the same, 3 key bits a step", Role::Floor, 8, &|x| tfhe.top_bits(Bare::MultiBit(3), x)),
    ];
    let results = race(3, &entrants, |(.., count, route)| route(&inputs[..2 * count]));
    let top_bits = std::array::from_fn(|byte| byte as u8 >> 3 & 0x11);
    let mut times = Vec::new();
    for ((name, role, count, _), (outputs, seconds)) in entrants.into_iter().zip(results) {
        let table = if role == Role::Floor { &top_bits } else { &table };
        let noise = bits(keys.check(&outputs?, &plain[..count], table));
        let ms = 1e3 * seconds / count as f64;
        times.push((role, ms));
        let ratio = ms / times[0].1;
        println!("{name}: {ms:.1} ms a byte, {ratio:.2} times apply, noise 2^{noise:.1}");
    }

    let [floor, ratio] = [Role::Floor, Role::Rival].map(|role| {
        let ratios = times.iter().filter(|time| time.0 == role).map(|time| time.1 / times[0].1);
        ratios.fold(f64::INFINITY, f64::min)
    });
    println!("tfhe's lowest floor / apply: {floor:.2} (it applies no table)");
    println!("tfhe's best / apply: {ratio:.2} (target: at least 1.5)");
    assert!(ratio >= 1.5, "the table on bytes misses its target");
    Ok(())
}

/// Every byte after each cipher and after `apply` itself, and the failure probability of each.
pub(crate) fn noise() -> Result<(), Error> {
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

    let worst = Worst::measure(&keys, 1)?;
    report("apply", worst.variance, 2.0 * worst.noise(2).plus(switch).tail(MARGIN));
    println!("after apply, a rotation with 16 boxes: failure 2^{:.1}", worst.in_16_boxes(&keys, 2));
    let Worst { products, rounding, .. } = worst;

    // Subtracting a digit leaves behind the noise of all its selectors but the first. `Worst`
    // measured a byte's, which have 7 roundings and 13 jumps at each of two levels.
    let digit = |gain: f64, jumps: &[f64]| Noise {
        gaussian: gain * gain * rounding * jumps.len() as f64 / 7.0,
        products: jumps
            .iter()
            .flat_map(|jumps| [gain * gain * products * jumps / 26.0; 2])
            .collect(),
    };
    let keys = Keys::new(Cipher::Filip)?;
    for (width, padding) in [(8, 0), (4, 4), (8, 1)] {
        let converted = keys.converted(&every, Layout::new(Encoding::new(width, padding)?))?;
        let plain = if width == 4 { nibbles(&every) } else { every.clone() };
        let input = variance(&keys.secret, &values(&converted)?, &plain);
        keys.check(&values(&keys.apply(&converted, &table)?)?, &every, &table);
        let shifted = |gain: f64| switch + gain * gain * at_most(input, plain.len());
        let failure = match padding {
            0 => {
                Noise::gaussian(shifted(16.0)).tail(MARGIN)
                    + digit(1.0, &[3.0, 1.0, 1.0]).plus(shifted(1.0)).tail(MARGIN)
            }
            4 => 2.0 * Noise::gaussian(shifted(16.0)).tail(MARGIN),
            _ => {
                Noise::gaussian(shifted(64.0)).tail(2.0 * MARGIN)
                    + digit(4.0, &[1.0; 2]).plus(shifted(8.0)).tail(2.0 * MARGIN)
                    + digit(2.0, &[1.0; 4]).plus(shifted(2.0)).tail(4.0 * MARGIN)
            }
        };
        report(&format!("FiLIP, {width} bits, padding {padding}"), input, failure);
    }
    Ok(())
}

/// The failure probability of what follows a look-up on 16 bits.
pub(crate) fn wide_noise() -> Result<(), Error> {
    let keys = Keys::new(Cipher::Lwr)?;
    let switch = switch_variance(&keys.secret, Toolkit::of(&keys.tables), 2, SWITCHES);
    let worst = Worst::measure(&keys, 2)?;
    let again = 4.0 * worst.noise(4).plus(at_most(switch, SWITCHES)).tail(MARGIN);
    println!("after 16 bits, a look-up on 16 bits: failure 2^{:.1}", again.log2());
    println!(
        "after 16 bits, a rotation with 16 boxes: failure 2^{:.1}",
        worst.in_16_boxes(&keys, 4)
    );
    Ok(())
}

/// The noise that a look-up leaves on its worst input.
struct Worst {
    variance: f64,
    /// Upper bounds on its two parts: the products of noises, and the rounding to gadget digits.
    products: f64,
    rounding: f64,
}

impl Worst {
    /// A selector adds rounding noise only if it holds 1. None does for the byte 0, and all do for
    /// 0x88, so the difference between the two is the rounding.
    ///
    /// The first selector multiplies a noiseless table, and adds next to nothing. With two tables
    /// on 16 bits, that selector is one of the quietest, so no other number of tables leaves more
    /// noise.
    fn measure(keys: &Keys, bytes: usize) -> Result<Self, Error> {
        let table = || Vec::from_iter((0..1 << (8 * bytes)).map(|_| rand::random_range(0..16)));
        let tables: [Vec<u8>; 2] = [table(), table()];
        let output = |byte: u8| -> Result<f64, Error> {
            let inputs = keys.nibbles(&vec![byte; bytes * OUTPUTS])?;
            let inputs = Vec::from_iter(inputs.chunks(2 * bytes));
            let outputs = keys.tables.look_up(&inputs, &[&tables[0], &tables[1]])?.concat();
            let at = (0..bytes).fold(0, |at, _| at << 8 | usize::from(byte));
            Ok(variance(&keys.secret, &outputs, &[tables[0][at], tables[1][at]].repeat(OUTPUTS)))
        };
        let (least, most) = (output(0)?, output(0x88)?);
        println!("{} bits: noise from 2^{:.2} to 2^{:.2}", 8 * bytes, bits(least), bits(most));
        let (products, rounding) = (at_most(least, OUTPUTS), at_most(most - least, OUTPUTS));
        Ok(Self { variance: most, products, rounding })
    }

    fn noise(&self, digits: usize) -> Noise {
        Noise::packed(self.products, digits).plus(self.rounding)
    }

    /// The base-2 logarithm of the chance that a rotation with 16 boxes misreads one output.
    fn in_16_boxes(&self, keys: &Keys, digits: usize) -> f64 {
        let fine = switch_variance(&keys.secret, Toolkit::of(&keys.tables), 1, SWITCHES / 4);
        self.noise(digits).plus(at_most(fine, SWITCHES / 4)).tail(MARGIN / 2.0).log2()
    }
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
