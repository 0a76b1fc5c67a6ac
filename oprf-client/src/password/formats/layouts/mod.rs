//! Formats that only lay out a salt and a digest of one fixed function, each by a row of a table.
//!
//! A row's templates are text with the fields `<hex>` or `<base64>` for the digest, `<salt>`,
//! `<braced>` for a salt that includes the braces round it, and `<rounds>`.

mod table;
#[cfg(test)]
pub(super) mod tests;

use base64ct::Base64;
use zeroize::Zeroizing;

use self::table::LAYOUTS;
use super::fields::{
    BAD_FIELD, SecretBytes, SecretText, base64, case_of, encode, flip_case, hex, is_hex, join,
    number, text_salt, to_hex,
};
use super::{Parsed, strip_label};
use crate::password::existing::Spelling;
use crate::password::inner::{HashScheme, InnerHash};
use crate::password::{ExistingHash, FormatError};

/// The [`Spelling::label`] of the first row. Those below are for labels before other hashes.
const FIRST_LABEL: u32 = 32;
/// The lengths of the salts in Werkzeug's `sha1$SALT$HEX`, which is an HMAC. Django's never had them.
const WERKZEUG_SALT_LENS: [usize; 2] = [8, 16];
/// Gitea's oldest salts are text, and not hex.
const GITEA_TEXT_SALT_LEN: usize = 10;
/// Longer text beside a digest is more likely to be another format's digest.
const MAX_NAMED_SALT_LEN: usize = 64;

pub(in crate::password) struct Layout {
    name: &'static str,
    known_by: KnownBy,
    /// Comes before each template. If it opens a brace, the label's letters may have either case.
    start: &'static str,
    templates: &'static [&'static str],
    salt: Salt,
    function: Function,
}

/// How a hash is known to have a layout.
#[derive(Clone, Copy, PartialEq)]
enum KnownBy {
    Text,
    Name,
    /// Its text, unless its salt may be Werkzeug's.
    DjangosSalt,
}

#[derive(Clone, Copy, PartialEq)]
enum Salt {
    /// In the template, or else there is none.
    InText,
    /// In the template, or else stored apart.
    Apart,
    ApartInHex,
    /// Encoded as one string with the digest.
    AfterDigest,
    BeforeDigest(usize),
}

struct Function {
    scheme: &'static HashScheme,
    /// As many as the scheme has. `None` stands for the rounds, where each hash has its own.
    costs: [Option<u32>; 3],
    digest_len: usize,
}

/// A text that has a layout's shape.
pub(in crate::password) struct Fit {
    layout: &'static Layout,
    spelling: Spelling,
    digest: SecretBytes,
    salt: Option<Vec<u8>>,
    rounds: Option<u32>,
}

/// `None` unless the text says that it has one of the layouts.
pub(super) fn read(text: &str) -> Option<Parsed> {
    let mut is_labelled = false;
    for (label, layout) in rows().filter(|(_, layout)| layout.known_by != KnownBy::Name) {
        match layout.fit(label, text) {
            Some(fit) if fit.may_be_werkzeugs() => return None,
            Some(fit) => return Some(fit.into_hash(None, None)),
            None => {
                is_labelled |= layout.templates.iter().any(|it| layout.open(it, text).is_some())
            }
        }
    }
    is_labelled.then_some(Err(BAD_FIELD))
}

/// The layouts that can be asked for by name.
pub(in crate::password) fn named() -> impl Iterator<Item = &'static Layout> {
    LAYOUTS.iter().filter(|layout| layout.known_by != KnownBy::Text)
}

/// The first of them that has this name, and that the text fits.
pub(in crate::password) fn fit(name: &str, text: &str) -> Option<Fit> {
    if text.len() > ExistingHash::MAX_LEN {
        return None;
    }
    rows()
        .filter(|(_, layout)| layout.known_by != KnownBy::Text && layout.option() == name)
        .find_map(|(label, layout)| layout.fit(label, text))
}

/// The layout that a spelling names, if it names one.
pub(in crate::password) fn of(spelling: Spelling) -> Option<&'static Layout> {
    LAYOUTS.get(spelling.label.checked_sub(FIRST_LABEL)? as usize)
}

fn rows() -> impl Iterator<Item = (u32, &'static Layout)> {
    (FIRST_LABEL..).zip(LAYOUTS)
}

impl Layout {
    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    /// The name by which a user asks for it.
    pub(in crate::password) fn option(&self) -> &'static str {
        if self.known_by == KnownBy::DjangosSalt { "django" } else { self.name }
    }

    pub(in crate::password) fn takes_salt(&self) -> bool {
        matches!(self.salt, Salt::Apart | Salt::ApartInHex)
    }

    /// Whether a text of this spelling lacks its salt.
    pub(in crate::password) fn leaves_salt_apart(&self, spelling: Spelling) -> bool {
        let template = self.templates.get(spelling.style as usize / 2);
        self.takes_salt() && template.is_some_and(|template| !template.contains("<salt>"))
    }

    /// The style is twice the template's place, plus 1 for hex in capitals.
    pub(super) fn write(
        &self,
        inner: &InnerHash,
        digest: &[u8],
        spelling: Spelling,
    ) -> Option<SecretText> {
        let template = self.templates.get(spelling.style as usize / 2)?;
        let in_capitals = spelling.style % 2 == 1;
        let rounds = inner.cost_list().last().copied();
        let has_room_for_salt = match self.salt {
            Salt::InText => inner.salt.is_empty() || fields(template).count() > 1,
            Salt::Apart | Salt::ApartInHex => true,
            Salt::AfterDigest => !inner.salt.is_empty(),
            Salt::BeforeDigest(len) => inner.salt.len() == len,
        };
        let is_ours = inner.is(self.function.scheme)
            && self.function.costs_with(rounds)? == inner.cost_list()
            && inner.digest_len == self.function.digest_len;
        if !is_ours || !has_room_for_salt {
            return None;
        }

        let bytes = Zeroizing::new(match self.salt {
            Salt::AfterDigest => [digest, &inner.salt].concat(),
            Salt::BeforeDigest(_) => [&inner.salt, digest].concat(),
            _ => digest.to_vec(),
        });
        let mut text = join(&[&flip_case(&self.head(template), spelling.case)?]);
        for (field, end) in fields(template) {
            let value = match field {
                "hex" if in_capitals => Zeroizing::new(to_hex(&bytes).to_ascii_uppercase()),
                "hex" => to_hex(&bytes),
                "base64" if !in_capitals => encode::<Base64>(&bytes),
                "salt" => join(&[text_salt(&inner.salt)?]),
                "braced" => {
                    join(&[text_salt(&inner.salt)?.strip_prefix('{')?.strip_suffix('}')?])
                }
                "rounds" => rounds?.to_string().into(),
                _ => return None,
            };
            if !end.is_empty() && value.contains(end) {
                return None;
            }
            text = join(&[&text, &value, end]);
        }
        Some(text)
    }

    /// All that comes before a template's first field.
    fn head(&self, template: &str) -> String {
        [self.start, opening(template)].concat()
    }

    /// The text after the [head](Self::head).
    fn open<'a>(&self, template: &str, text: &'a str) -> Option<&'a str> {
        match self.start.starts_with('{') {
            true => strip_label(strip_label(text, self.start)?, opening(template)),
            false => text.strip_prefix(self.start)?.strip_prefix(opening(template)),
        }
    }

    fn fit(&'static self, label: u32, text: &str) -> Option<Fit> {
        (0..).zip(self.templates).find_map(|(place, template)| {
            let mut rest = self.open(template, text)?;
            let case = case_of(&self.head(template), text);
            let spelling = Spelling { style: 2 * place, label, case };
            let digest = SecretBytes::default();
            let mut fit = Fit { layout: self, spelling, digest, salt: None, rounds: None };
            for (field, end) in fields(template) {
                let value;
                (value, rest) = if end.is_empty() { (rest, "") } else { rest.split_once(end)? };
                fit.take(field, value)?;
            }
            fit.part_salt_from_digest()
        })
    }
}

impl Function {
    fn costs_with(&self, rounds: Option<u32>) -> Option<Vec<u32>> {
        let costs = &self.costs[..self.scheme.cost_names.len()];
        costs.iter().map(|cost| cost.or(rounds)).collect()
    }
}

impl Fit {
    /// The hash, with what is stored apart from a text that lacks it.
    pub(in crate::password) fn into_hash(self, salt: Option<&str>, rounds: Option<u32>) -> Parsed {
        let Layout { name, function, .. } = self.layout;
        let salt = match (self.salt, self.layout.salt, salt) {
            (Some(own), ..) => own,
            (None, Salt::InText, _) => Vec::new(),
            (None, _, None) => return Err(FormatError::NeedsSalt),
            (None, Salt::ApartInHex, Some(salt)) if salt.len() != GITEA_TEXT_SALT_LEN => {
                hex(salt).map_err(|_| FormatError::Damaged { part: "salt" })?.to_vec()
            }
            (None, _, Some(salt)) => salt.into(),
        };
        let costs = function.costs_with(self.rounds.or(rounds)).ok_or(FormatError::NeedsRounds)?;
        let mut hash = ExistingHash::new(name, function.scheme, &costs, &salt, self.digest)?;
        hash.spelling = Some(self.spelling);
        Ok(match self.layout.salt {
            Salt::AfterDigest => hash.with_open_len(function.digest_len + salt.len()),
            _ => hash,
        })
    }

    fn take(&mut self, field: &str, value: &str) -> Option<()> {
        let is_named = self.layout.known_by == KnownBy::Name;
        match field {
            "hex" => {
                self.digest = hex(value).ok()?;
                self.spelling.style += u32::from(value.contains(char::is_uppercase));
            }
            // SHA-256 in hex is as long as SHA-384 in Base64.
            "base64" if is_hex(value) => return None,
            "base64" => self.digest = base64(value).ok()?,
            // More fields follow the salt, as in Magento's hashes.
            "salt" if is_named && (value.contains(':') || value.len() > MAX_NAMED_SALT_LEN) => {
                return None;
            }
            "salt" => self.salt = Some(value.into()),
            "braced" => self.salt = Some(format!("{{{value}}}").into()),
            _ => self.rounds = Some(number(value).ok()?),
        }
        Some(())
    }

    fn part_salt_from_digest(mut self) -> Option<Self> {
        let digest_len = self.layout.function.digest_len;
        let place = match self.layout.salt {
            Salt::AfterDigest => Some(digest_len..self.digest.len()),
            Salt::BeforeDigest(len) => Some(0..len),
            _ => None,
        };
        if let Some(place) = place {
            self.digest.get(place.clone()).filter(|salt| !salt.is_empty())?;
            self.salt = Some(self.digest.drain(place).collect());
        }
        (self.digest.len() == digest_len).then_some(self)
    }

    fn may_be_werkzeugs(&self) -> bool {
        self.layout.known_by == KnownBy::DjangosSalt
            && self.salt.as_ref().is_some_and(|salt| WERKZEUG_SALT_LENS.contains(&salt.len()))
    }
}

fn opening(template: &str) -> &str {
    template.split('<').next().unwrap_or_default()
}

/// Each field's name, and the text that ends it.
fn fields(template: &str) -> impl Iterator<Item = (&str, &str)> {
    template.split('<').filter_map(|part| part.split_once('>'))
}
