//! JUnit XML, as most runners can write it.

use super::{Found, Outcome, Runner, Test};
use roxmltree::{Document, Node};

pub(super) fn report(xml: &str) -> Option<Found> {
    let tests = cases(xml, |case, outcome| {
        let suite = case.attribute("classname").or_else(|| case.parent()?.attribute("name"));
        Some(Test::new(Runner::Junit, suite.unwrap_or(""), case.attribute("name")?, outcome))
    })?;
    Some(Found { tests, ..Found::default() })
}

/// `None` unless `xml` is a whole JUnit report.
pub(super) fn cases(xml: &str, test: impl Fn(Node, Outcome) -> Option<Test>) -> Option<Vec<Test>> {
    let document = Document::parse(xml).ok()?;
    let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
    matches!(document.root_element().tag_name().name(), "testsuites" | "testsuite")
        .then(|| cases.filter_map(|case| test(case, outcome(case))).collect())
}

fn outcome(case: Node) -> Outcome {
    let has = |tag| case.children().any(|child| child.has_tag_name(tag));
    if has("skipped") && !has("error") {
        Outcome::Skipped
    } else if has("failure") || has("error") {
        Outcome::Failed
    } else {
        Outcome::Passed
    }
}
