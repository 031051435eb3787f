//! The steps that make a part.

use crate::support::{World, glance::*, part};
use serde_json::{Value, json};

fn following(workflow: Value) -> World {
    let world = World::new();
    world.plan(&[part("a", json!({"workflow": workflow}))]);
    world
}

#[test]
fn implement_is_one_worker_and_then_the_gates() {
    let world = following(json!("implement"));
    assert_eq!(world.run().expect(0).events("part_checked"), ["1 check passed"]);
    assert_eq!([tries(&world, "worker"), tries(&world, "reviewer")], ["a1", "a1"]);
}

#[test]
fn reproduce_insists_on_a_failing_test_before_the_fix() {
    let world = following(json!("reproduce"));
    world.configure("[[checks]]\nname = 'tests'\nrun = 'test ! -e shown -o -e fixed'");
    world.role("worker", "case $turn in 1) touch passing;; 2) touch shown;; 3) touch fixed;; esac");
    let ran = world.run().expect(0);
    assert_says(&ran.events("try_failed")[0], &["passed"]);
    let workers = world.calls("worker");
    assert_says(&workers[1].prompt, &["Add a test that fails", "passed, and must not"]);
    assert_says(&workers[2].prompt, &["Fix its cause", "failed, as it had to"]);
    assert_eq!(changed(&world, &ran.last()), "fixed passing shown");
}

#[test]
fn investigate_ends_in_a_reviewed_report_and_changes_nothing() {
    let world = following(json!("investigate"));
    world.role("worker", r#"touch scratch; echo '{"report": "It is the cache"}'"#);
    let goal = world.run().expect(0).last();
    assert_eq!((text(&goal["outcome"]), &goal["tip"]), ("answered", &goal["base"]));
    assert_says(text(&goal["summary"]), &["It is the cache"]);
    assert_says(&world.calls("reviewer")[0].prompt, &["It is the cache"]);
}

#[test]
fn no_workflow_leaves_out_the_gates() {
    let world = following(json!([{"run": "[ -e broken ] && rm broken || touch broken a.txt"}]));
    let ran = world.run().expect(0);
    assert_eq!(ran.events("try_failed").len(), 1);
    assert_eq!([tries(&world, "worker"), tries(&world, "reviewer")], ["", "a2"]);
}

#[test]
fn a_command_that_fails_goes_back_to_the_agent_before_it() {
    let world = following(json!([{}, {"run": "grep 2 a.txt >b.txt || { echo Stale; false; }"}]));
    assert_eq!(changed(&world, &world.run().expect(0).last()), "a.txt b.txt");
    assert_says(&world.calls("worker")[1].prompt, &["Stale"]);
}

#[test]
fn steps_side_by_side_run_at_once_in_copies_of_their_own_and_are_merged() {
    let world = following(json!([
        {"prompt": "Paint left"},
        {"prompt": "Paint right", "with_previous": true},
        {"run": "cat left right >both"},
    ]));
    let gates = ["left", "right"].map(|side| world.gate(side));
    world.role("worker", "side=$(sed -n 's/^Paint //p' $prompt); echo $side >$side; gate $side");
    let goal = world.detach();
    gates.iter().for_each(|gate| gate.reached());
    gates.iter().for_each(|gate| gate.open());
    assert_eq!(changed(&world, &world.watch(&goal).expect(0).last()), "both left right");
    let workers = world.calls("worker");
    assert_ne!(workers[0].directory, workers[1].directory);
}

#[test]
fn steps_side_by_side_that_conflict_land_no_markers() {
    let world =
        following(json!([{"run": "echo 1 >f"}, {"run": "echo 2 >f", "with_previous": true}]));
    let ran = world.run().expect(3);
    assert_says(&ran.events("try_failed")[0], &["side by side conflict in f"]);
    assert_eq!(changed(&world, &ran.last()), "");
}

#[test]
fn a_checkpoint_waits_for_the_user_who_can_send_the_work_back() {
    let world = following(json!([{}, {"checkpoint": "Good so far?"}, {"run": "cp a.txt b.txt"}]));
    let card = world.run().expect(3).last()["cards"][0].take();
    assert_says(text(&card["about"]), &["Good so far?", "git show "]);
    assert_eq!(keys(&card), "continue revise exclude");
    world.answer("checkpoint", &["revise", "Make it blue"]).expect(3);
    assert_says(&world.calls("worker")[1].prompt, &["Make it blue"]);

    world.json(&["down"]);
    let goal = world.answer("checkpoint", &["continue"]).expect(0).last();
    assert_eq!(changed(&world, &goal), "a.txt b.txt");
}

#[test]
fn a_planning_step_asks_the_user_and_hands_on_its_report_but_not_its_edits() {
    let world = following(json!([{"role": "planner"}, {}]));
    world.role(
        "planner",
        r#"touch stray; grep -q 'answers: SQLite' $prompt && echo '{"report": "Use SQLite"}' ||
           echo '{"question": "Which store?", "options": ["Postgres", "SQLite"]}'"#,
    );
    assert_eq!(world.run().expect(3).last()["cards"][0]["about"], "Part a asks: Which store?");
    assert_eq!(changed(&world, &world.answer("question", &["2"]).expect(0).last()), "a.txt");
    assert_says(&world.calls("worker")[0].prompt, &["Use SQLite"]);
}
