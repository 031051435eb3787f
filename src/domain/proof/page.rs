//! The proof as a page of Markdown. Users' and agents' text stays text in it: no link, mention or markup.

use super::{CheckProof, PartProof, Proof, ReviewProof, Standing};
use crate::domain::{
    status::{Outcome, PartState},
    text,
};

impl Proof {
    pub fn page(&self) -> String {
        let verified = self.parts.iter().filter(|part| part.state == PartState::Completed).count();
        let outcome = match self.outcome {
            Some(Outcome::Verified) => "Verified",
            Some(Outcome::WithGaps) => "Finished with gaps",
            Some(Outcome::Unchanged) => "Unchanged",
            Some(Outcome::Answered) => "Answered",
            None => "Not finished",
        };
        let mut blocks = vec![
            format!("# Proof of {}", self.goal),
            format!("> {}", words(&self.text, 600)),
            format!(
                "**{outcome}**: {verified} of {} verified, from `{}` to `{}` (tree `{}`).",
                text::count(self.parts.len(), "part"),
                self.base.short(),
                self.commit.short(),
                self.tree.short()
            ),
            bullets(self.notes.iter().map(|note| words(note, 600))),
            table(&self.checks),
            self.cross_check
                .as_ref()
                .map(|review| verdict("The whole change", review))
                .unwrap_or_default(),
        ];
        blocks.extend(self.parts.iter().flat_map(part));
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n") + "\n"
    }
}

fn part(part: &PartProof) -> Vec<String> {
    let state = match part.state {
        PartState::Completed => "Verified",
        PartState::AcceptedWithGap => "Accepted with a gap",
        PartState::Excluded => "Left out",
        _ => "Not verified",
    };
    let commit = part
        .commit
        .as_ref()
        .map_or(", with no commit".into(), |commit| format!(" as `{}`", commit.short()));
    let tree =
        part.tree.as_ref().map(|tree| format!(" (tree `{}`)", tree.short())).unwrap_or_default();
    let requirements = part.requirements.iter().map(|requirement| {
        let verdict = match requirement.verdict {
            Standing::Met => "met",
            Standing::NotMet => "not met",
            Standing::Gap => "gap",
            Standing::NotReviewed => "not reviewed",
        };
        format!("{}. **{verdict}**: {}", requirement.number, words(&requirement.text, 600))
    });
    let names = |heading: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{heading}: {}", words(&text::some_of(names, 10), 600)))
    };
    let facts = [
        part.gap.as_ref().map(|gap| format!("**Gap**: {}", words(gap, 600))),
        part.tester.as_ref().map(|review| verdict("Trial as a user", review)),
        part.review.as_ref().map(|review| verdict("Review", review)),
        (part.checks.is_empty() && part.review.is_some()).then(|| {
            "No check ran on this result: it rests on review, and on any check above.".into()
        }),
        names("New tests that fail on the old code", &part.new_tests.failed_before),
        names("New tests that pass on the old code too", &part.new_tests.passed_before),
    ];
    let tries = part
        .failed_tries
        .iter()
        .zip(1..)
        .map(|(why, number)| format!("Try {number} failed: {}", words(why, 300)));
    let changes = part.test_changes.as_ref().map(|changes| {
        let justified = part.review.as_ref().is_some_and(|review| review.test_changes_justified);
        let (paths, word) = (
            words(&text::some_of(&changes.paths, 10), 600),
            if justified { "justified" } else { "not justified" },
        );
        format!(
            "**Changes to existing tests** in {paths}, {word} by the reviewer:\n\n{}",
            text::fenced(&text::plain(&text::head(&changes.hunks, 6_000)))
        )
    });
    vec![
        format!("## {}: {}", part.id, words(&part.title, 200)),
        format!("{state}{commit}{tree}."),
        requirements.collect::<Vec<_>>().join("\n"),
        table(&part.checks),
        bullets(facts.into_iter().flatten().chain(tries)),
        changes.unwrap_or_default(),
    ]
}

fn table(checks: &[CheckProof]) -> String {
    let row = |check: &CheckProof| {
        let mut tests =
            Vec::from_iter(check.tests.map(|n| {
                format!("{} passed, {} failed, {} skipped", n.passed, n.failed, n.skipped)
            }));
        for (kind, names) in [("failing", &check.failures), ("flaky", &check.flaky)] {
            tests.extend(
                (!names.is_empty())
                    .then(|| format!("{kind}: {}", words(&text::some_of(names, 5), 400))),
            );
        }
        let (exit, log) = (
            check.exit.map_or("none".into(), |status| status.to_string()),
            check.log.as_deref().unwrap_or_default(),
        );
        format!(
            "\n| {} | {exit} | {} | {} |",
            code(&check.command),
            if tests.is_empty() { "no census".into() } else { tests.join("; ") },
            code(log)
        )
    };
    if checks.is_empty() {
        String::new()
    } else {
        checks
            .iter()
            .map(row)
            .fold("| Check | Exit | Tests | Log |\n|---|---|---|---|".into(), |table, row| {
                table + &row
            })
    }
}

fn verdict(what: &str, review: &ReviewProof) -> String {
    let findings: String = review
        .findings
        .iter()
        .take(5)
        .map(|finding| format!(" {}", words(&finding.problem, 300)))
        .collect();
    format!(
        "{what}: **{}**, by {}.{findings}",
        if review.pass { "pass" } else { "fail" },
        code(&review.reviewer)
    )
}

fn bullets(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// One line in which nothing is markup. Words that could be are set as code, which also stops GitHub's own links.
fn words(line: &str, bytes: usize) -> String {
    let active = |word: &str| {
        word.contains(['<', '>', '[', ']', '*', '~', '@', '#', '|', '\\', '&', '$', '`'])
            || word.starts_with('_')
            || word.contains("://")
            || word.contains("www.")
    };
    let line = text::line(line, bytes);
    // Backticks that pair up are the writer's own code spans.
    let spans: Vec<_> = if line.matches('`').count().is_multiple_of(2) {
        line.split('`').collect()
    } else {
        vec![&line]
    };
    let plain = |span: &str| {
        span.split(' ')
            .map(|word| if active(word) { format!(" {} ", code(word)) } else { word.into() })
            .collect::<Vec<_>>()
            .join(" ")
    };
    let joined: String = spans
        .iter()
        .enumerate()
        .map(|(at, span)| if at % 2 == 1 { code(span) } else { plain(span) })
        .collect();
    joined.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn code(line: &str) -> String {
    let line = text::line(line, 300).replace('`', "'").replace('|', "\\|");
    if line.is_empty() { line } else { format!("`{line}`") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_mentions_and_links_become_code() {
        assert_eq!(
            words("Fixes #12, ask @bob\n<img src=x>", 80),
            "Fixes `#12,` ask `@bob` `<img` `src=x>`"
        );
        assert_eq!(
            words("`a | b` of snake_case, [x](http://y) `", 80),
            "`'a` `\\|` `b'` of snake_case, `[x](http://y)` `'`"
        );
        assert_eq!(words("`parse(\"<\")` returns nothing", 80), "`parse(\"<\")` returns nothing");
    }
}
