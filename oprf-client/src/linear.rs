//! The client of the linear suite. It has no key, so its steps are plain functions.
//!
//! Each input is hidden by nothing but the generator that you pass. If that is predictable, the
//! server can test guesses at the input.

use oprf_core::Seed;
use oprf_core::labels;
use oprf_core::linear::EncryptedInput;
use oprf_core::prf::{self, Field};
use oprf_core::rand_core::CryptoRng;
use oprf_core::{Error, Output, Request, Response};
use oprf_zk::{LinearStatement, LinearWitness, Prover};
use zeroize::Zeroizing;

use crate::state::{BlindState, Decryption, check_queries, only};

/// Encrypts an input. Send the request, and keep the state for [`finalize`].
///
/// The server must be given the same `tag` and `context`. The tag enters the output. The context
/// does not: it only ties the proof to one use, such as a session.
///
/// # Errors
///
/// [`Error::TooLong`], or those of the prover.
pub fn blind<R: CryptoRng + ?Sized>(
    tag: &[u8],
    input: &[u8],
    context: &[u8],
    prover: &dyn Prover,
    rng: &mut R,
) -> Result<(BlindState, Request), Error> {
    batch_blind(&[(tag, input)], context, prover, rng)
}

/// Encrypts several `(tag, input)` pairs in one request. Each costs as much as it would alone.
///
/// # Errors
///
/// [`Error::BatchSize`], [`Error::TooLong`], or those of the prover.
pub fn batch_blind<R: CryptoRng + ?Sized>(
    queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
    context: &[u8],
    prover: &dyn Prover,
    rng: &mut R,
) -> Result<(BlindState, Request), Error> {
    let queries = check_queries(queries)?;
    let context = Field::new("context", context)?;

    // Sized once, since growing would leave unwiped copies behind.
    let mut secrets = Vec::with_capacity(queries.len());
    let (mut ciphertexts, mut openings) = (Vec::new(), Vec::new());
    for (place, &[tag, input]) in queries.iter().enumerate() {
        // The same secret, masks and noise on two inputs would show where their encodings differ.
        let place = (place as u16).to_be_bytes();
        let coins =
            Seed::hedged(labels::LINEAR_BLINDING, input, &[tag, context, (&place).into()], rng);
        let (ciphertext, secret, opening) =
            EncryptedInput::encrypt(&prf::encode(tag, input), &coins);
        ciphertexts.push(ciphertext);
        secrets.push(secret);
        openings.push(opening);
    }
    let request = Request::from_linear(ciphertexts)?;

    let tags: Vec<Field<'_>> = queries.iter().map(|&[tag, _]| tag).collect();
    let statement = LinearStatement::new(&request, &tags, context)?;
    let every_secret =
        Zeroizing::new(secrets.iter().map(|secret| &secret.0[..]).collect::<Vec<_>>().concat());
    let (every_secret, digest) = (Field::new("secrets", &every_secret)?, statement.digest());
    let coins = Seed::hedged(labels::LINEAR_PROVING, every_secret, &[(&digest).into()], rng);
    let proof = prover.prove_linear_request(
        &statement,
        &LinearWitness::new(&openings),
        &mut coins.rng(),
    )?;

    let state = BlindState::new(Decryption::Linear(secrets), statement.binding(), &queries);
    Ok((state, request.with_proof(proof)))
}

/// Decrypts the response to a request from [`blind`].
///
/// # Errors
///
/// Those of [`batch_finalize`], or [`Error::CountMismatch`] for the state of a batch.
pub fn finalize(state: &BlindState, response: &Response) -> Result<Output, Error> {
    only(&batch_finalize(state, response)?)
}

/// Decrypts the response to a request from [`batch_blind`], in the order of its inputs.
///
/// This catches a mix-up, but not a server that cheats or a response altered in transit: whatever
/// decrypts gives some output. Whoever can alter responses and then see whether the output was right
/// learns a bit of the input's hash each time, so authenticate them, and do not retry without end.
/// [`verifiable`](crate::verifiable) rules all that out.
///
/// # Errors
///
/// [`Error::WrongSuite`], and [`Error::ResponseMismatch`] for a response to another request or
/// under other tags.
pub fn batch_finalize(state: &BlindState, response: &Response) -> Result<Vec<Output>, Error> {
    let secrets = state.linear_secrets()?;
    let replies = response.linear_outputs(&state.binding, state.input_count())?;
    state.outputs(replies.iter().zip(secrets).map(|(reply, secret)| reply.decrypt(secret)))
}
