//! What the network and the server see of a login by a user who does not exist.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use oprf_client::password::{Costs, Error, Passwords, Verified};
use oprf_core::service::KeyId;
use oprf_core::service::wire::EvaluateBody;

use super::{active_key, cheap, deployment, layered, padded_record, plain_record};
use crate::service::harness::{Server, block_on};
use crate::service::relay::{Fault, Relay};

/// A request, less what is random in it.
#[derive(Debug, PartialEq)]
struct Form {
    /// The first line, then each header's name.
    head: Vec<String>,
    body_len: usize,
    /// An evaluation's key, and the length of each tag.
    query: Option<(KeyId, Vec<usize>)>,
}

/// Gives a URL that leads to the server, and the form of each request that passes.
fn tap(server: &Server) -> (String, Receiver<Form>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (address, (sender, forms)) = (server.address().to_owned(), mpsc::channel());
    thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            let (target, sender) = (TcpStream::connect(&address).unwrap(), sender.clone());
            thread::spawn(move || carry(caller, target, &sender));
        }
    });
    (url, forms)
}

fn carry(caller: TcpStream, mut target: TcpStream, forms: &Sender<Form>) -> io::Result<()> {
    let (mut answers, mut back) = (target.try_clone()?, caller.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut back));
    let mut caller = BufReader::new(caller);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if caller.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        caller.read_exact(&mut body)?;
        let query = EvaluateBody::from_bytes(&body)
            .ok()
            .map(|body| (body.key_id, body.tags.iter().map(|tag| tag.len()).collect()));
        let names = head.lines().map(|line| line.split(": ").next().unwrap().to_owned());
        forms.send(Form { head: names.collect(), body_len: body.len(), query }).unwrap();
        target.write_all(&[head.as_bytes(), &body].concat())?;
    }
}

#[test]
fn an_unknown_user_sends_the_same_requests_and_is_throttled_alike() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let record = padded_record(&server, "pw", Costs::default());
    let (url, forms) = tap(&server);
    let passwords = Passwords::new(client.http(&server).with_server(&url).unwrap());
    block_on(async {
        for throttled in [false, true] {
            let known = passwords.verify(b"guess", &record).await;
            let sent: Vec<_> = forms.try_iter().collect();
            assert_eq!(sent.iter().filter(|form| form.query.is_some()).count(), 1, "{sent:?}");
            let unknown = passwords.verify_unknown(b"a longer guess", b"nobody", &[7; 32]).await;
            assert_eq!(forms.try_iter().collect::<Vec<_>>(), sent);
            for error in [known.unwrap_err(), unknown.unwrap_err()] {
                match error {
                    Error::WrongPassword if !throttled => {}
                    Error::Throttled(error) if throttled => assert!(error.retry_after().is_some()),
                    other => panic!("{other:?}"),
                }
            }
        }
    });
}

#[test]
fn a_login_is_one_request_of_one_form_whoever_logs_in() {
    let (server, client) = deployment(&[]);
    let (url, forms) = tap(&server);
    // Each call stands for a process that has only just started.
    let fresh = || Passwords::new(client.http(&server).with_server(&url).unwrap());
    let sent = || forms.try_iter().collect::<Vec<_>>();
    let unknown = || {
        let outcome = block_on(fresh().verify_unknown(b"pw", b"nobody", &[7; 32]));
        assert!(matches!(outcome, Err(Error::WrongPassword)), "{outcome:?}");
        sent()
    };
    let all_look_alike = || {
        let record = padded_record(&server, "pw", Costs::default());
        assert!(block_on(fresh().verify(b"pw", &record)).unwrap().replacement().is_none());
        let right = sent();
        assert!(right.len() == 1 && right[0].head[0] == "POST /v2/login HTTP/1.1", "{right:?}");
        assert!(matches!(block_on(fresh().verify(b"no", &record)), Err(Error::WrongPassword)));
        assert_eq!(sent(), right);
        assert_eq!(unknown(), right);
        let older = plain_record(&server, "pw", Costs::default());
        assert!(matches!(block_on(fresh().verify(b"no", &older)), Err(Error::WrongPassword)));
        assert_eq!(sent(), right);
    };
    all_look_alike();

    // Until a rotation is noticed, an unknown user looks like one whose record is from before it.
    let before = unknown();
    server.admin("rotate", &[]).success();
    assert_eq!(unknown(), before);
    server.admin("retire", &["1", "--force"]).success();
    assert_eq!(unknown().len(), 1);
    all_look_alike();

    // If that key is retired before any call, the first one finds the new key.
    server.admin("rotate", &[]).success();
    server.admin("retire", &["2", "--force"]).success();
    assert_eq!(unknown().len(), 3);
    all_look_alike();
    std::fs::write(format!("{}/active-key", client.dir), "damaged").unwrap();
    assert_eq!(unknown().len(), 3);
    all_look_alike();
}

#[test]
fn with_layers_every_login_takes_the_same_requests() {
    let (server, client) = deployment(&["--rate", "2/h"]);
    let (old, old_key) = (plain_record(&server, "pw", cheap()), active_key(&server).id());
    server.admin("rotate", &[]).success();
    let (moved, new_key) = (padded_record(&server, "pw", cheap()), active_key(&server).id());
    let dormant = layered(&Passwords::new(client.http(&server)), &old);
    server.admin("unlock", &[&dormant]).success();

    let (url, forms) = tap(&server);
    let fresh = || {
        let http = client.http(&server).with_server(&url).unwrap();
        Passwords::new(http).with_costs(cheap()).with_min_layers(2)
    };
    // Each is a process's first login, which also asks for the keys.
    let guess = |record: Option<&str>| {
        let error = match record {
            Some(record) => block_on(fresh().verify(b"guess", record)),
            None => block_on(fresh().verify_unknown(b"guess", b"nobody", &[7; 32])),
        };
        (std::mem::discriminant(&error.unwrap_err()), forms.try_iter().collect::<Vec<_>>())
    };
    let keys = |sent: &[Form]| -> Vec<_> {
        sent.iter().filter_map(|form| Some(form.query.as_ref()?.0)).collect()
    };
    for evaluations in [2, 2, 1] {
        let real = guess(Some(&dormant));
        assert_eq!(keys(&real.1), [old_key, new_key][..evaluations]);
        assert_eq!(real.0 == std::mem::discriminant(&Error::WrongPassword), evaluations == 2);
        assert_eq!(guess(None), real);

        // A user who has moved differs by the first key alone.
        let mut padded = guess(Some(&moved));
        assert_eq!(keys(&padded.1), [new_key, new_key][..evaluations]);
        padded.1[1].query.as_mut().unwrap().0 = old_key;
        assert_eq!(padded, real);
    }

    // The idle evaluation's spent rate does not outlast an unlock.
    server.admin("unlock", &[&moved]).success();
    let passwords = fresh();
    assert!(block_on(passwords.verify(b"pw", &moved)).unwrap().replacement().is_none());

    // The keys are asked for once, and an unknown user follows a retirement.
    let unknown = |name: &[u8]| {
        forms.try_iter().count();
        let outcome = block_on(passwords.verify_unknown(b"pw", name, &[7; 32]));
        assert!(matches!(outcome, Err(Error::WrongPassword)), "{outcome:?}");
        forms.try_iter().collect::<Vec<_>>()
    };
    assert_eq!(unknown(b"a").len(), 2);
    server.admin("retire", &["1", "--force"]).success();
    unknown(b"b");
    assert_eq!(keys(&unknown(b"c")), [new_key, new_key]);

    let before = server.metric("evaluations_total");
    let unwrapped = passwords.verify(b"guess", super::wrap::BCRYPT);
    assert!(matches!(block_on(unwrapped), Err(Error::WrongPassword)));
    assert_eq!(server.metric("evaluations_total") - before, 2);
}

#[test]
fn an_unknown_user_can_imitate_a_stored_record_without_charging_it() {
    let (server, client) = deployment(&["--rate", "2/h"]);
    let passwords = Passwords::new(client.http(&server));
    let old = plain_record(&server, "pw", cheap());
    server.admin("rotate", &[]).success();
    let stored = layered(&passwords, &old);
    let like = stored.parse().unwrap();
    let unknown = |name| block_on(passwords.verify_unknown_like(b"pw", name, &[7; 32], &like));

    let before = server.metric("evaluations_total");
    for name in [b"ann", b"ann", b"bob"] {
        assert!(matches!(unknown(name), Err(Error::WrongPassword)));
    }
    assert_eq!(server.metric("evaluations_total") - before, 6);
    // A name has one rate, whatever it imitates.
    let plain = block_on(passwords.verify_unknown(b"pw", b"ann", &[7; 32]));
    assert!(matches!(plain, Err(Error::Throttled(_))), "{plain:?}");
    block_on(passwords.verify(b"pw", &stored)).unwrap();
}

#[test]
fn after_a_wrap_every_failure_waits_for_the_wrapped_hash_in_any_process() {
    let (server, client) = deployment(&[]);
    let record = padded_record(&server, "pw", cheap());
    let running = Passwords::new(client.http(&server));
    let table = server.new_path();
    // No machine runs bcrypt at this cost in half of `least`.
    std::fs::write(&table, format!("ann:{}\n", super::wrap::BCRYPT.replace("$04$", "$14$")))
        .unwrap();
    let least = Duration::from_millis(700);
    client
        .run(&server, &["password", "wrap", &table, "--output", &server.new_path()], "")
        .success();

    let start = Instant::now();
    let unknown = block_on(running.verify_unknown(b"guess", b"nobody", &[7; 32]));
    assert!(matches!(unknown, Err(Error::WrongPassword)) && start.elapsed() > least);
    let start = Instant::now();
    super::verify(&server, &client, &record, "guess").fails(1, "wrong password");
    assert!(start.elapsed() > least);

    let note = format!("{}/record-kinds", client.dir);
    assert!(std::fs::read_to_string(&note).unwrap().contains("bcrypt"));
    std::fs::write(&note, b"\xff\0 damaged").unwrap();
    super::verify(&server, &client, super::wrap::BCRYPT, "guess").fails(1, "wrong password");
    assert!(std::fs::read_to_string(&note).unwrap().contains("bcrypt"));
    // It can now be neither read nor written.
    std::fs::remove_file(&note).unwrap();
    std::fs::create_dir(&note).unwrap();
    super::verify(&server, &client, &record, "guess").fails(1, "wrong password");
    super::verify(&server, &client, &record, "pw").success();
}

#[test]
fn a_server_that_hangs_fails_everyone_at_once_until_a_probe_finds_it_back() {
    let (server, client) = deployment(&[]);
    let record = padded_record(&server, "pw", cheap());
    let network = Relay::start(server.address(), Fault::Stall(0));
    let patient = client.http(&server).with_server(&network.url()).unwrap();
    let hasty = patient.clone().with_timeout(Duration::from_secs(1));
    let passwords = Passwords::new(hasty.clone()).with_costs(cheap());
    let wait = |outcome| match outcome {
        Err::<Verified, _>(Error::Unavailable(error)) => error.retry_after(),
        other => panic!("{other:?}"),
    };
    block_on(async {
        // A caller that gives up does not show that the server hangs.
        for _ in 0..3 {
            tokio::time::timeout(Duration::from_millis(50), patient.key_ring()).await.unwrap_err();
        }
        for _ in 0..3 {
            assert_eq!(wait(passwords.clone().verify(b"pw", &record).await), None);
        }
        assert!(wait(passwords.verify(b"pw", &record).await).is_some());
        let told = wait(passwords.verify_unknown(b"pw", b"nobody", &[7; 32]).await);

        tokio::time::sleep(told.unwrap()).await;
        let before = network.connections();
        let (first, second) = tokio::join!(patient.key_ring(), patient.key_ring());
        let mut told = first.unwrap_err().retry_after().max(second.unwrap_err().retry_after());
        assert_eq!(network.connections(), before + 1, "one probe");

        network.reset(server.address(), Fault::None);
        let passwords = Passwords::new(patient.clone()).with_costs(cheap());
        loop {
            tokio::time::sleep(told.unwrap()).await;
            match passwords.verify(b"pw", &record).await {
                Ok(_) => break,
                // On a loaded machine even a probe can time out.
                failed => told = wait(failed),
            }
        }
    });
    assert_eq!(server.metric("evaluations_total"), 1);
}

#[test]
fn logins_share_a_connection() {
    let (server, client) = deployment(&[]);
    let network = Relay::start(server.address(), Fault::None);
    let costs = Costs::new(8, 1, 1).unwrap();
    let http = client.http(&server).with_server(&network.url()).unwrap();
    let passwords = Passwords::new(http).with_costs(costs);
    block_on(async {
        let record = passwords.hash(b"pw").await.unwrap().to_string();
        passwords.verify(b"pw", &record).await.unwrap();
        passwords.clone().verify(b"guess", &record).await.unwrap_err();
    });
    assert_eq!(network.connections(), 1);
}
