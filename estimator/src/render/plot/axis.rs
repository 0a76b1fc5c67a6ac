//! The range, scale and labels of an axis.
//!
//! plotters' own axes panic on NaN, never finish on an infinite range, and give one tick to any
//! range shorter than 2^-52. So values are scaled to a fixed size first, and no range is empty.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

const MAX_TICKS: usize = 7;
/// The room at each end, as a fraction of the range, which keeps markers off the frame.
const MARGIN: f64 = 0.05;
/// Values that differ by less than this fraction of their size are drawn as equal.
const RESOLUTION: f64 = 1e-8;

#[derive(Clone)]
pub(super) struct Axis {
    scale: Scale,
    /// After scaling.
    range: Range<f64>,
    ticks: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Scale {
    /// In multiples of this power of ten.
    Linear(f64),
    Logarithmic,
}

impl Axis {
    /// A linear axis for finite values, if there are any.
    pub(super) fn linear(values: impl Iterator<Item = f64>) -> Option<Self> {
        let (low, high) = values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let size = low.abs().max(high.abs());
        let unit = if size.is_normal() { 10f64.powf(size.log10().floor()) } else { 1.0 };
        let (low, high) = (low / unit, high / unit);
        let range = if high - low < RESOLUTION { low - 0.5..high + 0.5 } else { padded(low, high) };

        // plotters adds its steps up. Unless they are whole numbers, rounding loses the last tick.
        let ticks =
            RangedCoordf64::from(range.start * 1e12..range.end * 1e12).key_points(MAX_TICKS);
        let ticks = ticks.into_iter().map(|tick| tick / 1e12 * unit);
        let ticks = ticks.filter(|tick| tick.is_finite()).collect();
        Some(Self { scale: Scale::Linear(unit), range, ticks })
    }

    /// An axis for finite, rising values. It is logarithmic if that spaces them more evenly.
    pub(super) fn fitted(values: &[f64]) -> Option<Self> {
        let (&low, &high) = (values.first()?, values.last()?);
        let crowded = values[(values.len() - 1) / 2] - low <= (high - low) / 4.0;
        if values.len() < 3 || low <= 0.0 || high < 4.0 * low || !crowded {
            return Self::linear(values.iter().copied());
        }
        // The ticks are at swept values, which are rounder than any others.
        let least_gap = (high.ln() - low.ln()) / 5.25;
        let mut ticks = values.to_vec();
        ticks.dedup_by(|next, last| next.ln() - last.ln() < least_gap);
        Some(Self { scale: Scale::Logarithmic, range: padded(low.ln(), high.ln()), ticks })
    }

    pub(super) fn is_logarithmic(&self) -> bool {
        matches!(self.scale, Scale::Logarithmic)
    }

    /// The characters in the longest label.
    pub(super) fn label_len(&self) -> usize {
        self.ticks.iter().map(|tick| self.format_ext(tick).len()).max().unwrap_or(0)
    }

    /// Drops ticks until their labels fit side by side in a line of this many characters.
    pub(super) fn thinned(mut self, line_len: usize) -> Self {
        let label = (self.label_len() + 1) as f64 / line_len as f64;
        let (scale, least_gap) = (self.scale, label * (self.range.end - self.range.start));
        self.ticks.dedup_by(|next, last| scale.apply(*next) - scale.apply(*last) < least_gap);
        self
    }
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear(unit) => value / unit,
            Self::Logarithmic => value.ln(),
        }
    }

    fn undo(self, scaled: f64) -> f64 {
        match self {
            Self::Linear(unit) => scaled * unit,
            Self::Logarithmic => scaled.exp(),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        // plotters draws grid lines to the ends of the range, which may overflow to infinity.
        let scaled = self.scale.apply(*value).clamp(self.range.start, self.range.end);
        RangedCoordf64::from(self.range.clone()).map(&scaled, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.scale.undo(self.range.start)..self.scale.undo(self.range.end)
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, &value: &f64) -> String {
        let decimals = if self.is_logarithmic() { 3 } else { 10 };
        let tidy = |value: f64| format!("{value:.decimals$e}").parse().unwrap_or(value);
        match value.abs() {
            0.0 => "0".to_owned(),
            4096.0.. if value == value.log2().round().exp2() => format!("2^{}", value.log2()),
            ..1e-3 | 1e12.. => format!("{:e}", tidy(value)),
            1e9.. => format!("{}G", tidy(value / 1e9)),
            1e6.. => format!("{}M", tidy(value / 1e6)),
            1e4.. => format!("{}k", tidy(value / 1e3)),
            _ => tidy(value).to_string(),
        }
    }
}

fn padded(low: f64, high: f64) -> Range<f64> {
    low - MARGIN * (high - low)..high + MARGIN * (high - low)
}
