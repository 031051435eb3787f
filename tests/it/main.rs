//! The integration tests, in one binary. They need only Rust, git and sh.

mod admission;
mod cli;
mod copies;
mod generated;
mod git;
mod guard;
mod keeper;
mod landing;
mod main_job;
mod repositories;
mod simulation;
mod support;
mod verification;
