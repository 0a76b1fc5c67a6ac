//! Reading a request's JSON, within limits of size and time, into memory that is wiped.

use std::fmt;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use http_body_util::BodyExt;
use oprf_client::password::facade::{Secret, Text};
use serde::de::{DeserializeOwned, Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use zeroize::Zeroizing;

use super::refusal::{Code, Refusal};

/// Room for the longest password with every byte escaped.
const MAX_LEN: usize = 512 << 10;

/// The JSON that a route takes.
pub(super) trait Fields: DeserializeOwned {
    /// For a caller who sent something else.
    const USAGE: &str;
}

/// A string's UTF-8, or any bytes as `{"hex": "00ff"}`.
pub(super) struct Bytes(pub(super) Zeroizing<Vec<u8>>);

pub(super) async fn read<T: Fields>(body: Body, patience: Duration) -> Result<T, Refusal> {
    let late = |_| Refusal::new(Code::TooSlow, "the body did not arrive in time: send it at once");
    parse(&tokio::time::timeout(patience, collect(body)).await.map_err(late)??)
}

async fn collect(mut body: Body) -> Result<Zeroizing<Vec<u8>>, Refusal> {
    let too_large =
        || Refusal::new(Code::TooLarge, format!("the body is over the limit of {MAX_LEN} bytes"));
    let len = body.size_hint().exact().unwrap_or(MAX_LEN as u64);
    if len > MAX_LEN as u64 {
        return Err(too_large());
    }
    // Reserved once, so that growth leaves no copies behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(len as usize));
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| {
            Refusal::new(Code::Malformed, "the body broke off: check its length or its chunks")
        })?;
        let Some(data) = frame.data_ref() else { continue };
        if bytes.len() + data.len() > MAX_LEN {
            return Err(too_large());
        }
        bytes.extend_from_slice(data);
    }
    Ok(bytes)
}

fn parse<T: Fields>(json: &[u8]) -> Result<T, Refusal> {
    let malformed =
        |cause: &str| Refusal::new(Code::Malformed, format!("{cause}: send {}", T::USAGE));
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    // serde would take an array for the fields in their order.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(malformed("the body is not a JSON object in UTF-8"));
    }
    serde_json::from_slice(json).map_err(|error| {
        let text = Zeroizing::new(error.to_string());
        let names_our_field =
            text.starts_with("missing field") || text.starts_with("duplicate field");
        // serde's other messages about data quote it.
        if error.is_data() && !names_our_field {
            return malformed("a field is unknown, or has the wrong form");
        }
        // A column would show a password's length.
        let cause = text.split(" at line ").next().unwrap_or_default();
        malformed(&if error.is_data() { cause.into() } else { format!("bad JSON ({cause})") })
    })
}

/// A string or null. Unlike a plain `Option`, it is an error when it is missing.
pub(super) fn text_or_null<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Text>, D::Error> {
    Ok(Option::<String>::deserialize(json)?.map(Text::new))
}

impl From<Bytes> for Secret {
    fn from(bytes: Bytes) -> Self {
        Self::from(&bytes.0[..])
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(BytesVisitor)
    }
}

struct BytesVisitor;

impl<'de> Visitor<'de> for BytesVisitor {
    type Value = Bytes;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string, or an object with hex digits")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Bytes, E> {
        Ok(Bytes(Zeroizing::new(text.into())))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Bytes, A::Error> {
        let not_hex = || A::Error::custom("not hex");
        let Some(("hex", digits)) = map.next_entry::<&str, &str>()? else { return Err(not_hex()) };
        let mut bytes = Zeroizing::new(vec![0; digits.len() / 2]);
        hex::decode_to_slice(digits, &mut bytes).map_err(|_| not_hex())?;
        Ok(Bytes(bytes))
    }
}
