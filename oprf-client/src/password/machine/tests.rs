//! The machine's questions and verdicts, against the plain PRF.

use std::time::Duration;

use oprf_core::pads::{Issued, Pad, PadId, Stem, Update};
use oprf_core::{KeyRing, MAX_INPUT_LEN, Output, ServerKey};

use super::hold::{LEAST_FOR_CUSTOM, MAX_BUDGET};
use super::*;
use crate::password::tests::{self, cheap, evaluate_under, key, seed, tenant};
use crate::password::{Draft, ErrorKind, ServiceError};

/// MD5-crypt of "battery staple".
const PLAIN: &str = "$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/";
const PASSWORD: &[u8] = b"battery staple";

/// A step, less its tags and inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Asked {
    Hash,
    Keys,
    Login(KeyId),
    Receipt,
    Evaluate(KeyId, usize),
    Issue(usize),
    Update(KeyId, usize),
    Release(KeyId, usize),
}

/// Has the keys up to `active`, of which those before `oldest` are retired.
#[derive(Default)]
struct Server {
    oldest: usize,
    active: usize,
    is_pending: bool,
    throttled: Vec<Vec<u8>>,
    /// What each login's answer says.
    receipt_for: Option<[u8; 16]>,
    is_worn: bool,
    /// It rotates after its next answer.
    is_rotating: bool,
    /// It fails at receipts and at issuing pads.
    is_failing: bool,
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
        loop {
            let active = key(self.active);
            let (asked, next) = match step {
                Step::Hash(hashing) => (Asked::Hash, hashing.run()),
                Step::Keys(reply) => (Asked::Keys, reply.answer(Ok(self.key_ring()))),
                Step::Login(key_id, query, reply) => {
                    let Self { receipt_for, is_worn, .. } = *self;
                    let output = self.output(key_id, &query).map(Box::new);
                    let login = output.map(|output| Login { output, active, receipt_for, is_worn });
                    (Asked::Login(key_id), reply.answer(login))
                }
                Step::Receipt(Refund { key_id, pad, request_id, receipt }, reply) => {
                    assert_eq!(Some(request_id), self.receipt_for);
                    assert!(self.key(key_id).accepts_receipt(
                        &tenant(),
                        &pad,
                        &request_id,
                        &receipt
                    ));
                    (Asked::Receipt, reply.answer(self.health()))
                }
                Step::Evaluate(key_id, queries, reply) => {
                    let outputs = queries.iter().map(|query| self.output(key_id, query)).collect();
                    (Asked::Evaluate(key_id, queries.len()), reply.answer(outputs))
                }
                Step::Issue(stems, reply) => {
                    let answer = self.issue(&stems).map(|issued| (active, issued));
                    (Asked::Issue(stems.len()), reply.answer(answer))
                }
                Step::Update(key_id, ids, reply) => {
                    let answer = self.update(key_id, &ids).map(|updates| (active, updates));
                    (Asked::Update(key_id, ids.len()), reply.answer(answer))
                }
                Step::Release(key_id, ids, reply) => {
                    (Asked::Release(key_id, ids.len()), reply.answer(self.release(key_id, &ids)))
                }
                last => return self.finish(last),
            };
            if asked != Asked::Hash && std::mem::take(&mut self.is_rotating) {
                self.active += 1;
            }
            self.asked.push(asked);
            step = next;
        }
    }

    fn key(&self, key_id: KeyId) -> ServerKey {
        let number = (self.oldest..=self.active).find(|number| key(*number) == key_id);
        ServerKey::new_from_seed(&seed(number.expect("a live key")))
    }

    fn health(&self) -> Result<(), Error> {
        match self.is_failing {
            true => Err(ServiceError::new(ErrorKind::Unavailable, "down").into()),
            false => Ok(()),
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

    fn wrapped(&mut self, hash: &str) -> Record {
        self.drive(policy().wrap(&[hash.parse().unwrap()], &mut rand::rng())).unwrap().remove(0)
    }

    /// Rotates, and gives a record of format 2 a layer.
    fn layered(&mut self, record: Record) -> Record {
        self.active += 1;
        match self.drive(policy().rewrap(&[record])).unwrap().remove(0) {
            Rewrapped::Layered(record) => record,
            other => panic!("{other:?}"),
        }
    }

    fn unwrap(&mut self, records: &[Record]) -> Vec<Result<String, NotUnwrapped>> {
        let outcomes = self.drive(policy().unwrap(records)).unwrap();
        outcomes.into_iter().map(|outcome| Ok(outcome?.as_str().to_owned())).collect()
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

impl KeysAtHand for Server {
    fn key_ring(&self) -> KeyRing {
        let keys = |numbers: std::ops::Range<usize>| numbers.map(key).collect();
        KeyRing::new(key(self.active), keys(self.oldest..self.active), keys(0..self.oldest))
            .with_pending_key(self.is_pending)
    }

    fn evaluate(&self, key_id: KeyId, queries: &[Query]) -> Result<Vec<Output>, Error> {
        Ok(queries.iter().map(|query| evaluate_under(key_id, query.tag(), query.input())).collect())
    }

    fn issue(&self, stems: &[Stem]) -> Result<Vec<Issued>, Error> {
        self.health()?;
        let active = self.key(key(self.active));
        Ok(stems.iter().map(|stem| active.issue(&tenant(), *stem, &mut rand::rng())).collect())
    }

    fn update(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Update>, Error> {
        let active = self.key(key(self.active));
        Ok(ids.iter().map(|id| self.key(key_id).update(&active, &tenant(), id)).collect())
    }

    fn release(&self, key_id: KeyId, ids: &[PadId]) -> Result<Vec<Pad>, Error> {
        Ok(ids.iter().map(|id| self.key(key_id).release(&tenant(), id)).collect())
    }
}

/// A record of format 2, under the first key.
fn older_record() -> Record {
    tests::finish(Draft::new(PASSWORD, cheap(), &mut rand::rng()).unwrap()).parse().unwrap()
}

fn policy() -> Policy {
    Policy::new(key(0)).with_costs(cheap())
}

#[test]
fn a_login_is_one_hash_and_one_request_whoever_logs_in() {
    let mut server = Server::default();
    let record = server.record();
    assert_eq!(server.asked, [Asked::Hash, Asked::Issue(1)]);
    assert_eq!(record.format(), 3);
    let login = [Asked::Hash, Asked::Login(key(0))];
    assert!(server.verify(&policy(), PASSWORD, &record).unwrap().replacement().is_none());
    assert_eq!(server.asked, login);
    assert_eq!(server.guess(&policy(), &record), login);
    assert_eq!(server.guess(&policy(), older_record()), login);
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

    server.is_failing = true;
    let verified = server.verify(&policy, PASSWORD, &record);
    assert!(matches!(verified.unwrap().replacement_error(), Some(Error::Unavailable(_))));
}

#[test]
fn a_match_replaces_an_older_format_even_under_the_active_key() {
    let mut server = Server::default();
    let old = older_record();
    assert!(old.is_current(key(0), cheap()) && policy().needs_rehash(&old.to_string()).unwrap());
    let new = server.verify(&policy(), PASSWORD, old).unwrap().replacement().unwrap().clone();
    assert_eq!(server.asked, [Asked::Hash, Asked::Login(key(0)), Asked::Hash, Asked::Issue(1)]);
    assert_eq!(new.format(), 3);
    assert!(server.verify(&policy(), PASSWORD, new).unwrap().replacement().is_none());
}

#[test]
fn a_cut_match_wraps_its_digest_afresh_for_a_new_format_key_or_tag() {
    let mut server = Server::default();
    let right = b"0123456789".repeat(8);
    // Format 2 forgets the spelling, and this is the one that it is then given.
    let plain = bcrypt::hash(&right, 4).unwrap().replace("$2b$", "$2a$");
    let afresh = |server: &mut Server, stored: &Record| {
        let verified = server.verify(&policy(), &right[..72], stored).unwrap();
        assert!(matches!(verified.replacement_error(), Some(Error::PasswordCut)));
        let new = verified.replacement().unwrap().clone();
        assert!(new.key_ids() == [key(server.active)] && new.tag() != stored.tag());
        assert_eq!(server.unwrap(std::slice::from_ref(&new)), [Ok(plain.clone())]);
        new
    };
    let record = afresh(&mut server, &tests::wrap(&plain.parse().unwrap()).parse().unwrap());
    assert!(server.verify(&policy(), &right, &record).unwrap().replacement().is_none());
    server.active = 1;
    let record = afresh(&mut server, &record);
    server.is_worn = true;
    afresh(&mut server, &record);
}

#[test]
fn a_match_on_a_worn_tag_yields_a_record_with_a_new_one() {
    let mut server = Server { is_worn: true, ..Server::default() };
    let record = server.record();
    assert_eq!(server.guess(&policy(), &record), [Asked::Hash, Asked::Login(key(0))]);
    let verified = server.verify(&policy(), PASSWORD, &record).unwrap();
    assert_ne!(verified.replacement().unwrap().tag(), record.tag());
    server.verify(&policy(), PASSWORD, verified.replacement().unwrap()).unwrap();
}

#[test]
fn only_a_match_on_format_3_sends_a_receipt_and_its_failure_changes_nothing() {
    let mut server = Server { receipt_for: Some([5; 16]), ..Server::default() };
    let record = server.record();
    let login = [Asked::Hash, Asked::Login(key(0))];
    assert_eq!(server.guess(&policy(), &record), login);
    assert_eq!(server.unknown(&policy(), b"ann", Some(&record)), login);
    for stored in [older_record().to_string(), PLAIN.into()] {
        assert!(!server.verify(&policy(), PASSWORD, stored).unwrap().sent_receipt());
        assert!(!server.asked.contains(&Asked::Receipt));
    }
    for is_failing in [false, true] {
        server.is_failing = is_failing;
        let verified = server.verify(&policy(), PASSWORD, &record).unwrap();
        assert!(verified.sent_receipt() && verified.replacement_error().is_none());
        assert_eq!(server.asked, [login[0], login[1], Asked::Receipt]);
    }

    // The receipt names the key that was charged, and not the active one.
    server.active = 1;
    server.verify(&policy(), PASSWORD, &record).unwrap();
    assert_eq!(server.asked[2], Asked::Receipt);
}

#[test]
fn rewrap_and_unwrap_make_one_call_for_each_live_key_and_keep_the_order() {
    use Rewrapped::{AlreadyThere, KeyRetired, Layered, Moved};

    let mut server = Server::default();
    let mut under = |active| {
        server.active = active;
        server.wrapped(PLAIN)
    };
    let records = [2, 1, 3, 0, 2].map(&mut under);
    assert_eq!(server.asked, [Asked::Issue(1)]);
    let records = [&records[..], &[older_record()]].concat();
    server.oldest = 1;
    server.active = 3;

    let outcomes = server.drive(policy().rewrap(&records)).unwrap();
    let updates = [Asked::Update(key(2), 2), Asked::Update(key(1), 1)];
    assert_eq!(server.asked, [Asked::Keys, updates[0], updates[1], Asked::Evaluate(key(3), 1)]);
    let shape = matches!(
        outcomes[..],
        [Moved(_), Moved(_), AlreadyThere, KeyRetired, Moved(_), Layered(_)]
    );
    assert!(shape, "{outcomes:?}");
    for index in [0, 1, 4] {
        let (old, new) = (&records[index], outcomes[index].record().unwrap());
        assert!(new.key_ids() == [key(3)] && new.tag() == old.tag());
        assert_eq!(new.to_string().len(), old.to_string().len());
        server.verify(&policy(), PASSWORD, new).unwrap();
    }

    let mut hashes = vec![Ok(PLAIN.to_owned()); 6];
    hashes[3] = Err(NotUnwrapped::KeyRetired);
    hashes[5] = Err(NotUnwrapped::OlderFormat);
    assert_eq!(server.unwrap(&records), hashes);
    let releases = [(2, 2), (1, 1), (3, 1)].map(|(n, count)| Asked::Release(key(n), count));
    assert_eq!(server.asked[1..], releases);
    let refusal = Server::default().drive(policy().unwrap(&records)).unwrap_err();
    assert!(matches!(&refusal, Error::UnknownKey(why) if why.to_string().contains("index 0")));
}

#[test]
fn a_record_whose_pad_is_not_its_keys_is_reported_and_spoils_no_other() {
    let mut server = Server::default();
    let rng = &mut rand::rng();
    let draft = PadDraft::wrap(&PLAIN.parse().unwrap(), rng).unwrap();
    let cheat = ServerKey::new(rng).issue(&tenant(), draft.stem(), rng);
    let records = [draft.finish(key(0), &cheat).unwrap(), server.wrapped(PLAIN)];
    assert_eq!(server.unwrap(&records), [Err(NotUnwrapped::MayBeExposed), Ok(PLAIN.into())]);
    server.active = 1;
    let outcomes = server.drive(policy().rewrap(&records)).unwrap();
    assert!(matches!(outcomes[..], [Rewrapped::MayBeExposed, Rewrapped::Moved(_)]));
}

#[test]
fn after_a_rotation_within_a_job_each_record_names_the_key_that_it_is_under() {
    let mut server = Server::default();
    let records = [server.record(), older_record()];
    server.active = 1;
    server.is_rotating = true;
    let outcomes = server.drive(policy().rewrap(&records)).unwrap();
    let [moved, layered] = [0, 1].map(|index| outcomes[index].record().unwrap());
    assert_eq!(moved.key_ids(), [key(2)]);
    assert_eq!(layered.key_ids(), [key(0), key(1)]);

    server.is_rotating = true;
    let verified = server.verify(&policy(), PASSWORD, &records[0]).unwrap();
    let replacement = verified.replacement().unwrap();
    assert_eq!(replacement.key_ids(), [key(3)]);
    for record in [moved, layered, replacement] {
        server.verify(&policy(), PASSWORD, record).unwrap();
    }
}

#[test]
fn a_hash_that_no_record_holds_fails_its_batch_before_any_question() {
    let mut server = Server::default();
    let odd = format!("pbkdf2:sha1:09$salt${}", "0".repeat(40));
    let hashes = [PLAIN, &odd].map(|hash| hash.parse().unwrap());
    let refusal = server.drive(policy().wrap(&hashes, &mut rand::rng()));
    assert!(matches!(refusal, Err(Error::BadRecord(FormatError::OddSpelling))), "{refusal:?}");
    assert!(server.asked.is_empty());
}

#[test]
fn keys_at_hand_answer_every_step() {
    let rng = &mut rand::rng();
    let mut keys = Server::default();
    let record = policy().wrap(&[PLAIN.parse().unwrap()], rng).run(&keys).unwrap().remove(0);
    keys.active = 1;
    let outcomes = policy().rewrap(&[record.clone(), older_record()]).run(&keys).unwrap();
    let [moved, layered] = [0, 1].map(|index| outcomes[index].record().unwrap().clone());
    policy().verify(PASSWORD, &layered.to_string(), rng).run(&keys).unwrap();

    let only = keys.key(key(1));
    let hashes = policy().unwrap(&[moved]).run_under(&only, &tenant(), rng).unwrap();
    assert_eq!(hashes[0].as_ref().unwrap().as_str(), PLAIN);
    let login = policy().with_hold_failures(false).verify(PASSWORD, &record.to_string(), rng);
    assert!(matches!(login.run_under(&only, &tenant(), rng), Err(Error::UnknownKey(_))));
}

#[test]
fn a_decoy_asks_what_a_layered_record_does_under_tags_of_its_own() {
    let mut server = Server::default();
    let record = server.layered(older_record());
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
    let retried = [Asked::Hash, Asked::Login(key(0)), Asked::Keys, Asked::Login(key(1))];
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
    let old = older_record();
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
fn rewrap_changes_nothing_while_a_key_is_pending() {
    let mut server = Server::default();
    let record = server.record();
    server.active = 1;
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
    type Meeting = fn(&mut Server);
    let meetings: [Meeting; 4] = [
        |server| drop(server.wrapped(PLAIN)),
        |server| drop(server.verify(&policy(), PASSWORD, PLAIN)),
        |server| drop(server.guess(&policy(), PLAIN)),
        |server| drop(server.layered(older_record())),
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
        meet(&mut server);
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
        server.wrapped(&hash);
    }
    server.verify(&policy(), PASSWORD, &record).unwrap();
    assert_eq!(server.held, None);

    server.throttled = vec![record.tag().to_vec()];
    assert!(matches!(server.verify(&policy(), PASSWORD, &record), Err(Error::Throttled(_))));
    let held = server.held.unwrap();
    assert!(Duration::from_secs(1) < held && held <= MAX_BUDGET, "{held:?}");
}

#[test]
fn answers_of_the_wrong_number_or_length_are_an_error() {
    fn refuses<T>(step: Step<T>) {
        assert!(matches!(step, Step::Done(Err(Error::Service(_)))));
    }
    let rng = &mut rand::rng();
    let mut server = Server::default();
    let records = [server.wrapped(PLAIN)];
    server.active = 1;
    fn after_keys<T>(step: Step<T>, server: &Server) -> Step<T> {
        let Step::Keys(reply) = step else { panic!() };
        reply.answer(Ok(server.key_ring()))
    }
    for (count, len) in [(0, 16), (2, 16), (1, 15)] {
        let mut pad = server.release(key(0), &[records[0].pad_id().unwrap()]).unwrap().remove(0);
        pad.bytes.truncate(len);
        let Step::Issue(_, reply) = policy().wrap(&[PLAIN.parse().unwrap()], rng) else { panic!() };
        let issued = Issued { nonce: [0; 8], pad: pad.clone() };
        refuses(reply.answer(Ok((key(1), vec![issued; count]))));

        let Step::Update(.., reply) = after_keys(policy().rewrap(&records), &server) else {
            panic!()
        };
        let update = Update { old_check: pad.check, shift: pad.clone() };
        refuses(reply.answer(Ok((key(1), vec![update; count]))));

        let Step::Release(.., reply) = after_keys(policy().unwrap(&records), &server) else {
            panic!()
        };
        refuses(reply.answer(Ok(vec![pad; count])));
    }
    for count in [0, 2] {
        let step = after_keys(policy().rewrap(&[older_record()]), &server);
        let Step::Evaluate(.., reply) = step else { panic!() };
        refuses(reply.answer(Ok((0..count).map(|_| [0; 32].into()).collect())));
    }
}

#[test]
fn debug_shows_no_secret() {
    let step = policy().verify(PASSWORD, PLAIN, &mut rand::rng());
    assert_eq!(format!("{step:?}"), "Hash(Hashing)");
    let Step::Hash(hashing) = step else { unreachable!() };
    assert!(format!("{:?}", hashing.run()).ends_with("), Query([redacted]), Reply)"));
}

/// A made-up format: SHA-256 of the setting, a pepper and the password.
fn peppered(password: &[u8], setting: &str) -> CustomDigest {
    use sha2::{Digest, Sha256};
    Ok(Sha256::digest([setting.as_bytes(), b"pepper", password].concat()).to_vec())
}

fn custom_text(setting: &str) -> String {
    format!("$custom${setting}${}", hex::encode(peppered(PASSWORD, setting).unwrap()))
}

#[test]
fn a_custom_hash_verifies_by_the_applications_function_and_comes_back() {
    let mut server = Server::default();
    let ours = policy().with_custom_hash(peppered);
    for setting in ["", "salt", "$odd$v=1,\"caf\u{e9}\": ", &"$".repeat(92)] {
        let text = custom_text(setting);
        let record = server.wrapped(&text);
        let verified = server.verify(&ours, PASSWORD, &record).unwrap();
        server.verify(&policy(), PASSWORD, verified.replacement().unwrap()).unwrap();
        server.guess(&ours, &record);
        let back = server.drive(policy().unwrap(&[record])).unwrap().remove(0).unwrap();
        assert_eq!(back.as_str(), text);
        let hash: ExistingHash = text.parse().unwrap();
        assert_eq!(hash.custom_parts().unwrap().0, setting);
    }
    let len = |setting: usize, digest: usize| {
        ExistingHash::custom(&"$".repeat(setting), &vec![1; digest])?.record_len()
    };
    assert!(len(59, 64).is_ok() && len(60, 64).is_err() && len(93, 32).is_err());
    assert!(len(0, 10).is_ok() && len(0, 9).is_err());
    assert_eq!(ExistingHash::custom("a\nb", &[1; 32]).unwrap_err(), FormatError::BadSetting);
}

#[test]
fn a_setting_that_shows_the_digest_is_never_wrapped() {
    use base64ct::{Base64, Base64UrlUnpadded, Encoding};
    let digest = peppered(PASSWORD, "salt").unwrap();
    let bcrypt = formats::tests::sample("bcrypt");
    for (setting, digest) in [
        (format!("salt:{}", hex::encode_upper(&digest)), &digest[..]),
        (format!("salt${}", Base64::encode_string(&digest)), &digest),
        (Base64UrlUnpadded::encode_string(&digest), &digest),
        (format!("v1:{bcrypt}"), bcrypt.as_bytes()),
        (formats::tests::sample("md5-crypt").to_string(), &digest),
    ] {
        let hash = ExistingHash::custom(&setting, digest).unwrap();
        let draft = PadDraft::wrap(&hash, &mut rand::rng());
        assert_eq!(draft.err(), Some(FormatError::DigestInSetting), "{setting}");
    }
    assert!(ExistingHash::custom(&bcrypt[..29], bcrypt.as_bytes()).unwrap().record_len().is_ok());
}

#[test]
fn a_typo_that_a_custom_function_ignores_never_becomes_the_password() {
    let cutting = |typed: &[u8], salt: &str| peppered(&typed[..typed.len().min(72)], salt);
    let (mut server, ours, real) =
        (Server::default(), policy().with_custom_hash(cutting), [b'a'; 80]);
    let record =
        server.wrapped(&format!("$custom$s${}", hex::encode(cutting(&real, "s").unwrap())));
    let verified = server.verify(&ours, &real[..79], &record).unwrap();
    assert!(matches!(verified.replacement_error(), Some(Error::PasswordCut)));
    server.verify(&ours, &real, verified.replacement().unwrap_or(&record)).unwrap();
}

#[test]
fn a_full_width_spelling_never_replaces_a_password_that_was_hashed_in_nfkc() {
    let (salt, mut digest) = ("0123456789abcdef".repeat(2), [0; 64]);
    let costs = scrypt::Params::new(14, 16, 1).unwrap();
    scrypt::scrypt(b"pass1", salt.as_bytes(), &costs, &mut digest).unwrap();
    let (mut server, ours) =
        (Server::default(), policy().with_format("better-auth".parse().unwrap()));
    let stored = format!("{salt}:{}", hex::encode(digest));
    let verified = server.verify(&ours, "\u{ff50}ass\u{ff11}".as_bytes(), &stored).unwrap();
    server.verify(&ours, b"pass1", verified.replacement().unwrap()).unwrap();
}

#[test]
fn a_missing_or_faulty_function_is_no_wrong_password_and_costs_no_guess() {
    let mut server = Server::default();
    let record = server.wrapped(&custom_text("salt"));
    let failing = policy().with_custom_hash(|_, _| Err("no pepper".into()));
    let in_hex = policy().with_custom_hash(|_, _| Ok(vec![b'0'; 64]));
    for (policy, message) in
        [(policy(), "give that function"), (failing, "no pepper"), (in_hex, "gave 64 bytes")]
    {
        let error = server.verify(&policy, PASSWORD, &record).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
        assert!(server.tags.is_empty());
    }
    server.unknown(&policy(), b"ann", Some(&record));
}

#[test]
fn with_a_function_of_its_own_every_failure_is_held_for_that_functions_time() {
    let mut server = Server::default();
    let record = server.wrapped(&custom_text("salt"));
    let ours = policy().with_custom_hash(peppered);
    let real = server.guess(&ours, &record);
    assert_eq!(server.unknown(&ours, b"ann", Some(&record)), real);
    assert_eq!(server.unknown(&ours, b"ann", None), real);
    assert!(server.held.is_some());

    // Time that a binding spent counts towards its own hold, and lengthens those of others.
    let spent = MAX_BUDGET;
    let slow = ours.clone().with_custom(CustomHash { function: Arc::new(peppered), spent });
    server.guess(&slow, &record);
    assert_eq!(server.held, Some(Duration::ZERO));
    server.unknown(&ours, b"ann", None);
    assert!(server.held.unwrap() > 4 * LEAST_FOR_CUSTOM);
}

#[test]
fn a_hash_with_no_salt_verifies_only_as_a_record_with_a_rate_of_its_own() {
    let mut server = Server::default();
    let md5 = hex::encode(<md5::Md5 as md5::Digest>::digest(PASSWORD));
    let ours = policy().with_format("md5".parse().unwrap()).with_custom_hash(peppered);
    let pbkdf2 = format!("{{PBKDF2}}$1$$9${md5}00000000");
    let short_salt = format!("md5$ab${md5}");
    for text in
        [md5.clone(), format!("{{PLAIN-MD5}}{md5}"), short_salt, pbkdf2, custom_text("salt")]
    {
        let refusal = server.verify(&ours, PASSWORD, &text);
        assert!(matches!(refusal, Err(Error::BadRecord(FormatError::MustBeWrapped))), "{text}");
        assert!(server.asked.is_empty());
    }
    let text = format!("md5$${md5}");
    let [one, other] = [0; 2].map(|_| server.wrapped(&text));
    let hidden = |record: &Record| record.fields.masked.as_ref().unwrap().digest.clone();
    assert!(one.tag() != other.tag() && hidden(&one) != hidden(&other));
    assert_ne!(one.pad_id().unwrap().stem.hash(), other.pad_id().unwrap().stem.hash());
    assert!(server.verify(&policy(), PASSWORD, &one).unwrap().replacement().is_some());
    // It is quicker to check than an unknown user's decoy.
    server.guess(&policy(), &one);
    assert!(server.held.is_some());
}

#[test]
fn a_named_hash_with_a_salt_verifies_unwrapped() {
    let mut server = Server::default();
    let md5 = <md5::Md5 as md5::Digest>::digest([b"salt", PASSWORD].concat());
    let text = format!("{}:salt", hex::encode(md5));
    let refusal = server.verify(&policy(), PASSWORD, &text);
    assert!(matches!(refusal, Err(Error::BadRecord(FormatError::NeedsFormat(_)))));
    let ours = policy().with_format("md5-salt-password".parse().unwrap());
    assert!(server.verify(&ours, PASSWORD, &text).unwrap().replacement().is_some());
    assert!(ours.needs_rehash(&text).unwrap());
    server.guess(&ours, &text);
}

#[test]
fn a_records_identity_outlasts_every_rewrap_and_no_replacement() {
    let mut server = Server::default();
    let older = older_record();
    let padded = server.wrapped(PLAIN);
    assert_eq!(server.layered(older.clone()).identity(), older.identity());
    let moved = server.drive(policy().rewrap(std::slice::from_ref(&padded))).unwrap().remove(0);
    assert_eq!(moved.record().unwrap().identity(), padded.identity());
    assert_ne!(server.wrapped(PLAIN).identity(), padded.identity());
}
