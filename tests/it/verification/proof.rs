//! The proof, where it travels, and checking it again.

use super::numbers;
use crate::support::{World, part, snippets::*};
use serde_json::json;

/// A finished goal, and its id. The test `outside` passes until the world has a file named `changed`.
fn proven() -> (World, String) {
    let world = numbers("0", "2");
    world.commit(&[("tests/outside", "test ! -e $WORLD/changed\n")]);
    world.plan(&[part("a", json!({"fixes": ["one"]}))]).role("worker", "echo 1 >one.txt");
    let id = world.run().expect(0).last()["id"].as_str().unwrap().to_owned();
    (world, id)
}

#[test]
fn the_proof_names_the_commit_the_checks_and_the_verdict_and_is_a_git_note() {
    let (world, id) = proven();
    let part = &world.json(&["proof", &id])["parts"][0];
    assert_eq!(part["commit"], world.sh(&format!("git rev-parse leadhand/{id}")));
    assert_eq!(part["tree"], world.sh(&format!("git rev-parse leadhand/{id}^{{tree}}")));
    assert_eq!(
        part["requirements"][1],
        json!({"number": 2, "text": "It is tidy", "verdict": "met"})
    );
    assert!(part["review"]["reviewer"] == "scripted" && part["checks"][0]["exit"] == 0);
    assert_eq!(part["checks"][0]["tests"], json!({"passed": 3, "failed": 0, "skipped": 0}));
    assert_mentions(world.sh(&format!("cat {}", part["checks"][0]["log"])), &["ok 1 - one"]);

    let page = world.leadhand(&["proof"]).expect(0).stdout;
    let row = "| `sh run-tests.sh` | 0 | 3 passed, 0 failed, 0 skipped |";
    let note = world.sh(&format!("git notes --ref leadhand show leadhand/{id}"));
    assert!(!note.contains(world.path("state").to_str().unwrap()), "{note}");
    for text in [page, note] {
        assert_mentions(text, &["**Verified**: 1 of 1", row, "Review: **pass**, by `scripted`"]);
    }
}

#[test]
fn a_recheck_uses_no_cache_and_notices_a_changed_branch() {
    let (world, id) = proven();
    let recheck = |exit| world.leadhand(&["proof", &id, "--recheck"]).expect(exit).stdout;
    assert_mentions(recheck(0), &["still matches its evidence"]);
    world.sh("touch $WORLD/changed");
    assert_mentions(recheck(1), &["fails: outside"]);

    world.sh(&format!("rm $WORLD/changed; git checkout -q leadhand/{id}"));
    world.commit(&[("late.txt", "After the review")]);
    assert_mentions(recheck(1), &["and the evidence is for"]);
    assert_eq!(world.calls("worker").len() + world.calls("reviewer").len(), 2);
}

#[test]
fn another_clone_with_no_state_and_no_settings_can_recheck() {
    let (world, id) = proven();
    let other = World::empty();
    other.sh(&format!("git clone -q {} .; rm -r $HOME/.config", world.repo.display()));
    let recheck = |exit| other.leadhand(&["proof", &id, "--recheck"]).expect(exit);
    let fetch = "git fetch origin refs/notes/leadhand:refs/notes/leadhand";
    assert_mentions(recheck(2).stderr, &[fetch]);
    other.sh(fetch);
    recheck(0);
    assert_eq!(other.json(&["proof", &id])["commit"], world.json(&["status", &id])["tip"]);

    other.sh(&format!(
        "git checkout -q leadhand/{id}; git rm -q tests/two; git commit -q --amend -m Less"
    ));
    recheck(1);
}

#[test]
fn a_goal_that_waits_for_the_user_is_not_called_verified() {
    let unclaimed = numbers("0", "2");
    let falls_short = World::new();
    falls_short.configure("auto_drive.auto_resolve_review_attempts = 1");
    falls_short.plan(&[part("a", json!({})), part("b", json!({}))]);
    falls_short.role("reviewer", &on_hearing("Judge the whole change", &finds(0, "No"), APPROVE));
    for world in [unclaimed, falls_short] {
        world.run().expect(3);
        assert_eq!(world.json(&["proof"])["outcome"], json!(null));
        assert_mentions(world.leadhand(&["proof"]).stdout, &["**Not finished**"]);
    }
}

#[test]
fn a_branch_that_was_merged_and_deleted_still_matches() {
    let (world, id) = proven();
    world.sh(&format!("git merge -q leadhand/{id}; git branch -d leadhand/{id}"));
    world.leadhand(&["proof", &id, "--recheck"]).expect(0);
}
