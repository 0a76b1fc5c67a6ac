//! HTTP: connections, who is calling, and the routes.

pub(crate) mod body;
mod caller;
mod connection;
pub(crate) mod listener;
pub(crate) mod refused;
mod routes;
mod ticket;
pub(crate) mod tls;
