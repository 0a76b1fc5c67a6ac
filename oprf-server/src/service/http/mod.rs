//! HTTP: connections, who is calling, and the routes.

pub(crate) mod body;
mod caller;
pub(crate) mod connection;
pub(crate) mod listener;
pub(crate) mod refused;
mod routes;
pub(crate) mod serving;
mod ticket;
pub(crate) mod tls;
