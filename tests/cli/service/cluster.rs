//! A PostgreSQL server of one test's own, to crash, freeze or reconfigure, and PgBouncer before it.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use tempfile::TempDir;

use super::harness::{needed_program, wait_until};
use super::postgres::try_execute;

const NOBODY: u32 = 65534;

pub(super) struct Cluster {
    /// On loopback.
    pub(super) port: u16,
    postgres: PathBuf,
    server: Option<Child>,
    pooler: Option<Child>,
    dir: TempDir,
}

impl Cluster {
    /// Makes one that does not run yet.
    pub(super) fn create() -> Self {
        // With small segments, a small limit on a file's size stops a table and not the log.
        let options =
            ["--username=dmoprf", "--auth=trust", "--no-locale", "--no-sync", "--wal-segsize=1"];
        Self::made_by("initdb", &options)
    }

    /// A standby that does not run yet, and will get none of what this one commits from now on.
    pub(super) fn lagging_standby(&self) -> Self {
        let options = ["--checkpoint=fast", "--no-sync", "--dbname", &self.url()];
        let standby = Self::made_by("pg_basebackup", &options);
        standby.write("standby.signal", "");
        standby
    }

    fn made_by(program: &str, options: &[&str]) -> Self {
        let initdb = needed_program("initdb").canonicalize().unwrap();
        needed_program("pgrep");
        // A socket's path must be short.
        let dir = tempfile::tempdir_in("/tmp").unwrap();
        let postgres = initdb.with_file_name("postgres");
        let cluster = Self { port: 0, postgres, server: None, pooler: None, dir };
        if cluster.dir.path().metadata().unwrap().uid() == 0 {
            chown(&cluster.dir, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let mut make = cluster.command(&initdb.with_file_name(program));
        assert!(make.args(["-D", "data"]).args(options).status().unwrap().success());
        cluster
    }

    /// Writes a file for the server's eyes, by its path from the data folder.
    pub(super) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let (path, owner) = (self.dir.path().join("data").join(name), self.dir.path().metadata());
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
        chown(path, Some(owner.unwrap().uid()), None).unwrap();
    }

    /// Starts it with these settings, after `kill -9` of all its processes if it runs.
    pub(super) fn run(&mut self, settings: &[&str]) {
        self.kill();
        // The ports lie below those that the kernel hands out. A taken one costs another try.
        let is_first_start = self.port == 0;
        wait_until(|| {
            if self.server.as_mut().is_none_or(|server| server.try_wait().unwrap().is_some()) {
                if is_first_start {
                    self.port = rand::random_range(10_000..20_000);
                }
                let mut server = self.command(&self.postgres);
                server.args(["-D", "data", "-h", "127.0.0.1", "-p", &self.port.to_string()]);
                // Crashes here lose what is in a process's memory, and no more.
                server.arg("-k").arg(self.dir.path()).args(["-c", "fsync=off"]);
                server.args(settings.iter().flat_map(|setting| ["-c", setting]));
                self.server = Some(server.spawn().unwrap());
            }
            try_execute(&self.url(), "SELECT 1").is_ok()
        });
    }

    /// Through its socket.
    pub(super) fn url(&self) -> String {
        self.url_at(self.port)
    }

    /// Starts PgBouncer so that no session outlasts a transaction, and gives the URL through it.
    pub(super) fn pool(&mut self) -> String {
        let (dir, port) = (self.dir.path().display(), self.port);
        let settings = format!(
            "[databases]\npostgres = host={dir} port={port} user=dmoprf\n\
             [pgbouncer]\nunix_socket_dir = {dir}\nlisten_port = 6432\nauth_type = any\n\
             pool_mode = transaction\nserver_reset_query_always = 1\nserver_login_retry = 1\n"
        );
        self.write("pgbouncer.ini", settings);
        let mut pooler = self.command(&needed_program("pgbouncer"));
        self.pooler = Some(pooler.arg("data/pgbouncer.ini").spawn().unwrap());
        wait_until(|| try_execute(&self.url_at(6432), "SELECT 1").is_ok());
        self.url_at(6432)
    }

    /// Stops all its processes. Their connections stay open, and the kernel accepts new ones.
    pub(super) fn freeze(&self) {
        self.shell("kill -STOP $server; kill -STOP $(pgrep -P $server)");
    }

    /// Lets no file grow past `bytes`, a number or `unlimited`. New processes inherit that.
    #[cfg(target_os = "linux")]
    pub(super) fn limit_files(&self, bytes: &str) {
        needed_program("prlimit");
        let limit = format!("prlimit --fsize={bytes}: --pid");
        self.shell(&format!("{limit} $server; pgrep -P $server | xargs -n 1 {limit}"));
    }

    /// Runs a script in which `$server` is the id of its first process, if it runs.
    fn shell(&self, script: &str) {
        let Some(server) = &self.server else { return };
        let mut shell = self.command(Path::new("sh"));
        shell.args(["-c", script]).env("server", server.id().to_string()).status().unwrap();
    }

    fn url_at(&self, port: u16) -> String {
        format!("postgres://dmoprf@/postgres?host={}&port={port}", self.dir.path().display())
    }

    fn kill(&mut self) {
        // Stopped first, it starts no further child. Each is a process group of its own.
        self.end_with("kill -STOP $server; kill -9 $(pgrep -P $server) $server");
    }

    fn end_with(&mut self, script: &str) {
        self.shell(script);
        if let Some(mut server) = self.server.take() {
            server.wait().unwrap();
        }
    }

    /// Neither program runs as root.
    fn command(&self, program: &Path) -> Command {
        let log = File::options().create(true).append(true).open(self.dir.path().join("log"));
        let (log, owner) = (log.unwrap(), self.dir.path().metadata().unwrap());
        let mut command = Command::new(program);
        command.current_dir(&self.dir).stdout(log.try_clone().unwrap()).stderr(log);
        if owner.uid() == NOBODY {
            command.uid(NOBODY).gid(owner.gid());
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(mut pooler) = self.pooler.take() {
            pooler.kill().unwrap();
            pooler.wait().unwrap();
        }
        // An immediate shutdown, which frees its shared memory.
        self.end_with("kill -CONT $(pgrep -P $server) $server; kill -QUIT $server");
        if std::thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.dir.path().join("log")).unwrap_or_default());
        }
    }
}
