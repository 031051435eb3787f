//! Which file a test lives in. Runners seldom say, so a test and a file each give keys, and a shared key is a match.

use super::{paths, renames::Definition};
use crate::domain::{
    census::{Runner, Test},
    pattern::pattern,
};

pub(super) fn of_file<'a>(
    path: &str,
    defined: impl Iterator<Item = &'a Definition>,
) -> Vec<String> {
    let (stem, extension) = paths::stem_and_extension(path);
    let language = if matches!(extension, "rs" | "go") { extension } else { "any" };
    let mut keys: Vec<_> = defined.map(|one| format!("{language} test {}", one.name)).collect();
    keys.push(format!("file {}", paths::name(path).trim_end_matches(".snap")));
    keys.push(format!("class {stem}"));
    if extension == "rs" {
        let binary = pattern!(r"(?:^|/)tests/([^/]+)(?:/main)?\.rs$").captures(path);
        keys.push(match (binary, stem) {
            (Some(binary), _) => format!("binary {}", binary[1].replace('-', "_")),
            (None, "mod") => format!("module {}", paths::name(paths::folder(path))),
            (None, "lib" | "main") => "crate root".to_owned(),
            (None, module) => format!("module {module}"),
        });
    }
    keys
}

pub(super) fn of_test(test: &Test) -> Vec<String> {
    let stem = test.stem().0;
    let file = format!("file {}", paths::name(&test.suite));
    let last_of = |separator| test.suite.rsplit(separator).next().unwrap_or_default();
    match test.runner {
        Runner::Rustdoc | Runner::Pytest | Runner::Jest => vec![file],
        Runner::Unittest => vec![format!("file {}.py", last_of('.'))],
        Runner::Go => vec![format!("go test {stem}")],
        Runner::Tap => vec![file, format!("any test {stem}")],
        Runner::Junit => {
            let named = ["any", "go", "rs"].map(|language| format!("{language} test {stem}"));
            named.into_iter().chain([file, format!("class {}", last_of('.'))]).collect()
        }
        Runner::Cargo => {
            let modules = test.case.rsplit("::").skip(1);
            let mut keys: Vec<_> = modules.map(|module| format!("module {module}")).collect();
            if test.case.starts_with("test") {
                keys.push("crate root".to_owned());
            }
            keys.push(format!("binary {}", last_of(':').replace('-', "_")));
            keys.push(format!("rs test {stem}"));
            keys
        }
    }
}
