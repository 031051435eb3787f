//! Exit statuses, and how an error is shown.

use super::show::{BAD, paint};
use crate::domain::{
    refusal::Refusal,
    status::{GoalState, Outcome, Status},
    text,
};
use std::{io, process::ExitCode};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Done = 0,
    Fault = 1,
    Refused = 2,
    NeedsYou = 3,
    Stopped = 4,
    FellShort = 5,
    /// The user has stopped following a goal that goes on. As after Ctrl-C in any shell.
    Detached = 130,
}

impl Exit {
    /// For a goal that has been followed to its rest.
    pub fn of(goal: &Status) -> Self {
        match (goal.state, goal.outcome) {
            (_, Some(Outcome::Verified | Outcome::Answered)) => Self::Done,
            // Outside a git repository a goal can only be answered.
            (_, Some(Outcome::Unchanged)) if goal.branch.is_none() => Self::Refused,
            (_, Some(Outcome::WithGaps | Outcome::Unchanged)) => Self::FellShort,
            (GoalState::Stopped, _) => Self::Stopped,
            _ => Self::NeedsYou,
        }
    }
}

pub fn report(result: anyhow::Result<Exit>) -> ExitCode {
    let is_closed_pipe = |error: &anyhow::Error| {
        error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    let (exit, message) = match result {
        Ok(exit) => return ExitCode::from(exit as u8),
        Err(error) if is_closed_pipe(&error) => return ExitCode::from(Exit::Fault as u8),
        Err(error) => match error.downcast_ref::<Refusal>() {
            Some(Refusal { reason, fix }) => (
                Exit::Refused,
                format!("{} {}\n{}", paint(BAD, "refused:"), text::plain(reason), text::plain(fix)),
            ),
            None => (
                Exit::Fault,
                format!("{} {}", paint(BAD, "error:"), text::plain(&format!("{error:#}"))),
            ),
        },
    };
    _ = io::Write::write_all(
        &mut anstream::stderr(),
        format!("{}\n", message.trim_end()).as_bytes(),
    );
    ExitCode::from(exit as u8)
}
