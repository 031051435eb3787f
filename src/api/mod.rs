//! One HTTP API, served on the daemon's socket.

mod callers;
pub mod client;
pub mod metrics;
mod presence;
mod proposals;
mod reads;
pub mod routes;
mod schedules;
pub mod server;
pub mod wire;
