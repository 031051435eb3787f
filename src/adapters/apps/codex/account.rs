//! The account that Codex is logged in to: how it pays, and what it has used.

use super::{config_in, home};
use crate::{
    adapters::apps::{Login, WindowsQuery, is_set, text, windows::window},
    domain::{
        environment::Environment,
        usage::{Billing, Windows},
    },
};
use serde_json::{Value, json};

/// The answer of the app server to an account that has no windows, such as an API key's.
const INVALID_REQUEST: i64 = -32600;

/// `login status` knows nothing of a provider's key, nor of one in the environment.
pub fn login(environment: &Environment) -> Login {
    let config = home(environment).map(|home| config_in(&home)).unwrap_or_default();
    let name = config["model_provider"].as_str().unwrap_or("openai");
    let provider = &config["model_providers"][name];
    match provider["env_key"].as_str() {
        Some(key) if is_set(environment, key) => Login::Present(Billing::Metered),
        Some(key) => Login::Absent { fix: format!("Set {key}, which Codex's config.toml names.") },
        None if name != "openai" && provider["requires_openai_auth"] != true => {
            Login::Present(Billing::Unknown)
        }
        None if is_set(environment, "CODEX_API_KEY") => Login::Present(Billing::Metered),
        None => Login::Ask {
            arguments: &["login", "status"],
            read: |said| {
                Some(match () {
                    _ if said.contains("using ChatGPT") => Billing::Subscription,
                    _ if said.contains("API key") => Billing::Metered,
                    _ => Billing::Unknown,
                })
            },
            fix: "Run `codex login`, or set CODEX_API_KEY.",
        },
    }
}

pub fn windows_in_rollout(limits: &Value) -> Windows {
    windows(limits, ["limit_id", "window_minutes", "used_percent", "resets_at"])
}

pub fn windows_query() -> WindowsQuery {
    let client = json!({"name": "leadhand", "version": env!("CARGO_PKG_VERSION")});
    WindowsQuery {
        arguments: &["app-server"],
        requests: vec![
            json!({"id": "initialize", "method": "initialize", "params": {"clientInfo": client}}),
            json!({"method": "initialized"}),
            json!({"id": "limits", "method": "account/rateLimits/read"}),
        ],
        read: |message| {
            let names = ["limitId", "windowDurationMins", "usedPercent", "resetsAt"];
            (message["id"] == "limits").then(|| match message["error"]["code"].as_i64() {
                None | Some(INVALID_REQUEST) => {
                    Ok(windows(&message["result"]["rateLimits"], names))
                }
                Some(_) => Err(text(&message["error"]["message"]).to_owned()),
            })
        },
    }
}

/// Both sources give percentages. A window is known by its length, since some plans have only one.
fn windows(limits: &Value, [id, minutes, used, reset]: [&str; 4]) -> Windows {
    // Any other limit is one model's own.
    let is_accounts = matches!(limits[id].as_str(), None | Some("codex"));
    let of_hours = |hours: u64| {
        let mut both = [&limits["primary"], &limits["secondary"]].into_iter();
        let one = both.find(|one| one[minutes].as_u64().is_some_and(|m| (m + 30) / 60 == hours))?;
        window(one[used].as_f64().filter(|_| is_accounts), &one[reset])
    };
    Windows { five_hour: of_hours(5), weekly: of_hours(7 * 24) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_known_by_its_length_and_a_models_own_is_not_the_accounts() {
        let week = json!({"used_percent": 0.5, "window_minutes": 10_079});
        let read = windows_in_rollout(&json!({"limit_id": "codex", "primary": week}));
        assert_eq!((read.five_hour, read.weekly.map(|week| week.used_percent)), (None, Some(0.5)));
        let own = windows_in_rollout(&json!({"limit_id": "codex_other", "primary": week}));
        assert_eq!(own, Windows::default());
    }
}
