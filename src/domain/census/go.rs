//! What `go test -v` prints, bare or wrapped in the events of `-json`.

use super::{Found, Outcome, Runner, Test};
use crate::domain::pattern::pattern;
use indexmap::IndexMap;
use serde::Deserialize;

pub(super) fn verbose(log: &str) -> Option<Found> {
    let unwrapped = unwrap_events(log);
    let mut found = Found::default();
    let mut cases = IndexMap::<&str, Option<Outcome>>::new();
    let (mut is_verbose, mut panicked) = (false, false);
    for line in unwrapped.as_deref().unwrap_or(log).lines() {
        panicked |= line.starts_with("panic: ");
        if let Some(case) = line.strip_prefix("=== RUN   ") {
            is_verbose = true;
            cases.insert(case, None);
        } else if let Some(end) = pattern!(r"--- (PASS|FAIL|SKIP): (\S+) \(").captures(line) {
            let (_, [word, case]) = end.extract();
            let outcome = match word {
                "PASS" => Outcome::Passed,
                "SKIP" => Outcome::Skipped,
                _ => Outcome::Failed,
            };
            cases.insert(case, Some(outcome));
        } else if let Some(end) = pattern!(r"^(ok  |FAIL)\t(\S+)(.*)").captures(line) {
            let (_, [word, package, note]) = end.extract();
            is_verbose |= note.ends_with(" failed]") || note.ends_with("[no tests to run]");
            let unfinished = cases.values().any(Option::is_none);
            let explained = cases.values().any(|outcome| *outcome == Some(Outcome::Failed));
            found.cut_short |= unfinished && word != "FAIL";
            if word == "FAIL" && (std::mem::take(&mut panicked) || unfinished || !explained) {
                found.tests.push(Test::new(Runner::Go, package, "", Outcome::Failed));
            }
            found.tests.extend(cases.drain(..).map(|(case, outcome)| {
                Test::new(Runner::Go, package, case, outcome.unwrap_or(Outcome::Failed))
            }));
        }
    }
    found.cut_short |= !cases.is_empty();
    is_verbose.then_some(found)
}

/// The text inside the events, package by package, since packages run side by side.
fn unwrap_events(log: &str) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Event {
        package: String,
        output: String,
    }
    let mut packages = IndexMap::<String, String>::new();
    for line in log.lines().filter(|line| line.starts_with("{\"Time\":")) {
        if let Ok(Event { package, output }) = serde_json::from_str(line) {
            packages.entry(package).or_default().push_str(&output);
        }
    }
    (!packages.is_empty()).then(|| packages.into_values().collect())
}
