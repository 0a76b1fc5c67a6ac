//! Options from `DMOPRF_*` variables.

use std::fs;

use crate::service::harness::Server;
use crate::support::{Run, command, dmoprf, finish};

const BCRYPT: &str = "$2b$04$abcdefghijklmnopqrstuu5s2v8.iXieOjg/.AySBTTZIIVFJeBui";

/// The names are those after `DMOPRF_`.
fn with(variables: &[(&str, &str)], args: &[&str], stdin: &str) -> Run {
    let mut command = command(args);
    command.envs(variables.iter().map(|(name, value)| (format!("DMOPRF_{name}"), value)));
    finish(command, stdin)
}

#[test]
fn a_server_and_a_client_run_on_variables_and_the_command_line_wins() {
    let mut server = Server::empty();
    with(&[("DIR", &server.dir)], &["server", "init", "--disposable"], "").success();
    let mut run = command(&[""; 0]);
    run.envs([("DMOPRF_RATE", "2/h"), ("DMOPRF_TRUST_CLIENTS", "Off"), ("DMOPRF_QUEUE", "")]);
    run.envs([("DMOPRF_CLIENT_RATE", "nonsense"), ("DMOPRF_DIR", "elsewhere")]);
    server.run_as(run, &["--client-rate", "100/h"]);
    let token =
        with(&[("DIR", &server.dir), ("TENANT", "shop")], &["server", "invite"], "").success();

    let dir = server.new_path();
    let client =
        [("DIR", &*dir), ("SERVER", &server.url), ("INVITE", &token), ("TAG", "-alice\r\n")];
    with(&client, &["client", "init"], "").succeeds_saying("Enrolled");
    with(&client, &["client", "init"], "").succeeds_saying("Already enrolled");
    let eval = |options: &[&str]| with(&client, &[&["client", "eval"], options].concat(), "pw");
    assert_eq!(eval(&[]).success(), server.plain("shop", "-alice", "pw"));
    assert_eq!(eval(&["--tag-hex", "626f62"]).success(), server.plain("shop", "bob", "pw"));
    assert_eq!(eval(&["--tag", "bob"]).success(), server.plain("shop", "bob", "pw"));
    eval(&["--tag", "bob"]).fails(3, "2/h");
    assert!(!server.log().contains("proofs are not checked"));

    let admin = [("DIR", &*server.dir), ("TENANT", "shop"), ("TAG", "-alice"), ("CLIENT", "x")];
    let unlock = |args: &[&str]| with(&admin, &[&["server", "unlock"], args].concat(), "");
    unlock(&["--tag-hex", "626f62"]).succeeds_saying("forgiven: 2");
    let record = with(&client, &["password", "hash", "--memory", "64"], "pw").success();
    with(&client, &["password", "verify", record.trim_end()], "guess").fails(1, "wrong password");
    let by_record = unlock(&["--", record.trim_end()]);
    by_record.succeeds_saying("forgiven: 1");
    assert!(!by_record.stderr.contains("DMOPRF"), "{by_record:#?}");
    unlock(&[]).fails(2, "DMOPRF_TAG is ignored");
}

#[test]
fn an_option_overrides_the_variables_that_it_conflicts_with() {
    let server = Server::start(&[]);
    let (client, table) = (server.enrol("shop"), server.new_path());
    fs::write(&table, format!("name,hash\nalice,{BCRYPT}\n")).unwrap();
    let remote = [("DIR", &*client.dir), ("SERVER", &server.url), ("BATCH", "4")];
    let beside = [("SERVER_DIR", &*server.dir), ("TENANT", "shop")];
    let both = [&remote[..], &beside].concat();
    let wrap = |variables: &[(&str, &str)], options: &[&str]| {
        let args = ["password", "wrap", &table, "--output", &server.new_path()].map(String::from);
        with(variables, &[&args.each_ref().map(String::as_str)[..], options].concat(), "")
    };

    let server_dir = ["--server-dir", &server.dir];
    for (variables, options, calls) in [
        (&remote[..], &[][..], 1),
        (&beside, &[], 1),
        (&both, &["--dir", &client.dir], 2),
        (&both, &server_dir, 2),
    ] {
        wrap(variables, options).success();
        assert_eq!(
            server.metric(r#"requests_total{route="/v1/pads",outcome="ok"}"#),
            calls,
            "{variables:?} {options:?}"
        );
    }
    let ambiguous = wrap(&both, &[]);
    ambiguous.fails(2, "--dir from DMOPRF_DIR");
    ambiguous.fails(2, "--server-dir from DMOPRF_SERVER_DIR");
}

#[test]
fn a_flag_takes_the_usual_words() {
    let estimate = |value, options: &[&str]| {
        with(&[("JSON", value)], &[&["estimate", "linear"], options].concat(), "")
    };
    for value in ["1", "true", "TRUE", "Yes", "on", " y\r\n"] {
        assert!(estimate(value, &[]).success().starts_with('{'), "{value}");
    }
    for value in ["0", "False", "NO", "off", ""] {
        assert!(!estimate(value, &[]).success().starts_with('{'), "{value}");
    }
    estimate("maybe", &[]).fails(2, "DMOPRF_JSON: write true or false");
    assert!(estimate("0", &["--json"]).success().starts_with('{'));
    assert!(!estimate("1", &["--lattice-estimator"]).success().starts_with('{'));
}

#[test]
fn errors_and_help_name_the_variable_and_repeat_no_secret() {
    let server = Server::empty();
    let (dir, secret) = (("DIR", &*server.dir), "dmoprf1:shop:hunter2");
    let run = |variable, args: &[&str]| {
        let run = with(&[dir, variable], args, "");
        assert!(!run.stderr.contains("hunter2") && !run.stdout.contains("hunter2"), "{run:#?}");
        run
    };
    run(("RATE", secret), &["server", "run"]).fails(2, "invalid value in DMOPRF_RATE, for --rate");
    run(("CLIENT_RATE", "30"), &["server", "run"]).fails(2, "DMOPRF_CLIENT_RATE");
    run(("SUITE", secret), &["client", "init"]).fails(2, "--suite: write one of linear, tfhe");
    run(("INVITE", secret), &["client", "init"]).fails(2, "--invite from DMOPRF_INVITE");
    run(("TLS_CERT", "chain.pem"), &["server", "run"]).fails(2, "--tls-cert from DMOPRF_TLS_CERT");
    run(("DATABASE", "mysql://u:hunter2@db"), &["server", "init"]).fails(2, "postgres://");
    with(&[("DIR", "")], &["server", "keys"], "").fails(2, "--dir <DIR>");

    for args in [["client", "init", "--help"], ["client", "init", "-h"], ["help", "client", "init"]]
    {
        let help = run(("INVITE", secret), &args).success();
        assert!(help.contains("[env: DMOPRF_INVITE]") && !help.contains("DMOPRF_FORCE"), "{help}");
    }
    assert!(dmoprf(&["server", "run", "-h"], "").success().contains("[env: DMOPRF_CLIENT_RATE]"));
    run(("INVITE", secret), &["client"]).fails(2, "Usage: dmoprf client <COMMAND>");
    run(("INVITE", secret), &["client", "ini"]).fails(2, "unrecognized subcommand 'ini'");
}

#[test]
fn no_variable_confirms_or_says_what_to_change() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    server.admin("rotate", &[]).success();
    let (key, backup) = (client.http(&server).key_id().to_string(), server.new_path());
    let state = || ["clients", "keys"].map(|list| server.admin(list, &[]).success());
    let before = state();
    for (variable, subcommand) in [
        (("TENANT", "shop"), "revoke"),
        (("INVITATIONS", "shop"), "revoke"),
        (("KEY_ID", &*key), "retire"),
        (("OUTPUT", &*backup), "backup"),
    ] {
        let run = with(&[("DIR", &server.dir), variable], &["server", subcommand], "");
        run.fails(2, &format!("DMOPRF_{} is ignored", variable.0));
    }
    assert_eq!(state(), before);
    server.admin("retire", &["1", "--force"]).success();
    let destroy = ["server", "destroy", "--dir", &server.dir, "1", "--force"];
    with(&[("YES", "1")], &destroy, "").fails(2, "Confirm with --yes");
    let verify = ["password", "verify", "--dir", &client.dir];
    with(&[("UNWRAPPED", "hash.txt")], &verify, "pw").fails(2, "DMOPRF_UNWRAPPED is ignored");

    let invite = ["server", "invite", "--dir", &server.dir, "--tenant", "shop"];
    let invited = with(&[("CLIENT_RATE", "9/h")], &invite, "");
    invited.succeeds_saying("DMOPRF_CLIENT_RATE is ignored");
    let init = ["client", "init", "--dir", &client.dir, "--invite", &invited.stdout];
    with(&[("FORCE", "1")], &init, "").fails(2, "already enrolled");
}

#[test]
fn a_variable_that_names_no_option_draws_a_warning_without_its_value() {
    let variables = [("DATABASE_URL", "hunter2"), ("DATABASE", "x"), ("OPTIONS", "x")];
    let run = with(&variables, &["completions", "bash"], "");
    assert_eq!(run.stderr, "warning: DMOPRF_DATABASE_URL is ignored: no option has that name.\n");
}

#[test]
fn a_secret_in_place_of_its_file_is_refused_and_not_repeated() {
    let (digits, server) = ("5e".repeat(32), Server::empty());
    for variable in [("ROOT_SECRET_FILE", &*digits), ("DATABASE_URL_FILE", "postgres://u:5e5e@db")]
    {
        let run = with(&[variable], &["server", "init", "--dir", &server.dir], "");
        run.fails(2, "not the secret itself");
        assert!(!run.stderr.contains("5e5e"), "{run:?}");
    }
}
