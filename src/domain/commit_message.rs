//! The conventional message of a part's commit.

use super::{ids::GoalId, plan::PartSpec, text};

const TYPES: &[&str] =
    &["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test"];

pub fn of(goal: &GoalId, spec: &PartSpec) -> String {
    let options =
        textwrap::Options::new(72).initial_indent("- ").subsequent_indent("  ").break_words(false);
    let requirements =
        spec.requirements.iter().map(|line| textwrap::fill(&text::line(line, 1_000), &options));
    let body = requirements.collect::<Vec<_>>().join("\n");
    format!("{}\n\n{body}\n\nLeadhand-Goal: {goal}\nLeadhand-Part: {}\n", subject(spec), spec.id)
}

fn subject(spec: &PartSpec) -> String {
    let title = text::line(&spec.title, 90);
    let title = title.trim_end_matches('.');
    let kind = title.split_once(": ").and_then(|(prefix, _)| prefix.split(['(', '!']).next());
    if kind.is_some_and(|kind| TYPES.contains(&kind)) {
        return title.to_owned();
    }
    let (verb, rest) = title.split_once(' ').unwrap_or((title, ""));
    let kind = match verb.to_lowercase().as_str() {
        "fix" | "mend" | "repair" | "correct" => "fix",
        "document" | "describe" | "explain" => "docs",
        "refactor" | "rename" | "extract" | "simplify" => "refactor",
        "test" => "test",
        _ if !spec.fixes.is_empty() => "fix",
        _ => "feat",
    };
    // An acronym or an identifier keeps its capitals.
    let verb = if verb.chars().skip(1).any(char::is_uppercase) {
        verb.to_owned()
    } else {
        verb.to_lowercase()
    };
    format!("{kind}: {verb} {rest}").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_title_becomes_a_conventional_subject() {
        for (title, expected) in [
            ("fix(parser)!: accept empty input", "fix(parser)!: accept empty input"),
            ("Fix the login.", "fix: fix the login"),
            ("HTTP client:\nretries", "feat: HTTP client: retries"),
            ("Document 登录", "docs: document 登录"),
        ] {
            assert_eq!(subject(&PartSpec { title: title.into(), ..Default::default() }), expected);
        }
    }
}
