//! Rotations that end with the old key destroyed.

use super::*;

#[test]
fn ten_rotations_destroy_each_old_key_and_keep_every_password_and_length() {
    let site = Site::new(&["--client-rate", "2/h"]);
    let Site { server, client } = &site;
    let (hashes, mut passwords) = cheap_hashes();
    // More than one call's worth.
    let mut first = cells(&site.after("wrap", &csv(&[&hashes[..], &hashes].concat())));
    passwords.extend_from_within(..);
    let hash = ["password", "hash", "--memory", "8", "--passes", "1"];
    first.push(client.run(server, &hash, "new").success().trim_end().to_owned());
    passwords.push("new".into());

    let mut table = csv(&first);
    for old in (1..=10).map(|number| number.to_string()) {
        rotate(server);
        let job = site.job("rewrap", &table);
        job.run().succeeds_saying("259 rewrapped, 0 already there, 0 still need an old key");
        table = job.written();
        server.admin("retire", &[&old, "--force"]).success();
        server.admin("destroy", &[&old, "--yes", "--force"]).success();
        assert!(cells(&table).iter().map(String::len).eq(first.iter().map(String::len)));
    }
    assert_eq!(server.metric("evaluations_total"), 0);

    let last = cells(&table);
    let key = active_key(server);
    for (record, password) in last.iter().zip(&passwords) {
        assert!(record.contains("dmoprf$v=3$") && plainly_accepts(&key, record, password));
    }
    verify(server, client, &last[258], "new").success();
    verify(server, client, &last[258], "old").fails(1, "wrong password");
    verify(server, client, &first[258], "new").fails(4, "is retired");
}

#[test]
fn both_forms_move_alike_and_count_what_still_needs_an_old_key() {
    let site = Site::new(&[]);
    let record = site.record();
    let older = plain_record(&site.server, "pw", cheap());
    rotate(&site.server);
    let table = csv(&[&record, &record[1..], &format!("!{record}"), &older, &site.record()]);
    let job = site.job("rewrap", &table);
    job.run().succeeds_saying("4 rewrapped, 1 already there, 1 still need an old key");
    let beside_key = site.job("rewrap", &table);
    beside_key.run_beside_key().success();
    assert_eq!(beside_key.written(), job.written());

    let moved = cells(&job.written());
    assert!(plainly_accepts(&active_key(&site.server), &moved[0], "pw"));
    assert_eq!(moved[1..3], [moved[0][1..].to_owned(), format!("!{}", moved[0])]);
    // What needs no move needs no grant.
    dmoprf(&site.job("rewrap", &job.written()).words(&[]), "")
        .succeeds_saying("0 rewrapped, 5 already there, 1 still need an old key");
}

#[test]
fn records_that_may_be_exposed_or_have_a_retired_key_are_reported_and_kept() {
    let site = Site::new(&[]);
    let retired = site.record();
    rotate(&site.server);
    site.server.admin("retire", &["1", "--force"]).success();
    let before = [site.exposed_record(), site.record(), retired];
    rotate(&site.server);
    for (name, totals) in [
        ("rewrap", "1 rewrapped, 0 already there, 2 still need an old key"),
        ("unwrap", "1 unwrapped, 2 still records"),
    ] {
        for run in [Job::run, Job::run_beside_key] {
            let job = site.job(name, &csv(&before));
            let run = run(&job);
            run.fails(2, "line 2: the record does not hold the pad that its key gives");
            run.fails(2, "line 4: the record's key is retired");
            run.fails(2, totals);
            let after = cells(&job.written());
            assert!(after[0] == before[0] && after[1] != before[1] && after[2] == before[2]);
        }
    }
}
