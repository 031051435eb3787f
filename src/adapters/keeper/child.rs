//! The process that a keeper starts, and the pipes to it. Nothing here blocks but `wait`.

use super::signals::Signals;
use crate::adapters::sandbox::Enclosure;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, ioctl_fionbio},
    process::{Pid, Signal, WaitOptions, kill_process, wait},
};
use std::{
    collections::VecDeque,
    io::{self, PipeReader, PipeWriter, Read, Write},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::Duration,
};

pub struct Child {
    id: Pid,
    /// Its exit status, or 128 plus the signal that ended it.
    pub exit: Option<i32>,
    input: Option<PipeWriter>,
    unsent: VecDeque<u8>,
    close_when_sent: bool,
    /// An app's standard output.
    pub events: Output,
    /// An app's standard error, or both streams of a command in the order of writing.
    pub text: Output,
    pub enclosure: Enclosure,
}

pub struct Output(Option<PipeReader>);

impl Child {
    pub fn app(mut command: Command) -> io::Result<Self> {
        let ((its_input, input), (events, its_events)) = (io::pipe()?, Output::pipe()?);
        let (text, its_text) = Output::pipe()?;
        ioctl_fionbio(&input, true)?;
        command.stdin(its_input).stdout(its_events).stderr(its_text);
        Self::spawn(command, Some(input), events, text)
    }

    pub fn command(mut command: Command) -> io::Result<Self> {
        let (text, its_text) = Output::pipe()?;
        command.stdin(Stdio::null()).stdout(its_text.try_clone()?).stderr(its_text);
        Self::spawn(command, None, Output(None), text)
    }

    fn spawn(
        mut command: Command,
        input: Option<PipeWriter>,
        events: Output,
        text: Output,
    ) -> io::Result<Self> {
        // In a group of its own, a script's `kill 0` misses the keeper.
        let id = Pid::from_child(&command.process_group(0).spawn()?);
        let (unsent, enclosure) = Default::default();
        Ok(Self { id, exit: None, input, unsent, close_when_sent: false, events, text, enclosure })
    }

    pub fn send(&mut self, text: &str) {
        self.unsent.extend(text.as_bytes());
    }

    pub fn close_input(&mut self) {
        self.close_when_sent = true;
    }

    pub fn interrupt(&self) {
        if self.exit.is_none() {
            let inner = self.enclosure.inner_process().and_then(Pid::from_raw);
            let _ = kill_process(inner.unwrap_or(self.id), Signal::INT);
        }
    }

    pub fn has_open_output(&self) -> bool {
        self.events.0.is_some() || self.text.0.is_some()
    }

    /// Sends what it can, then sleeps until a pipe is ready, a signal comes or the time is up.
    pub fn wait(&mut self, signals: &Signals, longest: Duration) -> io::Result<()> {
        self.write_input();
        let outputs = [&self.events.0, &self.text.0].into_iter().flatten();
        let input = self.input.iter().filter(|_| !self.unsent.is_empty());
        let mut watched: Vec<_> = outputs
            .map(|pipe| PollFd::new(pipe, PollFlags::IN))
            .chain(input.map(|pipe| PollFd::new(pipe, PollFlags::OUT)))
            .chain([PollFd::new(signals, PollFlags::IN)])
            .collect();
        // macOS counts the wait in 32 bits of milliseconds.
        let longest = Timespec::try_from(longest.min(Duration::from_secs(24 * 60 * 60))).ok();
        match poll(&mut watched, longest.as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Collects every child that has ended, adopted orphans too. True if the keeper has any left.
    pub fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((id, status))) if id == self.id && self.exit.is_none() => {
                    let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                    self.exit = status.exit_status().or(by_signal);
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    fn write_input(&mut self) {
        while let Some(input) = self.input.as_mut().filter(|_| !self.unsent.is_empty()) {
            match input.write(self.unsent.as_slices().0) {
                Ok(sent) => drop(self.unsent.drain(..sent)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                // A program need not read its prompt.
                Err(_) => self.input = None,
            }
        }
        self.unsent = VecDeque::new();
        if self.close_when_sent {
            self.input = None;
        }
    }
}

impl Output {
    fn pipe() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        ioctl_fionbio(&reader, true)?;
        Ok((Self(Some(reader)), writer))
    }

    /// What has arrived, if anything. The end comes once, as no bytes.
    pub fn read<'b>(&mut self, buffer: &'b mut [u8]) -> Option<&'b [u8]> {
        let length = match self.0.as_mut()?.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return None,
            read => read.unwrap_or(0),
        };
        if length == 0 {
            self.0 = None;
        }
        Some(&buffer[..length])
    }
}
