//! The real agent apps against a scripted model, with no network but loopback.
//!
//! Run with `cargo test --features live --test live`. It needs Linux, npm, `unshare` and `ip`.

#[macro_use]
mod rig;

mod apps;
mod model;
