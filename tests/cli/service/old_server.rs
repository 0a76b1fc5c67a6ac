//! This command and library against the released server, which knows only the tfhe suite.

use std::process::Command;

use oprf_client::http::HttpClient;
use oprf_client::password::{Costs, Error, Passwords};

use super::TRUST;
use super::harness::{Server, block_on, needed_variable};
use super::relay::{Fault, Relay};
use crate::support::{dmoprf, finish};

#[test]
fn the_default_gives_way_to_the_released_server_and_an_explicit_suite_does_not() {
    let Some(program) = needed_variable("DMOPRF_TEST_RELEASED") else { return };
    let released = |args: &[&str], stdin| {
        let mut command = Command::new(&program);
        command.args(args);
        finish(command, stdin).success()
    };
    let mut running = Server::empty();
    let (server, client) = (&running.dir.clone(), &running.new_path());
    released(&["server", "init", "--dir", server], "");
    running.run_as(Command::new(&program), &[TRUST]);
    let url = &running.url;
    let token = released(&["server", "invite", "--dir", server, "--tenant", "shop"], "");

    let init = ["client", "init", "--dir", client, "--server", url, "--invite", &token];
    let linear = [&init[..], &["--suite", "linear"]].concat();
    dmoprf(&linear, "").fails(4, "too old for the linear suite. Upgrade it");
    dmoprf(&init, "").fails(0, "so the client enrols for tfhe");
    let folder = || std::fs::read(format!("{client}/client.json")).unwrap();
    let before = folder();
    dmoprf(&linear, "").fails(4, "too old for the linear suite. Upgrade it");
    dmoprf(&init, "").fails(0, "Already enrolled");
    assert_eq!(folder(), before);

    // The released command reads this folder, and the new one verifies its record.
    let record = released(&["password", "hash", "--dir", client], "pw");
    released(&["server", "rotate", "--dir", server], "");
    let verify = ["password", "verify", "--dir", client, record.trim()];
    assert!(dmoprf(&verify, "pw").success().starts_with("$dmoprf$"));

    // It serves one request to a connection. Only the first login tries the route that it lacks.
    let network = Relay::start(running.address(), Fault::None);
    let http = HttpClient::open(client).unwrap().with_server(&network.url()).unwrap();
    let passwords = Passwords::new(http).with_costs(Costs::new(8, 1, 1).unwrap());
    let wrong = block_on(passwords.verify(b"guess", record.trim()));
    assert_eq!(network.connections(), 3);
    let unknown = block_on(passwords.verify_unknown(b"pw", b"nobody", &[7; 32]));
    assert_eq!(network.connections(), 3 + 2);
    assert!(matches!([wrong, unknown], [Err(Error::WrongPassword), Err(Error::WrongPassword)]));
}
