use crate::support::dmoprf;

#[test]
fn the_demo_shows_both_suites_equal_outputs_and_keeps_a_piped_password_to_itself() {
    let run = dmoprf(&["demo"], "hunter2\n");
    assert!(!run.stderr.contains("hunter2") && !run.stderr.contains("sample"), "{run:#?}");
    let stdout = run.success();
    let output = |label| stdout.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim();
    assert_eq!(output("plain PRF").len(), 64);
    for suite in ["tfhe", "linear"] {
        assert_eq!(output(suite), output("plain PRF"));
        let refusal = stdout.lines().find_map(|line| line.strip_prefix(&format!("  {suite}")));
        assert!(refusal.unwrap().contains("the proof was refused"), "{stdout}");
    }
    for (step, tfhe, linear) in [
        ("client: blind and prove", "192,560 B", "83,400 B"),
        ("server: verify and evaluate", "1,562 B", "74,367 B"),
    ] {
        assert!(output(step).contains(tfhe) && output(step).ends_with(linear), "{stdout}");
    }
    assert!(stdout.contains("A password record, on the linear suite"), "{stdout}");
    for scene in ["right password is accepted", "wrong password is refused", "is throttled"] {
        assert!(stdout.contains(scene), "{stdout}");
    }
    for (server, without, with) in [
        ("  is honest", "right output", "right output"),
        ("  probes a PIN whose bit is 0", "right output", "refused: false proof"),
        ("  probes a PIN whose bit is 1", "wrong output", "refused: false proof"),
        ("  uses another key", "wrong output", "refused: not the pinned key"),
    ] {
        assert!(output(server).starts_with(without) && output(server).ends_with(with), "{stdout}");
    }
    assert!(!stdout.contains("hunter2"), "{stdout}");
}

#[test]
fn a_password_past_the_limit_is_bad_input() {
    dmoprf(&["demo"], vec![b'x'; 65_536]).fails(2, "65535 bytes");
}
