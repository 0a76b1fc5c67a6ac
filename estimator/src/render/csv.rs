//! A sweep as CSV.

use crate::error::Error;
use crate::parameter_spec::Number;
use crate::sweep::SweepResults;

impl SweepResults {
    /// One row for each value: the value, the figures named (or all, if none is), and the warnings.
    ///
    /// # Errors
    /// If a figure's name is unknown.
    pub fn to_csv(&self, figures: &[&str]) -> Result<String, Error> {
        let figures = self.select(figures)?;
        let header =
            [vec![self.name.clone()], figures.clone(), vec!["warnings".to_owned()]].concat();
        let rows = self.points.iter().map(|(value, report)| {
            let cell = |name: &String| report.figure(name).map(|x| Number(x).to_string());
            let cells = figures.iter().map(|name| cell(name).unwrap_or_default()).collect();
            [vec![Number(*value).to_string()], cells, vec![report.warnings().join(" ")]].concat()
        });

        let mut csv = csv::Writer::from_writer(Vec::new());
        for row in std::iter::once(header).chain(rows) {
            csv.write_record(row).expect("the rows are equally long, and memory takes any write");
        }
        let bytes = csv.into_inner().expect("memory takes any write");
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
