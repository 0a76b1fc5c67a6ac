//! Named parameters and the values that each may take.

use std::fmt;

use crate::error::Error;

/// The name, explanation and range of one parameter.
#[derive(Debug)]
pub(crate) struct ParameterSpec {
    pub(crate) name: &'static str,
    pub(crate) help: &'static str,
    pub(crate) domain: ValueDomain,
}

/// The values that a parameter may take, ends included. The limits keep every model finite and
/// every search short.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ValueDomain {
    Whole(u64, u64),
    PowerOfTwo(u64, u64),
    Real(f64, f64),
}

impl ValueDomain {
    pub(crate) fn check(self, name: &str, value: f64) -> Result<f64, Error> {
        let whole = |min, max| value.fract() == 0.0 && (min as f64..=max as f64).contains(&value);
        let valid = match self {
            Self::Whole(min, max) => whole(min, max),
            Self::PowerOfTwo(min, max) => whole(min, max) && (value as u64).is_power_of_two(),
            Self::Real(min, max) => (min..=max).contains(&value),
        };
        match valid {
            true => Ok(value),
            false if value.is_nan() => Err(Error::invalid(name, "not a number", self)),
            false => Err(Error::invalid(name, Number(value), self)),
        }
    }

    /// Reads a decimal number, or a power of two such as `2^-62`.
    pub(crate) fn parse(self, name: &str, text: &str) -> Result<f64, Error> {
        let text = text.trim();
        let value = match text.strip_prefix("2^") {
            Some(exponent) => exponent.parse().map(f64::exp2),
            None => text.parse(),
        };
        self.check(name, value.map_err(|_| Error::invalid(name, format!("{text:?}"), self))?)
    }
}

impl fmt::Display for ValueDomain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Whole(min, max) => write!(f, "a whole number from {min} to {max}"),
            Self::PowerOfTwo(min, max) => write!(f, "a power of two from {min} to {max}"),
            Self::Real(min, max) => write!(f, "a number from {} to {}", Number(min), Number(max)),
        }
    }
}

/// Prints a value so that TOML, JSON and CSV read it back exactly, whole numbers without a point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Number(pub(crate) f64);

impl Number {
    fn whole(self) -> Option<i64> {
        (self.0.fract() == 0.0 && self.0.abs() < 1e18).then_some(self.0 as i64)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.whole() {
            Some(whole) => write!(f, "{whole}"),
            None => write!(f, "{:?}", self.0),
        }
    }
}

impl serde::Serialize for Number {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.whole() {
            Some(whole) => serializer.serialize_i64(whole),
            None => serializer.serialize_f64(self.0),
        }
    }
}

/// Declares a struct of parameters together with their [`ParameterSpec`]s, each as
/// `name: domain => default`. Its doc comment is also its explanation in a printed parameter file.
///
/// Every parameter is an `f64`, as the models are. Its domain says whether it must be whole.
macro_rules! parameters {
    ($(#[$meta:meta])* struct $type:ident { $(#[doc = $help:literal] $name:ident: $domain:expr => $default:expr,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct $type { $(#[doc = $help] pub(crate) $name: f64,)* }

        impl Default for $type {
            fn default() -> Self {
                Self { $($name: $default as f64,)* }
            }
        }

        impl $type {
            pub(crate) const SPECS: &[$crate::parameter_spec::ParameterSpec] = &[$(
                $crate::parameter_spec::ParameterSpec {
                    name: stringify!($name),
                    help: $help.trim_ascii(),
                    domain: $domain,
                },
            )*];

            /// In the order of `SPECS`.
            pub(crate) fn values(&self) -> Vec<f64> {
                vec![$(self.$name),*]
            }

            /// In the order of `SPECS`.
            pub(crate) fn from_values(values: &[f64]) -> Self {
                let &[$($name),*] = values else { panic!("a set has a value for each spec") };
                Self { $($name),* }
            }
        }
    };
}
pub(crate) use parameters;
