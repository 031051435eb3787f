//! A request that is turned down, as opposed to a fault.

use serde::{Deserialize, Serialize};

/// Travels inside `anyhow::Error` up to the API, and ends a command with status 2.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    pub reason: String,
    /// What the user can do about it.
    pub fix: String,
}

impl Refusal {
    pub fn new(reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { reason: reason.into(), fix: fix.into() }
    }
}
