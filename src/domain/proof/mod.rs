//! A goal's evidence, gathered so that someone who was not there can judge it. These names are public.

mod page;

use super::{
    evidence::{CheckEvidence, NewTests, TestChanges, TestCounts},
    goal::Goal,
    ids::{GoalId, Oid, PartId},
    part::{Part, Requirement, Review},
    reply::Finding,
    settings::Check,
    status::{Outcome, PartState, PartStatus},
    text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What separates the page from the data in a git note.
const DATA: &str = "\n<!-- leadhand proof 1\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub goal: GoalId,
    pub text: String,
    /// `None` while the goal has work left.
    pub outcome: Option<Outcome>,
    pub branch: Option<String>,
    pub base: Oid,
    pub commit: Oid,
    pub tree: Oid,
    pub review_enabled: bool,
    pub parts: Vec<PartProof>,
    /// Every check, as it stands on `tree`.
    pub checks: Vec<CheckProof>,
    pub cross_check: Option<ReviewProof>,
    pub notes: Vec<String>,
    /// How to run the checks again.
    pub recipe: Recipe,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Recipe {
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub include: Vec<String>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PartProof {
    pub id: PartId,
    pub title: String,
    pub state: PartState,
    pub commit: Option<Oid>,
    /// The tree that `checks` ran on.
    pub tree: Option<Oid>,
    pub requirements: Vec<RequirementProof>,
    pub checks: Vec<CheckProof>,
    pub test_changes: Option<TestChanges>,
    pub new_tests: NewTests,
    pub tester: Option<ReviewProof>,
    pub review: Option<ReviewProof>,
    pub gap: Option<String>,
    /// Why each earlier try failed.
    pub failed_tries: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequirementProof {
    pub number: usize,
    pub text: String,
    pub verdict: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Met,
    NotMet,
    Gap,
    NotReviewed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckProof {
    pub name: String,
    pub command: String,
    pub exit: Option<i32>,
    pub tests: Option<TestCounts>,
    pub failures: Vec<String>,
    pub flaky: Vec<String>,
    /// The step that has its output.
    pub log: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewProof {
    pub reviewer: String,
    /// The tree that it saw. A clean merge since then keeps the review.
    pub tree: Oid,
    pub pass: bool,
    pub findings: Vec<Finding>,
    pub test_changes_justified: bool,
}

impl Proof {
    pub fn of(goal: &Goal) -> Self {
        let status = goal.status();
        let parts = status.parts.into_iter().flatten().zip(goal.plan.values());
        let (checks, settings) = (goal.shared_checks(None), &goal.charter.settings);
        Self {
            goal: status.id,
            text: text::head(&status.text, 4_000).into_owned(),
            outcome: goal.is_judged().then(|| goal.outcome()).or(status.outcome),
            branch: status.branch,
            base: status.base,
            commit: status.tip,
            tree: goal.tip.tree.clone(),
            review_enabled: settings.auto_drive.review_enabled,
            parts: parts.map(|(status, part)| PartProof::of(status, part)).collect(),
            checks: checks
                .iter()
                .filter_map(|check| goal.health.standing.get(&check.run))
                .map(CheckProof::of)
                .collect(),
            cross_check: goal.ending.cross_check.as_ref().map(ReviewProof::of),
            notes: status.notes,
            recipe: Recipe {
                setup: settings.setup.clone(),
                teardown: settings.teardown.clone(),
                include: settings.include.clone(),
                checks,
            },
        }
    }

    /// The page, followed by the same as data.
    pub fn note(&self) -> String {
        // Escaped, so that no text in the data can end the comment that holds it.
        let data =
            serde_json::to_string(self).expect("a proof is plain data").replace('>', "\\u003e");
        format!("{}{DATA}{data}\n-->\n", self.page())
    }

    pub fn from_note(note: &str) -> Option<Self> {
        serde_json::from_str(note.rsplit_once(DATA)?.1.lines().next()?).ok()
    }

    /// How a new run of the checks differs from the one on record.
    pub fn departures(&self, now: &[CheckEvidence]) -> Vec<String> {
        let departure = |now: &CheckEvidence| {
            let then = self.checks.iter().find(|then| then.command == now.command);
            let new =
                now.failures().filter(|name| then.is_none_or(|then| !then.failures.contains(name)));
            let (new, ran) = (text::some_of(new, 5), |tests: Option<TestCounts>| {
                tests.map_or(0, |n| n.passed + n.failed)
            });
            let (ran_then, ran_now) = (ran(then.and_then(|then| then.tests)), ran(now.counts));
            match &now.could_not_run {
                Some(cause) => Some(format!("`{}` could not run: {cause}", now.command)),
                None if !new.is_empty() => Some(format!("`{}` fails: {new}", now.command)),
                None => (ran_now < ran_then).then(|| {
                    format!("`{}` ran {ran_now} tests, and {ran_then} are on record", now.command)
                }),
            }
        };
        now.iter().filter_map(departure).collect()
    }
}

impl PartProof {
    fn of(status: PartStatus, part: &Part) -> Self {
        let (evidence, review) = (part.evidence(), part.candidate.review.as_ref());
        let requirement = |(text, number): (&String, usize)| {
            let faulted = |review: &Review| {
                review.verdict.findings.iter().any(|finding| finding.requirement == number)
            };
            let verdict = match review {
                _ if part
                    .gap
                    .as_ref()
                    .is_some_and(|gap| gap.requirements.contains(&Requirement::Number(number))) =>
                {
                    Standing::Gap
                }
                Some(review) if review.verdict.pass => Standing::Met,
                Some(review) if faulted(review) => Standing::NotMet,
                _ => Standing::NotReviewed,
            };
            RequirementProof { number, text: text.clone(), verdict }
        };
        Self {
            id: status.id,
            title: status.title,
            state: status.state,
            commit: status.commit,
            tree: evidence.map(|evidence| evidence.tree.clone()),
            requirements: part.spec.requirements.iter().zip(1..).map(requirement).collect(),
            checks: evidence
                .iter()
                .flat_map(|evidence| &evidence.checks)
                .map(CheckProof::of)
                .collect(),
            test_changes: evidence.and_then(|evidence| evidence.test_changes.clone()),
            new_tests: evidence.map(|evidence| evidence.new_tests.clone()).unwrap_or_default(),
            tester: part.candidate.trial.as_ref().map(ReviewProof::of),
            review: review.map(ReviewProof::of),
            gap: part.gap.as_ref().map(|gap| gap.text.clone()),
            failed_tries: part.failures.iter().map(|failure| failure.summary.clone()).collect(),
        }
    }
}

impl CheckProof {
    pub fn of(check: &CheckEvidence) -> Self {
        Self {
            name: check.name.clone(),
            command: check.command.clone(),
            exit: check.exit,
            tests: check.counts,
            failures: check.failures().cloned().collect(),
            flaky: check.flaky.clone(),
            log: check.log.as_ref().map(|step| step.to_string()),
        }
    }
}

impl ReviewProof {
    fn of(Review { agent, tree, verdict, .. }: &Review) -> Self {
        Self {
            reviewer: agent.clone(),
            tree: tree.clone(),
            pass: verdict.pass,
            findings: verdict.findings.clone(),
            test_changes_justified: verdict.test_changes_justified,
        }
    }
}
