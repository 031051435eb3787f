use super::*;
use crate::domain::usage::Window;
use jiff::Timestamp;

fn five_hour(used_percent: f64, resets_at: i64) -> Windows {
    let window = Window { used_percent, resets_at: Timestamp::from_second(resets_at).ok() };
    Windows { five_hour: Some(window), weekly: None }
}

fn enabled(changes: LimitChanges) -> Result<AutoMode, Refusal> {
    let (mut auto, worker) =
        (AutoMode::default(), Worker { name: "mine".into(), agent: Agent::default() });
    let can = Capabilities { five_hour: true, ..Capabilities::default() };
    auto.enable(worker, can, changes, &five_hour(90.0, 0)).map(|()| auto)
}

#[test]
fn points_count_from_enabling_and_keep_adding_up_across_a_reset() {
    let mut auto =
        enabled(LimitChanges { five_hour_cap: Change::To(10.0), ..Default::default() }).unwrap();
    for (reading, used) in [
        ((94.0, 0), 4.0),
        ((92.0, 0), 4.0),
        ((3.0, 18_000), 7.0),
        ((99.0, 0), 7.0),
        ((6.0, 18_005), 10.0),
    ] {
        assert_eq!(auto.status().state, AutoState::Active);
        auto.observe(&Agent::default().account(), &five_hour(reading.0, reading.1));
        assert_eq!(auto.status().five_hour_used, Some(used));
    }
    assert_eq!(auto.status().reason.unwrap(), "the five-hour usage cap of 10 points is reached");
    assert_eq!(auto.status().weekly_used, None);
}

#[test]
fn a_part_counts_once_and_resuming_counts_from_zero() {
    let mut auto =
        enabled(LimitChanges { max_tasks: Change::To(2), ..Default::default() }).unwrap();
    let allowed = ["a", "a", "b", "c", "b"].map(|part| auto.dispatch(&"goal".into(), &part.into()));
    assert_eq!(allowed, [true, true, true, false, true]);
    auto.resume(Capabilities::default(), LimitChanges::default(), &Windows::default()).unwrap();
    assert_eq!((auto.status().tasks, auto.status().limits.max_tasks), (0, Some(2)));
}

#[test]
fn an_active_round_can_only_be_loosened() {
    let mut auto =
        enabled(LimitChanges { max_tasks: Change::To(2), ..Default::default() }).unwrap();
    assert!(auto.set(LimitChanges { max_tasks: Change::To(1), ..Default::default() }).is_err());
    assert!(
        auto.set(LimitChanges { five_hour_cap: Change::To(50.0), ..Default::default() }).is_err()
    );
    assert_eq!(auto.set(LimitChanges { max_tasks: Change::To(3), ..Default::default() }), Ok(()));
    assert_eq!(auto.set(LimitChanges { max_tasks: Change::None, ..Default::default() }), Ok(()));
}

#[test]
fn a_cap_that_cannot_be_measured_is_refused_by_name() {
    let refusal =
        enabled(LimitChanges { weekly_cap: Change::To(5.0), ..Default::default() }).unwrap_err();
    assert!(refusal.reason.starts_with("--weekly-cap cannot be enforced"));
}
