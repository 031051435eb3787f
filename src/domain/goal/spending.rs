//! The caps on a goal's steps, money and time, and what it does at a provider's usage limit.

use super::{Event, Goal, turn::Turn};
use crate::domain::{
    card::{Budget, Cause},
    job::Job,
    reply::Role,
    step::Usage,
    text,
};
use jiff::{SignedDuration, Timestamp};
use std::time::Duration;

/// The wait for a limit that names no reset, or one that is past.
const UNKNOWN_RESET: SignedDuration = SignedDuration::from_mins(15);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spending {
    pub usage: Usage,
    pub agent_steps: u32,
    /// Time in which some job was open. Waiting for the user or for a reset is not in it.
    pub time_at_work: Duration,
    /// Parts approved without the user since they last allowed more.
    pub tasks: u32,
    /// The provider charges by the token.
    pub metered: bool,
    /// What had been spent when the user last granted each cap anew.
    pub granted_at: (u32, f64, Duration),
}

/// When to try an account again.
pub fn reset_time(reported: Option<Timestamp>, now: Timestamp) -> Timestamp {
    reported.filter(|at| *at > now).unwrap_or(now + UNKNOWN_RESET)
}

impl Turn<'_> {
    /// `spares` are the agents that are ready and on another account.
    pub fn meet_usage_limit(
        &mut self,
        role: Role,
        agent: String,
        resets_at: Option<Timestamp>,
        spares: Vec<String>,
    ) {
        let (goal, until) = (&*self.goal, reset_time(resets_at, self.now));
        let is_news = !goal.usage_limits.contains_key(&agent);
        let locked = role == Role::Worker && goal.charter.terms.worker.is_some();
        let spares: Vec<_> = spares
            .into_iter()
            .filter(|spare| !locked && !goal.usage_limits.contains_key(spare))
            .collect();
        let fallback =
            goal.charter.settings.fallback.iter().find(|name| spares.contains(name)).cloned();
        // The role may have gone to another agent while this step ran.
        let in_use = goal.uses(&agent);
        self.emit(Event::UsageLimited { agent: agent.clone(), until: Some(until) });
        match fallback {
            Some(to) if in_use => self.emit(Event::Recast { from: agent, to }),
            None if in_use && is_news => {
                let about = format!(
                    "{agent} is at its usage limit until {}. The goal waits and goes on by itself.",
                    text::time(until)
                );
                let choice = (spares.len() > 1).then(|| {
                    format!(" After `switch` you can name any of: {}.", spares.join(", "))
                });
                self.open_card(
                    Cause::UsageLimit { agent, spares },
                    about + &choice.unwrap_or_default(),
                );
            }
            _ => {}
        }
    }
}

impl Goal {
    /// The cap that one more agent step would pass, and what to ask the user.
    pub(super) fn spent_budget(&self) -> Option<(Budget, String)> {
        let (spent, limits) = (&self.spending, &self.charter.settings.limits);
        let (steps, cost, time) = spent.granted_at;
        if spent.agent_steps.saturating_sub(steps) >= limits.steps_per_goal {
            let about = format!(
                "The goal has taken {} agent steps. Allow {} more (`limits.steps_per_goal`)?",
                spent.agent_steps, limits.steps_per_goal
            );
            return Some((Budget::Steps, about));
        }
        if let Some((spent, cap)) = spent
            .usage
            .cost_usd
            .zip(limits.money_cap(spent.metered))
            .filter(|(spent, cap)| spent - cost >= *cap)
        {
            return Some((
                Budget::Money,
                format!(
                    "The goal has cost ${spent:.2}, which is its money cap. Allow ${cap:.2} more?"
                ),
            ));
        }
        limits.max_time.filter(|cap| spent.time_at_work - time >= *cap).map(|cap| {
            (
                Budget::Time,
                format!(
                    "The goal has reached its time cap. Allow {} more?",
                    humantime::format_duration(cap)
                ),
            )
        })
    }

    pub fn money_left(&self) -> Option<f64> {
        let spent = self.spending.usage.cost_usd.unwrap_or_default() - self.spending.granted_at.1;
        Some((self.charter.settings.limits.money_cap(self.spending.metered)? - spent).max(0.01))
    }

    pub(super) fn grant(&mut self, budget: Budget) {
        let spent = &mut self.spending;
        match budget {
            Budget::Steps => spent.granted_at.0 = spent.agent_steps,
            Budget::Money => spent.granted_at.1 = spent.usage.cost_usd.unwrap_or_default(),
            Budget::Time => spent.granted_at.2 = spent.time_at_work,
            Budget::Tasks => spent.tasks = 0,
        }
    }

    /// The earliest reset that the goal waits for.
    pub fn awaited_reset(&self) -> Option<Timestamp> {
        self.usage_limits
            .iter()
            .filter(|(agent, _)| self.uses(agent))
            .map(|(_, until)| *until)
            .min()
    }

    pub(super) fn uses(&self, agent: &str) -> bool {
        let roles = Role::ALL
            .iter()
            .map(|role| role.name())
            .chain(self.charter.settings.roles.keys().map(String::as_str));
        roles.into_iter().any(|role| self.charter.agent_name_of(role) == agent)
    }

    /// Whether one of the job's agents is at its limit.
    pub(super) fn is_limited(&self, job: &Job) -> bool {
        let limited = |role: &str| self.usage_limits.contains_key(self.charter.agent_name_of(role));
        match (job, job.role()) {
            (Job::Part(part, _), Some(Role::Worker)) => {
                self.roles_now(&self.plan[part]).into_iter().any(limited)
            }
            (_, role) => role.is_some_and(|role| limited(role.name())),
        }
    }
}
