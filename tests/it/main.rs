//! The integration tests, in one binary. They need only Rust, git and sh.

mod admission;
mod cards;
mod cli;
mod copies;
mod crashes;
mod generated;
mod git;
mod guard;
mod keeper;
mod landing;
mod main_job;
mod properties;
mod repositories;
mod simulation;
mod state;
mod steering;
mod supervision;
mod support;
mod verification;
mod web;
