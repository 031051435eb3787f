//! The page at its largest. It prints what it measures, as JSON, and asserts no time.

use super::Browser;
use crate::{
    rig::{User, isolated},
    support::{World, part, write},
};
use serde_json::json;

const EVENTS: usize = 15;
const OPENINGS: usize = 5;

/// Notes when the frame after each of the user's messages is drawn.
const TIME_MESSAGES: &str = "void new MutationObserver(() => {
    const count = document.querySelectorAll('.message.own').length;
    if (count) requestAnimationFrame(() => (window.drawn ??= [])[count - 1] ??= Date.now());
}).observe(document, {subtree: true, childList: true})";

#[test]
fn five_hundred_parts_and_a_log_of_100_mb_open_and_events_arrive() {
    isolated(User::Root, async {
        let world = World::new();
        world.configure(
            "auto_drive.continue_mode = 'immediate'\nauto_drive.coordinator_routing = false",
        );
        let later =
            (1..500).map(|n| part(&format!("p{n}"), json!({"after": [format!("p{}", n - 1)]})));
        world.plan(&[part("p0", json!({}))].into_iter().chain(later).collect::<Vec<_>>());
        let gate = world.gate("work");
        world.role("worker", r#"echo "$LEADHAND_ARTIFACTS" >"$WORLD/step"; gate work"#);
        let goal = world.detach();
        gate.reached();
        let log = std::path::Path::new(&world.sh("cat $WORLD/step")).with_file_name("log");
        write(
            &log,
            &(format!("{:99}\n", "A line of output").repeat(1_000_000) + "The last line\n"),
        );

        let browser = Browser::open(&world).await;
        let log_ms =
            opening(&browser, &format!("{goal}/steps"), "//pre[contains(., 'The last line')]")
                .await;
        let parts_ms = opening(&browser, &goal, "//a[contains(., 'feat: add p499')]").await;

        browser.eval(TIME_MESSAGES).await;
        for number in 0..EVENTS {
            world.json(&["say", &goal, &format!("Message {number}")]);
            browser.sees(&format!("//aside//p[. = 'Message {number}']")).await;
        }
        let delays = format!(
            "fetch('api/goals/{goal}/progress').then((answer) => answer.json())
                .then((all) => new Promise((done) => requestAnimationFrame(() => done(all))))
                .then((all) => all.filter((it) => it.event === 'user_said').map((it, n) => drawn[n] - Date.parse(it.at)))"
        );
        let delays: Vec<i64> = serde_json::from_value(browser.eval(&delays).await).unwrap();
        assert_eq!(delays.len(), EVENTS);
        let event_ms = spread(delays);
        println!(
            "{}",
            json!({"event_ms": event_ms, "parts_500_ms": parts_ms, "log_100_mb_ms": log_ms})
        );
    });
}

/// From the start of a new document until the frame after `xpath` is there.
async fn opening(browser: &Browser, address: &str, xpath: &str) -> serde_json::Value {
    let painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(Math.round(performance.now())))))";
    let mut times = Vec::new();
    for _ in 0..OPENINGS {
        browser.client.goto("about:blank").await.unwrap();
        browser.client.goto(&format!("{}#/goal/{address}", browser.url)).await.unwrap();
        browser.sees(xpath).await;
        times.push(browser.eval(painted).await.as_i64().unwrap());
    }
    spread(times)
}

fn spread(mut times: Vec<i64>) -> serde_json::Value {
    times.sort();
    json!({"least": times[0], "median": times[times.len() / 2], "most": times.last()})
}
