//! The integration tests, in one binary. They need only Rust, git and sh.

mod access;
mod admission;
mod auto_mode;
mod cards;
mod cli;
mod copies;
mod crashes;
mod definitions;
mod delivery;
mod generated;
mod git;
mod guard;
mod keeper;
mod landing;
mod main_job;
mod metrics;
mod properties;
mod repositories;
mod simulation;
mod state;
mod steering;
mod supervision;
mod support;
mod usage;
mod verification;
mod web;
