//! The options that name a tag.

use anyhow::anyhow;
use clap::Args;

use crate::failure::{Failure, Outcome};

/// A tag, as text or as hex.
#[derive(Args, Debug)]
#[group(required = true, multiple = false)]
pub(crate) struct TagArgs {
    /// The public tag, such as a user's name. The server sees it, and limits the rate of each tag
    #[arg(long, env = "DMOPRF_TAG", allow_hyphen_values = true)]
    tag: Option<String>,
    /// The tag as hex digits, for bytes that are not text
    #[arg(long, env = "DMOPRF_TAG_HEX", value_name = "HEX")]
    tag_hex: Option<String>,
}

impl TagArgs {
    pub(crate) fn bytes(&self) -> Outcome<Vec<u8>> {
        tag_bytes(self.tag.as_deref(), self.tag_hex.as_deref())
    }
}

/// The bytes of `--tag` or `--tag-hex`. clap allows only one of the two.
pub(crate) fn tag_bytes(text: Option<&str>, digits: Option<&str>) -> Outcome<Vec<u8>> {
    match digits {
        Some(digits) => hex::decode(digits)
            .map_err(|_| Failure::bad_input(anyhow!("--tag-hex takes pairs of hex digits"))),
        None => Ok(text.unwrap_or_default().into()),
    }
}
