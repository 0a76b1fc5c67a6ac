//! The built-in proofs' sizes, beside what the lattice systems' models give for the same relations.
//!
//! As in the paper, the models leave out the cost of lifting a statement to the proof's prime
//! modulus, and of making LaBRADOR zero-knowledge.

use oprf_zk::Ligero;
use oprf_zk::size::{Labrador, Lnp22, Lnp22Statement, SizeError};

use super::parameters::TfheParameters;
use crate::models::TARGET_BITS;
use crate::models::figure::{Figure, Unit};
use crate::models::findings::Findings;
use crate::models::search::{best_shape, first_sound};

/// The least modulus that the paper runs either system at.
const MIN_LOG_Q: u32 = 32;
const LNP22_DEGREE: f64 = 128.0;

pub(super) fn fill(findings: &mut Findings, suite: &TfheParameters, batch: f64) {
    // The built-in proofs exist only for the shipped relations.
    let shipped = TfheParameters::default();
    let anchor = |s: &TfheParameters| {
        [s.request_dimension, s.request_log_q, s.request_noise_bits, s.anchor_rows]
    };
    let request = |s: &TfheParameters| (anchor(s), s.input_bits, s.parity_trits);
    let key = |s: &TfheParameters| (anchor(s), s.mod2(), s.key_switch(), s.mod3(), s.key_noise());
    let request_len = |inputs: f64| {
        (request(suite) == request(&shipped)).then(|| Ligero::request_proof_len(inputs as usize))
    };
    let key_len = (key(suite) == key(&shipped)).then(Ligero::key_proof_len);

    findings.section("proofs", "Proofs: the built-in ones, and two models");
    let batch_label = format!("Batch of {batch}");
    for (name, label, real, relation) in [
        ("request", "Request", request_len(1.0), RelationSize::request(suite, 1.0)),
        ("batch", &*batch_label, request_len(batch), RelationSize::request(suite, batch)),
        ("key", "Key", key_len, RelationSize::key(suite)),
    ] {
        let figure = |system: &str, text: &str, bytes: Option<f64>| {
            Figure::new(&format!("{name}_{system}"), format!("{label}, {text}"), bytes, Unit::Bytes)
        };
        let remark = if real.is_some() { "" } else { "built for the shipped parameters only" };
        findings
            .push(figure("ligero", "built-in Ligero", real.map(|len| len as f64)).remark(remark));
        for (system, text, size) in [
            ("labrador", "LaBRADOR model (no hiding)", relation.labrador()),
            ("lnp22", "LNP22 model", relation.lnp22()),
        ] {
            findings.push(match size {
                Ok((log_q, bytes)) => {
                    figure(system, text, Some(bytes)).remark(format!("q = 2^{log_q}"))
                }
                Err(error) => figure(system, text, None).remark(error.to_string()),
            });
        }
    }
    online(findings, batch);
}

/// The bytes of a query with its proof, to compare with the paper's online totals.
fn online(findings: &mut Findings, batch: f64) {
    let sum = |names: [&str; 3]| names.map(|name| findings.figure(name)).into_iter().sum();
    let single: Option<f64> =
        sum(["wire.request_bytes", "proofs.request_ligero_bytes", "wire.response_bytes"]);
    let batched: Option<f64> =
        sum(["wire.batch_request_bytes", "proofs.batch_ligero_bytes", "wire.batch_response_bytes"]);

    findings.section("online", "Request, built-in proof and response together");
    findings.push(Figure::new("total", "One query", single, Unit::Bytes));
    let label = format!("Each query in a batch of {batch}");
    findings.push(Figure::new(
        "amortised_total",
        label,
        batched.map(|all| all / batch),
        Unit::Bytes,
    ));
}

/// The length of a vector, and its squared norm.
#[derive(Clone, Copy)]
struct BoundedVector {
    len: f64,
    energy: f64,
}

impl BoundedVector {
    fn new(len: f64, mean_square: f64) -> Self {
        Self { len, energy: len * mean_square }
    }
}

/// A relation, by what each system has to commit to or bound.
struct RelationSize {
    log_q: u32,
    /// The binary witness.
    bits: f64,
    /// Products of two secret bits, which LNP22 commits to so that the noise is linear in its witness.
    products: f64,
    /// Noise with a Euclidean bound. LaBRADOR commits to it, and LNP22 does not.
    noise: BoundedVector,
    /// Quotients by a modulus far below the proof's, which need only a loose bound.
    quotients: BoundedVector,
}

impl RelationSize {
    /// The relation of a request. Each noise term has its own range, so it is committed as bits.
    fn request(suite: &TfheParameters, inputs: f64) -> Self {
        let ciphertexts = inputs * suite.encoded_bits();
        let rows = ciphertexts + suite.anchor_rows;
        Self {
            log_q: MIN_LOG_Q.max(suite.request_log_q as u32),
            bits: suite.request_dimension + ciphertexts + rows * suite.request_noise_bits,
            products: 0.0,
            noise: BoundedVector::new(0.0, 0.0),
            // A quotient sums the secret's bits times centred fractions of the modulus.
            quotients: BoundedVector::new(
                rows + inputs * suite.parity_trits,
                (suite.request_dimension / 12.0).max(1.0),
            ),
        }
    }

    fn key(suite: &TfheParameters) -> Self {
        let (mod2, switch, mod3) = (suite.mod2(), suite.key_switch(), suite.mod3());
        let secrets = mod2.source + mod2.dimension() + mod3.source + mod3.dimension();
        let terms =
            mod2.bootstrap_noise_terms() + switch.switching_rows() + mod3.bootstrap_noise_terms();
        Self {
            log_q: MIN_LOG_Q.max(mod2.log_q.max(switch.log_q).max(mod3.log_q) as u32),
            bits: secrets + suite.anchor_rows * suite.request_noise_bits,
            products: mod2.source * mod2.dimension() + mod3.source * mod3.dimension(),
            noise: BoundedVector::new(terms, suite.key_noise().variance()),
            quotients: BoundedVector::new(0.0, 0.0),
        }
    }

    /// The modulus, and the bytes of the best shape and recursion that a short search finds.
    fn labrador(&self) -> Result<(u32, f64), SizeError> {
        let coefficients = self.bits + self.noise.len + self.quotients.len;
        let elements = (coefficients / f64::from(Labrador::DEGREE)).ceil() as u64;
        let norm = (self.bits + self.noise.energy + self.quotients.energy).sqrt();
        first_sound(self.log_q, |log_q| {
            let model = Labrador::new(log_q, TARGET_BITS as u32)?;
            Ok(best_shape(&model, elements, norm)?.kib() * 1024.0)
        })
    }

    /// The modulus, and the bytes at repetition rate 9 without compression.
    fn lnp22(&self) -> Result<(u32, f64), SizeError> {
        let committed = self.bits + self.products;
        // Each exact bound takes a ring element, and a key has three groups of noise.
        let bounds = if self.noise.len > 0.0 { 3 } else { 0 };
        let elements = (committed / LNP22_DEGREE).ceil() as u64 + bounds;
        let exact_norm = (committed + self.noise.energy).sqrt();
        let mut statement = Lnp22Statement::new(elements, committed.sqrt(), exact_norm);
        if self.quotients.len > 0.0 {
            statement = statement.with_approximate_bound(self.quotients.energy.sqrt());
        }
        first_sound(self.log_q, |log_q| {
            // Interpolates the paper's module-LWE ranks: 11 at q = 2^32, and 20 at 2^64.
            let mlwe_rank = 2 + (9 * log_q).div_ceil(32);
            let size = Lnp22::new(LNP22_DEGREE as u64, log_q, mlwe_rank).size(&statement)?;
            size.check_binding().map(|()| size.bits() / 8.0)
        })
    }
}
