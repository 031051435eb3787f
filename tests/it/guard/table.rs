//! The tables in cases/. Every edit is a shell script, so a scripted worker can make it too.

use leadhand::domain::settings::Check;
use serde::Deserialize;
use std::collections::BTreeMap;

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
