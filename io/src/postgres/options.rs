//! libpq's two ways to write a connection's options: a URL, and `name=value` pairs.
//!
//! The driver's own parser lacks several options, and adds a repeated host or port to a list where
//! libpq replaces it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

/// The last value given for each name. Values are bytes, since a password need not be UTF-8.
#[derive(Default)]
pub(super) struct Options(BTreeMap<String, Vec<u8>>);

impl Options {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut options = Self::default();
        match text.strip_prefix("postgres://").or(text.strip_prefix("postgresql://")) {
            Some(url) => options.read_url(url)?,
            None => options.read_pairs(text)?,
        }
        Some(options)
    }

    /// Gives `name` this value unless it has one.
    pub(super) fn fill(&mut self, name: &str, value: Option<String>) {
        if let Some(value) = value {
            self.0.entry(name.into()).or_insert(value.into());
        }
    }

    /// An empty value stands for the default.
    pub(super) fn take_bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        self.0.remove(name).filter(|value| !value.is_empty())
    }

    pub(super) fn take(&mut self, name: &str) -> Option<String> {
        self.take_bytes(name).map(|value| String::from_utf8_lossy(&value).into())
    }

    pub(super) fn take_list(&mut self, name: &str) -> Vec<String> {
        self.take(name).map_or(Vec::new(), |list| list.split(',').map(String::from).collect())
    }

    /// Those that nobody took, as pairs for the driver.
    pub(super) fn into_pairs(self) -> String {
        let pair = |(name, value): (String, Vec<u8>)| {
            let value = String::from_utf8_lossy(&value).replace('\\', r"\\").replace('\'', r"\'");
            format!("{name}='{value}' ")
        };
        self.0.into_iter().filter(|(_, value)| !value.is_empty()).map(pair).collect()
    }

    fn set(&mut self, name: &str, value: Vec<u8>) -> Option<()> {
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_word && !name.is_empty()).then(|| drop(self.0.insert(name.into(), value)))
    }

    /// `[USER[:PASSWORD]@][HOST[:PORT],…][/DATABASE][?NAME=VALUE&…]`
    fn read_url(&mut self, url: &str) -> Option<()> {
        let (credentials, rest) = match url.split_once('@') {
            Some((before, after)) if !reaches_a_value(before) => (before, after),
            _ => ("", url),
        };
        let (user, password) = split(credentials, ':');
        let (rest, query) = split(rest, '?');
        let (servers, database) = split(rest, '/');
        let servers: Option<Vec<_>> = servers.split(',').map(host_and_port).collect();
        let (hosts, ports): (Vec<_>, Vec<_>) = servers?.into_iter().unzip();
        for (name, value) in [
            ("user", user),
            ("password", password),
            ("host", &hosts.join(",")),
            ("port", &ports.join(",")),
            ("dbname", database),
        ] {
            if !value.is_empty() {
                self.set(name, percent_decode_str(value).collect())?;
            }
        }
        for pair in query.split_terminator('&') {
            let (name, value) = match pair {
                // JDBC's spelling, which libpq takes too.
                "ssl=true" => ("sslmode", "require"),
                _ => pair.split_once('=')?,
            };
            let name = percent_decode_str(name).decode_utf8_lossy();
            self.set(&name, percent_decode_str(value).collect())?;
        }
        Some(())
    }

    fn read_pairs(&mut self, mut text: &str) -> Option<()> {
        while !text.trim().is_empty() {
            let (name, rest) = text.split_once('=')?;
            let (value, rest) = first_value(rest.trim_start())?;
            self.set(name.trim(), value.into())?;
            text = rest;
        }
        Some(())
    }
}

/// Whether this start of a URL has the form `…/…?…=…`, so that an `@` after it is part of an
/// option's value. A password may hold a bare `/` or `?`, so neither alone decides it.
fn reaches_a_value(start: &str) -> bool {
    let (_, path) = split(start, '/');
    let (_, query) = split(path, '?');
    query.contains('=')
}

/// The second part is empty if there is no `separator`.
fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

fn host_and_port(server: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = server.strip_prefix('[') else { return Some(split(server, ':')) };
    match bracketed.split_once(']')? {
        (host, "") => Some((host, "")),
        (host, rest) => Some((host, rest.strip_prefix(':')?)),
    }
}

/// The `value` or `'value'` that `text` starts with, and what follows it.
fn first_value(text: &str) -> Option<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match (characters.next(), quoted.is_some()) {
            (Some('\\'), _) => value.extend(characters.next()),
            (Some('\''), true) => return Some((value, characters.as_str())),
            (None, true) => return None,
            (next, false) if next.is_none_or(char::is_whitespace) => {
                return Some((value, characters.as_str()));
            }
            (next, _) => value.extend(next),
        }
    }
}
