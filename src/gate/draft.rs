//! From a request to a gate that is ready to open: everything checked, the action built in full.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Actor, Attachment, Caller, Escalation, FactSpec, Found, Gate, GateId, Input, Kind, Object, Performer,
    Question, Refusal, Requirement, Revision, State, ToolDefinition, Waiting, context, duration, question,
    repeat, sha256_hex,
};

pub const MOST_TITLE_CHARACTERS: usize = 300;
const MOST_SUBJECT_BYTES: usize = 500;
const MOST_ATTACHMENTS: usize = 20;
const MOST_ATTACHED_BYTES: usize = 5 * 1024 * 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AttachedText {
    pub name: String,
    pub text: String,
}

impl AttachedText {
    pub fn allows_in_name(character: char) -> bool {
        character.is_alphanumeric() || " ._-+()".contains(character)
    }
}

/// A request to open a gate, with its people already resolved.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub id: GateId,
    pub salt: String,
    pub caller: &'a Caller,
    pub title: String,
    pub context: Option<String>,
    pub subject: Option<String>,
    pub input: Input,
    pub questions: Vec<Question>,
    pub attachments: &'a [AttachedText],
    pub on_behalf_of: Option<Actor>,
    pub acts_for: Option<Actor>,
    pub requester_details: Object,
    pub barred: Vec<Actor>,
    pub owner: Option<String>,
    /// What the requester asks for.
    pub ttl: Option<Duration>,
    /// The kind's TTL now in force, which an admin may have changed.
    pub standard_ttl: Duration,
}

impl<'a> Request<'a> {
    /// With nothing but who asks, and the kind's own TTL.
    pub fn blank(id: GateId, caller: &'a Caller, kind: &Kind) -> Self {
        Self {
            id,
            salt: String::new(),
            caller,
            title: String::new(),
            context: None,
            subject: None,
            input: Input::new(),
            questions: Vec::new(),
            attachments: &[],
            on_behalf_of: None,
            acts_for: None,
            requester_details: Object::new(),
            barred: Vec::new(),
            owner: None,
            ttl: None,
            standard_ttl: kind.ttl,
        }
    }
}

/// A request that has passed every check that needs no facts, so that its lookups may run.
pub struct Draft<'a> {
    gate: Gate,
    kind: &'a Kind,
}

impl Draft<'_> {
    /// It has its input, but no action yet.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// For a kind whose effect is an MCP server, with that server's definition of the tool.
    pub fn calling(mut self, tool: Option<ToolDefinition>) -> Self {
        self.gate.tool = tool.map(Box::new);
        self
    }

    /// The gate at version 0. [`Command::Open`](super::Command) opens it.
    pub fn complete(self, Found { facts, errors }: Found) -> Result<Gate, Refusal> {
        let Self { mut gate, kind } = self;
        let is_needed =
            |name: &str| kind.lookups.iter().any(|lookup| lookup.name == name && !lookup.optional);
        // One that would fail again comes first, so that nobody tries again in vain.
        let needed = errors.into_iter().filter(|error| is_needed(&error.lookup));
        if let Some(error) = needed.min_by_key(|error| error.may_pass) {
            return Err(Refusal::Lookup(error));
        }
        let is_missing = |spec: &&FactSpec| facts.iter().all(|fact| fact.name != spec.name);
        gate.unchecked = kind.facts().filter(is_missing).map(|spec| spec.label.clone()).collect();
        gate.facts = facts;
        let key = kind.once.as_ref().map(|once| once.key.values(&gate.values(kind, None)));
        gate.once_key = key.map(|key| repeat::key_hash(&kind.name, &key));
        let input = std::mem::take(&mut gate.revision.input);
        gate.revision = gate.build(kind, input)?;
        Ok(gate)
    }
}

pub fn draft<'a>(mut request: Request, kind: &'a Kind, now: Timestamp) -> Result<Draft<'a>, Refusal> {
    if request.title.trim().is_empty() {
        request.title.clear();
    }
    request.context = request.context.filter(|context| !context.trim().is_empty());
    request.subject = request.subject.filter(|subject| !subject.is_empty());
    check_wording(&request, kind)?;
    check_parties(&request, kind)?;
    check_details(&request, kind)?;
    let context_cut = context::fit(&mut request.context, &mut request.questions);
    question::check_questions(&request.questions)?;
    let attachments = describe(request.attachments)?;
    let expires_at = deadline(&request, kind, now)?;
    let input = kind.inputs.check(request.input).map_err(|error| match error.field.is_empty() {
        true => Refusal::TooLarge(error.to_string()),
        false => error.into(),
    })?;

    let latest = kind.max_ttl.and_then(|most| kind.after(now, most)).unwrap_or(now).max(expires_at);
    let escalations = kind.escalate.iter().filter_map(|step| {
        let at = kind.after(now, step.after).filter(|at| *at < latest)?;
        Some(Escalation { at, to: step.to.clone(), notify: step.notify.clone(), every: step.every })
    });
    let gate = Gate {
        id: request.id,
        version: 0,
        kind: kind.name.clone(),
        title: request.title,
        context: request.context,
        context_omitted: context_cut > 0,
        context_cut,
        subject: request.subject,
        requester: request.caller.actor.clone(),
        opened_with: request.caller.token.clone(),
        on_behalf_of: request.on_behalf_of.or_else(|| request.acts_for.clone()),
        acts_for: request.acts_for,
        requester_details: request.requester_details,
        barred: request.barred,
        owner: request.owner,
        performer: kind.performer,
        replaced_input: None,
        private_inputs: kind.inputs.private().cloned().collect(),
        revision: Revision { input, ..Revision::default() },
        salt: request.salt,
        questions: request.questions,
        attachments,
        facts: Vec::new(),
        unchecked: Vec::new(),
        named: Vec::new(),
        emergency: None,
        turn: None,
        tool: None,
        config: None,
        restored_at: None,
        once_key: None,
        repeat: None,
        requirements: vec![Requirement {
            approvers: kind.approvers.clone(),
            quorum: kind.quorum,
            rule: None,
        }],
        votes: Vec::new(),
        reasons: Vec::new(),
        opened_at: now,
        expires_at,
        escalations: escalations.collect(),
        escalated: 0,
        start_within: kind.start_within,
        finish_within: kind.finish_within,
        state: State::Pending(Waiting::default()),
        check: None,
        undo: None,
    };
    Ok(Draft { gate, kind })
}

fn check_wording(request: &Request, kind: &Kind) -> Result<(), Refusal> {
    if request.title.is_empty() && kind.summary.is_none() {
        return Err(Refusal::invalid("title", "is empty; say in one line what is being asked"));
    }
    if request.title.chars().count() > MOST_TITLE_CHARACTERS {
        let problem =
            format!("is over the limit of {MOST_TITLE_CHARACTERS} characters; move the rest to context");
        return Err(Refusal::invalid("title", problem));
    }
    let subject = request.subject.as_deref().unwrap_or_default();
    if subject.len() > MOST_SUBJECT_BYTES || subject.contains(char::is_control) {
        let problem = format!("must be one line of at most {MOST_SUBJECT_BYTES} bytes");
        return Err(Refusal::invalid("subject", problem));
    }
    if request.context.is_none() && kind.context_required && request.owner.is_none() {
        return Err(Refusal::ContextRequired);
    }
    if !request.questions.is_empty() && kind.performer != Performer::Nobody {
        let problem = "cannot go with an action; ask them in a gate of their own";
        return Err(Refusal::invalid("questions", problem));
    }
    Ok(())
}

fn check_parties(request: &Request, kind: &Kind) -> Result<(), Refusal> {
    match (&request.on_behalf_of, &request.acts_for) {
        (Some(claimed), Some(pinned)) if !claimed.is(pinned) => {
            let why = format!("This agent acts only for {pinned}. Leave on_behalf_of out.");
            return Err(Refusal::Forbidden(why));
        }
        (None, None) if kind.on_behalf_of_required => {
            let problem = "is required for this kind; name who wants this done";
            return Err(Refusal::invalid("on_behalf_of", problem));
        }
        _ => {}
    }
    let problem = match &request.owner {
        Some(_) if kind.performer != Performer::Nobody => "is only for questions; people decide actions",
        Some(owner) if Actor::agent(owner).is(&request.caller.actor) => {
            "must be another agent than the requester"
        }
        Some(owner) if !kind.owners.contains(owner) => "is not among this kind's owners",
        _ => return Ok(()),
    };
    Err(Refusal::invalid("owner", problem))
}

fn check_details(request: &Request, kind: &Kind) -> Result<(), Refusal> {
    let mut needed = kind.details_needed();
    let Some(detail) = needed.find(|detail| !request.requester_details.contains_key(&detail.to_string()))
    else {
        return Ok(());
    };
    let asker = &request.caller.actor;
    Err(match request.acts_for.as_ref().or(asker.is_person().then_some(asker)) {
        Some(person) => Refusal::UnknownDetail { person: person.name.clone(), detail },
        None => Refusal::Forbidden(format!(
            "This kind uses requester.{detail}, so an agent can open it only for one person. \
             An admin can set acts_for in [agents.{asker}]."
        )),
    })
}

fn describe(attachments: &[AttachedText]) -> Result<Vec<Attachment>, Refusal> {
    let bytes: usize = attachments.iter().map(|attachment| attachment.text.len()).sum();
    if bytes > MOST_ATTACHED_BYTES || attachments.len() > MOST_ATTACHMENTS {
        let limit = format!("attachments are over the limit of 5 MiB in {MOST_ATTACHMENTS} files");
        return Err(Refusal::TooLarge(limit));
    }
    let mut names = HashSet::new();
    let describe_one = |(index, AttachedText { name, text }): (usize, &AttachedText)| {
        let is_plain = name.contains(char::is_alphanumeric) && name.chars().all(AttachedText::allows_in_name);
        let problem = if name.len() > 200 || !is_plain {
            "needs a plain file name, such as plan.txt"
        } else if !names.insert(name.clone()) {
            "repeats a name"
        } else if text.is_empty() || text.contains('\0') {
            "must be text, and not empty"
        } else {
            return Ok(Attachment { name: name.clone(), bytes: text.len(), sha256: sha256_hex(text) });
        };
        Err(Refusal::invalid(&format!("attachments[{index}]"), problem))
    };
    attachments.iter().enumerate().map(describe_one).collect()
}

fn deadline(request: &Request, kind: &Kind, now: Timestamp) -> Result<Timestamp, Refusal> {
    let longest = request.standard_ttl.max(kind.max_ttl.unwrap_or_default());
    let ttl = request.ttl.unwrap_or(request.standard_ttl);
    if ttl > longest {
        let problem =
            format!("may be at most {} for this kind; an admin can raise max_ttl", duration::format(longest));
        return Err(Refusal::invalid("ttl", problem));
    }
    kind.deadline(now, ttl).map_err(|problem| Refusal::invalid("ttl", problem))
}
