//! Messages, states and keys as base64url.

use base64ct::{Base64UrlUnpadded, Encoding};
use oprf_client::opaque;
use wasm_bindgen::JsValue;
use zeroize::Zeroizing;

use crate::failure::{Result, blame, invalid};

/// An argument's bytes, copied into the module's memory and wiped on drop.
pub type SecretBytes = Zeroizing<Vec<u8>>;

pub fn encode(bytes: &[u8]) -> JsValue {
    JsValue::from_str(&Zeroizing::new(Base64UrlUnpadded::encode_string(bytes)))
}

pub fn decode<T, E: Into<opaque::Error>>(
    parameter: &str,
    mut text: SecretBytes,
    from_bytes: fn(&[u8]) -> std::result::Result<T, E>,
) -> Result<T> {
    from_bytes(decode_text(parameter, &mut text)?).map_err(blame(parameter))
}

/// Not generic, so that it is built for speed whichever crate calls it.
fn decode_text<'a>(parameter: &str, text: &'a mut [u8]) -> Result<&'a [u8]> {
    let cause = "it is not base64url without padding; pass it on exactly as it was made";
    Base64UrlUnpadded::decode_in_place(text).map_err(|_| invalid(parameter, cause))
}

/// The items of a list that `joined` made, each behind its length in two bytes.
pub fn split(mut list: &[u8]) -> Vec<&[u8]> {
    let mut items = Vec::new();
    while let Some((length, rest)) = list.split_first_chunk() {
        let (item, rest) = rest.split_at(u16::from_be_bytes(*length).into());
        items.push(item);
        list = rest;
    }
    items
}
