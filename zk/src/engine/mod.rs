//! What every proof system here does with its rows: encode them, commit to the columns, answer
//! challenges, and open a few columns. What the rows hold, and the tests on them, are the system's.

mod commitment;
mod conversation;
pub(crate) mod merkle;
mod scheme;

pub(crate) use self::commitment::{Band, Commitment};
pub(crate) use self::conversation::{Receiver, Sender, check_length};
pub(crate) use self::scheme::{Opening, Scheme};
