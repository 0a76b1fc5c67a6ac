//! The manual's test, on pages that it must refuse.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::shell::{Shell, Stop};
use super::{failure, page};

/// A repository whose only guide is `job.md`, with these scenes.
fn manual(guide: &str, scenes: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let [guides, folder] = ["docs/guide", "tests/cli/manual/scenes"].map(|it| root.path().join(it));
    [&guides, &folder].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    fs::write(guides.join("job.md"), guide).unwrap();
    fs::write(root.path().join("README.md"), "").unwrap();
    fs::write(root.path().join("test_job.py"), "run('job.md')").unwrap();
    scenes.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    root
}

#[test]
fn a_block_or_a_scene_that_nothing_would_test_is_refused() {
    let faults = |guide, scenes| page::faults(manual(guide, scenes).path()).join("\n");
    for (guide, scenes, fault) in [
        ("```sh\ntrue\n```", &[][..], "job.after.sh"),
        ("<!-- not run -->\n```sh\ntrue\n```", &[], "job.after.sh"),
        ("<!-- not run: root -->\n\n```sh\ntrue\n```", &[], "job.after.sh"),
        ("", &[("job.before.sh", "")], "job.after.sh"),
        ("", &[("jobs.after.sh", "")], "jobs.after.sh: this scene belongs to no page"),
        ("", &[("job.sh", "")], "job.sh: this scene belongs to no page"),
        ("<!-- run by: gone.py -->\n```sh\ntrue\n```", &[], "line 2: gone.py is missing"),
        ("<!-- run by: README.md -->\n```python\n```", &[], "does not name this page"),
        ("<!-- not run: root -->\n```sh\ncat <file>\n```", &[], "bash cannot parse"),
        ("Text\n\n```bash\ntrue\n```", &[], "line 3: tag a shell block as `sh`"),
        ("- Step\n\n  ~~~Console\n  $ true\n  ~~~", &[], "tag a shell block"),
        ("```sh title=x\ntrue\n```", &[], "tag a shell block"),
    ] {
        let found = faults(guide, scenes);
        assert!(found.contains(fault), "{guide:?}: {found:?}");
    }
    let marked = "<!-- run by: test_job.py -->\n```sh\ntrue\n```\n\
                  - Step\n\n  <!-- not run: root -->\n  ```sh\n  true\n  ```\n```text\n<\n```";
    assert_eq!(faults(marked, &[]), "");
}

#[test]
fn a_page_fails_with_its_commands_or_its_scene_and_shows_what_it_printed() {
    let run = |commands: &str, after: &str| {
        let guide = format!(
            "```sh\necho \"$greeting\"\n```\n<!-- not run: it fails -->\n```sh\nfalse\n```\n\
             ```sh\n{commands}\n```"
        );
        let root = manual(&guide, &[("job.before.sh", "greeting=hello"), ("job.after.sh", after)]);
        failure(&page::pages(root.path())[0])
    };
    assert_eq!(run("touch ~/made", r#"grep -qx hello "$output"; [ "$(ls)" = made ]"#), None);
    for (commands, after, cause) in [
        ("dmoprf server keys --no-such-option", "", "unexpected argument"),
        ("false | true", "", "exit status: 1"),
        ("true", r#"grep -q goodbye "$output""#, "at `grep -q goodbye"),
        ("true", r#"! grep -q hello "$output""#, "its last command gave status 1"),
        ("exit", "false", "exited early"),
        ("start_server", "", "dmoprf server init"),
    ] {
        let report = run(commands, after).unwrap();
        assert!(report.starts_with("job.md: ") && report.contains("hello\n"), "{report}");
        assert!(report.contains(cause), "{report}");
    }
}

#[test]
fn a_missing_program_is_named_even_if_the_script_would_wait_for_it() {
    let stop = Shell::new().run("until not-installed --now; do sleep 1; done");
    assert!(matches!(&stop, Err(Stop::MissingProgram(it)) if it == "not-installed"), "{stop:?}");
}

#[test]
fn a_script_that_hangs_is_stopped_and_leaves_nothing() {
    let mut shell = Shell::new();
    shell.run(r#"start_site; [ "$url" = http://127.0.0.1:7878 ]"#).unwrap();
    assert!(shell.is_serving());
    shell.time_limit = Duration::from_millis(100);
    let stop = shell.run("sleep 1000");
    assert!(matches!(&stop, Err(Stop::Failed(it)) if it.contains("out of time")), "{stop:?}");
    shell.kill_all();
    assert!(!shell.is_serving());
    let folder = shell.folder();
    drop(shell);
    assert!(!folder.exists());
}
