//! One daemon for each state folder, whoever starts, kills or replaces it.

use crate::support::{LEADHAND, Running, World, snippets::*};
use serde_json::Value;
use std::{fs::File, time::SystemTime};

fn daemon(world: &World) -> Value {
    world.json(&["daemon-status"])["pid"].clone()
}

#[test]
fn commands_that_race_start_one_daemon_and_down_ends_it() {
    let world = World::new();
    assert!(daemon(&world).is_null() && !world.path("state").exists());
    let working = world.gate("work");
    world.role("worker", "gate work");
    let racers: Vec<_> = (0..12).map(|_| world.spawn(&["goals"])).collect();
    let id = world.detach();
    racers.into_iter().for_each(|racer| drop(racer.finish().expect(0)));
    working.reached();

    let pid = daemon(&world);
    assert_eq!(world.sh("cat $WORLD/state/logs/* | grep -c serving"), "1");
    assert_eq!(world.json(&["down"])["pid"], pid);
    assert!(daemon(&world).is_null());
    assert_eq!(world.json(&["status", &id])["state"], "stopped");
}

/// Has `replace` change the daemon while a worker is at work.
fn a_running_step_is_adopted(replace: impl Fn(&World)) {
    let world = World::new();
    let working = world.gate("work");
    world.role("worker", "echo before >a.txt; gate work; echo after >>a.txt");
    let id = world.detach();
    working.reached();
    let old = daemon(&world);
    replace(&world);
    assert_eq!(world.json(&["status", &id])["parts"][0]["state"], "running");
    assert_ne!(daemon(&world), old);
    working.open();

    let goal = world.watch(&id).expect(0).last();
    assert_eq!((&*on_branch(&world, &goal, "a.txt"), &*tries(&world)), ("before\nafter", "a1"));
}

#[test]
fn the_next_daemon_adopts_the_steps_of_one_that_was_killed() {
    a_running_step_is_adopted(|world| drop(world.sh(&format!("kill -9 {}", daemon(world)))));
}

#[test]
fn a_newer_binary_replaces_the_daemon_and_an_older_one_does_not() {
    a_running_step_is_adopted(|world| {
        // Copied by another process, so that no test's child inherits it open for writing.
        world.sh(&format!("cp '{LEADHAND}' $WORLD/newer"));
        File::open(world.path("newer")).unwrap().set_modified(SystemTime::now()).unwrap();
        world.sh("$WORLD/newer goals");
        let newer = daemon(world);
        world.json(&["goals"]);
        assert_eq!(daemon(world), newer);
    });
}

#[test]
fn serve_runs_goals_in_the_foreground_until_down() {
    let world = World::new();
    let ready = world.gate("ready");
    let script = format!(
        "'{LEADHAND}' serve | {{ read -r line; echo >$WORLD/gates/ready.reached; echo $line; cat; }}"
    );
    let serving = Running::start(world.command("sh").args(["-c", &script]));
    ready.reached();
    let pid = daemon(&world);

    assert_mentions(world.leadhand(&["serve"]).expect(2).stderr, &["serves already"]);
    world.run().expect(0);
    assert_eq!(world.json(&["down"])["pid"], pid);
    assert_mentions(serving.finish().stdout, &[&format!("Serving as process {pid}")]);
}
