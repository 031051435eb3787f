//! The JSON report of Jest and Vitest.

use super::{Found, Outcome, Runner, Test, relative};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    assertion_results: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
}

pub(super) fn report(json: &str, root: &str) -> Option<Found> {
    let mut tests = Vec::new();
    for file in serde_json::from_str::<Report>(json).ok()?.test_results {
        let suite = relative(&file.name, root);
        let explained = file.assertion_results.iter().any(|case| case.status == "failed");
        if file.status == "failed" && !explained {
            tests.push(Test::new(Runner::Jest, suite, "", Outcome::Failed));
        }
        for Case { ancestor_titles: mut titles, title, status } in file.assertion_results {
            let outcome = match status.as_str() {
                "passed" => Outcome::Passed,
                "failed" => Outcome::Failed,
                _ => Outcome::Skipped,
            };
            titles.push(title);
            titles.retain(|title| !title.is_empty());
            tests.push(Test::new(Runner::Jest, suite, &titles.join(" > "), outcome));
        }
    }
    Some(Found { tests, ..Found::default() })
}
