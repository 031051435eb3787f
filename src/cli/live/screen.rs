//! The terminal, for as long as the view has it.

use crate::cli::{Context, follow::Interrupts};
use anyhow::Result;
use crossterm::{
    event::{
        DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange, Event,
        EventStream,
    },
    execute,
};
use futures::StreamExt;
use ratatui::{DefaultTerminal, Frame, style::Color};
use std::{io, time::Duration};
use tokio::time::{Instant, sleep};

/// After this long without a key, nobody is taken to be looking.
const ATTENTION_SPAN: Duration = Duration::from_secs(3 * 60);

pub struct Screen {
    terminal: DefaultTerminal,
    events: EventStream,
    interrupts: Interrupts,
    is_interrupted: bool,
    has_colour: bool,
    has_focus: bool,
    last_input: Instant,
}

pub enum Input {
    Event(Event),
    /// The time asked for has passed, or the user's attention has.
    Tick,
    /// By a signal, or with the terminal.
    Ended,
}

impl Screen {
    pub fn open(context: &Context, interrupts: Interrupts) -> Result<Self> {
        let screen = Self {
            terminal: ratatui::try_init().inspect_err(|_| drop(ratatui::try_restore()))?,
            events: EventStream::new(),
            interrupts,
            is_interrupted: false,
            has_colour: context.environment.get("NO_COLOR").is_none_or(str::is_empty),
            // A terminal reports only changes of focus, and some report none.
            has_focus: true,
            last_input: Instant::now(),
        };
        execute!(io::stdout(), EnableBracketedPaste, EnableFocusChange)?;
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        self.terminal.draw(|frame| {
            draw(frame);
            // Left to itself, crossterm turns each colour into a reset, which takes bold and dim along.
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !self.has_colour) {
                cell.set_fg(Color::Reset);
            }
        })?;
        Ok(())
    }

    pub async fn next(&mut self, tick: Option<Duration>) -> Result<Input> {
        if self.is_interrupted {
            return Ok(Input::Ended);
        }
        let attention = ATTENTION_SPAN.checked_sub(self.last_input.elapsed());
        let wait = tick.into_iter().chain(attention).min();
        let event = tokio::select! {
            event = self.events.next() => event.transpose()?,
            () = self.interrupts.next() => None,
            () = sleep(wait.unwrap_or_default()), if wait.is_some() => return Ok(Input::Tick),
        };
        match event {
            None => self.is_interrupted = true,
            Some(Event::FocusLost) => self.has_focus = false,
            Some(Event::Resize(..)) => {}
            Some(_) => (self.has_focus, self.last_input) = (true, Instant::now()),
        }
        Ok(event.map_or(Input::Ended, Input::Event))
    }

    pub fn has_focus(&self) -> bool {
        self.has_focus
    }

    pub fn has_recent_input(&self) -> bool {
        self.last_input.elapsed() < ATTENTION_SPAN
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // These fail only when the terminal has gone.
        _ = execute!(io::stdout(), DisableFocusChange, DisableBracketedPaste);
        _ = self.terminal.show_cursor();
        _ = ratatui::try_restore();
    }
}
