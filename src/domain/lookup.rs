//! Which goal the user means, when they do not spell it out.

use super::{
    ids::GoalId,
    refusal::Refusal,
    status::{GoalState, Outcome, Status},
    text,
};

/// `matching` are the goals whose ids start with `prefix`.
pub fn by_prefix(prefix: &str, matching: &[Status]) -> Result<GoalId, Refusal> {
    match (matching.iter().find(|goal| *goal.id == *prefix), matching) {
        (Some(goal), _) | (None, [goal]) => Ok(goal.id.clone()),
        (None, []) => {
            Err(Refusal::new(format!("There is no goal {prefix}"), "`leadhand goals` lists them"))
        }
        (None, several) => {
            Err(ambiguous(format!("Several goals start with {prefix}"), several.iter()))
        }
    }
}

/// A folder's one goal that is under way, or else its newest.
pub fn likely(unfinished: &[Status], newest: Option<&Status>) -> Result<GoalId, Refusal> {
    let under_way: Vec<_> =
        unfinished.iter().filter(|goal| goal.state != GoalState::Stopped).collect();
    match (&under_way[..], newest) {
        (&[goal], _) | (&[], Some(goal)) => Ok(goal.id.clone()),
        (&[], None) => {
            Err(Refusal::new("This folder has no goal yet", "Start one with `leadhand run \"…\"`"))
        }
        _ => Err(ambiguous(
            "Several goals are under way in this folder".into(),
            under_way.into_iter(),
        )),
    }
}

/// A goal to propose, from the folder's newest goals and commit subjects.
pub fn suggestion(recent: &[Status], subjects: &[String]) -> Option<String> {
    if let Some(goal) = recent.first().filter(|goal| goal.outcome == Some(Outcome::WithGaps)) {
        return Some(format!(
            "Finish \"{}\", which ended with gaps: {}",
            text::line(&goal.text, 200),
            goal.notes.join("; ")
        ));
    }
    let subject = subjects.iter().find(|subject| !subject.starts_with("Merge "))?;
    Some(format!(
        "Add the tests and documentation that the commit \"{}\" lacks",
        text::line(subject, 200)
    ))
}

fn ambiguous<'a>(reason: String, goals: impl Iterator<Item = &'a Status>) -> Refusal {
    Refusal::new(reason, format!("Name one of: {}", text::some_of(goals.map(|goal| &goal.id), 8)))
}
