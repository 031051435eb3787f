//! Enough of a makefile to tell which commands a target runs.

use crate::domain::pattern::pattern;
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Makefile {
    variables: HashMap<String, String>,
    rules: IndexMap<String, Rule>,
}

#[derive(Default)]
struct Rule {
    prerequisites: String,
    recipe: Vec<String>,
}

impl Makefile {
    /// Takes in one file, and returns those that it includes.
    pub(super) fn read(&mut self, text: &str) -> Vec<String> {
        let assignment = pattern!(r"^(?:export +)?([\w.-]+) *([:?+]*)= *(.*)$");
        let mut includes = Vec::new();
        let mut targets = Vec::new();
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
            if let Some(command) = line.strip_prefix('\t') {
                self.add(&targets, "", command);
            } else if let Some(set) = assignment.captures(line) {
                let value = self.variables.entry(set[1].to_owned()).or_default();
                *value =
                    if &set[2] == "+" { format!("{value} {}", &set[3]) } else { set[3].into() };
            } else if let Some(files) = line.trim_start_matches('-').strip_prefix("include ") {
                includes.extend(files.split_whitespace().map(String::from));
            } else if let Some((names, rest)) = line.split_once(':') {
                let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, ""));
                targets = names.split_whitespace().collect();
                self.add(&targets, prerequisites, command);
            }
        }
        includes
    }

    /// The commands of `targets`, or of the default one, and of all that they need.
    pub(super) fn recipes(&self, targets: &[&str]) -> Vec<(String, Vec<String>)> {
        let mut reached: IndexSet<_> = targets.iter().map(|target| target.to_string()).collect();
        if reached.is_empty() {
            reached.extend(self.rules.keys().find(|target| !target.starts_with('.')).cloned());
        }
        let mut recipes = Vec::new();
        let mut next = 0;
        while let Some(target) = reached.get_index(next).cloned() {
            next += 1;
            if let Some(rule) = self.rules.get(&target) {
                reached.extend(self.expand(&rule.prerequisites).split_whitespace().map(Into::into));
                recipes.push((target, rule.recipe.iter().map(|line| self.expand(line)).collect()));
            }
        }
        recipes
    }

    fn add(&mut self, targets: &[&str], prerequisites: &str, command: &str) {
        for target in targets {
            let rule = self.rules.entry(target.to_string()).or_default();
            rule.prerequisites.extend([" ", prerequisites]);
            rule.recipe.push(command.trim_start_matches([' ', '@', '-', '+']).to_owned());
        }
    }

    fn expand(&self, text: &str) -> String {
        // A variable may refer to itself.
        const DEPTH: usize = 3;
        let value = |reference: &regex::Captures| match &reference[1] {
            "MAKE" => "make".to_owned(),
            name => self.variables.get(name).cloned().unwrap_or_default(),
        };
        let once =
            |text: String, _| pattern!(r"\$[({]([\w.-]+)[)}]").replace_all(&text, value).into();
        (0..DEPTH).fold(text.to_owned(), once).replace("$$", "$")
    }
}
