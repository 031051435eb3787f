//! The prompts of workers and helpers.

use super::{Brief, Prompt};
use crate::domain::{goal::Goal, part::Part, reply::Role, settings::When, text};
use serde_json::json;

pub fn worker(goal: &Goal, part: &Part, mail: usize) -> Brief {
    let project = goal.checks.iter().filter(|check| check.when == When::Part).cloned();
    let checks = project
        .chain(part.own_checks())
        .filter(|_| !part.spec.read_only)
        .map(|check| format!("`{}`", check.run));
    let checks: Vec<_> = checks.collect();
    let reports = part
        .spec
        .after
        .iter()
        .filter_map(|id| goal.plan[id].candidate.offer.as_ref()?.report.as_deref());
    let task = |prompt: Prompt| {
        prompt
            .part("Your part", part)
            .section(
                "Your result",
                if part.spec.read_only { "A report, in `report`. Change no file." } else { "" },
            )
            .list("Checks that will run", &checks)
    };
    let standalone = task(Prompt::for_goal(goal))
        .list("Paths that you must not touch", &goal.charter.settings.deny.paths)
        .list("Reports that your part builds on", reports.map(|report| text::head(report, 20_000)));
    let moved = "Your files are in the working directory, which may have a new path, merged with what has landed since.";
    let follow_up = Prompt::default().section("Go on with your part", moved);
    let follow_up = if mail > 0 { task(follow_up) } else { follow_up };
    let mail = &part.mail[..mail.min(part.mail.len())];
    let mut brief = Brief::new(
        goal,
        Role::Worker,
        Some(part),
        history(standalone, part).list("Messages", mail),
    )
    .continuing(part.conversation.as_ref(), history(follow_up, part).list("Messages", mail));
    let failure =
        part.failures.last().map(|failure| json!({"kind": "failure", "text": failure.detail}));
    brief.call.request["news"] = failure
        .into_iter()
        .chain(mail.iter().map(|text| json!({"kind": "message", "text": text})))
        .collect();
    brief
}

pub fn diagnosis(goal: &Goal, part: &Part) -> Brief {
    let question = "A worker has failed this part twice for the same reason. Its files are in your working directory. \
                    Find the cause, and say what it should do differently.";
    let prompt = history(Prompt::for_goal(goal).part("The part", part), part)
        .section("Your question", question);
    Brief::new(goal, Role::Helper, Some(part), prompt)
}

pub fn helper(goal: &Goal, question: &str) -> Brief {
    let mut brief = Brief::new(
        goal,
        Role::Helper,
        None,
        Prompt::for_goal(goal).section("Your question", question),
    );
    brief.call.request["news"] = json!([{"kind": "question", "text": question}]);
    brief
}

fn history(prompt: Prompt, part: &Part) -> Prompt {
    let Some((last, earlier)) = part.failures.split_last() else { return prompt };
    let tries = earlier.iter().enumerate().skip(earlier.len().saturating_sub(10));
    // A conflict or a failed check may have come between the findings and their repair.
    let findings = part
        .earlier_review
        .iter()
        .filter(|review| !review.verdict.pass)
        .flat_map(|review| &review.verdict.findings);
    let findings =
        findings.map(|finding| &finding.problem).filter(|problem| !last.detail.contains(*problem));
    prompt
        .list(
            "Earlier tries",
            tries.map(|(at, failure)| format!("Try {}: {}", at + 1, failure.summary)),
        )
        .list("Earlier findings, which must stay mended", findings)
        .section(&format!("Why try {} failed", part.failures.len()), &last.detail)
}
