//! Parameter files: flat TOML or JSON.

use std::fmt;

use serde::de::{Deserializer, Error as _, MapAccess, Visitor};
use serde_json::Value;

use super::ParameterSet;
use crate::error::{Error, excerpt};
use crate::parameter_spec::{Number, ValueDomain};
use crate::preset::Preset;

/// The most bytes that a parameter file may have.
pub const MAX_FILE_LEN: usize = 64 * 1024;

const VERSION: u64 = 1;
const VERSION_KEY: &str = "format_version";
const PRESET_KEY: &str = "set";
/// Whole sets that users have saved lack the parameters that start so.
const OPTIONAL_PREFIX: &str = "verifiable_";

impl ParameterSet {
    /// Reads a parameter file, in TOML or JSON, as UTF-8 or as UTF-16 with a byte order mark.
    ///
    /// With a `base`, the file overrides any of that preset's values. Without one, it must hold
    /// every parameter of the preset that its key `set` names, or else of [`Preset::Tfhe`], but for
    /// those of verifiable evaluation.
    ///
    /// # Errors
    /// If the file is malformed or longer than [`MAX_FILE_LEN`], or a parameter is unknown,
    /// repeated, missing or out of range.
    pub fn from_file_contents(contents: &[u8], base: Option<Preset>) -> Result<Self, Error> {
        let mut entries = entries(&decode(contents)?)?;
        let mut take = |key| {
            let index = entries.iter().position(|(name, _)| name == key)?;
            Some(entries.remove(index).1)
        };
        if let Some(version) = take(VERSION_KEY) {
            check_version(&version)?;
        }
        let in_file = take(PRESET_KEY);
        let of_paper = |name: &str| Preset::PaperOprf.specs().iter().any(|spec| spec.name == name);
        if base.is_none()
            && in_file.is_none()
            && let Some((name, _)) = entries.iter().find(|(name, _)| of_paper(name))
        {
            return Err(Error::UnnamedPaperSet(name.clone()));
        }
        let mut set = Self::new(choose_preset(in_file, base)?);

        for (name, value) in &entries {
            if value.is_object() {
                return Err(Error::file(format!(
                    "{:?} is a table, but parameters are numbers under top-level keys",
                    excerpt(name)
                )));
            }
            let (_, spec) = set.spec(name, &[])?;
            set.set(name, number(name, value, spec.domain)?)?;
        }

        let settled = |name: &&str| {
            name.starts_with(OPTIONAL_PREFIX) || entries.iter().any(|(key, _)| key == name)
        };
        let names: Vec<_> = set.entries().map(|(f, _)| f.name).filter(|n| !settled(n)).collect();
        if base.is_none() && !names.is_empty() {
            return Err(Error::MissingParameters { names, preset: set.preset });
        }
        Ok(set)
    }

    /// The set as a TOML file to edit, with each parameter explained.
    pub fn to_toml(&self) -> String {
        let mut text = format!(
            "# Edit, then run: dmoprf estimate --params FILE\n\
             {VERSION_KEY} = {VERSION}\n{PRESET_KEY} = \"{}\"\n",
            self.preset
        );
        for (spec, value) in self.entries() {
            text += &format!("\n# {}\n{} = {}\n", spec.help, spec.name, Number(value));
        }
        text
    }

    /// The set as a JSON file to edit.
    pub fn to_json(&self) -> String {
        let mut text =
            format!("{{\n  \"{VERSION_KEY}\": {VERSION},\n  \"{PRESET_KEY}\": \"{}\"", self.preset);
        for (spec, value) in self.entries() {
            text += &format!(",\n  \"{}\": {}", spec.name, Number(value));
        }
        text + "\n}\n"
    }
}

fn check_version(value: &Value) -> Result<(), Error> {
    let version = number(VERSION_KEY, value, ValueDomain::Whole(1, u32::MAX.into()))?;
    if version > VERSION as f64 {
        return Err(Error::file(format!(
            "`{VERSION_KEY}` is {version}: the file comes from a newer release, so upgrade to read it"
        )));
    }
    Ok(())
}

fn choose_preset(in_file: Option<Value>, base: Option<Preset>) -> Result<Preset, Error> {
    let Some(value) = in_file else { return Ok(base.unwrap_or(Preset::Tfhe)) };
    let name = value.as_str().ok_or_else(|| Error::invalid(PRESET_KEY, &value, "a set's name"))?;
    match (name.parse()?, base) {
        (preset, Some(base)) if preset != base => {
            Err(Error::invalid(PRESET_KEY, preset, format!("{base}, the set that was asked for")))
        }
        (preset, _) => Ok(preset),
    }
}

fn number(name: &str, value: &Value, domain: ValueDomain) -> Result<f64, Error> {
    match (value.as_f64(), value) {
        (Some(number), _) => domain.check(name, number),
        (_, Value::String(text)) => domain.parse(name, text),
        // TOML's nan and inf arrive as null.
        (_, Value::Null) => Err(Error::invalid(name, "not a number", domain)),
        _ => Err(Error::invalid(name, value, domain)),
    }
}

/// The file as plain text. Bytes in other encodings only make sense in comments.
fn decode(contents: &[u8]) -> Result<String, Error> {
    if contents.len() > MAX_FILE_LEN {
        return Err(Error::file(format!("a parameter file has at most {MAX_FILE_LEN} bytes")));
    }
    let (text, ..) = encoding_rs::UTF_8.decode(contents);
    if text.contains('\0') {
        return Err(Error::file("this is not text; save it as TOML or JSON in UTF-8"));
    }
    let text = text.replace("\r\n", "\n").replace('\u{a0}', " ");
    // JSON comments and the fences of a pasted block are blanked, so that lines keep their numbers.
    let ignored = |line: &str| ["//", "```"].iter().any(|mark| line.trim_start().starts_with(mark));
    let lines = text.split(['\n', '\r']).map(|line| if ignored(line) { "" } else { line });
    Ok(lines.collect::<Vec<_>>().join("\n"))
}

fn entries(text: &str) -> Result<Vec<(String, Value)>, Error> {
    let entries = if text.trim_start().starts_with('{') {
        let mut json = serde_json::Deserializer::from_str(text);
        let entries = json.deserialize_map(TopLevelKeys).and_then(|all| json.end().map(|()| all));
        entries.map_err(|error| syntax_error("JSON", text, error.line(), &error.to_string()))?
    } else {
        let entries =
            toml::Deserializer::parse(text).and_then(|all| all.deserialize_map(TopLevelKeys));
        entries.map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map_or(0, |before| before.matches('\n').count() + 1);
            syntax_error("TOML", text, line, error.message())
        })?
    };
    if entries.is_empty() {
        return Err(Error::EmptyFile);
    }
    Ok(entries)
}

/// Quotes the line, so that the message names the parameter.
fn syntax_error(format: &str, text: &str, line: usize, message: &str) -> Error {
    Error::file(match line.checked_sub(1).and_then(|index| text.lines().nth(index)) {
        Some(quote) => {
            format!("invalid {format} on line {line}, {:?}: {message}", excerpt(quote.trim()))
        }
        None => format!("invalid {format}: {message}"),
    })
}

/// Collects the top-level keys. A JSON map would silently keep the last of a repeated key.
struct TopLevelKeys;

impl<'de> Visitor<'de> for TopLevelKeys {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("parameters as keys and values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries: Self::Value = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let blame = |fault: &dyn fmt::Display| {
                A::Error::custom(format_args!("{:?}: {fault}", excerpt(&key)))
            };
            if entries.iter().any(|(earlier, _)| *earlier == key) {
                return Err(blame(&"duplicate key"));
            }
            let value = map.next_value().map_err(|error| blame(&error))?;
            entries.push((key, value));
        }
        Ok(entries)
    }
}
