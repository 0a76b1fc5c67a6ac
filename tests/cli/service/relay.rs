//! A TCP relay that stands for the network, or a proxy, between two of a test's own processes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// What happens to each connection once its caller has sent so many bytes.
#[derive(Clone, Copy)]
pub(crate) enum Fault {
    None,
    /// The rest is swallowed.
    Stall(usize),
    /// Both ends are hung up on.
    Cut(usize),
    /// The caller gets this response, as from a proxy.
    Answer(usize, &'static str),
}

/// Which bytes vanish, along with their connection.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Loss {
    Request,
    Answer,
}

pub(crate) struct Relay {
    pub(crate) address: String,
    state: Arc<Mutex<State>>,
}

struct State {
    target: String,
    fault: Fault,
    loss: Option<Loss>,
    faults: usize,
    connections: usize,
    open: Vec<TcpStream>,
    /// All that was read from callers, and from the target, by [`Loss`].
    recording: [Vec<u8>; 2],
}

impl Relay {
    pub(crate) fn start(target: &str, fault: Fault) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let state = State {
            target: target.into(),
            fault,
            loss: None,
            faults: 0,
            connections: 0,
            open: vec![],
            recording: Default::default(),
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || carry(caller, &state));
            }
        });
        Self { address, state }
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Hangs up on every connection, and treats the next ones in this way.
    pub(crate) fn reset(&self, target: &str, fault: Fault) {
        let mut state = self.state.lock().unwrap();
        (state.target, state.fault) = (target.into(), fault);
        for stream in state.open.drain(..) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    /// Once, on whichever connection comes to carry such bytes.
    pub(crate) fn lose_next(&self, loss: Loss) {
        self.state.lock().unwrap().loss = Some(loss);
    }

    /// How many connections have met their fault.
    pub(crate) fn faults(&self) -> usize {
        self.state.lock().unwrap().faults
    }

    /// Whether these bytes have passed, in either direction.
    pub(crate) fn has_carried(&self, bytes: &[u8]) -> bool {
        let recording = &self.state.lock().unwrap().recording;
        recording.iter().any(|way| way.windows(bytes.len()).any(|window| window == bytes))
    }

    /// How many bytes callers have sent.
    pub(crate) fn sent(&self) -> usize {
        self.state.lock().unwrap().recording[Loss::Request as usize].len()
    }

    pub(crate) fn connections(&self) -> usize {
        self.state.lock().unwrap().connections
    }
}

/// Ends early if its kind of bytes is to be lost.
struct Lossy(TcpStream, Loss, Arc<Mutex<State>>);

impl Read for Lossy {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let Self(stream, kind, state) = self;
        let len = stream.read(buffer)?;
        state.lock().unwrap().recording[*kind as usize].extend(&buffer[..len]);
        let is_lost = len > 0 && state.lock().unwrap().loss.take_if(|loss| loss == kind).is_some();
        Ok(if is_lost { 0 } else { len })
    }
}

fn carry(mut caller: TcpStream, state: &Arc<Mutex<State>>) -> std::io::Result<()> {
    let (mut target, fault) = {
        let mut state = state.lock().unwrap();
        let target = TcpStream::connect(&state.target)?;
        state.connections += 1;
        state.open.push(caller.try_clone()?);
        (target, state.fault)
    };
    caller.set_nodelay(true)?;
    target.set_nodelay(true)?;
    let requests = Lossy(caller.try_clone()?, Loss::Request, state.clone());
    let mut answers = Lossy(target.try_clone()?, Loss::Answer, state.clone());
    let mut back = caller.try_clone()?;
    thread::spawn(move || {
        let _ = std::io::copy(&mut answers, &mut back);
        back.shutdown(Shutdown::Write)
    });
    let limit = match fault {
        Fault::None => u64::MAX,
        Fault::Stall(bytes) | Fault::Cut(bytes) | Fault::Answer(bytes, _) => bytes as u64,
    };
    if std::io::copy(&mut requests.take(limit), &mut target).is_ok_and(|sent| sent == limit) {
        state.lock().unwrap().faults += 1;
        match fault {
            Fault::Cut(_) => {
                // Dropping the last handle resets a caller that is still sending.
                let peer = caller.peer_addr()?;
                state.lock().unwrap().open.retain(|other| other.peer_addr().ok() != Some(peer));
                caller.shutdown(Shutdown::Both)?;
            }
            Fault::Answer(_, response) => caller.write_all(response.as_bytes())?,
            Fault::None | Fault::Stall(_) => {}
        }
        if !matches!(fault, Fault::Cut(_)) {
            let _ = std::io::copy(&mut caller, &mut std::io::sink());
        }
    }
    target.shutdown(Shutdown::Both)
}
