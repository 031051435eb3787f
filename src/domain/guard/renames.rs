//! Tells a test that moved or was renamed from one that is gone.

use super::{edits::Edits, paths};
use crate::domain::{
    census::{Census, Test},
    pattern::pattern,
};
use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
};

/// A function, or a call that starts with a title, in test code.
#[derive(Debug)]
pub(super) struct Definition {
    pub name: String,
    /// A digest of the rest, which layout and the style of quotes do not change.
    body: u64,
}

pub(super) fn definitions(text: &str) -> Vec<Definition> {
    let heading = pattern!(
        r"^\s*(?:#\[[^\]]*\] *)*(?:(?:pub |async )*(?:fn|def|func|void) (\w+)"
        r#"|(?:await )?[\w.]+[ (]\s*(?:"([^"]+)"|'([^']+)'|`([^`]+)`))"#
    );
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let define = |(at, line): (usize, &&str)| {
        let name = heading.captures(line)?.iter().skip(1).flatten().next()?;
        let inside = lines[at + 1..].iter().take_while(|next| indent(next) > indent(line));
        let code = [&line[name.end()..]].into_iter().chain(inside.copied()).flat_map(str::chars);
        let mut body = DefaultHasher::new();
        code.filter(|c| !c.is_whitespace() && !"\"'`,;(){}".contains(*c))
            .for_each(|c| c.hash(&mut body));
        Some(Definition { name: name.as_str().to_owned(), body: body.finish() })
    };
    lines.iter().enumerate().filter_map(define).collect()
}

/// The new name of each test of `before` that goes by another in `after`.
///
/// A counterpart has the same name in another place, or the same body under another name.
pub(super) fn between(before: &Census, after: &Census, edits: &Edits) -> HashMap<String, String> {
    let old_bodies = bodies(edits.0.iter().flat_map(|edit| &edit.defined_before));
    let new_bodies = bodies(edits.0.iter().flat_map(|edit| &edit.defined_after));
    let only_in = |one: &'_ Census, other: &Census| -> Vec<(String, Test)> {
        let tests = one.tests.iter().filter(|(name, _)| !other.tests.contains_key(*name));
        tests.map(|(name, test)| (name.clone(), test.clone())).collect()
    };
    let (mut gone, mut fresh) = (only_in(before, after), only_in(after, before));
    let mut renamed = HashMap::new();
    let by_name = |test: &Test| match test.is_suite() {
        true => Some((paths::name(&test.suite).to_owned(), String::new())),
        false => Some((test.stem().0.to_owned(), test.stem().1.to_owned())),
    };
    pair(&mut gone, &mut fresh, by_name, by_name, &mut renamed);
    let by_body = |bodies: &HashMap<&str, u64>, test: &Test| {
        Some((*bodies.get(test.stem().0)?, test.stem().1.to_owned()))
    };
    let (old, new) = (|t: &Test| by_body(&old_bodies, t), |t: &Test| by_body(&new_bodies, t));
    pair(&mut gone, &mut fresh, old, new, &mut renamed);
    renamed
}

fn bodies<'a>(defined: impl Iterator<Item = &'a Definition>) -> HashMap<&'a str, u64> {
    defined.map(|one| (&*one.name, one.body)).collect()
}

/// Moves the tests whose keys match out of both lists and into `renamed`, one for one.
fn pair<K: Eq + Hash>(
    gone: &mut Vec<(String, Test)>,
    fresh: &mut Vec<(String, Test)>,
    old_key: impl Fn(&Test) -> Option<K>,
    new_key: impl Fn(&Test) -> Option<K>,
    renamed: &mut HashMap<String, String>,
) {
    let mut waiting = HashMap::<K, Vec<String>>::new();
    for (name, test) in gone.iter().rev() {
        if let Some(key) = old_key(test) {
            waiting.entry(key).or_default().push(name.clone());
        }
    }
    fresh.retain(|(name, test)| {
        let old = new_key(test).and_then(|key| waiting.get_mut(&key)?.pop());
        old.map(|old| renamed.insert(old, name.clone())).is_none()
    });
    gone.retain(|(name, _)| !renamed.contains_key(name));
}
