//! Goals that start by the clock.

use crate::support::{World, glance::*, part, write};
use serde_json::{Value, json};

fn add(world: &World, words: &[&str]) -> Value {
    world.json(&[&["schedule", "add"], words].concat())
}

/// The ids of the goals with this text.
fn runs(world: &World, of: &str) -> Vec<String> {
    let goals = world.json(&["goals"]);
    let goals = goals.as_array().unwrap().iter().filter(|goal| goal["text"] == of);
    goals.map(|goal| text(&goal["id"]).to_owned()).collect()
}

#[test]
fn a_time_is_in_the_users_zone_and_the_schedule_survives_a_restart() {
    let mut world = World::new();
    world.json(&["goals"]);
    world.variables.push(("TZ".into(), "JST-9".into()));
    let once = add(&world, &["Once", "--at", "2099-01-31 03:00"]);
    assert_eq!(once["next"], "2099-01-30T18:00:00Z");
    assert_says(text(&add(&world, &["Nightly", "--cron", "30 2 * * *"])["next"]), &["T17:30:00Z"]);

    world.json(&["down"]);
    let listed = world.leadhand(&["schedule", "list"]).expect(0).stdout;
    assert_says(&listed, &["once, next on 2099-01-31 at 03:00:00 JST", "cron 30 2 * * *"]);
    world.json(&["schedule", "remove", "nightly"]);
    assert_eq!(world.json(&["schedule", "list"]), json!([once]));
}

#[test]
fn what_would_fail_at_night_is_refused_now() {
    let world = World::new();
    for (words, complaint) in [
        (&["--at", "2001-01-01 03:00"][..], "is past"),
        (&["--at", "teatime"], "is not a time"),
        (&["--every", "0s"], "at most once a second"),
        (&["--cron", "0 0 30 2 *"], "cron expression"),
        (&["--every", "1h", "--at", "03:00"], "cannot be used with"),
        (&["--every", "1h", "--agent", "nobody"], "no agent called `nobody`"),
        (&["--every", "1h", "--deliver", "push"], "remote"),
    ] {
        assert_refused(
            world.leadhand(&[&["schedule", "add", "Work"], words].concat()),
            &[complaint],
        );
    }
    assert_eq!(world.json(&["schedule", "list"]), json!([]));
    assert_eq!(world.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main");
}

#[test]
fn a_run_has_limits_of_its_own_and_never_overlaps_its_predecessor() {
    let world = World::new();
    let (first, later) = (world.gate("often"), world.gate("later"));
    world.plan(&[part("a", json!({})), part("b", json!({"after": ["a"]}))]);
    world.role("lead", "[ $turn = 1 ] && gate ${LEADHAND_GOAL%-*}; plan");
    add(&world, &["Often", "--every", "1s", "--max-tasks", "1"]);
    first.reached();
    // By the time that this one runs, the first has come round again.
    add(&world, &["Later", "--every", "2s"]);
    later.reached();
    let [goal] = runs(&world, "Often").try_into().unwrap();
    assert_says(
        &world.leadhand(&["schedule", "list"]).stdout,
        &[&format!("{goal}, had not ended")],
    );

    first.open();
    assert_eq!(states(&world.watch(&goal).expect(3).last()), "a:completed b:waiting");
}

#[test]
fn after_a_restart_a_run_gets_its_secrets_from_the_env_file() {
    let mut world = World::new();
    let (before, after) = (world.gate("before"), world.gate("after"));
    write(&world.path("home/keys"), "\u{feff}SHOP_API_KEY=made-up-key-in-the-file\r\n");
    world
        .configure("env_file = '~/keys'")
        .role("lead", "case $SHOP_API_KEY in *shell) gate before;; *file) gate after;; esac");
    world.variables.push(("SHOP_API_KEY".into(), "made-up-key-in-the-shell".into()));
    add(&world, &["Work", "--every", "1s"]);
    before.reached();
    world.json(&["down"]);
    assert_eq!(world.sh("grep -rla made-up-key $WORLD/state || :"), "");

    world.variables.clear();
    world.json(&["schedule", "list"]);
    after.reached();
}
