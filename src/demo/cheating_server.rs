//! A server cheats in two ways. A client takes its answers, unless it asked for a proof.

use std::io::{self, Write};

use anyhow::{Context, Result, anyhow, bail};
use oprf_client::verifiable::{self, PublicKey, VerifiableResponse};
use oprf_client::{Error, Ligero, Output, Request, Response, linear};
use oprf_core::linear::{DEGREE, MODULUS_BITS, PHASES, RESPONSE_BITS, VERIFIABLE_BITS};
use oprf_core::prf::{self, Field};
use oprf_kernel::bits;
use oprf_server::verifiable::VerifiableServer;
use oprf_server::{LinearServer, ServerKey, VerifiedLinearRequest};

use crate::failure::Outcome;

const TAG: &[u8] = b"alice";
const CONTEXT: &[u8] = b"demo";
/// In either kind of response, the results follow the same header.
const FIRST_RESULT: usize = VerifiableResponse::encoded_len(0, 0);

struct Server {
    key: ServerKey,
    probes: bool,
}

pub(super) fn show() -> Outcome {
    let honest = Server { key: ServerKey::new(&mut rand::rng()), probes: false };
    let other = Server { key: ServerKey::new(&mut rand::rng()), probes: false };
    let prober = Server { key: honest.key.clone(), probes: true };
    let public_key = VerifiableServer::from(honest.key.clone()).public_key(TAG)?;
    let [even, odd] = [pin_with_first_bit(0)?, pin_with_first_bit(1)?];

    let mut stdout = io::stdout();
    writeln!(stdout, "\nA server that cheats is caught, if the client asks for its proof:")?;
    writeln!(stdout, "  {:<30}{:<22}With one", "The server", "Without a proof")?;
    for (name, server, pin) in [
        ("is honest", &honest, &even),
        ("uses another key", &other, &even),
        ("probes a PIN whose bit is 0", &prober, &even),
        ("probes a PIN whose bit is 1", &prober, &odd),
    ] {
        let right = honest.key.evaluate(TAG, pin)?;
        let unproved = match server.answer(pin)? == right {
            true => "right output",
            false => "wrong output, taken",
        };
        let proved = match server.answer_with_proof(pin, &public_key) {
            Ok(output) if output == right => "right output",
            Ok(_) => return Err(anyhow!("a wrong output passed; please report it").into()),
            Err(error) => refusal(error)?,
        };
        writeln!(stdout, "  {name:<30}{unproved:<22}{proved}")?;
    }
    writeln!(stdout, "  Without a proof, whether a probed PIN works tells the server that bit.")?;
    Ok(())
}

/// The bit is the first of the PIN's encoding y.
fn pin_with_first_bit(bit: u8) -> Result<Vec<u8>> {
    let has_bit = |pin: &Vec<u8>| match (Field::new("tag", TAG), Field::new("input", pin)) {
        (Ok(tag), Ok(pin)) => prf::encode(tag, pin)[0] == bit,
        _ => false,
    };
    (1_000..10_000).map(|pin| pin.to_string().into_bytes()).find(has_bit).context("no such PIN")
}

impl Server {
    fn answer(&self, pin: &[u8]) -> Result<Output, Error> {
        let rng = &mut rand::rng();
        let (state, request) = linear::blind(TAG, pin, CONTEXT, &Ligero, rng)?;
        let server = LinearServer::from(self.key.clone());
        let mut bytes = server.blind_evaluate(&verified(&request)?, rng)?.to_bytes();
        self.probe(&request, &mut bytes, RESPONSE_BITS)?;
        linear::finalize(&state, &Response::from_bytes(&bytes)?)
    }

    fn answer_with_proof(&self, pin: &[u8], public_key: &PublicKey) -> Result<Output, Error> {
        let rng = &mut rand::rng();
        let (state, request) = verifiable::blind(TAG, pin, CONTEXT, &Ligero, rng)?;
        let server = VerifiableServer::from(self.key.clone());
        let mut bytes = server.blind_evaluate(&verified(&request)?, rng)?.to_bytes();
        self.probe(&request, &mut bytes, VERIFIABLE_BITS)?;
        verifiable::finalize(&state, &VerifiableResponse::from_bytes(&bytes)?, public_key)
    }

    /// Adds the request's first block to the first result, whose values have `width` bits. That
    /// spoils the output exactly when the first bit of y is 1.
    fn probe(&self, request: &Request, response: &mut [u8], width: u32) -> Result<(), Error> {
        if !self.probes {
            return Ok(());
        }
        let input = &request.linear_inputs()?[0];
        let block = [&input.masks()[..DEGREE], &input.bodies()[..PHASES]].concat();
        let result = &mut response[FIRST_RESULT..][..bits::packed_len(block.len(), width)];
        let dropped = MODULUS_BITS - width;
        let sums = block.iter().enumerate().map(|(index, value)| {
            let rounded = (value + (1 << (dropped - 1))) >> dropped;
            bits::unpack(result, width, index).wrapping_add_signed(rounded.into())
        });
        bits::pack(Vec::from_iter(sums), width, result);
        Ok(())
    }
}

fn verified(request: &Request) -> Result<VerifiedLinearRequest, Error> {
    VerifiedLinearRequest::new(request.clone(), &[TAG], CONTEXT, &Ligero)
}

fn refusal(error: Error) -> Result<&'static str> {
    match error {
        Error::ResponseRejected(_) => Ok("refused: false proof"),
        Error::WrongPublicKey { .. } => Ok("refused: not the pinned key"),
        other => bail!(other),
    }
}
