//! The outside world: agent apps, git, processes, files and the database.

pub mod apps;
pub mod config;
pub mod home;
pub mod keeper;
pub mod system;
