//! Names that must not be mixed up.

use serde::{Deserialize, Serialize};
use std::{fmt, ops::Deref, sync::Arc};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(transparent)]
        #[schemars(inline, description = "")]
        pub struct $name(Arc<str>);

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl From<String> for $name {
            fn from(name: String) -> Self {
                Self(name.into())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

name!(
    /// Such as `fix-login-3f2a`: safe in a path, a URL and a ref.
    GoalId
);
name!(
    /// Chosen by the Lead and unique in its goal: safe in a path, a URL and a ref.
    PartId
);
name!(
    /// Unique in its goal and the same after a restart, which is how a step is found again.
    StepId
);
name!(
    /// The full name of a git commit, tree or blob.
    Oid
);

impl Oid {
    pub fn short(&self) -> &str {
        self.get(..7).unwrap_or(self)
    }
}

/// A commit together with its tree, since evidence belongs to trees and history to commits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub commit: Oid,
    pub tree: Oid,
}

impl Revision {
    /// Whether it has no files, under either of git's hashes.
    pub fn is_empty(&self) -> bool {
        [
            "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
            "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
        ]
        .contains(&&*self.tree)
    }
}
