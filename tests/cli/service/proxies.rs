//! What lies between a client and its server: proxies, and connections that break.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, SystemTime};

use oprf_client::http::ErrorKind;

use super::fixture;
use super::harness::{PATIENCE, Server, block_on, wait_until};
use super::raw::{LOGIN, RawClient, STATUS};
use super::relay::{Fault, Loss, Relay};
use crate::support::{command, dmoprf, finish};

fn read_head(stream: &TcpStream) -> String {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap() > 0 {}
    head
}

/// Gives the URL of a listener that tells each request's head, and then does `respond`.
fn mock(respond: impl Fn(TcpStream) + Send + 'static) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, heads) = mpsc::channel();
    thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            let _ = sender.send(read_head(&caller));
            respond(caller);
        }
    });
    (url, heads)
}

#[test]
fn a_proxys_throttling_and_redirects_reach_the_user() {
    let server = Server::start(&[]);
    let client = server.enrol("shop");
    let proxy = Relay::start(server.address(), Fault::None);
    let (elsewhere, followed) = mock(drop);
    let answer = |head: String| {
        let response = format!("HTTP/1.1 {head}\r\ncontent-length: 0\r\n\r\n");
        proxy.reset(server.address(), Fault::Answer(1, response.leak()));
    };
    let run = |words: &[&str]| {
        let before = proxy.connections();
        let run = dmoprf(&[words, &["--dir", &client.dir, "--server", &proxy.url()]].concat(), "x");
        assert_eq!(proxy.connections(), before + 1, "{run:#?}");
        run
    };
    for words in [
        &["client", "keys"][..],
        &["client", "init"],
        &["client", "eval", "--tag", "alice"],
        &["password", "hash"],
    ] {
        answer("429 Too Many Requests\r\nretry-after: 120".into());
        run(words).fails(3, "Try again in 120 s");
        answer(format!("308 Permanent Redirect\r\nlocation: {elsewhere}/moved"));
        run(words).fails(4, &format!("redirects to {elsewhere}/moved"));
    }
    assert!(followed.try_recv().is_err());

    let http = client.http(&server).with_server(&proxy.url()).unwrap();
    let wait = |header: &str| {
        answer(format!("429 Too Many Requests\r\nretry-after: {header}"));
        let error = block_on(http.key_ring()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Throttled);
        error.retry_after().map(|wait| wait.as_secs())
    };
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert!((3000..=3600).contains(&wait(&in_an_hour).unwrap()));
    assert_eq!(wait(&u64::MAX.to_string()), Some(86_400));
    assert_eq!(wait("soon"), None);
}

#[test]
fn an_answer_longer_than_was_asked_for_is_cut_off() {
    let server = Server::start(&[]);
    let http = server.enrol("shop").http(&server);
    for length in ["content-length: 99999999999", "connection: close"] {
        let (url, heads) = mock(move |mut caller| {
            write!(caller, "HTTP/1.1 200 OK\r\n{length}\r\n\r\n").unwrap();
            let _ = io::copy(&mut io::repeat(0), &mut caller);
        });
        let error = block_on(http.clone().with_server(&url).unwrap().key_ring()).unwrap_err();
        assert!(error.to_string().contains("more than the 1048576 bytes"), "{error}");
        let agent = format!("user-agent: dmoprf/{}\r\n", env!("CARGO_PKG_VERSION"));
        assert!(heads.recv().unwrap().contains(&agent));
    }
}

#[test]
fn https_goes_through_the_proxy_that_the_environment_names() {
    let [authority, certificate, key] = ["authority", "certificate", "test-only-key"]
        .map(|name| fixture(&format!("tls/{name}.pem")));
    let mut server = Server::start(&[]);
    let client = server.enrol("shop");
    let init = |url: &str, more: &[&str], proxy: &str, exempt: &str| {
        let mut init = command(&["client", "init", "--dir", &client.dir, "--server", url]);
        init.args(more).envs(["HTTPS_PROXY", "HTTP_PROXY"].map(|name| (name, proxy)));
        init.env("NO_PROXY", exempt);
        finish(init, "")
    };
    let (refusing, asked) = mock(|mut caller| {
        caller.write_all(b"HTTP/1.1 407 Who Are You\r\n\r\n").unwrap();
    });
    init(&server.url, &[], &refusing, "").success();
    assert!(asked.try_recv().is_err(), "plain HTTP went through a proxy");

    server.run(&["--tls-cert", &certificate, "--tls-key", &key]);
    let trust = ["--ca-cert", &authority];
    init(&server.url, &trust, &refusing, "other.test, 127.0.0.1").success();
    assert!(asked.try_recv().is_err(), "NO_PROXY was ignored");
    let refused = init(&server.url, &trust, &refusing.replace("//", "//me:hunter2@"), "");
    refused.fails(4, "HTTPS_PROXY");
    assert!(!refused.stderr.contains("hunter2"));

    let address = server.address().to_owned();
    let (tunnel, asked) = mock(move |mut caller| {
        let target = TcpStream::connect(&address).unwrap();
        caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        for (from, to) in [(&caller, &target), (&target, &caller)] {
            let mut from = from.try_clone().unwrap();
            let mut to = to.try_clone().unwrap();
            thread::spawn(move || io::copy(&mut from, &mut to));
        }
    });
    init(&server.url, &trust, &tunnel, "").success();
    assert!(asked.try_recv().unwrap().starts_with(&format!("CONNECT {} ", server.address())));
}

#[test]
fn a_stale_connection_costs_no_answer_and_no_second_charge() {
    let server = Server::start(&["--rate", "4/h"]);
    let network = Relay::start(server.address(), Fault::None);
    let http = server.enrol("shop").http(&server).with_server(&network.url()).unwrap();
    let evaluate = || http.evaluate(http.key_id(), b"alice", b"pw");
    block_on(async {
        let output = evaluate().await.unwrap();
        network.lose_next(Loss::Request);
        assert_eq!(evaluate().await.unwrap(), output);

        // This time the server had the request, so it refuses the copy.
        network.lose_next(Loss::Answer);
        let error = evaluate().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(error.to_string().contains("broke"), "{error}");
        server.logs("replayed");

        assert_eq!(evaluate().await.unwrap(), output);
        assert_eq!(evaluate().await.unwrap_err().kind(), ErrorKind::Throttled);
    });
}

#[test]
fn dropping_a_call_hangs_up() {
    let server = Server::start(&[]);
    let (events, mut happened) = tokio::sync::mpsc::unbounded_channel();
    let (url, _) = mock(move |mut caller| {
        events.send("called").unwrap();
        let _ = io::copy(&mut caller, &mut io::sink());
        events.send("hung up").unwrap();
    });
    let http = server.enrol("shop").http(&server).with_server(&url).unwrap();
    block_on(async {
        tokio::select! {
            outcome = http.evaluate(http.key_id(), b"alice", b"pw") => panic!("{outcome:?}"),
            event = happened.recv() => assert_eq!(event, Some("called")),
        }
        assert_eq!(tokio::time::timeout(PATIENCE, happened.recv()).await, Ok(Some("hung up")));
    });
}

#[test]
fn a_connection_kept_on_a_resting_runtime_stalls_no_other() {
    let server = Server::start(&[]);
    let http = server.enrol("shop").http(&server);
    let resting = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let ring = resting.block_on(http.key_ring()).unwrap();
    assert_eq!(block_on(http.key_ring()).unwrap(), ring);
}

#[test]
fn a_copy_that_is_told_busy_is_signed_afresh() {
    let server = Server::start(&["--max-connections=12", "--io-timeout=1h"]);
    let client = server.enrol("shop");
    let network = Relay::start(server.address(), Fault::None);
    let raw = RawClient::open(&client);
    let mut stalled = Vec::new();
    wait_until(|| {
        stalled.push(raw.head(LOGIN, b"unsent").send(&server, b""));
        raw.call(&server, STATUS, b"").status == 503
    });
    let http = client.http(&server).with_server(&network.url()).unwrap();
    network.lose_next(Loss::Request);
    let error = block_on(http.evaluate(http.key_id(), b"alice", b"pw")).unwrap_err();
    assert!(error.to_string().contains("busy"), "{error}");
    assert_eq!(server.metric(r#"requests_total{route="/v1/evaluate",outcome="busy"}"#), 3);
}

#[test]
fn plain_http_beyond_loopback_needs_leave_unless_the_folder_has_saved_it() {
    const ELSEWHERE: &str = "http://192.0.2.1:7878";
    let server = Server::start(&[]);
    let client = server.new_client();
    let token = server.invite("shop");
    client.init(ELSEWHERE, &token).fails(2, "--allow-http");
    assert!(!std::path::Path::new(&client.dir).exists());
    client.init(&server.url, &token).success();
    let run = |words: &[&str]| dmoprf(&[words, &["--dir", &client.dir]].concat(), "pw");
    for words in [["client", "init"], ["client", "keys"], ["password", "hash"]] {
        run(&[&words[..], &["--server", ELSEWHERE]].concat()).fails(2, "--allow-http");
    }
    let refusal = client.http(&server).with_server(ELSEWHERE).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::InvalidInput);

    // This is no loopback address, but Unix connects it to one.
    if cfg!(unix) {
        let url = server.url.replace("127.0.0.1", "0.0.0.0");
        run(&["client", "keys", "--server", &url]).fails(2, "--allow-http");
        run(&["client", "keys", "--server", &url, "--allow-http"]).success();
        run(&["client", "init", "--server", &url, "--allow-http"]).success();
        run(&["client", "init", "--server", &url]).success();
        run(&["client", "eval", "--tag", "alice"]).success();
    }
}

#[test]
fn refusals_and_slow_batches_do_not_make_a_client_fail_at_once() {
    let server = Server::start(&["--rate", "1/h"]);
    let network = Relay::start(server.address(), Fault::None);
    let http = server.enrol("shop").http(&server).with_server(&network.url()).unwrap();
    let evaluate = |tag: &'static [u8]| block_on(http.evaluate(http.key_id(), tag, b"pw"));
    evaluate(b"alice").unwrap();
    for _ in 0..4 {
        assert_eq!(evaluate(b"alice").unwrap_err().kind(), ErrorKind::Throttled);
    }
    let gateway = "HTTP/1.1 504 Gateway Timeout\r\ncontent-length: 0\r\n\r\n";
    network.reset(server.address(), Fault::Answer(1, gateway));
    for _ in 0..4 {
        let error = block_on(http.batch_evaluate(http.key_id(), &[("bob", "a"), ("eve", "b")]));
        assert!(error.unwrap_err().to_string().contains("504"));
    }
    for _ in 0..3 {
        assert!(evaluate(b"bob").unwrap_err().to_string().contains("504"));
    }
    assert!(evaluate(b"bob").unwrap_err().to_string().contains("fail at once"));
}
