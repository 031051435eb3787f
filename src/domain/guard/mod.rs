//! The test guard's rules. docs/test-guard.md says what they catch and what they cannot see.

mod calls;
mod makefile;
pub mod paths;
mod verdict;

pub use calls::{Calls, Files};
pub use verdict::{Verdict, deserves_rerun};
