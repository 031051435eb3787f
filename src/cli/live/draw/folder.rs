//! The folder's goals.

use super::{header, pen::*};
use crate::{cli::live::folder::FolderView, domain::status::Status};
use ratatui::{Frame, layout::Margin};

const WELCOME: &str = "No goals yet. Say what you want in a sentence. A Lead plans it, agents build \
    it in copies of their own, and a part counts only once its checks and a review have passed.";

pub fn folder(frame: &mut Frame, view: &FolderView) {
    let mut rest = frame.area().inner(Margin::new(1, 0));
    let width = usize::from(rest.width);
    let hints = match (view.line.is_empty(), view.goals.is_empty()) {
        _ if view.is_starting => span("Starting…", ACTIVE).into(),
        (true, false) => keys(&[("↑↓", "choose"), ("Enter", "open"), ("^D", "leave")], width),
        _ => {
            keys(&[("Enter", "start the goal"), ("Alt-Enter", "new line"), ("^C", "leave")], width)
        }
    };
    put(frame, take_bottom(&mut rest, 1), vec![hints]);
    prompt(frame, &mut rest, &view.line, "A new goal, in a sentence");
    rule(frame, &mut rest);
    refusal(frame, &mut rest, view.refusal.as_deref(), 10);

    let name = span(fit(&view.name, width.saturating_sub(10)), FAINT);
    let mut rows = vec![Row::from(vec![span("leadhand  ", ACTIVE.bold()), name])];
    if let Some(auto) = view.goals.first().and_then(|goal| goal.auto.as_ref()) {
        rows.extend(wrap_within(&auto.banner, width, 2, ACTIVE));
    }
    rows.extend([Row::default(), heading("Goals", "", width)]);
    if view.goals.is_empty() {
        rows.extend(wrap(WELCOME, width, FAINT));
    }
    let room = (usize::from(rest.height).saturating_sub(rows.len()) / 2).max(1);
    let selected = view.selected();
    let goals = view.goals.iter().enumerate().skip(selected / room * room).take(room);
    rows.extend(goals.flat_map(|(index, goal)| entry(goal, index == selected, width)));
    put(frame, rest, rows);
}

fn entry(goal: &Status, is_selected: bool, width: usize) -> [Row; 2] {
    let (mark, word, style) = standing(goal);
    let (pointer, text) = if is_selected { ("▸ ", STRONG) } else { ("  ", PLAIN) };
    let facts = [format!("{} of {} verified", goal.verified, goal.total)]
        .into_iter()
        .chain(header::cost(goal))
        .chain([goal.id.to_string()]);
    let cards = (!goal.cards.is_empty()).then(|| format!("{} for you · ", goal.cards.len()));
    let room = width.saturating_sub(15);
    [
        Row::from(vec![
            span(pointer, ACTIVE),
            span(format!("{mark} {word:11}"), style),
            span(fit(&goal.text, room), text),
        ]),
        Row::from(vec![
            span(format!("{:15}{}", "", cards.unwrap_or_default()), ATTENTION),
            span(fit(&facts.collect::<Vec<_>>().join(" · "), room), FAINT),
        ]),
    ]
}
