//! The machine's questions and verdicts, against the plain PRF.

use std::time::Duration;

use oprf_core::{KeyRing, MAX_INPUT_LEN, Output};

use super::hold::MAX_BUDGET;
use super::*;
use crate::password::tests::{cheap, evaluate_under, key};
use crate::password::{ErrorKind, ServiceError};

/// MD5-crypt of "battery staple".
const PLAIN: &str = "$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/";
const PASSWORD: &[u8] = b"battery staple";

/// A step, less its tags and inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Asked {
    Hash,
    Keys,
    Login(KeyId),
    Evaluate(KeyId, usize),
}

/// Has the keys up to `active`, of which those before `oldest` are retired.
#[derive(Default)]
struct Server {
    oldest: usize,
    active: usize,
    is_pending: bool,
    throttled: Vec<Vec<u8>>,
    /// What the driver keeps for all processes.
    note: String,
    /// Of the latest job, and of its steps before any [`Step::Note`].
    asked: Vec<Asked>,
    tags: Vec<Vec<u8>>,
    held: Option<Duration>,
}

impl Server {
    fn drive<T>(&mut self, mut step: Step<T>) -> Result<T, Error> {
        self.asked.clear();
        self.tags.clear();
        self.held = None;
        let keys = |numbers: std::ops::Range<usize>| numbers.map(key).collect();
        let active = key(self.active);
        let ring = KeyRing::new(active, keys(self.oldest..self.active), keys(0..self.oldest));
        let ring = ring.with_pending_key(self.is_pending);
        loop {
            let (asked, next) = match step {
                Step::Hash(hashing) => (Asked::Hash, hashing.run()),
                Step::Keys(reply) => (Asked::Keys, reply.answer(Ok(ring.clone()))),
                Step::Login(key_id, query, reply) => {
                    let login = self.output(key_id, &query).map(|output| Login { output, active });
                    (Asked::Login(key_id), reply.answer(login))
                }
                Step::Evaluate(key_id, queries, reply) => {
                    let outputs = queries.iter().map(|query| self.output(key_id, query)).collect();
                    (Asked::Evaluate(key_id, queries.len()), reply.answer(outputs))
                }
                last => return self.finish(last),
            };
            self.asked.push(asked);
            step = next;
        }
    }

    /// The steps after the last request.
    fn finish<T>(&mut self, mut step: Step<T>) -> Result<T, Error> {
        loop {
            step = match step {
                Step::Note(met, reply) => {
                    let mut kept = RecordKinds::from_text(&self.note);
                    kept.merge(&met);
                    self.note = kept.to_string();
                    reply.answer(Ok(kept))
                }
                Step::Hash(sampling) => sampling.run(),
                Step::Hold(time, reply) => {
                    self.held = Some(time);
                    reply.answer(Ok(()))
                }
                Step::Done(result) => return result,
                _ => panic!("the server must not see what follows a verdict"),
            }
        }
    }

    fn output(&mut self, key_id: KeyId, query: &Query) -> Result<Output, Error> {
        self.tags.push(query.tag().to_vec());
        if !(self.oldest..=self.active).any(|number| key(number) == key_id) {
            return Err(ServiceError::new(ErrorKind::UnknownKey, "unknown key").into());
        }
        if self.throttled.iter().any(|tag| tag == query.tag()) {
            return Err(ServiceError::new(ErrorKind::Throttled, "throttled").into());
        }
        Ok(evaluate_under(key_id, query.tag(), query.input()))
    }

    fn record(&mut self) -> Record {
        self.drive(policy().hash(PASSWORD, &mut rand::rng())).unwrap()
    }

    /// Rotates, and gives the record a layer.
    fn layered(&mut self, record: Record) -> Record {
        self.active += 1;
        match self.drive(policy().rewrap(&[record])).unwrap().remove(0) {
            Rewrapped::Layered(record) => record,
            other => panic!("{other:?}"),
        }
    }

    fn verify(
        &mut self,
        policy: &Policy,
        typed: &[u8],
        stored: impl ToString,
    ) -> Result<Verified, Error> {
        self.drive(policy.verify(typed, &stored.to_string(), &mut rand::rng()))
    }

    /// What a wrong password asks.
    fn guess(&mut self, policy: &Policy, stored: impl ToString) -> Vec<Asked> {
        assert!(matches!(self.verify(policy, b"guess", stored), Err(Error::WrongPassword)));
        self.asked.clone()
    }

    /// What an unknown user asks, even with the password of the record that it imitates.
    fn unknown(&mut self, policy: &Policy, name: &[u8], like: Option<&Record>) -> Vec<Asked> {
        let step = policy.verify_unknown(PASSWORD, name, &[7; 32], like, &mut rand::rng());
        assert!(matches!(self.drive(step), Err(Error::WrongPassword)));
        self.asked.clone()
    }
}

fn policy() -> Policy {
    Policy::new(key(0)).with_costs(cheap())
}

#[test]
fn a_login_is_one_hash_and_one_request_whoever_logs_in() {
    let mut server = Server::default();
    let record = server.record();
    assert_eq!(server.asked, [Asked::Keys, Asked::Hash, Asked::Evaluate(key(0), 1)]);
    let login = [Asked::Hash, Asked::Login(key(0))];
    assert!(server.verify(&policy(), PASSWORD, &record).unwrap().replacement().is_none());
    assert_eq!(server.asked, login);
    assert_eq!(server.guess(&policy(), &record), login);
    assert_eq!(server.guess(&policy(), PLAIN), login);
    assert_eq!(server.tags, [PLAIN.parse::<ExistingHash>().unwrap().tag()]);
    assert_eq!(server.unknown(&policy(), b"nobody", None), login);
    assert_eq!(server.tags, [Record::dummy(&[7; 32], b"nobody", key(0), cheap()).tag()]);
}

#[test]
fn a_plain_hash_yields_a_record_that_the_same_call_verifies() {
    let mut server = Server::default();
    let verified = server.verify(&policy(), PASSWORD, PLAIN).unwrap();
    let record = verified.replacement().unwrap().to_string();
    assert!(policy().needs_rehash(PLAIN).unwrap());
    assert!(!policy().needs_rehash(&record).unwrap());
    assert!(server.verify(&policy(), PASSWORD, &record).unwrap().replacement().is_none());
    server.guess(&policy(), &record);
}

#[test]
fn what_cannot_be_checked_is_refused_before_any_question() {
    let mut server = Server::default();
    let record = server.record().to_string();
    let strict = policy().with_records_only(true);
    server.verify(&strict, PASSWORD, &record).unwrap();
    let mut fault = |stored| match server.verify(&strict, PASSWORD, stored) {
        Err(Error::BadRecord(fault)) if server.asked.is_empty() => fault,
        other => panic!("{other:?}"),
    };
    assert_eq!(fault(PLAIN), FormatError::NotWrapped);
    assert_eq!(fault("battery staple"), FormatError::Unrecognised);
    assert!(matches!(fault(&PLAIN[..20]), FormatError::Damaged { .. }));
    assert!(matches!(fault(&record[..60]), FormatError::Damaged { .. }));
    assert!(matches!(strict.needs_rehash(""), Err(Error::BadRecord(_))));
    let too_long = server.verify(&strict, &[b'a'; MAX_INPUT_LEN + 1], &record);
    assert!(matches!(too_long, Err(Error::PasswordTooLong)) && server.asked.is_empty());
}

#[test]
fn a_match_on_a_cut_password_keeps_the_old_digest() {
    let mut server = Server::default();
    let typed = b"battery staple\0typo";
    assert!(matches!(server.verify(&policy(), typed, PLAIN), Err(Error::WrongPassword)));
    let cutting = policy().with_cut_at_nul(true);
    let verified = server.verify(&cutting, typed, PLAIN).unwrap();
    assert!(matches!(verified.replacement_error(), Some(Error::PasswordCut)));
    let wrapped = server.drive(cutting.wrap(&[PLAIN.parse().unwrap()], &mut rand::rng())).unwrap();
    for record in [verified.replacement().unwrap(), &wrapped[0]] {
        assert!(server.verify(&policy(), typed, record).unwrap().replacement().is_none());
        assert!(server.verify(&policy(), PASSWORD, record).unwrap().replacement().is_some());
    }
}

#[test]
fn a_typo_past_bcrypts_72_bytes_never_locks_the_right_password_out() {
    let mut server = Server::default();
    let bcrypt =
        |password: &[u8]| bcrypt::hash_with_salt(password, 4, [1; 16]).unwrap().to_string();
    let right = b"0123456789".repeat(8);
    let typo = [&right[..79], b"x"].concat();
    let plain = bcrypt(&right);
    let wrapped = server.drive(policy().wrap(&[plain.parse().unwrap()], &mut rand::rng())).unwrap();
    for stored in [plain, wrapped[0].to_string()] {
        for typed in [&typo, &right[..72], &right] {
            let verified = server.verify(&policy(), typed, &stored).unwrap();
            assert!(matches!(verified.replacement_error(), Some(Error::PasswordCut)));
            let kept = verified.replacement().map_or(stored.clone(), Record::to_string);
            server.verify(&policy(), &right, kept).unwrap();
        }
    }
    let whole = server.verify(&policy(), &right[..71], bcrypt(&right[..71])).unwrap();
    assert!(!whole.replacement().unwrap().summary().is_wrapped);
}

#[test]
fn a_login_learns_of_a_rotation_and_its_match_outlasts_a_failed_replacement() {
    let mut server = Server::default();
    let record = server.record().to_string();
    let policy = policy();
    server.active = 1;
    assert!(!policy.needs_rehash(&record).unwrap());
    let verified = server.verify(&policy, PASSWORD, &record).unwrap();
    assert_eq!(verified.replacement().unwrap().key_ids(), [key(1)]);
    assert!(policy.needs_rehash(&record).unwrap());

    let ring = KeyRing::new(key(1), vec![key(0)], vec![]);
    let step = policy.verify(PASSWORD, &record, &mut rand::rng());
    let verified = step.run(&ring, |key_id, queries| match key_id == key(0) {
        true => Ok(vec![evaluate_under(key_id, queries[0].tag(), queries[0].input())]),
        false => Err(ServiceError::new(ErrorKind::Unavailable, "down").into()),
    });
    assert!(matches!(verified.unwrap().replacement_error(), Some(Error::Unavailable(_))));
}

#[test]
fn a_decoy_asks_what_a_layered_record_does_under_tags_of_its_own() {
    let mut server = Server::default();
    let record = server.record();
    let record = server.layered(record);
    let record = server.layered(record);
    let fresh = || policy().with_min_layers(3);
    let real = server.guess(&fresh(), &record);
    assert_eq!(real[..2], [Asked::Hash, Asked::Keys]);
    assert_eq!(real[2..], [0, 1, 2].map(key).map(Asked::Login));
    assert_eq!(server.unknown(&fresh(), b"ann", None), real);
    let tags = server.tags.clone();
    assert!(record.tags().all(|tag| !tags.contains(&tag.to_vec())));

    // A name has one rate, whatever it imitates, and the keys are asked for once.
    let policy = fresh();
    assert_eq!(server.unknown(&policy, b"ann", Some(&record)), real);
    assert_eq!(server.tags, tags);
    assert_eq!(server.unknown(&policy, b"bob", None)[1..], real[2..]);
    assert!(server.tags.iter().all(|tag| !tags.contains(tag)));
}

#[test]
fn a_decoy_can_imitate_a_plain_hash() {
    let like = PLAIN.parse::<Stored>().unwrap().stand_in();
    assert_eq!(like.summary().inner_hash, "md5-crypt");
    let mut server = Server::default();
    assert_eq!(server.unknown(&policy(), b"ann", Some(&like)), server.guess(&policy(), PLAIN));
}

#[test]
fn only_a_decoy_goes_on_when_its_key_is_retired() {
    let mut server = Server::default();
    let record = server.record();
    server.active = 1;
    server.oldest = 1;
    let policy = policy();
    assert!(matches!(server.verify(&policy, PASSWORD, &record), Err(Error::UnknownKey(_))));
    let retried = [Asked::Hash, Asked::Login(key(0)), Asked::Keys, Asked::Evaluate(key(1), 1)];
    assert_eq!(server.unknown(&policy, b"ann", None), retried);
    assert_eq!(server.unknown(&policy, b"ann", None), [Asked::Hash, Asked::Login(key(1))]);
}

#[test]
fn padding_has_fixed_tags_that_cannot_keep_a_user_out() {
    let mut server = Server::default();
    let record = server.record();
    let policy = policy().with_min_layers(2);
    let padded = [Asked::Hash, Asked::Keys, Asked::Login(key(0)), Asked::Login(key(0))];
    assert_eq!(server.guess(&policy, PLAIN), padded);
    server.guess(&policy, &record);
    let tags = server.tags.clone();
    server.throttled = vec![tags[1].clone()];
    server.verify(&policy, PASSWORD, &record).unwrap();
    assert!(server.tags.len() == 3 && server.tags[..2] == tags);
    server.throttled = tags;
    assert!(matches!(server.verify(&policy, PASSWORD, &record), Err(Error::Throttled(_))));
}

#[test]
fn rewrap_evaluates_each_distinct_record_once_and_refuses_a_foreign_key() {
    use Rewrapped::{AlreadyThere, Layered};

    let mut server = Server::default();
    let old = server.record();
    server.active = 1;
    let records = [old.clone(), server.record(), old];
    let outcome = server.drive(policy().rewrap(&records)).unwrap();
    assert_eq!(server.asked, [Asked::Keys, Asked::Evaluate(key(1), 1)]);
    let [Layered(first), AlreadyThere, Layered(copy)] = &outcome[..] else { panic!("{outcome:?}") };
    assert_eq!(first.to_string(), copy.to_string());
    server.verify(&policy(), PASSWORD, first).unwrap();

    server.drive(policy().rewrap(&records[1..2])).unwrap();
    assert_eq!(server.asked, [Asked::Keys]);
    let refusal = Server::default().drive(policy().rewrap(&records)).unwrap_err();
    assert!(matches!(&refusal, Error::UnknownKey(why) if why.to_string().contains("index 1")));
}

#[test]
fn rewrap_evaluates_nothing_while_a_key_is_pending() {
    let mut server = Server::default();
    let record = server.record();
    server.is_pending = true;
    assert!(matches!(server.drive(policy().rewrap(&[record])), Err(Error::KeyPending)));
    assert_eq!(server.asked, [Asked::Keys]);
}

#[test]
fn the_empty_password_gets_no_record_but_its_old_one_verifies_and_moves() {
    let mut server = Server::default();
    let refusal = server.drive(policy().hash(b"", &mut rand::rng()));
    assert!(matches!(refusal, Err(Error::PasswordEmpty)) && server.asked.is_empty());

    let hash = ::bcrypt::hash("", 4).unwrap();
    let record = server.verify(&policy(), b"", hash).unwrap().replacement().unwrap().clone();
    server.active = 1;
    let verified = server.verify(&policy(), b"", record).unwrap();
    assert_eq!(verified.replacement().unwrap().key_ids(), [key(1)]);
}

#[test]
fn failures_are_held_once_any_process_has_met_another_kind() {
    type Meeting = fn(&mut Server, Record);
    let meetings: [Meeting; 4] = [
        |server, _| drop(server.drive(policy().wrap(&[PLAIN.parse().unwrap()], &mut rand::rng()))),
        |server, _| drop(server.verify(&policy(), PASSWORD, PLAIN)),
        |server, _| drop(server.guess(&policy(), PLAIN)),
        |server, record| drop(server.layered(record)),
    ];
    for meet in meetings {
        let mut server = Server::default();
        let record = server.record();
        let running = policy();
        let holds = |server: &mut Server, policy: &Policy| {
            server.guess(policy, &record);
            let wrong = server.held.is_some();
            server.unknown(policy, b"ann", None);
            let unknown = server.held.is_some();
            server.unknown(policy, b"ann", Some(&record));
            [wrong, unknown, server.held.is_some()]
        };
        assert_eq!(holds(&mut server, &running), [false; 3]);
        meet(&mut server, record.clone());
        assert!(!server.note.contains("kQ3vT8xw"), "a salt is secret");
        assert_eq!(holds(&mut server, &running), [true; 3]);
        assert_eq!(holds(&mut server, &policy()), [true; 3]);
        assert_eq!(holds(&mut server, &policy().with_hold_failures(false)), [false; 3]);

        // The note is lost, or was never writable.
        server.note = "damaged\nlayers 9\nbcrypt D\u{e9}".into();
        assert_eq!(holds(&mut server, &running), [true; 3]);
        assert_eq!(holds(&mut server, &policy()), [false; 3]);
    }
}

#[test]
fn a_throttle_is_held_for_the_costliest_kind_up_to_the_cap_and_a_match_is_not() {
    let mut server = Server::default();
    let record = server.record();
    let cheap = ::bcrypt::hash("pw", 4).unwrap();
    for hash in [cheap.replace("$04$", "$16$"), cheap] {
        server.drive(policy().wrap(&[hash.parse().unwrap()], &mut rand::rng())).unwrap();
    }
    server.verify(&policy(), PASSWORD, &record).unwrap();
    assert_eq!(server.held, None);

    server.throttled = vec![record.tag().to_vec()];
    assert!(matches!(server.verify(&policy(), PASSWORD, &record), Err(Error::Throttled(_))));
    let held = server.held.unwrap();
    assert!(Duration::from_secs(1) < held && held <= MAX_BUDGET, "{held:?}");
}

#[test]
fn too_few_or_too_many_outputs_are_an_error() {
    let ring = KeyRing::new(key(0), vec![], vec![]);
    let rng = &mut rand::rng();
    for count in [0, 2] {
        let outputs = |_, _: &[Query]| Ok((0..count).map(|_| [0; 32].into()).collect());
        let hashed = policy().hash(PASSWORD, rng).run(&ring, outputs);
        assert!(matches!(hashed, Err(Error::Service(_))));
        let verified = policy().verify(PASSWORD, PLAIN, rng).run(&ring, outputs);
        assert!(matches!(verified, Err(Error::Service(_))));
    }
}

#[test]
fn debug_shows_no_secret() {
    let step = policy().verify(PASSWORD, PLAIN, &mut rand::rng());
    assert_eq!(format!("{step:?}"), "Hash(Hashing)");
    let Step::Hash(hashing) = step else { unreachable!() };
    assert!(format!("{:?}", hashing.run()).ends_with("), Query([redacted]), Reply)"));
}
