//! A failure reopens exactly the result that it judged.

use crate::support::{World, part, snippets::*};
use serde_json::json;

#[test]
fn three_failed_tries_open_a_card_while_other_parts_land_and_retry_goes_on() {
    let world = World::new();
    world.configure("[[checks]]\nname = 'tests'\nrun = '! cat broken 2>/dev/null'");
    world.plan(&[part("a", json!({})), part("b", json!({}))]);
    let worker = "case $part$try in a[123]) echo symptom-$try >broken;; *) rm -f broken; touch $part.txt;; esac";
    world.role("worker", worker);
    let goal = world.run().expect(3).last();

    assert_eq!((&goal["state"], &goal["verified"]), (&json!("needs_you"), &json!(1)));
    assert_eq!(tries(&world), "a1 a2 a3 b1");
    let third = world.calls("worker").into_iter().find(|call| call.attempt == "3").unwrap();
    assert_mentions(third.prompt, &["! cat broken", "symptom-2", "Try 1:"]);
    world.answer("same_requirement_failed", &["retry", "Remove the file"]).expect(0);
    assert_eq!(tries(&world), "a1 a2 a3 a4 b1");
    assert_mentions(&world.calls("worker").pop().unwrap().prompt, &["Remove the file"]);
}

#[test]
fn a_conflict_is_repaired_by_its_worker_and_markers_do_not_pass() {
    let world = World::new();
    world.plan(&[part("a", json!({})), part("b", json!({}))]);
    let second = world.gate("b");
    world.role(
        "worker",
        r#"case $part$try in a1) echo a >README.md;; b1) gate b; echo b >README.md;; b2) grep -q '<<<<<<<' README.md;;
           *) echo ab >README.md;; esac"#,
    );
    let mut running = world.spawn(&["run", "--json", "Do the work"]);
    second.reached();
    running.until("part_landed");
    second.open();
    let ran = running.finish().expect(0);

    let failures = ran.events("try_failed");
    assert_mentions(&failures[0], &["conflicts with the branch in README.md"]);
    assert_mentions(&failures[1], &["marker"]);
    assert_eq!(on_branch(&world, &ran.last(), "README.md"), "ab");
    assert_eq!(tries(&world), "a1 b1 b2 b3");
}

#[test]
fn parts_that_pass_alone_and_fail_together_do_not_both_land() {
    let world = World::new();
    world.commit(&[("lib.sh", "old() { :; }\n"), ("first.use", "old\n")]);
    world.configure(
        "[[checks]]\nname = 'tests'\nrun = '. ./lib.sh; for use in *.use; do . ./$use 2>/dev/null || exit 1; done'",
    );
    world.plan(&[part("a", json!({})), part("b", json!({}))]);
    let (renaming, reviewing) = (world.gate("a"), world.gate("b"));
    world.role(
        "worker",
        r#"case $part$try in a1) gate a; echo 'new() { :; }' >lib.sh; echo new >first.use;;
           b1) echo old >second.use;; b2) echo new >second.use;; esac"#,
    );
    world.role("reviewer", &format!("[ $part$try = b1 ] && gate b; {APPROVE}"));
    let mut running = world.spawn(&["run", "--json", "Do the work"]);
    reviewing.reached();
    renaming.reached();
    renaming.open();
    running.until("part_landed");
    reviewing.open();
    let goal = running.finish().expect(0).last();

    assert_eq!((&*on_branch(&world, &goal, "second.use"), &*tries(&world)), ("new", "a1 b1 b2"));
    for part in world.json(&["proof"])["parts"].as_array().unwrap() {
        let commit = part["commit"].as_str().unwrap();
        assert_eq!(part["tree"], world.sh(&format!("git rev-parse {commit}^{{tree}}")));
    }
}

#[test]
fn a_later_part_cannot_break_the_check_of_an_earlier_one() {
    let world = World::new();
    let first = part("a", json!({"checks": ["grep -qx 1 a.txt"]}));
    world.plan(&[first, part("b", json!({"after": ["a"]}))]);
    world.role("worker", "[ $part$try = b1 ] && echo 2 >a.txt || echo 1 | tee a.txt >$part.txt");
    assert_mentions(&world.run().expect(0).events("try_failed")[0], &["grep -qx 1 a.txt"]);
    assert_eq!(tries(&world), "a1 b1 b2");
}

#[test]
fn a_check_that_passes_only_thanks_to_an_ignored_file_fails() {
    let world = World::new();
    world.commit(&[(".gitignore", "*.local\n")]);
    world.plan(&[part("a", json!({"checks": ["grep -qs ready a.txt a.local"]}))]);
    world.role("worker", &in_turn(&["touch a.txt; echo ready >a.local", "echo ready >a.txt"]));
    world.run().expect(0);
    assert_eq!(tries(&world), "a1 a2");
}
