//! Right passwords give their charge back, and move off a tag that is wearing out.

use oprf_client::NoProof;
use oprf_client::password::{Error, Passwords, Record};

use super::{
    FORBIDDEN, TENANT, cheap, deployment, padded_record, passwords, past_one_login, through,
};
use crate::service::harness::{Server, block_on, wait_until};
use crate::service::relay::{Fault, Loss, Relay};

fn receipts(server: &Server) -> u64 {
    server.metric(r#"requests_total{route="/v1/receipt",outcome="ok"}"#)
}

#[test]
fn two_hundred_right_passwords_pass_at_the_default_rate_and_buy_no_guess() {
    let (server, client) = deployment(&[]);
    let passwords = passwords(&server, &client);
    let start = std::time::Instant::now();
    let record = block_on(passwords.hash(b"pw")).unwrap().to_string();
    let mut guesses = 0;
    block_on(async {
        for login in 1..=200 {
            let verified = passwords.verify(b"pw", &record).await.unwrap();
            assert!(verified.replacement().is_none());
            assert!(login > 15 || !verified.sent_receipt(), "half of the rate is not spent yet");
        }
        assert_eq!(server.metric("evaluations_total"), 200);
        // A right password between the guesses resets nothing.
        while let Err(Error::WrongPassword) = passwords.verify(b"guess", &record).await {
            guesses += 1;
            let _ = passwords.verify(b"pw", &record).await;
            assert!(guesses <= 30);
        }
        assert!(matches!(passwords.verify(b"pw", &record).await, Err(Error::Throttled(_))));
    });
    // The first 15 logins keep their charges, and one charge comes back every two minutes.
    let refilled = start.elapsed().as_secs() / 120 + 1;
    assert!((14..=15 + refilled).contains(&guesses), "{guesses}");
}

#[test]
fn a_wrong_password_and_an_unknown_user_send_no_receipt() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let passwords = passwords(&server, &client);
    let record = padded_record(&server, "pw", cheap());
    assert!(block_on(passwords.verify(b"pw", &record)).unwrap().sent_receipt());
    let network = Relay::start(server.address(), Fault::None);
    let passwords = through(&network, &server, &client);
    assert!(matches!(block_on(passwords.verify(b"no", &record)), Err(Error::WrongPassword)));
    let unknown = block_on(passwords.verify_unknown(b"pw", b"nobody", &[7; 32]));
    assert!(matches!(unknown, Err(Error::WrongPassword)));
    assert!(network.has_carried(b"/v2/login") && !network.has_carried(b"/v1/receipt"));
}

#[test]
fn a_receipt_that_is_refused_or_never_answered_fails_no_login() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let limit = past_one_login(&server, &client);
    for fault in [Fault::Answer(limit, FORBIDDEN), Fault::Stall(limit)] {
        let record = padded_record(&server, "pw", cheap());
        let network = Relay::start(server.address(), fault);
        let verified = block_on(through(&network, &server, &client).verify(b"pw", &record));
        assert!(verified.unwrap().sent_receipt());
        assert_eq!((network.faults(), receipts(&server)), (1, 0));
        let again = block_on(passwords(&server, &client).verify(b"pw", &record));
        assert!(matches!(again, Err(Error::Throttled(_))), "{again:?}");
    }
}

#[test]
fn a_receipt_names_the_attempt_that_was_answered() {
    let (server, client) =
        deployment(&["--rate", "1/h", "--max-connections=12", "--io-timeout=1h"]);
    let record = padded_record(&server, "pw", cheap());
    let network = Relay::start(server.address(), Fault::None);
    let passwords = through(&network, &server, &client);
    network.lose_next(Loss::Request);
    block_on(passwords.verify(b"pw", &record)).unwrap();

    // Logins that never finish fill this client's share of the server, until they hang up.
    let stalling = Relay::start(server.address(), Fault::Stall(2000));
    let busy = || server.metric(r#"requests_total{route="/v2/login",outcome="busy"}"#);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let http = client.http(&server);
    let mut stalled = Vec::new();
    wait_until(|| {
        let passwords = through(&stalling, &server, &client);
        stalled.push(runtime.spawn(async move {
            passwords.verify_unknown(b"pw", b"nobody", &[7; 32]).await.map(drop)
        }));
        wait_until(|| stalling.faults() >= stalled.len());
        block_on(http.key_ring()).is_err()
    });
    let before = busy();
    let login = runtime.spawn({
        let (passwords, record) = (passwords.clone(), record.clone());
        async move { passwords.verify(b"pw", &record).await }
    });
    wait_until(|| busy() > before);
    stalled.iter().for_each(tokio::task::JoinHandle::abort);
    stalling.reset(server.address(), Fault::Stall(0));
    runtime.block_on(login).unwrap().unwrap();

    assert!(matches!(block_on(passwords.verify(b"no", &record)), Err(Error::WrongPassword)));
}

#[test]
fn a_record_in_daily_use_is_replaced_before_its_lifetime_cap() {
    let (server, client) = deployment(&["--lifetime-cap", "6"]);
    let passwords = passwords(&server, &client);
    let mut stored = block_on(passwords.hash(b"pw")).unwrap().to_string();
    for login in 1..=12 {
        let verified = block_on(passwords.verify(b"pw", &stored)).unwrap();
        assert_eq!(verified.replacement().is_some(), login % 3 == 0, "{login}");
        stored = verified.replacement().map_or(stored, Record::to_string);
    }
}

#[test]
fn the_tfhe_suite_makes_a_record_logs_in_and_gets_its_charge_back() {
    let server = Server::start(&["--trust-clients", "--rate", "1/h"]);
    let http = server.enrol_unproved(TENANT).http(&server).with_prover(NoProof);
    let passwords = Passwords::new(http).with_costs(cheap());
    let record = block_on(passwords.hash(b"pw")).unwrap().to_string();
    assert!(block_on(passwords.verify(b"pw", &record)).unwrap().sent_receipt());
    assert!(matches!(block_on(passwords.verify(b"no", &record)), Err(Error::WrongPassword)));
    assert_eq!(server.metric("evaluations_total"), 2);
}
