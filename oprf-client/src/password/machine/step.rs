//! What the machine asks of its driver, and how it pauses for the answer.
//!
//! A job is an `async` function, so the compiler writes out its states. It awaits only its [`Port`]
//! and is polled only here, so it needs no runtime.

use std::any::Any;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use std::{fmt, slice, thread};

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
    /// Evaluate one or more queries under this key, and give their outputs in order.
    Evaluate(KeyId, Vec<Query>, Reply<Vec<Output>, T>),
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
    /// The PRF's output on the query.
    pub output: Output,
    /// The key that new records take.
    pub active: KeyId,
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
    Evaluate(KeyId, Vec<Query>),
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
    /// Drives the job to its end on this thread, for keys that do not change meanwhile. `evaluate`
    /// gives the output of each query under one key.
    ///
    /// # Errors
    /// The job's, which include those of `evaluate`.
    pub fn run(
        mut self,
        keys: &KeyRing,
        mut evaluate: impl FnMut(KeyId, &[Query]) -> Result<Vec<Output>, Error>,
    ) -> Result<T, Error> {
        loop {
            self = match self {
                Self::Hash(hashing) => hashing.run(),
                Self::Keys(reply) => reply.answer(Ok(keys.clone())),
                Self::Login(key_id, query, reply) => {
                    let outputs = evaluate(key_id, slice::from_ref(&query));
                    let output = outputs.and_then(|all| Ok(exactly(1, all)?.remove(0)));
                    reply.answer(output.map(|output| Login { output, active: keys.active() }))
                }
                Self::Evaluate(key_id, queries, reply) => reply.answer(evaluate(key_id, &queries)),
                Self::Note(kinds, reply) => reply.answer(Ok(kinds)),
                Self::Hold(time, reply) => {
                    thread::sleep(time);
                    reply.answer(Ok(()))
                }
                Self::Done(result) => return result,
            }
        }
    }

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
        self.exchange().laps.hashing += time;
        Ok(outcome)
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

fn exactly(count: usize, outputs: Vec<Output>) -> Result<Vec<Output>, Error> {
    if outputs.len() != count {
        let message = format!("the transport gave {} outputs for {count} queries", outputs.len());
        return Err(ServiceError::new(ErrorKind::InvalidInput, message).into());
    }
    Ok(outputs)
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
