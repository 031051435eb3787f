//! The Test Anything Protocol, with subtests as node --test prints them.

use super::{Found, Outcome, Runner, Test, relative};
use crate::domain::pattern::pattern;

/// Only a version line or a plan makes a stream: many programs print "ok".
pub(super) fn stream(log: &str, root: &str) -> Option<Found> {
    let point = pattern!(r"^( *)(ok|not ok)(?: +\d+\b)?(?: +-)?( [^\t]*|)$");
    let mut found = Found::default();
    // A parent's line follows its subtests, which wait here with their indentation.
    let mut tests = Vec::<(usize, Test)>::new();
    let (mut versions, mut plans, mut planned, mut points) = (0, 0, 0_usize, 0);
    let mut diagnostics_end = None;
    // tape names a test in a comment above its assertions. Others' comments may explain a failure, and come and go.
    let (is_tape, mut heading) = (pattern!(r"(?m)^# pass  \d+$").is_match(log), String::new());
    for line in log.lines() {
        if let Some(indent) = diagnostics_end {
            diagnostics_end = (line.strip_prefix(indent) != Some("...")).then_some(indent);
        } else if let Some(indent) = line.strip_suffix("---")
            && !indent.is_empty()
            && indent.trim().is_empty()
        {
            diagnostics_end = Some(indent);
        } else if line.starts_with("TAP version ") {
            versions += 1;
        } else if let Some(name) = line.strip_prefix("# ").filter(|_| is_tape) {
            heading = format!("{} > ", name.trim());
        } else if line.starts_with("Bail out!") {
            found.cut_short = true;
        } else if let Some(plan) = pattern!(r"^1\.\.(\d+)\s*(#.*)?$").captures(line) {
            plans += 1;
            planned = planned.saturating_add(plan[1].parse().unwrap_or(usize::MAX));
        } else if let Some((_, [indent, word, text])) = point.captures(line).map(|c| c.extract()) {
            points += usize::from(indent.is_empty());
            let (title, comment) = text.split_once(" # ").unwrap_or((text, ""));
            let outcome = match word {
                _ if pattern!(r"^(?i:skip|todo)").is_match(comment) => Outcome::Skipped,
                "ok" => Outcome::Passed,
                _ => Outcome::Failed,
            };
            add(
                &mut tests,
                indent.len(),
                &format!("{heading}{}", relative(title.trim(), root)),
                outcome,
            );
        }
    }
    found.cut_short |= plans < versions || points < planned;
    found.tests = tests.into_iter().map(|(_, test)| test).collect();
    (versions + plans > 0).then_some(found)
}

fn add(tests: &mut Vec<(usize, Test)>, depth: usize, title: &str, outcome: Outcome) {
    let (mut has_subtests, mut explained) = (false, false);
    for (_, subtest) in tests.iter_mut().rev().take_while(|(inner, _)| *inner > depth) {
        subtest.case = format!("{title} > {}", subtest.case);
        has_subtests = true;
        explained |= subtest.outcome == Outcome::Failed;
    }
    if has_subtests {
        tests.iter_mut().rev().take_while(|(inner, _)| *inner > depth).for_each(|t| t.0 = depth);
    }
    // node names a file as a test when it does not load, or reports no tests of its own.
    if pattern!(r"^\S+\.[cm]?[jt]s$").is_match(title) && !has_subtests {
        tests.push((depth, Test::new(Runner::Tap, title, "", outcome)));
    } else if !has_subtests {
        let title = if title.is_empty() { "test" } else { title };
        tests.push((depth, Test::new(Runner::Tap, "", title, outcome)));
    } else if outcome == Outcome::Failed && !explained {
        tests.push((depth, Test::new(Runner::Tap, title, "", outcome)));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn tapes_assertions_are_named_by_their_test() {
        let log = "TAP version 13\n# new\nok 1 equal\n# nums\nnot ok 2 equal\n\n1..2\n# tests 2\n# pass  1\n";
        let cases: Vec<_> =
            super::stream(log, "/copy").unwrap().tests.into_iter().map(|test| test.case).collect();
        assert_eq!(cases, ["new > equal", "nums > equal"]);
    }
}
