//! A sweep as an SVG image: one small chart for each figure, since their units differ.

mod axis;
mod draw;

use self::draw::{Panel, Point};
use crate::error::Error;
use crate::preset::Preset;
use crate::report::Report;
use crate::sweep::SweepResults;

/// A figure that moves by less than this fraction is plotted only on request.
const NOTABLE_CHANGE: f64 = 0.02;

impl SweepResults {
    /// An SVG image with a panel for each figure named or, if none is, for the main ones that vary.
    ///
    /// # Errors
    /// If a figure's name is unknown.
    pub fn to_svg(&self, figures: &[&str]) -> Result<String, Error> {
        let figures = if figures.is_empty() { self.headlines() } else { self.select(figures)? };
        let panels: Vec<_> = figures.iter().map(|figure| self.panel(figure)).collect();
        let title = format!("{}: sweep of {}", self.preset, self.name);
        // plotters cannot name the document. A sweep runs only on one of this crate's own names, so
        // the title needs no escaping.
        let svg = draw::svg(&title, &self.name, &panels);
        Ok(svg.replacen('>', &format!(">\n<title>{title}</title>"), 1))
    }

    fn panel<'a>(&self, figure: &'a str) -> Panel<'a> {
        let found = self.sample().findings.figures().find(|(name, _)| name == figure);
        let point = |(x, report): &(f64, Report)| Point {
            x: *x,
            y: report.figure(figure),
            warned: !report.warnings().is_empty(),
        };
        Panel {
            title: figure,
            unit: found.map_or("", |(_, figure)| figure.unit.names().axis),
            points: self.points.iter().map(point).collect(),
        }
    }

    fn headlines(&self) -> Vec<String> {
        let names: &[&str] = match self.preset {
            Preset::Tfhe => &[
                "security.least_bits",
                "failure.honest_log2",
                "failure.worst_key_log2",
                "privacy_loss.honest_bits",
                "privacy_loss.worst_key_bits",
                "input_code.parallelograms_log2",
                "wire.key_bytes",
                "wire.request_bytes",
                "wire.response_bytes",
                "work.external_products",
                "online.amortised_total_bytes",
                "proofs.batch_ligero_bytes",
                "proofs.batch_lnp22_bytes",
                "proofs.batch_labrador_bytes",
            ],
            Preset::Linear => &[
                "security.least_bits",
                "failure.honest_log2",
                "privacy.lifetime_distance_log2",
                "soundness.total_log2",
                "soundness.noise_norm",
                "prover.failure_log2",
                "prover.restarts_percent",
                "input_code.parallelograms_log2",
                "wire.request_bytes",
                "wire.response_bytes",
                "proof.total_bytes",
            ],
            Preset::PaperOprf | Preset::PaperVoprf => &[
                "security.least_bits",
                "key.public_mib",
                "key_proof.labrador_kib",
                "key_proof.lnp22_mib",
                "online.batch_proof_kib",
                "online.proof_per_query_kib",
                "online.total_kib",
                "online.amortised_total_kib",
            ],
        };
        let varies = |name: &&str| {
            let values = || self.points.iter().filter_map(|(_, report)| report.figure(name));
            let low = values().fold(f64::INFINITY, f64::min);
            values().any(|value| value - low > NOTABLE_CHANGE * low.abs())
        };
        let any_varies = names.iter().any(varies);
        names.iter().filter(|name| !any_varies || varies(name)).map(|&name| name.into()).collect()
    }
}
