//! What someone who comes back looks for first: the goal, where it stands, and what it has cost.

use super::pen::*;
use crate::{
    cli::live::goal::GoalView,
    domain::{round::AutoState, status::Status},
};
use jiff::Timestamp;

const BAR: usize = 16;

pub fn lines(view: &GoalView, width: usize, now: Timestamp) -> Vec<Row> {
    let goal = &view.status;
    let (mark, word, style) = standing(goal);
    let mut left = Row::from(span(format!("{mark} {word}"), style.bold()));
    if let Some(done) = (BAR * goal.verified).checked_div(goal.total) {
        left.spans.extend([
            span(format!("   {} of {} verified ", goal.verified, goal.total), PLAIN),
            span("━".repeat(done), GOOD),
            span("─".repeat(BAR - done), FAINT),
        ]);
    }
    let seconds = view.elapsed(now).as_secs();
    let elapsed = match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m {seconds:02}s"),
        (hours, minutes, _) => format!("{hours}h {minutes:02}m"),
    };
    let spent: Vec<_> = cost(goal).into_iter().chain([elapsed]).collect();

    let mut rows = wrap_within(&goal.text, width, 2, STRONG);
    rows.push(spread(left, span(spent.join(" · "), PLAIN).into(), width));
    if let Some(auto) = &goal.auto {
        let style = if auto.state == AutoState::Paused { ATTENTION } else { ACTIVE };
        rows.extend(wrap_within(&auto.banner, width, 2, style));
    }
    // What the user is asked has a panel of its own.
    if let Some(what) = goal.waiting_for.as_ref().filter(|_| view.asks.is_empty()) {
        rows.extend(wrap_within(&format!("Waiting for {what}"), width, 2, ATTENTION));
    }
    rows.push(Row::default());
    rows
}

/// In money where the app tells it, or else in tokens.
pub fn cost(goal: &Status) -> Option<String> {
    match (goal.usage.cost_usd, goal.usage.input_tokens + goal.usage.output_tokens) {
        (Some(dollars), _) => Some(format!("${dollars:.2}")),
        (_, 0) => None,
        (_, tokens @ ..10_000) => Some(format!("{tokens} tokens")),
        (_, tokens @ ..1_000_000) => Some(format!("{}k tokens", tokens / 1_000)),
        (_, tokens) => Some(format!("{:.1}M tokens", tokens as f64 / 1e6)),
    }
}
