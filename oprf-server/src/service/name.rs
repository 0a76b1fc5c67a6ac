//! What operators call their clients.

use std::fmt;
use std::str::FromStr;

use super::Error;

const MAX_LEN: usize = 64;

/// A label for a client, such as `web-1`. It enters no output, and need not be unique.
///
/// It is 1 to 64 letters, digits, spaces and ASCII signs, so it is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct ClientName(String);

impl ClientName {
    /// The name, without any spaces that were around it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for ClientName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim();
        let is_allowed = |c: char| c.is_alphanumeric() || c.is_ascii_graphic() || c == ' ';
        if (1..=MAX_LEN).contains(&name.chars().count()) && name.chars().all(is_allowed) {
            return Ok(Self(name.into()));
        }
        Err(Error::invalid("a client's name is 1 to 64 letters, digits, spaces and ASCII signs"))
    }
}

impl TryFrom<String> for ClientName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for ClientName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
