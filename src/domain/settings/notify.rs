//! How the user is told of what happens while they are not watching.

use super::Flaw;
use serde::Deserialize;
use std::fmt;

/// Only in the user's own file.
// The webhook's address is as good as a password, so this cannot be serialised and does not show it.
#[derive(Clone, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    /// By `notify-send`, or `osascript` on macOS.
    pub desktop: bool,
    /// An ntfy topic, a Slack incoming webhook, or a receiver of your own.
    pub webhook: Option<String>,
    /// Run by `sh -c`.
    pub command: Option<String>,
}

impl Default for Notify {
    fn default() -> Self {
        Self { desktop: true, webhook: None, command: None }
    }
}

impl Notify {
    pub(super) fn check(&self) -> Result<(), Flaw> {
        let is_address = |url: &str| {
            let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
            rest.is_some_and(|rest| !rest.is_empty())
                && !url.contains(|c: char| c.is_whitespace() || c.is_control())
        };
        match self.webhook.as_deref().is_none_or(is_address) {
            true => Ok(()),
            false => Err(Flaw::new(
                &["notify", "webhook"],
                "`webhook` is not a web address",
                "Give one that starts with https:// or http://, and has no spaces.",
            )),
        }
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Notify").field("desktop", &self.desktop).finish_non_exhaustive()
    }
}
