//! What `unwrap` gives back.

use base64ct::{Base64, Encoding};
use serde_json::{Value, json};

use super::*;

/// Every hash in the fixtures, and what it comes back as.
fn every_format() -> (Vec<String>, Vec<String>) {
    let cases =
        [wrappable(), foreign("default_costs"), foreign("cut_at_nul")].into_iter().flatten();
    let pair = |case: Value| {
        let hash = case["hash"].as_str().unwrap().to_owned();
        let Some((start, digest)) = hash.rsplit_once('$').filter(|_| hash.starts_with("scrypt$"))
        else {
            return (hash.clone(), hash.trim_end_matches('\0').to_owned());
        };
        let short = Base64::encode_string(&Base64::decode_vec(digest).unwrap()[..32]);
        (hash.clone(), format!("{start}${short}"))
    };
    cases.map(pair).unzip()
}

#[test]
fn a_table_of_every_format_comes_back_byte_for_byte() {
    let site = Site::new(&[]);
    let (hashes, expected) = every_format();
    let as_json = |hashes: &[String]| {
        format!("{:#}", hashes.iter().map(|hash| json!({"password": hash})).collect::<Value>())
    };
    let as_shadow =
        |hashes: &[String]| hashes.iter().map(|hash| format!("ann:!{hash}:1::\r\n")).collect();
    for write in [|hashes: &[String]| csv(hashes), as_json, as_shadow] {
        let wrapped = site.after("wrap", &write(&hashes));
        assert_eq!(wrapped.matches("dmoprf$v=3$").count(), hashes.len());
        let job = site.job("unwrap", &wrapped);
        job.run().succeeds_saying("of Django's scrypt hashes have a shortened digest");
        assert_eq!(job.written(), write(&expected));
        let beside_key = site.job("unwrap", &wrapped);
        beside_key.run_beside_key().success();
        assert_eq!(beside_key.written(), job.written());
    }
    assert_eq!(site.server.metric("evaluations_total"), 0);
}

#[test]
fn new_records_become_argon2id_in_a_private_file_and_older_ones_are_reported() {
    let site = Site::new(&[]);
    let hash = ["password", "hash", "--memory", "8", "--passes", "1"];
    let new = site.client.run(&site.server, &hash, "pw").success();
    let new = new.trim_end();
    let older = plain_record(&site.server, "pw", cheap());
    let job = site.job("unwrap", &csv(&[new, &new[1..], &older, BCRYPT, ""]));
    let run = job.run();
    run.fails(2, "line 4: the record has an older format");
    run.fails(2, "2 unwrapped, 1 still records, 1 already hashes, 0 bad, 1 with no password");
    let after = cells(&job.written());
    assert!(after[0].starts_with("$argon2id$v=19$m=8,t=1,p=1$"));
    assert_eq!(after[1..], [&format!("argon2{}", after[0]), &older, BCRYPT, ""]);
    assert!(plainly_accepts(
        &active_key(&site.server),
        &cells(&site.after("wrap", &csv(&after[..1])))[0],
        "pw"
    ));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(&job.output).unwrap()) & 0o777,
        0o600
    );

    let clean = site.job("unwrap", &csv(&[new])).run();
    for run in [&run, &clean] {
        assert!(run.stderr.lines().last().unwrap().contains("guess their passwords offline"));
        assert!(!format!("{run:?}").contains(&after[0][27..]));
    }
    let dry_run = dmoprf(&["password", "unwrap", "--dry-run", &job.input], "");
    dry_run.fails(2, "line 4: the record has an older format");
    assert!(dry_run.stdout.contains("2  records of format 3"));
    site.job("unwrap", &format!("id;hash;note\n1;{new};was {new}\n"))
        .run()
        .fails(2, "line 2: the row holds a second");
    site.job("unwrap", &format!("id;hash;note\n1;{new};was {BCRYPT}\n")).run().success();
}

#[test]
fn wrap_reports_a_hash_that_could_not_come_back_or_would_not_fit() {
    let site = Site::new(&[]);
    let odd = "pbkdf2:sha1:050$hfhEcnKNJxq2bXje$edce01c54055b78cbc4a8a4856885f64c22eedde";
    let huge = format!("$argon2id$v=19$m=8,t=1,p=1$c29tZXNhbHQ${}", "A".repeat(176));
    let (hashes, _) = cheap_hashes();
    let long = hashes.iter().find(|hash| hash.starts_with("$6$")).unwrap();
    let before = [odd, &huge, long, &hashes[0]];
    let job = site.job("wrap", &csv(&before));
    let run = dmoprf(&job.words(&["--django"]), "");
    run.fails(2, "line 2: the hash cannot be wrapped: it is spelled in an unusual way");
    run.fails(2, "line 3: the hash cannot be wrapped: its digest or salt is so long");
    run.fails(2, "line 4: its record would have");
    run.fails(2, "1 wrapped, 0 already records, 3 bad");
    assert_eq!(cells(&job.written())[..3], before[..3]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs argon2, htpasswd and openssl"]
fn other_programs_verify_what_comes_back() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;
    use std::process::Command;

    use base64ct::Base64Unpadded;

    use crate::password::wrap::foreign_hash;
    use crate::service::harness::needed_program;

    let site = Site::new(&[]);
    let (hashes, passwords) = cheap_hashes();
    let back = cells(&site.after("unwrap", &site.after("wrap", &csv(&hashes))));
    let file = site.server.new_path();
    let mut checked = [0; 2];
    for (hash, password) in back.iter().zip(&passwords).filter(|(_, it)| *it == "correct horse") {
        match hash.split('$').collect::<Vec<_>>()[..] {
            // htpasswd refuses a salt whose unused bits are set, whoever wrote it.
            ["", "2a" | "2b" | "2y", _, rest] if ".Oeu".contains(&rest[21..22]) => {
                fs::write(&file, format!("ann:{hash}\n")).unwrap();
                for (typed, is_right) in [(password.as_str(), true), ("wrong horse", false)] {
                    let mut htpasswd = Command::new(needed_program("htpasswd"));
                    let status =
                        htpasswd.args(["-vb", &file, "ann", typed]).output().unwrap().status;
                    assert_eq!(status.success(), is_right, "{hash}");
                }
                checked[0] += 1;
            }
            ["", scheme @ ("1" | "apr1" | "5" | "6"), salt, _] if !salt.is_empty() => {
                let words = format!("openssl passwd -{scheme} -salt {salt} -stdin");
                assert_eq!(foreign_hash(&words, password), *hash);
                checked[1] += 1;
            }
            _ => {}
        }
    }
    assert!(checked[0] >= 1 && checked[1] >= 4, "{checked:?}");

    let hash = ["password", "hash", "--memory", "8", "--passes", "1"];
    // The program takes the salt as an argument, which can hold no NUL and must not look like an
    // option.
    let (new, salt) = std::iter::repeat_with(|| {
        let record = site.client.run(&site.server, &hash, "pw").success();
        let new = cells(&site.after("unwrap", &csv(&[record.trim_end()]))).remove(0);
        let salt = Base64Unpadded::decode_vec(new.split('$').nth(4).unwrap()).unwrap();
        (new, salt)
    })
    .find(|(_, salt)| !salt.contains(&0) && salt[0] != b'-')
    .unwrap();
    fs::write(&file, "pw").unwrap();
    let mut argon2 = Command::new(needed_program("argon2"));
    argon2.arg(OsStr::from_bytes(&salt)).args("-id -k 8 -t 1 -p 1 -l 16 -e".split(' '));
    let printed = argon2.stdin(fs::File::open(&file).unwrap()).output().unwrap().stdout;
    assert_eq!(printed.trim_ascii_end(), new.as_bytes());
}
