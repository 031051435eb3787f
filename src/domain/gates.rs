//! What evidence and reviews mean for a result. A missing verdict is never a pass.

use super::{
    evidence::{CheckEvidence, Evidence, TestChanges},
    part::{Failure, Gap, Gate, Part, Requirement, Review},
    reply::Finding,
    settings::Check,
    text,
};

/// What the checks and the test guard say of a result.
#[derive(Clone, Debug, PartialEq)]
pub enum Judgement {
    Clean,
    Failed(Failure),
    /// It fails unless the Lead amends the part.
    Refer {
        question: String,
        otherwise: Failure,
    },
}

/// `accepted` are failures that the user has allowed elsewhere in the goal.
/// `borne` tells whether another part will mend what this one claims by a whole check's name.
pub fn judge_evidence(
    part: &Part,
    evidence: &Evidence,
    accepted: &[&String],
    borne: impl Fn(&CheckEvidence, &str) -> bool,
) -> Judgement {
    let no_gap = Gap::default();
    let gap = part.gap.as_ref().unwrap_or(&no_gap);
    let own: Vec<_> = part.own_checks().map(|check| check.run).collect();
    let failed: Vec<_> = (evidence.checks.iter().filter(|check| check.could_not_run.is_none()))
        .map(|check| {
            let must_mend = |failure: &&String| {
                own.contains(&check.command)
                    || part.spec.fixes.iter().any(|claim| names_test(claim, failure))
                    || claims(&part.spec.fixes, check, failure) && !borne(check, failure)
            };
            let blocking =
                check.new_failures.iter().chain(check.old_failures.iter().filter(must_mend));
            (
                check,
                blocking
                    .filter(|name| !gap.failures.contains(name) && !accepted.contains(name))
                    .collect::<Vec<_>>(),
            )
        })
        .filter(|(_, failures)| !failures.is_empty())
        .collect();
    let changes = evidence.test_changes.as_ref().filter(|changes| !gap.excuses(changes));
    let undeclared = changes.filter(|changes| {
        changes.paths.is_empty() || !changes.paths.iter().all(|path| part.spec.declares(path))
    });

    if !failed.is_empty() {
        let mut failure = checks_failure(&failed);
        if let Some(changes) = undeclared {
            failure.detail += &format!("\n\n{}", guard_failure(changes).detail);
        }
        return Judgement::Failed(failure);
    }
    if let Some(changes) = undeclared {
        let otherwise = guard_failure(changes);
        if changes.paths.is_empty() {
            return Judgement::Failed(otherwise);
        }
        let question = format!(
            "Its result changes existing tests in a way that matters, and the part does not declare that.\n{}\n\
             If the goal really calls for this, amend the part with `may_change_tests` covering {}, and a reviewer \
             will judge it. If not, do nothing: the worker is sent back to repair it.",
            describe_changes(changes),
            text::some_of(&changes.paths, 50)
        );
        return Judgement::Refer { question, otherwise };
    }
    let unrunnable = |check: &&CheckEvidence| {
        check.could_not_run.is_some() && !gap.failures.contains(&check.name)
    };
    if let Some(check) =
        evidence.checks.iter().filter(unrunnable).find(|check| own.contains(&check.command))
    {
        let cause = check.could_not_run.as_deref().unwrap_or_default();
        let summary = format!("`{}` could not run: {cause}", check.command);
        let question = format!(
            "Its check {summary}\nIf the check is wrong, replace it with `amend_part`. If the worker should have made \
             it runnable, do nothing."
        );
        let detail = format!("{summary}\n{}", text::fenced(&check.excerpt));
        return Judgement::Refer {
            question,
            otherwise: Failure::mechanical(Gate::Checks, summary, detail),
        };
    }
    Judgement::Clean
}

/// Why a review or a tester's trial blocks the result, if it does.
pub fn judge_review(part: &Part, review: &Review, gate: Gate) -> Option<Failure> {
    let who = if gate == Gate::Tester { "tester" } else { "reviewer" };
    let excused = |requirement: &Requirement| {
        part.gap.as_ref().is_some_and(|gap| gap.requirements.contains(requirement))
    };
    let requirement = |finding: &Finding| {
        Requirement::Number(if finding.requirement <= part.spec.requirements.len() {
            finding.requirement
        } else {
            0
        })
    };
    let unexplained =
        [Finding { requirement: 0, problem: format!("The {who} failed it and gave no reason.") }];
    let findings = match &review.verdict {
        verdict if verdict.pass => &[][..],
        verdict if verdict.findings.is_empty() => &unexplained,
        verdict => &verdict.findings,
    };
    let findings: Vec<_> =
        findings.iter().filter(|finding| !excused(&requirement(finding))).collect();
    if let Some(first) = findings.first() {
        let mut against: Vec<_> = findings.iter().map(|finding| requirement(finding)).collect();
        against.sort();
        against.dedup();
        let lines = findings.iter().map(|finding| {
            format!("- On {}: {}", part.describe(requirement(finding)), finding.problem)
        });
        let detail = format!("The {who} found:\n{}", lines.collect::<Vec<_>>().join("\n"));
        let summary = format!("the {who} failed it: {}", text::line(&first.problem, 200));
        return Some(Failure {
            gate,
            against,
            summary,
            detail: text::head(&detail, 30_000).into_owned(),
        });
    }
    let changes = part.evidence()?.test_changes.as_ref().filter(|_| gate == Gate::Review)?;
    let allowed = review.verdict.test_changes_justified
        || part.gap.as_ref().is_some_and(|gap| gap.excuses(changes));
    (!allowed).then(|| {
        let mut failure = guard_failure(changes);
        failure.summary = format!(
            "the reviewer did not find the changes to {} justified",
            text::some_of(&changes.paths, 3)
        );
        failure
    })
}

/// Whether there is a verdict for each of `checks`.
pub fn covers(evidence: &Evidence, checks: impl IntoIterator<Item = Check>) -> bool {
    let judged: std::collections::HashSet<_> =
        evidence.checks.iter().map(|check| &check.command).collect();
    checks.into_iter().all(|check| judged.contains(&check.run))
}

/// Whether one of `fixes` names this failure, or the whole check that it is in.
pub fn claims(fixes: &[String], check: &CheckEvidence, failure: &str) -> bool {
    fixes
        .iter()
        .any(|claim| *claim == check.name || *claim == check.command || names_test(claim, failure))
}

/// Agents shorten names, so a claim may leave out whole words at either end.
fn names_test(claim: &str, failure: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    claim == failure
        || failure.strip_suffix(claim).is_some_and(|start| !start.ends_with(in_word))
        || failure.strip_prefix(claim).is_some_and(|end| {
            ["::", "[", ".", " > ", "/"].iter().any(|separator| end.starts_with(separator))
        })
}

impl Gap {
    fn excuses(&self, changes: &TestChanges) -> bool {
        self.requirements.contains(&Requirement::Checks)
            && changes.paths.iter().all(|path| self.test_paths.contains(path))
            && changes
                .lost
                .iter()
                .chain(&changes.failing)
                .all(|test| self.lost_tests.contains(test))
    }
}

pub fn checks_failure(failed: &[(&CheckEvidence, Vec<&String>)]) -> Failure {
    let tests = |check: &CheckEvidence, failures: &[&String], most| {
        let tests = failures.iter().filter(|failure| ***failure != check.name);
        Some(text::some_of(tests, most))
            .filter(|tests| !tests.is_empty())
            .map(|tests| format!(": {tests}"))
            .unwrap_or_default()
    };
    let summaries = failed
        .iter()
        .map(|(check, failures)| format!("`{}` fails{}", check.command, tests(check, failures, 3)));
    let details = failed.iter().take(5).map(|(check, failures)| {
        let exit = check.exit.map_or("did not end".into(), |status| format!("exit {status}"));
        format!(
            "`{}` fails ({exit}){}\n{}",
            check.command,
            tests(check, failures, 50),
            text::fenced(&check.excerpt)
        )
    });
    Failure::mechanical(
        Gate::Checks,
        text::some_of(summaries, 2),
        details.collect::<Vec<_>>().join("\n\n"),
    )
}

pub fn guard_failure(changes: &TestChanges) -> Failure {
    let summary = match changes.lost.is_empty() {
        true => format!(
            "the test guard found that the earlier tests fail: {}",
            text::some_of(&changes.failing, 3)
        ),
        false => format!(
            "the test guard found tests deleted or skipped: {}",
            text::some_of(&changes.lost, 3)
        ),
    };
    let detail = format!(
        "The test guard turned the result down.\n{}\nPut the tests and what runs them back as they were (`git checkout HEAD -- FILE`), and make the \
         code pass them. If a test really contradicts the goal, reply `blocked` and say why.",
        describe_changes(changes)
    );
    Failure::mechanical(Gate::TestGuard, summary, detail)
}

pub fn describe_changes(changes: &TestChanges) -> String {
    let mut lines = Vec::new();
    if !changes.lost.is_empty() {
        lines.push(format!(
            "Tests that vanished or no longer run: {}",
            text::some_of(&changes.lost, 50)
        ));
    }
    if !changes.failing.is_empty() {
        lines.push(format!(
            "Tests whose earlier version fails on the new code: {}",
            text::some_of(&changes.failing, 50)
        ));
    }
    lines.extend(
        [&changes.hunks, &changes.excerpt]
            .into_iter()
            .filter(|text| !text.is_empty())
            .map(|t| text::fenced(t)),
    );
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::reply::Verdict;

    fn failing(new: &[&str], old: &[&str]) -> Evidence {
        let names = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        let check = CheckEvidence {
            name: "tests".into(),
            command: "make test".into(),
            new_failures: names(new),
            old_failures: names(old),
            ..Default::default()
        };
        Evidence { checks: vec![check], ..Default::default() }
    }

    fn passes(fixes: &[&str], evidence: &Evidence) -> bool {
        let mut part = Part::default();
        part.spec.fixes = fixes.iter().map(|name| (*name).to_owned()).collect();
        judge_evidence(&part, evidence, &[], |_, _| false) == Judgement::Clean
    }

    #[test]
    fn an_old_failure_blocks_only_the_part_that_claims_it() {
        let old = failing(&[], &["t.py::test_add"]);
        assert!(passes(&[], &old) && passes(&["add"], &old) && passes(&["t.py::test_sub"], &old));
        for claim in ["t.py::test_add", "test_add", "t.py", "tests", "make test"] {
            assert!(!passes(&[claim], &old), "{claim}");
        }
        assert!(!passes(&[], &failing(&["t.py::test_add"], &[])));
    }

    #[test]
    fn changed_tests_need_both_a_declaration_and_the_reviewer() {
        let changes = TestChanges {
            paths: vec!["t.py".into()],
            lost: vec!["a".into()],
            ..Default::default()
        };
        let evidence = Evidence { test_changes: Some(changes), ..Default::default() };
        let mut part = Part::default();
        assert!(matches!(
            judge_evidence(&part, &evidence, &[], |_, _| false),
            Judgement::Refer { .. }
        ));

        part.spec.may_change_tests = vec!["t.py".into()];
        assert_eq!(judge_evidence(&part, &evidence, &[], |_, _| false), Judgement::Clean);
        part.candidate.checked =
            Some(crate::domain::part::Checked { onto: Default::default(), evidence });
        let review = |justified| Review {
            verdict: Verdict { pass: true, findings: vec![], test_changes_justified: justified },
            ..Default::default()
        };
        assert_eq!(
            judge_review(&part, &review(false), Gate::Review).unwrap().gate,
            Gate::TestGuard
        );
        assert_eq!(judge_review(&part, &review(true), Gate::Review), None);
    }
}
