//! One pass of MD5, SHA-1 or SHA-2 over the password and any salt. Its spellings are all layouts.

use hmac::digest::block_api::BlockSizeUser;
use hmac::{KeyInit, Mac, SimpleHmac};
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::fields::{BAD_COSTS, BAD_DIGEST, BAD_FIELD};
use crate::password::inner::{Coverage, HashScheme, InnerHash};
use crate::password::{Error, FormatError};

/// Costs: the function's place in [`FUNCTIONS`], and where the salt goes.
pub(super) static DIGEST: HashScheme = HashScheme {
    code: b'R',
    name: |inner| FUNCTIONS[inner.cost_list()[0] as usize].name,
    cost_names: &["", ""],
    digest_len: None,
    in_crypt: false,
    check,
    run,
};

pub(super) const SALT_LAST: u32 = 0;
pub(super) const SALT_FIRST: u32 = 1;
pub(super) const SALT_AS_HMAC_KEY: u32 = 2;

pub(super) struct Function {
    name: &'static str,
    pub(super) output_len: usize,
    run: fn(salting: u32, salt: &[u8], password: &[u8], digest: &mut [u8]),
}

/// Records store an index into this list, so only append to it.
pub(super) const FUNCTIONS: [Function; 6] = [
    Function { name: "md5", output_len: 16, run: once::<Md5> },
    Function { name: "sha1", output_len: 20, run: once::<Sha1> },
    Function { name: "sha224", output_len: 28, run: once::<Sha224> },
    Function { name: "sha256", output_len: 32, run: once::<Sha256> },
    Function { name: "sha384", output_len: 48, run: once::<Sha384> },
    Function { name: "sha512", output_len: 64, run: once::<Sha512> },
];

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    let [function, salting] = inner.costs();
    let function = FUNCTIONS.get(function as usize).ok_or(BAD_COSTS)?;
    match salting {
        _ if inner.digest_len != function.output_len => Err(BAD_DIGEST),
        SALT_AS_HMAC_KEY if inner.salt.is_empty() => Err(BAD_FIELD),
        SALT_LAST | SALT_FIRST | SALT_AS_HMAC_KEY => Ok(()),
        _ => Err(BAD_COSTS),
    }
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let [function, salting] = inner.costs();
    (FUNCTIONS[function as usize].run)(salting, &inner.salt, password, digest);
    Ok(Coverage::Whole)
}

fn once<D: Digest + BlockSizeUser>(salting: u32, salt: &[u8], password: &[u8], digest: &mut [u8]) {
    digest.copy_from_slice(&match salting {
        SALT_LAST => D::new_with_prefix(password).chain_update(salt).finalize(),
        SALT_FIRST => D::new_with_prefix(salt).chain_update(password).finalize(),
        _ => {
            let mac = SimpleHmac::<D>::new_from_slice(salt).expect("HMAC takes any key");
            mac.chain_update(password).finalize().into_bytes()
        }
    });
}
