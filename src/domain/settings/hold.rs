//! Rules that hold a part for the user, whatever the Lead says of its risk.

use crate::domain::{definitions::WorkflowChoice, plan::PartSpec};
use globset::{Glob, GlobSet};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hold {
    pub paths: Vec<String>,
    pub commands: Vec<String>,
    /// In a round, a part that is estimated to take longer is held.
    pub estimate_minutes: u32,
}

impl Default for Hold {
    fn default() -> Self {
        Self { paths: Vec::new(), commands: Vec::new(), estimate_minutes: 60 }
    }
}

impl Hold {
    /// Judges what a part says of itself. What it then does is judged again, on its result.
    pub fn met_by(&self, spec: &PartSpec) -> Option<String> {
        if self.paths.is_empty() && self.commands.is_empty() {
            return None;
        }
        let steps = if let Some(WorkflowChoice::Composed(steps)) = &spec.workflow {
            &steps[..]
        } else {
            &[]
        };
        let steps = steps.iter().flat_map(|step| step.run.iter().chain(&step.prompt));
        let texts: Vec<_> = [&spec.title, &spec.brief]
            .into_iter()
            .chain(&spec.requirements)
            .chain(&spec.checks)
            .chain(steps)
            .collect();
        if let Some(command) =
            self.commands.iter().find(|command| texts.iter().any(|text| text.contains(*command)))
        {
            return Some(format!("it names `{command}`, which `hold.commands` lists"));
        }
        let in_path = |c: char| c.is_alphanumeric() || "/._-*".contains(c);
        let words = texts
            .iter()
            .flat_map(|text| text.split(move |c| !in_path(c)))
            .map(|word| word.trim_end_matches('.'));
        let path = matching(&self.paths, words).into_iter().next().filter(|_| !spec.read_only)?;
        Some(format!("it names {path}, which `hold.paths` covers"))
    }
}

/// Those of `paths` that one of `patterns` covers. The patterns were checked when they were read.
pub fn matching<'a>(patterns: &[String], paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let globs = GlobSet::new(patterns.iter().filter_map(|pattern| Glob::new(pattern).ok()))
        .unwrap_or_default();
    paths.into_iter().filter(|path| globs.is_match(path)).map(str::to_owned).collect()
}
