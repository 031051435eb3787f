//! A run on a mixed tree, and which tests it is for.

use crate::domain::{
    census::{Outcome, Run, Test},
    evidence::NewTests,
    guard::Verdict,
    settings::Check,
};
use std::collections::HashSet;

/// A run of a check, or of some of its tests, on a tree that mixes the old and the new.
#[derive(Debug)]
pub struct Retrial<'a> {
    /// `None` where the runner cannot select them.
    pub narrowed: Option<Check>,
    pub tests: Vec<(&'a String, &'a Test)>,
}

impl<'a> Retrial<'a> {
    /// Whether the runner took the selection in another sense, so that only a full run can tell.
    pub fn selected_badly(&self, verdict: &Verdict) -> bool {
        let ran_quietly = verdict.failures.is_empty() || verdict.run.absent;
        let ran_nothing = verdict.census().is_some_and(|census| census.ran() == 0);
        self.narrowed.is_some()
            && (ran_nothing || (ran_quietly && self.missing(verdict).next().is_some()))
    }

    /// Its tests that `verdict` did not run, in their own place or another.
    pub(super) fn missing(&self, verdict: &Verdict) -> impl Iterator<Item = &'a String> {
        let census = verdict.census();
        let tests = census.into_iter().flat_map(|census| census.tests.values());
        let ran: HashSet<_> = tests.filter(|test| test.ran()).map(Test::stem).collect();
        let has_names = census.is_none_or(|census| census.unnamed == 0);
        let is_missing =
            move |test: &Test| has_names && !test.is_suite() && !ran.contains(&test.stem());
        self.tests.iter().filter(move |(_, test)| is_missing(test)).map(|(name, _)| *name)
    }

    /// Files its tests under how they did on the old code. One that does not even compile there has failed.
    pub fn sort_into(&self, on_old_code: Option<&Run>, new_tests: &mut NewTests) {
        for (name, _) in &self.tests {
            let run = on_old_code.filter(|run| run.could_not_run.is_none());
            let list = match run.map(|run| run.census.as_ref()?.outcome(name)) {
                None => &mut new_tests.not_tried,
                Some(Some(Outcome::Passed)) => &mut new_tests.passed_before,
                _ => &mut new_tests.failed_before,
            };
            list.push((*name).clone());
        }
    }
}
