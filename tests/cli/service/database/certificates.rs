//! Certificates as "Creating Certificates" in PostgreSQL's manual makes them.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::service::cluster::Cluster;
use crate::service::harness::{Server, needed_program};
use crate::support::{Run, finish};

const AUTHORITY_AND_REQUESTS: &str = "
    openssl req -x509 -nodes -subj /CN=root -keyout root.key -out root.crt
    openssl req -new -nodes -subj /CN=localhost -keyout server.key -out server.csr
    openssl req -new -nodes -subj /CN=dmoprf -keyout client.key -out client.csr";

fn bash(dir: &Path, script: &str) {
    let mut bash = Command::new(needed_program("bash"));
    bash.current_dir(dir).args(["-e", "-c", script]);
    finish(bash, "").success();
}

/// True if the certificate is of version 1, as it is with no `option` before OpenSSL 3.2.
fn issue(dir: &Path, name: &str, option: &str) -> bool {
    let authority = "-CA root.crt -CAkey root.key -CAcreateserial";
    bash(
        dir,
        &format!("openssl x509 -req -in {name}.csr -text {authority} -out {name}.crt {option}"),
    );
    bash(dir, &format!("openssl x509 -in {name}.crt -text -out text"));
    fs::read_to_string(dir.join("text")).unwrap().contains("Version: 1")
}

fn advised_option(refusal: &Run) -> String {
    refusal.stderr.split('`').nth(1).expect("advice").replace("HOST", "localhost")
}

#[test]
#[ignore = "needs PostgreSQL, openssl"]
fn the_refusal_of_the_manuals_certificate_says_how_to_issue_one_that_works() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path();
    bash(dir, AUTHORITY_AND_REQUESTS);
    let mut cluster = Cluster::create();
    let mut init = |options: &str| {
        for name in ["root.crt", "server.crt", "server.key"] {
            cluster.write(name, fs::read(dir.join(name)).unwrap());
        }
        cluster.write("pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.1/32 cert\n");
        cluster.run(&["ssl=on", "ssl_ca_file=root.crt"]);
        let url = format!(
            "postgres://dmoprf@localhost:{}/postgres?sslmode=verify-full&sslrootcert=DIR/root.crt{options}",
            cluster.port
        );
        Server::empty().admin("init", &["--database", &url.replace("DIR", dir.to_str().unwrap())])
    };

    let is_version_1 = issue(dir, "server", "");
    let refusal = init("");
    refusal.fails(4, if is_version_1 { "X.509 version 1" } else { "not valid for any names" });
    issue(dir, "server", "-extfile <(echo basicConstraints=CA:FALSE)");
    let nameless = init("");
    nameless.fails(4, "not valid for any names");
    assert_eq!(advised_option(&nameless), advised_option(&refusal));
    issue(dir, "server", &advised_option(&refusal));

    let own = "&sslcert=DIR/client.crt&sslkey=DIR/client.key";
    if issue(dir, "client", "") {
        let refusal = init(own);
        refusal.fails(2, "sslcert and sslkey: the certificate is of X.509 version 1");
        issue(dir, "client", &advised_option(&refusal));
    }
    init(own).success();
}
