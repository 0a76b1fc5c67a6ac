//! `dmoprf man`.

use std::fs;
use std::process::Command;

use crate::service::harness::needed_program;
use crate::support::{command, dmoprf, finish};

/// The words of every command at and below `words`, as `--help` lists them.
fn commands(words: &[String]) -> Vec<Vec<String>> {
    let help = help(words);
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = list.map_while(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    let names = names.filter(|name| cfg!(feature = "transcipher") || *name != "transcipher");
    let below = names.flat_map(|name| commands(&[words, &[name.into()]].concat()));
    below.chain([words.to_vec()]).collect()
}

fn help(words: &[String]) -> String {
    dmoprf(&[words, &["--help".into()]].concat(), "").success()
}

#[test]
fn every_command_has_a_page_with_its_options_and_variables_but_not_their_values() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path().join("man/man1");
    let mut man = command(&["man", "--out", dir.to_str().unwrap()]);
    man.env("DMOPRF_INVITE", "hunter2");
    assert_eq!(finish(man, "").success(), "");

    let commands = commands(&[]);
    let left_out = usize::from(!cfg!(feature = "transcipher"));
    assert_eq!(fs::read_dir(&dir).unwrap().count(), commands.len() + left_out);
    let read = |name: &str| fs::read_to_string(dir.join(name)).unwrap().replace("\\-", "-");
    for words in commands {
        let page = read(&format!("{}.1", [&["dmoprf".into()], &*words].concat().join("-")));
        let help = help(&words);
        let names = help.split(|it: char| !(it.is_alphanumeric() || "-_".contains(it)));
        for name in names.filter(|name| name.starts_with("--") || name.starts_with("DMOPRF_")) {
            assert!(page.contains(name), "no {name} in {page}");
        }
        for variable in help.split("[env: DMOPRF_").skip(1).filter_map(|it| it.split(']').next()) {
            let option = format!("--{}", variable.to_lowercase().replace('_', "-"));
            assert!(help.split_whitespace().any(|word| word == option), "no {option} in {help}");
        }
        assert!(!page.contains("hunter2") && !page.contains("DMOPRF_YES"), "{page}");
    }
    assert!(read("dmoprf-client-init.1").contains("DMOPRF_INVITE"));
    assert_eq!(dmoprf(&["man"], "").success(), fs::read_to_string(dir.join("dmoprf.1")).unwrap());

    let file = dir.join("dmoprf.1");
    dmoprf(&["man", "--out", file.to_str().unwrap()], "").fails(2, "choose another --out");
}

#[test]
#[ignore = "needs groff"]
fn groff_sets_the_first_page_without_a_warning_and_it_lists_the_exit_statuses() {
    let groff = needed_program("groff");
    let mut groff = Command::new(groff);
    groff.args(["-man", "-Tascii", "-P-cbou", "-ww"]);
    let run = finish(groff, dmoprf(&["man"], "").success());
    assert_eq!(run.stderr, "");
    let text = run.success().split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in
        ["dmoprf-server(1)", "EXIT STATUS 0 Success", "1 A wrong password", "4 Any other"]
    {
        assert!(text.contains(expected), "no {expected:?} in {text}");
    }
}

#[cfg(not(feature = "transcipher"))]
#[test]
fn a_command_that_is_left_out_is_listed_and_says_how_to_get_it() {
    assert!(help(&[]).contains("  transcipher "));
    for args in [&[][..], &["--help"], &["keygen", "--cipher", "lwr"], &["--", "-x"]] {
        dmoprf(&[&["transcipher"], args].concat(), "").fails(2, "without --no-default-features");
    }
}
