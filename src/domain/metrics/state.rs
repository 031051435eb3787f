//! The gauges, read off what is stored, so that they are right straight after a restart.

use super::*;
use crate::domain::{
    round::AutoStatus,
    status::{CardKind, GoalState, Holdup, Status},
    usage::{Window, Windows},
};
use jiff::Timestamp;

/// Samples of one series add up.
pub fn of_goals(
    unfinished: &[Status],
    completed: &[(String, u32)],
    rounds: &[AutoStatus],
    windows: &[(String, Windows)],
    now: Timestamp,
) -> Vec<Sample> {
    let mut samples: Vec<_> =
        [&GOALS, &COMPLETED_GOALS, &WAITING, &OPEN_COST, &SLOTS, &PARTS, &ROUNDS, &CARDS, &STALLED]
            .iter()
            .flat_map(|metric| metric.zeros(&[]))
            .collect();
    for (outcome, count) in completed {
        samples.extend([
            COMPLETED_GOALS.sample(&[outcome], (*count).into()),
            GOALS.sample(&["completed"], (*count).into()),
        ]);
    }
    for goal in unfinished {
        samples.extend([
            GOALS.sample(&[&name(&goal.state)], 1.0),
            SLOTS.sample(&[], goal.pulse.has_slot.into()),
            STALLED
                .sample(&[], (goal.pulse.lead_stalled && goal.state != GoalState::Stopped).into()),
            OPEN_COST.sample(&[], goal.usage.cost_usd.unwrap_or_default()),
        ]);
        samples.extend(goal.pulse.waits_for.map(|holdup| WAITING.sample(&[&name(&holdup)], 1.0)));
        samples.extend(
            goal.pulse
                .parts
                .iter()
                .map(|(state, count)| PARTS.sample(&[&name(state)], *count as f64)),
        );
        samples.extend(goal.cards.iter().map(|card| CARDS.sample(&[&name(&card.kind)], 1.0)));
    }
    samples.extend(ages(unfinished, now));
    samples.extend(of_rounds(rounds));
    samples.extend(windows.iter().flat_map(|(app, windows)| of_windows(app, windows, now)));
    samples
}

fn ages(unfinished: &[Status], now: Timestamp) -> [Sample; 3] {
    let age = |times: &mut dyn Iterator<Item = Timestamp>| {
        times.min().map_or(0.0, |oldest| now.duration_since(oldest).as_secs_f64().max(0.0))
    };
    let pulses = || unfinished.iter().map(|goal| &goal.pulse);
    let at_work = unfinished
        .iter()
        .filter(|goal| goal.state == GoalState::Running)
        .map(|goal| &goal.pulse)
        .filter(|pulse| pulse.has_slot && pulse.waits_for != Some(Holdup::UsageReset));
    let cards = unfinished
        .iter()
        .flat_map(|goal| &goal.cards)
        .filter(|card| card.kind != CardKind::UsageLimit)
        .map(|card| card.opened_at);
    let without_card = pulses()
        .filter(|pulse| matches!(pulse.waits_for, Some(Holdup::Proposal | Holdup::Secrets)))
        .map(|pulse| pulse.progressed_at);
    [
        QUEUE_AGE.sample(&[], age(&mut pulses().filter_map(|pulse| pulse.queued_at))),
        IDLE.sample(&[], age(&mut at_work.map(|pulse| pulse.progressed_at))),
        CARD_AGE.sample(&[], age(&mut cards.chain(without_card))),
    ]
}

fn of_windows(app: &str, windows: &Windows, now: Timestamp) -> Vec<Sample> {
    let mut samples = Vec::new();
    for (label, window) in [("five_hour", windows.five_hour), ("weekly", windows.weekly)] {
        if let Some(Window { used_percent, resets_at }) = window
            && resets_at.is_none_or(|at| at > now)
        {
            samples.push(WINDOW_USE.sample(&[app, label], used_percent / 100.0));
            samples.extend(
                resets_at.map(|at| WINDOW_RESET.sample(&[app, label], at.as_second() as f64)),
            );
        }
    }
    samples
}

fn of_rounds(rounds: &[AutoStatus]) -> impl Iterator<Item = Sample> {
    let fullest = |label, ratio: fn(&AutoStatus) -> Option<f64>| {
        Some(ROUND_USE.sample(&[label], rounds.iter().filter_map(ratio).reduce(f64::max)?))
    };
    let limits = [
        fullest("max_tasks", |round| {
            Some(f64::from(round.tasks) / f64::from(round.limits.max_tasks?))
        }),
        fullest("five_hour_cap", |round| Some(round.five_hour_used? / round.limits.five_hour_cap?)),
        fullest("weekly_cap", |round| Some(round.weekly_used? / round.limits.weekly_cap?)),
    ];
    rounds
        .iter()
        .map(|round| ROUNDS.sample(&[&name(&round.state)], 1.0))
        .chain(limits.into_iter().flatten())
}
