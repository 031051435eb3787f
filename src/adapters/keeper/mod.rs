//! Every step runs under a keeper: this program again, in a process that outlives the daemon.
//!
//! [`Steps`] is the daemon's side and [`main`] the keeper's. They share only the step's folder.

mod child;
mod folder;
mod limits;
mod lines;
mod log;
mod run;
mod signals;
mod steps;
mod watch;

pub use run::main;
pub use steps::Steps;

/// The first argument that makes this program a keeper.
pub const COMMAND: &str = "keeper";
