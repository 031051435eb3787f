//! One run of one check on one tree.

use super::{Census, Outcome, Output};
use crate::domain::{ids::StepId, pattern::pattern, step::StepEnd, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// `None` if it ran out of time or never started.
    pub exit: Option<i32>,
    /// The likely cause, if it could not run at all.
    pub could_not_run: Option<String>,
    /// It was stopped from outside, which says nothing about the tree. Such a run is not worth caching.
    pub interrupted: bool,
    /// It failed because the tree does not have the script, target or test file that it names.
    pub absent: bool,
    pub census: Option<Census>,
    pub log: Option<StepId>,
    /// The part of a failed run's output that explains it.
    pub excerpt: String,
}

impl Run {
    pub fn could_not_run(cause: impl Into<String>) -> Self {
        let cause = cause.into();
        Self { excerpt: cause.clone(), could_not_run: Some(cause), ..Self::default() }
    }

    pub fn of(end: &StepEnd, output: &Output) -> Self {
        let (exit, note) = match end {
            StepEnd::Finished => (Some(0), ""),
            StepEnd::Exited(status) => (Some(*status), ""),
            StepEnd::TimedOut => (None, "\nThe check ran out of time."),
            StepEnd::Silent => (None, "\nThe check was silent for too long."),
            StepEnd::Failed(fault) => return Self::interrupted(&fault.message),
            StepEnd::Cancelled | StepEnd::Lost => {
                return Self::interrupted("the check was interrupted");
            }
        };
        let mut run = Self { exit, census: Census::of(output), ..Self::default() };
        if !run.passed() {
            let note = match exit {
                Some(0) if run.fails_unexplained() => "\nThe tests ended early, with status 0.",
                _ => note,
            };
            run.excerpt = excerpt(&output.log) + note;
        }
        if exit.is_some_and(|status| status != 0) && run.tests_ran() == 0 {
            run.could_not_run = missing_tool(&output.log);
            run.absent = run.could_not_run.is_none() && names_what_is_absent(&output.log);
        }
        run
    }

    pub fn passed(&self) -> bool {
        self.failed_tests().next().is_none() && !self.fails_unexplained()
    }

    pub fn tests_ran(&self) -> usize {
        self.census.as_ref().map_or(0, Census::ran)
    }

    /// Its failed tests, whatever its status, and `check` if they do not tell the whole story.
    pub fn failures(&self, check: &str) -> BTreeSet<String> {
        let whole = self.fails_unexplained().then(|| check.to_owned());
        self.failed_tests().cloned().chain(whole).collect()
    }

    pub fn fails_unexplained(&self) -> bool {
        self.exit.is_none()
            || self.census.as_ref().is_some_and(|census| census.cut_short)
            || (self.exit != Some(0) && self.failed_tests().next().is_none())
    }

    fn failed_tests(&self) -> impl Iterator<Item = &String> {
        self.census.iter().flat_map(|census| census.named(Outcome::Failed))
    }

    fn interrupted(cause: &str) -> Self {
        Self { interrupted: true, ..Self::could_not_run(cause) }
    }
}

/// What the machine or the copy lacks, as opposed to what the project has yet to write.
fn missing_tool(log: &str) -> Option<String> {
    let program = pattern!(
        r"(?m)^(?:(?:/usr)?/bin/)?(?:sh|bash|make(?:\[\d+\])?|env): (?:(?:line )?\d+: )?"
        r"['‘]?([\w.+-]+|\S*(?:node_modules|venv)/\S+?)['’]?: (?:(?:command )?not found|No such file)"
        r"|\b(cargo|go|node|npm|npx|pnpm|yarn|python3?|pytest|jest|vitest|make): (?:command )?not found"
        r"|python[\d.]*: No module named '?(pytest|coverage|tox|nox|mypy|ruff)\b"
        r"|no such command: `([\w-]+)`"
    );
    let env_file = pattern!(
        r"(?mi)^.*(?:(?:no such file|not found|cannot open|can't open|ENOENT).*[ /'\x22](\.env[\w.]*)"
        r"|[ /'\x22](\.env[\w.]*).*(?:no such file|not found))"
    );
    let named = |pattern: &regex::Regex| {
        let found = pattern.captures(log)?;
        Some(found.iter().skip(1).flatten().next()?.as_str())
    };
    if let Some(file) = named(env_file) {
        return Some(format!(
            "{file} is missing. If git ignores it, name it in `include` so that each copy gets it"
        ));
    }
    let program = named(program).filter(|name| !name.ends_with(".sh"))?;
    Some(format!("{program} was not found. Install it, or have `setup` install it in each copy"))
}

fn names_what_is_absent(log: &str) -> bool {
    pattern!(
        r"(?m)^(?:sh|bash): .*(?:cannot open|Can't open|No such file|not found)"
        r"|: can't open file '|^ERROR: (?:file or directory )?not found: |Start directory is not importable"
        r"|^error: no test target named|^error: could not find `Cargo.toml`"
        r"|^make.*(?:No rule to make target '[^']*'\.|no makefile found)"
        r"|Missing script: |Could not read package.json|^No tests? (?:files )?found|^Could not find '"
        r"|does not contain main module|go.mod file not found"
    )
    .is_match(log)
}

/// The output from the first sign of trouble, and its end, without the tests that passed.
fn excerpt(log: &str) -> String {
    const BYTES: usize = 2000;
    let routine = pattern!(
        r"\.\.\. ok$|^\s*(?:ok \d|PASS|--- PASS|=== (?:RUN|PAUSE|CONT)|Compiling |Download|✓|✔)"
    );
    let lines: Vec<_> = log.lines().filter(|line| !routine.is_match(line)).collect();
    let telling = lines.join("\n");
    if telling.len() <= 2 * BYTES {
        return telling;
    }
    let trouble =
        pattern!(r"(?m)^\s*(?:error|ERROR|FAIL|failures:|not ok|--- FAIL|panic|●|=+ (?:FAIL|ERR))");
    let rest = &telling[trouble.find(&telling).map_or(0, |sign| sign.start())..];
    match rest.len() <= 2 * BYTES {
        true => text::tail(&telling, 2 * BYTES).into_owned(),
        false => format!("{}\n{}", text::head(rest, BYTES), text::tail(rest, BYTES)),
    }
}
