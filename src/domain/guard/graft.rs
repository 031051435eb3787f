//! Puts one version's tests into another version's source files.

use super::{
    edits::Reach,
    units::{self, Kind, Unit},
};
use crate::domain::pattern::pattern;
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

/// Where the tests are in a file that also holds the product.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub text: &'a str,
    /// Items that exist only for tests, each with its scope.
    pub tests: Vec<(String, Range<usize>)>,
    pub units: Vec<Unit>,
    pub docs: Vec<Doc>,
    /// Where each scope ends.
    pub ends: HashMap<String, usize>,
}

/// An item's doc comment, or the empty place for one.
pub(super) struct Doc {
    pub item: String,
    pub range: Range<usize>,
    pub examples: Vec<String>,
}

impl<'a> Outline<'a> {
    pub(super) fn of_python(text: &'a str) -> Self {
        let site = pattern!(
            r"(?m)(?:^[ \t]*(?:async )?(?:def|class) (\w+)(?s:.*?):[ \t]*(?:#.*)?\r?\n|\A(?:#.*\n|\s*\n)*)"
            r#"((?:\s*[rR]?(?s:""".*?"""|'''.*?''')[ \t]*\r?\n?)?)"#
        );
        let mut uses = HashMap::<&str, usize>::new();
        let mut docs = Vec::new();
        for found in site.captures_iter(text) {
            let (name, Some(string)) = (found.get(1), found.get(2)) else { continue };
            let name = name.map_or("", |name| name.as_str());
            let nth = uses.entry(name).and_modify(|nth| *nth += 1).or_default();
            let sessions = pattern!(r">>>.*(?:\n[ \t]*\S.*)*").find_iter(string.as_str());
            let examples = sessions.map(|session| session.as_str().replace('\r', "")).collect();
            docs.push(Doc { item: format!("{name} {nth}"), range: string.range(), examples });
        }
        Self { text, docs, ..Self::default() }
    }

    /// `None` if the tests in `self` and `new` are the same.
    pub(super) fn reach(&self, new: &Self) -> Option<Reach> {
        let (had, has) = (self.examples(), new.examples());
        if self.units == new.units && had == has {
            return None;
        }
        // A doctest goes by its place among its item's examples, so new ones must come last.
        let kept =
            had.iter().all(|(item, old)| has.get(item).is_some_and(|new| new.starts_with(old)));
        Some(units::reach(&self.units, &new.units).max(if kept {
            Reach::NewTests
        } else {
            Reach::Suite
        }))
    }

    /// The text of its test code.
    pub(super) fn test_code(&self) -> String {
        self.tests.iter().flat_map(|(_, range)| [&self.text[range.clone()], "\n"]).collect()
    }

    fn examples(&self) -> BTreeMap<&str, &[String]> {
        self.doctests().map(|doc| (&*doc.item, &*doc.examples)).collect()
    }

    fn doctests(&self) -> impl Iterator<Item = &Doc> {
        self.docs.iter().filter(|doc| !doc.examples.is_empty())
    }

    fn test_names(&self) -> impl Iterator<Item = &str> {
        self.units.iter().filter(|unit| unit.kind == Kind::Test).map(|unit| &*unit.name)
    }
}

/// For each file's pair of code and tests, the code's text with those tests in place of its own.
///
/// Tests follow code that moved to another of the files. The flag tells that a file took in such tests.
pub(super) fn graft(files: &[(&Outline, &Outline)]) -> Vec<(String, bool)> {
    let mut heirs = HashMap::new();
    let mut stray_docs = HashMap::new();
    for (at, (code, tests)) in files.iter().enumerate() {
        heirs.extend(code.test_names().map(|name| (name, at)));
        let items: HashSet<_> = code.docs.iter().map(|doc| &doc.item).collect();
        let strays = tests.doctests().filter(|doc| !items.contains(&doc.item));
        stray_docs.extend(strays.map(|doc| (&*doc.item, &tests.text[doc.range.clone()])));
    }
    // Files that moved together may share names of tests. Their text then tells them apart.
    let twins: HashMap<_, _> =
        files.iter().enumerate().map(|(at, (code, _))| (&code.units, at)).collect();
    let mut inherited = vec![Vec::new(); files.len()];
    let mut gave_away = vec![false; files.len()];
    for (at, (code, tests)) in files.iter().enumerate() {
        if code.tests.is_empty() && !tests.tests.is_empty() {
            let by_name = || tests.test_names().find_map(|name| heirs.get(name));
            if let Some(heir) = twins.get(&tests.units).or_else(by_name) {
                inherited[*heir].push(*tests);
                gave_away[at] = true;
            }
        }
    }

    let graft_one = |(at, (code, tests)): (usize, &(&Outline, &Outline))| {
        let mut by_scope = BTreeMap::<&str, String>::new();
        let own = (!gave_away[at] && !tests.tests.is_empty()).then_some(*tests);
        for (nth, source) in own.iter().chain(&inherited[at]).enumerate() {
            for (scope, range) in source.tests.iter().filter(|_| nth == 0) {
                let text = by_scope.entry(scope).or_default();
                text.extend([if text.is_empty() { "" } else { "\n" }, &source.text[range.clone()]]);
            }
            if nth > 0 {
                let module = format!(
                    "\n#[cfg(test)]\nmod moved_{nth} {{\nuse super::*;\n{}}}",
                    source.test_code()
                );
                by_scope.entry("").or_default().push_str(&module);
            }
        }
        let mut splices: Vec<_> = (code.tests.iter())
            .map(|(scope, range)| (range.clone(), by_scope.remove(&**scope).unwrap_or_default()))
            .collect();
        splices.extend(by_scope.into_iter().filter_map(|(scope, text)| {
            code.ends.get(scope).map(|end| (*end..*end, format!("\n{text}\n")))
        }));

        let own_docs: HashMap<_, _> = tests.docs.iter().map(|doc| (&*doc.item, doc)).collect();
        let mut took_docs = false;
        for doc in &code.docs {
            let text = match own_docs.get(&*doc.item) {
                Some(own) if own.examples != doc.examples => &tests.text[own.range.clone()],
                None if stray_docs.contains_key(&*doc.item) => {
                    took_docs = true;
                    stray_docs[&*doc.item]
                }
                _ => continue,
            };
            let line_end = if doc.range.is_empty() && !text.ends_with('\n') { "\n" } else { "" };
            splices.push((doc.range.clone(), format!("{text}{line_end}")));
        }
        (splice(code.text, splices), took_docs || !inherited[at].is_empty())
    };
    files.iter().enumerate().map(graft_one).collect()
}

fn splice(text: &str, mut splices: Vec<(Range<usize>, String)>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut spliced = String::new();
    let mut done = 0;
    for (range, replacement) in splices {
        spliced.extend([&text[done..range.start.max(done)], &replacement]);
        done = range.end.max(done);
    }
    spliced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::{super::rust, *};

    const OLD: &str = "//! “Sums”\n/// ```\n/// assert!(add() == 3);\n/// ```\npub fn add() -> u8 { 0 }\n\
        #[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() { assert!(add() == 3, \"}\"); }\n}\n";

    fn reach(new: &str) -> Option<Reach> {
        rust::outline(OLD, false).reach(&rust::outline(new, false))
    }

    #[test]
    fn only_test_code_and_examples_count_in_a_source_file() {
        assert_eq!(reach(&OLD.replace("{ 0 }", "{ 3 }").replace("Sums", "Adds")), None);
        assert_eq!(reach(&format!("\u{feff}{}", OLD.replace('\n', "\r\n"))), None);
        let with = |item: &str| reach(&OLD.replace("*;", &format!("*;\n{item}")));
        assert_eq!(with("use std::{fs, io}; #[test] fn more() {}"), Some(Reach::NewTests));
        for item in ["fn add() -> u8 { 3 }", "#[ignore]", "use crate::fake::add;", "use fake::*;"] {
            assert_eq!(with(item), Some(Reach::Suite), "{item}");
        }
        assert_eq!(reach(&OLD.replacen("```", "```no_run", 1)), Some(Reach::Suite));
    }

    #[test]
    fn old_tests_go_into_new_code() {
        for start in ["", "\u{feff}"] {
            let new = format!("{start}pub fn add() -> u8 {{ 1 }}\n#[test] fn other() {{}}\n");
            let grafted = graft(&[(&rust::outline(&new, false), &rust::outline(OLD, false))]);
            let expected = OLD.replace("{ 0 }", "{ 1 }").replace("//! “Sums”\n", start);
            assert_eq!(grafted, [(expected, false)]);
        }
    }

    #[test]
    fn tests_follow_their_code_to_another_file() {
        let (gone, old) = (Outline::default(), rust::outline(OLD, false));
        let moved = OLD.replace("== 3", "== 0");
        let grafted = graft(&[(&gone, &old), (&rust::outline(&moved, false), &gone)]);
        assert_eq!(grafted[1], (OLD.to_owned(), true));
    }

    #[test]
    fn a_python_docstring_is_put_back() {
        let old = "def add(a,\n  b):\n    '''\n    >>> add(1, 2)\n    3\n    '''\n    return 0\n";
        let new = "def add(a,\n  b):\n    return 1\n";
        let grafted = graft(&[(&Outline::of_python(new), &Outline::of_python(old))]);
        assert_eq!(grafted[0].0, old.replace('0', "1"));
    }
}
