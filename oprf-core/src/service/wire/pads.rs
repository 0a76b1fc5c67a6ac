//! The three calls for [pads](crate::pads), whose answers are sealed to their request, and receipts.

use std::time::{Duration, SystemTime};

use chacha20poly1305::ChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, Payload};
use ml_kem::ml_kem_768::{Ciphertext, DecapsulationKey, EncapsulationKey};
use ml_kem::{Decapsulate, Encapsulate, KeyExport, KeyInit, SharedKey, TryKeyInit};
use rand_core::CryptoRng;
use subtle::ConstantTimeEq;
use zeroize::{Zeroize, Zeroizing};

use super::body_hash;
use crate::pads::{Issued, Pad, PadId, Receipt, Stem, Update};
use crate::service::{ClientId, Grant, Right};
use crate::{InvalidValue, KeyId, MAX_BATCH, ServerKey, Tenant, labels};

const KEM_KEY_LEN: usize = 1184;
const KEM_CIPHERTEXT_LEN: usize = 1088;
const ID_LEN: usize = 32 + 1 + 8;
/// How far the clock that made a grant may be ahead of the one that checks it.
const CLOCK_SLACK: Duration = Duration::from_secs(300);

const CUT: InvalidValue = InvalidValue("the message ends early");
const TRAILING: InvalidValue = InvalidValue("bytes follow the message");

/// What a client asks for. A call has 1 to [`MAX_BATCH`] entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PadCall {
    Issue(Vec<Stem>),
    /// Update with [`Right::Rewrap`], and Release with [`Right::Unwrap`], of pads under this key.
    Granted(Right, KeyId, Vec<PadId>),
}

/// A call as the server has read it.
#[derive(Debug)]
pub struct PadRequest {
    pub call: PadCall,
    grant: Option<GrantUse>,
    seal_to: Box<EncapsulationKey>,
    body_hash: [u8; 32],
}

/// What a request shows of a grant.
#[derive(Debug)]
struct GrantUse {
    active_key: KeyId,
    expires_at: u64,
    /// Of the body up to `code`.
    covered_hash: [u8; 32],
    code: [u8; 32],
}

/// Why a request's grant does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantFault {
    /// This root secret did not make it for this tenant and right.
    NotOurs,
    Expired,
    /// It lasts longer than a grant can.
    TooLong,
    /// Another key has become active.
    Rotated,
}

/// Opens the answer to one request.
pub struct Opener {
    key: Box<DecapsulationKey>,
    body_hash: [u8; 32],
    pad_lens: Vec<usize>,
}

crate::redacted_debug!(Opener);

/// One entry of an answer: [`Issued`], [`Update`], or a released [`Pad`].
pub trait PadEntry: Sized {
    fn write(&self, bytes: &mut Vec<u8>);
    fn read(bytes: &mut &[u8], pad_len: usize) -> Result<Self, InvalidValue>;
}

/// The body of a request that hands in a receipt.
#[derive(Clone, Debug)]
pub struct ReceiptBody {
    pub key_id: KeyId,
    pub pad: PadId,
    /// The login's [`Credentials::request_id`](super::Credentials::request_id).
    pub request_id: [u8; 16],
    pub receipt: Receipt,
}

impl PadCall {
    /// The request's body, and what opens its answer.
    ///
    /// # Errors
    ///
    /// If the number of entries is out of range, or the call needs a grant and has none.
    pub fn to_request(
        &self,
        client: ClientId,
        grant: Option<&Grant>,
        rng: &mut impl CryptoRng,
    ) -> Result<(Vec<u8>, Opener), InvalidValue> {
        let mut seed = Zeroizing::new([0; 64]);
        rng.fill_bytes(&mut *seed);
        let key = Box::new(DecapsulationKey::new((&*seed).into()));
        let pad_lens: Vec<_> = self.stems().map(Stem::pad_len).collect();

        let mut body = key.encapsulation_key().to_bytes().to_vec();
        body.extend((check_count(pad_lens.len())? as u16).to_be_bytes());
        match self {
            Self::Issue(stems) => {
                body.push(1);
                stems.iter().for_each(|stem| write_stem(stem, &mut body));
            }
            Self::Granted(right, key_id, ids) => {
                let grant = grant.ok_or(InvalidValue("this call needs a grant"))?;
                body.push(match right {
                    Right::Rewrap => 2,
                    Right::Unwrap => 3,
                });
                body.extend(key_id.as_bytes());
                ids.iter().for_each(|id| write_id(id, &mut body));
                body.extend(grant.active_key.as_bytes());
                body.extend(grant.expires_at.to_be_bytes());
                body.extend(grant_code(grant, client, &body_hash(&body)));
            }
        }
        let body_hash = body_hash(&body);
        Ok((body, Opener { key, body_hash, pad_lens }))
    }

    fn stems(&self) -> Box<dyn Iterator<Item = &Stem> + '_> {
        match self {
            Self::Issue(stems) => Box::new(stems.iter()),
            Self::Granted(_, _, ids) => Box::new(ids.iter().map(|id| &id.stem)),
        }
    }
}

impl PadRequest {
    pub const MAX_LEN: usize = KEM_KEY_LEN + 2 + 1 + 8 + MAX_BATCH * ID_LEN + 8 + 8 + 32;

    pub fn from_bytes(body: &[u8]) -> Result<Self, InvalidValue> {
        let bytes = &mut &body[..];
        let seal_to = EncapsulationKey::new_from_slice(&take::<KEM_KEY_LEN>(bytes)?)
            .map_err(|_| InvalidValue("the ML-KEM key is not well formed"))?;
        let count = check_count(u16::from_be_bytes(take(bytes)?).into())?;
        let right = match take(bytes)? {
            [1] => None,
            [2] => Some(Right::Rewrap),
            [3] => Some(Right::Unwrap),
            _ => return Err(InvalidValue("there is no such call for pads")),
        };
        let (call, grant) = match right {
            None => {
                let stems = (0..count).map(|_| read_stem(bytes)).collect::<Result<_, _>>()?;
                (PadCall::Issue(stems), None)
            }
            Some(right) => {
                let key_id = take(bytes)?.into();
                let ids = (0..count).map(|_| read_id(bytes)).collect::<Result<_, _>>()?;
                let grant = GrantUse {
                    active_key: take(bytes)?.into(),
                    expires_at: u64::from_be_bytes(take(bytes)?),
                    covered_hash: body_hash(&body[..body.len() - bytes.len()]),
                    code: take(bytes)?,
                };
                (PadCall::Granted(right, key_id, ids), Some(grant))
            }
        };
        finish(bytes)?;
        Ok(Self { call, grant, seal_to: seal_to.into(), body_hash: body_hash(body) })
    }

    /// Checks the grant, if the call needs one. `tenant` and `client` are those of the signer, and
    /// `now` is by this machine's own clock, which a writer to the database cannot set.
    pub fn check_grant(
        &self,
        root: &[u8; 32],
        tenant: &Tenant,
        client: ClientId,
        active_key: KeyId,
        now: SystemTime,
    ) -> Result<(), GrantFault> {
        let PadCall::Granted(right, ..) = self.call else { return Ok(()) };
        let used = self.grant.as_ref().ok_or(GrantFault::NotOurs)?;
        let grant = Grant::derive(root, tenant, right, used.active_key, used.expires_at);
        if !bool::from(grant_code(&grant, client, &used.covered_hash).ct_eq(&used.code)) {
            Err(GrantFault::NotOurs)
        } else if grant.is_expired(now) {
            Err(GrantFault::Expired)
        } else if !grant.is_expired(now + Grant::MAX_LIFETIME + CLOCK_SLACK) {
            Err(GrantFault::TooLong)
        } else if grant.active_key != active_key {
            Err(GrantFault::Rotated)
        } else {
            Ok(())
        }
    }

    /// The generator for this answer's nonces and its seal, [hedged](crate::Seed::hedged) with `key`.
    /// One that repeated itself would give a thief a stolen record's nonce, or open a recorded answer.
    pub fn coins<R: CryptoRng>(&self, key: &ServerKey, rng: &mut R) -> impl CryptoRng + use<R> {
        key.coins(labels::PAD_ANSWER, &[(&self.body_hash).into()], rng).rng()
    }

    /// The response's body, with one entry for each of the call's.
    pub fn seal(
        &self,
        active_key: KeyId,
        entries: &[impl PadEntry],
        rng: &mut impl CryptoRng,
    ) -> Vec<u8> {
        // With room for all, so that growing leaves no copy behind.
        let room = entries.len() * (Stem::MAX_PAD_LEN + 24);
        let mut plain = Zeroizing::new(Vec::with_capacity(room));
        entries.iter().for_each(|entry| entry.write(&mut plain));
        let (ciphertext, mut shared) = self.seal_to.encapsulate_with_rng(rng);
        let payload = Payload { msg: &plain, aad: active_key.as_bytes() };
        let sealed = cipher(&mut shared, &self.body_hash).encrypt(&[0; 12].into(), payload);
        [active_key.as_bytes(), &ciphertext[..], &sealed.expect("a short message")].concat()
    }
}

impl Opener {
    /// The active key, and one entry for each of the call's.
    pub fn open<E: PadEntry>(self, mut body: &[u8]) -> Result<(KeyId, Vec<E>), InvalidValue> {
        let active_key = take::<8>(&mut body)?;
        let ciphertext = Ciphertext::from(take::<KEM_CIPHERTEXT_LEN>(&mut body)?);
        let cipher = cipher(&mut self.key.decapsulate(&ciphertext), &self.body_hash);
        let plain = cipher.decrypt(&[0; 12].into(), Payload { msg: body, aad: &active_key });
        let plain = plain.map_err(|_| InvalidValue("the answer was not sealed to this request"))?;
        let plain = Zeroizing::new(plain);
        let bytes = &mut &plain[..];
        let entries = self.pad_lens.iter().map(|&len| E::read(bytes, len));
        let entries = entries.collect::<Result<_, _>>()?;
        finish(bytes)?;
        Ok((active_key.into(), entries))
    }
}

impl PadEntry for Pad {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.check);
        bytes.extend(self.bytes.iter());
    }

    fn read(bytes: &mut &[u8], pad_len: usize) -> Result<Self, InvalidValue> {
        let check = take(bytes)?;
        Ok(Self { check, bytes: bytes.split_off(..pad_len).ok_or(CUT)?.to_vec().into() })
    }
}

impl PadEntry for Issued {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.nonce);
        self.pad.write(bytes);
    }

    fn read(bytes: &mut &[u8], pad_len: usize) -> Result<Self, InvalidValue> {
        Ok(Self { nonce: take(bytes)?, pad: Pad::read(bytes, pad_len)? })
    }
}

impl PadEntry for Update {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.old_check);
        self.shift.write(bytes);
    }

    fn read(bytes: &mut &[u8], pad_len: usize) -> Result<Self, InvalidValue> {
        Ok(Self { old_check: take(bytes)?, shift: Pad::read(bytes, pad_len)? })
    }
}

impl ReceiptBody {
    pub const LEN: usize = 8 + ID_LEN + 16 + 32;

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = self.key_id.as_bytes().to_vec();
        write_id(&self.pad, &mut bytes);
        bytes.extend(self.request_id);
        bytes.extend(self.receipt.0);
        bytes
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Result<Self, InvalidValue> {
        let bytes = &mut bytes;
        let body = Self {
            key_id: take(bytes)?.into(),
            pad: read_id(bytes)?,
            request_id: take(bytes)?,
            receipt: Receipt(take(bytes)?),
        };
        finish(bytes)?;
        Ok(body)
    }
}

/// Ties a grant to one client and one body, so that an overheard use serves for nothing else.
fn grant_code(grant: &Grant, client: ClientId, covered_hash: &[u8; 32]) -> [u8; 32] {
    labels::GRANT_USE.hash(&[&*grant.secret, client.as_bytes(), covered_hash])
}

/// Each key seals one message, so the nonce can be zero. ml-kem does not wipe `shared`.
fn cipher(shared: &mut SharedKey, request_hash: &[u8; 32]) -> ChaCha20Poly1305 {
    let key = Zeroizing::new(labels::PAD_SEALING.hash(&[shared, request_hash]));
    shared.0.zeroize();
    ChaCha20Poly1305::new((&*key).into())
}

fn check_count(count: usize) -> Result<usize, InvalidValue> {
    crate::check_batch(count).map_err(|_| InvalidValue("a call has 1 to 256 entries"))
}

fn write_stem(stem: &Stem, bytes: &mut Vec<u8>) {
    bytes.extend(stem.hash());
    bytes.push(stem.pad_len() as u8);
}

fn read_stem(bytes: &mut &[u8]) -> Result<Stem, InvalidValue> {
    Stem::new(take(bytes)?, u8::from_be_bytes(take(bytes)?).into())
}

fn write_id(id: &PadId, bytes: &mut Vec<u8>) {
    write_stem(&id.stem, bytes);
    bytes.extend(id.nonce);
}

fn read_id(bytes: &mut &[u8]) -> Result<PadId, InvalidValue> {
    Ok(PadId { stem: read_stem(bytes)?, nonce: take(bytes)? })
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], InvalidValue> {
    let (first, rest) = bytes.split_first_chunk().ok_or(CUT)?;
    *bytes = rest;
    Ok(*first)
}

fn finish(bytes: &[u8]) -> Result<(), InvalidValue> {
    if bytes.is_empty() { Ok(()) } else { Err(TRAILING) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOT: [u8; 32] = [1; 32];
    const EXPIRY: u64 = 1_000_000;

    fn shop() -> Tenant {
        "shop".parse().unwrap()
    }

    fn ids(count: usize) -> Vec<PadId> {
        let id = |n| PadId { stem: Stem::new([7; 32], 16 + n % 113).unwrap(), nonce: [9; 8] };
        (0..count).map(id).collect()
    }

    fn grant(root: &[u8; 32], tenant: &str, right: Right) -> Grant {
        Grant::derive(root, &tenant.parse().unwrap(), right, [2; 8].into(), EXPIRY)
    }

    fn release(count: usize, grant: &Grant) -> (Vec<u8>, Opener) {
        let call = PadCall::Granted(Right::Unwrap, [3; 8].into(), ids(count));
        call.to_request([4; 32].into(), Some(grant), &mut rand::rng()).unwrap()
    }

    fn check(body: &[u8], client: u8, active_key: u8, now: u64) -> Result<(), GrantFault> {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(now);
        let request = PadRequest::from_bytes(body).unwrap();
        request.check_grant(&ROOT, &shop(), [client; 32].into(), [active_key; 8].into(), now)
    }

    #[test]
    fn a_grant_holds_only_on_its_own_terms_and_for_the_client_that_used_it() {
        let (body, _) = release(1, &grant(&ROOT, "shop", Right::Unwrap));
        assert_eq!(check(&body, 4, 2, EXPIRY - 1), Ok(()));
        assert_eq!(check(&body, 4, 2, EXPIRY), Err(GrantFault::Expired));
        assert_eq!(check(&body, 4, 2, EXPIRY - 86_701), Err(GrantFault::TooLong));
        assert_eq!(check(&body, 4, 5, EXPIRY - 1), Err(GrantFault::Rotated));
        assert_eq!(check(&body, 5, 2, EXPIRY - 1), Err(GrantFault::NotOurs));
        for other in [
            grant(&[9; 32], "shop", Right::Unwrap),
            grant(&ROOT, "blog", Right::Unwrap),
            grant(&ROOT, "shop", Right::Rewrap),
        ] {
            assert_eq!(check(&release(1, &other).0, 4, 2, EXPIRY - 1), Err(GrantFault::NotOurs));
        }
    }

    #[test]
    fn an_overheard_use_of_a_grant_serves_no_other_request() {
        let (body, _) = release(1, &grant(&ROOT, "shop", Right::Unwrap));
        for place in (0..body.len()).filter(|place| place % 97 == 0 || *place >= KEM_KEY_LEN) {
            let mut altered = body.clone();
            altered[place] ^= 1;
            if PadRequest::from_bytes(&altered).is_ok() {
                assert_eq!(check(&altered, 4, 2, EXPIRY - 1), Err(GrantFault::NotOurs), "{place}");
            }
        }
    }

    #[test]
    fn requests_that_are_cut_extended_or_out_of_range_are_refused() {
        let grant = grant(&ROOT, "shop", Right::Unwrap);
        assert_eq!(release(MAX_BATCH, &grant).0.len(), PadRequest::MAX_LEN);
        let (body, _) = release(1, &grant);
        for end in (0..body.len()).filter(|end| end % 97 == 0 || *end >= KEM_KEY_LEN) {
            assert!(PadRequest::from_bytes(&body[..end]).is_err(), "{end}");
        }
        assert_eq!(PadRequest::from_bytes(&[&body[..], &[0]].concat()).unwrap_err(), TRAILING);
        let pad_len_at = KEM_KEY_LEN + 3 + 8 + 32;
        for (place, bytes, cause) in [
            (0, &[0xff, 0xff][..], "ML-KEM"),
            (KEM_KEY_LEN, &[0, 0], "1 to 256"),
            (KEM_KEY_LEN, &[1, 1], "1 to 256"),
            (KEM_KEY_LEN + 2, &[4], "no such call"),
            (pad_len_at, &[15], "16 to 128"),
            (pad_len_at, &[129], "16 to 128"),
        ] {
            let mut altered = body.clone();
            altered[place..][..bytes.len()].copy_from_slice(bytes);
            assert!(PadRequest::from_bytes(&altered).unwrap_err().to_string().contains(cause));
        }
    }

    #[test]
    fn an_answer_shows_no_pad_and_opens_only_whole_and_for_its_request() {
        let grant = grant(&ROOT, "shop", Right::Unwrap);
        let key = ServerKey::new_from_seed(&[5; 32]);
        let pads: Vec<_> = ids(3).iter().map(|id| key.release(&shop(), id)).collect();
        let exchange = |pads: &[Pad]| {
            let (body, opener) = release(3, &grant);
            let request = PadRequest::from_bytes(&body).unwrap();
            (request.seal([2; 8].into(), pads, &mut rand::rng()), opener)
        };

        let (answer, opener) = exchange(&pads);
        assert!(!answer.windows(8).any(|part| pads.iter().any(|pad| pad.bytes.starts_with(part))));
        assert!(exchange(&pads).1.open::<Pad>(&answer).is_err());
        let (active_key, opened) = opener.open::<Pad>(&answer).unwrap();
        assert_eq!(active_key, [2; 8].into());
        assert!(opened.iter().zip(&pads).all(|(a, b)| a.bytes == b.bytes && a.check == b.check));

        for place in [0, 8, 8 + KEM_CIPHERTEXT_LEN, answer.len() - 1] {
            let (mut answer, opener) = exchange(&pads);
            answer[place] ^= 1;
            assert!(opener.open::<Pad>(&answer).is_err(), "{place}");
            let (answer, opener) = exchange(&pads);
            assert!(opener.open::<Pad>(&answer[..place]).is_err(), "{place}");
        }
        for (pads, fault) in [(&pads[..2], CUT), (&[&pads[..], &pads].concat(), TRAILING)] {
            let (answer, opener) = exchange(pads);
            assert_eq!(opener.open::<Pad>(&answer).unwrap_err(), fault);
        }
    }

    #[test]
    fn a_generator_that_repeats_itself_gives_two_requests_other_coins() {
        use rand::{Rng, SeedableRng};

        let first_coin = || {
            let (body, _) = release(1, &grant(&ROOT, "shop", Right::Unwrap));
            let repeating = &mut rand::rngs::StdRng::seed_from_u64(1);
            let key = ServerKey::new_from_seed(&[5; 32]);
            PadRequest::from_bytes(&body).unwrap().coins(&key, repeating).next_u64()
        };
        assert_ne!(first_coin(), first_coin());
    }

    #[test]
    fn a_receipt_reads_back_only_whole() {
        let receipt = Receipt([5; 32]);
        let body =
            ReceiptBody { key_id: [1; 8].into(), pad: ids(1)[0], request_id: [4; 16], receipt };
        let bytes = body.to_bytes();
        assert_eq!(bytes.len(), ReceiptBody::LEN);
        assert_eq!(ReceiptBody::from_bytes(&bytes).unwrap().to_bytes(), bytes);
        assert!((0..bytes.len()).all(|end| ReceiptBody::from_bytes(&bytes[..end]).is_err()));
        assert!(ReceiptBody::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
    }
}
