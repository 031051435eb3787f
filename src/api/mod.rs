//! One HTTP API, served on the daemon's socket.

mod reads;
pub mod routes;
pub mod wire;
