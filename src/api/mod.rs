//! One HTTP API, served on the daemon's socket.

mod proposals;
mod reads;
pub mod routes;
pub mod wire;
mod callers;
pub mod client;
mod presence;
pub mod server;
