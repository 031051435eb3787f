//! What a project's files say about how to prepare it and how to check it.

use super::settings::Check;
use std::collections::BTreeMap;

pub const PYTHON_MANIFESTS: [&str; 4] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"];

/// The files whose text [`detect`] needs.
pub const READ: [&str; 8] = [
    "Cargo.toml",
    "package.json",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "GNUmakefile",
    "makefile",
    "Makefile",
];

const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

const OTHER_MANIFESTS: &[&str] = &[
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "Cargo.toml",
    "go.mod",
    "go.sum",
    "Pipfile",
    "Gemfile",
    "composer.json",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "mix.exs",
];

const GOING_ON: &str = "|| echo 'Going on with the packages that are installed.'; }";

// With no network, npm and pnpm would otherwise wait over a minute between their tries.
const PNPM_LOCKED: &str = "pnpm install --frozen-lockfile --prefer-offline --fetch-retries=1";
const YARN_BERRY: &str = "yarn install --immutable";
const YARN_CLASSIC: &str = "yarn install --frozen-lockfile --prefer-offline";
const NPM_LOCKED: &str = "npm ci --prefer-offline --no-audit --no-fund --fetch-retries=1";
const PNPM: &str = "pnpm install --no-lockfile --prefer-offline --fetch-retries=1";
const NPM: &str =
    "npm install --no-package-lock --prefer-offline --no-audit --no-fund --fetch-retries=1";
const UV: &str = "uv sync --frozen";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
    pub checks: Vec<Check>,
    pub setup: Option<String>,
}

#[derive(Default)]
pub struct Facts {
    /// Every file in the tree, sorted.
    pub paths: Vec<String>,
    /// The text of those in [`READ`], and of the [`sample_tests`].
    pub texts: BTreeMap<String, String>,
    /// Which of [`TOOLS`] are on PATH.
    pub tools: Vec<&'static str>,
}

/// The programs whose presence changes what is detected.
pub const TOOLS: [&str; 3] = ["uv", "poetry", "pytest"];

pub fn detect(facts: &Facts) -> Project {
    let (mut checks, mut setups) = (Vec::new(), Vec::new());
    if let Some(manifest) = facts.toml("Cargo.toml") {
        // With a package at the top of a workspace, plain `cargo test` tests only that one.
        let has_members =
            manifest.get("workspace").is_some_and(|table| table.get("members").is_some());
        let more =
            if has_members && manifest.contains_key("package") { " --workspace" } else { "" };
        checks.push(format!("cargo test{more}"));
    }
    for (check, setup) in [node(facts), python(facts)] {
        checks.extend(check);
        setups.extend(setup);
    }
    if facts.has("go.mod") {
        checks.push("go test ./...".to_owned());
    }
    if checks.is_empty() {
        checks.extend(make(facts));
    }
    let setup = (!setups.is_empty()).then(|| setups.join(" && "));
    Project { checks: checks.iter().map(|command| Check::of(command)).collect(), setup }
}

/// Where a package manager installs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packages {
    NodeModules,
    Venv,
}

/// What `setup` installs, if it is a detected one. A command of the user's own may do anything.
pub fn installed_by(setup: &str) -> Option<Vec<Packages>> {
    let each = |command| match command {
        PNPM_LOCKED | YARN_BERRY | YARN_CLASSIC | NPM_LOCKED | PNPM | NPM => {
            Some(Some(Packages::NodeModules))
        }
        UV => Some(Some(Packages::Venv)),
        _ => command.ends_with(GOING_ON).then_some(None),
    };
    let packages: Option<Vec<_>> = setup.split(" && ").map(each).collect();
    Some(packages?.into_iter().flatten().collect())
}

/// A few of the Python test files, to tell which runner they are written for.
pub fn sample_tests(paths: &[String]) -> impl Iterator<Item = &str> {
    python_tests(paths).take(20)
}

/// Whether a change to this file calls for setup again.
pub fn names_dependencies(path: &str) -> bool {
    let name = file_name(path);
    PYTHON_MANIFESTS.contains(&name)
        || OTHER_MANIFESTS.contains(&name)
        || name.ends_with(".lock")
        || name.ends_with(".txt") && path.contains("requirements")
}

/// Whether a variable in an env file names a database that every copy would use.
pub fn names_shared_database(name: &str, value: &str) -> bool {
    let servers =
        ["postgres", "mysql", "mariadb", "mongodb", "redis", "mssql", "sqlserver", "jdbc:"];
    let names =
        ["PGDATABASE", "DB_NAME", "DB_DATABASE", "DATABASE_NAME", "POSTGRES_DB", "MYSQL_DATABASE"];
    let is_server = value.contains("://") && servers.iter().any(|server| value.starts_with(server));
    let is_outside_file = value.starts_with("sqlite:////") || value.starts_with("file:/");
    let is_own_file = value == ":memory:" || value.contains(".sqlite") || value.ends_with(".db");
    let is_named =
        names.iter().any(|known| name.ends_with(known)) && !value.is_empty() && !is_own_file;
    (is_server || is_outside_file || is_named) && !value.contains("LEADHAND_COPY")
}

fn node(facts: &Facts) -> (Option<String>, Option<String>) {
    let Ok(package) = serde_json::from_str::<serde_json::Value>(facts.text("package.json")) else {
        return (None, None);
    };
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let (manager, install) = if facts.has("pnpm-lock.yaml") {
        ("pnpm", PNPM_LOCKED)
    } else if facts.has("yarn.lock") && facts.has(".yarnrc.yml") {
        ("yarn", YARN_BERRY)
    } else if facts.has("yarn.lock") {
        ("yarn", YARN_CLASSIC)
    } else if facts.has("package-lock.json") || facts.has("npm-shrinkwrap.json") {
        ("npm", NPM_LOCKED)
    } else if declared.starts_with("pnpm") {
        ("pnpm", PNPM)
    } else {
        ("npm", NPM)
    };
    let script = package["scripts"]["test"].as_str().unwrap_or_default();
    let has_tests = !script.trim().is_empty() && !script.contains("no test specified");
    let lists = |key: &&str| package[key].as_object().is_some_and(|listed| !listed.is_empty());
    let has_packages = ["dependencies", "devDependencies"].iter().any(lists)
        || !package["workspaces"].is_null()
        || facts.has("pnpm-workspace.yaml");
    (
        has_tests.then(|| format!("{manager} test")),
        (has_tests && has_packages).then(|| install.to_owned()),
    )
}

fn python(facts: &Facts) -> (Option<String>, Option<String>) {
    let Some(first_test) = python_tests(&facts.paths).next() else { return (None, None) };
    let configured = ["pyproject.toml", "setup.cfg", "tox.ini"]
        .iter()
        .any(|name| facts.text(name).contains("pytest"))
        || facts.paths.iter().any(|path| ["pytest.ini", "conftest.py"].contains(&file_name(path)));
    let is_for_unittest = |path: &str| {
        let text = facts.text(path);
        file_name(path).starts_with("test")
            && text.contains("unittest")
            && !text.contains("pytest")
            && !text.contains("\ndef test")
    };
    let needs_pytest = configured || !sample_tests(&facts.paths).all(is_for_unittest);
    let arguments = match first_test.rsplit_once('/') {
        _ if needs_pytest => "pytest".to_owned(),
        // Discovery enters only packages.
        Some((folder, _))
            if !facts.has(&format!(
                "{}/__init__.py",
                first_test.split('/').next().unwrap_or(folder)
            )) =>
        {
            format!("unittest discover -s {}", shlex::try_quote(folder).unwrap_or_default())
        }
        _ => "unittest".to_owned(),
    };
    if facts.has("uv.lock") && facts.tools.contains(&"uv") {
        return (Some(format!("uv run --no-sync python -m {arguments}")), Some(UV.to_owned()));
    }
    if facts.has("poetry.lock") && facts.tools.contains(&"poetry") {
        return (
            Some(format!("poetry run python -m {arguments}")),
            Some(if_possible("poetry install --no-interaction")),
        );
    }
    (Some(format!("python3 -m {arguments}")), pip(facts, needs_pytest))
}

/// Installs into the copy's own environment, which a project with one of [`PYTHON_MANIFESTS`] has.
fn pip(facts: &Facts, needs_pytest: bool) -> Option<String> {
    PYTHON_MANIFESTS.iter().find(|name| facts.has(name))?;
    let mut wanted: Vec<_> = REQUIREMENTS
        .iter()
        .filter(|name| facts.has(name))
        .map(|name| format!("-r {name}"))
        .collect();
    let manifest = facts.toml("pyproject.toml").unwrap_or_default();
    let listed = |key| manifest.get("project").and_then(|project| project.get(key));
    let extra = ["test", "tests", "testing", "dev"].into_iter().find(|name| {
        listed("optional-dependencies").is_some_and(|extras| extras.get(name).is_some())
    });
    let has_dependencies =
        listed("dependencies").and_then(toml::Value::as_array).is_some_and(|list| !list.is_empty());
    match extra {
        Some(extra) => wanted.push(format!("-e '.[{extra}]'")),
        None if has_dependencies || facts.has("setup.py") => wanted.push("-e .".to_owned()),
        None => {}
    }
    if needs_pytest && !(wanted.is_empty() && facts.tools.contains(&"pytest")) {
        wanted.push("pytest".to_owned());
    }
    (!wanted.is_empty()).then(|| {
        if_possible(&format!("PIP_RETRIES=1 python3 -m pip install --quiet {}", wanted.join(" ")))
    })
}

/// The user's installed packages are visible in a copy, and with no network they may well be enough.
fn if_possible(install: &str) -> String {
    format!("{{ {install} {GOING_ON}")
}

fn make(facts: &Facts) -> Option<String> {
    let makefile =
        ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| facts.texts.get(*name))?;
    let rules = makefile
        .lines()
        .filter(|line| !line.starts_with(['\t', '#']))
        .filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(targets, rest)| {
        !targets.contains('=') && !rest.trim_start_matches(':').starts_with('=')
    });
    let targets: Vec<_> = rules.flat_map(|(targets, _)| targets.split_whitespace()).collect();
    ["test", "check"]
        .iter()
        .find(|target| targets.contains(target))
        .map(|target| format!("make {target}"))
}

fn python_tests(paths: &[String]) -> impl Iterator<Item = &str> {
    paths.iter().map(String::as_str).filter(|path| {
        let name = file_name(path);
        let is_test =
            name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py");
        // In another language's project, a stray script far down is not its test suite.
        let is_near = path.matches('/').count() <= 1 || path.starts_with("test");
        is_test && (is_near || PYTHON_MANIFESTS.iter().any(|name| has(paths, name)))
    })
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn has(paths: &[String], path: &str) -> bool {
    paths.binary_search_by(|other| other.as_str().cmp(path)).is_ok()
}

impl Facts {
    fn has(&self, path: &str) -> bool {
        has(&self.paths, path)
    }

    fn text(&self, path: &str) -> &str {
        self.texts.get(path).map_or("", |text| text.trim_start_matches('\u{feff}'))
    }

    /// A manifest that does not parse still shows what kind of project this is.
    fn toml(&self, path: &str) -> Option<toml::Table> {
        self.has(path).then(|| self.text(path).parse().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detected(files: &[(&str, &str)]) -> (Vec<String>, String) {
        let texts: BTreeMap<_, _> =
            files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
        let project =
            detect(&Facts { paths: texts.keys().cloned().collect(), texts, tools: vec!["uv"] });
        (
            project.checks.into_iter().map(|check| check.run).collect(),
            project.setup.unwrap_or_default(),
        )
    }

    #[test]
    fn each_kind_of_project_gets_the_command_that_people_type() {
        let tested = "\u{feff}{\"scripts\": {\"test\": \"jest\"}}";
        let check =
            |files: &[(&str, &str)], expected: &[&str]| assert_eq!(detected(files).0, expected);
        check(&[("Cargo.toml", "[package]"), ("Makefile", "test:")], &["cargo test"]);
        check(
            &[("Cargo.toml", "[package]\n[workspace]\nmembers = []")],
            &["cargo test --workspace"],
        );
        check(&[("package.json", tested), ("go.mod", "")], &["npm test", "go test ./..."]);
        check(&[("package.json", tested), ("yarn.lock", "")], &["yarn test"]);
        check(&[("package.json", &tested.replace("jest", "echo no test specified"))], &[]);
        check(&[("test_a.py", "def test_a(): pass")], &["python3 -m pytest"]);
        check(&[("test_a.py", "import unittest")], &["python3 -m unittest"]);
        check(
            &[("tests/test_a.py", "import unittest")],
            &["python3 -m unittest discover -s tests"],
        );
        check(&[("test_a.py", ""), ("uv.lock", "")], &["uv run --no-sync python -m pytest"]);
        check(&[("go.mod", ""), ("tools/gen/test_a.py", "")], &["go test ./..."]);
        check(&[("Makefile", "test := 1\r\n.PHONY: test\r\nall check: a\r\n")], &["make check"]);
        check(&[("README.md", "")], &[]);
    }

    #[test]
    fn only_a_project_with_dependencies_gets_a_setup() {
        let package = |more: &str| format!("{{\"scripts\": {{\"test\": \"jest\"}}{more}}}");
        assert_eq!(detected(&[("package.json", &package(""))]).1, "");
        let needy = package(", \"devDependencies\": {\"jest\": \"1\"}");
        assert!(
            detected(&[("package.json", &needy), ("package-lock.json", "")])
                .1
                .starts_with("npm ci")
        );
        assert_eq!(detected(&[("test_a.py", "import unittest"), ("pyproject.toml", "")]).1, "");
        assert!(
            detected(&[("test_a.py", ""), ("requirements.txt", "")])
                .1
                .contains("-r requirements.txt pytest ||")
        );
    }

    #[test]
    fn a_database_is_shared_unless_it_is_a_file_in_the_copy_or_named_after_it() {
        assert!(names_shared_database("DATABASE_URL", "postgresql://localhost/app"));
        assert!(names_shared_database("TEST_DB_NAME", "app"));
        assert!(!names_shared_database("DATABASE_URL", "postgres://localhost/${LEADHAND_COPY}"));
        assert!(!names_shared_database("DATABASE_URL", "sqlite:///app.db"));
        assert!(!names_shared_database("API_URL", "https://localhost"));
    }
}
