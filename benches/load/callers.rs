//! Callers that send requests which were made and signed ahead of time.

use std::io::Write;
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::harness::Server;
use crate::raw::{Answer, Head};

pub(crate) struct Call<'a> {
    pub(crate) head: Head,
    pub(crate) body: &'a [u8],
    /// When to send it, from the start. Without one, it goes as soon as a caller is free.
    pub(crate) due: Option<Duration>,
}

pub(crate) struct Answers {
    /// In the order of the calls, each with its time from when it was due.
    pub(crate) answers: Vec<(Answer, Duration)>,
    pub(crate) seconds: f64,
}

impl Answers {
    pub(crate) fn rate(&self) -> f64 {
        self.answers.len() as f64 / self.seconds
    }

    /// The latency that this fraction of the calls stayed within: 0.5 gives the median.
    pub(crate) fn within(&self, fraction: f64) -> Duration {
        let mut times: Vec<_> = self.answers.iter().map(|&(_, time)| time).collect();
        times.sort_unstable();
        times[((times.len() - 1) as f64 * fraction).round() as usize]
    }
}

/// The callers are spread over `servers`, and each keeps its connection while it may.
pub(crate) fn drive(servers: &[&Server], callers: usize, calls: &[Call<'_>]) -> Answers {
    let next = AtomicUsize::new(0);
    let start = Instant::now();
    let caller = |server: &Server| {
        let mut kept = None;
        let mut answers = Vec::new();
        loop {
            let number = next.fetch_add(1, Relaxed);
            let Some(Call { head, body, due }) = calls.get(number) else { return answers };
            let due = due.map_or_else(Instant::now, |due| start + due);
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let mut stream = kept.take().unwrap_or_else(|| {
                let stream = TcpStream::connect(server.address()).unwrap();
                stream.set_nodelay(true).unwrap();
                stream
            });
            stream.write_all(&[head.text.as_bytes(), body].concat()).unwrap();
            let answer = Answer::try_read(&stream).expect("an answer");
            kept = (answer.header("connection") != "close").then_some(stream);
            answers.push((number, (answer, due.elapsed())));
        }
    };
    let mut answers: Vec<_> = thread::scope(|scope| {
        let servers = servers.iter().cycle().take(callers);
        let running: Vec<_> = servers.map(|server| scope.spawn(|| caller(server))).collect();
        running.into_iter().flat_map(|caller| caller.join().unwrap()).collect()
    });
    let seconds = start.elapsed().as_secs_f64();
    answers.sort_by_key(|&(number, _)| number);
    Answers { answers: answers.into_iter().map(|(_, answer)| answer).collect(), seconds }
}
