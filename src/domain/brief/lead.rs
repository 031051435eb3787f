//! The Lead's and the Observer's prompts: digests of the journal, whose size does not grow with it.

use super::{Brief, Prompt};
use crate::domain::{goal::Goal, news::News, reply::Role, status::PartStatus, text};
use serde_json::json;

/// Past either of these the Lead starts afresh from the digest.
const CONTEXT_TOKENS: u64 = 120_000;
const TURNS: u32 = 25;

const SETTLED_PARTS: usize = 20;
const OPEN_PARTS: usize = 100;
const NEWS_BYTES: usize = 200_000;

pub fn lead(goal: &Goal, heard: usize) -> Brief {
    let (news, definitions) = (&goal.lead.news[..heard], &goal.charter.rules.definitions);
    let checks = goal.checks.iter().map(|check| format!("{}: `{}`", check.name, check.run));
    let standalone = Prompt::for_goal(goal)
        .section("This folder", if goal.charter.is_read_only() { READ_ONLY } else { "" })
        .list(
            "The project's checks",
            checks.chain(goal.checks.is_empty().then(|| NO_CHECKS.into())),
        )
        .list("Paths that no result may touch", &goal.charter.settings.deny.paths)
        .list(
            "Roles that a part or a step can have",
            entries(definitions.part_roles().map(|(name, role)| (name, &role.description))),
        )
        .list(
            "Skills",
            entries(definitions.skills.iter().map(|(name, skill)| (name, &skill.description))),
        )
        .list(
            "Workflows",
            entries(
                definitions.workflows.iter().map(|(name, workflow)| (name, &workflow.description)),
            ),
        )
        .list(
            "Connections",
            goal.charter
                .settings
                .connections
                .iter()
                .filter(|(_, server)| server.enabled)
                .map(|(name, _)| name),
        )
        .list("What you last told the user", &goal.lead.own_words);
    let fits = |tokens| tokens < CONTEXT_TOKENS && goal.lead.turns_in_conversation < TURNS;
    let conversation =
        goal.lead.conversation.as_ref().filter(|conversation| fits(conversation.context_tokens));
    let mut brief = Brief::new(goal, Role::Lead, None, update(standalone, goal, news))
        .continuing(conversation, update(Prompt::default(), goal, news));
    brief.call.request["news"] = json!(news);
    brief.call.request["failing"] =
        json!(goal.failures().map(|(_, name)| name).collect::<Vec<_>>());
    brief
}

pub fn observer(goal: &Goal) -> Brief {
    let spent = format!(
        "{} of {} agent steps",
        goal.spending.agent_steps, goal.charter.settings.limits.steps_per_goal
    );
    let prompt = Prompt::for_goal(goal)
        .section("The plan", &plan(goal))
        .section("Spent", &spent)
        .list("What happened last, oldest first", &goal.observer.recent)
        .section("Your last advice", &goal.observer.advice);
    Brief::new(goal, Role::Observer, None, prompt)
}

const READ_ONLY: &str = "It is not a git repository, so nothing may be changed. Answer through `read_only` parts. If the \
                         goal needs edits, finish at once and tell the user to run `git init` first.";
const NO_CHECKS: &str =
    "None were found, so each part that changes code needs `checks` of its own.";

fn entries<'a>(
    catalogue: impl Iterator<Item = (&'a String, &'a String)>,
) -> impl Iterator<Item = String> {
    catalogue
        .take(200)
        .map(|(name, description)| format!("`{name}`: {}", text::line(description, 300)))
}

fn update(prompt: Prompt, goal: &Goal, news: &[News]) -> Prompt {
    let failing: Vec<_> = goal.failures().map(|(_, name)| name.clone()).collect();
    let health = match (goal.health.measured, failing.is_empty()) {
        (false, _) => {
            "They are running on the base now. You will be told of any failure that no part claims."
                .into()
        }
        (true, true) => String::new(),
        (true, false) => format!("Failing now: {}", text::some_of(&failing, 50)),
    };
    let share = (NEWS_BYTES / news.len().max(1)).max(200);
    let news = news.iter().map(|news| {
        let part = news.part.as_ref().map(|part| format!("Part {part}: ")).unwrap_or_default();
        format!("{part}{}", text::head(&news.text, share))
    });
    prompt
        .section("The plan", &plan(goal))
        .section("The checks", &health)
        .list(
            "Waiting for the user",
            goal.cards.values().take(20).map(|card| text::line(&card.about, 300)),
        )
        .list("News", news)
}

fn plan(goal: &Goal) -> String {
    let status = goal.status();
    let parts = status.parts.iter().flatten().zip(goal.plan.values());
    let (settled, open): (Vec<_>, Vec<_>) = parts.partition(|(_, part)| part.is_settled());
    let older = settled.len().saturating_sub(SETTLED_PARTS);
    let mut lines: Vec<_> = (older > 0)
        .then(|| "(Earlier parts are settled; $LEADHAND_REQUEST lists them.)".to_owned())
        .into_iter()
        .collect();
    for (status, part) in &settled[older..] {
        lines.push(line(status));
        let report = part
            .candidate
            .offer
            .as_ref()
            .and_then(|offer| offer.report.as_ref())
            .filter(|_| part.spec.read_only);
        lines.extend(report.map(|report| text::fenced(&text::head(report, 8_000))));
    }
    for (status, part) in open.iter().take(OPEN_PARTS) {
        lines.push(line(status));
        lines.push(format!(
            "  requirements: {}",
            text::head(&json!(part.spec.requirements).to_string(), 2_000)
        ));
        for (name, entries) in [("checks", &part.spec.checks), ("fixes", &part.spec.fixes)] {
            lines.extend(
                (!entries.is_empty()).then(|| {
                    format!("  {name}: {}", text::head(&json!(entries).to_string(), 1_000))
                }),
            );
        }
        lines
            .extend(part.failures.last().map(|failure| format!("  last try: {}", failure.summary)));
    }
    lines.extend(
        (open.len() > OPEN_PARTS)
            .then(|| "(More are open; $LEADHAND_REQUEST lists them.)".to_owned()),
    );
    lines.join("\n")
}

fn line(part: &PartStatus) -> String {
    let state = json!(part.state);
    let commit =
        part.commit.as_ref().map(|commit| format!(" as {}", commit.short())).unwrap_or_default();
    let detail = part.detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
    format!(
        "- {}, stage {}, {}{commit}{detail}: {}",
        part.id,
        part.stage,
        state.as_str().unwrap_or_default(),
        text::line(&part.title, 200)
    )
}
