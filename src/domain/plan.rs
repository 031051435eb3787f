//! What the Lead says of a part, and what makes a plan sound.

use super::{definitions::WorkflowChoice, ids::PartId, text};
use globset::{GlobBuilder, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

pub const MOST_PARTS: usize = 2_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PartSpec {
    /// Letters, digits, `-` and `_`.
    pub id: PartId,
    /// The subject of its commit, such as "fix(parser): accept empty input".
    pub title: String,
    /// All that a worker who has not seen the repository needs to know.
    #[serde(default)]
    pub brief: String,
    /// Each one a statement that a reviewer can find true or false.
    pub requirements: Vec<String>,
    /// The parts whose results it builds on.
    #[serde(default)]
    pub after: Vec<PartId>,
    /// From 1. You read a stage's results before the next one starts.
    #[serde(default)]
    pub stage: Option<u32>,
    /// Shell commands that must pass, besides the project's checks.
    #[serde(default)]
    pub checks: Vec<String>,
    /// The failing tests or checks that it must mend, by name.
    #[serde(default)]
    pub fixes: Vec<String>,
    /// Paths or globs of existing tests whose meaning it has to change.
    #[serde(default)]
    pub may_change_tests: Vec<String>,
    #[serde(default)]
    pub risk: Risk,
    #[serde(default)]
    pub estimate_minutes: Option<f64>,
    #[serde(default)]
    pub cost_drivers: Vec<String>,
    /// Its result is a report, and it changes no file.
    #[serde(default)]
    pub read_only: bool,
    /// It changes a screen or an interface that a tester should try.
    #[serde(default)]
    pub changes_screens: bool,
    /// From the catalogue. By default `worker`.
    #[serde(default)]
    pub role: Option<String>,
    #[serde(default)]
    pub skills: Vec<String>,
    /// The tool servers that its steps get.
    #[serde(default)]
    pub connections: Vec<String>,
    /// A name from the catalogue, or steps of your own. By default one worker.
    #[serde(default)]
    pub workflow: Option<WorkflowChoice>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Risk {
    #[default]
    Low,
    Medium,
    High,
}

macro_rules! amendment {
    ($($field:ident: $type:ty),* $(,)?) => {
        /// Each field that is given replaces the part's own.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct Amendment {
            pub id: PartId,
            $(pub $field: Option<$type>,)*
        }

        impl Amendment {
            pub fn applied_to(self, mut spec: PartSpec) -> PartSpec {
                $(if let Some(value) = self.$field {
                    spec.$field = value.into();
                })*
                spec
            }
        }
    };
}

amendment! {
    title: String,
    brief: String,
    requirements: Vec<String>,
    after: Vec<PartId>,
    stage: u32,
    checks: Vec<String>,
    fixes: Vec<String>,
    may_change_tests: Vec<String>,
    risk: Risk,
    estimate_minutes: f64,
    cost_drivers: Vec<String>,
    read_only: bool,
    changes_screens: bool,
    role: String,
    skills: Vec<String>,
    connections: Vec<String>,
    workflow: WorkflowChoice,
}

impl PartSpec {
    pub fn stage(&self) -> u32 {
        self.stage.unwrap_or(1)
    }

    pub fn validate(&self, project_has_checks: bool) -> Result<(), String> {
        let id = &self.id;
        let in_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if id.is_empty() || id.len() > 64 || id.starts_with('-') || !id.chars().all(in_name) {
            return Err(format!(
                "the id `{}` must be 1 to 64 letters, digits, `-` or `_`",
                text::line(id, 80)
            ));
        }
        let blank = |text: &String| text.trim().is_empty();
        if blank(&self.title) {
            return Err(format!("part `{id}` has no title"));
        }
        if self.requirements.is_empty() || self.requirements.iter().any(blank) {
            return Err(format!(
                "part `{id}` needs at least one requirement, and none may be empty"
            ));
        }
        if self.checks.iter().chain(&self.fixes).any(blank) {
            return Err(format!("part `{id}` has an empty entry in `checks` or `fixes`"));
        }
        if let Some(error) = self.may_change_tests.iter().find_map(|pattern| matcher(pattern).err())
        {
            return Err(format!("part `{id}` has a bad pattern in `may_change_tests`: {error}"));
        }
        if !project_has_checks
            && self.checks.is_empty()
            && !self.read_only
            && !self.speaks_of_documentation()
        {
            return Err(format!(
                "part `{id}` changes code and no check would judge it, as the project has none. Give it `checks`; \
                 if it changes only documentation, start its title with `docs:`"
            ));
        }
        Ok(())
    }

    /// What a part that has started may not give up.
    pub fn keeps_promises_of(&self, started: &Self) -> Result<(), String> {
        let id = &self.id;
        if !self.requirements.starts_with(&started.requirements) {
            return Err(format!(
                "part `{id}` has started, so it cannot lose a requirement: repeat the old ones word for word and add \
                 new ones after them, or use `propose_gap` or `exclude`"
            ));
        }
        if let Some(lost) = started.fixes.iter().find(|entry| !self.fixes.contains(entry)) {
            return Err(format!(
                "part `{id}` has started, so it cannot lose `{lost}` from `fixes`"
            ));
        }
        if started.changes_screens && !self.changes_screens {
            return Err(format!("part `{id}` has started, so it cannot lose `changes_screens`"));
        }
        if self.read_only != started.read_only {
            return Err(format!("part `{id}` has started, so `read_only` cannot change"));
        }
        if self.checks.len() < started.checks.len() {
            return Err(format!(
                "part `{id}` has started, so a wrong check can be replaced but not dropped"
            ));
        }
        Ok(())
    }

    /// Whether a review of `old` leaves something in this version unjudged.
    pub fn asks_more_of_review_than(&self, old: &Self) -> bool {
        self.requirements != old.requirements
            || old.checks.iter().any(|check| !self.checks.contains(check))
    }

    /// Whether `may_change_tests` covers `path`, as a file, a folder or a pattern.
    pub fn declares(&self, path: &str) -> bool {
        self.may_change_tests
            .iter()
            .map(|entry| entry.trim_start_matches("./").trim_end_matches('/'))
            .any(|entry| {
                std::path::Path::new(path).starts_with(entry) && !entry.is_empty()
                    || matcher(entry).is_ok_and(|glob| glob.is_match(path))
            })
    }

    /// A guess that only lets the part start. The files of its result decide whether review is enough.
    fn speaks_of_documentation(&self) -> bool {
        let words =
            format!("{} {} {}", self.id, self.title, self.requirements.join(" ")).to_lowercase();
        let signs =
            ["doc", "docs", "document", "documentation", "readme", "changelog", "md", "rst"];
        words.split(|c: char| !c.is_alphanumeric()).any(|word| signs.contains(&word))
    }
}

fn matcher(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}

/// Orders `specs` so that each comes after what it depends on, or says why that cannot be done.
pub fn in_order<'a>(specs: &[&'a PartSpec]) -> Result<Vec<&'a PartSpec>, String> {
    let index: HashMap<_, _> = specs.iter().enumerate().map(|(at, spec)| (&spec.id, at)).collect();
    let mut dependents = vec![Vec::new(); specs.len()];
    for (at, spec) in specs.iter().enumerate() {
        for earlier in &spec.after {
            let unknown =
                || format!("part `{}` comes after `{earlier}`, which is not in the plan", spec.id);
            dependents[*index.get(earlier).ok_or_else(unknown)?].push(at);
        }
    }
    let mut awaited: Vec<_> = specs.iter().map(|spec| spec.after.len()).collect();
    let mut order: Vec<_> = (0..specs.len()).filter(|at| awaited[*at] == 0).collect();
    let mut next = 0;
    while let Some(&at) = order.get(next) {
        next += 1;
        for &dependent in &dependents[at] {
            awaited[dependent] -= 1;
            if awaited[dependent] == 0 {
                order.push(dependent);
            }
        }
    }
    if order.len() < specs.len() {
        let stuck =
            specs.iter().zip(awaited).filter(|(_, awaited)| *awaited > 0).map(|(spec, _)| &spec.id);
        return Err(format!(
            "`after` has a cycle, so these could never start: {}",
            text::some_of(stuck, 10)
        ));
    }
    Ok(order.into_iter().map(|at| specs[at]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(id: &str, after: &[&str]) -> PartSpec {
        let after = after.iter().map(|id| (*id).into()).collect();
        PartSpec {
            id: id.into(),
            title: "Do it".into(),
            requirements: vec!["done".into()],
            after,
            ..Default::default()
        }
    }

    #[test]
    fn parts_are_ordered_and_cycles_are_named() {
        let (a, b, c) = (spec("a", &["b"]), spec("b", &[]), spec("c", &["c"]));
        assert_eq!(in_order(&[&a, &b]).unwrap(), [&b, &a]);
        assert!(in_order(&[&a, &b, &c]).unwrap_err().ends_with("never start: c"));
        assert!(in_order(&[&a]).unwrap_err().contains("not in the plan"));
    }

    #[test]
    fn only_documentation_may_go_without_a_check() {
        assert!(spec("a", &[]).validate(false).unwrap_err().contains("no check"));
        assert_eq!(
            PartSpec { title: "docs: explain it".into(), ..spec("a", &[]) }.validate(false),
            Ok(())
        );
        assert!(spec("../a", &[]).validate(true).is_err());
    }

    #[test]
    fn declarations_cover_files_folders_and_patterns() {
        let declaring =
            |entry: &str| PartSpec { may_change_tests: vec![entry.into()], ..Default::default() };
        for entry in ["tests/unit/a.py", "./tests/", "tests/**", "**/*.py"] {
            assert!(declaring(entry).declares("tests/unit/a.py"), "{entry}");
        }
        for entry in ["test", "tests/*.py", "", "/"] {
            assert!(!declaring(entry).declares("tests/unit/a.py"), "{entry}");
        }
    }
}
