//! What a goal looks like, in a line that a test can compare.

use super::{Ran, World};
use serde_json::Value;

/// Such as `a:held b:completed`.
pub fn states(goal: &Value) -> String {
    let parts = goal["parts"].as_array().unwrap().iter();
    let parts = parts.map(|part| format!("{}:{}", text(&part["id"]), text(&part["state"])));
    parts.collect::<Vec<_>>().join(" ")
}

/// Each call of a role as its part and try, such as `a1 a2 b1`.
pub fn tries(world: &World, role: &str) -> String {
    let mut calls: Vec<_> =
        world.calls(role).into_iter().map(|call| call.part + &call.attempt).collect();
    calls.sort();
    calls.join(" ")
}

/// The keys of a card's answers.
pub fn keys(card: &Value) -> String {
    let answers = card["answers"].as_array().unwrap().iter();
    answers.map(|answer| text(&answer["key"])).collect::<Vec<_>>().join(" ")
}

/// The files that a goal's branch changes.
pub fn changed(world: &World, goal: &Value) -> String {
    world.sh(&format!("echo $(git diff --name-only main {})", text(&goal["tip"])))
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn assert_says(said: &str, words: &[&str]) {
    for word in words {
        assert!(said.contains(word), "`{word}` is not in:\n{said}");
    }
}

#[track_caller]
pub fn assert_refused(ran: Ran, words: &[&str]) {
    assert_says(&ran.expect(2).stderr, words);
}
