//! A sweep as an SVG image: one small chart for each figure, since their units differ.
//!
//! All text comes from this crate's own names, which need no escaping.

use crate::error::Error;
use crate::parameter_spec::Number;
use crate::preset::Preset;
use crate::sweep::SweepResults;

/// A figure that moves by less than this fraction is plotted only on request.
const NOTABLE_CHANGE: f64 = 0.02;
const PANEL_WIDTH: f64 = 400.0;
const PANEL_HEIGHT: f64 = 280.0;
const HEADER_HEIGHT: f64 = 64.0;
/// The plotting area within a panel.
const LEFT: f64 = 92.0;
const RIGHT: f64 = PANEL_WIDTH - 28.0;
const TOP: f64 = 34.0;
const BOTTOM: f64 = PANEL_HEIGHT - 56.0;

const LINE: &str = "#1f5fa8";
const WARNED: &str = "#c2410c";
const GRID: &str = "#dddddd";

impl SweepResults {
    /// An SVG image with a panel for each figure named or, if none is, for the main ones that vary.
    ///
    /// # Errors
    /// If a figure's name is unknown.
    pub fn to_svg(&self, figures: &[&str]) -> Result<String, Error> {
        let figures = if figures.is_empty() { self.headlines() } else { self.select(figures)? };
        Ok(draw(self, &figures))
    }

    fn headlines(&self) -> Vec<String> {
        let names: &[&str] = match self.preset {
            Preset::Default => &[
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

fn draw(results: &SweepResults, figures: &[String]) -> String {
    let columns = if figures.len() == 4 { 2 } else { figures.len().min(3) };
    let width = columns as f64 * PANEL_WIDTH;
    let height = HEADER_HEIGHT + figures.len().div_ceil(columns) as f64 * PANEL_HEIGHT;
    let title = format!("{}: sweep of {}", results.preset, results.name);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, 'DejaVu Sans', sans-serif" font-size="12" fill="#222222">
<title>{title}</title>
<rect width="{width}" height="{height}" fill="white"/>
<text x="16" y="28" font-size="15" font-weight="bold">{title}</text>
"##
    );
    if results.points.iter().any(|(_, report)| !report.warnings().is_empty()) {
        svg += &marker(21.0, 46.0, true, "");
        svg += "<text x=\"32\" y=\"50\">The set has a warning at this value</text>\n";
    }
    for (index, figure) in figures.iter().enumerate() {
        let x = (index % columns) as f64 * PANEL_WIDTH;
        let y = HEADER_HEIGHT + (index / columns) as f64 * PANEL_HEIGHT;
        svg += &format!("<g transform=\"translate({x} {y})\">\n{}</g>\n", panel(results, figure));
    }
    svg + "</svg>\n"
}

fn panel(results: &SweepResults, figure: &str) -> String {
    let text = |x: f64, y: f64, anchor: &str, style: &str, text: &str| {
        format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\"{style}>{text}</text>\n")
    };
    let (middle_x, middle_y) = ((LEFT + RIGHT) / 2.0, (TOP + BOTTOM) / 2.0);
    let mut svg = text(middle_x, TOP - 14.0, "middle", " font-weight=\"bold\"", figure);
    let heights = results.points.iter().filter_map(|(_, report)| report.figure(figure));
    let Some(vertical) = Axis::rounded(heights, BOTTOM, TOP) else {
        return svg + &text(middle_x, middle_y, "middle", "", "No value anywhere in this sweep");
    };
    let horizontal =
        Axis::fitted(results.points.iter().map(|point| point.0).collect(), LEFT, RIGHT);

    for (y, label) in vertical.marks() {
        svg += &format!("<path d=\"M{LEFT} {y:.1}H{RIGHT}\" stroke=\"{GRID}\"/>\n");
        svg += &text(LEFT - 8.0, y + 4.0, "end", "", &label);
    }
    for (x, label) in horizontal.marks() {
        svg += &format!("<path d=\"M{x:.1} {TOP}V{BOTTOM}\" stroke=\"{GRID}\"/>\n");
        svg += &text(x, BOTTOM + 18.0, "middle", "", &label);
    }
    let scale = if horizontal.logarithmic { " (log scale)" } else { "" };
    svg += &text(middle_x, BOTTOM + 36.0, "middle", "", &format!("{}{scale}", results.name));
    let unit = results.sample().findings.figures().find(|(name, _)| name == figure);
    let unit = unit.map_or("", |(_, figure)| figure.unit.axis_label());
    svg += &text(-middle_y, 18.0, "middle", " transform=\"rotate(-90)\"", unit);

    // The line breaks where the model has no value.
    let (mut path, mut markers, mut command) = (String::new(), String::new(), 'M');
    for (value, report) in &results.points {
        let Some(height) = report.figure(figure) else {
            command = 'M';
            continue;
        };
        let (x, y) = (horizontal.position(*value), vertical.position(height));
        path += &format!("{command}{x:.1} {y:.1}");
        let tip = format!("<title>{}: {}</title>", Number(*value), Number(height));
        markers += &marker(x, y, !report.warnings().is_empty(), &tip);
        command = 'L';
    }
    svg + &format!(
        "<path d=\"{path}\" fill=\"none\" stroke=\"{LINE}\" stroke-width=\"2\"/>\n{markers}"
    )
}

/// Hollow as well as coloured, so that a warning shows in grey too.
fn marker(x: f64, y: f64, warned: bool, tip: &str) -> String {
    let (fill, stroke) = if warned { ("white", WARNED) } else { (LINE, LINE) };
    format!(
        "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3\" fill=\"{fill}\" stroke=\"{stroke}\" \
         stroke-width=\"1.5\">{tip}</circle>\n"
    )
}

/// Maps the values from `low` to `high` to the pixels from `start` to `end`.
struct Axis {
    low: f64,
    high: f64,
    start: f64,
    end: f64,
    logarithmic: bool,
    ticks: Vec<f64>,
}

impl Axis {
    /// A linear axis that begins and ends on a tick, if there are any values.
    fn rounded(values: impl Iterator<Item = f64>, start: f64, end: f64) -> Option<Self> {
        let (low, high) = values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        Some(Self::linear(low, high, start, end))
    }

    /// An axis for positive, rising values. It is logarithmic if that spaces them more evenly.
    fn fitted(values: Vec<f64>, start: f64, end: f64) -> Self {
        let (low, median, high) =
            (values[0], values[(values.len() - 1) / 2], values[values.len() - 1]);
        if values.len() < 3 || high < 4.0 * low || median - low > (high - low) / 4.0 {
            return Self::linear(low, high, start, end);
        }
        let mut ticks = vec![low];
        for value in values {
            if value / ticks[ticks.len() - 1] > (high / low).powf(0.19) {
                ticks.push(value);
            }
        }
        Self { low, high, start, end, logarithmic: true, ticks }
    }

    fn linear(low: f64, high: f64, start: f64, end: f64) -> Self {
        let pad = match (low == high, low == 0.0) {
            (false, _) => 0.0,
            (true, true) => 1.0,
            (true, false) => low.abs() / 10.0,
        };
        let (low, high) = (low - pad, high + pad);
        let least = (high - low) / 5.0;
        let power = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].map(|m| m * power).into_iter().find(|&step| step >= least);
        let step = step.unwrap_or(10.0 * power);
        let (first, last) = ((low / step).floor(), (high / step).ceil());
        let ticks = (0..=(last - first) as u32).map(|i| (first + f64::from(i)) * step).collect();
        Self { low: first * step, high: last * step, start, end, logarithmic: false, ticks }
    }

    fn position(&self, value: f64) -> f64 {
        let fraction = match self.logarithmic {
            true => (value / self.low).ln() / (self.high / self.low).ln(),
            false => (value - self.low) / (self.high - self.low),
        };
        self.start + fraction * (self.end - self.start)
    }

    fn marks(&self) -> impl Iterator<Item = (f64, String)> {
        let digits = if self.logarithmic { 3 } else { 8 };
        self.ticks.iter().map(move |&tick| (self.position(tick), label(tick, digits)))
    }
}

/// A short label, with at most `digits` digits after the first.
fn label(value: f64, digits: usize) -> String {
    let tidy = |value: f64| format!("{value:.digits$e}").parse().unwrap_or(value);
    match value.abs() {
        0.0 => "0".to_owned(),
        4096.0.. if value > 0.0 && value.log2().fract() == 0.0 => format!("2^{}", value.log2()),
        ..1e-3 | 1e12.. => format!("{:e}", tidy(value)),
        1e9.. => format!("{}G", tidy(value / 1e9)),
        1e6.. => format!("{}M", tidy(value / 1e6)),
        1e4.. => format!("{}k", tidy(value / 1e3)),
        _ => tidy(value).to_string(),
    }
}
