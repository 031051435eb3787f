//! The real agent apps against a scripted model, with no network but loopback.
//!
//! Run with `cargo test --features live --test live`. It needs Linux, npm, `unshare` and `ip`,
//! bubblewrap, Landlock, `gh` and zsh.
//! The apps need Node 24, which micromamba installs if it is missing.

#[macro_use]
mod rig;

mod apps;
mod fence;
mod github;
mod guard;
mod model;
mod setup;
