use crate::support::dmoprf;

#[test]
fn the_demo_shows_equal_outputs_and_keeps_a_piped_password_to_itself() {
    let run = dmoprf(&["demo"], "hunter2\n");
    assert!(!run.stderr.contains("hunter2") && !run.stderr.contains("sample"), "{run:#?}");
    let stdout = run.success();
    let output = |label| stdout.lines().find_map(|line| line.strip_prefix(label)).unwrap().trim();
    assert_eq!(output("oblivious").len(), 64);
    assert_eq!(output("oblivious"), output("plain PRF"));
    assert!(stdout.contains("refused: the proof was refused"), "{stdout}");
    for scene in ["right password is accepted", "wrong password is refused", "is throttled"] {
        assert!(stdout.contains(scene), "{stdout}");
    }
    assert!(stdout.contains("1,562 B") && !stdout.contains("hunter2"), "{stdout}");
}

#[test]
fn a_password_past_the_limit_is_bad_input() {
    dmoprf(&["demo"], vec![b'x'; 65_536]).fails(2, "65535 bytes");
}
