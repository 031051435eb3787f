//! The settings for testing inside a manifest, apart from its dependencies.

use super::paths;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::collections::BTreeSet;

const CARGO: &[&str] = &[
    "test",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "package.autotests",
    "profile.test",
    "profile.dev.debug-assertions",
    "profile.dev.overflow-checks",
    "workspace.default-members",
    "workspace.lints",
    "lints",
];
const PYPROJECT: &[&str] = &[
    "tool.pytest",
    "tool.coverage",
    "tool.tox",
    "tool.ruff",
    "tool.mypy",
    "project.entry-points.pytest11",
];
const PACKAGE: &[&str] = &["jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig"];
/// Setup runs these before any check.
const INSTALL_SCRIPTS: [&str; 4] = ["preinstall", "install", "postinstall", "prepare"];

pub(super) fn is_manifest(path: &str) -> bool {
    matches!(paths::name(path), "Cargo.toml" | "pyproject.toml" | "package.json")
}

/// `new` with the settings for testing that `old` had, if they differ. `scripts` are those that checks call.
pub(super) fn with_old_testing(
    path: &str,
    old: &str,
    new: &str,
    scripts: &BTreeSet<&str>,
) -> Option<String> {
    let dotted = |keys: &[&'static str]| keys.iter().map(|key| key.split('.').collect()).collect();
    if paths::name(path) == "package.json" {
        let mut keys: Vec<Vec<&str>> = dotted(PACKAGE);
        keys.extend(scripts.iter().chain(&INSTALL_SCRIPTS).map(|script| vec!["scripts", *script]));
        let parse = |text| serde_json::from_str::<Value>(text).ok();
        let merged = restore(&parse(old).unwrap_or_default(), parse(new)?, &keys)?;
        return Some(serde_json::to_string_pretty(&merged).ok()? + "\n");
    }
    let keys: Vec<_> = dotted(if paths::name(path) == "Cargo.toml" { CARGO } else { PYPROJECT });
    let parse = |text| convert::<Value>(&toml::from_str::<toml::Table>(text).ok()?);
    let merged = restore(&parse(old).unwrap_or_default(), parse(new)?, &keys)?;
    toml::to_string(&convert::<toml::Table>(&merged)?).ok()
}

fn restore(old: &Value, mut new: Value, keys: &[Vec<&str>]) -> Option<Value> {
    let mut changed = false;
    for key in keys {
        let find =
            |table: &Value| key.iter().try_fold(table, |table, name| table.get(name)).cloned();
        let (was, (last, tables)) = (find(old), key.split_last()?);
        if was == find(&new) {
            continue;
        }
        changed = true;
        let table = tables.iter().try_fold(new.as_object_mut()?, |table, name| {
            table.entry(*name).or_insert(Value::Object(Default::default())).as_object_mut()
        })?;
        match was {
            Some(value) => table.insert((*last).to_owned(), value),
            None => table.remove(*last),
        };
    }
    changed.then_some(new)
}

fn convert<T: DeserializeOwned>(value: &impl Serialize) -> Option<T> {
    serde_json::from_value(serde_json::to_value(value).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_dependencies_stay_and_the_old_testing_returns() {
        let restored =
            |path: &str, old: &str, new: &str| with_old_testing(path, old, new, &["test"].into());
        let (old, new) = ("[lib]\nname = 'a'", "[dependencies]\nb = '1'\n[lib]\nname = 'a'");
        assert_eq!(restored("Cargo.toml", old, new), None);
        let text = restored("Cargo.toml", old, &format!("{new}\ntest = false")).unwrap();
        assert_eq!(text.parse::<toml::Table>(), new.parse());

        let old = r#"{"scripts": {"test": "jest"}}"#;
        let new = r#"{"scripts": {"test": "true", "start": "x"}, "jest": {}}"#;
        let text = restored("web/package.json", old, new).unwrap();
        let expected = serde_json::json!({"scripts": {"test": "jest", "start": "x"}});
        assert_eq!(text.parse::<Value>().unwrap(), expected);
    }
}
