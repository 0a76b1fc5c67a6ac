//! Hardens a table of password hashes, moves it to a new key, or gives its hashes back, all without
//! the passwords.
//!
//! A [`Source`] gives the rows, a [`Change`] says what becomes of each hash or record, and a
//! [`Hardener`] reaches the key: [`Oblivious`] through the service, or your own beside it.
//! [`convert`] writes the new table, and [`survey`] only counts. Both stream, in memory that does
//! not grow with the rows, and tell of their progress and of each doubtful row in [`Event`]s.
//! With the feature `database`, the module of that name does the same to a table where it lives.
//!
//! ```
//! use oprf_client::password::{Record, Step};
//! use oprf_core::{KeyRing, ServerKey, Tenant};
//! use oprf_tables::{Error, Event, Hardener, Hints, Source, Wrap, convert};
//!
//! struct KeyAtHand(ServerKey, Tenant);
//!
//! impl Hardener for KeyAtHand {
//!     async fn key_ring(&self) -> Result<KeyRing, Error> {
//!         Ok(KeyRing::new(self.0.id(&self.1), Vec::new(), Vec::new()))
//!     }
//!
//!     async fn run<T: Send + 'static>(&self, step: Step<T>) -> Result<T, Error> {
//!         Ok(step.run_under(&self.0, &self.1, &mut rand::rng())?)
//!     }
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! # let [input, output] = ["users", "hardened"].map(|name| dir.path().join(name));
//! std::fs::write(&input, "ann:$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/\nbob:hunter2\n")?;
//! let source = Source::open(&input, Hints::default())?;
//! let key = KeyAtHand(ServerKey::new(&mut rand::rng()), "shop".parse()?);
//! let mut lines = Vec::new();
//! let tally = convert(&source, &mut Wrap::default(), key, &output, &mut |event| {
//!     if let Event::Found(place, _) = event {
//!         lines.push(place.line);
//!     }
//! })
//! .await?;
//!
//! // A row that cannot be wrapped is copied as it is, so always check the tally.
//! assert!(!tally.is_clean());
//! assert_eq!(lines, [2]);
//! let table = std::fs::read_to_string(&output)?;
//! let record = table.strip_prefix("ann:").and_then(|rest| rest.strip_suffix("\nbob:hunter2\n"));
//! record.unwrap().parse::<Record>()?;
//! # Ok(())
//! # }
//! ```

mod change;
mod convert;
#[cfg(feature = "database")]
pub mod database;
mod error;
mod event;
mod hardener;
mod partial;
mod pipeline;
mod rewrap;
mod source;
pub mod table;
mod tally;
mod unwrap;
mod wrap;

pub use self::change::{Change, ChangeOptions, Made, Replacement, Verdict};
pub use self::convert::{convert, survey};
pub use self::error::{DatabaseError, Error, FileKind, Obstacle, SourceError};
pub use self::event::{Event, Finding, Place};
pub use self::hardener::{Hardener, Oblivious};
pub use self::rewrap::Rewrap;
pub use self::source::Source;
pub use self::table::{Hints, Named};
pub use self::tally::Tally;
pub use self::unwrap::Unwrap;
pub use self::wrap::Wrap;

/// The longest row, in bytes.
pub const MAX_ROW_LEN: usize = 1 << 20;
/// The most cells in a row, as in a spreadsheet. Without a limit, a row of bare separators would
/// take many times its length in memory.
pub const MAX_CELLS: usize = 1 << 14;
