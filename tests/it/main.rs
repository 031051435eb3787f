//! The integration tests, in one binary. They need only Rust, git and sh.

mod git;
mod guard;
mod keeper;
mod main_job;
mod simulation;
mod support;
