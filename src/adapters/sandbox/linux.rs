//! The fence on Linux: bubblewrap where it works, else Landlock.

use super::{
    Kind,
    bubblewrap::{self, Report},
    landlock,
};
use crate::domain::{environment::Environment, fence::Zones, refusal::Refusal};
use std::{io, process::Command};

/// What would enforce a fence for a goal with this environment.
pub fn available(env: &Environment) -> Result<Kind, Refusal> {
    if bubblewrap::find(env).is_ok_and(|program| bubblewrap::works(&program)) {
        Ok(Kind::Bubblewrap)
    } else if landlock::works() {
        Ok(Kind::Landlock)
    } else {
        Err(Refusal::new(
            "steps cannot be fenced here: bubblewrap is missing or blocked, and so is Landlock",
            "Install bubblewrap, use Linux 6.2 or newer with Landlock on, or choose full access.",
        ))
    }
}

/// The fence around one started command.
#[derive(Default)]
pub struct Enclosure(Option<Report>);

impl Enclosure {
    /// Has `spawn` start `command` inside the zones, or not at all.
    ///
    /// `env` is the goal's own, whose PATH has no folder that a step can write to.
    pub fn start<T: Send>(
        kind: Kind,
        env: &Environment,
        zones: &Zones,
        command: Command,
        spawn: impl FnOnce(Command) -> io::Result<T> + Send,
    ) -> io::Result<(T, Self)> {
        if kind == Kind::Landlock {
            return Ok((landlock::within(zones, || spawn(command))?, Self(None)));
        }
        let (wrapped, report) = bubblewrap::wrap(&bubblewrap::find(env)?, zones, &command)?;
        Ok((spawn(wrapped)?, Self(Some(report))))
    }

    /// The command's own process, where what was started is a wrapper that stays as its parent.
    pub fn inner_process(&self) -> Option<i32> {
        self.0.as_ref()?.number("child-pid")
    }

    /// Given its exit status, whether the wrapper gave up before it ran the command.
    pub fn never_ran(&self, exit: i32) -> bool {
        exit == 1 && self.0.as_ref().is_some_and(|report| report.number("exit-code").is_none())
    }
}
