//! The linear suite, with the server's proof that it evaluated honestly.
//!
//! A client that knows a tag's [`PublicKey`] gets the PRF's output under that key, or an error.
//! Which of the two it gets does not depend on its input, so a server learns nothing from that.
//!
//! ```
//! use oprf_client::{Ligero, verifiable};
//! use oprf_server::VerifiedLinearRequest;
//! use oprf_server::verifiable::VerifiableServer;
//!
//! let rng = &mut rand::rng();
//! let server = VerifiableServer::new(rng);
//! // The client gets this once, over a channel that it trusts.
//! let public_key = server.public_key(b"pins")?;
//!
//! let (state, request) = verifiable::blind(b"pins", b"2580", b"unlock", &Ligero, rng)?;
//! let request = VerifiedLinearRequest::new(request, &[b"pins"], b"unlock", &Ligero)?;
//! let response = server.blind_evaluate(&request, rng)?;
//! let output = verifiable::finalize(&state, &response, &public_key)?;
//!
//! assert_eq!(output, server.evaluate(b"pins", b"2580")?);
//! # Ok::<(), oprf_client::Error>(())
//! ```

use oprf_core::codec::{self, Kind, Reader};
use oprf_core::prf::Field;
use oprf_core::rand_core::CryptoRng;
use oprf_core::verifiable::ProvedReply;
pub use oprf_core::verifiable::{PublicKey, VerifiableResponse};
use oprf_core::{Error, Output, Proof, Request};
use oprf_zk::{Ligero, Prover, ResponseStatement, Verifier};
use zeroize::Zeroizing;

use crate::linear;
use crate::state::{BlindState, only};

/// What [`finalize`] needs: a linear state, and the request that the server's proof is about.
///
/// It holds the inputs in the clear, so a saved state is as secret as they are. It is no
/// [`BlindState`], so that nothing finalizes it without a proof.
#[derive(Clone)]
pub struct VerifiableState {
    secret: BlindState,
    request: Request,
    context: Vec<u8>,
}

/// As [`linear::blind`], whose request this also is.
pub fn blind<R: CryptoRng + ?Sized>(
    tag: &[u8],
    input: &[u8],
    context: &[u8],
    prover: &dyn Prover,
    rng: &mut R,
) -> Result<(VerifiableState, Request), Error> {
    batch_blind(&[(tag, input)], context, prover, rng)
}

/// As [`linear::batch_blind`], whose request this also is.
pub fn batch_blind<R: CryptoRng + ?Sized>(
    queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
    context: &[u8],
    prover: &dyn Prover,
    rng: &mut R,
) -> Result<(VerifiableState, Request), Error> {
    let (secret, request) = linear::batch_blind(queries, context, prover, rng)?;
    let kept = request.clone().with_proof(Proof::NONE);
    Ok((VerifiableState { secret, request: kept, context: context.to_vec() }, request))
}

/// Verifies the response to a request from [`blind`], and only then decrypts it.
///
/// # Errors
///
/// Those of [`batch_finalize`].
pub fn finalize(
    state: &VerifiableState,
    response: &VerifiableResponse,
    public_key: &PublicKey,
) -> Result<Output, Error> {
    only(&batch_finalize(state, response, &[*public_key])?)
}

/// Verifies every input's proof, and only then decrypts any. It takes the public key of each
/// input's tag, and gives the outputs in the same order.
///
/// # Errors
///
/// [`Error::WrongPublicKey`] and [`Error::ResponseRejected`] refuse the server's answer.
/// [`Error::ResponseMismatch`] is for a response to another request or under other tags, and
/// [`Error::CountMismatch`] for too few or too many keys.
pub fn batch_finalize(
    state: &VerifiableState,
    response: &VerifiableResponse,
    public_keys: &[PublicKey],
) -> Result<Vec<Output>, Error> {
    batch_finalize_with(state, response, public_keys, &Ligero)
}

/// [`batch_finalize`], with a proof system of your own.
pub fn batch_finalize_with(
    state: &VerifiableState,
    response: &VerifiableResponse,
    public_keys: &[PublicKey],
    verifier: &dyn Verifier,
) -> Result<Vec<Output>, Error> {
    let VerifiableState { secret, request, context } = state;
    let tags: Vec<&[u8]> = secret.tags().collect();
    let replies = verify(request, &tags, context, response, public_keys, verifier)?;
    let pairs = replies.iter().zip(secret.linear_secrets()?);
    secret.outputs(pairs.map(|(proved, secret)| proved.reply.decrypt(secret)))
}

/// Takes only what the server knows already, so its verdict can tell the server nothing.
fn verify<'a>(
    request: &Request,
    tags: &[&[u8]],
    context: &[u8],
    response: &'a VerifiableResponse,
    public_keys: &[PublicKey],
    verifier: &dyn Verifier,
) -> Result<&'a [ProvedReply], Error> {
    let inputs = request.linear_inputs()?;
    if public_keys.len() != inputs.len() {
        return Err(Error::CountMismatch { inputs: inputs.len(), given: public_keys.len() });
    }
    let tags = Field::tags(tags)?;
    let context = Field::new("context", context)?;
    let binding = oprf_core::binding(request, &tags)?;
    let replies = response.replies(&binding, inputs.len())?;
    for (place, ProvedReply { reply, commitment, proof }) in replies.iter().enumerate() {
        let origin = (&binding, context, place);
        let statement =
            ResponseStatement::new(origin, tags[place], &inputs[place], reply, commitment);
        let (expected, found) = (public_keys[place], statement.public_key());
        if found != expected {
            return Err(Error::WrongPublicKey { expected, found });
        }
        verifier.verify_response(&statement, proof).map_err(|error| match error {
            Error::ProofRejected(reason) => Error::ResponseRejected(reason),
            Error::ProofMissing => Error::ResponseRejected("it sent no proof".into()),
            Error::WrongProofSystem { expected, found } => {
                Error::ResponseRejected(format!("its proof is of system {found}, not {expected}"))
            }
            other => other,
        })?;
    }
    Ok(replies)
}

impl VerifiableState {
    /// Encodes the state. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let secret = self.secret.to_bytes();
        let request = self.request.to_bytes();
        let parts = [secret.as_slice(), &request, &self.context];
        let lengths = parts.map(|part| (part.len() as u32).to_be_bytes());
        let fields = lengths.iter().zip(parts).flat_map(|(len, part)| [len.as_slice(), part]);
        codec::encode_secret(Kind::VerifiableState, &Vec::from_iter(fields))
    }

    /// Decodes a saved state.
    ///
    /// # Errors
    ///
    /// Anything but one whole, undamaged verifiable state of a known version is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::VerifiableState, bytes)?;
        let mut part = || reader.u32().and_then(|len| reader.take(len as usize));
        let [secret, request, context] = [part()?, part()?, part()?];
        let spliced = reader.damaged("its request and its blind state are from different rounds");
        reader.finish_secret()?;
        let (secret, request) = (BlindState::from_bytes(secret)?, Request::from_bytes(request)?);
        let tags: Vec<&[u8]> = secret.tags().collect();
        if oprf_core::binding(&request, &Field::tags(&tags)?)? != secret.binding {
            return Err(spliced);
        }
        Ok(Self { secret, request, context: context.to_vec() })
    }
}

oprf_core::redacted_debug!(VerifiableState);
oprf_core::serde_as_bytes!(VerifiableState);
