//! Telling faults apart for the apps that pass on a provider's error as words.
//!
//! The words come from an app's error field or its own log, never from the agent.

use crate::domain::step::FaultKind;

const USAGE_LIMIT: &[&str] = &[
    "usage limit",
    "usage_limit",
    "usagelimit",
    "quota exhausted",
    "quota exceeded",
    "current quota",
    "current token quota",
    "daily quota",
    "insufficient_quota",
    "insufficient balance",
    "credit balance",
];
/// Google speaks of a quota even when the wait is seconds.
const SHORT_WAIT: &[&str] = &["please retry in", "per minute"];
const CONTEXT_FULL: &[&str] = &[
    "context length",
    "context_length",
    "context window",
    "contextoverflow",
    "prompt is too long",
    "input token count",
    "compaction.failed",
];
const LOGIN: &[&str] = &["api key", "unauthorized", "authentication", "autherror", "no auth type"];
const MODEL: &[&str] = &["model not found", "model_not_found", "modelnotfound", "does not exist"];
const UNAVAILABLE: &[&str] = &[
    "rate limit",
    "rate_limit",
    "too many requests",
    "overloaded",
    "connection error",
    "connection_error",
    "cannot connect",
    "fetch failed",
    "timed out",
];

/// `None` if neither the HTTP status nor the words tell.
pub fn kind(status: Option<u64>, words: &str) -> Option<FaultKind> {
    let words = words.to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
    Some(match status {
        _ if says(SHORT_WAIT) => FaultKind::Unavailable,
        // Some providers answer a used-up plan with the status of a bad login.
        _ if says(USAGE_LIMIT) => FaultKind::UsageLimit { resets_at: None },
        Some(402) => FaultKind::UsageLimit { resets_at: None },
        Some(401 | 403) => FaultKind::Login,
        Some(404) => FaultKind::Model,
        _ if says(CONTEXT_FULL) => FaultKind::ContextFull,
        Some(408 | 429 | 500..) => FaultKind::Unavailable,
        _ if says(LOGIN) => FaultKind::Login,
        _ if says(MODEL) => FaultKind::Model,
        _ if says(UNAVAILABLE) => FaultKind::Unavailable,
        _ => return None,
    })
}

/// The HTTP status that follows `label` in `message`.
pub fn status_after(label: &str, message: &str) -> Option<u64> {
    let status = message.split_once(label)?.1.get(..3)?.parse().ok()?;
    (400..600).contains(&status).then_some(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_used_up_plan_is_told_from_a_bad_login_and_from_a_short_wait() {
        let limit = Some(FaultKind::UsageLimit { resets_at: None });
        for (status, words, expected) in [
            (Some(403), "You've reached your weekly (7-day) usage limit.", limit),
            (Some(403), "Forbidden", Some(FaultKind::Login)),
            (Some(429), "You exceeded your current quota.", limit),
            (
                None,
                "You exceeded your current quota. Please retry in 9s.",
                Some(FaultKind::Unavailable),
            ),
            (
                Some(400),
                "This model's maximum context length is 8192.",
                Some(FaultKind::ContextFull),
            ),
            (Some(400), "Bad request", None),
        ] {
            assert_eq!(kind(status, words), expected, "for {words}");
        }
    }
}
