//! Who is connected to the daemon, and whether it is leaving.
//!
//! One value holds both, so that a client whom the daemon has greeted is never left for idleness.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{UnixListener, UnixStream, unix::SocketAddr},
    sync::watch,
};

/// Starting again takes milliseconds, so there is little reason to stay.
const IDLE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leaving {
    Idle,
    Signalled,
    Replaced,
    Down,
}

#[derive(Clone, Default)]
pub struct Presence(watch::Sender<State>);

#[derive(Default)]
struct State {
    connections: usize,
    leaving: Option<Leaving>,
}

impl Presence {
    /// The first reason stands.
    pub fn leave(&self, mut why: Leaving) -> Leaving {
        self.0.send_modify(|state| why = *state.leaving.get_or_insert(why));
        why
    }

    pub fn is_leaving(&self) -> bool {
        self.0.borrow().leaving.is_some()
    }

    pub async fn leaving(&self) -> Leaving {
        let mut state = self.0.subscribe();
        let state = state.wait_for(|state| state.leaving.is_some()).await;
        state.ok().and_then(|state| state.leaving).expect("the sender is here")
    }

    pub async fn alone(&self) {
        _ = self.0.subscribe().wait_for(|state| state.connections == 0).await;
    }

    pub async fn leave_when_idle(&self, mut busy: watch::Receiver<bool>) -> Leaving {
        let mut state = self.0.subscribe();
        loop {
            let alone = state.borrow_and_update().connections == 0;
            let idle = !*busy.borrow_and_update() && alone;
            tokio::select! {
                biased;
                Ok(()) = busy.changed() => {}
                _ = state.changed() => {}
                () = tokio::time::sleep(IDLE), if idle => if self.leave_if_alone() {
                    return Leaving::Idle;
                },
            }
        }
    }

    fn leave_if_alone(&self) -> bool {
        self.0.send_if_modified(|state| {
            let leaves = state.connections == 0 && state.leaving.is_none();
            if leaves {
                state.leaving = Some(Leaving::Idle);
            }
            leaves
        })
    }

    fn visit(&self) -> Visit {
        self.0.send_modify(|state| state.connections += 1);
        Visit(self.clone())
    }
}

struct Visit(Presence);

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.0.send_modify(|state| state.connections -= 1);
    }
}

/// A listener whose connections count as present for as long as they are open.
pub struct Counted(UnixListener, Presence);

impl Counted {
    pub fn new(listener: UnixListener, presence: &Presence) -> Self {
        Self(listener, presence.clone())
    }
}

impl axum::serve::Listener for Counted {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (stream, address) = axum::serve::Listener::accept(&mut self.0).await;
        (Connection { stream, _visit: self.1.visit() }, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

pub struct Connection {
    pub stream: UnixStream,
    _visit: Visit,
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        into: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, into)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::time::timeout;

    #[tokio::test(start_paused = true)]
    async fn it_leaves_only_after_a_while_with_no_work_and_no_client() {
        let presence = Presence::default();
        let (work, busy) = watch::channel(true);
        let mut idle = std::pin::pin!(presence.leave_when_idle(busy));
        assert!(timeout(IDLE * 9, &mut idle).await.is_err(), "left while there was work");

        let visit = presence.visit();
        work.send_replace(false);
        assert!(timeout(IDLE * 9, &mut idle).await.is_err(), "left a client");

        drop(visit);
        assert!(timeout(IDLE / 2, &mut idle).await.is_err(), "left at once");
        assert_eq!(timeout(IDLE, idle).await, Ok(Leaving::Idle));
        assert!(presence.is_leaving());
    }
}
