//! The client's message: encoded inputs, encrypted under s0.

use std::fmt;

use rand_core::CryptoRng;
use sha2::{Digest, Sha256};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use crate::codec::{self, Kind, Reader};
use crate::keys::{ClientSecrets, Secret, dot};
use crate::prf::{ENCODED_BITS, Encoded};
use crate::proof::PROOF_PREFIX_LEN;
use crate::seed::{Label, Seed};
use crate::suite::{self, INPUT};
use crate::{Error, Fingerprint, Proof, bits};

/// The most inputs in one request.
pub const MAX_BATCH: usize = 256;

const BODIES_LEN: usize = bits::packed_len(ENCODED_BITS, INPUT.modulus_bits);

/// One or more blinded inputs, with their proof. The tags travel beside it.
#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    key: Fingerprint,
    inputs: Vec<EncryptedInput>,
    proof: Proof,
}

impl Request {
    /// The length of an encoded request, for sizing buffers and limits.
    pub const fn encoded_len(inputs: usize, proof_len: usize) -> usize {
        let fixed = codec::HEADER_LEN + 32 + 2 + PROOF_PREFIX_LEN;
        inputs.saturating_mul(32 + BODIES_LEN).saturating_add(fixed).saturating_add(proof_len)
    }

    /// The evaluation key that this request needs.
    pub fn key_fingerprint(&self) -> Fingerprint {
        self.key
    }

    /// The number of inputs, from 1 to [`MAX_BATCH`].
    pub fn input_count(&self) -> usize {
        self.inputs.len()
    }

    /// The proof that the request is well formed.
    pub fn proof(&self) -> &Proof {
        &self.proof
    }

    /// Encodes the request.
    pub fn to_bytes(&self) -> Vec<u8> {
        let len = Self::encoded_len(self.inputs.len(), self.proof.as_bytes().len());
        let mut bytes = Vec::with_capacity(len);
        self.write_statement(|field| bytes.extend(field));
        self.proof.write(&mut bytes);
        bytes
    }

    /// Decodes a request. That says nothing about its proof.
    ///
    /// # Errors
    ///
    /// Anything but one whole request of a known version and suite is refused.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::open(Kind::Request, bytes)?;
        let key = Fingerprint::from(*reader.array()?);
        let count = check_batch(reader.u16()?.into())?;
        let inputs = (0..count)
            .map(|_| Ok(EncryptedInput { mask_seed: *reader.array()?, bodies: *reader.array()? }))
            .collect::<Result<_, Error>>()?;
        Ok(Self { key, inputs, proof: Proof::read_last(reader)? })
    }

    #[doc(hidden)]
    pub fn from_inputs(key: Fingerprint, inputs: Vec<EncryptedInput>) -> Result<Self, Error> {
        check_batch(inputs.len())?;
        Ok(Self { key, inputs, proof: Proof::NONE })
    }

    #[doc(hidden)]
    pub fn with_proof(self, proof: Proof) -> Self {
        Self { proof, ..self }
    }

    #[doc(hidden)]
    pub fn inputs(&self) -> &[EncryptedInput] {
        &self.inputs
    }

    /// SHA-256 of the encoding up to the proof.
    #[doc(hidden)]
    pub fn digest(&self) -> [u8; 32] {
        let mut hasher = Sha256::new();
        self.write_statement(|field| hasher.update(field));
        hasher.finalize().into()
    }

    fn write_statement(&self, mut write: impl FnMut(&[u8])) {
        write(&codec::header(Kind::Request));
        write(self.key.as_bytes());
        write(&(self.inputs.len() as u16).to_be_bytes());
        for input in &self.inputs {
            write(&input.mask_seed);
            write(&input.bodies);
        }
    }
}

crate::serde_as_bytes!(Request);

impl fmt::Debug for Request {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Request")
            .field("key", &self.key)
            .field("inputs", &self.inputs.len())
            .field("proof", &self.proof)
            .finish()
    }
}

/// Passes on a number of inputs that one request can hold.
pub fn check_batch(count: usize) -> Result<usize, Error> {
    if (1..=MAX_BATCH).contains(&count) { Ok(count) } else { Err(Error::BatchSize { count }) }
}

/// One LWE ciphertext for each bit of y: body = mask·s0 + noise + y·q/2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EncryptedInput {
    mask_seed: [u8; 32],
    bodies: [u8; BODIES_LEN],
}

impl EncryptedInput {
    /// Encrypts an opening under a fresh mask seed.
    pub fn new<R: CryptoRng + ?Sized>(
        secrets: &ClientSecrets,
        opening: &InputOpening,
        rng: &mut R,
    ) -> Self {
        let mut input = Self { mask_seed: Seed::random(rng).0, bodies: [0; BODIES_LEN] };
        let mut mask = [0; INPUT.dimension()];
        let mut bodies = [0; BODIES_LEN];
        let values = (0..ENCODED_BITS).map(|row| {
            input.mask(row, &mut mask);
            let message = u64::from(opening.encoded[row]) << (INPUT.modulus_bits - 1);
            (dot(&mask, secrets.bits(Secret::Input)) + message)
                .wrapping_add_signed(opening.noise[row])
        });
        bits::pack(values, INPUT.modulus_bits, &mut bodies);
        input.bodies = bodies;
        input
    }

    /// The mask of a row, below the modulus.
    pub fn mask(&self, row: usize, mask: &mut [u64; INPUT.dimension()]) {
        Seed(self.mask_seed).mask(Label::RequestMask, row, INPUT, mask);
    }

    /// The body of a row, below the modulus.
    pub fn body(&self, row: usize) -> u64 {
        bits::unpack(&self.bodies, INPUT.modulus_bits, row)
    }
}

/// What an [`EncryptedInput`] hides.
#[derive(Clone, ZeroizeOnDrop)]
pub struct InputOpening {
    /// y, one bit to a byte.
    pub encoded: Vec<u8>,
    /// The noise of each row.
    pub noise: Vec<i64>,
}

crate::redacted_debug!(InputOpening);

impl InputOpening {
    /// Draws the noise for y.
    pub fn new<R: CryptoRng + ?Sized>(encoded: &Encoded, rng: &mut R) -> Self {
        let mut bytes = Zeroizing::new([0; ENCODED_BITS]);
        rng.fill_bytes(bytes.as_mut_slice());
        Self {
            encoded: encoded.to_vec(),
            noise: bytes.iter().map(|&byte| suite::input_noise(byte)).collect(),
        }
    }
}
