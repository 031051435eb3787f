//! Narrows a check to some of its tests, where its runner can be told so.

use super::{
    calls::{self, Calls},
    paths,
};
use crate::domain::{
    census::{Runner, Test},
    pattern::pattern,
    settings::Check,
};
use std::collections::BTreeSet;

/// With more names than this, whole files or modules are selected.
const MOST_NAMES: usize = 200;
/// Linux allows 128 KiB for one argument, and the command is one.
const LONGEST_COMMAND: usize = 60_000;

/// `check`, running at least `tests`, which live in `files`.
pub(super) fn select(
    check: &Check,
    calls: &Calls,
    tests: &[&Test],
    files: &[&str],
) -> Option<Check> {
    let simple = pattern!(r"^(cd [\w./-]+ && |)([^;&|<>`()#\n]*)$").captures(check.run.trim())?;
    let (_, [enter, command]) = simple.extract();
    let [runner] = calls.runners().collect::<Vec<_>>()[..] else { return None };
    let is_its_own = |test: &&Test| {
        test.runner == runner || (runner, test.runner) == (Runner::Cargo, Runner::Rustdoc)
    };
    if tests.is_empty() || !tests.iter().all(is_its_own) || calls.piped {
        return None;
    }
    let arguments = arguments(runner, tests, files)?;
    let arguments = shlex::try_join(arguments.iter().map(String::as_str)).ok()?;
    let has_dashes = |words: &[String]| words.iter().any(|word| word == "--");
    let (start, runs) = match &calls.commands[usize::from(!enter.is_empty())..] {
        [only] => (command.to_owned(), only),
        [outer, inner] if calls::package_script(outer).is_some() => {
            let dashes = if outer[0] == "npm" && !has_dashes(outer) { " --" } else { "" };
            (format!("{command}{dashes}"), inner)
        }
        _ if runner == Runner::Pytest => {
            let more = shlex::try_quote(&arguments).ok()?;
            let run = format!("{enter}PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS \"{more} {command}");
            return narrowed(check, run);
        }
        _ => return None,
    };
    let start = match runner {
        Runner::Cargo if !has_dashes(runs) => format!("{start} --"),
        Runner::Tap if !enter.is_empty() => return None,
        // The files take the place of those that node was given.
        Runner::Tap if runs.last().is_some_and(|last| !last.starts_with('-')) => {
            pattern!(r"^(.* --test)(?: [^-\s]\S*)+$").captures(&start)?[1].to_owned()
        }
        _ => start,
    };
    narrowed(check, format!("{enter}{start} {arguments}"))
}

fn narrowed(check: &Check, run: String) -> Option<Check> {
    (run.len() <= LONGEST_COMMAND).then(|| Check { run, ..check.clone() })
}

fn arguments(runner: Runner, tests: &[&Test], files: &[&str]) -> Option<Vec<String>> {
    let by_file = tests.len() > MOST_NAMES;
    let filters: BTreeSet<_> = tests.iter().map(|test| filter(test, by_file)).collect();
    let filters: Vec<_> = filters.into_iter().collect();
    let are_plain = filters.iter().all(|filter| pattern!(r"^\w[\w.-]*$").is_match(filter));
    let arguments = match runner {
        Runner::Cargo | Runner::Jest => filters.iter().map(|filter| filter.to_string()).collect(),
        Runner::Pytest if are_plain => vec!["-k".to_owned(), filters.join(" or ")],
        Runner::Unittest => filters.iter().flat_map(|name| ["-k", name]).map(Into::into).collect(),
        Runner::Go if are_plain => vec![format!("-run=^{}$", filters.join("$|^"))],
        Runner::Tap => {
            let scripts = files.iter().filter(|path| paths::holds_tests(path));
            scripts.map(|path| format!("./{path}")).collect()
        }
        _ => Vec::new(),
    };
    (!arguments.is_empty()).then_some(arguments)
}

fn filter(test: &Test, by_file: bool) -> &str {
    match test.runner {
        Runner::Cargo if by_file => {
            test.case.rsplit_once("::").map_or(&test.case, |(module, _)| module)
        }
        Runner::Cargo => &test.case,
        Runner::Rustdoc | Runner::Jest => paths::name(&test.suite),
        Runner::Pytest | Runner::Unittest if by_file || test.is_suite() => paths::name(&test.suite),
        _ => test.stem().0,
    }
}
