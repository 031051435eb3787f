//! The integration tests, in one binary. They need only Rust, git and sh.

mod git;
mod keeper;
mod simulation;
