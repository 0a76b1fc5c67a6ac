//! A report's LWE problems as a script, for a second opinion.

use crate::report::Report;

impl Report {
    /// A Sage script that puts each LWE problem to the lattice estimator (malb/lattice-estimator).
    pub fn lattice_estimator_script(&self) -> String {
        let mut script = "from estimator import *\nSLOW = ('arora-gb', 'bkw')\n".to_owned();
        for (name, lwe) in &self.findings.problems {
            let problem = lwe.to_lattice_estimator();
            let skip = if lwe.has_narrow_noise() { "('bkw',)" } else { "SLOW" };
            script += &format!("print('{name}'); _ = LWE.estimate({problem}, deny_list={skip})\n");
        }
        script
    }
}
