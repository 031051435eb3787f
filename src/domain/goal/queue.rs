//! The landing queue: results are checked ahead, each on top of the one before, and land in order.

use super::{Goal, Interrupt, event::PartEvent, parts::Next, turn::Turn};
use crate::domain::{
    gates,
    ids::{PartId, Revision},
    job::{Job, Lane, Task},
    part::{Failure, Gate, Part, Settlement},
    text,
};

impl Turn<'_> {
    pub fn advance_queue(&mut self) {
        // The tip stands still while the target is merged into it.
        if self.goal.health.catching_up || !self.goal.health.measured {
            return;
        }
        let mut onto = self.goal.tip.clone();
        for id in self.goal.queue.clone() {
            let is_first = self.goal.queue[0] == id;
            match self.advance_entry(&id, &onto, is_first) {
                Some(commit) => onto = commit,
                None => return,
            }
        }
    }

    /// Returns what the next result goes on top of, once that is known.
    fn advance_entry(&mut self, id: &PartId, onto: &Revision, is_first: bool) -> Option<Revision> {
        let (lane, part) = (Lane::Part(id.clone()), &self.goal.plan[id]);
        let running = self.goal.job_in(&lane).map(|(_, open)| match &open.job {
            Job::Part(_, Task::Commit { onto: theirs } | Task::Check { onto: theirs }) => {
                theirs == onto
            }
            _ => false,
        });
        if running == Some(false) {
            self.interrupt(&lane, Interrupt::Obsolete);
            return None;
        }
        let Some(placed) = part.candidate.placed.as_ref().filter(|placed| placed.onto == *onto)
        else {
            self.start(Job::Part(id.clone(), Task::Commit { onto: onto.clone() }));
            return None;
        };
        // A result is blamed only once all that was under it has landed.
        let commit = match &placed.commit {
            Ok(commit) => commit.clone(),
            Err(files) => {
                if is_first {
                    self.emit_for(id, PartEvent::Failed(conflict(files)));
                }
                return is_first.then(|| onto.clone());
            }
        };
        if !self.goal.has_evidence(part, onto, &commit) {
            self.start(Job::Part(id.clone(), Task::Check { onto: onto.clone() }));
            return Some(commit);
        }
        let passed = matches!(self.goal.next_gate(part), Next::Passed)
            && self.goal.what_holds_result(part).is_none();
        match (is_first && running.is_none(), passed) {
            (true, true) => {
                self.settle(id, Settlement::Accepted((commit != *onto).then(|| commit.clone())))
            }
            (true, false) => self.emit_for(id, PartEvent::Dequeued),
            (false, _) => {}
        }
        if passed { Some(commit) } else { is_first.then(|| onto.clone()) }
    }

    pub fn publish(&mut self) {
        let goal = &*self.goal;
        let has_commits = goal.tip != goal.charter.base;
        if has_commits && goal.published.as_ref() != Some(&goal.tip.commit) {
            self.start(Job::Publish { commit: goal.tip.commit.clone() });
        }
    }
}

impl Goal {
    /// Whether every check that `part` owes has a verdict on exactly the tree of `commit`.
    fn has_evidence(&self, part: &Part, onto: &Revision, commit: &Revision) -> bool {
        part.candidate.checked.as_ref().is_some_and(|checked| {
            let owed = self.shared_checks(Some(&part.spec.id)).into_iter().chain(part.own_checks());
            checked.onto.tree == onto.tree
                && checked.evidence.tree == commit.tree
                && gates::covers(&checked.evidence, owed)
        })
    }
}

/// A conflict is nobody's failure, so it counts against no requirement.
pub(super) fn conflict(files: &[String]) -> Failure {
    let summary = format!("it conflicts with the branch in {}", text::some_of(files, 3));
    let detail = "Another part landed first, and your result conflicts with it.".to_owned();
    Failure { gate: Gate::Merge, against: Vec::new(), summary, detail }
}
