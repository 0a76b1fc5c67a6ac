//! What the machine asks of its driver, and how it pauses for the answer.
//!
//! A job is an `async` function, so the compiler writes out its states. It awaits only its [`Port`]
//! and is polled only here, so it needs no runtime.

use std::any::Any;
use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use oprf_core::pads::{Issued, Pad, PadId, Receipt, Stem, Update};
use oprf_core::{KeyId, KeyRing, Output, redacted_debug};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::kinds::RecordKinds;
use crate::password::{Error, ErrorKind, ServiceError};

/// What a job needs next, on its way to a `T`. To drop it abandons the job, and wipes its secrets.
#[derive(Debug)]
#[must_use = "a job does nothing until it is driven"]
pub enum Step<T> {
    /// Run an inner hash.
    Hash(Hashing<T>),
    /// Fetch the tenant's keys.
    Keys(Reply<KeyRing, T>),
    /// Evaluate one query under this key, and learn from the same answer which key is active.
    Login(KeyId, Query, Reply<Login, T>),
    /// Hand in the receipt for a login that matched. The match stands whatever you answer.
    Receipt(Refund, Reply<(), T>),
    /// Evaluate one or more queries under this key, and give their outputs in order. Only a rewrap
    /// of formats 1 and 2 asks this.
    Evaluate(KeyId, Vec<Query>, Reply<Vec<Output>, T>),
    /// Have a pad [issued](oprf_core::ServerKey::issue) for each stem under the active key, and name
    /// the key that did so.
    Issue(Vec<Stem>, Reply<(KeyId, Vec<Issued>), T>),
    /// Have each pad [updated](oprf_core::ServerKey::update) from this key to the active one, and
    /// name the key that they now have. The server must want an operator's leave.
    Update(KeyId, Vec<PadId>, Reply<(KeyId, Vec<Update>), T>),
    /// Have each pad [released](oprf_core::ServerKey::release) under this key. The server must want
    /// an operator's leave.
    Release(KeyId, Vec<PadId>, Reply<Vec<Pad>, T>),
    /// [Merge](RecordKinds::merge) these kinds into those that you keep for all of the
    /// application's processes, and answer with the result. If you keep none, answer with these.
    Note(RecordKinds, Reply<RecordKinds, T>),
    /// Let this time pass, which takes no core. It hides whose check has failed.
    Hold(Duration, Reply<(), T>),
    /// The job has ended.
    Done(Result<T, Error>),
}

/// A tag and an input to evaluate the PRF on.
#[derive(Clone, PartialEq, Eq)]
pub struct Query {
    tag: [u8; 32],
    input: Zeroizing<Vec<u8>>,
}

/// The answer to a [`Step::Login`].
#[derive(Debug)]
pub struct Login {
    /// The PRF's output on the query. A match's output makes receipts, so it is boxed: moving it
    /// through a job then leaves no copy that is not wiped.
    pub output: Box<Output>,
    /// The key that new records take.
    pub active: KeyId,
    /// The id of the request that was charged, if the server wants a receipt for a match. The
    /// service does once the tag has spent over half of its rate.
    pub receipt_for: Option<[u8; 16]>,
    /// Whether the tag has used half of its lifetime cap, so that a match replaces the record.
    pub is_worn: bool,
}

/// Asks the server to give a login's charge back, since its password was right. The server
/// [checks it](oprf_core::ServerKey::accepts_receipt).
#[derive(Debug)]
pub struct Refund {
    /// The key of the login.
    pub key_id: KeyId,
    /// The pad of its record.
    pub pad: PadId,
    /// Its [`Login::receipt_for`].
    pub request_id: [u8; 16],
    /// What only a match can give.
    pub receipt: Receipt,
}

/// A job that waits for its inner hash.
pub struct Hashing<T>(Work, Paused<T>);

/// A job that waits for an `A` from its driver.
pub struct Reply<A, T>(Paused<T>, PhantomData<fn(A)>);

/// A job's way to its driver.
#[derive(Clone, Default)]
pub(super) struct Port(Arc<Mutex<Exchange>>);

#[derive(Default)]
struct Exchange {
    question: Option<Question>,
    answer: Option<Answer>,
    laps: Laps,
}

/// Where a job's time has gone.
#[derive(Clone, Default)]
pub(super) struct Laps {
    /// In inner hashes, less any wait for a core.
    pub(super) hashing: Duration,
    pub(super) first_login: Option<Range<Instant>>,
}

enum Question {
    Hash(Work),
    Keys,
    Login(KeyId, Query),
    Receipt(Refund),
    Evaluate(KeyId, Vec<Query>),
    Issue(Vec<Stem>),
    Update(KeyId, Vec<PadId>),
    Release(KeyId, Vec<PadId>),
    Note(RecordKinds),
    Hold(Duration),
}

/// A `Result` of the type that its question calls for, which [`Reply`] and [`Hashing`] ensure.
type Answer = Box<dyn Any + Send>;
type Work = Box<dyn FnOnce() -> Answer + Send>;

struct Paused<T> {
    job: Pin<Box<dyn Future<Output = Result<T, Error>> + Send>>,
    port: Port,
}

impl<T> Step<T> {
    /// Runs a job up to its first question.
    pub(super) fn start<Job>(job: impl FnOnce(Port) -> Job) -> Self
    where
        Job: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let port = Port::default();
        Paused { job: Box::pin(job(port.clone())), port }.resume(None)
    }
}

impl Query {
    pub(super) fn new(tag: [u8; 32], input: &[u8]) -> Self {
        Self { tag, input: Zeroizing::new(input.to_vec()) }
    }

    /// The tag, which the server must throttle. The service adds the tenant to it. With any other
    /// server, do that yourself, by [`Tenant::prf_tag`](crate::password::Tenant::prf_tag).
    pub fn tag(&self) -> &[u8] {
        &self.tag
    }

    /// The secret input.
    pub fn input(&self) -> &[u8] {
        &self.input
    }
}

impl Login {
    /// The answer of a server that takes no receipts, and has no lifetime cap.
    pub fn new(output: Output, active: KeyId) -> Self {
        Self { output: Box::new(output), active, receipt_for: None, is_worn: false }
    }
}

impl<T> Hashing<T> {
    /// Blocks for the time, and takes the memory, that the hash's costs call for.
    pub fn run(self) -> Step<T> {
        let Self(work, paused) = self;
        paused.resume(Some(work()))
    }
}

impl<A: Send + 'static, T> Reply<A, T> {
    /// Goes on with the server's answer. Give a failure too, since the job may recover: from
    /// [`Error::UnknownKey`] and [`Error::Throttled`] at times, and from any once a password has
    /// matched.
    pub fn answer(self, answer: Result<A, Error>) -> Step<T> {
        self.0.resume(Some(Box::new(answer)))
    }
}

impl<T> Paused<T> {
    fn resume(mut self, answer: Option<Answer>) -> Step<T> {
        self.port.exchange().answer = answer;
        let context = &mut Context::from_waker(Waker::noop());
        if let Poll::Ready(result) = self.job.as_mut().poll(context) {
            return Step::Done(result);
        }
        let question = self.port.exchange().question.take();
        match question.expect("a job pauses only to ask") {
            Question::Hash(work) => Step::Hash(Hashing(work, self)),
            Question::Keys => Step::Keys(Reply(self, PhantomData)),
            Question::Login(key_id, query) => Step::Login(key_id, query, Reply(self, PhantomData)),
            Question::Evaluate(key_id, all) => {
                Step::Evaluate(key_id, all, Reply(self, PhantomData))
            }
            Question::Receipt(refund) => Step::Receipt(refund, Reply(self, PhantomData)),
            Question::Issue(stems) => Step::Issue(stems, Reply(self, PhantomData)),
            Question::Update(key_id, ids) => Step::Update(key_id, ids, Reply(self, PhantomData)),
            Question::Release(key_id, ids) => Step::Release(key_id, ids, Reply(self, PhantomData)),
            Question::Note(kinds) => Step::Note(kinds, Reply(self, PhantomData)),
            Question::Hold(time) => Step::Hold(time, Reply(self, PhantomData)),
        }
    }
}

impl Port {
    pub(super) async fn hash<A: Send + 'static>(
        &self,
        password: &[u8],
        work: impl FnOnce(&[u8]) -> Result<A, Error> + Send + 'static,
    ) -> Result<A, Error> {
        let password = Zeroizing::new(password.to_vec());
        let timed = move || {
            let start = Instant::now();
            work(&password).map(|outcome| (outcome, start.elapsed()))
        };
        let question = Question::Hash(Box::new(move || Box::new(timed())));
        let (outcome, time) = self.ask::<(A, Duration)>(question).await?;
        self.count_as_hashing(time);
        Ok(outcome)
    }

    pub(super) fn count_as_hashing(&self, time: Duration) {
        self.exchange().laps.hashing += time;
    }

    pub(super) async fn keys(&self) -> Result<KeyRing, Error> {
        self.ask(Question::Keys).await
    }

    pub(super) async fn login(&self, key_id: KeyId, query: Query) -> Result<Login, Error> {
        let start = Instant::now();
        let login = self.ask(Question::Login(key_id, query)).await;
        self.exchange().laps.first_login.get_or_insert(start..Instant::now());
        login
    }

    pub(super) async fn receipt(&self, refund: Refund) {
        // A failure costs the user only the charge that every login had anyway.
        let _ = self.ask::<()>(Question::Receipt(refund)).await;
    }

    pub(super) async fn issue(&self, stems: Vec<Stem>) -> Result<(KeyId, Vec<Issued>), Error> {
        let count = stems.len();
        let (key_id, issued) = self.ask(Question::Issue(stems)).await?;
        Ok((key_id, exactly(count, issued)?))
    }

    pub(super) async fn update(
        &self,
        key_id: KeyId,
        ids: Vec<PadId>,
    ) -> Result<(KeyId, Vec<Update>), Error> {
        let count = ids.len();
        let (new_key, updates) = self.ask(Question::Update(key_id, ids)).await?;
        Ok((new_key, exactly(count, updates)?))
    }

    pub(super) async fn release(&self, key_id: KeyId, ids: Vec<PadId>) -> Result<Vec<Pad>, Error> {
        let count = ids.len();
        exactly(count, self.ask(Question::Release(key_id, ids)).await?)
    }

    pub(super) async fn note(&self, kinds: RecordKinds) -> Result<RecordKinds, Error> {
        self.ask(Question::Note(kinds)).await
    }

    pub(super) async fn hold(&self, time: Duration) {
        // The check has failed already, and that error is the one to give.
        let _ = self.ask::<()>(Question::Hold(time)).await;
    }

    pub(super) fn laps(&self) -> Laps {
        self.exchange().laps.clone()
    }

    /// One output for each query. With no query it asks nothing.
    pub(super) async fn evaluate(
        &self,
        key_id: KeyId,
        queries: Vec<Query>,
    ) -> Result<Vec<Output>, Error> {
        match queries.len() {
            0 => Ok(Vec::new()),
            count => exactly(count, self.ask(Question::Evaluate(key_id, queries)).await?),
        }
    }

    async fn ask<A: 'static>(&self, question: Question) -> Result<A, Error> {
        self.exchange().question = Some(question);
        let answer = poll_fn(|_| self.exchange().answer.take().map_or(Poll::Pending, Poll::Ready));
        *answer.await.downcast().expect("an answer has its question's type")
    }

    fn exchange(&self) -> MutexGuard<'_, Exchange> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn exactly<A>(count: usize, answers: Vec<A>) -> Result<Vec<A>, Error> {
    if answers.len() != count {
        let message = format!("the transport gave {} answers for {count} items", answers.len());
        return Err(ServiceError::new(ErrorKind::InvalidInput, message).into());
    }
    Ok(answers)
}

impl ZeroizeOnDrop for Query {}

redacted_debug!(Query);

impl<T> fmt::Debug for Hashing<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Hashing")
    }
}

impl<A, T> fmt::Debug for Reply<A, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reply")
    }
}
