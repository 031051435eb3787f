//! A subscription's usage windows, as Anthropic and OpenAI report them.

use axum::{http::HeaderName, response::Response};
use leadhand::domain::usage::{Window, Windows};
use serde_json::{Value, json};

const FIVE_HOURS: u32 = 5 * 60;
const WEEK: u32 = 7 * 24 * 60;

/// Adds the headers of both providers, since each app reads only its own. A window over 100 is overage.
pub fn report(windows: Windows, response: &mut Response) {
    let mut add = |name: String, value: String| {
        let name = HeaderName::try_from(name).unwrap();
        response.headers_mut().entry(name).or_insert(value.parse().unwrap());
    };
    let anthropic = "anthropic-ratelimit-unified";
    let both = [
        (windows.five_hour, "5h", "primary", FIVE_HOURS),
        (windows.weekly, "7d", "secondary", WEEK),
    ];
    if both.iter().any(|(window, ..)| window.is_some_and(|window| window.used_percent > 100.0)) {
        add(format!("{anthropic}-status"), "rejected".into());
        add(format!("{anthropic}-overage-status"), "allowed".into());
    }
    for (window, span, rank, minutes) in both {
        let Some(window) = window else { continue };
        add(format!("{anthropic}-status"), "allowed".into());
        add(format!("{anthropic}-{span}-utilization"), (window.used_percent / 100.0).to_string());
        add(format!("{anthropic}-{span}-reset"), reset(window).to_string());
        add(format!("x-codex-{rank}-used-percent"), window.used_percent.to_string());
        add(format!("x-codex-{rank}-window-minutes"), minutes.to_string());
        add(format!("x-codex-{rank}-reset-at"), reset(window).to_string());
    }
}

/// What ChatGPT answers when Codex asks without a turn.
pub fn account(windows: Windows) -> Value {
    let one = |window: Option<Window>, minutes: u32| {
        window.map(|window| {
            json!({
                "used_percent": window.used_percent as u32, "limit_window_seconds": minutes * 60,
                "reset_after_seconds": 0, "reset_at": reset(window),
            })
        })
    };
    json!({"plan_type": "plus", "rate_limit": {
        "allowed": true, "limit_reached": false,
        "primary_window": one(windows.five_hour, FIVE_HOURS), "secondary_window": one(windows.weekly, WEEK),
    }})
}

fn reset(window: Window) -> i64 {
    window.resets_at.expect("a provider tells when a window resets").as_second()
}
