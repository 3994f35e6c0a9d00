//! The pure core: what a gate is, and every way in which it can change.
//!
//! Nothing here reads a clock, a database or a socket. [`draft`] checks a request and builds its
//! action; [`step`] takes a gate and a [`Command`] and returns the next gate with its events and
//! whom to tell, or a [`Refusal`]. Ids, time and memberships are passed in, so the whole life cycle
//! can be simulated.

pub mod absence;
mod access;
pub mod action;
mod actor;
mod admission;
mod alert;
mod attendance;
mod attestation;
mod audience;
mod check;
mod cohort;
mod context;
mod digest;
mod draft;
pub mod duration;
mod edit;
mod emergency;
mod event;
mod fact;
mod hours;
mod input;
mod json;
mod kind;
mod layout;
mod lookup;
mod model;
mod notifier;
pub mod number;
mod question;
mod reach;
mod refusal;
pub mod repeat;
mod requester;
mod revision;
mod ruling;
pub mod spelling;
mod state;
mod step;
pub mod tool;
mod turn;
mod undo;
mod visible;
pub mod words;

pub use access::{Access, Control, Membership, Standing, Viewer};
pub use actor::{Actor, ActorType, Caller, Via};
pub use admission::{Admission, EntryType};
pub use alert::{Alert, Cause};
pub use attendance::{Attendance, Named, OnCall};
pub use audience::{Audience, Reach};
pub use check::{Check, Checked, Look, Proof, Recheck, Seen};
pub use context::ends;
pub use digest::{sha256_hex, short_digest};
pub use draft::{AttachedText, MOST_TITLE_CHARACTERS, Request, draft};
pub use edit::{Emptied, InputChange};
pub use emergency::{Emergency, Review};
pub use event::{Event, EventType, Notice};
pub use fact::{Fact, FactSpec, Found, LookupError};
pub use hours::Hours;
pub use input::{Bound, Input, InputError, InputSpec, InputType, Inputs, Origin};
pub use json::{Json, Members, Object, first_items};
pub use kind::{Destination, EscalationStep, Kind, Performer};
pub use layout::Layout;
pub use lookup::{Confirm, Lookup};
pub use model::{Attachment, Escalation, Gate, GateId, Reason, Requirement, Vote};
pub use notifier::{Brief, Notifier};
pub use question::{Answer, Answers, Choice, GivenAnswer, MOST_QUESTIONS, Presentation, Question};
pub use refusal::Refusal;
pub use repeat::{Once, Repeat};
pub use requester::Detail;
pub use revision::Revision;
pub use ruling::{Census, Course, Limit, PAUSE_AFTER_REJECTION, Rate, Rulebook, Ruling};
pub use state::{Claim, Confirming, Decision, Ending, Outcome, State, Status, Verdict, Waiting, Window};
pub use step::{Ballot, Change, Claimant, Command, NoticeCause, Shown, Tell, step};
pub use tool::ToolDefinition;
pub use turn::{Ahead, Turn};
pub use undo::{Errand, Holder, Kin, Lasts, Undo, UndoNews, UndoPlan, UndoSpec, UndoStage, UndoState};
pub use visible::{readable, visible};
