//! Goals that start by the clock.

use super::{environment::StoredEnvironment, ids::GoalId, refusal::Refusal, request::NewGoal};
use croner::parser::{CronParser, FixedTimeRule};
use jiff::{Timestamp, civil, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{path::PathBuf, time::Duration};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schedule {
    pub view: ScheduleView,
    /// `None` for a zone with no name, which the machine's own then stands for.
    #[serde(with = "jiff::fmt::serde::tz::optional")]
    zone: Option<TimeZone>,
    /// Without its environment.
    request: NewGoal,
    pub environment: StoredEnvironment,
}

/// These names are public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleView {
    pub id: GoalId,
    pub text: String,
    pub folder: PathBuf,
    #[serde(flatten)]
    pub timing: Timing,
    /// `None` once a single run is past.
    #[schemars(with = "Option<String>")]
    pub next: Option<Timestamp>,
    pub last_goal: Option<GoalId>,
    /// Why the last run did not start.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Timing {
    /// A time of day, a date and time, or an instant.
    At(String),
    Every(
        #[serde(with = "humantime_serde")]
        #[schemars(with = "String")]
        Duration,
    ),
    Cron(String),
}

impl Schedule {
    pub fn new(
        id: GoalId,
        mut request: NewGoal,
        timing: Timing,
        zone: Option<TimeZone>,
        machine: &TimeZone,
        now: Timestamp,
    ) -> Result<Self, Refusal> {
        let next = timing.first_after(now, zone.as_ref().unwrap_or(machine))?;
        let environment = std::mem::take(&mut request.environment).stored();
        let (text, folder) = (request.text.clone(), request.directory.clone());
        let view = ScheduleView {
            id,
            text,
            folder,
            timing,
            next: Some(next),
            last_goal: None,
            problem: None,
        };
        Ok(Self { view, zone, request, environment })
    }

    /// Its token is the run's own, so a run that is asked for again after a crash starts no second goal.
    pub fn due_request(&self, now: Timestamp) -> Option<NewGoal> {
        let due = self.view.next.filter(|next| *next <= now)?;
        Some(NewGoal {
            token: self.request.token.wrapping_add_signed(due.as_millisecond()).max(1),
            ..self.request.clone()
        })
    }

    /// However many runs were missed, the next is the first that is still to come.
    pub fn record_run(
        &mut self,
        started: Result<GoalId, String>,
        machine: &TimeZone,
        now: Timestamp,
    ) {
        let view = &mut self.view;
        (view.last_goal, view.problem) =
            (started.clone().ok().or(view.last_goal.take()), started.err());
        view.next = match (&view.timing, view.next) {
            (Timing::Every(period), Some(due)) => {
                let behind =
                    now.duration_since(due).as_millis().max(0) % period.as_millis() as i128;
                now.checked_add(*period - Duration::from_millis(behind as u64)).ok()
            }
            // A clock that was set back must not bring a past run round again.
            (cron @ Timing::Cron(_), Some(due)) => {
                cron.first_after(now.max(due), self.zone.as_ref().unwrap_or(machine)).ok()
            }
            _ => None,
        };
    }
}

impl Timing {
    fn first_after(&self, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, Refusal> {
        let local = now.to_zoned_datetime(zone.clone());
        match self {
            Self::Every(period) => {
                now.checked_add(*period).ok().filter(|_| period.as_secs() >= 1).ok_or_else(|| {
                    Refusal::new(
                        "A schedule repeats at most once a second, and within this era",
                        "Give a time such as 30m, 6h or 1d",
                    )
                })
            }
            Self::Cron(expression) => {
                let parsed = CronParser::builder()
                    .fixed_time_rule(FixedTimeRule::NoWildcard)
                    .build()
                    .parse(expression);
                parsed
                    .and_then(|cron| cron.find_next_occurrence(&local, false))
                    .map(|next| next.timestamp())
                    .map_err(|error| {
                        Refusal::new(
                            format!(
                                "`{expression}` is not a cron expression that comes round: {error}"
                            ),
                            "Write five fields, such as \"30 2 * * 1-5\"",
                        )
                    })
            }
            Self::At(time) => {
                let here = |time: civil::DateTime| zone.to_timestamp(time).ok();
                let on =
                    |date: civil::Date| here(date.to_datetime(format!("{time:0>5}").parse().ok()?));
                let next_of_day = || {
                    on(local.date())
                        .filter(|at| *at > now)
                        .or_else(|| on(local.date().tomorrow().ok()?))
                };
                let fix =
                    "Give a time that is still to come, such as 03:00 or \"2030-01-31 03:00\"";
                let at =
                    time.parse().ok().or_else(|| here(time.parse().ok()?)).or_else(next_of_day);
                let at = at.ok_or_else(|| Refusal::new(format!("`{time}` is not a time"), fix))?;
                if at > now { Ok(at) } else { Err(Refusal::new(format!("{time} is past"), fix)) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first runs of a schedule that is added at `from` in Berlin, if each is `late` by so many hours.
    fn runs(timing: Timing, from: &str, late: i64) -> Vec<String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let mut schedule = Schedule::new(
            "s".into(),
            NewGoal::default(),
            timing,
            None,
            &zone,
            from.parse().unwrap(),
        )
        .unwrap();
        let run = || {
            let due = schedule.view.next?;
            schedule.record_run(
                Ok("goal".into()),
                &zone,
                due + jiff::SignedDuration::from_hours(late),
            );
            Some(due.strftime("%m-%d %H:%M").to_string())
        };
        std::iter::from_fn(run).take(3).collect()
    }

    #[test]
    fn a_clock_change_neither_drops_nor_doubles_a_run() {
        let nightly = || Timing::Cron("30 2 * * *".into());
        assert_eq!(
            runs(nightly(), "2027-03-26T12:00Z", 0),
            ["03-27 01:30", "03-28 01:00", "03-29 00:30"]
        );
        assert_eq!(
            runs(nightly(), "2027-10-29T12:00Z", 0),
            ["10-30 00:30", "10-31 00:30", "11-01 01:30"]
        );
    }

    #[test]
    fn runs_that_were_slept_through_happen_once() {
        let every_two_hours = Timing::Every(Duration::from_secs(7_200));
        assert_eq!(
            runs(every_two_hours, "2027-01-01T00:00Z", 7),
            ["01-01 02:00", "01-01 10:00", "01-01 18:00"]
        );
    }

    #[test]
    fn a_single_run_is_at_the_next_such_time_in_the_users_zone() {
        for (time, expected) in [
            ("3:00", "01-02 02:00"),
            ("14:00", "01-01 13:00"),
            ("2027-01-05 09:15", "01-05 08:15"),
            ("2027-01-05T09:15Z", "01-05 09:15"),
        ] {
            assert_eq!(runs(Timing::At(time.into()), "2027-01-01T12:00Z", 0), [expected]);
        }
    }
}
