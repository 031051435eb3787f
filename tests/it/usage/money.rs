//! Billing, and the caps on a goal's money and time.

use crate::support::{
    World, claude,
    glance::*,
    part,
    rehearsal::{Rehearsal, is_work},
};
use leadhand::domain::{
    goal::{Input, Steer},
    job::Output,
};
use serde_json::{Value, json};

/// Three parts in a row, by a worker each of whose turns costs `dollars` if it is billed at all.
fn world(worker: &str, dollars: u32) -> World {
    let world = World::new();
    claude::install(&world, dollars);
    world.configure(&format!("roles.worker = '{worker}'")).plan(&[
        part("a", json!({})),
        part("b", json!({"after": ["a"]})),
        part("c", json!({"after": ["b"]})),
    ]);
    world
}

#[track_caller]
fn assert_capped(goal: &Value, dollars: f64) {
    assert_says(text(&goal["cards"][0]["about"]), &["money cap"]);
    assert_eq!(goal["usage"]["cost_usd"], dollars);
}

#[test]
fn a_metered_goal_shows_its_cap_asks_at_it_and_remembers_it_over_a_restart() {
    let world = world("metered", 13);
    let ran = world.run().expect(3);
    assert_says(&ran.events("started")[0], &["billed by the token", "$25.00"]);
    assert_capped(&ran.last(), 26.0);

    world.json(&["down"]);
    assert_capped(&world.leadhand(&["resume", "--json", text(&ran.last()["id"])]).last(), 26.0);
    world.answer("retry", &["retry"]).expect(0);
}

#[test]
fn a_subscription_has_no_money_cap_unless_it_is_given_one() {
    let world = world("subscribed", 13);
    assert_says(&world.run().expect(0).events("started")[0], &["billed by subscription"]);
    assert_capped(&world.leadhand(&["run", "--json", "--max-cost", "5", "Work"]).last(), 13.0);
    for cap in ["--max-cost=0", "--max-cost=-3", "--max-cost=NaN", "--max-time=0s"] {
        assert_refused(world.leadhand(&["run", cap, "Work"]), &[&cap[6..10]]);
    }
}

#[test]
fn paid_overage_brings_the_money_cap_and_does_not_renew_the_users_own() {
    let world = world("subscribed", 13);
    let overage = r#"{"type": "rate_limit_event", "rate_limit_info": {"isUsingOverage": true}}"#;
    world.role("worker", &format!("echo '{overage}' >&3; echo >$part.txt"));
    let ran = world.run().expect(3);
    assert!(ran.events("metered").len() == 1 && ran.last()["billing"] == "metered");
    assert_says(text(&ran.last()["cards"][0]["about"]), &["money cap"]);
    assert_capped(&world.leadhand(&["run", "--json", "--max-cost", "5", "Work"]).last(), 13.0);
}

#[test]
fn switching_to_a_metered_agent_brings_the_money_cap() {
    let world = world("spent", 13);
    world.configure(
        "fallback = ['metered']\nagents.spent = { app = 'command', command = ['~/agent.sh', 'spent'] }",
    );
    world.role("worker", r#"echo >$part.txt; [ -z "$1" ] || echo '{"usage_limit": {}}'"#);
    let goal = world.run().expect(3).last();
    assert_capped(&goal, 26.0);
    assert_eq!(goal["billing"], "metered");
}

#[test]
fn a_rounds_metered_worker_brings_the_money_cap() {
    let world = world("scripted", 13);
    world.json(&["auto", "enable", "--agent", "metered"]);
    assert_capped(&world.run().expect(3).last(), 26.0);
}

#[test]
fn a_money_cap_that_cannot_be_measured_is_refused() {
    let world = World::new();
    assert_refused(world.leadhand(&["run", "--max-cost", "5", "Work"]), &["scripted", "cost"]);
}

#[test]
fn a_time_cap_lets_the_running_step_finish_and_asks_before_the_next() {
    let mut goal = Rehearsal::new("limits.max_time = '1h'", false, &[part("a", json!({}))]);
    let fail_after = |goal: &mut Rehearsal, minutes: i64| {
        goal.pass(minutes * 60);
        goal.end(is_work, Ok(Output::Rejected(vec!["Untidy".into()])), Default::default());
    };
    fail_after(&mut goal, 61);
    assert_eq!(goal.at_work(), "");
    assert_says(&goal.goal.card_views()[0].about, &["time cap", "1h more"]);

    goal.pass(86_400);
    goal.give(Input::Steer(Steer::Answer { card: 1, answer: "retry".into(), words: None }));
    fail_after(&mut goal, 59);
    assert!(goal.goal.cards.is_empty() && !goal.goal.jobs.is_empty());
}
