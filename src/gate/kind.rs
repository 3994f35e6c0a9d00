//! An admin's definition of a sort of gate, with every default already applied.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::action::{CallTemplate, Effect, Scope, Template, ToolEffect};
use super::{
    Caller, Confirm, Detail, FactSpec, Hours, Inputs, Lookup, Once, Origin, Refusal, UndoSpec, Via, duration,
};

/// Who carries out an approved gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Performer {
    Server,
    Requester,
    /// The gate is a question.
    Nobody,
}

/// Where people are asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    /// An id, or `#name`.
    Channel(String),
    /// This person directly, by id.
    Person(String),
    /// Each approver directly, whoever they are by then.
    EachApprover,
}

#[derive(Clone, Debug)]
pub struct Kind {
    pub name: String,
    pub description: Option<String>,
    pub summary: Option<Template>,
    pub inputs: Inputs,
    pub lookups: Vec<Lookup>,
    pub once: Option<Once>,
    pub confirm: Option<Confirm>,
    pub performer: Performer,
    /// Present exactly when the server performs.
    pub effect: Option<Effect>,
    pub undo: Option<UndoSpec>,
    /// As the admin wrote them: people, groups, Slack ids, `anyone`, `acts_for`.
    pub approvers: Vec<String>,
    pub quorum: usize,
    /// The people who may open it, listed as `approvers` are. Default: anyone who has a token.
    pub requesters: Option<Vec<String>>,
    pub self_approval: bool,
    /// Who may approve alone in an emergency, listed as `approvers` are.
    pub break_glass: Vec<String>,
    /// The most of its actions that may be in flight at once.
    pub concurrency: Option<usize>,
    pub via: Vec<Via>,
    pub channel: Option<Destination>,
    /// From the file; an admin's run-time setting goes before it.
    pub ttl: Duration,
    pub max_ttl: Option<Duration>,
    pub hours: Option<Hours>,
    /// In order of `after`.
    pub escalate: Vec<EscalationStep>,
    pub start_within: Duration,
    pub finish_within: Duration,
    pub context_required: bool,
    pub on_behalf_of_required: bool,
    /// The agents that may be named to answer a question.
    pub owners: Vec<String>,
    pub owner_ttl: Duration,
}

#[derive(Clone, Debug)]
pub struct EscalationStep {
    pub after: Duration,
    /// Empty for a reminder.
    pub to: Vec<String>,
    /// Notifiers, by name.
    pub notify: Vec<String>,
    pub every: Option<Duration>,
    pub channel: Option<Destination>,
}

impl Kind {
    /// A question that nobody may answer yet, with the built-in defaults.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            description: None,
            summary: None,
            inputs: Inputs::Any,
            lookups: Vec::new(),
            once: None,
            confirm: None,
            performer: Performer::Nobody,
            effect: None,
            undo: None,
            approvers: Vec::new(),
            quorum: 1,
            requesters: None,
            self_approval: false,
            break_glass: Vec::new(),
            concurrency: None,
            via: Via::ALL.to_vec(),
            channel: None,
            ttl: Duration::from_mins(30),
            max_ttl: None,
            hours: None,
            escalate: Vec::new(),
            start_within: Duration::from_mins(10),
            finish_within: Duration::from_hours(1),
            context_required: true,
            on_behalf_of_required: false,
            owners: Vec::new(),
            owner_ttl: Duration::from_mins(10),
        }
    }

    pub fn facts(&self) -> impl Iterator<Item = &FactSpec> {
        self.lookups.iter().flat_map(|lookup| &lookup.facts)
    }

    pub fn fact(&self, name: &str) -> Option<&FactSpec> {
        self.facts().find(|spec| spec.name == name)
    }

    /// What its templates may use once the lookups have run.
    pub fn scope(&self) -> Scope<'_> {
        Scope { facts: Some(self.facts().collect()), ..Scope::of(&self.inputs) }
    }

    /// The names of the secrets that its calls use.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.effect.iter().flat_map(Effect::secrets).chain(self.other_calls().flat_map(CallTemplate::secrets))
    }

    /// What its templates use of the requester, without which no gate of it can open.
    pub fn details_needed(&self) -> impl Iterator<Item = Detail> {
        let sentences = self.summary.iter().chain(self.once.iter().map(|once| &once.key));
        let names = (self.effect.iter().flat_map(Effect::names))
            .chain(self.other_calls().flat_map(CallTemplate::names))
            .chain(sentences.flat_map(Template::names));
        names.filter(|name| name.origin == Origin::Requester).filter_map(|name| name.name.parse().ok())
    }

    fn other_calls(&self) -> impl Iterator<Item = &CallTemplate> {
        let (confirm, undo) = (self.confirm.iter(), self.undo.iter());
        let lookups = self.lookups.iter().map(|lookup| &lookup.call);
        lookups.chain(confirm.map(|confirm| &confirm.call)).chain(undo.map(|undo| &undo.call))
    }

    pub fn tool_effect(&self) -> Option<&ToolEffect> {
        let Some(Effect::Tool(effect)) = &self.effect else { return None };
        Some(effect)
    }

    pub fn is_offered_to_people(&self) -> bool {
        self.requesters.as_ref().is_some_and(|list| !list.is_empty())
    }

    /// What a form for it is headed with.
    pub fn caption(&self) -> &str {
        self.description.as_deref().map(str::trim).filter(|text| !text.is_empty()).unwrap_or(&self.name)
    }

    /// When `length` has passed on this kind's clock, which may count only working time.
    pub(super) fn after(&self, start: Timestamp, length: Duration) -> Option<Timestamp> {
        match &self.hours {
            Some(hours) if !length.is_zero() => hours.after(start, length),
            _ => Some(duration::after(start, length)),
        }
    }

    /// Passes if gates could be opened and decided with this as the kind's TTL.
    pub fn check_ttl(&self, ttl: Duration, now: Timestamp) -> Result<(), &'static str> {
        if ttl < Duration::from_secs(1) {
            return Err("is under a second, so nobody could decide in time; ms means milliseconds");
        }
        self.deadline(now, ttl).map(drop)
    }

    pub(super) fn deadline(&self, now: Timestamp, ttl: Duration) -> Result<Timestamp, &'static str> {
        self.after(now, ttl).ok_or("is over ten years in this kind's working hours")
    }

    /// Passes if the caller has come by a way that may decide its gates.
    pub(super) fn check_surface(&self, caller: &Caller) -> Result<(), Refusal> {
        if !self.via.contains(&caller.via) {
            return Err(Refusal::WrongSurface { used: caller.via, allowed: self.via.clone() });
        }
        // Or any token could trade itself for a console session, and go round `via`.
        if caller.token.is_some() && !self.via.iter().any(|via| matches!(via, Via::Cli | Via::Api)) {
            return Err(Refusal::SignedInWithToken);
        }
        Ok(())
    }

    /// The entries of all its own lists of those who decide.
    pub fn deciders(&self) -> impl Iterator<Item = &String> {
        let unless = self.once.iter().flat_map(|once| &once.unless);
        let steps = self.escalate.iter().flat_map(|step| &step.to);
        self.approvers.iter().chain(steps).chain(&self.break_glass).chain(unless)
    }
}
