//! The security of a set's secrets.

use super::TARGET_BITS;
use super::figure::{Figure, Unit, round};
use super::findings::Findings;
use super::lwe::{Lwe, SPARSE_STD_DEV};

/// A secret, and the LWE problem that hides it.
pub(crate) struct LweSecret {
    pub(crate) name: &'static str,
    pub(crate) label: &'static str,
    pub(crate) lwe: Lwe,
    /// How to make the problem harder.
    pub(crate) remedy: &'static str,
    /// The parameter that widens its noise, if there is one.
    pub(crate) noise_parameter: Option<&'static str>,
}

/// Adds the section on LWE security, with a warning for each secret below the target.
pub(crate) fn fill(findings: &mut Findings, secrets: impl IntoIterator<Item = LweSecret>) {
    findings.section("security", "LWE security (classical gates, MATZOV's costs)");
    let mut least = f64::INFINITY;
    for LweSecret { name, label, lwe, remedy, noise_parameter } in secrets {
        let security = lwe.security();
        let (primal, dual) = (security.primal_bits(), security.dual_hybrid_bits());
        let bits = round(security.bits(), 1);
        let linearised = security.linearisation_bits();
        let mut remark = format!("{}: primal {primal:.1}, dual hybrid {dual:.1}", lwe.shape());
        if let Some(linearised) = linearised.filter(|&bits| bits < primal.min(dual)) {
            remark += &format!(", linearisation {linearised:.1}");
        }
        findings.push(Figure::new(name, label, bits, Unit::Bits).remark(remark));
        for (attack, bits) in
            [("primal", Some(primal)), ("dual_hybrid", Some(dual)), ("linearisation", linearised)]
        {
            let (key, label) = (format!("{name}_{attack}"), format!("{label}, {attack}"));
            findings.push(Figure::new(&key, label, bits, Unit::Bits).data_only());
        }
        let widen = noise_parameter.map_or(remedy.to_owned(), |name| format!("raise {name}"));
        if let Some(bits) = linearised.filter(|&bits| round(bits, 1) < TARGET_BITS) {
            findings.warn(format!(
                    "{label} has noise so narrow that linearisation (Arora-Ge) finds it in about \
                     2^{bits:.1} steps, below 2^{TARGET_BITS}: {widen}. A larger dimension helps little."
                ));
        }
        let lattice = round(primal.min(dual), 1);
        if lattice < TARGET_BITS {
            findings.warn(format!(
                "{label} has about {lattice:.1} bits of LWE security against lattice attacks, \
                     below {TARGET_BITS}: {remedy}."
            ));
        }
        if lwe.has_sparse_noise() {
            findings.warn(format!(
                "{label} has noise of deviation below {SPARSE_STD_DEV}, which is mostly zeros. \
                     Guessing them is not modelled, so its security is overrated: {widen}."
            ));
        }
        least = least.min(bits);
        findings.problems.push((name, lwe));
    }
    findings.push(Figure::new("least", "Weakest secret", least, Unit::Bits));
}
