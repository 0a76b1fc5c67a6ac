//! `dmoprf estimate`: sizes, noise and security of a parameter set.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use oprf_estimator::{Error, MAX_FILE_LEN, Options, ParameterSet, Preset, Sweep};

use crate::failure::{Failure, Outcome};

#[derive(Debug, clap::Args)]
pub(crate) struct EstimateArgs {
    /// linear, tfhe, paper-oprf or paper-voprf. Without it, and without a file that names one, tfhe
    set: Option<Preset>,

    /// A TOML or JSON file that overrides values of SET or, without SET, gives them all
    #[arg(long, env = "DMOPRF_PARAMS", value_name = "FILE")]
    params: Option<PathBuf>,

    /// Inputs that share one request
    #[arg(long, env = "DMOPRF_BATCH", value_name = "L", default_value_t = Options::DEFAULT_BATCH)]
    #[arg(value_parser = count, allow_negative_numbers = true)]
    batch: u64,

    /// Evaluations under one tag, which decide how much of its key leaks; 2^20 is understood
    #[arg(long, value_name = "Q", default_value_t = Options::DEFAULT_EVALUATIONS)]
    #[arg(value_parser = count, allow_negative_numbers = true)]
    #[arg(env = "DMOPRF_EVALUATIONS")]
    evaluations: u64,

    /// Mend the defects of the paper's scripts
    #[arg(long, env = "DMOPRF_CORRECTED")]
    corrected: bool,

    /// Print JSON
    #[arg(long, env = "DMOPRF_JSON", conflicts_with_all = ["sweep", "lattice_estimator"])]
    json: bool,

    /// Print the set as a file to edit: TOML, or JSON with --json
    #[arg(long, env = "DMOPRF_PRINT_PARAMS", group = "output")]
    print_params: bool,

    /// Print only the Sage script for malb/lattice-estimator
    #[arg(long, env = "DMOPRF_LATTICE_ESTIMATOR", group = "output")]
    lattice_estimator: bool,

    /// Print CSV for several values of a parameter, or of batch or evaluations
    ///
    /// VALUES is FROM..TO, FROM..TO:STEP or A,B,C. A range includes its end, and a step such as x2
    /// multiplies.
    #[arg(long, env = "DMOPRF_SWEEP", value_name = "NAME=VALUES", group = "output")]
    sweep: Option<Sweep>,

    /// Also plot the sweep to this file
    #[arg(long, env = "DMOPRF_SVG", value_name = "FILE", requires = "sweep")]
    svg: Option<PathBuf>,

    /// Keep the sweep to these figures, named as in the JSON: wire.key_bytes,security.least_bits
    #[arg(long, value_name = "NAMES", requires = "sweep", value_delimiter = ',')]
    #[arg(env = "DMOPRF_FIGURES")]
    figures: Vec<String>,
}

pub(crate) fn run(args: &EstimateArgs) -> Outcome {
    let set = match &args.params {
        Some(path) => read_set(path, args.set).map_err(Failure::bad_input)?,
        None => ParameterSet::new(args.set.unwrap_or(Preset::Tfhe)),
    };
    let options = Options::new()
        .with_batch(args.batch)
        .with_evaluations(args.evaluations)
        .with_corrections(args.corrected);

    if args.print_params {
        return print(&if args.json { set.to_json() } else { set.to_toml() });
    }
    if let Some(sweep) = &args.sweep {
        let results = sweep.run(&set, &options).map_err(Failure::bad_input)?;
        let figures: Vec<&str> = args.figures.iter().map(|name| name.trim()).collect();
        let csv = results.to_csv(&figures).map_err(Failure::bad_input)?;
        if let Some(path) = &args.svg {
            write_plot(path, &results.to_svg(&figures).map_err(Failure::bad_input)?)?;
        }
        return print(&csv);
    }

    let report = oprf_estimator::estimate(&set, &options).map_err(Failure::bad_input)?;
    if args.json {
        print(&(serde_json::to_string_pretty(&report)? + "\n"))
    } else if args.lattice_estimator {
        print(&report.lattice_estimator_script())
    } else {
        print(&report.to_string())
    }
}

fn read_set(path: &Path, base: Option<Preset>) -> anyhow::Result<ParameterSet> {
    let mut contents = Vec::new();
    // One byte past the limit is enough to have the file refused.
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_LEN as u64 + 1).read_to_end(&mut contents))
        .with_context(|| format!("cannot read the parameter file {}", path.display()))?;
    ParameterSet::from_file_contents(&contents, base).map_err(|error| {
        let advice = match error {
            Error::MissingParameters { preset, .. } => {
                &format!(", as in `dmoprf estimate {preset} --params FILE`")
            }
            Error::UnnamedPaperSet(_) => {
                ", as in `dmoprf estimate paper-oprf --params FILE` (or paper-voprf)"
            }
            Error::EmptyFile => "; `dmoprf estimate --print-params` prints a file",
            _ => "",
        };
        anyhow!("{}: {error}{advice}", path.display())
    })
}

/// Replaces an earlier plot, but no other file: `--svg` and `--params` are easily mixed up.
fn write_plot(path: &Path, svg: &str) -> Outcome {
    let is_svg = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    if !is_svg && fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() > 0) {
        let path = path.display();
        return Err(Failure::bad_input(anyhow!(
            "{path} exists; give --svg a name that ends in .svg"
        )));
    }
    let written = fs::write(path, svg);
    Ok(written.with_context(|| format!("cannot write the plot to {}", path.display()))?)
}

/// A reader that has seen enough, such as `head`, is not a failure.
fn print(text: &str) -> Outcome {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn count(text: &str) -> Result<u64, &'static str> {
    let count = match text.strip_prefix("2^") {
        Some(exponent) => exponent.parse().ok().and_then(|exponent| 2u64.checked_pow(exponent)),
        None => text.parse().ok(),
    };
    count.ok_or("expected a positive whole number below 2^64, such as 64 or 2^20")
}
