//! Who gets the threads and the memory, and in what order.

mod lots;
pub(crate) mod memory;
pub(crate) mod queues;
pub(crate) mod quota;
pub(crate) mod workers;
