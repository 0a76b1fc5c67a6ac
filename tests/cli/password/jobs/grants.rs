//! No grant, the wrong one, and one that expires.

use std::path::Path;
use std::time::SystemTime;

use oprf_client::password::Grant;

use super::*;
use crate::service::harness::wait_until;

fn outlive(grant: &str) {
    let grant: Grant = grant.parse().unwrap();
    wait_until(|| grant.is_expired(SystemTime::now()));
}

#[test]
fn only_the_right_grant_starts_a_job_and_none_is_echoed() {
    let site = Site::new(&[]);
    let table = csv(&[site.record()]);
    let stale = ["rewrap", "unwrap"].map(|right| site.grant(&[right]));
    rotate(&site.server);
    site.server.invite("blog");
    for ((name, other), stale) in
        [("rewrap", "unwrap"), ("unwrap", "rewrap")].into_iter().zip(stale)
    {
        let job = site.job(name, &table);
        dmoprf(&job.words(&[]), "")
            .fails(2, &format!("server grant --dir DIR --tenant shop {name}"));

        let good = site.grant(&[name]);
        let expired = site.grant(&[name, "--expires", "1s"]);
        outlive(&expired);
        let blogs = site.server.admin("grant", &["--tenant", "blog", name]).success();
        for (grant, cause) in [
            (site.grant(&[other]), "and not to"),
            (blogs, "is for the tenant blog"),
            (expired, "has expired"),
            (stale, "is from before the latest rotation"),
            (good[..good.len() - 5].to_owned(), "cut short"),
            (good.repeat(40), "far too long"),
        ] {
            let refused = job.run_with(&grant);
            refused.fails(2, cause);
            assert!(!format!("{refused:?}").contains(&grant[70..100]));
        }
        let as_argument = dmoprf(&job.words(&["--grant", good.trim_end()]), "");
        as_argument.fails(2, "--grant takes a file");
        assert!(!format!("{as_argument:?}").contains(&good[70..100]));
        assert!(!Path::new(&job.output).exists());

        // As PowerShell saves it.
        let text = format!("\u{feff}{}\r\n", good.trim_end());
        job.run_with(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).success();
    }
}

#[test]
fn a_grant_that_expires_midway_stops_the_job_and_a_new_one_resumes_it() {
    let site = Site::new(&[]);
    let table = stalling(&[&site.record(), &site.exposed_record(), &site.record()]);
    rotate(&site.server);
    for name in ["rewrap", "unwrap"] {
        let job = site.job(name, &table);
        // On a busy machine a short grant may expire before the first rows are done.
        let stopped_midway = ["3s", "10s", "30s"].iter().any(|lifetime| {
            let grant = site.grant(&[name, "--expires", lifetime]);
            let mut run = job.spawn(Some(&grant), Stdio::piped());
            let reports = reports_of(&mut run);
            outlive(&grant);
            let reports = reports.collect::<Vec<_>>().join("\n");
            assert_eq!(run.wait().unwrap().code(), Some(2));
            assert!(reports.contains("the grant has expired"));
            let warned = reports.contains(".partial holds plain hashes");
            reports.contains("\n3 rows are done") && warned == (name == "unwrap")
        });
        assert!(stopped_midway);

        let resumed = job.run();
        resumed.fails(2, "resuming after 3 rows");
        resumed.fails(2, "line 3: the record does not hold the pad");
        resumed.fails(2, &format!("2 {name}ped"));
        let at_once = site.job(name, &table);
        at_once.run_beside_key().fails(2, "3000 bad");
        assert_eq!(job.written(), at_once.written());
    }
}
