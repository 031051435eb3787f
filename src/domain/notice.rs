//! Which of a goal's events are worth a notification, and what it says.

use super::{
    goal::{Entry, Event, Goal, Mode, PartEvent},
    ids::{GoalId, PartId},
    part::{Approval, Prepared},
    status::{GoalState, Outcome},
    text,
};
use std::collections::BTreeSet;

const LONGEST_LINE: usize = 300;

/// What the user may have to hear of. In order of importance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    End,
    /// The goal cannot go on until it is resumed.
    Halt,
    Card(u32),
    Part(PartId),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub goal: GoalId,
    /// `needs_you`, `finished` or `stopped`.
    pub event: &'static str,
    pub title: String,
    pub message: String,
}

/// What `entries` may have raised. `goal` is the state after them.
pub fn topics(goal: &Goal, entries: &[Entry]) -> BTreeSet<Topic> {
    let mut topics = BTreeSet::new();
    for entry in entries {
        let topic = match &entry.event {
            Event::Completed(_) => Topic::End,
            // A goal has stopped once its last job has ended.
            Event::ModeSet(Mode::Stopped) | Event::JobEnded { .. }
                if goal.mode == Mode::Stopped =>
            {
                Topic::End
            }
            Event::ModeSet(Mode::Paused(why)) if why != Mode::BY_USER => Topic::Halt,
            Event::SecretsMissing(true) => Topic::Halt,
            Event::CardOpened { number, .. } | Event::CardRepeated(number) => Topic::Card(*number),
            Event::PartAdded { spec, .. } | Event::PartAmended(spec) => {
                Topic::Part(spec.id.clone())
            }
            Event::Part(
                part,
                PartEvent::ApprovalSet(Approval::Held(_)) | PartEvent::PreparedSet(Prepared::Held),
            ) => Topic::Part(part.clone()),
            Event::TermsSet(terms) if terms.paused.is_some() => {
                let proposed =
                    goal.plan.values().filter(|part| part.approval == Approval::Proposed);
                topics.extend(proposed.map(|part| Topic::Part(part.spec.id.clone())));
                continue;
            }
            _ => continue,
        };
        topics.insert(topic);
    }
    topics
}

impl Notice {
    /// One notice for all of `topics` that still stand, if any does.
    pub fn of(goal: &Goal, topics: &BTreeSet<Topic>) -> Option<Self> {
        if topics.is_empty() {
            return None;
        }
        let (status, id) = (goal.overview(), &goal.charter.id);
        let verified = format!("{} of {} verified.", status.verified, status.total);
        let (event, title, words) = match status.state {
            GoalState::Completed | GoalState::Stopped if !topics.contains(&Topic::End) => {
                return None;
            }
            GoalState::Completed => {
                let title = match status.outcome {
                    Some(Outcome::WithGaps) => "Finished with gaps",
                    Some(Outcome::Unchanged) => "Finished with no change",
                    _ => "Finished",
                };
                let said = goal.ending.not_landed.as_ref().map(|why| format!("Not landed: {why}"));
                let said = said.or(status.summary).unwrap_or_default();
                ("finished", title, format!("{verified} {said}"))
            }
            GoalState::Stopped => {
                ("stopped", "Stopped", format!("{verified} Go on with: leadhand resume {id}"))
            }
            _ if goal.mode == Mode::Stopped => return None,
            _ => {
                let is_halted = goal.lacks_secrets || goal.mode != Mode::Active;
                let halt =
                    status.waiting_for.filter(|_| is_halted && topics.contains(&Topic::Halt));
                let cards =
                    goal.cards.iter().filter(|(number, _)| topics.contains(&Topic::Card(**number)));
                let parts = goal.proposals().into_iter().filter(|part| {
                    part.sends_at.is_none() && topics.contains(&Topic::Part(part.part.clone()))
                });
                let mut waiting = (halt.map(|what| format!("Waiting for {what}")).into_iter())
                    .chain(cards.map(|(_, card)| card.about.clone()))
                    .chain(parts.map(|part| format!("Part {}: {}", part.part, part.reason)));
                let first = text::line(&waiting.next()?, LONGEST_LINE);
                match waiting.count() {
                    0 => ("needs_you", "Needs you", first),
                    more => ("needs_you", "Needs you", format!("{first} (and {more} more)")),
                }
            }
        };
        Some(Self {
            goal: id.clone(),
            event,
            title: format!("{title}: {}", text::line(&goal.charter.text, 80)),
            message: text::line(&words, 2 * LONGEST_LINE),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{card::Cause, goal::Charter};

    fn entries(events: Vec<Event>) -> Vec<Entry> {
        events
            .into_iter()
            .map(|event| Entry {
                at: Default::default(),
                event,
                line: None,
                samples: Default::default(),
            })
            .collect()
    }

    /// The notice for `news`, after `history`.
    fn told(history: Vec<Event>, news: Vec<Event>) -> Option<String> {
        let charter = Charter { id: "g-1".into(), text: "Fix\nit".into(), ..Charter::default() };
        let all = [vec![Event::Started(Box::new(charter))], history, news.clone()].concat();
        let goal = Goal::replay(entries(all));
        let notice = Notice::of(&goal, &topics(&goal, &entries(news)))?;
        Some(format!("{} | {}", notice.title, notice.message))
    }

    fn card(number: u32, about: &str) -> Event {
        Event::CardOpened { number, cause: Cause::Drift, about: about.into() }
    }

    #[test]
    fn a_card_is_told_when_it_opens_and_when_it_is_repeated() {
        let words = Some("Needs you: Fix it | Which one?".to_owned());
        assert_eq!(told(vec![], vec![card(1, "Which\n\x1b[1mone?")]), words);
        assert_eq!(told(vec![card(1, "Which one?")], vec![Event::CardRepeated(1)]), words);
        assert_eq!(told(vec![card(1, "Which one?")], vec![Event::Noted("x".into())]), None);
    }

    #[test]
    fn what_comes_together_is_one_notice_and_what_has_closed_is_left_out() {
        let closed = Event::CardClosed { number: 1, answer: None };
        let news = vec![card(1, "A?"), card(2, "B?"), card(3, "C?"), closed];
        assert_eq!(told(vec![], news).unwrap(), "Needs you: Fix it | B? (and 1 more)");
    }

    #[test]
    fn a_pause_is_told_unless_the_user_asked_for_it() {
        let pause = |why: &str| told(vec![], vec![Event::ModeSet(Mode::Paused(why.into()))]);
        assert_eq!(pause(Mode::BY_USER), None);
        assert!(pause("the disk is full").unwrap().ends_with("resume g-1` (the disk is full)"));
    }

    #[test]
    fn an_end_is_told_once_and_hides_the_cards() {
        let stop = || Event::ModeSet(Mode::Stopped);
        assert!(told(vec![], vec![card(1, "A?"), stop()]).unwrap().starts_with("Stopped: Fix it"));
        assert_eq!(told(vec![stop()], vec![card(1, "A?")]), None);
        let gaps = told(vec![], vec![Event::Completed(Outcome::WithGaps)]);
        assert_eq!(gaps.unwrap(), "Finished with gaps: Fix it | 0 of 0 verified.");
    }
}
