//! Options from `DMOPRF_*` variables. An option opts in with clap's `env = "DMOPRF_NAME"`.
//!
//! Give none to an option that confirms an action, says what to change, or stores for good what its
//! variable means for one run elsewhere, since a variable can linger in a shell.
//!
//! clap does not read the values itself. It would keep a line ending, take an empty value, and let a
//! variable conflict with what was typed. So a lenient look finds what was typed, and variables fill
//! what that leaves open.

use std::error::Error as _;
use std::ffi::{OsStr, OsString};

use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::parser::ValueSource;
use clap::{Arg, ArgGroup, ArgMatches, Command, Parser};

/// Prefixes of variables that name no option: the systemd unit and the tests read them.
const NO_OPTIONS: [&str; 2] = ["DMOPRF_OPTIONS", "DMOPRF_TEST_"];

/// The variables that gave options to this run.
#[derive(Debug, Default)]
pub(crate) struct UsedVariables(Vec<UsedVariable>);

#[derive(Debug)]
struct UsedVariable {
    name: String,
    /// Such as `--dir`.
    option: String,
}

impl UsedVariables {
    /// For after an error, whose cause may be an option that the user cannot see.
    pub(crate) fn mention(&self) {
        let sources =
            self.0.iter().map(|UsedVariable { name, option }| format!("{option} from {name}"));
        if !self.0.is_empty() {
            eprintln!("note: this run took {}.", sources.collect::<Vec<_>>().join(", "));
        }
    }

    /// clap's own message would name an option that nobody typed, and repeat its value.
    fn blame(&self, error: &clap::Error) -> Option<String> {
        if !matches!(error.kind(), ErrorKind::InvalidValue | ErrorKind::ValueValidation) {
            return None;
        }
        let usage = error.get(ContextKind::InvalidArg)?.to_string();
        let UsedVariable { name, option } =
            self.0.iter().find(|variable| usage.split(' ').next() == Some(&variable.option))?;
        let cause = match error.source() {
            Some(cause) => cause.to_string(),
            None => format!("write one of {}", error.get(ContextKind::ValidValue)?),
        };
        Some(format!("invalid value in {name}, for {option}: {cause}"))
    }
}

/// Parses the command line with the environment. Like clap, it exits on help or on bad usage.
pub(crate) fn parse<P: Parser>() -> (P, UsedVariables) {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let mut tree = without_values(P::command()).ignore_errors(true);
    let typed = tree.clone().get_matches_from(&words);
    tree.build();
    warn_of_strays(&tree);
    let mut command = &tree;
    let mut typed = &typed;
    let mut depth = 1;
    while let Some((name, inner)) = typed.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
    {
        command = subcommand;
        typed = inner;
        depth += 1;
    }
    let (options, variables) = fill(command, typed);
    let depth = depth.min(words.len());
    words.splice(depth..depth, options);

    let mut tree = without_variables(P::command());
    let matches = tree.try_get_matches_from_mut(words);
    match matches.and_then(|matches| P::from_arg_matches(&matches)) {
        Ok(parsed) => (parsed, variables),
        Err(error) => {
            if let Some(message) = variables.blame(&error) {
                refuse(&message);
            }
            let error = error.format(&mut tree);
            let _ = error.print();
            variables.mention();
            std::process::exit(error.exit_code())
        }
    }
}

/// A mistyped name would otherwise leave a default in force, such as SQLite for PostgreSQL.
fn warn_of_strays(tree: &Command) {
    fn knows(command: &Command, name: &str) -> bool {
        command.get_arguments().any(|arg| variable_name(arg).is_some_and(|own| own == name))
            || command.get_subcommands().any(|subcommand| knows(subcommand, name))
    }
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let is_ours =
            name.starts_with("DMOPRF_") && !NO_OPTIONS.iter().any(|other| name.starts_with(other));
        if is_ours && !knows(tree, &name) {
            eprintln!("warning: {} is ignored: no option has that name.", name.escape_debug());
        }
    }
}

/// For `--help` and the man pages. Any variable may hold a secret, if only by mistake.
pub(crate) fn without_values(command: Command) -> Command {
    command.mut_args(|arg| arg.hide_env_values(true)).mut_subcommands(without_values)
}

fn without_variables(command: Command) -> Command {
    command.mut_args(|arg| arg.env(None)).mut_subcommands(without_variables)
}

/// The variable that an option declares, or else the one that a user would expect it to have.
fn variable_name(arg: &Arg) -> Option<String> {
    let long = arg.get_long().filter(|long| !["help", "version"].contains(long))?;
    let declared = arg.get_env().map(|name| name.to_string_lossy().into_owned());
    Some(declared.unwrap_or_else(|| format!("DMOPRF_{}", long.to_uppercase().replace('-', "_"))))
}

/// The options that variables add to what was typed.
fn fill(command: &Command, typed: &ArgMatches) -> (Vec<OsString>, UsedVariables) {
    let is_typed =
        |arg: &&Arg| typed.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let arguments =
        command.get_arguments().filter(|arg| arg.is_positional() || variable_name(arg).is_some());
    let (given, open): (Vec<_>, Vec<_>) = arguments.partition(is_typed);
    let mut options = Vec::new();
    let mut variables = UsedVariables::default();
    for arg in open {
        let (Some(name), Some(long)) = (variable_name(arg), arg.get_long()) else { continue };
        let Some(value) = value_of(&name) else { continue };
        if given.iter().any(|other| exclude_each_other(command, arg, other)) {
            continue;
        }
        let option = format!("--{long}");
        if arg.get_env().is_none() {
            eprintln!("warning: {name} is ignored: here {option} counts only on the command line.");
            continue;
        }
        if arg.get_action().takes_values() {
            options.push([option.as_ref(), value.as_os_str()].join(OsStr::new("=")));
        } else if is_true(command, &name, &value) {
            options.push(option.clone().into());
        } else {
            continue;
        }
        variables.0.push(UsedVariable { name, option });
    }
    (options, variables)
}

/// Files of variables and mounted secrets often leave a line ending on a value.
fn value_of(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name)?;
    let text = value.to_str().map(|text| text.trim_end_matches(['\r', '\n']).into());
    Some(text.unwrap_or(value)).filter(|value| !value.is_empty())
}

fn is_true(command: &Command, name: &str, value: &OsStr) -> bool {
    let parsed =
        BoolishValueParser::new().parse_ref(command, None, value.to_string_lossy().trim().as_ref());
    parsed.unwrap_or_else(|_| {
        refuse(&format!(
            "invalid value in {name}: write true or false, yes or no, on or off, 1 or 0"
        ))
    })
}

fn exclude_each_other(command: &Command, one: &Arg, other: &Arg) -> bool {
    let conflicts = |a, b| command.get_arg_conflicts_with(a).contains(&b);
    let has = |group: &ArgGroup, arg: &Arg| group.get_args().any(|id| id == arg.get_id());
    let mut choices = command.get_groups().filter(|group| !(*group).clone().is_multiple());
    conflicts(one, other)
        || conflicts(other, one)
        || choices.any(|group| has(group, one) && has(group, other))
}

fn refuse(message: &str) -> ! {
    clap::Error::raw(ErrorKind::InvalidValue, format!("{message}\n")).exit()
}
