//! How figures and their units are written.

use std::fmt;

use crate::models::figure::{Figure, FigureValue, Unit};

impl Unit {
    /// What follows the number in a table.
    pub(super) fn symbol(self) -> &'static str {
        match self {
            Self::Count | Self::List | Self::Log2 | Self::StdDev => "",
            Self::Bytes => "B",
            Self::Kib(_) => "KiB",
            Self::Mib => "MiB",
            Self::Bits => "bits",
            Self::Sigmas => "sd",
            Self::Percent => "%",
        }
    }

    pub(super) fn axis_label(self) -> &'static str {
        match self {
            Self::Count | Self::List => "count",
            Self::Bytes => "bytes",
            Self::Log2 => "log2",
            Self::StdDev => "fraction of the torus",
            Self::Sigmas => "standard deviations",
            Self::Kib(_) | Self::Mib | Self::Bits | Self::Percent => self.symbol(),
        }
    }
}

/// The value as a table shows it, without the unit's symbol.
impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = match &self.value {
            FigureValue::Number(number) => *number,
            FigureValue::List(items) => return write!(f, "({})", comma_separated(items)),
            FigureValue::Missing => return f.write_str("none"),
        };
        match self.unit {
            Unit::Count | Unit::List | Unit::Bytes => {
                let digits = format!("{number:.0}");
                for (index, digit) in digits.char_indices() {
                    let starts_group = index > 0 && (digits.len() - index) % 3 == 0;
                    write!(f, "{}{digit}", if starts_group { "," } else { "" })?;
                }
                Ok(())
            }
            Unit::Kib(decimals) => write!(f, "{number:.decimals$}"),
            Unit::Mib | Unit::Bits | Unit::Sigmas | Unit::Percent => write!(f, "{number:.1}"),
            Unit::Log2 => write!(f, "2^{number:.1}"),
            Unit::StdDev if (1e-3..1.0).contains(&number) => write!(f, "{number:.4}"),
            Unit::StdDev => write!(f, "2^{:.1}", number.log2()),
        }
    }
}

pub(super) fn comma_separated(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}
