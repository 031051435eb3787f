//! The live view, on a pseudo-terminal.

use crate::{
    Options,
    rig::{self, LEADHAND, Rig, WAITING_WORKER, median, time},
};
use pty_process::blocking::{Command, Pty};
use serde_json::Value;
use std::{io::Read, num::NonZeroU16, process::Child};

const ROWS: NonZeroU16 = NonZeroU16::new(40).unwrap();
const COLUMNS: NonZeroU16 = NonZeroU16::new(160).unwrap();

pub fn latency(_: &Options) -> String {
    let rig = Rig::new(4);
    let worker = format!("yes 'a line of the log' | head -c 100000000; {WAITING_WORKER}");
    rig.agent("", &worker).plan(rig::chain(500)).detach();

    let open = median((0..9).map(|_| time(|| View::open(&rig))));
    let mut view = View::open(&rig);
    let status: Value = rig.leadhand(&["status", "--json"]).parse().unwrap();
    let goal = status["id"].as_str().unwrap();
    let steps: [(&[&str], _); 2] =
        [(&["pause"], "^P resume"), (&["resume", "--detach", goal], "^P pause")];
    let event = median(steps.iter().cycle().take(21).map(|(command, shown)| {
        time(|| {
            rig.leadhand(command);
            view.until(shown);
        })
    }));
    format!("opens in {open:.0} ms; from a command's start to the screen, {event:.0} ms")
}

struct View {
    pty: Pty,
    child: Child,
    parser: vt100::Parser,
}

impl View {
    /// Returns once the plan is drawn.
    fn open(rig: &Rig) -> Self {
        let (pty, far_end) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(ROWS.get(), COLUMNS.get())).unwrap();
        let plain = rig.command(LEADHAND);
        let variables = plain.get_envs().map(|(name, value)| (name, value.unwrap()));
        let command = Command::new(LEADHAND).arg("watch").current_dir(&rig.repo).env_clear();
        let child = command.env("TERM", "xterm-256color").envs(variables).spawn(far_end).unwrap();
        let mut view = Self { pty, child, parser: vt100::Parser::new(ROWS, COLUMNS, 0) };
        view.until("└ working");
        view
    }

    fn until(&mut self, words: &str) {
        let mut bytes = [0; 4096];
        while !self.parser.screen().contents().contains(words) {
            let length = self.pty.read(&mut bytes).unwrap();
            assert!(length > 0, "the view ended before it showed {words}");
            self.parser.process(&bytes[..length]);
        }
    }
}

impl Drop for View {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
