//! Whose failure it is: new, old, flaky, or a check that could not run.

use crate::domain::{
    census::{Census, Outcome, Run, Test},
    evidence::CheckEvidence,
    settings::Check,
};
use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

/// A check on one tree, after its re-run if it had one.
#[derive(Clone, Debug)]
pub struct Verdict {
    /// The run that speaks for the tree.
    pub run: Arc<Run>,
    pub failures: BTreeSet<String>,
    pub flaky: BTreeSet<String>,
}

/// Whether a failure could be chance. A run that used up its time is too dear to repeat.
pub fn deserves_rerun(run: &Run) -> bool {
    !run.passed() && run.exit.is_some() && run.could_not_run.is_none() && !run.absent
}

impl Verdict {
    pub fn of(check: &Check, first: Arc<Run>, second: Option<Arc<Run>>) -> Self {
        let mut failures = first.failures(&check.name);
        let Some(second) = second.filter(|second| second.could_not_run.is_none()) else {
            return Self { run: first, failures, flaky: BTreeSet::new() };
        };
        failures.extend(second.failures(&check.name));
        // To vanish or be skipped in the other run is not to pass.
        let passed_in = |run: &Run, name: &String| match *name == check.name {
            true => !run.fails_unexplained(),
            false => match run.census.as_ref().and_then(|census| census.outcome(name)) {
                Some(outcome) => outcome == Outcome::Passed,
                None => {
                    let test = first.census.as_ref().and_then(|census| census.tests.get(name));
                    run.passed() && test.is_some_and(Test::is_suite)
                }
            },
        };
        let (flaky, failures) = failures
            .into_iter()
            .partition(|name| passed_in(&first, name) || passed_in(&second, name));
        let second_tells_more =
            !second.fails_unexplained() && second.tests_ran() >= first.tests_ran();
        let run = if second_tells_more || first.fails_unexplained() { second } else { first };
        Self { run, failures, flaky }
    }

    pub fn census(&self) -> Option<&Census> {
        self.run.census.as_ref()
    }

    pub(super) fn names(&self, test: &str) -> bool {
        self.census().is_some_and(|census| census.tests.contains_key(test))
    }

    /// Whether the check ran here and found what it names.
    pub fn exists(&self) -> bool {
        self.run.could_not_run.is_none() && !self.run.absent
    }

    /// Whether `test` may have been on this tree and gone unnamed, since it did not compile or load.
    pub fn hides(&self, test: &Test) -> bool {
        let nothing_named = self.run.fails_unexplained() && self.run.tests_ran() == 0;
        self.exists() && (nothing_named || self.census().is_some_and(|census| census.hides(test)))
    }

    /// On a base, where every failure is old.
    pub fn on_base(&self, check: &Check) -> CheckEvidence {
        self.evidence(check, |_| true)
    }

    /// For a part's own check, which must pass outright. `before` is there if it was worth running.
    pub fn outright(&self, check: &Check, before: Option<&Self>) -> CheckEvidence {
        let mut evidence = self.evidence(check, |_| false);
        if self.failures.is_empty() && self.census().is_some_and(|census| census.ran() == 0) {
            evidence.new_failures.push(check.name.clone());
            evidence.excerpt = "The check ran no test.".to_owned();
        }
        self.blame_result(check, before, evidence)
    }

    /// `former` gives the earlier names of tests that were moved or renamed.
    pub fn since(
        &self,
        check: &Check,
        before: &Self,
        former: &HashMap<String, String>,
    ) -> CheckEvidence {
        let is_old = |name: &String| {
            let earlier = former.get(name).unwrap_or(name);
            match self.census().and_then(|census| census.tests.get(name)) {
                Some(test) if !before.names(earlier) => before.hides(test),
                _ => before.run.could_not_run.is_none() && before.failures.contains(earlier),
            }
        };
        self.blame_result(check, Some(before), self.evidence(check, is_old))
    }

    /// A check that ran before the result and cannot now was broken by it.
    fn blame_result(
        &self,
        check: &Check,
        before: Option<&Self>,
        mut evidence: CheckEvidence,
    ) -> CheckEvidence {
        if !self.run.interrupted
            && before.is_some_and(Self::exists)
            && let Some(cause) = evidence.could_not_run.take()
        {
            evidence.excerpt = format!("{cause}\n{}", evidence.excerpt);
            evidence.new_failures = vec![check.name.clone()];
        }
        evidence
    }

    fn evidence(&self, check: &Check, is_old: impl Fn(&String) -> bool) -> CheckEvidence {
        let failures = self.failures.iter().filter(|_| self.run.could_not_run.is_none());
        let (old_failures, new_failures) = failures.cloned().partition(is_old);
        CheckEvidence {
            name: check.name.clone(),
            command: check.run.clone(),
            exit: self.run.exit,
            could_not_run: self.run.could_not_run.clone(),
            counts: self.census().map(Census::counts),
            new_failures,
            old_failures,
            flaky: self.flaky.iter().cloned().collect(),
            log: self.run.log.clone(),
            excerpt: self.run.excerpt.clone(),
        }
    }
}
