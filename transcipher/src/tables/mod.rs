//! Computing on whole bytes and more. Section and algorithm numbers are those of Guimarães, Borin
//! and Aranha, "MOSFHET: Optimized Software for FHE over the Torus".

mod apply;
mod circuit;
mod packing;
mod product;
mod ring_keys;
mod select;

use std::fmt;
use std::io::{Read, Write};

use zeroize::Zeroizing;

pub(crate) use self::ring_keys::RingKeys;
pub use self::select::SelectMethod;
use crate::bootstrap::{BootstrapParams, Bootstrapper, Switch};
use crate::container::{Sink, Source};
use crate::error::Result;
use crate::ggsw::GgswEncryptor;
use crate::glwe::GlweParams;
use crate::rotation::Addends;
use crate::{FileKind, KeyId, SecretKey, derive};

const BOOTSTRAP: BootstrapParams =
    BootstrapParams { switch: Switch::TABLES, params: GlweParams::TABLES, addends: Addends::Two };

/// The public key that computes on bytes, loaded and ready for use.
///
/// | Job | Method |
/// |---|---|
/// | Map each byte of a converted file through a table | [`apply`](Self::apply) |
/// | Look up to 16 bits up in public tables | [`look_up`](Self::look_up) |
/// | Look 4 bits up in encrypted tables | [`select`](Self::select) |
/// | Multiply values | [`multiply`](Self::multiply) |
///
/// It takes 290 MB of memory. Its work runs in the current rayon pool, and is several times faster
/// for each value in a batch than for one alone.
pub struct TableKey {
    id: KeyId,
    pub(crate) bootstrapper: Bootstrapper,
    pub(crate) ring_keys: RingKeys,
}

impl SecretKey {
    /// Writes the public [`TableKey`], of 98 MB. The same secret always gives the same bytes.
    pub fn write_table_key(&self, mut output: impl Write) -> Result<()> {
        let subseed = |label| self.subseed(label, 0);
        let masks = *subseed("table key masks");
        let encryptor = |params| {
            GgswEncryptor::new(params, &self.tfhe_bits, &masks, &subseed("table key noise"))
        };

        let mut sink = Sink::create(&mut output, self.header(FileKind::TableKey, 0, masks))?;
        let switch_noise = subseed("table key switch noise");
        BOOTSTRAP.write(
            &encryptor(BOOTSTRAP.params),
            &small_key(self),
            &switch_noise,
            &mut sink,
        )?;
        RingKeys::write(&encryptor(RingKeys::GLWE), BOOTSTRAP.entries(), &mut sink)?;
        sink.finish()
    }
}

impl TableKey {
    /// Loads what [`SecretKey::write_table_key`] wrote.
    ///
    /// # Errors
    ///
    /// If the input is not an undamaged table key.
    pub fn read(input: impl Read) -> Result<Self> {
        let mut source = Source::open(input)?;
        let header = source.header;
        header.expect(FileKind::TableKey)?;
        let bootstrapper = BOOTSTRAP.read(&mut source)?;
        let ring_keys = RingKeys::read(&mut source, BOOTSTRAP.entries())?;
        source.finish()?;
        Ok(Self { id: header.key_id, bootstrapper, ring_keys })
    }

    /// The fingerprint of the secret key.
    pub fn id(&self) -> KeyId {
        self.id
    }
}

impl fmt::Debug for TableKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableKey").field("id", &self.id).finish_non_exhaustive()
    }
}

/// The small key of a [`TableKey`], one bit to a byte: its key switch leads there, and its rotation
/// key encrypts it.
pub fn small_key(secret: &SecretKey) -> Zeroizing<Vec<u8>> {
    derive::secret_bits(&secret.subseed("table small key", 0), BOOTSTRAP.switch.dimension)
}
