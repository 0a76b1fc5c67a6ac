//! Moving records of format 3 and getting their hashes back, through the library.

use std::slice;

use oprf_client::password::{Error, Grant, NotUnwrapped, Record, Rewrapped, Right};

use super::wrap::BCRYPT;
use super::{
    TENANT, active_key, cheap, deployment, destroy, grant, moved, padded_record, passwords,
    plain_record, refused_grants,
};
use crate::service::harness::block_on;

#[test]
fn ten_rotations_end_with_each_old_key_destroyed_and_no_record_grown() {
    let (server, client) = deployment(&[]);
    let passwords = passwords(&server, &client);
    let new = block_on(passwords.hash(b"pw")).unwrap();
    let wrapped = block_on(passwords.wrap(&[BCRYPT.parse().unwrap()])).unwrap().remove(0);
    let first = [new, wrapped];
    let mut table = first.clone();
    for number in 1..=10 {
        server.admin("rotate", &[]).success();
        let job = passwords.clone().with_grant(grant(&server, "rewrap"));
        table = table.map(|record| moved(&job, &record));
        destroy(&server, number);
    }
    assert_eq!(server.metric("evaluations_total"), 0);
    for (first, last) in first.iter().zip(&table) {
        assert_eq!(last.to_string().len(), first.to_string().len());
        block_on(passwords.verify(b"pw", &last.to_string())).unwrap();
    }

    let older = plain_record(&server, "pw", cheap()).parse().unwrap();
    let job = passwords.with_grant(grant(&server, "unwrap"));
    let hashes = block_on(job.unwrap(&[&table[..], &[older]].concat())).unwrap();
    let [Ok(argon2), Ok(bcrypt), Err(NotUnwrapped::OlderFormat)] = &hashes[..] else {
        panic!("{hashes:?}")
    };
    assert_eq!(bcrypt.as_str(), BCRYPT);
    block_on(job.verify(b"pw", argon2.as_str())).unwrap();
}

#[test]
fn a_missing_or_unfit_grant_is_named_before_anything_is_sent() {
    let (server, client) = deployment(&[]);
    let passwords = passwords(&server, &client);
    let record: Record = padded_record(&server, "pw", cheap()).parse().unwrap();
    let records = slice::from_ref(&record);
    assert!(matches!(block_on(passwords.rewrap(records)).unwrap()[..], [Rewrapped::AlreadyThere]));
    let from_before = grant(&server, "rewrap");
    server.admin("rotate", &[]).success();

    let refusals = [
        ("rewrap", block_on(passwords.rewrap(records)).map(drop)),
        ("unwrap", block_on(passwords.unwrap(records)).map(drop)),
    ];
    for (right, refusal) in refusals {
        let Err(Error::GrantNeeded(error)) = refusal else { panic!("{refusal:?}") };
        assert!(!error.to_string().contains("dmoprf"));
        let advice = format!("`dmoprf server grant --dir DIR --tenant shop {right}`");
        assert!(error.with_advice().to_string().contains(&advice));
    }

    server.invite("blog");
    let foreign = server.admin("grant", &["--tenant", "blog", "rewrap"]).success();
    let active = active_key(&server).id();
    let expired = Grant::derive(&[0; 32], &TENANT.parse().unwrap(), Right::Rewrap, active, 1);
    for (unfit, cause) in [
        (foreign.parse().unwrap(), "tenant blog"),
        (grant(&server, "unwrap"), "is to unwrap"),
        (expired, "expired"),
        (from_before, "rotation"),
    ] {
        let refusal = block_on(passwords.clone().with_grant(unfit).rewrap(records));
        let Err(Error::BadGrant(error)) = refusal else { panic!("{refusal:?}") };
        let message = error.with_advice().to_string();
        assert!(message.contains(cause) && message.contains("server grant"), "{message}");
    }
    assert_eq!(refused_grants(&server), 0);
}
