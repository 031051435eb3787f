//! State in, cells out. What a user or an agent wrote reaches a cell only through `pen::fit` and `pen::wrap`.

mod folder;
mod footer;
mod header;
mod panel;
mod pen;
mod plan;
mod talk;

pub use folder::folder;

use super::goal::GoalView;
use jiff::Timestamp;
use pen::{put, take_bottom, take_top};
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Margin},
};

/// From this width the plan and the talk stand side by side.
const WIDE: u16 = 130;

/// Changes nothing in `view` but to keep its scrolling within what there is to see.
pub fn goal(frame: &mut Frame, view: &mut GoalView, now: Timestamp) {
    let mut rest = frame.area().inner(Margin::new(1, 0));
    footer::draw(frame, &mut rest, view);
    let header = header::lines(view, rest.width.into(), now);
    put(frame, take_top(&mut rest, header.len()), header);
    panel::draw(frame, &mut rest, view, now);

    let [plan, talk] = if rest.width >= WIDE {
        Layout::horizontal([Constraint::Fill(6), Constraint::Fill(5)]).spacing(3).areas(rest)
    } else {
        let (room, wanted) = (usize::from(rest.height), plan::height(view));
        let share = if room < 8 { 0 } else { room / 3 };
        // A heading alone says nothing.
        let talk = Some(room.saturating_sub(wanted + 1).max(share)).filter(|rows| *rows > 1);
        let gap = usize::from(talk.is_some());
        let talk = take_bottom(&mut rest, talk.unwrap_or(0));
        take_bottom(&mut rest, gap);
        [rest, talk]
    };
    plan::draw(frame, plan, view);
    talk::draw(frame, talk, view);
}
