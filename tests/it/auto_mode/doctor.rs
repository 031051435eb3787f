//! Whether this machine is ready, found out without a turn.

use crate::support::{World, claude, glance::*};
use serde_json::json;

#[test]
fn doctor_shows_each_agent_and_the_fix_for_what_is_missing_and_spends_no_turn() {
    let mut world = World::new();
    claude::install(&world, 1);
    world.sh("mkdir $WORLD/bin; ln -s $(command -v git) $WORLD/bin");
    world.sh("echo 'touch $WORLD/called' >>~/agent.sh");
    world.variables.push(("PATH".into(), world.path("bin").display().to_string()));

    let report = world.leadhand(&["doctor"]).expect(0).stdout;
    let facts = ["✓ git", "sandbox", "not running", "2.1.0 · logged in · billing metered", "cost"];
    assert_says(&report, &facts);
    assert_says(&report, &["`codex` is not on PATH", "npm install"]);
    let report = world.json(&["doctor"]);
    let mut agents = report["agents"].as_array().unwrap().iter();
    let agent = agents.find(|agent| agent["name"] == "subscribed").unwrap();
    assert_eq!((&agent["ready"], &agent["capabilities"]["weekly"]), (&json!(true), &json!(true)));
    assert!(!world.path("called").exists() && world.json(&["daemon-status"])["pid"].is_null());

    for program in ["home/agent.sh", "home/claude.sh"] {
        std::fs::remove_file(world.path(program)).unwrap();
    }
    assert_says(&world.leadhand(&["doctor"]).expect(2).stdout, &["is not an executable file"]);
}
