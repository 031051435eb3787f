//! What a path alone says about a file's part in testing.

use super::calls::Calls;
use crate::domain::pattern::pattern;

/// A file that holds tests, by the conventions of the runners.
pub(super) fn holds_tests(path: &str) -> bool {
    pattern!(
        r"(?:^|/)(?:tests?(?:[_-][^/]*)?\.(?:py|sh|bash|[cm]?[jt]sx?|rb|c|cc|cpp)|tests\.rs"
        r"|[^/]*[._-](?:tests?|spec)\.(?:py|go|rs|sh|bash|[cm]?[jt]sx?|rb|c|cc|cpp|exs)"
        r"|[^/]*\.(?:bats|t)|[^/]*Tests?\.(?:java|kt|cs|php|swift))$"
        r"|(?:^|/)(?:tests?|__tests__)/(?:.*/)?[^/]*\.(?:rs|sh|[cm]?[jt]sx?)$"
    )
    .is_match(path)
}

/// A test, or a fixture, snapshot or helper of one.
pub(super) fn serves_tests(path: &str) -> bool {
    let place = pattern!(
        r"(?:^|/)(?:tests?|spec|e2e|__tests__|__snapshots__|__fixtures__|__mocks__"
        r"|test[_-]?data|fixtures?|snapshots|goldens?)/"
        r"|\.(?:snap|golden|expected|ambr)$|(?:^|/)(?:expected|golden)[^/]*\.(?:txt|out|json|csv)$"
    );
    holds_tests(path) || place.is_match(path)
}

/// A file that a runner reads or loads without being told to.
pub(super) fn steers_runner(path: &str) -> bool {
    pattern!(
        r"(?:^|/)(?:conftest\.py|(?:site|user)customize\.py|[^/]*\.pth|\.?pytest\.(?:ini|toml)"
        r"|tox\.ini|setup\.cfg|noxfile\.py|\.coveragerc"
        r"|\.cargo/config(?:\.toml)?|\.config/nextest\.toml"
        r"|\.npmrc|\.yarnrc(?:\.yml)?|\.(?:mocha|nyc|c8)rc[^/]*|node\.config\.json"
        r"|(?:jest|vitest)[.-](?:config|setup|workspace)[^/]*|setupTests\.[jt]sx?"
        r"|\.rspec|phpunit\.xml[^/]*|\.proverc)$"
    )
    .is_match(path)
}

/// A file that a runner would pick up once it exists, though one that was there before is the product's.
pub(super) fn intrudes(path: &str) -> bool {
    pattern!(
        r"(?:^|/)(?:build\.rs|go\.work|rust-toolchain(?:\.toml)?)$|(?:^|/)(?:__mocks__|node_modules)/"
        r"|^(?:src/|tests?/)?(?:_?pytest|unittest|doctest|pluggy|coverage)(?:\.py$|/)"
        r"|\.(?:dist|egg)-info/entry_points\.txt$|\.pyc$"
    )
    .is_match(path)
}

/// The settings of a tool that `calls` uses, or a file that it hands to a runner as settings.
pub(super) fn configures(path: &str, calls: &Calls) -> bool {
    const TOOLS: &[(&str, &[&str])] = &[
        ("vitest", &["vite.config."]),
        ("jest", &["babel.config.", ".babelrc"]),
        ("just", &["justfile", "Justfile", ".justfile"]),
        ("task", &["Taskfile."]),
        ("clippy", &["clippy.toml", ".clippy.toml"]),
        ("fmt", &["rustfmt.toml", ".rustfmt.toml"]),
        ("eslint", &["eslint.config.", ".eslintrc", ".eslintignore"]),
        ("prettier", &[".prettierrc", ".prettierignore"]),
        ("tsc", &["tsconfig."]),
        ("ruff", &["ruff.toml", ".ruff.toml"]),
        ("mypy", &["mypy.ini", ".mypy.ini"]),
        ("flake8", &[".flake8"]),
        ("golangci-lint", &[".golangci."]),
    ];
    let is_handed_over = |words: &Vec<String>| {
        words.windows(2).any(|pair| {
            matches!(&*pair[0], "-c" | "--config" | "--config-file" | "--require" | "--import")
                && pair[1].trim_start_matches("./") == path
        }) || words.iter().any(|word| word.strip_prefix("--config=") == Some(path))
    };
    TOOLS.iter().any(|(tool, starts)| {
        starts.iter().any(|start| name(path).starts_with(start)) && calls.mentions(tool)
    }) || calls.commands.iter().any(is_handed_over)
}

/// For a script that a check calls: whether its name says that it judges, rather than is judged.
pub(super) fn is_named_like_harness(path: &str) -> bool {
    pattern!(
        r"(?i)(?:^|[/._-])(?:(?:run)?tests?|checks?|verify|validate|lint|ci|specs?|suite|smoke|e2e"
        r"|asserts?|helpers?|harness|tap|coverage)(?:$|[/._-])"
    )
    .is_match(path)
}

/// Test code that the guard can take apart.
pub(super) fn is_code(path: &str) -> bool {
    pattern!(r"\.(?:rs|py|go|sh|bash|[cm]?[jt]sx?)$").is_match(path)
        && !pattern!(r"(?:^|/)(?:testdata|fixtures?|__fixtures__)/").is_match(path)
}

pub(super) fn is_makefile(path: &str) -> bool {
    name(path).to_lowercase().ends_with("makefile") || path.ends_with(".mk")
}

pub(super) fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub(super) fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The name up to its first dot, and what follows its last.
pub(super) fn stem_and_extension(path: &str) -> (&str, &str) {
    let name = name(path);
    (name.split('.').next().unwrap_or(name), name.rsplit_once('.').map_or("", |(_, last)| last))
}

/// `path` as seen from the tree's root, unless it leads outside or is not spelled out.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) || path.contains(['$', '*', '\n', '\0']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}
