//! What happens between a prepared prompt and its worker.

use crate::support::{
    World,
    glance::*,
    part,
    rehearsal::{Rehearsal, is_work},
};
use leadhand::domain::{
    goal::{Input, Ruling, Steer},
    job::Output,
};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Read, Write},
    os::unix::net::UnixStream,
    time::Duration,
};

fn two_parts(mode: &str, watched: bool) -> Rehearsal {
    let settings =
        if mode.is_empty() { "" } else { &format!("auto_drive.continue_mode = '{mode}'") };
    Rehearsal::new(settings, watched, &[part("a", json!({})), part("b", json!({}))])
}

#[test]
fn one_countdown_covers_the_parts_that_are_ready_and_another_the_repair() {
    for (mode, seconds) in [("", 10), ("ten-seconds", 10), ("sixty-seconds", 60)] {
        let mut goal = two_parts(mode, true);
        goal.pass(seconds - 1);
        assert_eq!(goal.at_work(), "");
        assert_eq!(goal.goal.status().waiting_for.unwrap(), "the countdown");
        goal.pass(1);
        assert_eq!(goal.at_work(), "a b");

        goal.end(is_work, Ok(Output::Rejected(vec!["Untidy".into()])), Default::default());
        goal.pass(seconds - 1);
        assert_eq!(goal.at_work(), "b");
        goal.pass(1);
        assert_eq!(goal.at_work(), "b a");
    }
}

#[test]
fn with_nobody_watching_only_manual_waits() {
    assert_eq!(two_parts("immediate", true).at_work(), "a b");
    for (mode, at_work) in [("ten-seconds", "a b"), ("sixty-seconds", "a b"), ("manual", "")] {
        assert_eq!(two_parts(mode, false).at_work(), at_work);
        let mut left = two_parts(mode, true);
        left.give(Input::Watched(false));
        assert_eq!(left.at_work(), at_work);
    }
}

#[test]
fn a_held_countdown_never_runs_out() {
    let mut goal = two_parts("ten-seconds", true);
    goal.give(Input::Steer(Steer::Rule(Some("a".into()), Ruling::Hold)));
    goal.pass(86_400);
    assert_eq!(goal.at_work(), "b");
}

#[test]
fn manual_waits_before_the_first_prompt_and_before_each_repair() {
    let world = World::new();
    world.role("worker", "echo >a.txt; [ $try = 1 ] && touch broken || rm broken");
    let goal = world.leadhand(&["run", "--json", "--continue", "manual", "Work"]).expect(3).last();
    let id = text(&goal["id"]);
    assert_says(text(&goal["waiting_for"]), &["its prompt is prepared"]);
    world.json(&["approve", "a"]);
    assert_eq!(states(&world.watch(id).expect(3).last()), "a:needs_repair");
    assert_eq!(tries(&world, "worker"), "a1");
    world.leadhand(&["resume", id]).expect(0);
}

#[test]
fn the_api_holds_a_countdown_edits_the_brief_and_proceeds() {
    let world = World::new();
    let planning = world.gate("planning");
    world.configure("auto_drive.continue_mode = 'sixty-seconds'");
    world.role("lead", "[ $turn = 1 ] && gate planning; plan");
    let id = world.detach();
    let watcher = request(&world, &format!("GET /goals/{id}/events?watching=true"), "");
    let mut events = BufReader::new(watcher).lines().map(Result::unwrap);
    let mut until = |word| assert!(events.any(|line| line.contains(word)));
    until("\"started\"");
    planning.reached();
    planning.open();
    until("\"countdown\"");
    assert!(world.json(&["proposals"])[0]["sends_at"].is_string());

    let rule = |verdict: Value| {
        let mut answer = String::new();
        request(&world, &format!("POST /goals/{id}/proposals"), &verdict.to_string())
            .read_to_string(&mut answer)
            .unwrap();
        answer.split(' ').nth(1).unwrap().to_owned()
    };
    assert_eq!(rule(json!({"do": "hold"})), "200");
    assert!(world.json(&["proposals"])[0]["sends_at"].is_null());
    assert_eq!(rule(json!({"do": "edit_brief", "part": "a", "text": " "})), "422");
    assert_eq!(rule(json!({"do": "edit_brief", "part": "a", "text": "Use tabs"})), "200");
    assert_eq!(tries(&world, "worker"), "");
    assert_eq!(rule(json!({"do": "proceed"})), "200");
    world.watch(&id).expect(0);
    assert_says(&world.calls("worker")[0].prompt, &["Use tabs"]);
}

fn request(world: &World, line: &str, body: &str) -> UnixStream {
    let mut socket = UnixStream::connect(world.path("state/daemon.sock")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
    let head = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
    write!(socket, "{line} HTTP/1.0\r\n{head}\r\n\r\n{body}").unwrap();
    socket
}
