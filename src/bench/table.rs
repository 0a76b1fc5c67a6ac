//! The rows of the linear suite's times and sizes.

use std::fmt;

use crate::progress::{format_bytes, format_seconds};

/// The times in seconds that each step is compared with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    pub(super) argon2id: f64,
    /// The tfhe suite's, if that ran.
    pub(super) evaluation: Option<f64>,
}

impl Table {
    pub(super) fn write_times(
        self,
        out: &mut fmt::Formatter<'_>,
        title: &str,
        steps: &[(&str, f64)],
    ) -> fmt::Result {
        let against = self.evaluation.map_or(String::new(), |_| format!("{:>14}", "Against E"));
        writeln!(out, "{title:<34}{:>12}{against}{:>12}", "Median time", "Argon2ids")?;
        for &(name, seconds) in steps {
            let time = format_seconds(seconds);
            let against = self.evaluation.map_or(String::new(), |whole| {
                let ratio = whole / seconds;
                format!("{:>14}", format!("E/{ratio:.*}", usize::from(ratio < 10.0)))
            });
            writeln!(out, "{name:<34}{time:>12}{against}{:>12.3}", seconds / self.argon2id)?;
        }
        Ok(())
    }

    pub(super) fn write_sizes(
        out: &mut fmt::Formatter<'_>,
        sizes: &[(&str, usize)],
    ) -> fmt::Result {
        sizes
            .iter()
            .try_for_each(|&(name, len)| writeln!(out, "{name:<32}{:>14}", format_bytes(len)))
    }
}
