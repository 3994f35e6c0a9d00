//! The queue between an approval and its claim. The commit gives a turn only to the first in it, and only while
//! the kind has room.

use std::time::Duration;

use super::Change;
use crate::gate::{Ahead, Event, EventType, Rulebook, State, Turn, duration};

/// An approval in a gate's last moment still gets its turn, if nothing is ahead of it.
const LEAST_WAIT: Duration = Duration::from_secs(5);

impl Change {
    /// Time in the queue counts against the TTL.
    pub(super) fn join_queue(&mut self, book: &dyn Rulebook) {
        let limit = book.kind(&self.gate.kind).and_then(|kind| kind.concurrency);
        if let (Some(limit), State::Approved { start_by, .. }) = (limit, &mut self.gate.state)
            && self.before.state.waiting().is_some()
        {
            *start_by = self.gate.expires_at.max(duration::after(self.now, LEAST_WAIT));
            self.gate.turn = Some(Turn::Awaited { limit, behind: None });
        }
    }

    pub(super) fn wait_behind(&mut self, ahead: &Ahead, limit: usize) {
        let turn = Some(Turn::Awaited { limit, behind: Some(ahead.clone()) });
        if self.gate.is_queued() && self.gate.turn != turn {
            self.gate.turn = turn;
            self.events.push(Event::by_system(EventType::Queued, self.now).noting(self.gate.awaits()));
        }
    }

    pub(super) fn take_turn(&mut self, limit: usize) {
        if let (true, State::Approved { start_by, .. }) = (self.gate.is_queued(), &mut self.gate.state) {
            *start_by = duration::after(self.now, self.gate.start_within);
            self.gate.turn = Some(Turn::Taken);
            self.needs_room_within = Some(limit);
            self.events.push(Event::by_system(EventType::TurnCame, self.now));
        }
    }
}
