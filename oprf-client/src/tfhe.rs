//! The TFHE suite's client: its keys, and its two steps of the protocol.

use std::sync::OnceLock;

use oprf_core::Seed;
use oprf_core::codec::{self, Kind, Reader};
use oprf_core::prf::{self, Field};
use oprf_core::rand_core::CryptoRng;
use oprf_core::tfhe::{ClientSecrets, EncryptedInput, InputOpening};
use oprf_core::{Error, EvaluationKey, Fingerprint, Output, Request, Response};
use oprf_zk::{KeyStatement, KeyWitness, Prover, RequestStatement, RequestWitness};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::state::{BlindState, Decryption, check_queries, only};

/// A client of the TFHE suite: its secret keys, all derived from one seed.
///
/// Outputs do not depend on them, so a client that loses them only has to enrol new ones.
#[derive(Clone, ZeroizeOnDrop)]
pub struct OprfClient {
    seed: Seed,
    secrets: ClientSecrets,
    /// Computing this takes a whole key generation, so it is cached, and saved with the seed.
    #[zeroize(skip)]
    fingerprint: OnceLock<Fingerprint>,
}

impl OprfClient {
    /// Draws new keys.
    pub fn new<R: CryptoRng + ?Sized>(rng: &mut R) -> Self {
        Self::new_from_seed(&Seed::random(rng).0)
    }

    /// Derives the keys from a uniformly random seed. A password is not one.
    pub fn new_from_seed(seed: &[u8; 32]) -> Self {
        Self {
            seed: Seed(*seed),
            secrets: ClientSecrets::derive(seed),
            fingerprint: OnceLock::new(),
        }
    }

    /// Makes the key that a server needs, the same each time but for its proof.
    ///
    /// # Errors
    ///
    /// Those of the prover, or [`Error::WrongKey`] if the key differs from the one made before.
    pub fn evaluation_key<R: CryptoRng + ?Sized>(
        &self,
        prover: &dyn Prover,
        rng: &mut R,
    ) -> Result<EvaluationKey, Error> {
        let key = self.secrets.evaluation_key();
        // The key's noise is the same each time, so a server that saw both a faulty key and the
        // good one could learn secrets from their difference.
        let expected = *self.fingerprint.get_or_init(|| key.fingerprint());
        if key.fingerprint() != expected {
            return Err(Error::WrongKey { expected, found: key.fingerprint() });
        }
        let mut rng = self.seed.hedged_rng(&[expected.as_bytes().into()], rng);
        let proof = prover.prove_key(
            &KeyStatement::new(&key),
            &KeyWitness::new(&self.secrets),
            &mut rng,
        )?;
        Ok(key.with_proof(proof))
    }

    /// The fingerprint of the evaluation key. A new client that has not made that key yet makes it
    /// here, once.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint.get().copied().unwrap_or_else(|| {
            // Outside the lock: key generation runs rayon tasks, which may call this too.
            let fingerprint = self.secrets.evaluation_key().fingerprint();
            *self.fingerprint.get_or_init(|| fingerprint)
        })
    }

    /// Encrypts an input. Send the request, and keep the state for [`Self::finalize`].
    ///
    /// The server must be given the same `tag` and `context`. The tag enters the output. The
    /// context does not: it only ties the proof to one use, such as a session.
    ///
    /// # Errors
    ///
    /// [`Error::TooLong`], or those of the prover.
    pub fn blind<R: CryptoRng + ?Sized>(
        &self,
        tag: &[u8],
        input: &[u8],
        context: &[u8],
        prover: &dyn Prover,
        rng: &mut R,
    ) -> Result<(BlindState, Request), Error> {
        self.batch_blind(&[(tag, input)], context, prover, rng)
    }

    /// Encrypts several `(tag, input)` pairs in one request, under one proof.
    ///
    /// # Errors
    ///
    /// [`Error::BatchSize`], [`Error::TooLong`], or those of the prover.
    pub fn batch_blind<R: CryptoRng + ?Sized>(
        &self,
        queries: &[(impl AsRef<[u8]>, impl AsRef<[u8]>)],
        context: &[u8],
        prover: &dyn Prover,
        rng: &mut R,
    ) -> Result<(BlindState, Request), Error> {
        let queries = check_queries(queries)?;
        let context = Field::new("context", context)?;

        let mut rng = self.seed.hedged_rng(&[&[context], queries.as_flattened()].concat(), rng);
        let openings: Vec<InputOpening> = queries
            .iter()
            .map(|&[tag, input]| InputOpening::new(&prf::encode(tag, input), &mut rng))
            .collect();
        let inputs = openings
            .iter()
            .map(|opening| EncryptedInput::new(&self.secrets, opening, &mut rng))
            .collect();
        let request = Request::from_tfhe(self.fingerprint(), inputs)?;

        let tags: Vec<Field<'_>> = queries.iter().map(|&[tag, _]| tag).collect();
        let anchor = self.secrets.anchor(self.fingerprint());
        let statement = RequestStatement::new(&anchor, &request, &tags, context)?;
        let proof = prover.prove_request(
            &statement,
            &RequestWitness::new(&self.secrets, &openings),
            &mut rng,
        )?;

        let state =
            BlindState::new(Decryption::Tfhe(self.fingerprint()), statement.binding(), &queries);
        Ok((state, request.with_proof(proof)))
    }

    /// Decrypts the response to a request from [`Self::blind`].
    ///
    /// # Errors
    ///
    /// Those of [`Self::batch_finalize`], or [`Error::CountMismatch`] for the state of a batch.
    pub fn finalize(&self, state: &BlindState, response: &Response) -> Result<Output, Error> {
        only(&self.batch_finalize(state, response)?)
    }

    /// Decrypts the response to a request from [`Self::batch_blind`], in the order of its inputs.
    ///
    /// This catches a mix-up, but not a server that cheats or a response altered in transit.
    /// Whoever can alter responses and then see whether the output was right learns a bit of this
    /// client's key each time, so authenticate them, and replace the keys after unexplained failures.
    ///
    /// # Errors
    ///
    /// [`Error::WrongSuite`], [`Error::WrongKey`] for another client's state, and
    /// [`Error::ResponseMismatch`] for a response to another request or under other tags.
    pub fn batch_finalize(
        &self,
        state: &BlindState,
        response: &Response,
    ) -> Result<Vec<Output>, Error> {
        let key = state.tfhe_key()?;
        if key != self.fingerprint() {
            return Err(Error::WrongKey { expected: self.fingerprint(), found: key });
        }
        let outputs = response.tfhe_outputs(&state.binding, state.input_count())?;
        state.outputs(outputs.iter().map(|output| output.decrypt(&self.secrets)))
    }

    /// Encodes the keys. The bytes are secret.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        codec::encode_secret(Kind::ClientKey, &[&self.seed.0, self.fingerprint().as_bytes()])
    }

    /// Decodes saved keys.
    ///
    /// # Errors
    ///
    /// Anything but one whole, undamaged client key of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::ClientKey, bytes)?;
        let (seed, &fingerprint) = (reader.array()?, reader.array()?);
        reader.finish_secret()?;
        let mut client = Self::new_from_seed(seed);
        client.fingerprint = Fingerprint::from(fingerprint).into();
        Ok(client)
    }
}

oprf_core::redacted_debug!(OprfClient);
oprf_core::serde_as_bytes!(OprfClient);
