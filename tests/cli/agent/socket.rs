//! Who may open the socket, and what may be at its path.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;

use super::harness::{Server, needed_program};
use super::process::Agent;
use super::site;
use crate::support::{command, dmoprf, finish};

#[test]
fn only_the_owner_or_the_group_has_access_whatever_the_umask() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let access = |options: &[&str]| {
        let mut agent = Command::new("sh");
        agent.args(["-c", r#"umask 0 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_dmoprf")]);
        agent.args(["agent", "--socket", &server.new_path()]).args(options);
        let agent = Agent::run(agent, &server, &client);
        let socket = fs::metadata(&agent.address).unwrap();
        (socket.mode() & 0o777, socket.gid())
    };
    let folder = fs::metadata(&client.dir).unwrap();
    assert_eq!(access(&[]).0, 0o600);
    let mut id = Command::new("id");
    id.arg("-gn");
    assert_eq!(access(&["--group", finish(id, "").success().trim()]).0, 0o660);
    // Only root can give a file to a group that it is not in.
    let group = if folder.uid() == 0 { 54_321 } else { folder.gid() };
    assert_eq!(access(&["--group", &group.to_string()]), (0o660, group));

    let socket = server.new_path();
    dmoprf(&["agent", "--dir", &client.dir, "--socket", &socket, "--group", "no such"], "")
        .fails(2, "there is no group");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs strace"]
fn access_is_set_before_anyone_can_connect() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let trace = server.new_path();
    let mut agent = Command::new(needed_program("strace"));
    agent.args(["-o", &trace, "-e", "trace=/bind|chmod|listen", "-e", "inject=listen:error=EIO"]);
    agent.args([env!("CARGO_BIN_EXE_dmoprf"), "agent", "--dir", &client.dir]);
    agent.args(["--socket", &server.new_path()]);
    finish(agent, "").fails(2, "cannot listen");
    let trace = fs::read_to_string(trace).unwrap();
    let calls: Vec<_> = trace.lines().skip_while(|line| !line.starts_with("bind(")).collect();
    assert!(calls[1].contains("0600") && calls[2].starts_with("listen("), "{trace}");
}

#[test]
fn a_stale_socket_is_replaced_and_nothing_else_is() {
    let (server, client, agent) = site(&[], &[]);
    let start = |path: &str| dmoprf(&["agent", "--dir", &client.dir, "--socket", path], "");
    let path = agent.address.clone();
    start(&path).fails(4, "another program is serving there");
    agent.hash("hunter2");

    drop(agent);
    let link = server.new_path();
    symlink(&path, &link).unwrap();
    assert!(fs::exists(&link).unwrap());
    Agent::run(command(&["agent", "--socket", &path]), &server, &client).hash("hunter2");

    let foreign = server.new_path();
    let _listener = UnixListener::bind(&foreign).unwrap();
    start(&foreign).fails(4, "another program is serving there");
    UnixStream::connect(&foreign).unwrap();

    let file = server.new_path();
    fs::write(&file, "precious").unwrap();
    for path in [&file, &link, &client.dir] {
        start(path).fails(2, "is not a socket");
    }
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
    start(&(server.new_path() + &"x".repeat(120))).fails(2, "choose a shorter one");

    let open = server.new_path();
    fs::create_dir(&open).unwrap();
    fs::set_permissions(&open, Permissions::from_mode(0o777)).unwrap();
    start(&format!("{open}/agent.sock")).fails(2, "any user could replace");
}
