//! Pieces from which a role's snippet is put together, and readers for what came of it.

use super::World;
use serde_json::{Value, json};

pub const APPROVE: &str = r#"echo '{"pass": true, "test_changes_justified": true}'"#;

pub fn says(reply: Value) -> String {
    format!("cat <<'REPLY'\n{reply}\nREPLY\n")
}

pub fn acts(actions: &[Value]) -> String {
    says(json!({"actions": actions}))
}

pub fn finds(requirement: usize, problem: &str) -> String {
    says(json!({"pass": false, "findings": [{"requirement": requirement, "problem": problem}]}))
}

/// One snippet for each turn. The last is for all later turns too.
pub fn in_turn(snippets: &[&str]) -> String {
    let (last, first) = snippets.split_last().unwrap();
    let arms: String = (1..).zip(first).map(|(turn, arm)| format!("{turn}) {arm}\n;;\n")).collect();
    format!("case $turn in\n{arms}*) {last}\n;;\nesac")
}

/// `then` if the prompt has these words.
pub fn on_hearing(words: &str, then: &str, otherwise: &str) -> String {
    format!("if grep -qF '{words}' \"$prompt\"; then {then}\nelse {otherwise}\nfi")
}

/// Such as `a1 b1 b2`: each worker's part and try.
pub fn tries(world: &World) -> String {
    let calls = world.calls("worker").into_iter();
    let mut tries: Vec<_> = calls.map(|call| call.part + &call.attempt).collect();
    tries.sort();
    tries.join(" ")
}

/// A file as it is on the goal's branch.
pub fn on_branch(world: &World, goal: &Value, path: &str) -> String {
    world.sh(&format!("git show {}:{path}", goal["branch"].as_str().unwrap()))
}

/// The kind and the text of the one open card.
pub fn only_card(goal: &Value) -> (&str, &str) {
    let [card] = &goal["cards"].as_array().unwrap()[..] else { panic!("{goal:#}") };
    (card["kind"].as_str().unwrap(), card["about"].as_str().unwrap())
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}

/// Every file of the checkout with its mode and time, its index, settings and stash, and the user's own refs.
pub fn checkout_as_it_is(world: &World) -> String {
    world.sh(
        r#"find . -path ./.git -prune -o -type f -exec cksum {} + -exec ls -l --full-time {} + | sort
           cksum .git/index .git/HEAD .git/config .git/info/exclude
           git for-each-ref | grep -v leadhand; git stash list; git worktree list"#,
    )
}
