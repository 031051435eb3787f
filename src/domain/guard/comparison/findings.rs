//! The tests that a result lost, the earlier ones that it fails, and the files to blame.

use super::{Comparison, Retrial};
use crate::domain::{
    census::{Census, Outcome, Runner, Test},
    evidence::TestChanges,
    guard::{
        Verdict,
        edits::{Edit, Reach},
        paths, renames,
    },
    text,
};
use std::collections::{BTreeSet, HashSet};

impl Comparison<'_> {
    /// What the guard holds against the result, given how the earlier testing did. The hunks are left out.
    pub fn test_changes(
        &self,
        earlier: Option<(&Retrial, &Verdict)>,
        placed: &BTreeSet<usize>,
    ) -> Option<TestChanges> {
        let before = self.guarded()?;
        let mut lost = self.lost(before, earlier.is_some());
        let mut failing = Vec::new();
        if let Some((retrial, earlier)) = earlier {
            failing = self.failing(before, retrial, earlier);
            lost.extend(self.revealed_and_lost(before, earlier));
        }
        let lost_files = self.lost_scripts(placed);
        if lost.is_empty() && failing.is_empty() && lost_files.is_empty() {
            return None;
        }

        let censuses = [before.census(), earlier.and_then(|(_, earlier)| earlier.census())];
        let find =
            |name: &String| censuses.iter().flatten().find_map(|census| census.tests.get(name));
        let mut blamed = self.edits_holding(lost.iter().chain(&failing).filter_map(find));
        blamed.retain(|at| !self.edits.0[*at].only_adds());
        if !failing.iter().all(|name| find(name).is_some_and(|test| self.is_in_an_edit(test))) {
            blamed.extend(self.indices(|edit| edit.reach == Reach::Suite));
        }
        blamed.extend(self.reaching_all(placed));
        if blamed.is_empty() && !failing.is_empty() {
            blamed.extend(self.indices(|_| true));
        }
        let shown = earlier.filter(|_| !failing.is_empty());
        Some(TestChanges {
            paths: blamed.into_iter().map(|at| self.edits.0[at].change.path.clone()).collect(),
            lost: lost.into_iter().chain(lost_files).collect(),
            failing,
            hunks: String::new(),
            excerpt: shown.map(|(_, earlier)| earlier.run.excerpt.clone()).unwrap_or_default(),
        })
    }

    fn lost(&self, before: &Verdict, was_retried: bool) -> BTreeSet<String> {
        let nothing = Census::default();
        let (was, is) =
            (before.census().unwrap_or(&nothing), self.after.census().unwrap_or(&nothing));
        let suites: HashSet<_> =
            is.tests.values().filter(|test| test.ran()).map(|test| &test.suite).collect();
        let cases = |census: &Census| {
            census.tests.values().filter(|test| test.ran() && !test.is_suite()).count()
        };
        // A script may put what it measured into a test's title.
        let titles_may_drift = cases(is) >= cases(was) && self.edits.0.iter().all(Edit::only_adds);
        // A runner may stop at a failure, and this one needs repair in any case.
        let stopped_short =
            self.after.run.exit != Some(0) && !self.evidence().new_failures.is_empty();
        let is_lost = |(name, test): &(&String, &Test)| match is.outcome(self.new_name(name)) {
            Some(outcome) => outcome == Outcome::Skipped,
            None if stopped_short => false,
            None if test.is_suite() && test.outcome == Outcome::Failed => {
                !(was_retried || test.runner == Runner::Tap || suites.contains(&test.suite))
            }
            None if test.runner == Runner::Tap => !titles_may_drift,
            None => is.unnamed == 0,
        };
        let mut lost: BTreeSet<_> =
            self.old_tests().filter(is_lost).map(|(name, _)| name.clone()).collect();
        let fewer = was.ran().saturating_sub(is.ran());
        if was.unnamed + is.unnamed > 0 && fewer > 0 && !stopped_short {
            lost.insert(format!("{} of {}", text::count(fewer, "test"), self.check.name));
        }
        lost
    }

    /// Tests that the tree before could not name, which the earlier testing has and the result has not.
    fn revealed_and_lost(&self, before: &Verdict, earlier: &Verdict) -> Vec<String> {
        let (Some(old), new) = (earlier.census(), self.after.census()) else { return Vec::new() };
        let renamed = new.map(|new| renames::between(old, new, self.edits)).unwrap_or_default();
        let runs_now = |name| {
            let test = new.and_then(|new| new.tests.get(renamed.get(name).unwrap_or(name)));
            test.is_some_and(Test::ran)
        };
        let lost = old.tests.iter().filter(|(name, test)| {
            test.ran() && !test.is_suite() && before.hides(test) && !runs_now(name)
        });
        lost.map(|(name, _)| name.clone()).collect()
    }

    /// With no census, a deleted test script is the only sign of a lost test.
    fn lost_scripts(&self, placed: &BTreeSet<usize>) -> Vec<String> {
        let added = || {
            self.edits.0.iter().map(|edit| &edit.change).filter(|change| change.before.is_none())
        };
        let names: HashSet<_> = added().map(|change| paths::name(&change.path)).collect();
        let contents: HashSet<_> =
            added().flat_map(|change| &change.after).map(|entry| &entry.oid).collect();
        let changes = self.reaching_all(placed).map(|at| &self.edits.0[at].change);
        let gone = changes.filter(|change| {
            self.after.census().is_none()
                && change.after.is_none()
                && paths::holds_tests(&change.path)
                && change.path.ends_with("sh")
                && !names.contains(paths::name(&change.path))
                && !change.before.iter().any(|entry| contents.contains(&entry.oid))
        });
        gone.map(|change| change.path.clone()).collect()
    }

    /// What fails or goes missing under the earlier testing, and does not fail under the new.
    fn failing(&self, before: &Verdict, retrial: &Retrial, earlier: &Verdict) -> Vec<String> {
        let nothing = Census::default();
        let old = earlier.census().unwrap_or(&nothing);
        let renamed = renames::between(old, self.after.census().unwrap_or(&nothing), self.edits);
        let stems: HashSet<_> = self.old_tests().map(|(_, test)| test.stem()).collect();
        let counts = |name: &&String| match old.tests.get(*name) {
            _ if self.after.failures.contains(renamed.get(*name).unwrap_or(name)) => false,
            _ if retrial.narrowed.is_none() => true,
            // A selection can miss a coverage threshold, or override a filter and run more.
            None => old.cut_short || old.ran() == 0 || earlier.run.exit.is_none(),
            Some(test) => test.is_suite() || before.hides(test) || stems.contains(&test.stem()),
        };
        let mut failing: Vec<_> = earlier.failures.iter().filter(counts).cloned().collect();
        if earlier.failures.is_empty() {
            let ran_after = |name: &&String| {
                let test = self.after.census().and_then(|new| new.tests.get(self.new_name(name)));
                test.is_some_and(Test::ran)
            };
            failing.extend(retrial.missing(earlier).filter(ran_after).cloned());
        }
        failing
    }

    fn indices(&self, wanted: impl Fn(&Edit) -> bool) -> impl Iterator<Item = usize> {
        self.edits.0.iter().enumerate().filter(move |(_, edit)| wanted(edit)).map(|(at, _)| at)
    }
}
