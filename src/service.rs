//! The use cases, in groups. They are the only way to the store.
//!
//! Every surface comes through here with a [`Caller`](crate::gate::Caller) that a credential made,
//! and this is the one place that checks what that caller may see and do.

mod access;
mod alerting;
mod answers;
mod asking;
mod audit;
mod checks;
mod claims;
mod configurations;
mod context;
mod counters;
mod credentials;
mod database;
mod decide;
mod deliveries;
mod digests;
mod error;
mod grants;
mod inheriting;
mod kinds;
mod list;
mod missing;
mod node;
mod offboarding;
mod open;
mod oversight;
mod pages;
mod people;
mod queue;
mod read;
mod record;
mod requests;
mod restore;
mod sealing;
mod sessions;
mod staffing;
mod subscriptions;
mod tools;
mod trial;
mod turns;
mod upkeep;
mod verify;
mod veto;
mod wanted;

use std::ops::Deref;

pub use self::answers::Lookups;
pub use self::asking::{Asking, Party};
pub use self::configurations::ConfigChange;
use self::context::Context;
pub use self::credentials::PERSON_TOKEN_LIFE;
pub use self::database::Inspection;
pub use self::error::{Error, Result, Unchecked};
pub use self::kinds::ttl_in_force;
pub use self::list::Page;
pub use self::missing::{Missing, Prospect};
pub use self::oversight::{KindHistory, Oversight, Tally, start_of_period};
pub use self::queue::{Line, Queue, Survey};
pub use self::requests::Form;
pub use self::sealing::{new_key, parse_key};
pub use self::staffing::Staff;
pub use self::tools::Called;
pub use self::trial::Trial;
pub use self::verify::{Verification, Witnesses};
use crate::opaque::Opaque;
pub use crate::store::{
    Backlog, Bulletin, Carrier, Clock, DECISION_BANDS, Lease, Presence, Purpose, Recipient, Setback, Task,
    Token, back_up, is_being_served, is_postgres_url, mark_as_left_behind, move_to_postgres,
};

/// Each group is a type of its own, so that a worker can be given only the one that it needs.
macro_rules! use_cases {
    ($($(#[$doc:meta])* $group:ident: $Group:ident,)*) => {
        /// Clones share everything.
        #[derive(Clone)]
        pub struct Service {
            $(pub $group: $Group,)*
            context: Opaque<Context>,
        }

        impl Service {
            fn new(context: Opaque<Context>) -> Self {
                Self { $($group: $Group { context: context.clone() },)* context }
            }
        }

        $($(#[$doc])* #[derive(Clone)] pub struct $Group { context: Opaque<Context> })*
        use_cases!(Service $($Group)*);
    };
    ($($Type:ident)*) => {$(
        impl Deref for $Type {
            type Target = Context;

            fn deref(&self) -> &Context {
                &self.context
            }
        }
    )*};
}

use_cases! {
    /// Opening a gate.
    openings: Openings,
    /// What people do to a pending gate.
    decisions: Decisions,
    /// Performing an approved one, and saying what came of it.
    claims: Claims,
    /// Taking back what was granted for a while.
    grants: Grants,
    /// Reading, listing, waiting and exporting.
    reading: Reading,
    /// The kinds as callers see them, and their TTLs.
    kinds: Kinds,
    /// Tokens and console sessions.
    credentials: Credentials,
    /// Streams and webhooks.
    subscriptions: Subscriptions,
    /// The outbox's jobs, and the news of them.
    deliveries: Deliveries,
    /// What notifiers have been sent.
    pages: Pages,
    /// Who is on call, and who is away.
    staffing: Staffing,
    /// What needs an operator.
    alerting: Alerting,
    /// What signoff does by itself as time passes or the configuration changes.
    upkeep: Upkeep,
    /// Keeping the record's log.
    sealing: Sealing,
    /// This process's health, and its peers.
    node: Node,
}

impl Reading {
    fn sealing(&self) -> Sealing {
        Sealing { context: self.context.clone() }
    }
}

/// 256 bits from the operating system.
fn random_bytes() -> Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(Error::Random)?;
    Ok(bytes)
}

fn random_hex() -> Result<String> {
    random_bytes().map(hex::encode)
}

#[cfg(test)]
mod tests;
