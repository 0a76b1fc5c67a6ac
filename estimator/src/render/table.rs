//! A report as text for a terminal.

use std::fmt::{self, Display, Formatter};

use crate::models::figure::{Figure, FigureValue, Unit};
use crate::parameter_spec::Number;
use crate::report::Report;

const WIDTH: usize = 100;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.heading(f)?;
        self.figure_rows(f)?;
        if !self.findings.not_modelled.is_empty() {
            let missing = self.findings.not_modelled.join(" and ");
            writeln!(f, "\nNot modelled for this set, and so never warned of: {missing}.")?;
        }

        let mut errata = self.errata().peekable();
        if errata.peek().is_some() {
            let mended = if self.options.corrected { "mended here" } else { "--corrected mends" };
            writeln!(f, "\nErrata that bear on the figures marked with their number (* {mended})")?;
        }
        for (erratum, _) in errata {
            let mark = format!("[{}]{}", erratum.number, if erratum.in_script { "*" } else { "" });
            paragraph(f, &format!("  {mark:<6}"), erratum.summary)?;
        }

        writeln!(
            f,
            "\nTo check the security, paste this into Sage beside malb/lattice-estimator:"
        )?;
        write!(f, "\n{}", self.lattice_estimator_script())?;

        // Last, where a terminal leaves them in view.
        for warning in &self.findings.warnings {
            writeln!(f)?;
            paragraph(f, "WARNING: ", warning)?;
        }
        Ok(())
    }
}

impl Report {
    fn heading(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut heading = self.set.preset().to_string();
        for (spec, value) in self.set.changes() {
            heading += &format!(", {}={}", spec.name, Number(value));
        }
        if self.options.corrected && self.errata().next().is_some() {
            heading += ", corrected";
        }
        paragraph(f, "Set: ", &heading)
    }

    fn figure_rows(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows =
            || self.findings.sections.iter().flat_map(|s| &s.figures).filter(|row| row.in_table);
        let label_width = rows().map(|row| row.label.chars().count()).max().unwrap_or(0);
        let value_width = rows().map(|row| row.to_string().len()).max().unwrap_or(0);
        for section in &self.findings.sections {
            writeln!(f, "\n{}", section.title)?;
            for row in section.figures.iter().filter(|row| row.in_table) {
                let symbol = if matches!(row.value, FigureValue::Missing) {
                    ""
                } else {
                    row.unit.names().symbol
                };
                let marks = match row.errata.as_slice() {
                    [] => String::new(),
                    numbers => format!("[{}] ", comma_separated(numbers)),
                };
                let (label, value, remark) = (&row.label, row.to_string(), &row.remark);
                let line = format!(
                    "  {label:<label_width$}  {value:>value_width$} {symbol:<4}  {marks}{remark}"
                );
                writeln!(f, "{}", line.trim_end())?;
            }
        }
        Ok(())
    }
}

/// Wraps `text`, with later lines indented to the end of `prefix`.
fn paragraph(f: &mut Formatter<'_>, prefix: &str, text: &str) -> fmt::Result {
    let mut line = prefix.to_owned();
    for word in text.split(' ') {
        if line.len() + word.len() > WIDTH {
            writeln!(f, "{}", line.trim_end())?;
            line = " ".repeat(prefix.len());
        }
        line = line + word + " ";
    }
    writeln!(f, "{}", line.trim_end())
}

/// The value as a table shows it, without the unit's symbol.
impl Display for Figure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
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

fn comma_separated(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}
