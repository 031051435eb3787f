//! The user's checkout is never touched, and no work is lost.

use crate::support::{World, snippets::*};

#[test]
fn edits_that_overlap_the_result_stay_as_they_are_and_are_said_to_be_left_out() {
    let world = World::new();
    world.sh("echo stashed >README.md; git stash -q; echo staged >README.md; git add README.md
         echo unstaged >>README.md; echo untracked >a.txt");
    world.role(
        "worker",
        "echo worker | tee -a README.md >a.txt; git stash -u; git stash pop; git stash clear
         git config user.name Worker; git checkout -qb elsewhere; git branch -D main; true",
    );
    let before = checkout_as_it_is(&world);
    let ran = world.leadhand(&["run", "--json", "--deliver", "merge", "Do the work"]).expect(0);

    assert_eq!(checkout_as_it_is(&world), before);
    assert_mentions(ran.events("started")[0].to_lowercase(), &["uncommitted"]);
    assert_eq!(on_branch(&world, &ran.last(), "README.md"), "# Sample\nworker");
    assert_mentions(world.leadhand(&["status"]).stdout, &["Not landed", "leadhand land"]);
}

#[test]
fn the_user_may_commit_switch_branch_and_start_a_rebase_meanwhile() {
    let world = World::new();
    let working = world.gate("work");
    world.role("worker", "gate work; echo worker >README.md");
    let id = world.detach();
    working.reached();
    world.sh("git branch other; echo main >README.md; git commit -qam Main; git checkout -q other
         echo other >README.md; git commit -qam Other; ! git rebase main");
    let before = checkout_as_it_is(&world);
    working.open();
    let goal = world.watch(&id).expect(0).last();

    assert_eq!(checkout_as_it_is(&world), before);
    assert_eq!(on_branch(&world, &goal, "README.md"), "worker");
    world.sh("git rebase --abort");
}

#[test]
fn uncommitted_work_survives_a_stop_and_a_collection() {
    for stop in [&["stop", "--yes"][..], &["down"]] {
        let world = World::new();
        let working = world.gate("work");
        let first = "echo edited >README.md; echo new >new.txt; rm -rf .git; gate work";
        world.role("worker", &in_turn(&[first, "cat README.md new.txt >a.txt"]));
        let id = world.detach();
        working.reached();
        world.leadhand(stop).expect(0);
        let saved = world.json(&["status", &id])["parts"][0]["saved"].clone();
        world.leadhand(&["gc"]).expect(0);
        world.sh("git gc -q --prune=now");

        assert_eq!(world.sh(&format!("git show {saved}:new.txt")), "new");
        let goal = world.json(&["resume", &id]);
        assert_eq!(on_branch(&world, &goal, "a.txt"), "edited\nnew");
        let copy = world.calls("worker").remove(0).directory;
        assert!(copy.starts_with(world.path("state").to_str().unwrap()), "{copy}");
    }
}
