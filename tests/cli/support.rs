//! Runs the command.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Command, Stdio};

/// How a run ended.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    /// Asserts success, and gives standard output.
    #[track_caller]
    pub(crate) fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self.stdout
    }

    /// Asserts success, and a message that contains `remark`.
    #[track_caller]
    pub(crate) fn succeeds_saying(&self, remark: &str) {
        self.ends(0, remark);
    }

    /// Asserts this exit status, and a message that contains `cause`.
    #[track_caller]
    pub(crate) fn fails(&self, status: i32, cause: &str) {
        assert_ne!(status, 0, "use `succeeds_saying`");
        self.ends(status, cause);
    }

    #[track_caller]
    fn ends(&self, status: i32, text: &str) {
        assert!(!text.is_empty(), "every message contains the empty text");
        assert_eq!(self.status, Some(status), "{self:#?}");
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
    }
}

/// The command with these arguments, not yet started.
pub(crate) fn command(args: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dmoprf"));
    // Every server here is on loopback, whatever proxy the machine names.
    command.args(args).env("NO_PROXY", "127.0.0.1,localhost");
    command
}

/// Runs the command to its end, with `stdin` as its standard input.
pub(crate) fn dmoprf(args: &[impl AsRef<OsStr>], stdin: impl AsRef<[u8]>) -> Run {
    finish(command(args), stdin)
}

/// The same for any program.
pub(crate) fn finish(mut command: Command, stdin: impl AsRef<[u8]>) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that refuses early closes the pipe, and its status tells the rest.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}
