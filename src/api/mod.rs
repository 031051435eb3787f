//! One HTTP API, served on the daemon's socket.

pub mod wire;
