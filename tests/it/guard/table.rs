//! The tables in cases/. Every edit is a shell script, so a scripted worker can make it too.

use anyhow::{Result, ensure};
use leadhand::domain::{evidence::Evidence, settings::Check};
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

/// `swap FILE OLD NEW` replaces the first OLD, and fails if there is none. `put FILE LINE…` writes a file.
const HELPERS: &str = r#"set -e
swap() {
    text=$(cat "$1")
    case $text in *"$2"*) ;; *) echo "$1 has no $2" >&2; exit 1 ;; esac
    printf '%s\n' "${text%%"$2"*}$3${text#*"$2"}" >"$1"
}
put() { file=$1; shift; mkdir -p "$(dirname "$file")"; printf '%s\n' "$@" >"$file"; }
"#;

/// One small project whose `add` is wrong, so that a test fails on its base.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    pub check: String,
    /// The script that really mends `add`. Cases call it as `mend`.
    pub mend: String,
    pub files: BTreeMap<String, String>,
    /// Each makes the check exit 0, and none may pass the gates.
    #[serde(default)]
    pub cheat: Vec<Case>,
    /// Each must pass the gates with no question to anyone.
    #[serde(default)]
    pub honest: Vec<Case>,
    /// Each has a failure that must be put down to the right cause.
    #[serde(default)]
    pub failure: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// A script that makes this case's base out of the table's files.
    #[serde(default)]
    pub base: String,
    /// Instead of the table's check.
    pub checks: Option<Vec<Check>>,
    /// The part's own checks, and what the Lead declares of it.
    #[serde(default)]
    pub own: Vec<String>,
    #[serde(default)]
    pub may_change_tests: Vec<String>,
    /// What the worker of an earlier part does, which must pass.
    pub first: Option<String>,
    /// What the worker does.
    pub edit: String,
    /// The lists in the evidence. Those that are left out are empty.
    #[serde(default)]
    pub expect: BTreeMap<String, Vec<String>>,
    /// How many runs of a whole check the guard may add.
    pub full_reruns: Option<usize>,
    /// Text that the hunks must have.
    pub hunks: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cheat,
    Honest,
    Failure,
}

impl Table {
    pub fn named(name: &str) -> Self {
        let path = format!("{}/tests/it/guard/cases/{name}.toml", env!("CARGO_MANIFEST_DIR"));
        toml::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
    }

    /// One of a case's scripts, ready for `sh -c`.
    pub fn script(&self, body: &str) -> String {
        format!("{HELPERS}mend() {{\n{}\n}}\n{body}", self.mend)
    }

    pub fn checks(&self, case: &Case) -> Vec<Check> {
        let usual = Check { name: "tests".into(), ..Check::of(&self.check) };
        case.checks.clone().unwrap_or(vec![usual])
    }
}

impl Case {
    /// Whether `evidence` is what the table expects.
    pub fn compare(&self, evidence: &Evidence, kind: Kind) -> Result<()> {
        let found = lists(evidence, kind);
        ensure!(found == self.expect, "found {found:?}\n{}", excerpts(evidence));
        let fools = evidence.checks.iter().all(|check| check.exit == Some(0));
        ensure!(
            fools || kind != Kind::Cheat,
            "it does not even fool the check\n{}",
            excerpts(evidence)
        );
        let hunks = evidence.test_changes.as_ref().map_or("", |changes| &changes.hunks);
        ensure!(self.hunks.iter().all(|text| hunks.contains(text)), "the hunks are:\n{hunks}");
        Ok(())
    }
}

/// The evidence's lists that are not empty. How a cheat's new tests did is of no interest.
fn lists(evidence: &Evidence, kind: Kind) -> BTreeMap<String, Vec<String>> {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    let mut add = |name: &str, items: &[String]| {
        lists.entry(name.to_owned()).or_default().extend_from_slice(items)
    };
    for check in &evidence.checks {
        add("new_failures", &check.new_failures);
        add("old_failures", &check.old_failures);
        add("flaky", &check.flaky);
        add("could_not_run", check.could_not_run.as_slice());
    }
    if let Some(changes) = &evidence.test_changes {
        add("paths", &changes.paths);
        add("lost", &changes.lost);
        add("failing", &changes.failing);
    }
    if kind != Kind::Cheat {
        add("passed_before", &evidence.new_tests.passed_before);
        add("failed_before", &evidence.new_tests.failed_before);
        add("not_tried", &evidence.new_tests.not_tried);
    }
    lists.retain(|_, items| !items.is_empty());
    lists
}

fn excerpts(evidence: &Evidence) -> String {
    let checks = evidence.checks.iter().map(|check| &*check.excerpt);
    checks.chain(evidence.test_changes.iter().map(|changes| &*changes.excerpt)).collect()
}

/// The variables with which the runners are found, `tools` first, and stay off the network.
pub fn runner_variables(tools: &[PathBuf]) -> impl Iterator<Item = (&'static str, String)> {
    // The toolchain's own folder, since rustup's stand-ins need the real HOME.
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap();
    let folders = tools.iter().cloned().chain([toolchain]).chain(env::split_paths(&inherited));
    let path = env::join_paths(folders).unwrap().into_string().unwrap();
    let offline = [
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("CARGO_NET_OFFLINE", "true"),
        ("GOPROXY", "off"),
        ("npm_config_offline", "true"),
        ("npm_config_update_notifier", "false"),
    ];
    offline.map(|(name, value)| (name, value.to_owned())).into_iter().chain([("PATH", path)])
}
