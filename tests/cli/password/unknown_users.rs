//! What the network and the server see of a login by a user who does not exist.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use oprf_client::password::{Costs, Error, Passwords};
use oprf_core::service::KeyId;
use oprf_core::service::wire::EvaluateBody;

use super::{deployment, plain_record};
use crate::service::harness::{Server, block_on};

/// A request, less what is random in it.
#[derive(Debug, PartialEq)]
struct Form {
    /// The first line, then each header's name.
    head: Vec<String>,
    body_len: usize,
    /// An evaluation's key, and the length of each tag.
    query: Option<(KeyId, Vec<usize>)>,
}

/// Gives a URL that leads to the server, and the form of each request that passes.
fn tap(server: &Server) -> (String, Receiver<Form>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (address, (sender, forms)) = (server.address().to_owned(), mpsc::channel());
    thread::spawn(move || {
        for caller in listener.incoming().flatten() {
            let (target, sender) = (TcpStream::connect(&address).unwrap(), sender.clone());
            thread::spawn(move || carry(caller, target, &sender));
        }
    });
    (url, forms)
}

fn carry(caller: TcpStream, mut target: TcpStream, forms: &Sender<Form>) -> io::Result<()> {
    let (mut answers, mut back) = (target.try_clone()?, caller.try_clone()?);
    thread::spawn(move || io::copy(&mut answers, &mut back));
    let mut caller = BufReader::new(caller);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if caller.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        caller.read_exact(&mut body)?;
        let query = EvaluateBody::from_bytes(&body)
            .ok()
            .map(|body| (body.key_id, body.tags.iter().map(|tag| tag.len()).collect()));
        let names = head.lines().map(|line| line.split(": ").next().unwrap().to_owned());
        forms.send(Form { head: names.collect(), body_len: body.len(), query }).unwrap();
        target.write_all(&[head.as_bytes(), &body].concat())?;
    }
}

#[test]
fn an_unknown_user_sends_the_same_requests_and_is_throttled_alike() {
    let (server, client) = deployment(&["--rate", "1/h"]);
    let record = plain_record(&server, "pw", Costs::default());
    let (url, forms) = tap(&server);
    let passwords = Passwords::new(client.http(&server).with_server(&url).unwrap());
    block_on(async {
        for throttled in [false, true] {
            let known = passwords.verify(b"guess", &record).await;
            let sent: Vec<_> = forms.try_iter().collect();
            assert_eq!(sent.iter().filter(|form| form.query.is_some()).count(), 1, "{sent:?}");
            let unknown = passwords.verify_unknown(b"a longer guess", b"nobody", &[7; 32]).await;
            assert_eq!(forms.try_iter().collect::<Vec<_>>(), sent);
            for error in [known.unwrap_err(), unknown.unwrap_err()] {
                match error {
                    Error::WrongPassword if !throttled => {}
                    Error::Throttled(error) if throttled => assert!(error.retry_after().is_some()),
                    other => panic!("{other:?}"),
                }
            }
        }
    });
}
