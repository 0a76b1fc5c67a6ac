//! Rates, as operators write them.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Error;

const LONGEST_PERIOD: Duration = Duration::from_secs(366 * 24 * 3600);

/// At most so many inputs in any window of one period. Written `30/h`, `5/min` or `100/12h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    count: u32,
    period: Duration,
}

impl Rate {
    /// Past this, a client that has no limit is reported.
    pub(super) const HEAVY: Self = Self::hourly(10_000);

    /// At most `count` inputs in any window of length `period`.
    ///
    /// # Errors
    ///
    /// If `count` is zero, or `period` is not between a second and a year.
    pub fn new(count: u32, period: Duration) -> Result<Self, Error> {
        if count == 0 || !(Duration::from_secs(1)..=LONGEST_PERIOD).contains(&period) {
            return Err(Error::invalid(
                "a rate allows at least 1 input, in a period between a second and a year",
            ));
        }
        Ok(Self { count, period })
    }

    pub(super) const fn hourly(count: u32) -> Self {
        Self { count, period: Duration::from_secs(3600) }
    }

    pub(super) fn count(self) -> i64 {
        self.count.into()
    }

    pub(super) fn period_ms(self) -> i64 {
        self.period.as_millis() as i64
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let unreadable = || Error::invalid("write a rate as COUNT/PERIOD, such as 30/h or 5/10min");
        let (count, period) = text.split_once('/').ok_or_else(unreadable)?;
        let period = period.trim();
        let one = if period.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "1" };
        let period = humantime::parse_duration(&format!("{one}{period}"));
        Self::new(
            count.trim().parse().map_err(|_| unreadable())?,
            period.map_err(|_| unreadable())?,
        )
    }
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.period.as_secs_f64() {
            1.0 => write!(f, "{}/s", self.count),
            60.0 => write!(f, "{}/min", self.count),
            3600.0 => write!(f, "{}/h", self.count),
            _ => write!(f, "{}/{}", self.count, humantime::format_duration(self.period)),
        }
    }
}

impl Serialize for Rate {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_read_as_people_write_them() {
        for (text, count, seconds) in [
            ("30/h", 30, 3600),
            ("30 / hour", 30, 3600),
            ("5/m", 5, 60),
            ("5/10min", 5, 600),
            ("1/s", 1, 1),
            ("100/d", 100, 86_400),
        ] {
            let rate: Rate = text.parse().unwrap();
            assert_eq!((rate.count, rate.period.as_secs()), (count, seconds), "{text}");
            assert_eq!(rate.to_string().parse::<Rate>().unwrap(), rate);
        }
        for text in ["", "30", "30/", "/h", "0/h", "-1/h", "1.5/h", "3/0s", "3/9y", "9999999999/h"]
        {
            assert!(text.parse::<Rate>().is_err(), "{text}");
        }
    }
}
