//! A folder's goals on the screen, with a line for a new one.

use super::field::{Field, Key};
use crate::domain::{ids::GoalId, status::Status};
use crossterm::event::{Event, KeyCode};
use std::path::Path;

pub struct FolderView {
    pub name: String,
    /// Newest first.
    pub goals: Vec<Status>,
    chosen: Option<GoalId>,
    pub line: Field,
    pub is_starting: bool,
    /// Why the last goal did not start.
    pub refusal: Option<String>,
}

#[derive(Debug)]
pub enum Choice {
    Open(Box<Status>),
    Start(String),
    Leave,
}

impl FolderView {
    pub fn new(directory: &Path, goals: Vec<Status>) -> Self {
        Self {
            name: directory.to_string_lossy().into_owned(),
            goals,
            chosen: None,
            line: Field::default(),
            is_starting: false,
            refusal: None,
        }
    }

    pub fn selected(&self) -> usize {
        self.goals.iter().position(|goal| Some(&goal.id) == self.chosen.as_ref()).unwrap_or(0)
    }

    pub fn handle(&mut self, event: Event) -> Option<Choice> {
        let typed = self.line.text();
        match Key::of(&event) {
            Key::Control('c') => return Some(Choice::Leave),
            Key::Control('d') if self.line.is_empty() => return Some(Choice::Leave),
            Key::Plain(KeyCode::Enter) if typed.is_empty() => {
                return Some(Choice::Open(Box::new(self.goals.get(self.selected())?.clone())));
            }
            Key::Plain(KeyCode::Enter) => {
                (self.is_starting, self.refusal) = (true, None);
                return Some(Choice::Start(typed));
            }
            Key::Plain(KeyCode::Up) => self.select(self.selected().saturating_sub(1)),
            Key::Plain(KeyCode::Down) => self.select(self.selected() + 1),
            _ => self.line.edit(event),
        }
        None
    }

    /// Takes the daemon's answer to a new goal, whose text stays if it was refused.
    pub fn settle(&mut self, refusal: Option<String>) {
        if refusal.is_none() {
            (self.line, self.chosen) = (Field::default(), None);
        }
        (self.is_starting, self.refusal) = (false, refusal);
    }

    fn select(&mut self, index: usize) {
        if let Some(goal) = self.goals.get(index) {
            self.chosen = Some(goal.id.clone());
        }
    }
}
