//! What a result changed about the testing, and what that was before.

use super::{
    calls::Calls,
    graft::{self, Outline},
    homes, manifest, paths,
    renames::{self, Definition},
    rust, units,
};
use crate::domain::{
    census::{Census, Runner},
    change::{Change, Entry},
    ids::Oid,
    pattern::pattern,
};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The text of the blobs that [`Survey::blobs`] asks for.
pub type Texts = HashMap<Oid, String>;

/// Sorted by path.
#[derive(Debug, Default)]
pub struct Edits(pub(super) Vec<Edit>);

#[derive(Debug)]
pub(super) struct Edit {
    pub change: Change,
    pub reach: Reach,
    /// The earlier testing, to go with the new code.
    earlier: Version,
    /// The new testing, to go with the old code.
    later: Version,
    pub defined_before: Vec<Definition>,
    pub defined_after: Vec<Definition>,
    pub homes: Vec<String>,
}

/// Which of the earlier tests an edit could affect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// None: it adds whole tests.
    NewTests,
    /// None that passed: it adds a fixture, a helper or a shell test.
    NewSupport,
    /// Those in its file, if it holds any, and otherwise all.
    Suite,
    /// All.
    Shared,
    /// Everything in the checks that call it.
    Script,
    /// Everything in every check.
    Settings,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    Stored(Option<Entry>),
    Made { mode: u32, text: String },
}

impl Version {
    /// `text` in place of `entry`, if there is one.
    fn instead_of(entry: &Option<Entry>, text: String) -> Self {
        entry.as_ref().map_or(Self::Stored(None), |entry| Self::Made { mode: entry.mode, text })
    }
}

/// Tells the testing from the product among a result's changes.
pub struct Survey<'a> {
    changes: &'a [Change],
    calls: Vec<&'a Calls>,
    /// The files that a runner has named as holding tests.
    suites: HashSet<&'a str>,
    /// The names under which changed Python modules and packages are imported.
    modules: HashSet<&'a str>,
    runs_doctests: bool,
}

enum Role {
    Product,
    /// Source with tests inside.
    Mixed,
    Manifest,
    Tests,
    Whole(Reach),
}

impl<'a> Survey<'a> {
    pub fn new(
        changes: &'a [Change],
        calls: Vec<&'a Calls>,
        censuses: impl IntoIterator<Item = &'a Census>,
    ) -> Self {
        let tests = censuses.into_iter().flat_map(|census| census.tests.values());
        let suites = tests
            .filter(|test| matches!(test.runner, Runner::Pytest | Runner::Rustdoc))
            .map(|test| test.suite.trim_start_matches("src/../"))
            .collect();
        let modules = (changes.iter().map(|change| &change.path))
            .filter(|path| !paths::serves_tests(path))
            .filter_map(|path| path.strip_suffix(".py"))
            .flat_map(|module| module.split('/'))
            .collect();
        let mut words = calls.iter().flat_map(|calls| calls.commands.iter().flatten());
        let runs_doctests = words.any(|word| word.contains("doctest"));
        Self { changes, calls, suites, modules, runs_doctests }
    }

    pub fn blobs(&self) -> Vec<Oid> {
        let needs_text = |change: &&Change| match self.role(change) {
            Role::Mixed | Role::Manifest => true,
            Role::Tests => paths::is_code(&change.path),
            Role::Product | Role::Whole(_) => false,
        };
        let changes = self.changes.iter().filter(needs_text);
        let entries = changes.flat_map(|change| change.before.iter().chain(&change.after));
        entries.filter(|entry| entry.is_file()).map(|entry| entry.oid.clone()).collect()
    }

    pub fn edits(&self, texts: &Texts) -> Edits {
        let text = |entry: &Option<Entry>| {
            let text = entry.as_ref().and_then(|entry| texts.get(&entry.oid));
            text.map_or("", |text| text.trim_start_matches('\u{feff}'))
        };
        let scripts = self.calls.iter().flat_map(|calls| &calls.scripts);
        let scripts: BTreeSet<_> = scripts.map(String::as_str).collect();
        let (mut edits, mut mixed) = (Vec::new(), Vec::new());
        for change in self.changes {
            let (old, new) = (text(&change.before), text(&change.after));
            let is_python = change.path.ends_with(".py");
            // pytest can be told to collect tests from files of any name.
            let is_test_module = || is_python && pattern!(r"(?m)^\s*def test").is_match(old);
            match self.role(change) {
                Role::Product => {}
                Role::Whole(reach) => edits.push(Edit::whole(change, reach, "", "")),
                Role::Mixed if !is_test_module() => {
                    let outline = |text| match is_python {
                        true => Outline::of_python(text),
                        false => rust::outline(text, false),
                    };
                    if [old, new]
                        .iter()
                        .any(|text| pattern!(r"test|```|~~~|>>>|/     ").is_match(text))
                    {
                        mixed.push((change, outline(old), outline(new)));
                    }
                }
                Role::Mixed | Role::Tests => {
                    edits.push(Edit::whole(
                        change,
                        self.reach_of_tests(change, old, new),
                        old,
                        new,
                    ));
                }
                Role::Manifest => {
                    let earlier = manifest::with_old_testing(&change.path, old, new, &scripts);
                    edits.extend(earlier.map(|earlier| Edit {
                        earlier: Version::instead_of(&change.after, earlier),
                        ..Edit::whole(change, Reach::Settings, "", "")
                    }));
                }
            }
        }
        edits.extend(inside_source(mixed));
        edits.sort_by(|a, b| a.change.path.cmp(&b.change.path));
        Edits(edits)
    }

    fn role(&self, change: &Change) -> Role {
        let path = &*change.path;
        let (is_new, extension) = (change.before.is_none(), paths::stem_and_extension(path).1);
        let is_called = self.calls.iter().any(|calls| calls.calls(path));
        if paths::steers_runner(path) || (is_new && paths::intrudes(path)) {
            Role::Whole(if extension == "py" { Reach::Shared } else { Reach::Settings })
        } else if paths::serves_tests(path) {
            Role::Tests
        } else if manifest::is_manifest(path) {
            Role::Manifest
        } else if is_called {
            Role::Whole(Reach::Script)
        } else if self.suites.contains(path) && matches!(extension, "md" | "rst" | "txt") {
            Role::Whole(Reach::Suite)
        } else if extension == "rs"
            || (extension == "py" && (self.runs_doctests || self.suites.contains(path)))
        {
            Role::Mixed
        } else {
            Role::Product
        }
    }

    fn reach_of_tests(&self, change: &Change, old: &str, new: &str) -> Reach {
        let (stem, extension) = paths::stem_and_extension(&change.path);
        let is_new = change.before.is_none();
        let is_shell = matches!(extension, "sh" | "bash");
        let is_plain = change.after.as_ref().is_some_and(Entry::is_file)
            && change
                .before
                .iter()
                .all(|old| Some(old.mode) == change.after.as_ref().map(|new| new.mode));
        let by_units = match extension {
            _ if !paths::is_code(&change.path) && is_new => Reach::NewSupport,
            _ if !paths::is_code(&change.path) => Reach::Suite,
            "rs" => units::reach(&rust::outline(old, true).units, &rust::outline(new, true).units),
            _ if is_shell && (is_new || units::shell_only_adds(old, new)) => Reach::NewSupport,
            _ if is_shell => Reach::Suite,
            _ => units::reach(
                &units::by_indentation(old, extension),
                &units::by_indentation(new, extension),
            ),
        };
        let least = if !is_plain {
            Reach::Suite
        } else if !is_new || paths::holds_tests(&change.path) {
            Reach::NewTests
        } else if extension == "py" && stem != "__init__" && self.modules.contains(stem) {
            // The tests' folder comes first on Python's path.
            Reach::Shared
        } else {
            Reach::NewSupport
        };
        by_units.max(least)
    }
}

fn inside_source(mut files: Vec<(&Change, Outline, Outline)>) -> Vec<Edit> {
    files.retain(|(_, old, new)| old.reach(new).is_some());
    let earlier = graft::graft(&files.iter().map(|(_, old, new)| (new, old)).collect::<Vec<_>>());
    let later = graft::graft(&files.iter().map(|(_, old, new)| (old, new)).collect::<Vec<_>>());
    let edit = |((change, old, new), ((earlier, is_heir), (later, _))): (
        (&Change, Outline, Outline),
        _,
    )| {
        let least = if is_heir { Reach::Suite } else { Reach::NewTests };
        let reach = old.reach(&new).map_or(least, |reach| reach.max(least));
        Edit {
            earlier: Version::instead_of(&change.after, earlier),
            later: Version::instead_of(&change.before, later),
            ..Edit::whole(change, reach, &old.test_code(), &new.test_code())
        }
    };
    files.into_iter().zip(earlier.into_iter().zip(later)).map(edit).collect()
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What to put into the new tree so that it is tested as the old one was.
    pub fn earlier(&self) -> impl Iterator<Item = (&str, &Version)> {
        self.0.iter().map(|edit| (&*edit.change.path, &edit.earlier))
    }

    /// What to put into the old tree so that it has the new tests. Its checks stay as they were.
    pub fn later(&self) -> impl Iterator<Item = (&str, &Version)> {
        let tests = self.0.iter().filter(|edit| edit.reach < Reach::Script);
        tests.map(|edit| (&*edit.change.path, &edit.later))
    }

    /// The paths whose whole change is worth showing. The others are source files, of which only the tests are.
    pub fn shown_whole(&self) -> HashSet<&str> {
        let is_whole = |edit: &&Edit| {
            edit.reach == Reach::Settings || matches!(edit.earlier, Version::Stored(_))
        };
        self.0.iter().filter(is_whole).map(|edit| &*edit.change.path).collect()
    }
}

impl Edit {
    pub(super) fn only_adds(&self) -> bool {
        self.reach <= Reach::NewSupport
    }

    fn whole(change: &Change, reach: Reach, old: &str, new: &str) -> Self {
        let (defined_before, defined_after) =
            (renames::definitions(old), renames::definitions(new));
        Self {
            homes: homes::of_file(&change.path, defined_before.iter().chain(&defined_after)),
            change: change.clone(),
            reach,
            earlier: Version::Stored(change.before.clone()),
            later: Version::Stored(change.after.clone()),
            defined_before,
            defined_after,
        }
    }
}
