//! The fence on macOS: Seatbelt, through `sandbox-exec`.

use super::{Kind, wrap};
use crate::domain::{
    environment::Environment,
    fence::{Reach, Zones, seatbelt_profile},
    refusal::Refusal,
};
use std::{io, process::Command, sync::LazyLock};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// What would enforce a fence. Seatbelt cannot be entered from inside another sandbox.
pub fn available(_: &Environment) -> Result<Kind, Refusal> {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let zones = Zones::from([("/var/empty".into(), Reach::Hidden)]);
        let tried = wrapper(&zones).arg("/usr/bin/true").env_clear().output();
        tried.is_ok_and(|output| output.status.success())
    });
    WORKS.then_some(Kind::Seatbelt).ok_or_else(|| {
        Refusal::new(
            "steps cannot be fenced here: sandbox-exec does not work",
            "Run leadhand outside any other sandbox, or choose full access.",
        )
    })
}

/// The fence around one started command. `sandbox-exec` becomes the command, so nothing is left of it.
#[derive(Default)]
pub struct Enclosure(());

impl Enclosure {
    /// Has `spawn` start `command` inside the zones, or not at all.
    pub fn start<T: Send>(
        _: Kind,
        _: &Environment,
        zones: &Zones,
        command: Command,
        spawn: impl FnOnce(Command) -> io::Result<T> + Send,
    ) -> io::Result<(T, Self)> {
        Ok((spawn(wrap(wrapper(zones), &command)?)?, Self(())))
    }

    pub fn inner_process(&self) -> Option<i32> {
        None
    }

    pub fn never_ran(&self, _: i32) -> bool {
        false
    }
}

fn wrapper(zones: &Zones) -> Command {
    let mut wrapper = Command::new(PROGRAM);
    wrapper.arg("-p").arg(seatbelt_profile(zones));
    wrapper
}
