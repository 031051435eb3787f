//! Which tests a check ran and how each ended, read from what its runners print and write.

mod go;
mod javascript;
mod junit;
mod python;
mod run;
mod rust;
mod tap;

pub use run::Run;

use super::evidence::TestCounts;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Census {
    /// By a name that stays the same from copy to copy, and when lines shift.
    pub tests: BTreeMap<String, Test>,
    /// Passes that a runner counted without naming them.
    pub unnamed: usize,
    /// A runner began and never reached its end.
    pub cut_short: bool,
    /// A file did not load under node, which does not say what file any other test is in.
    pub has_broken_script: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    pub runner: Runner,
    /// The binary, file, module or package. Empty where the runner does not tell.
    pub suite: String,
    /// Empty for a suite that stands in for its tests, as when it does not load.
    pub case: String,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Runner {
    /// cargo test and nextest.
    Cargo,
    Rustdoc,
    Pytest,
    Unittest,
    Go,
    /// Jest, and Vitest, which writes the same report.
    Jest,
    /// node --test, and anything else that prints TAP.
    Tap,
    Junit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    /// Also ignored, to do, or expected to fail: its result does not count.
    Skipped,
}

/// Everything that one run of a check left behind.
#[derive(Debug, Default)]
pub struct Output {
    /// Both streams, with no terminal escapes.
    pub log: String,
    /// The copy's path, which must not get into a name.
    pub root: String,
    pub pytest_report: Option<String>,
    pub jest_reports: Vec<String>,
    /// The files that the check's `junit` names. If there are any, nothing else is read.
    pub junit_reports: Vec<String>,
}

/// What one parser found, in the runner's order.
#[derive(Debug, Default)]
struct Found {
    tests: Vec<Test>,
    unnamed: usize,
    cut_short: bool,
}

impl Census {
    /// `None` if no runner showed itself.
    pub fn of(output: &Output) -> Option<Self> {
        let Output { log, root, .. } = output;
        let mut found: Vec<_> =
            output.junit_reports.iter().filter_map(|xml| junit::report(xml)).collect();
        if found.is_empty() {
            found.extend(rust::libtest(log));
            found.extend(rust::nextest(log));
            found.extend(python::pytest(output.pytest_report.as_deref(), log));
            found.extend(python::unittest(log));
            found.extend(go::verbose(log));
            found.extend(tap::stream(log, root));
            found.extend(
                output.jest_reports.iter().filter_map(|json| javascript::report(json, root)),
            );
        }
        (!found.is_empty()).then(|| Self::gather(found))
    }

    pub fn is_junit(xml: &str) -> bool {
        junit::report(xml).is_some()
    }

    pub fn counts(&self) -> TestCounts {
        let count = |outcome| self.named(outcome).count();
        TestCounts {
            passed: count(Outcome::Passed) + self.unnamed,
            failed: count(Outcome::Failed),
            skipped: count(Outcome::Skipped),
        }
    }

    /// How many tests passed or failed.
    pub fn ran(&self) -> usize {
        self.tests.values().filter(|test| test.ran()).count() + self.unnamed
    }

    pub fn named(&self, outcome: Outcome) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(move |(_, test)| test.outcome == outcome).map(|(name, _)| name)
    }

    pub fn outcome(&self, name: &str) -> Option<Outcome> {
        self.tests.get(name).map(|test| test.outcome)
    }

    /// Whether `test`'s suite failed as a whole, so that its tests may be missing here.
    pub fn hides(&self, test: &Test) -> bool {
        self.outcome(&test.suite) == Some(Outcome::Failed)
            || (test.runner == Runner::Tap && self.has_broken_script)
    }

    fn gather(found: Vec<Found>) -> Self {
        let mut census = Self::default();
        let mut uses = HashMap::<String, usize>::new();
        for part in found {
            census.unnamed += part.unnamed;
            census.cut_short |= part.cut_short;
            for test in part.tests {
                census.has_broken_script |= (test.runner, test.outcome)
                    == (Runner::Tap, Outcome::Failed)
                    && test.is_suite();
                let name = test.name();
                let nth = uses.entry(name.clone()).and_modify(|nth| *nth += 1).or_insert(1);
                census.tests.insert(if *nth == 1 { name } else { format!("{name} #{nth}") }, test);
            }
        }
        census
    }
}

impl Test {
    pub fn ran(&self) -> bool {
        self.outcome != Outcome::Skipped
    }

    pub fn is_suite(&self) -> bool {
        self.case.is_empty()
    }

    /// The name as it stands in the source, and the parameters or subtest that the runner put after it.
    pub fn stem(&self) -> (&str, &str) {
        let (opens, separator): (&[char], _) = match self.runner {
            Runner::Cargo | Runner::Rustdoc => (&[], "::"),
            Runner::Pytest => (&['['], "::"),
            Runner::Unittest | Runner::Junit => (&['[', '('], "."),
            Runner::Go => (&['/'], "."),
            Runner::Jest | Runner::Tap => (&[], " > "),
        };
        let (path, rest) = self.case.split_at(self.case.find(opens).unwrap_or(self.case.len()));
        (path.rsplit_once(separator).map_or(path, |(_, last)| last), rest)
    }

    fn new(runner: Runner, suite: &str, case: &str, outcome: Outcome) -> Self {
        Self { runner, suite: suite.to_owned(), case: case.to_owned(), outcome }
    }

    fn name(&self) -> String {
        let separator = match self.runner {
            _ if self.suite.is_empty() || self.case.is_empty() => "",
            Runner::Cargo | Runner::Pytest => "::",
            Runner::Rustdoc => " - ",
            Runner::Unittest | Runner::Go | Runner::Junit => ".",
            Runner::Jest | Runner::Tap => " > ",
        };
        format!("{}{separator}{}", self.suite, self.case)
    }
}

fn relative<'a>(path: &'a str, root: &str) -> &'a str {
    path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
}

#[cfg(test)]
mod tests;
