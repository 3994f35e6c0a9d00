//! Where the simulation takes hold of the product: each wait for the database or the network, and the places
//! where it can plant a bug. Outside `cargo test` all of this compiles to nothing.

#[cfg(not(test))]
pub use std::convert::{identity as read, identity as thread, identity as write};

#[cfg(test)]
pub use self::simulated::*;

/// Whether the simulation on this thread has planted the bug of that name.
macro_rules! planted {
    ($bug:ident) => {{
        #[cfg(test)]
        let is_planted = $crate::seam::PLANTED.get() == Some($crate::seam::Bug::$bug);
        #[cfg(not(test))]
        let is_planted = false;
        is_planted
    }};
}
pub(crate) use planted;

pub async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
    #[cfg(test)]
    if is_simulated() {
        let request = request.build()?;
        return Ok(wait(|answer| Wait::Request(Box::new(request), answer)).await);
    }
    request.send().await
}

#[cfg(test)]
mod simulated {
    use std::cell::{Cell, RefCell};

    use tokio::sync::oneshot::{Sender, channel};

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Bug {
        NoVersionCheck,
        /// A claim that lost its swap is given a permit all the same.
        PermitForTheLoser,
        ResendAfterCrash,
        /// An approval counts although the action has been edited since it was shown.
        StaleApprovalCounts,
        /// A reader is told that a gate has run out, though that is not stored yet.
        UnstoredLapse,
        /// A node that finds its lease gone does not ask for a fresh edit.
        ForgottenLateEdit,
        /// `not_run_when` is believed of a `confirm` that has never recognised a success.
        UnprovenConfirm,
        /// A grant is sent while an earlier gate's undo of it is on its way.
        GrantDuringUndo,
        /// An undo is sent although a later gate has extended the grant.
        UndoIgnoresKin,
        ChangedFactIgnored,
        /// A gate whose action may have happened no longer holds its `once` key.
        DoubtFreesItsKey,
        /// An `unknown` outcome does not count against a `concurrency`.
        UnknownFreesItsPlace,
        /// Someone who is barred from a gate can break its glass.
        GlassIgnoresBar,
        /// A page is resolved while its trigger may still be on its way.
        EarlyResolve,
        /// The sealer takes an event that was written before the last seal for a fork.
        OlderRootsForgotten,
        RestoreKeepsApprovals,
    }

    /// A task that goes no further until the simulation lets it.
    pub enum Wait {
        ToWrite(Sender<()>),
        Request(Box<reqwest::Request>, Sender<reqwest::Response>),
    }

    thread_local! {
        pub static PLANTED: Cell<Option<Bug>> = const { Cell::new(None) };
        /// `None` on a thread that runs no simulation.
        pub static WAITS: RefCell<Option<Vec<Wait>>> = const { RefCell::new(None) };
    }

    pub(super) fn is_simulated() -> bool {
        WAITS.with_borrow(Option::is_some)
    }

    pub(super) async fn wait<T>(wait: impl FnOnce(Sender<T>) -> Wait) -> T {
        let (go_on, told) = channel();
        WAITS.with_borrow_mut(|waits| waits.get_or_insert_default().push(wait(go_on)));
        told.await.expect("a node's tasks should end before its waits do")
    }

    /// Blocks the simulation's one thread, so that the database's own threads decide no order.
    pub async fn read<T>(read: impl Future<Output = T>) -> T {
        if is_simulated() { futures_executor::block_on(tokio::task::unconstrained(read)) } else { read.await }
    }

    /// Passes the planted bug on to a thread that is about to start.
    pub fn thread(body: impl FnOnce() + Send) -> impl FnOnce() + Send {
        let bug = PLANTED.get();
        move || {
            PLANTED.set(bug);
            body();
        }
    }

    pub async fn write<T>(write: impl Future<Output = T>) -> T {
        if is_simulated() {
            wait(Wait::ToWrite).await;
        }
        read(write).await
    }
}
