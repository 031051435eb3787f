//! What a check's command calls: runners, and the scripts and make targets on the way to them.
//!
//! This reads shell without running it, so it sees only what is spelled out.

use super::{makefile::Makefile, paths};
use crate::domain::{census::Runner, pattern::pattern};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The text of files by path, or `None` for one that does not exist.
pub type Files = HashMap<String, Option<String>>;

#[derive(Debug, Default)]
pub struct Calls {
    /// Every command that was reached, from its program on.
    pub commands: Vec<Vec<String>>,
    /// The scripts and makefiles that decide the verdict, and names that would take their place.
    pub harness: BTreeSet<String>,
    /// The names of the package.json scripts that were reached.
    pub scripts: BTreeSet<String>,
    /// A runner's output goes to another program, so its form must stay as it is.
    pub piped: bool,
    /// Files to add to [`Files`] before tracing again. The trace is whole when there are none.
    pub unread: BTreeSet<String>,
}

impl Calls {
    pub fn trace(command: &str, files: &Files) -> Self {
        let mut tracer = Tracer { files, calls: Self::default(), visited: HashSet::new() };
        tracer.shell(command, "");
        tracer.calls
    }

    pub fn runners(&self) -> impl Iterator<Item = Runner> {
        self.commands.iter().filter_map(|words| runner(words))
    }

    /// Whether `path` is a script on the way, or the settings of a tool.
    pub(super) fn calls(&self, path: &str) -> bool {
        self.harness.contains(path) || paths::configures(path, self)
    }

    /// Whether any command has `word`, or a path that ends in it.
    pub fn mentions(&self, word: &str) -> bool {
        self.commands.iter().flatten().any(|said| paths::name(said) == word)
    }

    /// Whether it may run tests, as opposed to only building, linting or trying the product.
    pub fn may_test(&self) -> bool {
        let other_runner = pattern!(
            r"^(?:tests?|spec|doctest|verify|tox|nox|mocha|ava|tap|bats|prove|rspec|ctest|phpunit|just|task)$"
        );
        self.runners().next().is_some()
            || self.harness.iter().any(|path| !paths::is_makefile(path))
            || self.commands.iter().any(|words| {
                words[0] != "test" && words.iter().any(|word| other_runner.is_match(word))
            })
            || (!self.harness.is_empty() && self.commands.iter().any(|words| asserts(words)))
    }
}

/// The runner that a command starts, also behind `npx`, `uv run` and their like.
pub fn runner(words: &[String]) -> Option<Runner> {
    if matches!(words.first()?.as_str(), "echo" | "printf" | "grep" | "command" | "which" | "rm") {
        return None;
    }
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    words.iter().take_while(|word| *word != "install").find_map(|word| match paths::name(word) {
        "cargo" if has("test") || has("nextest") => Some(Runner::Cargo),
        "go" if has("test") => Some(Runner::Go),
        "node" | "tsx" if has("--test") => Some(Runner::Tap),
        "pytest" | "py.test" => Some(Runner::Pytest),
        "unittest" => Some(Runner::Unittest),
        "jest" | "jest.js" | "vitest" => Some(Runner::Jest),
        _ => None,
    })
}

/// The package.json script that a command may run.
pub fn package_script(words: &[String]) -> Option<&str> {
    let mut plain = words.iter().map(String::as_str).filter(|word| !word.starts_with('-'));
    match (plain.next()?, plain.next()?) {
        ("npm" | "pnpm" | "yarn" | "bun", "run" | "run-script") => plain.next(),
        ("npm" | "pnpm", "t") => Some("test"),
        ("npm" | "pnpm" | "yarn", script) => Some(script),
        _ => None,
    }
}

struct Tracer<'a> {
    files: &'a Files,
    calls: Calls,
    visited: HashSet<String>,
}

impl<'a> Tracer<'a> {
    fn shell(&mut self, text: &str, folder: &str) {
        let commands = split(text);
        // Beside an assertion, a script that is run is the thing under test.
        let only_drives = !commands.iter().any(|(words, _)| asserts(words));
        let mut folder = folder.to_owned();
        for (words, piped) in commands {
            let first = self.calls.commands.len();
            self.calls.commands.push(words.clone());
            match paths::name(&words[0]) {
                "cd" => {
                    if let Some(to) = words.get(1).filter(|to| !to.contains('$')) {
                        folder = paths::join(&folder, to).unwrap_or_default();
                    }
                }
                "make" | "gmake" => self.make(&words[1..], &folder),
                _ => match package_script(&words) {
                    Some(script) => self.package(script, &folder),
                    None => self.script(&words, &folder, only_drives && !piped),
                },
            }
            self.calls.piped |= piped && self.runs_tests_since(first);
        }
    }

    fn script(&mut self, words: &[String], folder: &str, gives_verdict: bool) {
        let interpreter =
            pattern!(r"^(?:\.|source|(?:ba|da|z)?sh|python[\d.]*|node|tsx|ruby|perl)$");
        let interpreted = words.iter().position(|word| interpreter.is_match(paths::name(word)));
        let at = match interpreted {
            _ if runner(words).is_some() => return,
            Some(at) => match words[at + 1..].iter().position(|word| !word.starts_with('-')) {
                Some(skipped) => at + 1 + skipped,
                None => return,
            },
            None if words[0].contains('/') => 0,
            None => return,
        };
        if at > 0 && words[at - 1] == "-c" {
            return self.shell(&words[at], folder);
        }
        let Some(path) = paths::join(folder, &words[at]) else { return };
        let Some(text) = self.read(&path) else { return };
        if !self.visited.insert(path.clone()) {
            return;
        }
        let sourced = matches!(words[0].as_str(), "." | "source");
        let bare = !sourced && words[at + 1..].iter().all(|word| word.starts_with('-'));
        let decides = paths::is_named_like_harness(&path) || (gives_verdict && bare);
        let is_shell = path.ends_with(".sh") || pattern!(r"^#!.*sh\b").is_match(text);
        let wraps_runner = is_shell && split(text).iter().any(|(words, _)| runner(words).is_some());
        if decides || wraps_runner {
            self.calls.harness.insert(path.clone());
            if is_shell {
                let own_folder = pattern!(r#"\$\(dirname "?\$0"?\)|\$\{0%/\*\}"#);
                let here = format!("./{}", paths::folder(&words[at]));
                self.shell(&own_folder.replace_all(text, regex::NoExpand(&here)), folder);
            }
        }
    }

    fn package(&mut self, script: &str, folder: &str) {
        let Some(path) = paths::join(folder, "package.json") else { return };
        let Some(text) = self.read(&path) else { return };
        let manifest: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
        for name in [format!("pre{script}"), script.to_owned(), format!("post{script}")] {
            self.calls.scripts.insert(name.clone());
            if let Some(command) = manifest["scripts"][&name].as_str()
                && self.visited.insert(format!("{path}:{name}"))
            {
                self.shell(command, folder);
            }
        }
    }

    fn make(&mut self, arguments: &[String], folder: &str) {
        let mut folder = folder.to_owned();
        let mut names = vec!["GNUmakefile", "makefile", "Makefile"];
        let mut targets = Vec::new();
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            match argument {
                "-C" => {
                    folder =
                        paths::join(&folder, arguments.next().unwrap_or("")).unwrap_or_default()
                }
                "-f" => names = arguments.next().into_iter().collect(),
                _ if argument.starts_with('-') || argument.contains('=') => {}
                target => targets.push(target),
            }
        }
        let mut makefile = Makefile::default();
        let mut wanted: Vec<_> = names.into_iter().map(String::from).collect();
        let mut taken = HashSet::new();
        while let Some(name) = wanted.pop() {
            if let Some(path) =
                paths::join(&folder, &name).filter(|path| taken.insert(path.clone()))
            {
                wanted.extend(self.read(&path).into_iter().flat_map(|text| makefile.read(text)));
                self.calls.harness.insert(path);
            }
        }
        for (target, recipe) in makefile.recipes(&targets) {
            if self.visited.insert(format!("{folder}:make:{target}")) {
                recipe.iter().for_each(|line| self.shell(line, &folder));
            }
        }
    }

    fn read(&mut self, path: &str) -> Option<&'a str> {
        let known = self.files.get(path);
        if known.is_none() {
            self.calls.unread.insert(path.to_owned());
        }
        Some(known?.as_deref()?.trim_start_matches('\u{feff}'))
    }

    fn runs_tests_since(&self, first: usize) -> bool {
        self.calls.commands[first..].iter().any(|words| runner(words).is_some())
    }
}

fn asserts(words: &[String]) -> bool {
    pattern!(r"^(?:\[\[?|test|grep|diff|cmp|assert.*|expect.*)$").is_match(&words[0])
}

/// The simple commands in `text`, each with whether another program gets its output.
fn split(text: &str) -> Vec<(Vec<String>, bool)> {
    let text = text.replace("\\\n", " ").replace("2>&1", "");
    let text = pattern!(r"(?m)(?:^|\s)#.*$").replace_all(&text, "");
    let command = pattern!(r"(\$\(|`|)([^;&|()`\n$]*(?:\$[^(;&|\n][^;&|()`\n$]*)*)(\|\||\||)");
    let prefix = pattern!(
        r"^(?:\w+=.*|if|then|else|elif|do|while|until|!|\{|exec|time|env|cross-env|timeout|\d+[smh]?)$"
    );
    let mut commands = Vec::new();
    for (_, [opening, simple, closing]) in command.captures_iter(&text).map(|c| c.extract()) {
        let words = shlex::split(simple.trim()).unwrap_or_else(|| {
            simple.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect()
        });
        let words: Vec<_> = words.into_iter().skip_while(|word| prefix.is_match(word)).collect();
        let redirected = words.iter().any(|word| word.starts_with('>'));
        let captured = !opening.is_empty() || closing == "|" || redirected;
        if !words.is_empty() {
            commands.push((words, captured));
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trace(command: &str, tree: &[(&str, &str)]) -> Calls {
        let mut files = Files::new();
        loop {
            let calls = Calls::trace(command, &files);
            if calls.unread.is_empty() {
                return calls;
            }
            for path in calls.unread {
                let text = tree.iter().find(|(name, _)| *name == path).map(|file| file.1.into());
                files.insert(path, text);
            }
        }
    }

    #[test]
    fn a_runner_is_found_behind_make_npm_and_a_script() {
        let calls = trace(
            "make -C web all",
            &[
                ("web/Makefile", "include x.mk\nall: unit\nunit:\n\t@$(NPM) test\nno:\n\tpytest"),
                ("web/x.mk", "NPM ?= npm"),
                ("web/package.json", r#"{"scripts": {"test": "sh bin/go.sh fast && npm test"}}"#),
                ("web/bin/go.sh", "# pytest\nCI=1 npx jest \"$@\""),
            ],
        );
        assert_eq!(calls.runners().collect::<Vec<_>>(), [Runner::Jest]);
        assert!(["web/x.mk", "web/bin/go.sh"].iter().all(|path| calls.harness.contains(*path)));
        assert!(!calls.piped);
    }

    #[test]
    fn the_script_under_test_is_no_harness() {
        let tree = [
            (
                "test.sh",
                ". ./calc.sh\n. \"$(dirname \"$0\")/helpers.sh\"\n[ \"$(sh app.sh)\" = 1 ]",
            ),
            ("calc.sh", ""),
            ("helpers.sh", ""),
            ("app.sh", ""),
        ];
        assert_eq!(Vec::from_iter(trace("sh test.sh", &tree).harness), ["helpers.sh", "test.sh"]);
        assert!(trace("sh app.sh | grep 1", &tree).harness.is_empty());
        assert!(trace("./app.sh && test -f out", &tree).harness.is_empty());
        assert_eq!(Vec::from_iter(trace("./app.sh", &tree).harness), ["app.sh"]);
    }

    #[test]
    fn output_that_a_program_reads_is_noticed() {
        assert!(trace("go test ./... 2>&1 | grep -c ok", &[]).piped);
        assert!(trace("test -z \"$(cargo test -q)\"", &[]).piped);
        assert!(!trace("cargo test 2>&1 || exit 1", &[]).piped);
    }
}
