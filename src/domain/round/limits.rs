//! A round's limits, and changes to them.

use super::Worker;
use crate::domain::{refusal::Refusal, usage::Capabilities};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A limit that is left out means none. A cap is in percentage points of the provider's window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RoundLimits {
    pub max_tasks: Option<u32>,
    pub weekly_cap: Option<f64>,
    pub five_hour_cap: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LimitChanges {
    pub max_tasks: Change<u32>,
    pub weekly_cap: Change<f64>,
    pub five_hour_cap: Change<f64>,
}

/// In JSON a number, `"none"` or `"keep"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change<T> {
    #[default]
    Keep,
    None,
    #[serde(untagged)]
    To(T),
}

impl RoundLimits {
    pub(super) fn by_flag(&self) -> [(&'static str, Option<f64>); 3] {
        [
            ("--max-tasks", self.max_tasks.map(f64::from)),
            ("--weekly-cap", self.weekly_cap),
            ("--five-hour-cap", self.five_hour_cap),
        ]
    }

    pub(super) fn check(&self, worker: &Worker, can: &Capabilities) -> Result<(), Refusal> {
        for ((flag, limit), measurable) in
            self.by_flag().into_iter().zip([true, can.weekly, can.five_hour])
        {
            match limit {
                Some(limit) if !(limit.is_finite() && limit > 0.0) => {
                    return Err(Refusal::new(
                        format!("{flag} cannot be {limit}"),
                        "Give a number above zero, or `none`",
                    ));
                }
                Some(_) if !measurable => {
                    let reason = format!(
                        "{flag} cannot be enforced: {} does not report that window",
                        worker.name
                    );
                    return Err(Refusal::new(
                        reason,
                        "Bound the round with --max-tasks, or give the agent a `usage_command`",
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl LimitChanges {
    pub(super) fn applied_to(self, old: RoundLimits) -> RoundLimits {
        RoundLimits {
            max_tasks: self.max_tasks.applied_to(old.max_tasks),
            weekly_cap: self.weekly_cap.applied_to(old.weekly_cap),
            five_hour_cap: self.five_hour_cap.applied_to(old.five_hour_cap),
        }
    }
}

impl<T> Change<T> {
    fn applied_to(self, old: Option<T>) -> Option<T> {
        match self {
            Self::Keep => old,
            Self::None => None,
            Self::To(limit) => Some(limit),
        }
    }
}
