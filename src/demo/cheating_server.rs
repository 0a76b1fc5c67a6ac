//! A server cheats in two ways. A client takes both answers, unless it asked for a proof.

use std::io::{self, Write};

use anyhow::{Result, anyhow, bail};
use oprf_client::verifiable::{self, PublicKey, VerifiableResponse};
use oprf_client::{Error, Ligero, Output, Request, Response, linear};
use oprf_server::verifiable::VerifiableServer;
use oprf_server::{LinearServer, ServerKey, VerifiedLinearRequest};

use crate::failure::Outcome;

const TAG: &[u8] = b"alice";
const CONTEXT: &[u8] = b"demo";

/// How a server answers: the key that it uses, and what it does to the response's bytes.
struct Conduct {
    key: ServerKey,
    alter: fn(&mut [u8]),
}

pub(super) fn show(password: &[u8]) -> Outcome {
    let key = ServerKey::new(&mut rand::rng());
    let public_key = VerifiableServer::from(key.clone()).public_key(TAG)?;
    let right = key.evaluate(TAG, password)?;
    let mut stdout = io::stdout();
    writeln!(stdout, "\nA server that cheats is caught, if the client asks for its proof:")?;
    writeln!(stdout, "  {:<28}{:<24}With one", "The server", "Without a proof")?;
    for (name, conduct) in [
        ("is honest", Conduct { key: key.clone(), alter: |_| () }),
        ("shifts its answer", Conduct { key, alter: shift }),
        ("uses another key", Conduct { key: ServerKey::new(&mut rand::rng()), alter: |_| () }),
    ] {
        let unproved = match conduct.answer(password)? == right {
            true => "right output",
            false => "wrong output, taken",
        };
        let proved = match conduct.answer_with_proof(password, &public_key) {
            Ok(output) if output == right => "right output",
            Ok(_) => return Err(anyhow!("a wrong output passed; please report it").into()),
            Err(error) => refusal(error)?,
        };
        writeln!(stdout, "  {name:<28}{unproved:<24}{proved}")?;
    }
    Ok(())
}

impl Conduct {
    fn answer(&self, password: &[u8]) -> Result<Output, Error> {
        let rng = &mut rand::rng();
        let (state, request) = linear::blind(TAG, password, CONTEXT, &Ligero, rng)?;
        let server = LinearServer::from(self.key.clone());
        let mut bytes = server.blind_evaluate(&verified(request)?, rng)?.to_bytes();
        (self.alter)(&mut bytes);
        linear::finalize(&state, &Response::from_bytes(&bytes)?)
    }

    fn answer_with_proof(&self, password: &[u8], public_key: &PublicKey) -> Result<Output, Error> {
        let rng = &mut rand::rng();
        let (state, request) = verifiable::blind(TAG, password, CONTEXT, &Ligero, rng)?;
        let server = VerifiableServer::from(self.key.clone());
        let mut bytes = server.blind_evaluate(&verified(request)?, rng)?.to_bytes();
        (self.alter)(&mut bytes);
        verifiable::finalize(&state, &VerifiableResponse::from_bytes(&bytes)?, public_key)
    }
}

fn verified(request: Request) -> Result<VerifiedLinearRequest, Error> {
    VerifiedLinearRequest::new(request, &[TAG], CONTEXT, &Ligero)
}

/// Adds an offset to bytes that are ciphertexts in either kind of response.
fn shift(response: &mut [u8]) {
    response[1_000..50_000].iter_mut().for_each(|byte| *byte = byte.wrapping_add(1));
}

fn refusal(error: Error) -> Result<&'static str> {
    match error {
        Error::ResponseRejected(_) => Ok("refused: false proof"),
        Error::WrongPublicKey { .. } => Ok("refused: not the pinned key"),
        other => bail!(other),
    }
}
