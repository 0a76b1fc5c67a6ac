//! The pads under which password records of format 3 keep their digests. `docs/spec/records.md`
//! specifies them.
//!
//! A server derives each pad from its key, so it can swap one without the password. It answers three
//! calls, none of which takes anything that depends on a password: [`ServerKey::issue`],
//! [`ServerKey::update`] and [`ServerKey::release`].
//!
//! **With its record, a pad gives the password's hash.** A transport of your own must keep answers
//! secret, even from someone who records them, and allow the last two only while an operator does.

use rand_core::CryptoRng;
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::prf::{self, Field};
use crate::{InvalidValue, Output, ServerKey, Tenant, labels};

/// The start of the PRF's output on a pad. No call gives more of it, since the rest makes receipts.
pub type Check = [u8; 12];

/// What a client asks a pad for: a hash that is unique to one record, and the pad's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stem {
    hash: [u8; 32],
    pad_len: u8,
}

/// Names a record's pad under any key.
///
/// Calls take this and not the tag, so that no other kind of tag ever has a pad to be known, and
/// with it receipts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PadId {
    /// The client's part.
    pub stem: Stem,
    /// The server's part, without which a thief could ask for a stolen record's pad.
    pub nonce: [u8; 8],
}

/// Bytes to XOR into a record's digest, and a check.
#[derive(Clone)]
pub struct Pad {
    /// As many as its [`Stem`] asked for.
    pub bytes: Zeroizing<Vec<u8>>,
    /// What a record under this pad holds.
    pub check: Check,
}

crate::redacted_debug!(Pad);

/// The answer to [`ServerKey::issue`].
#[derive(Clone, Debug)]
pub struct Issued {
    /// Completes the [`PadId`].
    pub nonce: [u8; 8],
    /// The pad under the key that answered.
    pub pad: Pad,
}

/// The answer to [`ServerKey::update`].
#[derive(Clone, Debug)]
pub struct Update {
    /// What the record must hold now. Compare it before you change anything.
    pub old_check: Check,
    /// The XOR of the old pad and the new, with the new check.
    pub shift: Pad,
}

/// Shows that a login matched, so that its charge can be given back.
#[derive(Clone)]
pub struct Receipt(pub [u8; 32]);

crate::redacted_debug!(Receipt);

impl Stem {
    /// The shortest pad.
    pub const MIN_PAD_LEN: usize = 16;
    /// The longest pad.
    pub const MAX_PAD_LEN: usize = 128;

    /// Takes `H("record stem", secret, salt)`.
    ///
    /// # Errors
    ///
    /// If the length is out of range.
    pub fn new(hash: [u8; 32], pad_len: usize) -> Result<Self, InvalidValue> {
        if !(Self::MIN_PAD_LEN..=Self::MAX_PAD_LEN).contains(&pad_len) {
            return Err(InvalidValue("a pad has 16 to 128 bytes"));
        }
        Ok(Self { hash, pad_len: pad_len as u8 })
    }

    /// The hash that it was made with.
    pub fn hash(&self) -> &[u8; 32] {
        &self.hash
    }

    /// The length of its pad in bytes.
    pub fn pad_len(&self) -> usize {
        self.pad_len.into()
    }
}

impl PadId {
    /// The tag of the record's logins, without the tenant.
    pub fn tag(&self) -> [u8; 32] {
        labels::RECORD_3_TAG.hash(&[&self.stem.hash, &self.nonce])
    }
}

impl Receipt {
    /// From a login's output, and an id of its request that no other charge can ever have, whoever
    /// sends it. Otherwise an overheard receipt would pay for a wrong guess under the same id.
    pub fn new(output: &Output, request_id: &[u8; 16]) -> Self {
        Self(labels::RECEIPT.hash(&[output.as_bytes(), request_id]))
    }
}

impl ServerKey {
    /// A pad for a new record. Any client of the tenant may ask, so `rng` must never repeat
    /// itself, even after a fork or a restored snapshot: a thief could then get a stolen record's pad.
    pub fn issue<R: CryptoRng + ?Sized>(&self, tenant: &Tenant, stem: Stem, rng: &mut R) -> Issued {
        let mut nonce = [0; 8];
        rng.fill_bytes(&mut nonce);
        Issued { nonce, pad: self.release(tenant, &PadId { stem, nonce }) }
    }

    /// What moves a record from this key to `new`.
    pub fn update(&self, new: &Self, tenant: &Tenant, id: &PadId) -> Update {
        let old = self.release(tenant, id);
        let mut shift = new.release(tenant, id);
        shift.bytes.iter_mut().zip(old.bytes.iter()).for_each(|(new, old)| *new ^= old);
        Update { old_check: old.check, shift }
    }

    /// A record's pad, which gives its hash back.
    pub fn release(&self, tenant: &Tenant, id: &PadId) -> Pad {
        let (bytes, output) = self.pad_and_output(tenant, id);
        Pad { bytes, check: std::array::from_fn(|i| output.as_bytes()[i]) }
    }

    /// Whether the receipt's maker knew the output that the right password gives under this key.
    ///
    /// If so, give back the charge of the request with that id, once, and only if that charge was
    /// for this key, for [`PadId::tag`] and by the same client.
    #[must_use]
    pub fn accepts_receipt(
        &self,
        tenant: &Tenant,
        id: &PadId,
        request_id: &[u8; 16],
        receipt: &Receipt,
    ) -> bool {
        let (_, output) = self.pad_and_output(tenant, id);
        Receipt::new(&output, request_id).0.ct_eq(&receipt.0).into()
    }

    fn pad_and_output(&self, tenant: &Tenant, id: &PadId) -> (Zeroizing<Vec<u8>>, Output) {
        let tag = id.tag();
        let name = Field::new("tenant", tenant.as_str().as_bytes()).expect("a name is short");
        let len = u16::from(id.stem.pad_len).to_be_bytes();
        let fields = [self.expose_seed().into(), name, (&tag).into(), (&len).into()];
        let mut pad = Zeroizing::new(vec![0; id.stem.pad_len()]);
        prf::xor_stream(labels::RECORD_PAD, &fields, &mut pad);
        let tag = tenant.prf_tag(&tag).expect("a hash is short");
        let output = self.evaluate(&tag, &pad).expect("both are short");
        (pad, output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shop() -> Tenant {
        "shop".parse().unwrap()
    }

    fn key(seed: u8) -> ServerKey {
        ServerKey::new_from_seed(&[seed; 32])
    }

    fn id(pad_len: usize) -> PadId {
        PadId { stem: Stem::new([7; 32], pad_len).unwrap(), nonce: [9; 8] }
    }

    fn login(key: &ServerKey, id: &PadId, input: &[u8]) -> Output {
        key.evaluate(&shop().prf_tag(&id.tag()).unwrap(), input).unwrap()
    }

    #[test]
    fn an_update_turns_the_old_keys_pad_into_the_new_keys() {
        for id in [16, 23, 65, 128].map(id) {
            let [old, new] = [1, 2].map(|seed| key(seed).release(&shop(), &id));
            let update = key(1).update(&key(2), &shop(), &id);
            let moved = old.bytes.iter().zip(update.shift.bytes.iter()).map(|(a, b)| a ^ b);
            assert_eq!(moved.collect::<Vec<_>>(), *new.bytes);
            assert_eq!([update.old_check, update.shift.check], [old.check, new.check]);
            assert_eq!(login(&key(2), &id, &new.bytes).as_bytes()[..12], new.check);
        }
    }

    #[test]
    fn a_pad_depends_on_its_key_tenant_stem_nonce_and_length() {
        let other_stem = PadId { stem: Stem::new([8; 32], 16).unwrap(), ..id(16) };
        let pads = [
            key(1).release(&shop(), &id(16)),
            key(2).release(&shop(), &id(16)),
            key(1).release(&"blog".parse().unwrap(), &id(16)),
            key(1).release(&shop(), &other_stem),
            key(1).release(&shop(), &PadId { nonce: [0; 8], ..id(16) }),
            key(1).release(&shop(), &id(17)),
            key(1).issue(&shop(), id(16).stem, &mut rand::rng()).pad,
            key(1).issue(&shop(), id(16).stem, &mut rand::rng()).pad,
        ];
        let starts: std::collections::HashSet<_> = pads.iter().map(|pad| &pad.bytes[..8]).collect();
        assert_eq!(starts.len(), pads.len());
    }

    #[test]
    fn only_the_right_output_makes_a_receipt_and_only_for_its_request_and_key() {
        let id = id(16);
        let pad = key(1).release(&shop(), &id);
        let accepts = |seed, output: &Output, nonce| {
            key(seed).accepts_receipt(&shop(), &id, &[nonce; 16], &Receipt::new(output, &[3; 16]))
        };
        let right = login(&key(1), &id, &pad.bytes);
        assert!(accepts(1, &right, 3));
        assert!(!accepts(1, &right, 4));
        assert!(!accepts(2, &right, 3));
        assert!(!accepts(1, &login(&key(1), &id, &[0; 16]), 3));
        let mut from_the_table = [0; 32];
        from_the_table[..12].copy_from_slice(&pad.check);
        assert!(!accepts(1, &from_the_table.into(), 3));
    }

    #[test]
    fn lengths_out_of_range_are_refused() {
        for len in [0, 15, 129, 256 + 16] {
            assert!(Stem::new([0; 32], len).is_err(), "{len}");
        }
    }
}
