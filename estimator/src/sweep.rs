//! Estimates along one parameter.

use std::str::FromStr;

use rayon::prelude::*;

use crate::error::Error;
use crate::models::findings::Findings;
use crate::options::Options;
use crate::parameter_spec::{Number, ValueDomain};
use crate::parameters::ParameterSet;
use crate::preset::Preset;
use crate::report::{Report, estimate};

const MAX_POINTS: usize = 256;
/// A range without a step is cut into at most this many steps.
const DEFAULT_STEPS: f64 = 16.0;
const ANY_NUMBER: ValueDomain = ValueDomain::Real(-1e300, 1e300);
const SYNTAX: &str = "NAME=FROM..TO, NAME=FROM..TO:STEP or NAME=A,B,C";

/// A parameter, or `batch` or `evaluations`, and the values to try for it.
///
/// Written `NAME=FROM..TO`, `NAME=FROM..TO:STEP` or `NAME=A,B,C`. A range includes its end, and a
/// step such as `x2` multiplies.
///
/// ```
/// use oprf_estimator::{Options, ParameterSet, Preset, Sweep};
///
/// let sweep: Sweep = "batch=1..64:x4".parse()?;
/// let results = sweep.run(&ParameterSet::new(Preset::PaperOprf), &Options::new())?;
/// assert_eq!(results.to_csv(&["online.proof_per_query_kib"])?.lines().count(), 1 + 4);
/// # Ok::<(), oprf_estimator::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Sweep {
    name: String,
    points: Points,
}

#[derive(Clone, Debug, PartialEq)]
enum Points {
    List(Vec<f64>),
    Range { from: f64, to: f64, step: Option<SweepStep> },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum SweepStep {
    Add(f64),
    Multiply(f64),
}

impl FromStr for Sweep {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::invalid("sweep", format!("{text:?}"), SYNTAX);
        let (name, values) = text.split_once('=').ok_or_else(malformed)?;
        let number = |text: &str| ANY_NUMBER.parse(name, text).map_err(|_| malformed());
        let points = match values.split_once("..") {
            None => Points::List(values.split(',').map(number).collect::<Result<_, _>>()?),
            Some((from, rest)) => {
                let rest = rest.strip_prefix('=').unwrap_or(rest);
                let (to, step) = rest.split_once(':').map_or((rest, None), |(a, b)| (a, Some(b)));
                let step = step.map(|step| match step.trim().strip_prefix('x') {
                    Some(factor) => number(factor).map(SweepStep::Multiply),
                    None => number(step).map(SweepStep::Add),
                });
                Points::Range { from: number(from)?, to: number(to)?, step: step.transpose()? }
            }
        };
        Ok(Self { name: name.trim().to_owned(), points })
    }
}

impl Sweep {
    /// Estimates `set` at each value, in the current rayon pool.
    ///
    /// Where a value contradicts another parameter, the report has no figures and a warning says why.
    ///
    /// # Errors
    /// If the name is unknown, a value is out of range, there are more than 256, or none gives a
    /// valid set.
    pub fn run(&self, set: &ParameterSet, options: &Options) -> Result<SweepResults, Error> {
        let values = self.values(match &*self.name {
            "batch" => Options::batch_domain(set.preset()),
            "evaluations" => Options::EVALUATIONS,
            name => set.spec(name, &["batch", "evaluations"])?.1.domain,
        })?;
        let point = |&value: &f64| {
            let (mut set, mut options) = (set.clone(), *options);
            match &*self.name {
                "batch" => options.batch = value as u64,
                "evaluations" => options.evaluations = value as u64,
                name => set.set(name, value)?,
            }
            Ok(match estimate(&set, &options) {
                Ok(report) => ((value, report), None),
                Err(error) => {
                    let mut findings = Findings::default();
                    findings.warn(format!("{error}."));
                    ((value, Report { set, options, findings }), Some(error))
                }
            })
        };
        let (points, errors): (Vec<_>, Vec<_>) =
            values.par_iter().map(point).collect::<Result<_, Error>>()?;
        let Some(first_valid) = errors.iter().position(Option::is_none) else {
            return Err(errors[0].clone().expect("every point failed"));
        };
        Ok(SweepResults { name: self.name.clone(), preset: set.preset(), points, first_valid })
    }

    /// The values to try, in rising order. There is always at least one.
    fn values(&self, domain: ValueDomain) -> Result<Vec<f64>, Error> {
        let mut values = match self.points {
            Points::List(ref values) => values.clone(),
            Points::Range { from, to, step } => self.range(domain, from, to, step)?,
        };
        if values.len() > MAX_POINTS {
            let expected = format!("at most {MAX_POINTS} values; take a larger step");
            return Err(Error::invalid("sweep", format!("too long for {}", self.name), expected));
        }
        values.iter().try_for_each(|&value| domain.check(&self.name, value).map(drop))?;
        values.sort_by(f64::total_cmp);
        values.dedup();
        Ok(values)
    }

    fn range(
        &self,
        domain: ValueDomain,
        from: f64,
        to: f64,
        step: Option<SweepStep>,
    ) -> Result<Vec<f64>, Error> {
        if domain.check(&self.name, from)? > domain.check(&self.name, to)? {
            let range = format!("{}={}..{}", self.name, Number(from), Number(to));
            return Err(Error::invalid("sweep", range, "a range that rises"));
        }
        let even = (to - from) / DEFAULT_STEPS;
        let step = match (step, domain) {
            (Some(SweepStep::Add(size)), _) if size <= 0.0 => {
                return Err(Error::invalid("step", Number(size), "above 0"));
            }
            (Some(SweepStep::Multiply(factor)), _) if factor <= 1.0 => {
                return Err(Error::invalid("step", format!("x{}", Number(factor)), "above x1"));
            }
            (Some(step), _) => step,
            (None, _) if from == to => return Ok(vec![from]),
            (None, ValueDomain::PowerOfTwo(..)) => SweepStep::Multiply(2.0),
            (None, ValueDomain::Whole(..)) => SweepStep::Add(even.ceil()),
            (None, ValueDomain::Real(..)) => SweepStep::Add(even),
        };
        let value = |index: i32| {
            let value = match step {
                SweepStep::Add(size) => from + size * f64::from(index),
                SweepStep::Multiply(factor) => from * factor.powi(index),
            };
            // Twelve digits, so that 0.1 + 0.2 is 0.3 and a range keeps its end.
            let tidy = format!("{value:.11e}").parse().unwrap_or(value);
            if index == 0 || value.fract() == 0.0 { value } else { tidy }
        };
        let within = |value: &f64| *value <= to || *value / to < 1.0 + 1e-11 && to.fract() != 0.0;
        Ok((0..=MAX_POINTS as i32).map(value).take_while(within).map(|v| v.min(to)).collect())
    }
}

/// The report at each value of a [`Sweep`].
#[derive(Clone, Debug)]
pub struct SweepResults {
    pub(crate) name: String,
    pub(crate) preset: Preset,
    pub(crate) points: Vec<(f64, Report)>,
    first_valid: usize,
}

impl SweepResults {
    /// Each value with its report, in rising order.
    pub fn points(&self) -> &[(f64, Report)] {
        &self.points
    }

    /// A report from a valid point, from which to read the names and units of the figures.
    pub(crate) fn sample(&self) -> &Report {
        &self.points[self.first_valid].1
    }

    /// The names asked for or, if none is, all that can hold a number.
    pub(crate) fn select(&self, names: &[&str]) -> Result<Vec<String>, Error> {
        let known: Vec<String> = self.sample().numeric_figures().collect();
        if let Some(name) = names.iter().find(|&name| !known.iter().any(|known| known == name)) {
            let known: Vec<&str> = known.iter().map(String::as_str).collect();
            return Err(Error::unknown("figure", name, &known));
        }
        Ok(if names.is_empty() { known } else { names.iter().map(|&name| name.into()).collect() })
    }
}
