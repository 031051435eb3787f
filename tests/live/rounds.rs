//! A round whose worker is a real app, with its usage scripted into the model server's headers.

use crate::{
    model::Answer,
    rig::{App, Rig},
    support::{World, glance::*, part},
};
use jiff::{SignedDuration, Timestamp};
use leadhand::domain::usage::{Window, Windows};
use serde_json::json;

for_apps!([claude, codex]: a_round_pauses_at_its_cap);

async fn a_round_pauses_at_its_cap(app: App) {
    let mut rig = Rig::new(app, |request| match request.outputs.len() {
        0 => Answer::Shell("echo >$LEADHAND_PART.txt".into()),
        _ => Answer::Reply(json!({})),
    })
    .await;
    // A part takes two requests, and each request takes four points.
    let resets_at = Some(Timestamp::now() + SignedDuration::from_hours(4));
    rig.script_windows(move |requests| Windows {
        five_hour: Some(Window { used_percent: 30.0 + 4.0 * requests as f64, resets_at }),
        weekly: Some(Window { used_percent: 5.0, resets_at }),
    });
    let mut world = World::new();
    world.sh(&format!("mv ~/agent.sh ~/.gitconfig {0}; cp -R ~/.config {0}", rig.home().display()));
    world.variables.extend(rig.environment.0.clone());
    world.plan(&[
        part("a", json!({})),
        part("b", json!({"after": ["a"]})),
        part("c", json!({"after": ["b"]})),
    ]);

    world.json(&["auto", "enable", "--agent", app.name(), "--five-hour-cap", "10"]);
    let goal = world.run().expect(3).last();
    assert_eq!(states(&goal), "a:completed b:completed c:proposed");
    assert_eq!(goal["auto"]["reason"], "the five-hour usage cap of 10 points is reached");
    // Claude Code tells a token nothing before its first request, so counting starts after that.
    let used = if app == App::Codex { 16.0 } else { 12.0 };
    assert_eq!(goal["auto"]["five_hour_used"], used);
    assert_eq!(goal["auto"]["weekly_used"], 0.0);
}
