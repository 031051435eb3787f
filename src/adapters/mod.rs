//! The outside world: agent apps, git, processes, files and the database.

pub mod config;
pub mod home;
