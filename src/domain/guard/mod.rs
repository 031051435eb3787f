//! The test guard's rules. docs/test-guard.md says what they catch and what they cannot see.
//!
//! [`Calls`] finds what a check runs. [`Edits`] finds what a result changed about the testing, and builds
//! its earlier version. A [`Comparison`] says what to run on that, and what the outcome means.

mod calls;
mod comparison;
mod edits;
mod graft;
mod homes;
mod hunks;
mod makefile;
mod manifest;
mod paths;
mod renames;
mod rust;
mod select;
mod units;
mod verdict;

pub use calls::{Calls, Files};
pub use comparison::{Comparison, Retrial};
pub use edits::{Edits, Survey, Texts, Version};
pub use hunks::group_hunks;
pub use verdict::{Verdict, deserves_rerun};
