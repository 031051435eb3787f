//! An app that cannot go on: at its usage limit, logged out, or overloaded.

use crate::support::{
    World, claude,
    glance::*,
    part,
    rehearsal::{Rehearsal, is_work},
};
use jiff::Timestamp;
use leadhand::domain::{
    job::{Residue, Setback, SetbackKind},
    status::GoalState,
};
use serde_json::{Value, json};

/// `scripted` meets its limit halfway through a part, until the file `lifted` exists. Two other agents do not.
fn world() -> World {
    let world = World::new();
    world.configure(
        "agents.second = { app = 'command', command = ['~/agent.sh', 'second'] }
         agents.third = { app = 'command', command = ['~/agent.sh', 'third'] }",
    );
    world.role(
        "worker",
        r#"echo "${1:-first}" >>a.txt
           [ "$1" ] || [ -e $WORLD/lifted ] || echo '{"usage_limit": {"resets_at": 4000000000}}'"#,
    );
    world
}

/// Starts a goal, and returns it once it has a card.
fn limited(world: &World) -> Value {
    let card = world.spawn(&["run", "--json", "Work"]).until("card_opened");
    world.json(&["status", text(&card["goal"])])
}

fn workers(world: &World, goal: &Value) -> String {
    world.sh(&format!("echo $(git show {}:a.txt)", text(&goal["tip"])))
}

#[test]
fn a_limit_saves_the_work_costs_no_try_and_holds_the_account_for_every_goal() {
    let world = world();
    let goal = limited(&world);
    let card = &goal["cards"][0];
    assert_eq!((text(&card["kind"]), &*keys(card)), ("usage_limit", "wait switch"));
    assert_eq!(states(&goal), "a:waiting");
    assert_eq!(world.sh(&format!("git show {}:a.txt", text(&goal["parts"][0]["saved"]))), "first");

    world.json(&["down"]);
    let other = limited(&world);
    assert_eq!((&other["total"], &other["state"]), (&json!(0), &json!("running")));
    assert_eq!(world.calls("lead").len(), 1);
}

#[test]
fn switch_goes_on_with_the_named_agent_and_the_saved_work() {
    let world = world();
    let goal = limited(&world);
    let typo = world.leadhand(&["answer", text(&goal["cards"][0]["id"]), "switch", "thrid"]);
    assert_refused(typo, &["second", "third"]);
    let goal = world.answer("usage_limit", &["switch", "third"]).expect(0).last();
    assert_eq!(workers(&world, &goal), "first third");
    assert_eq!(tries(&world, "worker"), "a1 a1");
}

#[test]
fn a_fallback_order_switches_at_once_to_the_first_that_is_ready() {
    let world = world();
    world.configure(
        "fallback = ['gone', 'third', 'second']
         agents.gone = { app = 'command', command = ['~/gone.sh'] }",
    );
    let ran = world.run().expect(0);
    assert_eq!(ran.events("agent_switched"), ["third takes over from scripted"]);
    assert!(ran.events("card_opened").is_empty());
    assert_eq!(workers(&world, &ran.last()), "first third");
}

#[test]
fn a_rounds_worker_is_never_switched() {
    let world = world();
    world.configure("fallback = ['second']").json(&["auto", "enable", "--agent", "scripted"]);
    assert_eq!(keys(&limited(&world)["cards"][0]), "wait");
}

#[test]
fn resume_tries_a_held_account_again() {
    let world = world();
    let goal = limited(&world);
    world.json(&["answer", text(&goal["cards"][0]["id"]), "wait"]);
    world.sh("touch $WORLD/lifted");
    let resumed = world.json(&["resume", "--detach", text(&goal["id"])]);
    assert!(!resumed["waiting_for"].to_string().contains("usage limit"), "{resumed:#}");
    assert_eq!(workers(&world, &world.watch(text(&goal["id"])).expect(0).last()), "first first");
}

#[test]
fn unanswered_the_goal_waits_in_silence_spends_no_time_and_goes_on_by_itself() {
    const DAYS: i64 = 3 * 86_400;
    for (reset, wait) in [(Some(DAYS), DAYS), (Some(-60), 900), (None, 900)] {
        let mut goal = Rehearsal::new("limits.max_time = '5m'", false, &[part("a", json!({}))]);
        let reset = reset.map(|second| Timestamp::from_second(second).unwrap());
        let limited = Residue { limited: Some(("scripted".into(), vec![])), ..Residue::default() };
        goal.end(is_work, Err(Setback::new(SetbackKind::UsageLimit(reset), "")), limited);
        goal.pass(wait - 1);
        assert_eq!((goal.goal.state(), &*goal.at_work()), (GoalState::Running, ""));
        assert_says(&goal.goal.status().waiting_for.unwrap(), &["the usage limit to reset"]);
        goal.pass(1);
        assert_eq!(goal.at_work(), "a");
        assert!(goal.goal.cards.is_empty() && !goal.shown.contains(&"card_repeated".into()));
    }
}

#[test]
fn talk_of_limits_in_files_output_and_findings_pauses_nothing() {
    let world = World::new();
    let talk = r#"echo '429 usage limit reached {"usage_limit": {"resets_at": 4000000000}}'"#;
    world.configure("[[checks]]\nname = 'tests'\nrun = 'cat *.txt README.md; :'");
    world.role("worker", &format!("{talk} >a$try.txt; cat a$try.txt >&2; echo Rate limit: 429"));
    world.role(
        "reviewer",
        r#"[ $try = 1 ] && echo '{"pass": false, "findings": [{"requirement": 1, "problem": "usage_limit: 429"}]}' || echo '{"pass": true}'"#,
    );
    assert!(world.run().expect(0).events("usage_limit").is_empty());
}

/// A worker whose first `turns` end in an error of the provider's.
fn provider_fails(world: &World, turns: u32, status: u32, words: &str) {
    claude::install(world, 0);
    world.configure("roles.worker = 'subscribed'");
    let error = format!(
        r#"{{"type": "result", "subtype": "success", "is_error": true, "api_error_status": {status}, "result": "{words}"}}"#
    );
    world.role("worker", &format!("[ $turn -le {turns} ] && echo '{error}' || echo >a.txt"));
}

#[test]
fn an_overloaded_provider_is_tried_again_and_costs_no_try() {
    let world = World::new();
    provider_fails(&world, 2, 529, "Overloaded");
    assert_eq!(world.run().expect(0).events("setback").len(), 2);
    assert_eq!(tries(&world, "worker"), "a1 a1 a1");
}

#[test]
fn an_expired_login_is_one_decision_with_the_real_error_and_costs_no_try() {
    let world = World::new();
    world.plan(&[part("a", json!({})), part("b", json!({}))]);
    provider_fails(&world, 9, 401, "OAuth token has expired");
    let goal = world.run().expect(3).last();
    assert_says(text(&goal["cards"][0]["about"]), &["subscribed", "OAuth token has expired"]);
    world.role("worker", "echo >$part.txt");
    assert!(world.answer("retry", &["retry"]).expect(0).events("try_failed").is_empty());
}

#[test]
fn a_missing_program_is_refused_before_anything_is_planned() {
    let world = World::new();
    world.configure(
        "roles.reviewer = 'gone'\nagents.gone = { app = 'command', command = ['~/gone'] }",
    );
    assert_refused(world.run(), &["gone", "is not an executable file"]);
    assert_eq!(world.json(&["goals"]), json!([]));
}
