//! Real servers and clients, in temporary folders and on free loopback ports.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use oprf_client::http::{Enroller, HttpClient};
use oprf_client::{NoProof, Suite};
use tempfile::TempDir;

use crate::support::{Run, command, dmoprf};

/// Far longer than anything takes on a loaded machine. Only a failing test waits it out.
pub(crate) const PATIENCE: Duration = Duration::from_secs(240);

/// A server's folder and, while it runs, its process. Dropping it kills and deletes both.
pub(crate) struct Server {
    pub(crate) dir: String,
    /// New with each start.
    pub(crate) url: String,
    process: Option<Child>,
    scratch: TempDir,
}

/// An enrolled client's folder, inside its server's scratch space.
pub(crate) struct Client {
    pub(crate) dir: String,
}

impl Server {
    /// Makes a server and runs it with these options of `server run`.
    pub(crate) fn start(options: &[&str]) -> Self {
        let mut server = Self::init(&[]);
        server.run(options);
        server
    }

    /// Makes a disposable server with these options of `server init`.
    pub(crate) fn init(options: &[&str]) -> Self {
        Self::lasting(&[&["--disposable"], options].concat())
    }

    /// The same for a server whose keys wait for a backup.
    pub(crate) fn lasting(options: &[&str]) -> Self {
        let server = Self::empty();
        server.admin("init", options).success();
        server
    }

    /// A place for a server that does not exist yet.
    pub(crate) fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let dir = text(&scratch.path().join("server"));
        Self { dir, url: String::new(), process: None, scratch }
    }

    /// Kills the process, if there is one, and starts another.
    pub(crate) fn run(&mut self, options: &[&str]) {
        self.run_as(command(&[""; 0]), options);
    }

    /// The same with a command that has its program or its environment set.
    pub(crate) fn run_as(&mut self, mut run: Command, options: &[&str]) {
        let log = File::options().create(true).append(true).open(self.log_path()).unwrap();
        run.stderr(log);
        self.run_unlogged(run, options);
    }

    /// The same with a command that has its own standard error.
    pub(crate) fn run_unlogged(&mut self, mut run: Command, options: &[&str]) {
        self.kill();
        run.args(["server", "run", "--dir", &self.dir, "--listen", "127.0.0.1:0"]);
        let run = run.args(options).stdin(Stdio::null()).stdout(Stdio::piped());
        let stdout = self.process.insert(run.spawn().unwrap()).stdout.take().unwrap();
        let mut line = String::new();
        BufReader::new(stdout).read_line(&mut line).unwrap();
        let url = line.trim_end().strip_prefix("listening on ");
        self.url = url.unwrap_or_else(|| panic!("no start: {}", self.log())).to_owned();
    }

    /// `kill -9`.
    pub(crate) fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }

    pub(crate) fn process(&mut self) -> &mut Child {
        self.process.as_mut().unwrap()
    }

    /// Sends the process a signal, such as `TERM`.
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Runs `dmoprf server SUBCOMMAND --dir DIR OPTIONS`.
    pub(crate) fn admin(&self, subcommand: &str, options: &[&str]) -> Run {
        dmoprf(&[&["server", subcommand, "--dir", &self.dir], options].concat(), "")
    }

    pub(crate) fn invite(&self, tenant: &str) -> String {
        self.admin("invite", &["--tenant", tenant]).success().trim_end().to_owned()
    }

    /// Enrols a client with `client init`, which proves its key.
    pub(crate) fn enrol(&self, tenant: &str) -> Client {
        let client = self.new_client();
        client.init(&self.url, &self.invite(tenant)).success();
        client
    }

    /// Enrols a client without a key proof, which is quicker. It needs `--trust-clients`.
    pub(crate) fn enrol_unproved(&self, tenant: &str) -> Client {
        let (client, invitation) = (self.new_client(), self.invite(tenant).parse().unwrap());
        let enroller = Enroller::new(&client.dir).server(&self.url).invitation(invitation);
        block_on(enroller.suite(Suite::Tfhe).prover(NoProof).enrol(|_| ())).unwrap();
        client
    }

    /// A place for a client that does not exist yet.
    pub(crate) fn new_client(&self) -> Client {
        Client { dir: self.new_path() }
    }

    /// A path that nothing has, in the scratch space.
    pub(crate) fn new_path(&self) -> String {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        text(&self.scratch.path().join(NEXT.fetch_add(1, Relaxed).to_string()))
    }

    /// What `server eval` prints under the active key.
    pub(crate) fn plain(&self, tenant: &str, tag: &str, input: impl AsRef<[u8]>) -> String {
        let args = ["server", "eval", "--dir", &self.dir, "--tenant", tenant, "--tag", tag];
        dmoprf(&[&args[..], &["--key-id", &self.active_key(tenant)]].concat(), input).success()
    }

    pub(crate) fn active_key(&self, tenant: &str) -> String {
        let keys = self.admin("keys", &["--tenant", tenant]).success();
        let active = keys.lines().find(|row| row.contains(" active ")).expect("an active key");
        active.split_whitespace().nth(5).unwrap().into()
    }

    /// Writes a backup to a new file, which activates a pending key, and gives its path.
    pub(crate) fn back_up(&self) -> String {
        let path = self.new_path();
        self.admin("backup", &[&path]).success();
        path
    }

    /// Standard error of every start so far.
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(self.log_path()).unwrap()
    }

    /// Waits for `text` in the log, which a thread of its own writes.
    #[track_caller]
    pub(crate) fn logs(&self, text: &str) {
        wait_until(|| self.log().contains(text));
    }

    pub(crate) fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// The whole response to an unsigned GET.
    pub(crate) fn get(&self, path: &str) -> String {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.1\r\nhost: test\r\n\r\n").as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    /// A metric's value, by its name after `dmoprf_` with any labels. 0 if it is absent.
    pub(crate) fn metric(&self, name: &str) -> u64 {
        let (metrics, prefix) = (self.get("/metrics"), format!("dmoprf_{name} "));
        metrics
            .lines()
            .find_map(|line| line.strip_prefix(&prefix))
            .map_or(0, |n| n.parse().unwrap())
    }

    fn log_path(&self) -> PathBuf {
        self.scratch.path().join("log")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.log_path()).unwrap_or_default());
        }
    }
}

impl Client {
    pub(crate) fn init(&self, url: &str, token: &str) -> Run {
        dmoprf(&["client", "init", "--dir", &self.dir, "--server", url, "--invite", token], "")
    }

    /// Runs `dmoprf WORDS --dir DIR --server URL`.
    pub(crate) fn run(&self, server: &Server, words: &[&str], stdin: impl AsRef<[u8]>) -> Run {
        dmoprf(&[words, &["--dir", &self.dir, "--server", &server.url]].concat(), stdin)
    }

    pub(crate) fn eval(&self, server: &Server, tag: &str, input: impl AsRef<[u8]>) -> Run {
        self.run(server, &["client", "eval", "--tag", tag], input)
    }

    /// The same client through the library.
    pub(crate) fn http(&self, server: &Server) -> HttpClient {
        let client = HttpClient::open(&self.dir).unwrap().with_server(&server.url).unwrap();
        client.with_timeout(PATIENCE)
    }
}

/// Where another program is. A test that calls this is marked `#[ignore = "needs ..."]`.
#[track_caller]
pub(crate) fn needed_program(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    let folders = folders.chain(versions.map(|version| version.path().join("bin")));
    let found = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
    found.unwrap_or_else(|| panic!("this test needs {name}; install it"))
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// Polls until `condition` holds, so that no test depends on how long something takes.
#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "the condition never held");
        std::thread::sleep(Duration::from_millis(25));
    }
}

fn text(path: &Path) -> String {
    path.to_str().unwrap().to_owned()
}
