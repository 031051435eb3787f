//! What the checks and the test guard found on one exact tree. Facts only: `gates` judges them.

use super::ids::{Oid, StepId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub tree: Oid,
    pub checks: Vec<CheckEvidence>,
    /// Changes to what does the testing, under which the earlier tests no longer pass.
    pub test_changes: Option<TestChanges>,
    pub new_tests: NewTests,
}

/// One check on the tree, compared with the same check on the tree before the change.
///
/// A failure goes by its test's name. Where the census does not explain a failed check, it goes by the check's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckEvidence {
    pub name: String,
    pub command: String,
    /// `None` if it ran out of time or never started.
    pub exit: Option<i32>,
    /// The likely cause, if it could not run at all. Then nothing below means anything.
    pub could_not_run: Option<String>,
    /// `None` where there is no census.
    pub counts: Option<TestCounts>,
    pub new_failures: Vec<String>,
    /// Failed before the change too. On a base, every failure is old.
    pub old_failures: Vec<String>,
    /// Failed, then passed on the one re-run.
    pub flaky: Vec<String>,
    /// The step whose log has the output.
    pub log: Option<StepId>,
    /// The part of a failed run's output that explains it, a few thousand bytes at most.
    pub excerpt: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestChanges {
    /// The files that `may_change_tests` has to cover. Empty when tests were lost with no change to any
    /// of them, as when the code under test exits early: no declaration allows that.
    pub paths: Vec<String>,
    /// Tests that vanished or became skipped.
    pub lost: Vec<String>,
    /// Earlier tests or checks that fail on the new code.
    pub failing: Vec<String>,
    /// The changes to `paths`, with hunks that are the same substitution grouped.
    pub hunks: String,
    /// Output of the earlier tests on the new code.
    pub excerpt: String,
}

/// The tests that a result adds, by how they do on the code before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NewTests {
    pub passed_before: Vec<String>,
    pub failed_before: Vec<String>,
    /// The runner cannot select them, and a full run would cost too much.
    pub not_tried: Vec<String>,
}

impl TestChanges {
    pub fn absorb(&mut self, other: Self) {
        for (ours, theirs) in [
            (&mut self.paths, other.paths),
            (&mut self.lost, other.lost),
            (&mut self.failing, other.failing),
        ] {
            ours.extend(theirs);
            ours.sort();
            ours.dedup();
        }
        self.hunks += &other.hunks;
        self.excerpt += &other.excerpt;
    }
}

impl CheckEvidence {
    pub fn failures(&self) -> impl Iterator<Item = &String> {
        self.new_failures.iter().chain(&self.old_failures)
    }

    /// Whether it fails in a way that could hide new errors among old ones.
    pub fn fails_without_census(&self) -> bool {
        self.failures().any(|failure| *failure == self.name)
    }
}
