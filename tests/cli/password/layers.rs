//! Records of format 2 with several layers, through the library and `password verify`.

use oprf_client::MAX_BATCH;
use oprf_client::password::{Error, Passwords, Record, Rewrapped};

use super::{active_key, cheap, deployment, layered, plain_record, plainly_accepts, verify};
use crate::service::harness::block_on;

#[test]
fn a_layered_record_takes_two_evaluations_and_its_replacement_has_one_layer() {
    let (server, client) = deployment(&[]);
    let passwords = Passwords::new(client.http(&server)).with_costs(cheap());
    let old = plain_record(&server, "pw", cheap());
    let needs_rehash = |stored: &str| passwords.needs_rehash(stored).unwrap();
    server.admin("rotate", &[]).success();
    let record = layered(&passwords, &old);
    assert!(needs_rehash(&old) && needs_rehash(&record));
    assert_eq!(server.metric("evaluations_total"), 1);

    verify(&server, &client, &record, "guess").fails(1, "wrong password");
    assert_eq!(server.metric("evaluations_total"), 3);
    let verified = block_on(passwords.verify(b"pw", &record)).unwrap();
    assert_eq!(server.metric("evaluations_total"), 5);
    let (replacement, key) = (verified.replacement().unwrap(), active_key(&server));
    assert_eq!(replacement.key_ids(), [key.id()]);
    assert!(plainly_accepts(&key, &replacement.to_string(), "pw"));
    assert!(!needs_rehash(&replacement.to_string()));

    server.admin("retire", &["1", "--force"]).success();
    verify(&server, &client, &record, "pw").fails(4, "retired");
}

#[test]
fn either_layer_throttles_and_unlock_resets_both() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let old = plain_record(&server, "pw", cheap());
    server.admin("rotate", &[]).success();
    // This takes the outer layer's one evaluation.
    let record = layered(&Passwords::new(client.http(&server)), &old);
    let tags: Vec<_> = record.parse::<Record>().unwrap().tags().map(hex::encode).collect();
    let attempt = || verify(&server, &client, &record, "pw");
    attempt().fails(3, "/h");
    for tag in &tags {
        server.admin("unlock", &[&record]).success();
        verify(&server, &client, &record, "guess").fails(1, "wrong password");
        server.admin("unlock", &["--tag-hex", tag]).success();
        attempt().fails(3, "/h");
    }
    let unlock = server.admin("unlock", &[&record]);
    assert!(unlock.stderr.contains("forgiven: 1."), "{unlock:#?}");
    attempt().success();
}

#[test]
fn a_batch_keeps_its_order_and_evaluates_only_what_it_must() {
    let (server, client) = deployment(&[]);
    let passwords = Passwords::new(client.http(&server));
    let new = |password| plain_record(&server, password, cheap());
    let (first, second) = (new("first"), new("second"));
    let mut full = new("full");
    for _ in 1..Record::MAX_LAYERS {
        server.admin("rotate", &[]).success();
        full = layered(&passwords, &full);
    }
    server.admin("rotate", &[]).success();
    verify(&server, &client, &full, "full").success();

    let records = [&first, &new("new"), &full, &second, &first].map(|text| text.parse().unwrap());
    let before = server.metric("evaluations_total");
    use Rewrapped::{AlreadyThere, Full, Layered};
    let outcome = block_on(passwords.rewrap(&records)).unwrap();
    let [Layered(first), AlreadyThere, Full, Layered(second), Layered(copy)] = &outcome[..] else {
        panic!("{outcome:?}")
    };
    let again = block_on(passwords.rewrap(std::slice::from_ref(first))).unwrap();
    assert!(matches!(again[..], [AlreadyThere]));
    assert_eq!(server.metric("evaluations_total") - before, 2);
    assert_eq!(copy.to_string(), first.to_string());
    verify(&server, &client, first.django_form(), "first").success();
    verify(&server, &client, &second.to_string(), "second").success();

    for count in [0, MAX_BATCH + 1] {
        let refusal = block_on(passwords.rewrap(&vec![first.clone(); count])).unwrap_err();
        assert!(refusal.to_string().contains(&MAX_BATCH.to_string()), "{refusal}");
    }
    let other_tenant = Passwords::new(server.enrol("blog").http(&server));
    let refusal = block_on(other_tenant.rewrap(&records)).unwrap_err();
    assert!(matches!(&refusal, Error::UnknownKey(why) if why.to_string().contains("index 0")));
}
