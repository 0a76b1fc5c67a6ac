//! The public key, and its proof by LaBRADOR and by LNP22 (Appendix B.1).

use oprf_zk::size::{
    Labrador, LabradorSize, LabradorWitness, Lnp22, Lnp22Size, Lnp22Statement, RepetitionRate,
    SizeError,
};

use super::errata::{
    HUNDRED_BITS, KEY_PROOF_RANKS, MIXED_SETTINGS, PACKING_KEY_COUNT, RANK_CAP, RELATIVE_NORM,
};
use super::script::{MIB, Script, bound_bits};
use crate::models::figure::{Figure, FigureValue, Unit};
use crate::models::findings::Findings;
use crate::models::search::{best_shape, first_sound};

const LEVELS: u32 = 5;
/// The script's shape of witness or its modulus is replaced once another makes the proof this many
/// times smaller.
const MISFIT: f64 = 1.5;

/// How many sets of packing keys a witness holds.
#[derive(Clone, Copy)]
enum Packing {
    None,
    Once,
    PerBootstrap,
}

pub(super) fn fill(findings: &mut Findings, script: &Script<'_>) {
    let paper = script.paper;
    let (lwe_bits, lwe_errata) = script.kept_bits(paper.lwe_modular_std_dev);
    let (glwe_bits, glwe_errata) = script.kept_bits(paper.glwe_modular_std_dev);
    findings.section("key", "Public key");
    let mib = script.public_key_bits(lwe_bits, glwe_bits) / MIB;
    findings.push(
        Figure::new("public", "Public key", mib, Unit::Mib)
            .errata(&lwe_errata)
            .errata(&glwe_errata),
    );
    let mib = script.public_key_bits(paper.log_q, paper.log_q) / MIB;
    findings.push(
        Figure::new("all_bits_kept", "With no low bits dropped", mib, Unit::Mib)
            .errata(script.pick(&[], &[MIXED_SETTINGS])),
    );

    findings.section("key_proof", "Key proof");
    labrador_figures(findings, script);
    witness_figures(findings, script);
    lnp22_figures(findings, script);
}

fn labrador_figures(findings: &mut Findings, script: &Script<'_>) {
    let own = script.paper.log_q as u32;
    let fixed = |log_q| script.labrador(log_q, script.pick(3, 5), script.packing());
    let found = match script.corrected {
        true => first_sound(own, fixed),
        false => fixed(own).map(|size| (own, size)),
    };
    let better = script.better_shape(found.as_ref().ok().map(|(_, size)| size));
    if let Some((_, size)) = &better {
        let used = if script.corrected { "which is shown" } else { "and --corrected searches too" };
        let outcome = if found.is_ok() { "an oversized" } else { "no sound" };
        findings.warn(format!(
            "LaBRADOR has {outcome} key proof in the script's fixed shape ({} vectors, {LEVELS} \
             levels), which does not suit this witness. Searching other shapes gives {:.2} KiB, \
             {used}.",
            script.labrador_vectors(),
            size.kib()
        ));
    }
    let misfit = better.is_some();
    let reshaped = misfit && script.corrected;
    let found = better.filter(|_| reshaped).map_or(found, Ok);
    let search = |log_q| if reshaped { script.reshaped_labrador(log_q) } else { fixed(log_q) };
    let (log_q, size) = match found {
        Ok((log_q, size)) => (log_q, Some(size)),
        Err(_) if misfit => (own, None),
        Err(error) => {
            findings.warn(format!("LaBRADOR has no sound key proof: {error}. Raise log_q."));
            (own, None)
        }
    };
    // `first_sound` steps by whole bytes, so the least sound modulus is within the last one.
    let least = (own.max(log_q - 7)..log_q).find(|&log_q| search(log_q).is_ok()).unwrap_or(log_q);
    if log_q > own {
        findings.warn(format!(
            "LaBRADOR has no sound key proof at log_q = {own}; the least modulus that works is \
             2^{least}. The size is for 2^{log_q}, and leaves out the cost of lifting the \
             statement to it."
        ));
    }

    let errata = [&[RELATIVE_NORM, RANK_CAP, HUNDRED_BITS], script.packing_errata()].concat();
    let kib = size.as_ref().map(LabradorSize::kib);
    let remark = format!("q = 2^{log_q}, {} bits", script.labrador_security());
    findings.push(
        Figure::new("labrador", "LaBRADOR", kib, Unit::Kib(2)).errata(&errata).remark(remark),
    );
    for (name, log_q) in [("labrador_modulus", log_q), ("labrador_least_modulus", least)] {
        let log_q = kib.map(|_| f64::from(log_q));
        findings.push(Figure::new(name, name, log_q, Unit::Log2).errata(&errata).data_only());
    }
    let recursion =
        size.map_or(FigureValue::Missing, |size| FigureValue::List(size.recursion().to_vec()));
    findings.push(
        Figure::new("labrador_recursion", "Its recursion", recursion, Unit::List).errata(&errata),
    );
    if script.pick(false, true) {
        let figure = |name, label, max_split, packing| {
            // These are variants of the fixed shape, and mean nothing once it is given up.
            let size = script.labrador(log_q, max_split, packing).ok().filter(|_| !reshaped);
            let kib = size.map(|size| size.kib());
            Figure::new(name, label, kib, Unit::Kib(2))
        };
        let narrow = figure("labrador_narrow_search", "With nu at most 3", 3, script.packing());
        findings.push(narrow.errata(&errata).errata(&[MIXED_SETTINGS]));
        if script.corrected {
            let label = "With the packing keys counted twice";
            let doubled = figure("labrador_doubled_packing", label, 5, Packing::PerBootstrap);
            findings.push(doubled.errata(&[RELATIVE_NORM, RANK_CAP, HUNDRED_BITS]));
        }
    }
}

fn witness_figures(findings: &mut Findings, script: &Script<'_>) {
    let packed = script.witness(script.packing());
    findings.push(
        Figure::new("witness_elements", "Witness, elements of degree 64", packed.0, Unit::Count)
            .errata(script.packing_errata()),
    );
    let unpacked = script.witness(Packing::None).0;
    findings.push(
        Figure::new("unpacked_witness_elements", "Without the packing keys", unpacked, Unit::Count)
            .errata(script.pick(&[MIXED_SETTINGS], &[])),
    );
    findings.push(
        Figure::new("witness_norm", "Witness norm", packed.1.log2(), Unit::Log2)
            .errata(&[RELATIVE_NORM])
            .errata(script.packing_errata()),
    );
}

fn lnp22_figures(findings: &mut Findings, script: &Script<'_>) {
    for (name, label, rate) in [
        ("lnp22", "LNP22, repetition rate 9", RepetitionRate::Nine),
        ("lnp22_rate3", "LNP22, repetition rate 3", RepetitionRate::Three),
    ] {
        let size = script.lnp22_key_proof(rate);
        if rate == RepetitionRate::Nine
            && let Err(error) = size.clone().and_then(|size| size.check_binding())
        {
            findings.warn(format!("The LNP22 key proof is not sound at this log_q: {error}."));
        }
        let figure = Figure::new(name, label, size.ok().map(|size| size.bits() / MIB), Unit::Mib);
        findings.push(figure.errata(&[KEY_PROOF_RANKS]).errata(script.commitment_errata()));
    }
}

impl Script<'_> {
    /// The number of bootstrap keys: the paper's T_v.
    fn depth(&self) -> f64 {
        self.pick(1.0, 2.0)
    }

    /// Packing takes a key-switching key for each of log d automorphisms, where d is the ring's
    /// degree.
    fn packing_keys(&self) -> f64 {
        self.paper.degree().log2()
    }

    fn packing(&self) -> Packing {
        if self.corrected { Packing::Once } else { Packing::PerBootstrap }
    }

    fn packing_errata(&self) -> &'static [u8] {
        self.pick(&[], &[PACKING_KEY_COUNT])
    }

    /// The coefficients of all LWE secrets.
    fn lwe_secrets(&self) -> f64 {
        (2.0 * self.depth() - 1.0) * self.paper.lwe_dimension
    }

    /// The RLWE ciphertexts in all bootstrap keys, each of two polynomials.
    fn bootstrap_rows(&self) -> f64 {
        self.depth() * self.paper.lwe_dimension * 2.0 * self.paper.pbs_level
    }

    fn public_key_bits(&self, lwe_bits: f64, glwe_bits: f64) -> f64 {
        let (paper, d) = (self.paper, self.paper.degree());
        let root = paper.e_com + paper.lwe_dimension * paper.log_q;
        let switching = (self.depth() + self.packing_keys()) * paper.ks_level * d;
        let ring = 2.0 * (self.depth() + self.bootstrap_rows()) * d;
        (root + switching) * lwe_bits + ring * glwe_bits
    }

    /// LaBRADOR's witness, which includes the noise: its elements of degree 64, and its norm.
    fn witness(&self, packing: Packing) -> (f64, f64) {
        let (paper, d) = (self.paper, self.paper.degree());
        let packing_keys = match packing {
            Packing::None => 0.0,
            Packing::Once => self.packing_keys(),
            Packing::PerBootstrap => self.depth() * self.packing_keys(),
        };
        let root_noise = paper.lwe_dimension * paper.log_q;
        let switching_noise = (self.depth() + packing_keys) * paper.ks_level;
        let ring_secrets = self.depth() + 2.0 * self.bootstrap_rows();
        let ring_noise = 2.0 * (self.depth() + self.bootstrap_rows());
        let loose = ((self.lwe_secrets() + 2.0 * paper.e_com + root_noise) / d).ceil();
        let elements = loose + ring_secrets + ring_noise + switching_noise;

        let variance = |std_dev: f64| match self.corrected {
            true => paper.absolute(std_dev).powi(2),
            false => std_dev.powi(2),
        };
        let energy = self.lwe_secrets()
            + ring_secrets * d
            + 2.0 * paper.commitment_norm().powi(2)
            + variance(paper.lwe_modular_std_dev) * (root_noise + switching_noise * d)
            + variance(paper.glwe_modular_std_dev) * ring_noise * d;
        (elements * d / f64::from(Labrador::DEGREE), energy.sqrt())
    }

    fn labrador_security(&self) -> u32 {
        if self.corrected { 128 } else { 100 }
    }

    fn labrador_vectors(&self) -> u64 {
        self.pick(24, 256)
    }

    fn reshaped_labrador(&self, log_q: u32) -> Result<LabradorSize, SizeError> {
        let (elements, norm) = self.witness(self.packing());
        best_shape(&Labrador::new(log_q, self.labrador_security())?, elements.ceil() as u64, norm)
    }

    /// A modulus and a proof in another shape, if the script's gives none or a far larger one.
    ///
    /// On a small witness each of the script's levels adds more than it folds away.
    fn better_shape(&self, fixed: Option<&LabradorSize>) -> Option<(u32, LabradorSize)> {
        let own = self.paper.log_q as u32;
        let search = |log_q| self.reshaped_labrador(log_q);
        let (mut log_q, mut size) = first_sound(own, search).ok()?;
        // A modulus that is barely sound leaves no room to recurse.
        while let Ok((wider, smaller)) = first_sound((log_q + 1).next_multiple_of(8), search)
            && smaller.kib() * MISFIT < size.kib()
        {
            (log_q, size) = (wider, smaller);
        }
        let far_smaller = fixed.is_none_or(|fixed| size.kib() * MISFIT < fixed.kib());
        (far_smaller && (self.corrected || log_q == own)).then_some((log_q, size))
    }

    fn labrador(
        &self,
        log_q: u32,
        max_split: u32,
        packing: Packing,
    ) -> Result<LabradorSize, SizeError> {
        let (elements, norm) = self.witness(packing);
        let vectors = self.labrador_vectors();
        let witness =
            LabradorWitness::new((elements / vectors as f64).ceil() as u64, vectors, norm);
        Labrador::new(log_q, self.labrador_security())?.search(&witness, max_split, LEVELS)
    }

    /// LNP22 commits only to the secrets, and bounds the noise as a linear function of them.
    fn lnp22_key_proof(&self, rate: RepetitionRate) -> Result<Lnp22Size, SizeError> {
        let (paper, d) = (self.paper, self.paper.degree());
        let secrets = ((paper.e_com + self.lwe_secrets()) / d).floor()
            + self.depth()
            + 2.0 * self.bootstrap_rows();
        let packing_keys = if self.corrected { self.packing_keys() } else { 0.0 };
        let switching_rows = (self.depth() + packing_keys) * paper.ks_level;
        let elements = secrets + 3.0 + self.depth() + self.bootstrap_rows() + switching_rows;
        let commitment = paper.commitment_norm();
        let witness_energy = (commitment.powi(2) * (paper.e_com / d).ceil() + elements - 1.0) * d;

        let lwe_noise = paper.absolute(paper.lwe_modular_std_dev);
        let ring_noise = paper.absolute(paper.glwe_modular_std_dev);
        let counts_and_bounds = [
            (2.0, commitment),
            (1.0, lwe_noise * (paper.lwe_dimension * paper.log_q).sqrt()),
            (self.depth() + self.bootstrap_rows() / 2.0, ring_noise * (2.0 * d).sqrt()),
            (switching_rows, lwe_noise * d.sqrt()),
        ];
        let bounded = counts_and_bounds.map(|(count, b)| count * (b * b + bound_bits(b)));
        let exact_energy = (secrets - 1.0) * d + bounded.iter().sum::<f64>();

        let log_q = paper.log_q as u32;
        let model = match self.corrected {
            true => Lnp22::new(d as u64, log_q, self.pick(2, 1)),
            false => Lnp22::new(d as u64, log_q, self.pick(2, 3 + paper.ks_level as u32))
                .with_lambda(self.pick(256, 128) / log_q),
        };
        let statement =
            Lnp22Statement::new(elements.ceil() as u64, witness_energy.sqrt(), exact_energy.sqrt());
        model.with_rate(rate).size(&statement)
    }
}
