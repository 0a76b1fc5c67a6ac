//! HTTP: connections, who is calling, and the routes.

pub(crate) mod body;
pub(crate) mod caller;
mod connection;
pub(crate) mod listener;
pub(crate) mod refused;
mod routes;
pub(crate) mod tls;
