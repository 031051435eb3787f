//! A place to type in.

use crate::domain::text;
use crossterm::event::{Event, KeyCode, KeyModifiers};
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

pub struct Field(pub TextArea<'static>);

/// A key, as the view's bindings name it.
#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Plain(KeyCode),
    Control(char),
    Other,
}

impl Key {
    pub fn of(event: &Event) -> Self {
        match event.as_key_press_event().map(|key| (key.modifiers - KeyModifiers::SHIFT, key.code))
        {
            Some((KeyModifiers::NONE, code)) => Self::Plain(code),
            // A line feed, which is what Enter has become if it was typed before the view opened.
            Some((KeyModifiers::CONTROL, KeyCode::Char('j'))) => Self::Plain(KeyCode::Enter),
            Some((KeyModifiers::CONTROL, KeyCode::Char(letter))) => Self::Control(letter),
            _ => Self::Other,
        }
    }
}

impl Default for Field {
    fn default() -> Self {
        Self::new("", WrapMode::Glyph)
    }
}

impl Field {
    pub fn new(words: &str, wrap: WrapMode) -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(wrap);
        // The terminal's own cursor is shown instead, which input methods and screen readers follow.
        area.set_cursor_style(Style::new());
        area.set_cursor_line_style(Style::new());
        area.insert_str(text::plain(words));
        Self(area)
    }

    pub fn edit(&mut self, event: Event) {
        match (Key::of(&event), event) {
            // Terminals paste a line's end as a carriage return.
            (_, Event::Paste(words)) => {
                self.0.insert_str(text::plain(&words.replace("\r\n", "\n").replace('\r', "\n")))
            }
            (Key::Control('u'), _) => self.0.delete_line_by_head(),
            (Key::Control('z'), _) => self.0.undo(),
            (_, Event::Key(key)) => self.0.input(key),
            _ => false,
        };
    }

    pub fn text(&self) -> String {
        self.0.lines().join("\n").trim().to_owned()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
