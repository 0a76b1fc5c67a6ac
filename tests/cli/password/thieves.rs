//! Each thief of the table in `SECURITY.md` tries, and gets no more than it says.

use std::slice;
use std::time::{Duration, SystemTime};

use oprf_client::Output;
use oprf_client::password::{
    Error, ExistingHash, Grant, LayeredAttempt, NotUnwrapped, PadError, Passwords, Policy, Record,
    Rewrapped, Right, ServerKey, Stem, Step,
};
use oprf_server::service::{ServerFolder, TenantKey};

use super::{
    TENANT, active_key, cheap, deployment, destroy, grant, moved, passwords, refused_grants,
    through,
};
use crate::service::harness::{Client, Server, block_on};
use crate::service::relay::{Fault, Relay};

const PASSWORD: &str = "hunter2";
/// Every thief's list has the password, so that only the means to test it are in question.
const GUESSES: [&str; 4] = ["123456", "letmein", PASSWORD, "qwerty"];
const NOTHING: [&str; 0] = [];

/// A site whose table has one record.
struct Site {
    server: Server,
    client: Client,
    passwords: Passwords,
    record: Record,
}

impl Site {
    fn new(options: &[&str]) -> Self {
        let (server, client) = deployment(options);
        let passwords = passwords(&server, &client);
        let record = block_on(passwords.hash(PASSWORD.as_bytes())).unwrap();
        Self { server, client, passwords, record }
    }

    /// Rotates and rewraps, and gives the record as it was.
    fn rotate(&mut self) -> Record {
        self.server.admin("rotate", &[]).success();
        let new = moved(&self.with_grant("rewrap"), &self.record);
        std::mem::replace(&mut self.record, new)
    }

    fn with_grant(&self, right: &str) -> Passwords {
        self.passwords.clone().with_grant(grant(&self.server, right))
    }

    /// A grant on the right terms, from a root secret that the thief made up.
    fn with_forged_grant(&self, right: Right) -> Passwords {
        let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(3600);
        let active = active_key(&self.server).id();
        let tenant = TENANT.parse().unwrap();
        let forged = Grant::derive(&[0; 32], &tenant, right, active, expiry.as_secs());
        self.passwords.clone().with_grant(forged)
    }
}

/// The record's pad, if the guess is right.
fn pad_if(guess: &str, record: &Record) -> Vec<u8> {
    LayeredAttempt::new(guess.as_bytes(), record).unwrap().query().unwrap().2.to_vec()
}

/// The guesses that pass if `pad` is taken for the record's.
fn crack_with_pad(record: &Record, pad: &[u8]) -> Vec<&'static str> {
    GUESSES.into_iter().filter(|guess| pad_if(guess, record) == pad).collect()
}

/// The guesses that pass if `prf` stands for the server, whichever key the record names.
fn crack_with_prf(record: &Record, prf: impl Fn(&[u8], &[u8]) -> Output) -> Vec<&'static str> {
    let passes = |guess: &&str| {
        let mut attempt = LayeredAttempt::new(guess.as_bytes(), record).unwrap();
        let (_, tag, input) = attempt.query().unwrap();
        attempt.answer(&prf(&tag, input));
        attempt.finish().is_ok()
    };
    GUESSES.into_iter().filter(passes).collect()
}

/// Tries both ways, which must agree.
fn crack_with_key(record: &Record, key: &TenantKey) -> Vec<&'static str> {
    let found = crack_with_prf(record, |tag, input| key.evaluate(tag, input).unwrap());
    assert_eq!(crack_with_pad(record, &key.release(&record.pad_id().unwrap()).bytes), found);
    found
}

fn xor(one: &[u8], other: &[u8]) -> Vec<u8> {
    one.iter().zip(other).map(|(one, other)| one ^ other).collect()
}

/// Asks the service to issue a pad for any stem, and reads it off a record of a known password.
fn issued_for(stem: Stem, passwords: &Passwords) -> Vec<u8> {
    let policy = Policy::new([0; 8].into()).with_costs(cheap());
    let Step::Hash(hashing) = policy.hash(b"mine", &mut rand::rng()) else { panic!() };
    let Step::Issue(_, reply) = hashing.run() else { panic!() };
    pad_if("mine", &block_on(passwords.run(Step::Issue(vec![stem], reply))).unwrap())
}

#[test]
fn tables_from_several_keys_test_no_guess() {
    let mut site = Site::new(&[]);
    let tables = [site.rotate(), site.rotate(), site.record.clone()];
    for (old, new) in tables.iter().zip(&tables[1..]) {
        // Two tables give the XOR of their pads, which is the same whatever is guessed.
        let shifts = GUESSES.map(|guess| xor(&pad_if(guess, old), &pad_if(guess, new)));
        assert!(shifts.iter().all(|shift| *shift == shifts[0]));
        for pad in [&shifts[0], &vec![0; shifts[0].len()]] {
            assert_eq!(crack_with_pad(old, pad), NOTHING);
            assert_eq!(crack_with_pad(new, pad), NOTHING);
        }
    }
    let own = ServerKey::new(&mut rand::rng());
    let prf = |tag: &[u8], input: &[u8]| own.evaluate(tag, input).unwrap();
    assert_eq!(crack_with_prf(&site.record, prf), NOTHING);
}

#[test]
fn a_table_and_a_client_guess_only_online_and_at_the_records_rate() {
    let site = Site::new(&["--rate", "2/h"]);
    let Site { passwords, record, .. } = &site;
    let stem = record.pad_id().unwrap().stem;
    let tag_as_stem = Stem::new(record.tag(), stem.pad_len()).unwrap();
    let mut pads = Vec::new();
    for asked in [[stem; 16], [tag_as_stem; 16]].concat() {
        let pad = issued_for(asked, passwords);
        assert_eq!(crack_with_pad(record, &pad), NOTHING);
        assert!(!pads.contains(&pad));
        pads.push(pad);
    }

    let records = slice::from_ref(record);
    assert!(matches!(block_on(passwords.unwrap(records)), Err(Error::GrantNeeded(_))));
    let forged = block_on(site.with_forged_grant(Right::Unwrap).unwrap(records));
    assert!(matches!(forged, Err(Error::BadGrant(_))), "{forged:?}");

    // Logins and bare evaluations draw on one rate, which a new key does not refill.
    let guess = |guess: &str| block_on(passwords.verify(guess.as_bytes(), &record.to_string()));
    let http = site.client.http(&site.server);
    let evaluate =
        |guess| block_on(http.evaluate(record.key_id(), &record.tag(), &pad_if(guess, record)));
    assert!(matches!(guess(GUESSES[0]), Err(Error::WrongPassword)));
    evaluate(GUESSES[1]).unwrap();
    site.server.admin("rotate", &[]).success();
    assert!(matches!(guess(PASSWORD), Err(Error::Throttled(_))));
    assert!(matches!(Error::from(evaluate(PASSWORD).unwrap_err()), Error::Throttled(_)));
    let forged = block_on(site.with_forged_grant(Right::Rewrap).rewrap(records));
    assert!(matches!(forged, Err(Error::BadGrant(_))), "{forged:?}");
    assert_eq!(refused_grants(&site.server), 2);
}

#[test]
fn a_table_and_its_key_give_the_hashes_and_no_other_tenants() {
    let site = Site::new(&[]);
    let key = active_key(&site.server);
    assert_eq!(crack_with_key(&site.record, &key), [PASSWORD]);
    let hash = site.record.unwrapped(&key.release(&site.record.pad_id().unwrap())).unwrap();
    assert!(hash.as_str().starts_with("$argon2id$v=19$m=8,t=1,p=1$"), "a guess still costs this");

    let blog = passwords(&site.server, &site.server.enrol("blog"));
    let other = block_on(blog.hash(PASSWORD.as_bytes())).unwrap();
    assert_eq!(crack_with_key(&other, &key), NOTHING);
}

#[test]
fn an_old_key_tests_no_guess_against_the_rewrapped_table() {
    let mut site = Site::new(&[]);
    let leaked = active_key(&site.server);
    assert_eq!(crack_with_key(&site.rotate(), &leaked), [PASSWORD]);
    assert_eq!(crack_with_key(&site.record, &leaked), NOTHING);
    let pad = leaked.release(&site.record.pad_id().unwrap());
    assert_eq!(site.record.unwrapped(&pad).unwrap_err(), PadError::MayBeExposed);
}

#[test]
fn an_old_table_is_worthless_even_with_the_server_once_its_key_is_destroyed() {
    let mut site = Site::new(&[]);
    let stolen = site.rotate();
    destroy(&site.server, 1);

    site.server.admin("retire", &["--undo", "1"]).fails(2, "destroyed");
    let folder = block_on(ServerFolder::open(&site.server.dir)).unwrap();
    assert!(block_on(folder.key(&TENANT.parse().unwrap(), Some(stolen.key_id()))).is_err());
    assert_eq!(crack_with_key(&stolen, &active_key(&site.server)), NOTHING);
    let login = block_on(site.passwords.verify(PASSWORD.as_bytes(), &stolen.to_string()));
    assert!(matches!(login, Err(Error::UnknownKey(_))), "{login:?}");

    let records = slice::from_ref(&stolen);
    let outcomes = block_on(site.with_grant("rewrap").rewrap(records)).unwrap();
    assert!(matches!(outcomes[..], [Rewrapped::KeyRetired]));
    let job = site.with_grant("unwrap");
    assert!(matches!(block_on(job.unwrap(records)).unwrap()[..], [Err(NotUnwrapped::KeyRetired)]));

    // The server refuses too, when a client asks in spite of the ring.
    let Step::Keys(reply) = Policy::new(stolen.key_id()).unwrap(records) else { panic!() };
    let ring = oprf_core::KeyRing::new(stolen.key_id(), Vec::new(), Vec::new());
    assert!(matches!(block_on(job.run(reply.answer(Ok(ring)))), Err(Error::UnknownKey(_))));
}

#[test]
fn the_server_alone_sees_which_record_is_used_and_tests_no_guess() {
    let site = Site::new(&[]);
    // MD5-crypt of "battery staple", whose short salt the server is taken to have guessed.
    let hash: ExistingHash = "$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/".parse().unwrap();
    let key = active_key(&site.server);
    let wrap = || block_on(site.passwords.wrap(slice::from_ref(&hash))).unwrap().remove(0);
    // All that a cheating server can learn: a login's stem and input, and the pad.
    let view = |record: &Record, typed| {
        let id = record.pad_id().unwrap();
        (id.stem, xor(&pad_if(typed, record), &key.release(&id).bytes))
    };
    let record = wrap();
    assert!(view(&record, "battery staple").1.iter().all(|byte| *byte == 0));

    // With the password, the typo and the salt all right, its own copy still shows another view.
    let seen = view(&record, "battery stable");
    let own = view(&wrap(), "battery stable");
    assert!(seen.0 != own.0 && seen.1 != own.1);

    let network = Relay::start(site.server.address(), Fault::None);
    let passwords = through(&network, &site.server, &site.client);
    block_on(passwords.verify(PASSWORD.as_bytes(), &site.record.to_string())).unwrap();
    assert!(network.has_carried(&site.record.tag()) && !network.has_carried(&record.tag()));
}

#[test]
fn a_grant_to_rewrap_keeps_a_table_fresh_and_opens_it_only_with_the_old_key() {
    let site = Site::new(&[]);
    let leaked = active_key(&site.server);
    site.server.admin("rotate", &[]).success();
    let thief = site.with_grant("rewrap");
    let fresh = moved(&thief, &site.record);
    let shift = xor(&pad_if("any", &site.record), &pad_if("any", &fresh));
    assert_eq!(crack_with_pad(&site.record, &shift), NOTHING);
    assert_eq!(crack_with_pad(&fresh, &shift), NOTHING);
    assert!(matches!(block_on(thief.unwrap(slice::from_ref(&fresh))), Err(Error::BadGrant(_))));

    let old_pad = leaked.release(&fresh.pad_id().unwrap());
    assert_eq!(crack_with_pad(&fresh, &xor(&old_pad.bytes, &shift)), [PASSWORD]);

    site.server.admin("rotate", &[]).success();
    assert!(matches!(block_on(thief.rewrap(&[fresh])), Err(Error::BadGrant(_))));
}

#[test]
fn a_grant_to_unwrap_gives_one_tenants_hashes_until_the_next_rotation() {
    let site = Site::new(&[]);
    let stolen = grant(&site.server, "unwrap");
    let thief = site.passwords.clone().with_grant(stolen.clone());
    let records = slice::from_ref(&site.record);
    let hash = block_on(thief.unwrap(records)).unwrap().remove(0).unwrap();
    block_on(thief.verify(PASSWORD.as_bytes(), hash.as_str())).unwrap();

    let blog = passwords(&site.server, &site.server.enrol("blog")).with_grant(stolen);
    let other = [block_on(blog.hash(PASSWORD.as_bytes())).unwrap()];
    assert!(matches!(block_on(blog.unwrap(&other)), Err(Error::BadGrant(_))));
    assert!(matches!(block_on(thief.unwrap(&other)), Err(Error::UnknownKey(_))));

    site.server.admin("rotate", &[]).success();
    assert!(matches!(block_on(thief.unwrap(records)), Err(Error::BadGrant(_))));
}

#[test]
fn a_recording_of_the_wire_holds_no_pad_check_or_grant() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let network = Relay::start(server.address(), Fault::None);
    let passwords = through(&network, &server, &client);
    let old = block_on(passwords.hash(PASSWORD.as_bytes())).unwrap();
    let old_key = active_key(&server);
    let login = block_on(passwords.verify(PASSWORD.as_bytes(), &old.to_string()));
    assert!(login.unwrap().sent_receipt());
    server.admin("rotate", &[]).success();
    let grants = ["rewrap", "unwrap"].map(|right| grant(&server, right));
    let new = moved(&passwords.clone().with_grant(grants[0].clone()), &old);
    block_on(passwords.with_grant(grants[1].clone()).unwrap(&[new])).unwrap().remove(0).unwrap();

    let id = old.pad_id().unwrap();
    assert!(network.has_carried(id.stem.hash()), "requests are recorded");
    assert!(network.has_carried(b"200 OK"), "and so are answers");
    let pads = [old_key.release(&id), active_key(&server).release(&id)];
    let mut secrets = vec![xor(&pads[0].bytes, &pads[1].bytes)];
    secrets.push(old_key.evaluate(&old.tag(), &pads[0].bytes).unwrap().as_bytes().to_vec());
    secrets.extend(pads.iter().flat_map(|pad| [pad.bytes.to_vec(), pad.check.to_vec()]));
    for grant in grants {
        // The token ends in the key, the expiry, the secret and a checksum.
        let token = hex::decode(grant.to_token().rsplit(':').next().unwrap()).unwrap();
        secrets.push(token[16..48].to_vec());
    }
    for part in secrets.iter().flat_map(|secret| secret.chunks_exact(8)) {
        assert!(!network.has_carried(part) && !network.has_carried(hex::encode(part).as_bytes()));
    }
}
