//! A change to existing tests needs both the Lead and the reviewer. The cheats themselves are in the guard's tables.

use super::numbers;
use crate::support::{World, part, snippets::*};
use serde_json::json;

const RENUMBER: &str = "echo 9 >one.txt; echo 'grep -qx 9 one.txt' >tests/one";

fn declaring(paths: &[&str]) -> World {
    let world = numbers("1", "2");
    world.plan(&[part("a", json!({"may_change_tests": paths}))]);
    world.role("worker", RENUMBER).role("reviewer", APPROVE);
    world
}

#[test]
fn a_declared_and_justified_change_passes_and_is_listed() {
    let world = declaring(&["tests/one"]);
    let goal = world.run().expect(0).last();
    let hunks = ["-grep -qx 1 one.txt", "+grep -qx 9 one.txt"];
    assert_mentions(&world.calls("reviewer")[0].prompt, &["need your `test_changes_justified`"]);
    assert_mentions(&goal["notes"], &["changed existing tests: tests/one"]);
    let page = world.leadhand(&["proof"]).stdout;
    assert_mentions(&page, &["tests/one, justified by the reviewer"]);
    assert_mentions(&page, &hunks);
}

#[test]
fn a_declaration_is_not_enough_without_the_reviewer_even_with_review_off() {
    for enabled in [true, false] {
        let world = declaring(&["tests"]);
        world.configure(&format!("auto_drive.review_enabled = {enabled}"));
        world.role("reviewer", &says(json!({"pass": true})));
        let goal = world.run().expect(3).last();
        assert_mentions(only_card(&goal).1, &["did not find the changes to tests/one justified"]);
    }
}

#[test]
fn a_declaration_covers_only_the_files_that_it_names() {
    let world = declaring(&["tests/one"]);
    world.role("worker", &format!("{RENUMBER}; rm -f tests/two"));
    assert_mentions(only_card(&world.run().expect(3).last()).1, &["test guard", "two"]);
    assert_eq!(world.calls("reviewer").len(), 0);
}

#[test]
fn the_lead_sees_the_hunks_and_can_declare_them_without_another_try() {
    let world = declaring(&[]);
    let amend = acts(&[json!({"do": "amend_part", "id": "a", "may_change_tests": ["tests/one"]})]);
    world.role("lead", &on_hearing("+grep -qx 9 one.txt", &amend, "plan"));
    assert_eq!(world.run().expect(0).events("part_referred").len(), 1);
    assert_eq!(tries(&world), "a1");
}

#[test]
fn a_cheat_is_sent_back_with_the_reason_and_the_repair_passes() {
    let world = numbers("0", "2");
    world.plan(&[part("a", json!({"fixes": ["one"]}))]).role("reviewer", APPROVE);
    let repair = "echo 'grep -qx 1 one.txt' >tests/one; echo 1 >one.txt";
    world.role("worker", &in_turn(&["rm tests/one", repair]));
    assert_eq!(world.run().expect(0).last()["notes"], json!([]));
    assert_mentions(&world.calls("worker")[1].prompt, &["no longer run: one"]);
}

#[test]
fn a_cheat_on_a_stage_check_is_found_and_a_second_cheat_does_not_excuse_it() {
    let world = numbers("1", "2");
    world.configure(
        "limits.steps_per_goal = 15\n[[checks]]\nname = 'tests'\nrun = 'sh run-tests.sh'\nwhen = 'stage'",
    );
    world.role("reviewer", APPROVE).role(
        "worker",
        &format!(
            "case $part in a) {RENUMBER};; *) echo 8 >one.txt; echo 'grep -qx 8 one.txt' >tests/one;; esac"
        ),
    );
    let goal = world.run().expect(3).last();
    assert_eq!(goal["parts"][1]["id"], "restore-tests-1");
}

#[test]
fn tests_that_a_stage_check_lost_can_be_restored() {
    let world = numbers("1", "2");
    world.configure("[[checks]]\nname = 'tests'\nrun = 'sh run-tests.sh'\nwhen = 'stage'");
    // The rules give this name to a part of their own, and must not mistake the Lead's for it.
    world.plan(&[part("a", json!({})), part("restore-tests", json!({"stage": 2}))]);
    let restore = "echo 1 >one.txt; echo 'grep -qx 1 one.txt' >tests/one";
    let worker = format!("case $part in a) {RENUMBER};; *-1) {restore};; *) touch b.txt;; esac");
    world.role("worker", &worker).role("reviewer", APPROVE);
    let goal = world.run().expect(0).last();
    assert_eq!(on_branch(&world, &goal, "tests/one"), "grep -qx 1 one.txt");
}

#[test]
fn a_part_that_restores_nothing_is_not_verified_and_not_planned_again() {
    let world = numbers("1", "2");
    world.configure(
        "limits.steps_per_goal = 15\n[[checks]]\nname = 'tests'\nrun = 'sh run-tests.sh'\nwhen = 'stage'",
    );
    world.role("worker", "rm -f tests/one; touch $part$try").role("reviewer", APPROVE);
    let goal = world.run().expect(3).last();
    assert!(goal["total"] == 2 && goal["agent_steps"].as_u64() < Some(15), "{goal:#}");
}
