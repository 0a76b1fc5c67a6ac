//! Kills, and damage to what a job had done.

use std::path::Path;
use std::time::Duration;

use super::*;
use crate::service::harness::wait_until;

/// The table after a job that is killed again and again.
fn after_kills(site: &Site, name: &str, table: &str) -> String {
    let job = site.job(name, table);
    let grant = (name != "wrap").then(|| site.grant(&[name]));
    let written = || fs::metadata(job.partial()).map_or(0, |file| file.len());
    let is_done = || Path::new(&job.output).exists();
    let mut midway = 0;
    for kills in (0..).take_while(|_| !is_done()) {
        let before = written();
        let mut run = job.spawn(grant.as_deref(), Stdio::null());
        // Every other kill falls near the start, while the earlier rows are checked.
        wait_until(|| {
            kills % 2 == 0
                || written() > before + table.len() as u64 / 12
                || run.try_wait().unwrap().is_some()
        });
        std::thread::sleep(Duration::from_millis(kills * 7 % 40));
        run.kill().unwrap();
        assert!(run.wait().unwrap().code().is_none_or(|status| status == 0));
        midway += usize::from(written() > 0 && !is_done());
    }
    assert!(midway > 2, "{name}");
    assert_eq!(fs::read_to_string(&job.input).unwrap(), table);
    job.written()
}

#[test]
fn kills_at_many_points_of_each_job_lose_no_record() {
    let site = Site::new(&[]);
    let (hashes, _) = cheap_hashes();
    let comes_back_whole = |hash: &&String| !hash.starts_with("scrypt$") && !hash.ends_with('\0');
    let table = csv(&hashes.iter().filter(comes_back_whole).collect::<Vec<_>>().repeat(2));
    let wrapped = after_kills(&site, "wrap", &table);
    assert!(cells(&wrapped).iter().all(|cell| cell.contains("dmoprf$v=3$")));
    rotate(&site.server);
    let moved = after_kills(&site, "rewrap", &wrapped);
    site.server.admin("retire", &["1", "--force"]).success();
    assert_eq!(after_kills(&site, "unwrap", &moved), table);
}

/// Kills the job once its first row is done, and gives what it had written.
fn interrupt(job: &Job<'_>) -> String {
    let mut run = job.spawn(Some(&job.site.grant(&[job.name])), Stdio::piped());
    let mut reports = reports_of(&mut run);
    assert!(reports.any(|line| line.contains("bad hash")));
    run.kill().unwrap();
    run.wait().unwrap();
    fs::read_to_string(job.partial()).unwrap()
}

#[test]
fn a_resumed_job_notices_a_changed_hash_or_another_rows_record() {
    let site = Site::new(&[]);
    let table = stalling(&[&site.record(), &site.record()]);
    rotate(&site.server);

    let unwrap = site.job("unwrap", &table);
    let done = interrupt(&unwrap);
    fs::write(unwrap.partial(), done.replace("Ik2Br", "Ik3Br")).unwrap();
    unwrap.run().fails(2, "is not as the earlier run left it");
    fs::write(unwrap.partial(), done).unwrap();
    unwrap.run().fails(2, "resuming after 2 rows");
    assert_eq!(unwrap.written(), stalling(&[BCRYPT, BCRYPT]));

    let rewrap = site.job("rewrap", &table);
    interrupt(&rewrap);
    fs::write(rewrap.partial(), csv(&[site.record()])).unwrap();
    rewrap.run().fails(2, "was damaged at the table's line 2");
    rewrap.run().fails(2, "2 rewrapped");
}

#[test]
fn a_resumed_job_keeps_what_outlived_its_key_and_retries_what_got_its_key_back() {
    let site = Site::new(&[]);
    let table = stalling(&[&site.record(), &site.record()]);
    rotate(&site.server);
    let early = site.job("rewrap", &table);
    let done = interrupt(&early);
    site.server.admin("retire", &["1", "--force"]).success();
    early.run().fails(2, "1 rewrapped, 0 already there, 1 still need an old key");
    assert!(done.contains("$dmoprf$") && early.written().starts_with(&done));

    let late = site.job("rewrap", &table);
    assert!(table.starts_with(&interrupt(&late)));
    site.server.admin("retire", &["--undo", "1"]).success();
    late.run().fails(2, "2 rewrapped, 0 already there, 0 still need an old key");
}

#[test]
fn a_wrap_gives_no_table_whose_new_records_lost_their_key() {
    let site = Site::new(&[]);
    let server = &site.server;
    let table = csv(&[&[BCRYPT][..], &["x"; 3000], &[BCRYPT; 10], &["x"; 3000]].concat());
    let starts_afresh = |job: &Job<'_>| {
        assert!(!Path::new(&job.output).exists());
        job.run().fails(2, "11 wrapped");
        let key = active_key(server);
        let records = cells(&job.written()).into_iter().filter(|cell| cell != "x");
        assert_eq!(records.filter(|record| plainly_accepts(&key, record, "pw")).count(), 11);
    };
    let end_key = |number| {
        rotate(server);
        server.admin("retire", &[number, "--force"]).success();
        server.admin("destroy", &[number, "--yes", "--force"]).success();
    };

    let running = site.job("wrap", &table);
    let mut run = running.spawn(None, Stdio::piped());
    let mut reports = reports_of(&mut run);
    assert!(reports.any(|line| line.starts_with("line ")));
    end_key("1");
    assert!(reports.last().unwrap().contains("has been retired since"));
    assert_eq!(run.wait().unwrap().code(), Some(4));
    starts_afresh(&running);

    // It begins under key 2, which stays, and is killed with some rows under key 3.
    let killed = site.job("wrap", &table);
    let mut run = killed.spawn(None, Stdio::piped());
    let mut reports = reports_of(&mut run);
    assert!(reports.any(|line| line.starts_with("line ")));
    rotate(server);
    assert!(reports.any(|line| line.starts_with("line 3013:")));
    run.kill().unwrap();
    run.wait().unwrap();
    end_key("3");
    killed.run().fails(4, "has been retired since");
    starts_afresh(&killed);
}
