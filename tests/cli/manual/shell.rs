//! Runs the manual's commands in bash, in a temporary folder and on a free port.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::service::harness::{PATIENCE, wait_until};
use crate::support::{Run, finish};

const PRELUDE: &str = include_str!("prelude.sh");
/// The hosts that the manual's commands give the server's port with. The bare number could be part
/// of a record or a key's id.
const PRINTED_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "0.0.0.0"];
const PRINTED_PORT: u16 = 7878;

/// Dropping it kills whatever its scripts left running, and deletes their files.
pub(crate) struct Shell {
    /// Holds the scripts' folder, and beside it their output and the prelude's notes.
    scratch: TempDir,
    address: SocketAddr,
    /// Each leads a process group, which may have a server in it.
    scripts: Vec<Child>,
    pub(crate) time_limit: Duration,
}

/// Why a script did not succeed.
#[derive(Debug)]
pub(crate) enum Stop {
    MissingProgram(String),
    /// The cause, and what was printed.
    Failed(String),
}

impl Shell {
    pub(crate) fn new() -> Self {
        // Below the ports that the system hands out, so it stays free while the server is down.
        let free = || TcpListener::bind(("127.0.0.1", rand::random_range(10_000..20_000))).ok();
        let address = std::iter::repeat_with(free).flatten().next().unwrap().local_addr().unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let shell = Self { scratch, address, scripts: Vec::new(), time_limit: PATIENCE };
        fs::create_dir(shell.folder()).unwrap();
        shell
    }

    /// Where the scripts run, and their home.
    pub(crate) fn folder(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    /// Sets the URLs that the prelude's `new_database` hands out.
    pub(crate) fn offer_databases(&self, urls: impl Iterator<Item = String>) {
        fs::write(self.note("databases"), urls.map(|url| url + "\n").collect::<String>()).unwrap();
    }

    /// Runs a script to its last line. What it starts in the background keeps running.
    pub(crate) fn run(&mut self, script: &str) -> Result<(), Stop> {
        // A file, since a server would keep a pipe open.
        let output = File::options().create(true).append(true).open(self.note("output")).unwrap();
        for note in ["ended", "failed", "missing"] {
            fs::write(self.note(note), "").unwrap();
        }
        let mut bash = self.bash(&format!("{script}\necho $? >\"$test_notes/ended\""));
        bash.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
        self.scripts.push(bash.process_group(0).spawn().unwrap());

        let start = Instant::now();
        let cause = loop {
            let status = self.scripts.last_mut().unwrap().try_wait().unwrap();
            if let Some(program) = self.read("missing").lines().next() {
                return Err(Stop::MissingProgram(program.into()));
            }
            match (status, self.read("ended").trim_end()) {
                (Some(_), "0") => return Ok(()),
                (Some(status), "") if status.success() => break "it exited early".into(),
                (Some(status), "") => {
                    break format!("{status}, at `{}`", self.read("failed").trim());
                }
                (Some(_), status) => break format!("its last command gave status {status}"),
                _ if start.elapsed() > self.time_limit => break "it ran out of time".into(),
                _ => std::thread::sleep(Duration::from_millis(25)),
            }
        };
        Err(Stop::Failed(format!("{cause}. It printed:\n{}", self.read("output"))))
    }

    /// Runs a script that starts no server, and gives its own status and output.
    pub(crate) fn attempt(&self, script: &str) -> Run {
        finish(self.bash(script), "")
    }

    /// Kills every script so far, with all that it started.
    pub(crate) fn kill_all(&mut self) {
        for mut script in self.scripts.drain(..) {
            let kill = format!("kill -KILL -- -{}", script.id());
            Command::new("bash").args(["-c", &kill]).output().unwrap();
            script.wait().unwrap();
        }
        wait_until(|| !self.is_serving());
    }

    pub(crate) fn is_serving(&self) -> bool {
        TcpStream::connect(self.address).is_ok()
    }

    fn bash(&self, script: &str) -> Command {
        let script = PRINTED_HOSTS.iter().fold(script.to_owned(), |script, host| {
            script.replace(
                &format!("{host}:{PRINTED_PORT}"),
                &format!("{host}:{}", self.address.port()),
            )
        });
        let programs = Path::new(env!("CARGO_BIN_EXE_dmoprf")).parent().unwrap().display();
        let mut bash = Command::new("bash");
        bash.args(["-e", "-o", "pipefail", "-c", &format!("{PRELUDE}\n{script}")])
            .current_dir(self.folder())
            .env("HOME", self.folder())
            .env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap()))
            .envs(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1,localhost")))
            .env("DMOPRF_LISTEN", self.address.to_string())
            .env("repo", env!("CARGO_MANIFEST_DIR"))
            .env("output", self.note("output"))
            .env("test_notes", self.scratch.path());
        bash
    }

    fn note(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn read(&self, note: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.note(note)).unwrap()).into_owned()
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        self.kill_all();
    }
}
