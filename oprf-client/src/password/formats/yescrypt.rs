//! yescrypt, as libxcrypt writes it: `$y$COSTS$SALT$DIGEST`.

use base64ct::Base64ShaCrypt;
use yescrypt::{Mode, Params};

use super::fields::{BAD_COSTS, SecretText, decode, encode, join, split};
use super::scrypt::{check_costs, check_memory};
use super::{HashFamily, Parsed, capped};
use crate::password::inner::{Coverage, HashScheme, InnerHash, within};
use crate::password::{Error, ExistingHash, FormatError};

pub(super) const FAMILY: HashFamily = HashFamily { read, write, schemes: &[&YESCRYPT] };

/// Costs: log₂ N, r.
static YESCRYPT: HashScheme = HashScheme {
    code: b'M',
    name: |_| "yescrypt",
    cost_names: &["log2_n", "r"],
    digest_len: Some(32),
    in_crypt: true,
    check,
    run,
};

fn read(text: &str) -> Option<Parsed> {
    text.strip_prefix("$y$").map(|text| {
        let [setting, salt, digest] = split(text, '$')?;
        let stated: Params = setting.parse().map_err(|_| BAD_COSTS)?;
        let costs = [stated.n().ilog2(), stated.r()];
        // libxcrypt varies nothing else.
        if params(costs) != Some(stated) {
            return Err(FormatError::UnsupportedHash);
        }
        let salt = decode::<Base64ShaCrypt>(salt)?;
        let digest = decode::<Base64ShaCrypt>(digest)?;
        ExistingHash::new("yescrypt", &YESCRYPT, &costs, &salt, digest)
    })
}

fn write(inner: &InnerHash, digest: &[u8], style: u32) -> Option<SecretText> {
    let start = format!("$y${}$", params(inner.costs())?);
    let [salt, digest] = [&inner.salt, digest].map(encode::<Base64ShaCrypt>);
    (style == 0).then(|| join(&[&start, &salt, "$", &digest]))
}

fn params([log_n, r]: [u32; 2]) -> Option<Params> {
    Params::new(Mode::Rw, 1 << log_n, r, 1).ok()
}

fn check(inner: &InnerHash) -> Result<(), FormatError> {
    let [log_n, r] = inner.costs();
    within("log2(N)", log_n, 4..=24)?;
    check_costs([log_n, r, 1])?;
    params([log_n, r]).map(drop).ok_or(BAD_COSTS)
}

fn run(inner: &InnerHash, password: &[u8], digest: &mut [u8]) -> Result<Coverage, Error> {
    let [log_n, r] = inner.costs();
    let (password, coverage) = capped(password);
    check_memory(log_n, r)?;
    let params = params([log_n, r]).expect("they were checked");
    yescrypt::yescrypt(password, &inner.salt, &params, digest).map_err(|_| BAD_COSTS)?;
    Ok(coverage)
}
