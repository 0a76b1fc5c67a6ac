//! Hardens an exported table of password hashes, without the passwords.
//!
//! A [`Source`] gives the rows, a [`Change`] says what becomes of each hash or record, and a
//! [`Hardener`] evaluates the PRF: [`Oblivious`] through the service, or your own beside the key.
//! [`convert`] writes the new table, and [`survey`] only counts. Both stream, in memory that does
//! not grow with the rows, and tell of their progress and of each doubtful row in [`Event`]s.
//!
//! ```
//! use oprf_client::password::{KeyId, Query, Record, Step};
//! use oprf_core::KeyRing;
//! use oprf_server::LinearServer;
//! use oprf_tables::{Error, Event, Hardener, Hints, Source, Wrap, convert};
//!
//! struct KeyAtHand(LinearServer);
//!
//! impl Hardener for KeyAtHand {
//!     async fn key_ring(&self) -> Result<KeyRing, Error> {
//!         Ok(KeyRing::new(KeyId::from([1; 8]), Vec::new(), Vec::new()))
//!     }
//!
//!     async fn run<T: Send + 'static>(&self, step: Step<T>) -> Result<T, Error> {
//!         let evaluate = |query: &Query| self.0.evaluate(query.tag(), query.input()).unwrap();
//!         let keys = self.key_ring().await?;
//!         Ok(step.run(&keys, |_, queries| Ok(queries.iter().map(evaluate).collect()))?)
//!     }
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! # let [input, output] = ["users", "hardened"].map(|name| dir.path().join(name));
//! std::fs::write(&input, "ann:$1$kQ3vT8xw$M1zBl7QSvLAu0wa/gx3t5/\nbob:hunter2\n")?;
//! let source = Source::open(&input, Hints::default())?;
//! let key = KeyAtHand(LinearServer::new(&mut rand::rng()));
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
mod error;
mod event;
mod hardener;
mod partial;
mod pipeline;
mod rewrap;
mod source;
pub mod table;
mod tally;
mod wrap;

pub use self::change::{Change, ChangeOptions, Replacement, Verdict};
pub use self::convert::{convert, survey};
pub use self::error::{Error, Obstacle, SourceError};
pub use self::event::{Event, Finding, Place};
pub use self::hardener::{Hardener, Oblivious};
pub use self::rewrap::Rewrap;
pub use self::source::Source;
pub use self::table::Hints;
pub use self::tally::Tally;
pub use self::wrap::{OddLength, Wrap};

/// The longest row, in bytes.
pub const MAX_ROW_LEN: usize = 1 << 20;
/// The most cells in a row, as in a spreadsheet. Without a limit, a row of bare separators would
/// take many times its length in memory.
pub const MAX_CELLS: usize = 1 << 14;
