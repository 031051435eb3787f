//! Usage windows, from the provider's headers to a step's outcome.

use super::Bench;
use crate::rig::{App, DUMMY_KEY, User, isolated};
use jiff::{SignedDuration, Timestamp};
use leadhand::{
    adapters::apps,
    domain::usage::{Billing, Window, Windows},
};

for_apps!([claude, codex]: a_subscriptions_windows_arrive_and_a_key_has_none);

/// Each request uses 7 points of the short window and 1 of the long one.
fn rising_from(five_hour: f64) -> impl Fn(usize) -> Windows + Copy {
    let now = Timestamp::from_second(Timestamp::now().as_second()).unwrap();
    let window = move |used_percent, hours| {
        Some(Window { used_percent, resets_at: Some(now + SignedDuration::from_hours(hours)) })
    };
    move |requests| Windows {
        five_hour: window(five_hour + 7.0 * requests as f64, 2),
        weekly: window(requests as f64, 50),
    }
}

async fn a_subscriptions_windows_arrive_and_a_key_has_none(app: App) {
    let mut bench = Bench::running(app, &["true"]).await;
    let (agent, mut with_key) = (bench.call.agent.clone(), bench.rig.environment.clone());
    with_key.0.insert("ANTHROPIC_API_KEY".into(), DUMMY_KEY.into());
    let metered = apps::inspect(&agent, &with_key).await;
    assert_eq!((metered.billing, metered.capabilities.five_hour), (Billing::Metered, false));
    assert_eq!(apps::windows(&agent, &with_key, &bench.copy).await.unwrap(), Windows::default());
    assert_eq!(bench.finish().await.windows, Windows::default());

    let after = rising_from(0.0);
    bench.rig.script_windows(after);
    let subscribed = apps::inspect(&agent, &bench.rig.environment).await;
    assert_eq!(subscribed.billing, Billing::Subscription);
    assert!(subscribed.capabilities.five_hour && subscribed.capabilities.weekly);
    // Claude Code tells only a full login, which a token is not.
    let told = if app == App::Codex { after(2) } else { Windows::default() };
    assert_eq!(apps::windows(&agent, &bench.rig.environment, &bench.copy).await.unwrap(), told);

    let first = bench.finish().await;
    assert_eq!((first.first_windows, first.windows, first.overage), (after(3), after(4), false));
    bench.follow_up(&first);
    let second = bench.finish().await;
    assert_eq!((second.first_windows, second.windows), (after(5), after(6)));
}

#[test]
fn claude_says_when_paid_overage_has_begun() {
    isolated(User::Ordinary, async {
        let mut bench = Bench::running(App::Claude, &[]).await;
        bench.rig.script_windows(rising_from(100.0));
        let outcome = bench.finish().await;
        assert!(outcome.overage);
        assert_eq!(outcome.windows.five_hour.unwrap().used_percent, 100.0);
    });
}
