//! Reports and sweeps as text, data and pictures.

mod csv;
mod json;
mod plot;
mod sage;
mod table;
