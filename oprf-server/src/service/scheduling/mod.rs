//! Who gets the threads and the memory, and in what order.

pub(crate) mod memory;
pub(crate) mod queues;
pub(crate) mod quota;
pub(crate) mod workers;
