//! Who gets the threads and the memory, and in what order.

pub(crate) mod lanes;
pub(crate) mod memory;
pub(crate) mod quota;
pub(crate) mod workers;
