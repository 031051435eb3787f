//! The signals that a keeper acts on, as something to poll.

use crate::{adapters::system::Process, domain::step::StepEnd};
use rustix::process::Signal;
use signal_hook::{
    consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM},
    iterator::{backend::SignalDelivery, exfiltrator::SignalOnly},
};
use std::{
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
};

/// Not SIGTERM, which also comes when the machine shuts down, and then nobody chose to stop.
const CANCEL: Signal = Signal::USR1;

pub fn cancel(keeper: &Process) {
    keeper.signal(CANCEL);
    keeper.signal(Signal::CONT);
}

pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        let caught = [SIGCHLD, CANCEL.as_raw(), SIGTERM, SIGINT, SIGHUP];
        SignalDelivery::with_pipe(read, write, SignalOnly, caught).map(Self)
    }

    /// How the step is to end, if a signal since the last call says so.
    pub fn demand(&mut self) -> Option<StepEnd> {
        let ends = self.0.pending().filter(|signal| *signal != SIGCHLD);
        ends.map(
            |signal| if signal == CANCEL.as_raw() { StepEnd::Cancelled } else { StepEnd::Lost },
        )
        .last()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
