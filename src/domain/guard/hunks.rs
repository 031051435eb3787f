//! Shortens a patch in which one substitution is made many times, so that the odd change stands out.

use crate::domain::{pattern::pattern, text};
use indexmap::{IndexMap, IndexSet};
use std::collections::BTreeSet;

/// Fewer lines than this with the same substitution are shown as they are.
const SMALLEST_GROUP: usize = 3;
const CONTEXT: usize = 3;

type Substitution = BTreeSet<(String, String)>;

/// A removed line and the added line in its place, by their indices in the patch.
struct Pair<'a> {
    file: &'a str,
    removed: usize,
    added: usize,
}

/// `patch` without the lines that repeat a substitution, and then each such substitution once.
pub fn group_hunks(patch: &str) -> String {
    let lines: Vec<_> = patch.lines().collect();
    let mut groups = IndexMap::<Substitution, Vec<Pair>>::new();
    for pair in pairs(&lines) {
        let made = substitution(&lines[pair.removed][1..], &lines[pair.added][1..]);
        groups.entry(made).or_default().push(pair);
    }
    groups.retain(|_, pairs| pairs.len() >= SMALLEST_GROUP);
    if groups.is_empty() {
        return patch.to_owned();
    }

    let mut left: Vec<_> = lines.iter().map(|line| Some(line.to_string())).collect();
    let mut summary = String::new();
    for (substitution, pairs) in &groups {
        for pair in pairs {
            left[pair.removed] = None;
            left[pair.added] = Some(format!(" {}", &lines[pair.added][1..]));
        }
        let swaps: Vec<_> =
            substitution.iter().map(|(old, new)| format!("`{old}` → `{new}`")).collect();
        let files: IndexSet<_> = pairs.iter().map(|pair| pair.file).collect();
        summary += &format!(
            "\n{} in {} with the same change, {}, such as:\n{}\n{}\n",
            text::count(pairs.len(), "line"),
            text::some_of(files, 3),
            if swaps.is_empty() { "to spacing only".to_owned() } else { swaps.join(", ") },
            lines[pairs[0].removed],
            lines[pairs[0].added],
        );
    }
    let left: Vec<_> = left.into_iter().flatten().collect();
    left.chunk_by(|_, next| !next.starts_with("diff ")).map(remaining).collect::<String>()
        + &summary
}

fn pairs<'a>(lines: &[&'a str]) -> Vec<Pair<'a>> {
    let mut pairs = Vec::new();
    let (mut file, mut in_hunk, mut at) = ("", false, 0);
    while let Some(line) = lines.get(at) {
        if line.starts_with("diff ") {
            (file, in_hunk) = (line.rsplit_once(" b/").map_or("", |(_, path)| path), false);
        }
        in_hunk |= line.starts_with("@@");
        let run = |from: usize, sign| {
            lines[from..].iter().take_while(|line| line.starts_with(sign)).count()
        };
        let removed = if in_hunk { run(at, '-') } else { 0 };
        if removed > 0 && run(at + removed, '+') == removed {
            pairs.extend((at..at + removed).map(|line| Pair {
                file,
                removed: line,
                added: line + removed,
            }));
        }
        at += removed.max(1);
    }
    pairs
}

fn substitution(old: &str, new: &str) -> Substitution {
    let tokens =
        |line| -> Vec<_> { pattern!(r"\w+|\S").find_iter(line).map(|t| t.as_str()).collect() };
    // Indentation is meaning in Python and YAML.
    let indent = |line: &str| format!("indent {}", line.len() - line.trim_start().len());
    let mut swaps = Substitution::from([(indent(old), indent(new))]);
    let (old, new) = (tokens(old), tokens(new));
    if old.len() == new.len() {
        swaps.extend(old.iter().zip(&new).map(|(old, new)| (old.to_string(), new.to_string())));
    } else {
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let (old, new) = (&old[start..], &new[start..]);
        let end =
            old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        swaps.insert((old[..old.len() - end].join(" "), new[..new.len() - end].join(" ")));
    }
    swaps.retain(|(old, new)| old != new);
    swaps
}

/// One file's changes that are in no group, with a few lines around each.
fn remaining(file: &[String]) -> String {
    let start = file.iter().position(|line| line.starts_with("@@")).unwrap_or(file.len());
    let (header, body) = file.split_at(start);
    let mut shown = String::new();
    let mut last = None;
    for (at, line) in body.iter().enumerate() {
        let near = &body[at.saturating_sub(CONTEXT)..body.len().min(at + CONTEXT + 1)];
        if !line.starts_with("@@") && near.iter().any(|line| line.starts_with(['-', '+'])) {
            let gap = if last.replace(at).is_some_and(|last| last + 1 == at) { "" } else { "@@\n" };
            shown.extend([gap, line, "\n"]);
        }
    }
    let only_groups = shown.is_empty() && !body.is_empty();
    if only_groups { shown } else { format!("{}\n{shown}", header.join("\n")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_one_line_that_is_no_rename_stands_out() {
        let file = |n: usize| {
            let expected = if n == 7000 { 0 } else { n };
            format!(
                "diff --git a/t{n}.py b/t{n}.py\n--- a/t{n}.py\n+++ b/t{n}.py\n@@ -1,2 +1,2 @@\n \
                 def test():\n-  assert add({n}) == {n}\n+  assert plus({n}) == {expected}\n"
            )
        };
        let grouped = group_hunks(&(0..10_000).map(file).collect::<String>());
        let expected = file(7000).replace("@@ -1,2 +1,2 @@", "@@")
            + "\n9999 lines in t0.py, t1.py, t2.py and 9996 more with the same change, `add` → `plus`, such as:\n\
               -  assert add(0) == 0\n+  assert plus(0) == 0\n";
        assert_eq!(grouped, expected);
        assert_eq!(group_hunks(&file(1)), file(1));
    }
}
