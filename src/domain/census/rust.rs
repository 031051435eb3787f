//! What cargo test and nextest print. Their JSON forms are not stable.

use super::{Found, Outcome, Runner, Test};
use crate::domain::pattern::pattern;
use indexmap::IndexMap;

pub(super) fn libtest(log: &str) -> Option<Found> {
    let mut found = None::<Found>;
    let mut suite = "";
    let mut open = None::<Binary>;
    let mut doctests = Vec::new();
    for line in log.lines() {
        if let Some(start) = pattern!(r"^ +Running .*\(.*/([^/]+)-[0-9a-f]+\)$").captures(line) {
            if let (Some(binary), Some(found)) = (open.take(), &mut found) {
                binary.close(None, found, &mut doctests);
            }
            suite = start.get(1).map_or("", |name| name.as_str());
        } else if pattern!(r"^running \d+ tests?$").is_match(line) {
            let found = found.get_or_insert_default();
            // Among failures, this is the output of a test that runs tests.
            if !open.as_ref().is_some_and(|binary| binary.in_failures)
                && let Some(binary) = open.replace(Binary { suite, ..Binary::default() })
            {
                binary.close(None, found, &mut doctests);
            }
        } else if let Some(end) = pattern!(r"^test result: \w+\. (\d+) passed").captures(line) {
            if let (Some(binary), Some(found)) = (open.take(), &mut found) {
                binary.close(end[1].parse().ok(), found, &mut doctests);
            }
        } else if let Some(binary) = &mut open {
            binary.read(line);
        }
    }
    let mut found = found?;
    if let Some(binary) = open {
        binary.close(None, &mut found, &mut doctests);
    }
    // Examples on one item differ only by line, and finish in any order.
    doctests.sort_by_key(|(line, _)| *line);
    found.tests.extend(doctests.into_iter().map(|(_, test)| test));
    Some(found)
}

#[derive(Default)]
struct Binary<'a> {
    suite: &'a str,
    /// No outcome where a test's own output came between its name and its result.
    cases: IndexMap<&'a str, Option<Outcome>>,
    in_failures: bool,
    in_list: bool,
}

impl<'a> Binary<'a> {
    fn read(&mut self, line: &'a str) {
        if line == "failures:" {
            (self.in_failures, self.in_list) = (true, true);
        } else if self.in_failures {
            match line.strip_prefix("    ").filter(|_| self.in_list) {
                Some(case) => _ = self.cases.insert(case, Some(Outcome::Failed)),
                None => self.in_list = false,
            }
        } else if let Some((start, result)) = line.split_once(" ... ")
            && let Some((_, case)) = start.split_once("test ")
        {
            let case = [" - should panic", " - compile fail", " - compile"]
                .iter()
                .fold(case, |case, mode| case.trim_end_matches(mode));
            let outcome = match result {
                "ok" => Some(Outcome::Passed),
                "FAILED" => Some(Outcome::Failed),
                _ => result.starts_with("ignored").then_some(Outcome::Skipped),
            };
            self.cases.insert(case, outcome);
        }
    }

    /// `passed` is the binary's own count, if it got as far as giving one.
    fn close(self, passed: Option<usize>, found: &mut Found, doctests: &mut Vec<(u32, Test)>) {
        found.cut_short |= passed.is_none();
        let mut named = 0;
        for (case, outcome) in self.cases {
            let Some(outcome) = outcome.or(passed.map(|_| Outcome::Passed)) else { continue };
            named += usize::from(outcome == Outcome::Passed);
            match pattern!(r"^(.+?) - (?:(.*) )?\(line (\d+)\)$").captures(case) {
                Some(doc) => {
                    let item = doc.get(2).map_or("(crate)", |item| item.as_str());
                    let test = Test::new(Runner::Rustdoc, &doc[1], item, outcome);
                    doctests.push((doc[3].parse().unwrap_or(0), test));
                }
                None => found.tests.push(Test::new(Runner::Cargo, self.suite, case, outcome)),
            }
        }
        if named == 0 {
            found.unnamed += passed.unwrap_or(0);
        }
    }
}

pub(super) fn nextest(log: &str) -> Option<Found> {
    let status =
        pattern!(r"^ *(?:TRY \d+ )?([A-Z][A-Z +-]*) \[[^\]]*\] (?:\([^)]*\) )?(\S+) (\S.*)$");
    let mut tests = IndexMap::new();
    let mut running = None;
    for line in log.lines() {
        if pattern!(r"^ +Starting \d+ tests? across").is_match(line) {
            running = Some(true);
        } else if running != Some(true) {
            continue;
        } else if pattern!(r"^ +Summary \[").is_match(line) {
            running = Some(false);
        } else if let Some((_, [word, suite, case])) = status.captures(line).map(|c| c.extract()) {
            let outcome = match word {
                "PASS" | "LEAK" => Outcome::Passed,
                "SKIP" => Outcome::Skipped,
                "START" | "SLOW" | "RETRY" | "TERMINATING" | "SETUP" | "SETUP PASS" => continue,
                _ => Outcome::Failed,
            };
            tests.insert((suite, case), Test::new(Runner::Cargo, suite, case, outcome));
        }
    }
    Some(Found { tests: tests.into_values().collect(), unnamed: 0, cut_short: running? })
}
