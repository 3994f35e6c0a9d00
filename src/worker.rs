//! The loops that act: the outbox, the performer, the sweeper and the watcher.
//!
//! The first two wake on a signal from a commit. The sweeper wakes every second and nudges them
//! too, which covers a lost signal and starts the jobs that were waiting for a time.

mod outbox;
mod pager;
mod performer;
mod sweeper;
mod watcher;
mod webhook;

pub use self::outbox::Outbox;
pub use self::performer::Performer;
pub use self::sweeper::Sweeper;
pub use self::watcher::Watcher;
