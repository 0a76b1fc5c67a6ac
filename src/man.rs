//! `man`: manual pages, made from the same definitions as `--help`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::{Args, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::environment;
use crate::failure::{Failure, Outcome, STATUS_MEANINGS};

const ENVIRONMENT: &str = "Most options can also come from a variable, which the page of their \
    command names: --dir from DMOPRF_DIR, for example. The command line wins. An option that \
    confirms an action, such as --yes, has no variable. Passwords come only from a prompt or from \
    standard input.";

#[derive(Args, Debug)]
pub(crate) struct ManArgs {
    /// Write a page for every command into this folder, such as ~/.local/share/man/man1
    #[arg(long, env = "DMOPRF_OUT", value_name = "DIR")]
    out: Option<PathBuf>,
}

pub(crate) fn run(args: &ManArgs) -> Outcome {
    let mut root = environment::without_values(crate::Cli::command()).disable_help_subcommand(true);
    // This gives each subcommand its full name.
    root.build();
    let Some(dir) = &args.out else { return Ok(io::stdout().write_all(&page(&root, &[])?)?) };
    let count = std::fs::create_dir_all(dir)
        .and_then(|()| write_pages(&root, &[], dir))
        .with_context(|| format!("cannot write to {}; choose another --out", dir.display()))
        .map_err(Failure::bad_input)?;
    eprintln!("Wrote {count} pages to {}.", dir.display());
    Ok(())
}

/// Writes the pages of `command` and of all below it, and counts them.
fn write_pages(command: &Command, ancestors: &[&str], dir: &Path) -> io::Result<usize> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    std::fs::write(dir.join(format!("{name}.1")), page(command, ancestors)?)?;
    let ancestors = [ancestors, &[name]].concat();
    let below = command.get_subcommands().map(|inner| write_pages(inner, &ancestors, dir));
    Ok(1 + below.sum::<io::Result<usize>>()?)
}

fn page(command: &Command, ancestors: &[&str]) -> io::Result<Vec<u8>> {
    // clap's usage line shows the options' values, which clap_mangen's synopsis leaves out.
    let usage = command.clone().render_usage().to_string().replacen("Usage: ", "", 1);
    let mut page = Vec::new();
    Man::new(command.clone().override_usage(usage))
        .source(concat!("dmoprf ", env!("CARGO_PKG_VERSION")))
        // An empty date would be left out, and the source taken for it.
        .date(" ")
        .render(&mut page)?;

    let mut sections = Roff::new();
    if ancestors.is_empty() {
        sections.control("SH", ["EXIT STATUS"]);
        for (status, meaning) in STATUS_MEANINGS {
            sections.control("TP", []).text([bold(status.to_string())]).text([roman(meaning)]);
        }
        sections.control("SH", ["ENVIRONMENT"]).text([roman(ENVIRONMENT)]);
    } else {
        let pages: Vec<_> = ancestors.iter().map(|name| format!("{name}(1)")).collect();
        sections.control("SH", ["SEE ALSO"]).text([roman(pages.join(", "))]);
    }
    sections.to_writer(&mut page)?;
    Ok(page)
}
