//! Who may work now: slots in a folder, and the machine's limits on steps.

use crate::support::{NAMED, World, part};
use serde_json::json;

fn place(world: &World, goal: &str) -> Option<u64> {
    let status = world.status_of(goal);
    assert_eq!(status["state"] == "queued", !status["place"].is_null(), "{status:#}");
    status["place"].as_u64()
}

#[test]
fn three_goals_work_in_a_folder_however_it_is_reached_and_the_rest_wait_in_order() {
    let world = World::new();
    world.sh("mkdir sub; ln -s repo ../link; git worktree add -q ../tree; git clone -q . ../other");
    world.role(
        "worker",
        &format!("{NAMED}[ ! -p $WORLD/gates/$name.open ] || gate $name; echo >$name"),
    );
    let gates = ["one", "two", "three", "four"].map(|name| world.gate(name));
    let ways = [
        ("one", "sub"),
        ("two", "../link"),
        ("three", "../tree"),
        ("four", "../link/sub"),
        ("five", "."),
    ];
    let goals = ways.map(|(name, way)| world.start(name, &["-C", way]));
    gates[..3].iter().for_each(|gate| gate.reached());
    let places = || goals.each_ref().map(|goal| place(&world, goal));
    assert_eq!(places(), [None, None, None, Some(1), Some(2)]);
    assert!(world.leadhand(&["status", &goals[4]]).stdout.contains("place 2"));

    world.watch(&world.start("elsewhere", &["-C", "../other"])).expect(0);
    assert_eq!(places(), [None, None, None, Some(1), Some(2)]);

    gates[1].open();
    gates[3].reached();
    assert_eq!(places(), [None, None, None, None, Some(1)]);
    [0, 2, 3].into_iter().for_each(|at| gates[at].open());
    goals.iter().for_each(|goal| drop(world.watch(goal).expect(0)));
}

#[test]
fn a_goal_that_waits_for_the_user_or_a_reset_gives_up_its_slot_and_queues_again() {
    let world = World::new();
    world.configure("[limits]\ngoals_per_folder = 1");
    let ask = r#"{"actions": [{"do": "ask", "question": "Which?"}]}"#;
    world.role("lead", &format!("{NAMED}[ $name$turn = asks1 ] && echo '{ask}' || plan"));
    let limit = r#"{"usage_limit": {"resets_at": 4000000000}}"#;
    world.role("worker", &format!("{NAMED}case $name in busy) gate busy;; limited) echo '{limit}'; exit;; esac; echo >$name"));
    let (busy, asks) = (world.gate("busy"), world.start("asks", &[]));
    let second = world.start("busy", &[]);
    busy.reached();
    assert_eq!(world.status_of(&asks)["state"], "needs_you");
    world.json(&["answer", &format!("{asks}.1"), "1", "That one"]);
    assert_eq!(place(&world, &asks), Some(1));
    busy.open();
    [second, asks].iter().for_each(|goal| drop(world.watch(goal).expect(0)));

    let limited = world.start("limited", &[]);
    world.spawn(&["watch", "--json", "--wait", &limited]).until("usage_limit");
    let next = world.start("next", &[]);
    world.spawn(&["watch", "--json", "--wait", &next]).until("lead_started");
}

/// Does some work, and leaves a mark if another step is doing it too.
const ALONE: &str = "mkdir $WORLD/in || touch $WORLD/met; for n in $(seq 20); do git log; done >/dev/null; rmdir $WORLD/in";

fn run_in_two_folders(world: &World) {
    world.plan(&["a", "b", "c"].map(|id| part(id, json!({}))));
    world.sh("cp -R . ../other");
    let goals = [".", "../other"].map(|way| world.start("work", &["-C", way]));
    goals.iter().for_each(|goal| drop(world.watch(goal).expect(0)));
    assert!(!world.path("met").exists());
}

#[test]
fn the_limits_on_agents_and_on_checks_hold_across_folders() {
    let world = World::new();
    world.configure("[limits]\nagent_steps = 1\ncheck_steps = 1").check(ALONE);
    world.role("worker", &format!("{}; echo >$part", ALONE.replace("/in", "/at-work")));
    run_in_two_folders(&world);
}

#[test]
fn checks_run_alone_when_an_included_file_names_one_database() {
    let world = World::new();
    world.commit(&[(".worktreeinclude", ".env"), (".gitignore", ".env")]).check(ALONE);
    world.sh("echo DATABASE_URL=postgres://localhost/app >.env");
    run_in_two_folders(&world);
}
