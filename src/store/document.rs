//! The stored form of gates and events. It is spelt out here, apart from the core's types and the API's, so
//! that renaming a field there can lose no record.
//!
//! Within a format, a field may only be added, with a default. Format 2 is format 1 without its messages.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gate::{Destination, EventType, GateId, Input, Json, Status};
use crate::messages::Messages;

/// The core's types, which the stored forms are named after.
mod gate {
    pub use crate::gate::action::*;
    pub use crate::gate::*;
}

pub const FORMAT: i64 = 2;

pub fn encode<T: Stored>(value: &T) -> serde_json::Result<String> {
    serde_json::to_string::<T::Form>(&value.clone().convert())
}

pub fn decode<T: Stored>(document: &str) -> serde_json::Result<T> {
    serde_json::from_str(document).map(T::Form::convert)
}

/// `messages` is the gate's row in that table, if it has one.
pub fn decode_messages(format: i64, document: &str, messages: Option<&str>) -> serde_json::Result<Messages> {
    match (messages, format) {
        (Some(messages), _) => serde_json::from_str(messages),
        (None, 1) => messages_in_format_1(document),
        (None, _) => Ok(Messages::default()),
    }
}

fn messages_in_format_1(document: &str) -> serde_json::Result<Messages> {
    #[derive(Deserialize)]
    struct Format1 {
        delivery: Messages,
        escalations: Vec<Step>,
        state: Value,
    }
    #[derive(Deserialize)]
    struct Step {
        channel: Option<Destination>,
    }
    let Format1 { delivery, escalations, state } = serde_json::from_str(document)?;
    let unposted = state.pointer("/pending/window/unposted").map(Vec::deserialize).transpose()?;
    let escalations = escalations.into_iter().map(|step| step.channel).collect();
    Ok(Messages { escalations, unposted: unposted.unwrap_or_default(), ..delivery })
}

pub trait Stored: Clone + Convert<Self::Form> {
    type Form: Serialize + DeserializeOwned + Convert<Self>;
}

/// Like `Into`, but it reaches inside containers.
pub trait Convert<To> {
    fn convert(self) -> To;
}

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(self) -> Option<B> {
        self.map(A::convert)
    }
}

impl<A: Convert<B>, B> Convert<Box<B>> for Box<A> {
    fn convert(self) -> Box<B> {
        Box::new((*self).convert())
    }
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<IndexMap<String, B>> for IndexMap<String, A> {
    fn convert(self) -> IndexMap<String, B> {
        self.into_iter().map(|(key, value)| (key, value.convert())).collect()
    }
}

macro_rules! convert {
    ($From:ty => $To:ty, |$it:ident| $converted:expr) => {
        impl Convert<$To> for $From {
            fn convert(self) -> $To {
                let $it = self;
                $converted
            }
        }
    };
}

macro_rules! stored_as_they_are {
    ($($Type:ty),*) => { $(convert!($Type => $Type, |same| same);)* };
}

/// Declares stored forms, each with the conversions to and from the core's type of the same name.
macro_rules! forms {
    (struct $Name:ident { $($(#[$serde:meta])* $field:ident: $Type:ty),* $(,)? } $($more:tt)*) => {
        #[derive(Serialize, Deserialize)]
        pub struct $Name { $($(#[$serde])* $field: $Type),* }
        convert!($Name => gate::$Name, |it| gate::$Name { $($field: it.$field.convert()),* });
        convert!(gate::$Name => $Name, |it| $Name { $($field: it.$field.convert()),* });
        impl Stored for gate::$Name { type Form = $Name; }
        forms!($($more)*);
    };
    (enum $Name:ident {
        $($Variant:ident $(($one:ident: $One:ty))? $({ $($field:ident: $Type:ty),* })?),* $(,)?
    } $($more:tt)*) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum $Name { $($Variant $(($One))? $({ $($field: $Type),* })?),* }
        convert!($Name => gate::$Name, |it| match it { $($Name::$Variant $(($one))? $({ $($field),* })? =>
            gate::$Name::$Variant $(($one.convert()))? $({ $($field: $field.convert()),* })?),* });
        convert!(gate::$Name => $Name, |it| match it { $(gate::$Name::$Variant $(($one))? $({ $($field),* })? =>
            $Name::$Variant $(($one.convert()))? $({ $($field: $field.convert()),* })?),* });
        forms!($($more)*);
    };
    () => {};
}

mod call;

stored_as_they_are!(bool, i32, u32, usize, String, Arc<String>, Duration, Timestamp, Value, Json, Input);
stored_as_they_are!(GateId, EventType, Status);

forms! {
    struct Gate {
        id: GateId, version: u32, kind: String, title: String, subject: Option<String>,
        context: Option<String>, context_omitted: bool, #[serde(default)] context_cut: usize,
        requester: Actor, opened_with: Option<String>, on_behalf_of: Option<Actor>, acts_for: Option<Actor>,
        barred: Vec<Actor>, owner: Option<String>, performer: Performer,
        #[serde(rename = "proposed_input")] replaced_input: Option<Input>,
        private_inputs: Vec<String>, revision: Revision, salt: String,
        questions: Vec<Question>, attachments: Vec<Attachment>,
        requirements: Vec<Requirement>, votes: Vec<Vote>, reasons: Vec<Reason>,
        opened_at: Timestamp, expires_at: Timestamp, escalations: Vec<Escalation>, escalated: usize,
        start_within: Duration, finish_within: Duration, state: State,
        #[serde(default)] facts: Vec<Fact>, #[serde(default)] unchecked: Vec<String>,
        once_key: Option<String>, repeat: Option<Repeat>, check: Option<Box<Check>>,
        #[serde(default)] requester_details: Input, undo: Option<Box<Undo>>,
        #[serde(default)] named: Vec<Named>, emergency: Option<Box<Emergency>>, turn: Option<Turn>,
        tool: Option<Box<ToolDefinition>>, config: Option<String>, restored_at: Option<Timestamp>,
    }
    struct ToolDefinition { hash: String, input_schema: Json }
    struct Named { fact: String, people: Vec<Actor> }
    struct Emergency { by: Actor, reason: String, at: Timestamp, review: Option<Review> }
    struct Review { by: Actor, comment: Option<String>, at: Timestamp }
    enum Turn { Awaited { limit: usize, behind: Option<Ahead> }, Taken }
    struct Ahead { gate: GateId, is_unknown: bool }
    struct UndoPlan { after: Duration, call: call::Call }
    struct Undo {
        call: call::Call, key: Option<String>, due_at: Timestamp, ended_by: Option<Actor>, stage: UndoStage,
        next_at: Option<Timestamp>, attempts: u32, in_flight_until: Option<Timestamp>, was_reported: bool,
    }
    enum UndoStage {
        Scheduled,
        Failing { failures: u32, error: String },
        Done { at: Timestamp, by: Option<Actor> },
        Covered { by: GateId, until: Timestamp, ended_at: Option<Timestamp> },
        NotNeeded,
    }
    struct Fact { name: String, label: String, value: Json, trusted: bool, reach: Reach }
    enum Reach { Private, Unshared, Shared }
    struct Repeat { of: Option<GateId>, state: Status, reason: Option<String>, by_key: bool }
    struct Check { of: Checked, next_at: Timestamp, trouble: Option<String> }
    enum Checked {
        Facts,
        EarlierUndo,
        Outcome { until: Timestamp, fallback: Box<Outcome>, was_accepted: bool },
        Confirm { until: Timestamp },
    }
    struct Actor { r#type: ActorType, id: String, name: String }
    enum ActorType { Person, Agent, Rule, System }
    enum Performer { Server, Requester, Nobody }
    enum Via { Slack, Console, Cli, Api }
    struct Revision {
        number: u32, input: Input, #[serde(default = "indented")] layout: Layout, action: Option<Arc<String>>,
        masked_action: Option<Arc<String>>, digest: String, edited_by: Option<Actor>,
        requesters_action: Option<Arc<String>>, summary: Option<String>, requesters_summary: Option<String>,
        input_hash: Option<String>, undo: Option<Box<UndoPlan>>,
    }
    enum Layout { Indented, Compact }
    struct Question {
        id: String, label: String, #[serde(default)] options: Vec<Choice>, multi: bool, context: Option<String>,
    }
    struct Choice { value: String, label: Option<String>, description: Option<String>, recommended: bool }
    struct Attachment { name: String, bytes: usize, sha256: String }
    struct Requirement { approvers: Vec<String>, quorum: usize, rule: Option<String> }
    struct Vote {
        by: Actor, via: Via, at: Timestamp, comment: Option<String>, counts_towards: Vec<usize>,
        #[serde(default)] admitted_as: Vec<Admission>,
    }
    struct Admission { entry: String, r#type: EntryType, rule: Option<String>, step: Option<usize> }
    enum EntryType { Person, Group, UserGroup, Roster, Fact, ActsFor, Anyone }
    struct Reason { rule: String, text: String }
    struct Escalation { at: Timestamp, to: Vec<String>, #[serde(default)] notify: Vec<String>, every: Option<Duration> }
    struct OnCall { roster: String, people: Vec<String>, asked_at: Option<Timestamp> }

    enum State {
        Pending(waiting: Waiting),
        Answered { decision: Decision, answers: Option<IndexMap<String, Answer>> },
        Rejected { decision: Decision },
        Expired,
        Withdrawn { by: Actor, reason: Option<String>, at: Timestamp },
        Superseded { by: GateId, at: Timestamp },
        Approved { decision: Decision, start_by: Timestamp },
        Running { decision: Decision, claim: Claim },
        Done { decision: Decision, outcome: Outcome, claim: Option<Claim> },
    }
    struct Waiting {
        parked_by: Option<Actor>, owned_until: Option<Timestamp>, window: Option<Window>,
        refusal: Option<Reason>, asked: Option<Vec<String>>, #[serde(default)] on_call: Vec<OnCall>, remind_at: Option<Timestamp>,
    }
    struct Window { rule: String, length: Duration, ends_at: Option<Timestamp> }
    struct Decision {
        verdict: Verdict, by: Vec<Actor>, via: Option<Via>, at: Timestamp, comment: Option<String>,
        config: Option<String>,
    }
    enum Verdict { Approved, Answered, Rejected }
    struct Answer { value: Value, note: Option<String> }
    struct Claim { token_hash: Option<String>, finish_by: Timestamp, confirming: Option<Confirming> }
    struct Confirming { fingerprint: String, within: Duration, always: bool, is_on_trial: bool }
    struct Outcome {
        state: Ending, summary: String, status: Option<i32>, output: Option<String>, error: Option<String>,
        at: Timestamp, by: Option<Actor>, #[serde(default)] refused: bool,
        #[serde(default)] results: Input, #[serde(default)] read_back: bool,
        #[serde(default)] changed_facts: Vec<InputChange>, tool_result: Option<Json>,
    }
    enum Ending { Succeeded, Failed, NotRun, Unknown }

    struct Event {
        r#type: EventType, at: Timestamp, actor: Actor, via: Option<Via>, rule: Option<String>,
        code: Option<String>, note: Option<String>, digest: Option<String>,
        #[serde(default)] changes: Vec<InputChange>,
        #[serde(skip_serializing_if = "Option::is_none")] config: Option<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")] admitted_as: Vec<Admission>,
        #[serde(skip_serializing_if = "Option::is_none")] os_user: Option<String>,
    }
    struct InputChange { name: String, from: Option<Json>, to: Option<Json> }
}

/// The only layout that the first release had.
fn indented() -> Layout {
    Layout::Indented
}
