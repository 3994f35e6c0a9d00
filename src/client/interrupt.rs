//! Signals, caught so that a requester can withdraw its gate before it goes.

use std::future::poll_fn;
use std::io::{self, IsTerminal};
use std::task::Poll;

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind};

pub struct Interrupts {
    caught: Vec<(Signal, unix::Signal)>,
}

impl Interrupts {
    /// SIGINT, SIGTERM, and the SIGHUP of a terminal that closes. Under `nohup` standard error is
    /// no terminal, so SIGHUP stays ignored.
    pub fn catch() -> io::Result<Self> {
        let hang_up = io::stderr().is_terminal().then_some(Signal::HUP);
        Self::of([Signal::INT, Signal::TERM].into_iter().chain(hang_up))
    }

    /// From now on none of these ends the process. One that comes early is kept for [`Self::next`].
    pub fn of(signals: impl IntoIterator<Item = Signal>) -> io::Result<Self> {
        let listen = |which: Signal| Ok((which, unix::signal(SignalKind::from_raw(which.as_raw()))?));
        Ok(Self { caught: signals.into_iter().map(listen).collect::<io::Result<_>>()? })
    }

    pub fn includes(&self, signal: Signal) -> bool {
        self.caught.iter().any(|(which, _)| *which == signal)
    }

    pub async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            let mut caught = self.caught.iter_mut();
            let arrived =
                caught.find_map(|(which, from)| from.poll_recv(context).is_ready().then_some(*which));
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}
