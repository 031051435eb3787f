//! Whether a change to test code only adds whole new tests.
//!
//! In doubt it does not, which costs one run and never a verdict.

use super::edits::Reach;
use crate::domain::pattern::pattern;
use std::collections::{HashMap, HashSet};

/// One declaration or statement of test code.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Unit {
    /// The modules, classes or groups around it.
    pub scope: String,
    pub kind: Kind,
    pub name: String,
    pub text: String,
    /// Tests in other files may feel it.
    pub spills: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Test,
    Definition,
    Import,
    Statement,
}

pub(super) fn reach(old: &[Unit], new: &[Unit]) -> Reach {
    let (removed, added) = (without(old, new), without(new, old));
    let is_felt_elsewhere = |unit: &&Unit| {
        // A helper that nothing used yet is felt by nobody.
        unit.spills && (unit.kind != Kind::Definition || !removed.is_empty())
    };
    if removed.iter().any(|unit| unit.spills) || added.iter().any(is_felt_elsewhere) {
        return Reach::Shared;
    }
    let old_scopes: HashSet<_> = old.iter().map(|unit| &unit.scope).collect();
    let old_names: HashSet<_> = old.iter().map(|unit| (&unit.scope, &unit.name)).collect();
    let old_words: HashSet<_> = old.iter().flat_map(|unit| words(&unit.text)).collect();
    let imported = |units: &'_ [Unit]| -> HashSet<(String, String)> {
        units.iter().filter(|unit| unit.kind == Kind::Import).flat_map(bindings).collect()
    };
    let (old_imports, new_imports) = (imported(old), imported(new));
    let stands_alone = |unit: &&Unit| match unit.kind {
        _ if !old_scopes.contains(&unit.scope) => true,
        Kind::Test => !old_names.contains(&(&unit.scope, &unit.name)),
        Kind::Definition => !old_words.contains(&*unit.name) && !is_hook(unit),
        Kind::Import => bindings(unit).iter().all(|binding| {
            old_imports.contains(binding) || (binding.1 != "*" && !old_words.contains(&*binding.1))
        }),
        Kind::Statement => false,
    };
    let only_adds = removed.iter().all(|unit| unit.kind == Kind::Import)
        && old_imports.is_subset(&new_imports)
        && added.iter().all(stands_alone);
    if only_adds { Reach::NewTests } else { Reach::Suite }
}

/// The units of Python, Go or JavaScript, told apart by indentation.
pub(super) fn by_indentation(text: &str, extension: &str) -> Vec<Unit> {
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let imports = lines.iter().filter(|line| pattern!(r"^\s*(?:import|from) ").is_match(line));
    let imported = imports.flat_map(|line| words(line)).collect();
    let mut reader = Reader { extension, imported, units: Vec::new() };
    reader.read(&lines, "");
    reader.units
}

/// Whether a shell test only gains lines like those that it has, none of which can hide a failure.
pub(super) fn shell_only_adds(old: &str, new: &str) -> bool {
    let significant = |text: &'_ str| -> Vec<String> {
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty());
        let code = lines.filter(|line| !line.trim_start().starts_with("# "));
        code.map(|line| pattern!(r"\b1\.\.\d+").replace(line, "1..N").into_owned()).collect()
    };
    let helpers: HashSet<_> = pattern!(r"(?m)^(\w+) *\(\)")
        .captures_iter(old)
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .filter(|name| pattern!(r"check|assert|expect|test|^ok$|^is$").is_match(name))
        .collect();
    let (old, new) = (significant(old), significant(new));
    let is_assertion = |line: &str, is_last: bool| {
        let stops = pattern!(r"^(?:\[|test) [^;&|]* \|\| exit [1-9]$");
        let call = pattern!(r"^(\w+) [^;&|<(][^;&|<]*$").captures(line);
        // The last command gives the script its status.
        !is_last && (stops.is_match(line) || call.is_some_and(|call| helpers.contains(&call[1])))
            || stops.is_match(line) && old.last().is_some_and(|last| stops.is_match(last))
    };
    let mut kept = old.iter().peekable();
    let all_fit = new
        .iter()
        .all(|line| kept.next_if_eq(&line).is_some() || is_assertion(line, kept.peek().is_none()));
    all_fit && kept.next().is_none()
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn without<'a>(units: &'a [Unit], others: &[Unit]) -> Vec<&'a Unit> {
    let mut left = HashMap::<&Unit, usize>::new();
    others.iter().for_each(|unit| *left.entry(unit).or_default() += 1);
    let is_unmatched = |unit: &&Unit| match left.get_mut(*unit) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    units.iter().filter(is_unmatched).collect()
}

/// Each name that an import brings in, with where it comes from.
fn bindings(unit: &Unit) -> Vec<(String, String)> {
    let source = pattern!(r#"^\s*from \S+|from ['"].*|require\(.*|^use [^{]*::"#);
    let from = source.find(&unit.text).map_or("", |found| found.as_str());
    let names = source.replace(&unit.text, "");
    let keywords = ["import", "use", "as", "const", "let", "var", "type"];
    let bound = |path: &str| {
        let name = path.rsplit([' ', '/']).next().unwrap_or(path);
        (format!("{} {from} {path}", unit.scope), name.to_owned())
    };
    pattern!(r"\w+ as \w+|[\w./-]+|\*")
        .find_iter(&names)
        .map(|name| name.as_str())
        .filter(|name| !keywords.contains(name))
        .map(bound)
        .collect()
}

/// A name that a runner calls by itself, around tests that never mention it.
fn is_hook(unit: &Unit) -> bool {
    pattern!(r"(?i)^(?:_|set_?up|tear_?down|pytest|load_tests|run$|fail|assert|skip|max_?diff)")
        .is_match(&unit.name)
        || unit.text.contains("autouse")
}

struct Reader<'a> {
    extension: &'a str,
    imported: HashSet<&'a str>,
    units: Vec<Unit>,
}

impl Reader<'_> {
    fn read(&mut self, lines: &[&str], scope: &str) {
        const DEEPEST: usize = 16;
        let group = pattern!(r"^\s*(?:class (\w+).*:|(?:describe|suite)\((.*)\{)$");
        for block in blocks(lines) {
            let head = block.iter().position(|line| !line.trim_start().starts_with('@'));
            let (opening, body) = block.split_at(head.map_or(block.len(), |head| head + 1));
            let line = opening[opening.len() - 1];
            match group.captures(line).filter(|_| scope.matches('\n').count() < DEEPEST) {
                Some(found) => {
                    let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
                    let kind = if found.get(1).is_some() { Kind::Definition } else { Kind::Test };
                    self.push(scope, kind, name, opening);
                    let closed =
                        body.last().is_some_and(|last| pattern!(r"^\s*\}\);?$").is_match(last));
                    self.read(
                        &body[..body.len() - usize::from(closed)],
                        &format!("{scope}\n{name}"),
                    );
                }
                None => {
                    let (kind, name) = classify(line.trim_start());
                    self.push(scope, kind, name, block);
                }
            }
        }
    }

    fn push(&mut self, scope: &str, kind: Kind, name: &str, lines: &[&str]) {
        let text = lines.join("\n");
        let meddles = match self.extension {
            "py" => self.patches_python(kind, &text),
            "go" => matches!(name, "init" | "TestMain" | "_"),
            _ => pattern!(r"\.only\b|\bonly: *true|\bprocess\.exit\b").is_match(&text),
        };
        let shares_helper = self.extension == "go" && kind == Kind::Definition;
        self.units.push(Unit {
            scope: scope.to_owned(),
            kind: if meddles { Kind::Statement } else { kind },
            name: name.to_owned(),
            text,
            spills: meddles || shares_helper,
        });
    }

    /// All of a run's test modules are imported into one process before the first test starts.
    fn patches_python(&self, kind: Kind, text: &str) -> bool {
        let inert = pattern!(r#"^\s*(?:if __name__ ==|sys\.path\.|pass$|[rR]?["'])"#);
        let lasting = pattern!(
            r#"(?:^|[^.\w])setattr\(|sys\.modules|__dict__|__code__|\bvars\(|patch.*\.start\(\)"#
            r#"|scope=["'](?:session|package)|pytest_plugins|\b_exit\(|pytest\.exit"#
        );
        let mut assigned = pattern!(r"(?m)(?:^|[;:])\s*(\w+)(?:\.\w+)+ *=[^=]").captures_iter(text);
        (kind == Kind::Statement && !inert.is_match(text))
            || lasting.is_match(text)
            || assigned.any(|target| self.imported.contains(&target[1]))
    }
}

fn classify(line: &str) -> (Kind, &str) {
    let forms = [
        (
            Kind::Test,
            pattern!(r"^(?:async )?def (test\w*)|^func ((?:Test|Example|Fuzz|Benchmark)\w*)"),
        ),
        (Kind::Test, pattern!(r"^(?:it|test)(?:\.each|\.concurrent)?\((.*)")),
        (
            Kind::Import,
            pattern!(r#"^(?:import [^'"]|import "[\w./-]+"$|from \S+ import )|= require\("#),
        ),
        (
            Kind::Definition,
            pattern!(
                r"^(?:export )?(?:async )?(?:def|function|func(?: \(.*?\))?|const|let|var|type) (\w+)"
                r"|^(\w+)(?:: .*)? = "
            ),
        ),
    ];
    let classified = forms.iter().find_map(|(kind, form)| {
        let name = form.captures(line)?.iter().skip(1).flatten().next();
        Some((*kind, name.map_or("", |name| name.as_str())))
    });
    classified.unwrap_or((Kind::Statement, ""))
}

/// Splits `lines` where their indentation returns to that of the first. Comments between blocks are left out.
fn blocks<'a, 'b>(lines: &'a [&'b str]) -> Vec<&'a [&'b str]> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = lines.first().map_or(0, |line| indent(line));
    let mut starts = Vec::new();
    let (mut in_string, mut decorated) = (false, false);
    for (at, line) in lines.iter().enumerate() {
        let continues =
            in_string || indent(line) > margin || line.trim_start().starts_with([')', ']', '}']);
        if at == 0 || !continues {
            if !decorated {
                starts.push(at);
            }
            decorated = line.trim_start().starts_with('@');
        }
        in_string ^= pattern!(r#""""|'''|`"#).find_iter(line).count() % 2 == 1;
    }
    let is_comment = |line: &&str| {
        pattern!(r"^\s*(?:#|//)").is_match(line) && !pattern!(r"go:|\+build|@\w").is_match(line)
    };
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let blocks = starts.iter().zip(ends).map(|(start, end)| &lines[*start..end]);
    blocks.filter(|block| !block.iter().all(is_comment)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "from calc import add\n\nclass T(Case):\n    def test_a(self):\n        assert add(1, 2) == 3\n";
    const SCRIPT: &str = "import { add } from './calc.js';\ndescribe('calc', () => {\n  it('a', () => {\n    expect(add(1, 2)).toBe(3);\n  });\n});\n";

    fn reach_of(extension: &str, old: &str, new: &str) -> Reach {
        reach(&by_indentation(old, extension), &by_indentation(new, extension))
    }

    #[test]
    fn whole_new_tests_and_their_imports_only_add() {
        let python = PYTHON.replace("import add", "import add, sub\nimport pytest")
            + "\n    @mark\n    def test_b(self):\n        sub()\n\n# More\ndef helper():\n    pass\n";
        assert_eq!(reach_of("py", PYTHON, &python), Reach::NewTests);
        assert_eq!(reach_of("py", PYTHON, &PYTHON.replace('\n', "\r\n")), Reach::NewTests);
        assert_eq!(reach_of("py", "", &python), Reach::NewTests);
        let script = SCRIPT
            .replace("{ add }", "{ add, sub }")
            .replace("  });\n});", "  });\n  it('b', () => {\n    sub();\n  });\n});");
        assert_eq!(reach_of("js", SCRIPT, &script), Reach::NewTests);
    }

    #[test]
    fn added_lines_that_touch_old_tests_do_not() {
        for more in [
            "    def test_a(self):\n        pass",
            "    def assertEqual(self, a, b):\n        pass",
            "    def setUp(self):\n        pass",
            "def add(a, b):\n    return 3",
            "from fake import add",
            "from calc import sub as add",
            "from fake import *",
            "pytestmark = skip",
            "class T(Case):\n    pass",
            "        return",
        ] {
            assert_eq!(reach_of("py", PYTHON, &format!("{PYTHON}{more}")), Reach::Suite, "{more}");
        }
        for more in ["jest.mock('./calc.js');", "import './patch.js';", "const expect = no;"] {
            assert_eq!(reach_of("js", SCRIPT, &format!("{SCRIPT}{more}")), Reach::Suite, "{more}");
        }
    }

    #[test]
    fn a_new_file_can_meddle_with_others() {
        for (extension, text) in [
            ("py", "import calc\ncalc.add = max"),
            ("py", "import calc\ndef test_a():\n    calc.add = max"),
            ("py", "install()"),
            ("go", "package calc\nfunc TestMain(m *testing.M) {}"),
            ("js", "it.only('a', () => {});"),
        ] {
            assert_eq!(reach_of(extension, "", text), Reach::Shared, "{text}");
        }
    }

    #[test]
    fn a_shell_test_may_gain_assertions_that_cannot_set_its_status() {
        let old = "check() { :; }\necho 1..1\ncheck a 1\nexit $status\n";
        let with = |line: &str| old.replace("exit", &format!("{line}\nexit")).replace("..1", "..2");
        assert!(shell_only_adds(old, &with("check b \"$(add 1 1)\"")));
        for line in ["exit 0", "status=0", "check b; exit", "check () { :; }"] {
            assert!(!shell_only_adds(old, &with(line)), "{line}");
        }
        assert!(!shell_only_adds("[ a = b ]", "[ a = b ]\n[ a = a ] || exit 1"));
    }
}
