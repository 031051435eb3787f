//! What the user asks for when starting a goal.

use super::{environment::Environment, settings::Deliver};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewGoal {
    pub text: String,
    pub constraints: Vec<String>,
    /// Absolute, and anywhere in the folder.
    pub directory: PathBuf,
    pub environment: Environment,
    pub flags: Flags,
    /// Start from the checkout's uncommitted edits, without touching them.
    pub with_edits: bool,
}

/// The last layer of configuration.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    pub agent: Option<String>,
    /// Replace the configured checks.
    pub checks: Vec<String>,
    pub deliver: Option<Deliver>,
}
