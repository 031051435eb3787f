//! The view's styles, and text made to fit. The colours are the terminal's own, so they suit any theme.

use crate::{
    cli::{live::field::Field, show},
    domain::{
        status::{GoalState, Outcome, Status},
        text,
    },
};
use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span, Text},
    widgets::{Block, BorderType, Padding},
};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const GOOD: Style = Style::new().green();
pub const BAD: Style = Style::new().red();
pub const ATTENTION: Style = Style::new().yellow();
pub const ACTIVE: Style = Style::new().cyan();

pub type Row = Line<'static>;

pub fn span(words: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(words.into(), style)
}

/// `words` on one line of at most `width` cells.
pub fn fit(words: &str, width: usize) -> String {
    let line = text::line(words, 16 * width + 16);
    match width {
        _ if line.width() <= width => line,
        0 => String::new(),
        _ => format!("{}…", line.unicode_truncate(width - 1).0.trim_end()),
    }
}

/// `words` on one line of exactly `width` cells.
pub fn pad(words: &str, width: usize) -> String {
    let line = fit(words, width);
    let gap = " ".repeat(width.saturating_sub(line.width()));
    line + &gap
}

pub fn wrap(words: &str, width: usize, style: Style) -> Vec<Row> {
    let words = text::plain(words).replace('\t', "    ");
    let lines = textwrap::wrap(words.trim_end(), width.max(2));
    lines.into_iter().map(|line| span(line, style).into()).collect()
}

/// As `wrap`, ending in an ellipsis if it takes more than `most` rows.
pub fn wrap_within(words: &str, width: usize, most: usize, style: Style) -> Vec<Row> {
    let mut rows = wrap(&text::line(words, 16 * width * most), width, style);
    if rows.len() > most {
        let rest: Vec<_> = rows.drain(most - 1..).map(|row| row.to_string()).collect();
        rows.push(span(fit(&rest.join(" "), width), style).into());
    }
    rows
}

/// `rows` beside `label`, which stands on the first.
pub fn hang(label: Vec<Span<'static>>, mut rows: Vec<Row>) -> Vec<Row> {
    let gap = " ".repeat(label.iter().map(Span::width).sum());
    let mut label = Some(label);
    for row in &mut rows {
        row.spans.splice(..0, label.take().unwrap_or_else(|| vec![span(&gap, PLAIN)]));
    }
    rows
}

/// `left`, with `right` at the far edge if there is room for both.
pub fn spread(mut left: Row, right: Row, width: usize) -> Row {
    if let Some(gap) = width.checked_sub(left.width() + right.width() + 1) {
        left.spans.push(span(" ".repeat(gap + 1), PLAIN));
        left.spans.extend(right.spans);
    }
    left
}

pub fn heading(title: &str, aside: &str, width: usize) -> Row {
    let aside = fit(aside, width.saturating_sub(title.width() + 4));
    let aside = if aside.is_empty() { aside } else { format!(" {aside}") };
    let rule = "─".repeat(width.saturating_sub(title.width() + aside.width() + 1));
    Line::from(vec![span(title, STRONG), span(format!(" {rule}{aside}"), FAINT)])
}

/// Keys with what they do, as many as fit.
pub fn keys(keys: &[(&str, &str)], width: usize) -> Row {
    let mut row = Row::default();
    for (key, does) in keys {
        let room = width.saturating_sub(row.width() + key.width() + 1);
        if does.width() > room && !row.spans.is_empty() {
            break;
        }
        row.spans.extend([span(*key, STRONG), span(format!(" {}", fit(does, room)), FAINT)]);
        row.spans.push(span("   ", PLAIN));
    }
    row
}

/// A mark, a word and a colour for where a goal stands.
pub fn standing(goal: &Status) -> (&'static str, String, Style) {
    let (mark, style) = match (goal.state, goal.outcome) {
        (_, Some(Outcome::Verified | Outcome::Answered)) => ("✓", GOOD),
        (GoalState::Running, _) => ("●", ACTIVE),
        (GoalState::Queued, _) => ("○", PLAIN),
        (GoalState::Paused | GoalState::Stopped, _) => ("■", ATTENTION),
        (GoalState::NeedsYou | GoalState::Completed, _) => ("!", ATTENTION),
    };
    (mark, show::standing(goal).0, style)
}

pub fn put(frame: &mut Frame, area: Rect, rows: Vec<Row>) {
    frame.render_widget(Text::from(rows), area);
}

pub fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let top = Rect { height: rows.min(area.height.into()) as u16, ..*area };
    (area.y, area.height) = (top.bottom(), area.height - top.height);
    top
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// Draws a box at the bottom of `rest`, and returns its inside.
pub fn boxed(frame: &mut Frame, rest: &mut Rect, rows: usize, block: Block) -> Rect {
    let area = take_bottom(rest, rows + 2);
    let block = block.border_type(BorderType::Rounded).padding(Padding::horizontal(1));
    let inside = block.inner(area);
    frame.render_widget(block, area);
    inside
}

/// The line to type in, at the bottom of `rest`.
pub fn prompt(frame: &mut Frame, rest: &mut Rect, line: &Field, invitation: &str) {
    let width = usize::from(rest.width).saturating_sub(2).max(1);
    let rows: usize = line.0.lines().iter().map(|line| line.width().div_ceil(width).max(1)).sum();
    let area = take_bottom(rest, rows.min(4));
    field(frame, Rect { x: area.x + 2, width: area.width.saturating_sub(2), ..area }, line);
    let invitation = if line.is_empty() { invitation } else { "" };
    put(frame, area, vec![Line::from(vec![span("❯ ", ACTIVE.bold()), span(invitation, FAINT)])]);
}

pub fn field(frame: &mut Frame, area: Rect, Field(field): &Field) {
    if area.is_empty() {
        return;
    }
    frame.render_widget(field, area);
    let (cursor, (top, _)) = (field.screen_cursor(), field.scroll_offset());
    let row = cursor.row.saturating_sub(top.into()).min(usize::from(area.height) - 1);
    frame.set_cursor_position((
        area.x + cursor.col.min(area.width.into()) as u16,
        area.y + row as u16,
    ));
}

pub fn refusal(frame: &mut Frame, rest: &mut Rect, reason: Option<&str>, most: usize) {
    let Some(reason) = reason else { return };
    let rows = wrap_within(reason, usize::from(rest.width).saturating_sub(2), most, BAD);
    put(frame, take_bottom(rest, rows.len()), hang(vec![span("✗ ", BAD)], rows));
}

pub fn rule(frame: &mut Frame, rest: &mut Rect) {
    put(frame, take_bottom(rest, 1), vec![span("─".repeat(rest.width.into()), FAINT).into()]);
}
