//! One named number.

#[derive(Clone, Debug)]
pub(crate) struct Figure {
    /// The name in JSON and CSV, which ends in the unit. Users' scripts rely on it.
    pub(crate) key: String,
    pub(crate) label: String,
    pub(crate) value: FigureValue,
    pub(crate) unit: Unit,
    pub(crate) remark: String,
    /// The numbers of the errata that affect it.
    pub(crate) errata: Vec<u8>,
    pub(crate) in_table: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum FigureValue {
    Number(f64),
    List(Vec<u32>),
    /// The model has no answer at these parameters.
    Missing,
}

impl From<f64> for FigureValue {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<Option<f64>> for FigureValue {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Missing, Self::Number)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Unit {
    Count,
    /// Several whole numbers.
    List,
    Bytes,
    /// KiB, with this many decimals.
    Kib(usize),
    Mib,
    /// Bits of security or of entropy.
    Bits,
    /// The figure is the base-2 logarithm of a quantity.
    Log2,
    /// A standard deviation, as a fraction of the torus.
    StdDev,
    /// A distance, in standard deviations.
    Sigmas,
    Percent,
}

/// How a unit is written.
pub(crate) struct UnitNames {
    /// The end of a figure's key.
    suffix: &'static str,
    /// What follows the number in a table.
    pub(crate) symbol: &'static str,
    pub(crate) axis: &'static str,
}

impl Unit {
    pub(crate) fn names(self) -> UnitNames {
        let (suffix, symbol, axis) = match self {
            Self::Count | Self::List => ("", "", "count"),
            Self::Bytes => ("_bytes", "B", "bytes"),
            Self::Kib(_) => ("_kib", "KiB", "KiB"),
            Self::Mib => ("_mib", "MiB", "MiB"),
            Self::Bits => ("_bits", "bits", "bits"),
            Self::Log2 => ("_log2", "", "log2"),
            Self::StdDev => ("_std_dev", "", "fraction of the torus"),
            Self::Sigmas => ("_sigmas", "sd", "standard deviations"),
            Self::Percent => ("_percent", "%", "%"),
        };
        UnitNames { suffix, symbol, axis }
    }

    /// Drops the digits that the models cannot vouch for.
    fn round(self, number: f64) -> f64 {
        match self {
            Self::Count | Self::List | Self::Bytes => number.ceil(),
            Self::Kib(decimals) => round(number, decimals),
            Self::Mib => round(number, 1),
            Self::Bits | Self::Log2 | Self::Sigmas | Self::Percent => round(number, 2),
            Self::StdDev => format!("{number:.3e}").parse().unwrap_or(number),
        }
    }
}

/// Rounds as Python does, which the paper's figures depend on: 246.25 becomes 246.2.
pub(crate) fn round(number: f64, decimals: usize) -> f64 {
    format!("{number:.decimals$}").parse().unwrap_or(number)
}

impl Figure {
    pub(crate) fn new(
        name: &str,
        label: impl Into<String>,
        value: impl Into<FigureValue>,
        unit: Unit,
    ) -> Self {
        let value = match value.into() {
            FigureValue::Number(number) => FigureValue::Number(unit.round(number)),
            other => other,
        };
        Self {
            key: format!("{name}{}", unit.names().suffix),
            label: label.into(),
            value,
            unit,
            remark: String::new(),
            errata: Vec::new(),
            in_table: true,
        }
    }

    pub(crate) fn bytes(name: &str, label: impl Into<String>, bytes: f64) -> Self {
        Self::new(name, label, bytes, Unit::Bytes)
    }

    pub(crate) fn remark(self, remark: impl Into<String>) -> Self {
        Self { remark: remark.into(), ..self }
    }

    pub(crate) fn errata(mut self, numbers: &[u8]) -> Self {
        self.errata.extend(numbers);
        self.errata.sort_unstable();
        self.errata.dedup();
        self
    }

    /// Leaves the figure out of the table, where another's remark gives it.
    pub(crate) fn data_only(self) -> Self {
        Self { in_table: false, ..self }
    }

    pub(crate) fn number(&self) -> Option<f64> {
        match self.value {
            FigureValue::Number(number) => Some(number),
            FigureValue::List(_) | FigureValue::Missing => None,
        }
    }
}
