//! What leadhand reports to Prometheus. Every label's values are listed here, so series cannot grow with history.

mod events;
mod state;

pub use events::of_event;
pub use state::of_goals;

#[derive(Debug, PartialEq)]
pub struct Metric {
    pub name: &'static str,
    pub kind: Kind,
    pub labels: &'static [Label],
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Counts from the daemon's start.
    Counter,
    /// Read at each scrape.
    Gauge,
    /// A counter that the system keeps, read at each scrape.
    Reading,
    Histogram(&'static [f64]),
}

/// A name and its values. With none listed, they are the names of the apps, or a fact about the build.
pub type Label = (&'static str, &'static [&'static str]);

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub metric: &'static Metric,
    /// In the order of the metric's labels.
    pub labels: Vec<String>,
    pub value: f64,
}

impl Metric {
    pub fn sample(&'static self, labels: &[&str], value: f64) -> Sample {
        debug_assert!(labels.len() == self.labels.len(), "{}", self.name);
        debug_assert!(
            self.labels
                .iter()
                .zip(labels)
                .all(|((_, all), one)| all.is_empty() || all.contains(one)),
            "{labels:?}"
        );
        Sample { metric: self, labels: labels.iter().map(|&label| label.into()).collect(), value }
    }

    /// Every series that is known in advance, at zero, so that its first event shows as an increase.
    pub fn zeros(&'static self, apps: &[&'static str]) -> Vec<Sample> {
        let widen = |known: Vec<Vec<&'static str>>, label: &Label| {
            let values = if *label == APP { apps } else { label.1 };
            known
                .iter()
                .flat_map(|start| values.iter().map(move |value| [&start[..], &[*value]].concat()))
                .collect()
        };
        self.labels
            .iter()
            .fold(vec![Vec::new()], widen)
            .iter()
            .map(|labels| self.sample(labels, 0.0))
            .collect()
    }
}

const APP: Label = ("app", &[]);
const ROLE: Label = ("role", &["lead", "worker", "reviewer", "observer", "tester", "helper"]);
const OUTCOME: Label = ("outcome", &["verified", "with_gaps", "unchanged", "answered"]);
const WINDOW: Label = ("window", &["five_hour", "weekly"]);
const GOAL_STATE: Label =
    ("state", &["queued", "running", "needs_you", "paused", "stopped", "completed"]);
const PART_STATE: Label = (
    "state",
    &[
        "proposed",
        "held",
        "waiting",
        "running",
        "ready_to_verify",
        "needs_repair",
        "completed",
        "accepted_with_gap",
        "excluded",
    ],
);
const GATE: Label = (
    "gate",
    &[
        "work",
        "screening",
        "merge",
        "checks",
        "test_guard",
        "tester",
        "review",
        "user",
        "cross_check",
    ],
);
const STEP_OUTCOME: Label =
    ("outcome", &["finished", "cancelled", "usage_limit", "provider_down", "overrun", "failed"]);
const HOLDUP: Label = (
    "reason",
    &[
        "slot",
        "decision",
        "proposal",
        "secrets",
        "resume",
        "usage_reset",
        "lead_relaunch",
        "retry",
        "countdown",
    ],
);
const CARD: Label = (
    "kind",
    &[
        "question",
        "approval",
        "exclusion",
        "retry",
        "checkpoint",
        "design_review",
        "failing_tests",
        "usage_limit",
        "changed_definitions",
        "same_requirement_failed",
        "recorded_gap",
    ],
);

const QUICK: Kind = Kind::Histogram(&[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5]);
const SLOW: Kind =
    Kind::Histogram(&[1.0, 15.0, 60.0, 180.0, 600.0, 1_800.0, 3_600.0, 14_400.0, 43_200.0]);

macro_rules! catalogue {
    ($($constant:ident $name:literal $kind:expr, $labels:expr, $help:literal;)*) => {
        $(pub static $constant: Metric = Metric { name: concat!("leadhand_", $name), kind: $kind, labels: &$labels, help: $help };)*
        pub static ALL: &[&Metric] = &[$(&$constant),*];
    };
}

catalogue! {
    GOALS "goals" Kind::Gauge, [GOAL_STATE], "Goals in each state.";
    COMPLETED_GOALS "completed_goals" Kind::Gauge, [OUTCOME], "Completed goals in the state folder, by outcome.";
    WAITING "waiting_goals" Kind::Gauge, [HOLDUP], "Goals with nothing at work, by what they wait for. Stopped goals are left out.";
    SLOTS "folder_slots_in_use" Kind::Gauge, [], "Goals that hold one of their folder's slots, over all folders.";
    QUEUE_AGE "queue_oldest_wait_seconds" Kind::Gauge, [], "How long the longest-queued goal has waited; 0 with no queue.";
    QUEUE_WAIT "queue_wait_seconds" SLOW, [], "How long goals waited for a slot.";
    IDLE "goal_progress_age_seconds" Kind::Gauge, [], "The longest time since a running goal got its slot, a new part, a result, a failed try or an answer. Waits for a usage reset do not count.";
    PARTS "parts" Kind::Gauge, [PART_STATE], "The parts of unfinished goals in each state.";
    SETTLED "parts_settled_total" Kind::Counter, [("state", &["completed", "accepted_with_gap", "excluded"])], "Parts that have settled.";
    TRIES "part_tries" Kind::Histogram(&[1.0, 2.0, 3.0, 5.0, 8.0]), [], "Tries that a part took until it was verified.";
    PART_TIME "part_duration_seconds" SLOW, [], "Time from a part's start until it was verified.";
    VERDICTS "gate_verdicts_total" Kind::Counter, [GATE, ("verdict", &["pass", "fail"])], "Verdicts by gate. A pass of the checks or the guard is counted once the try's later gates have judged it.";
    FLAKY "flaky_checks_total" Kind::Counter, [], "Checks that failed and then passed on their one re-run.";
    CHECK_RUNS "check_runs_total" Kind::Counter, [("cache", &["hit", "miss"])], "Verdicts that were asked of a check, by whether the cache had one.";
    STEPS "steps_total" Kind::Counter, [ROLE, APP, STEP_OUTCOME], "Agent steps that have ended. Steps that one job runs side by side count as one.";
    STEP_TIME "step_duration_seconds" SLOW, [ROLE, APP], "How long agent steps ran.";
    TOKENS "tokens_total" Kind::Counter, [ROLE, APP, ("direction", &["input", "output"])], "Tokens that the apps reported, cached ones included.";
    COST "cost_dollars_total" Kind::Counter, [ROLE, APP], "What steps cost, for apps that report it. Under a subscription it is the list price, not a bill.";
    OPEN_COST "unfinished_goals_cost_dollars" Kind::Gauge, [], "What the unfinished goals have cost so far, over all runs of the daemon.";
    WINDOW_USE "usage_window_used_ratio" Kind::Gauge, [APP, WINDOW], "How much of a provider's window is used, from 0 to 1. Absent if unknown or past its reset.";
    WINDOW_RESET "usage_window_reset_timestamp_seconds" Kind::Gauge, [APP, WINDOW], "When a provider's window resets.";
    ROUNDS "rounds" Kind::Gauge, [("state", &["active", "paused"])], "Folders with a round of auto mode.";
    ROUND_USE "round_limit_used_ratio" Kind::Gauge, [("limit", &["max_tasks", "five_hour_cap", "weekly_cap"])], "How much of each limit the fullest round has used. Absent if no round has it.";
    CARDS "open_decisions" Kind::Gauge, [CARD], "Open cards in Needs you.";
    CARD_AGE "oldest_decision_age_seconds" Kind::Gauge, [], "How long the user has been waited for: by a card that will not close by itself, or a goal that needs a ruling or its secrets. 0 with none.";
    STALLED "stalled_leads" Kind::Gauge, [], "Goals whose Lead is out of restarts.";
    RELAUNCHES "lead_relaunches_total" Kind::Counter, [], "Leads relaunched by the restart policy.";
    WARNINGS "observer_warnings_total" Kind::Counter, [("source", &["agent", "repeat"])], "Warnings from the Observer's agent, and results that repeat.";
    RESTARTS "actor_restarts_total" Kind::Counter, [("actor", &["root", "goal", "worker"])], "Actors restarted after a failure.";
    ADOPTED "adopted_steps_total" Kind::Counter, [], "Steps that were taken over from an earlier daemon or actor.";
    HANDLER_TIME "handler_duration_seconds" QUICK, [], "How long a goal's actor took over one message.";
    JOURNAL_TIME "journal_write_duration_seconds" QUICK, [], "How long a write to the journal took to reach the disk.";
    COPIES "copies" Kind::Gauge, [], "Copies in the state folder.";
    COPIES_DISK "copies_disk_bytes" Kind::Gauge, [], "The disk that copies take, measured every five minutes and when their number changes.";
    FREE_DISK "free_disk_bytes" Kind::Gauge, [], "Free space for the state folder.";
    MEMORY "process_resident_memory_bytes" Kind::Gauge, [], "The daemon's resident memory. Linux only.";
    CPU "process_cpu_seconds_total" Kind::Reading, [], "The daemon's CPU time.";
    START "process_start_time_seconds" Kind::Gauge, [], "When the daemon started.";
    BUILD "build_info" Kind::Gauge, [("version", &[])], "Always 1, with the daemon's version.";
}

/// The page docs/metrics.md.
pub fn reference() -> String {
    let row = |metric: &&Metric| {
        let kind = match metric.kind {
            Kind::Counter | Kind::Reading => "counter",
            Kind::Gauge => "gauge",
            Kind::Histogram(_) => "histogram",
        };
        let label = |(name, values): &Label| {
            if values.is_empty() {
                format!("`{name}`")
            } else {
                format!("`{name}`: {}", values.join(", "))
            }
        };
        format!(
            "| `{}` | {kind} | {} | {} |\n",
            metric.name,
            metric.labels.iter().map(label).collect::<Vec<_>>().join("<br>"),
            metric.help
        )
    };
    ALL.iter().map(row).fold(REFERENCE_HEAD.into(), |page, row| page + &row)
}

const REFERENCE_HEAD: &str = "\
# Metrics

<!-- Generated from src/domain/metrics/mod.rs by `UPDATE_DOCS=1 cargo test generated`. -->

`leadhand metrics` prints these, and `metrics.listen` serves them: see [Monitoring](monitoring.md).
Counters and histograms start at zero with the daemon. Gauges are read at each scrape, so they are right straight
after a restart. `app` is the name of an [app](apps.md), never of one of your agents.

| Metric | Type | Labels | Meaning |
|---|---|---|---|
";

/// A state or a kind by its public name.
fn name(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}
