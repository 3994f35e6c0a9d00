//! What someone may see of a gate and do with it. Every surface draws [`Gate::access`], and the use cases and
//! the step enforce the same checks, so no button is offered that is sure to be refused.

use std::collections::HashSet;
use std::time::Duration;

use super::audience::PRIVATE;
use super::{
    Actor, Admission, Audience, Caller, Event, EventType, Fact, Gate, Input, InputChange, InputSpec, Kind,
    Outcome, Performer, Refusal, Requirement, State, Status, Via, edit,
};

/// Something that a person can do to a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// Read it whole, as one who has a say.
    Read,
    /// Approve, or answer.
    Agree,
    Edit,
    Reject,
    /// Stop its veto window.
    Hold,
    /// Or unpark.
    Park,
    Withdraw,
    /// Say what became of an outcome that is in doubt.
    Resolve,
    /// Have what it granted taken back before its time.
    EndNow,
    /// Say that what it granted has been taken back by hand.
    MarkUndone,
    /// Ask for more time.
    Extend,
    /// Approve alone, in an emergency.
    BreakGlass,
    /// Say that the breaking of its glass has been gone over.
    ReviewEmergency,
}

impl Control {
    /// Whether reaching for it already counts as a veto.
    pub fn objects(self) -> bool {
        matches!(self, Self::Edit | Self::Reject | Self::Hold)
    }
}

#[derive(Clone, Copy)]
pub enum Viewer<'a> {
    /// Whoever reads a channel or an export. They see no private value, and are offered what an approver in
    /// Slack would be, since each press is checked.
    Public,
    /// Someone who may read this gate.
    Known(&'a Standing),
}

/// A caller, with what had to be looked up about them.
pub struct Standing {
    pub caller: Caller,
    pub is_admin: bool,
    pub is_approver: bool,
    pub membership: Membership,
}

pub struct Access<'a> {
    gate: &'a Gate,
    kind: Option<&'a Kind>,
    viewer: Viewer<'a>,
}

impl<'a> Access<'a> {
    /// Passes if the viewer has the authority for this.
    pub fn check(&self, control: Control) -> Result<(), Refusal> {
        let only = |is_allowed: bool, who: &str| match is_allowed {
            true => Ok(()),
            false => Err(Refusal::Forbidden(format!("Only {who}."))),
        };
        let Viewer::Known(Standing { caller, is_admin, is_approver, membership }) = self.viewer else {
            let is_an_approver_s =
                !matches!(control, Control::Withdraw | Control::Resolve | Control::MarkUndone);
            // `via` guards a yes, and neither of these is one.
            let follows_the_yes = matches!(control, Control::EndNow | Control::ReviewEmergency);
            return match self.kind.filter(|kind| !kind.via.contains(&Via::Slack) && !follows_the_yes) {
                Some(kind) => Err(Refusal::WrongSurface { used: Via::Slack, allowed: kind.via.clone() }),
                None => only(is_an_approver_s, "someone who is signed in can do that"),
            };
        };
        let has_charge = *is_admin || self.gate.requester.is(&caller.actor);
        match control {
            Control::Read | Control::Agree | Control::Edit | Control::Reject => {
                self.gate.check_pending()?;
                let kind = self.kind.ok_or(Refusal::Stale)?;
                self.gate.check_may_decide(caller, kind, membership, true)?;
                match control {
                    Control::Agree if !self.gate.questions.is_empty() => {
                        self.gate.check_may_answer(&caller.actor, kind, membership)
                    }
                    Control::Agree | Control::Edit => self.gate.check_may_approve(caller, kind),
                    _ => Ok(()),
                }
            }
            Control::BreakGlass => {
                self.gate.check_may_break_glass(caller, self.kind.ok_or(Refusal::Stale)?, membership)
            }
            Control::ReviewEmergency if self.gate.emergency.is_none() => Err(Refusal::NothingToReview),
            Control::ReviewEmergency => only(
                *is_approver && !self.gate.involves(&caller.actor),
                "an approver who took no part in this can review it",
            ),
            Control::Hold | Control::Extend if *is_approver => Ok(()),
            Control::Hold | Control::Extend if caller.actor.is_person() => Err(Refusal::NotAnApprover),
            Control::Hold | Control::Extend => Err(Refusal::AgentCannotDecide),
            Control::Park => {
                only(has_charge || *is_approver, "the requester, an approver or an admin can park a gate")
            }
            Control::Withdraw => only(has_charge, "an admin can withdraw someone else's gate"),
            Control::Resolve => only(*is_admin, "an admin can record a finding"),
            Control::EndNow => {
                let is_theirs = self.gate.acts_for.as_ref().is_some_and(|person| person.is(&caller.actor));
                only(
                    has_charge || is_theirs || *is_approver,
                    "the requester, an approver or an admin can end this",
                )
            }
            Control::MarkUndone => only(*is_admin, "an admin can record that an undo was done by hand"),
        }
    }

    /// Whether the viewer has the authority, and the gate is in a state for it.
    pub fn offers(&self, control: Control) -> bool {
        self.suits(control) && self.check(control).is_ok()
    }

    /// Whether the gate is in a state for it.
    pub fn suits(&self, control: Control) -> bool {
        let state = &self.gate.state;
        let is_pending = state.waiting().is_some();
        match control {
            Control::Read | Control::Agree | Control::Reject | Control::Park => is_pending,
            Control::Edit => is_pending && self.gate.questions.is_empty() && self.editable().next().is_some(),
            Control::Hold => state.window().is_some(),
            Control::Extend => {
                is_pending && self.kind.is_some_and(|kind| self.gate.extendable_until(kind).is_some())
            }
            Control::BreakGlass => self.kind.is_some_and(|kind| self.gate.has_glass(kind)),
            Control::ReviewEmergency => self.gate.unreviewed_emergency().is_some(),
            Control::Withdraw => matches!(state.status(), Status::Pending | Status::Approved),
            Control::Resolve => state.outcome().is_some_and(Outcome::may_be_corrected),
            Control::EndNow => self.gate.undo.as_ref().is_some_and(|undo| undo.is_live()),
            Control::MarkUndone => self.gate.owed_undo().is_some_and(|undo| undo.error().is_some()),
        }
    }

    pub fn editable(&self) -> impl Iterator<Item = (&'a String, &'a InputSpec)> + use<'a> {
        self.kind.into_iter().flat_map(|kind| kind.inputs.editable())
    }

    pub fn action(&self) -> Option<&'a str> {
        let masked = self.gate.revision.masked_action.as_deref().filter(|_| self.is_public());
        masked.or(self.gate.revision.action.as_deref()).map(String::as_str)
    }

    /// How long after the claim the action is undone, and by what call.
    pub fn undo(&self) -> Option<(Duration, String)> {
        let audience = if self.is_public() { Audience::Public } else { Audience::Approvers };
        self.gate.revision.undo.as_ref().map(|plan| (plan.after, plan.call.show(audience)))
    }

    /// One of the gate's inputs, with what the viewer may not see masked.
    pub fn input(&self, input: &Input) -> Input {
        edit::mask(input, |name| self.hidden().any(|hidden| hidden == name))
    }

    /// Whether the current input or the action holds a value that the viewer is not shown.
    pub fn hides_values(&self) -> bool {
        self.hidden().any(|name| self.gate.revision.input.contains_key(name))
            || (self.is_public() && self.gate.revision.masked_action.is_some())
            || (self.gate.revision.undo.as_ref().zip(self.undo()))
                .is_some_and(|(plan, (_, shown))| shown != plan.call.show(Audience::Approvers))
    }

    /// With the values that the viewer may not see masked.
    pub fn facts(&self) -> Vec<Fact> {
        let shown = |fact: &Fact| match self.hides(fact) {
            true => Fact { value: PRIVATE.into(), ..fact.clone() },
            false => fact.clone(),
        };
        self.gate.facts.iter().map(shown).collect()
    }

    pub fn hides_facts(&self) -> bool {
        self.gate.facts.iter().any(|fact| self.hides(fact))
    }

    /// The facts that had changed by the claim, if the viewer may see their values.
    pub fn changed_facts(&self) -> Vec<InputChange> {
        let is_shown = |name: &str| self.gate.facts.iter().any(|fact| fact.name == name && !self.hides(fact));
        let changes = self.gate.state.outcome().into_iter().flat_map(|outcome| &outcome.changed_facts);
        changes.filter(|change| is_shown(&change.name)).cloned().collect()
    }

    fn hides(&self, fact: &Fact) -> bool {
        self.is_public() && !fact.reach.includes(Audience::Public)
    }

    /// The target's response.
    pub fn output(&self) -> Option<&'a str> {
        // A fact that could not be checked may have been private, and the target knows it all the same.
        let may_hold_a_fact = self.hides_facts() || (self.is_public() && !self.gate.unchecked.is_empty());
        self.gate.state.outcome()?.output.as_deref().filter(|_| !self.hides_echoes() && !may_hold_a_fact)
    }

    /// Whether a summary by this author is left out. The server's own never quotes an input.
    pub fn hides_report_by(&self, author: Option<&Actor>) -> bool {
        author.is_some_and(|author| author.is(&self.gate.requester)) && self.hides_echoes()
    }

    /// Whether the event's note is such a summary.
    pub fn hides_note_of(&self, event: &Event) -> bool {
        use EventType::{Failed, LateResult, NotRun, Succeeded, Unknown};
        matches!(event.r#type, Succeeded | Failed | NotRun | Unknown | LateResult)
            && self.hides_report_by(Some(&event.actor))
    }

    /// Whether the target or the requester has had a hidden value, which its own words could repeat.
    fn hides_echoes(&self) -> bool {
        let inputs = [&self.gate.revision.input, self.gate.proposed_input()];
        self.hidden().any(|name| inputs.iter().any(|input| input.contains_key(name)))
    }

    fn hidden(&self) -> impl Iterator<Item = &String> {
        self.gate.private_inputs.iter().filter(|_| self.is_public())
    }

    fn is_public(&self) -> bool {
        matches!(self.viewer, Viewer::Public)
    }
}

/// Who is on which approver list at this moment. A list is known by its rule; `None` is the kind's.
#[derive(Clone, Debug, Default)]
pub struct Membership {
    places: HashSet<(String, Option<String>)>,
    /// What gave each place, by the person's id.
    admissions: Vec<(String, Admission)>,
    /// Earlier voters whose accounts have since been deactivated.
    pub(super) deactivated: Vec<Actor>,
    /// Whether the caller is on the kind's `break_glass`.
    pub may_break_glass: bool,
}

impl Membership {
    pub fn add(&mut self, person: &Actor, rule: Option<&str>) {
        self.places.insert((person.id.clone(), rule.map(str::to_owned)));
    }

    /// Notes why the person has a place, or may break the glass.
    pub fn explain(&mut self, person: &Actor, admission: Admission) {
        let explained = (person.id.clone(), admission);
        if !self.admissions.contains(&explained) {
            self.admissions.push(explained);
        }
    }

    pub fn without(self, deactivated: Vec<Actor>) -> Self {
        Self { deactivated, ..self }
    }

    pub fn lists(&self, person: &Actor) -> bool {
        self.places.iter().any(|(id, _)| *id == person.id)
    }

    fn has(&self, person: &Actor, rule: Option<&str>) -> bool {
        self.places.contains(&(person.id.clone(), rule.map(str::to_owned)))
    }
}

impl Gate {
    /// `kind` is `None` once the kind has been taken out of the configuration.
    pub fn access<'a>(&'a self, viewer: Viewer<'a>, kind: Option<&'a Kind>) -> Access<'a> {
        Access { gate: self, kind, viewer }
    }

    /// Whether its [requester's copy](Self::requesters_copy) lacks anything.
    pub fn keeps_something_from_its_requester(&self) -> bool {
        self.has_unshared_facts() || self.repeat.as_ref().is_some_and(|repeat| repeat.reason.is_some())
    }

    /// The gate for someone who has no say in it, since a lookup must not let them read what they could not.
    /// It is only to be shown, and never stepped.
    pub fn requesters_copy(mut self) -> Self {
        let had_unshared_facts = self.has_unshared_facts();
        self.facts.retain(|fact| fact.reach.includes(Audience::Requester));
        self.named.retain(|named| self.facts.iter().any(|fact| fact.name == named.fact));
        let revision = &mut self.revision;
        revision.summary = revision.requesters_summary.take().or(revision.summary.take());
        if let Some(plan) = &mut revision.undo {
            plan.call = plan.call.with_facts_for(Audience::Requester);
        }
        if let Some(action) = revision.requesters_action.take() {
            revision.action = Some(action);
            // No text was kept that lacks both those facts and the private inputs.
            let has_private_input = self.private_inputs.iter().any(|name| revision.input.contains_key(name));
            revision.masked_action = has_private_input.then(|| PRIVATE.to_owned().into());
        }
        if let State::Done { outcome, .. } = &mut self.state {
            // The target knows the facts, and may repeat them.
            outcome.output.take_if(|_| had_unshared_facts);
            outcome.changed_facts.retain(|change| self.facts.iter().any(|fact| fact.name == change.name));
        }
        if let Some(repeat) = &mut self.repeat {
            repeat.reason = None;
        }
        self
    }

    fn has_unshared_facts(&self) -> bool {
        !self.unchecked.is_empty() || self.facts.iter().any(|fact| !fact.reach.includes(Audience::Requester))
    }

    /// Passes if the caller has a say in this gate now. Enough to reject; to approve, see also
    /// [`Self::check_may_agree`].
    pub(super) fn check_may_decide(
        &self,
        caller: &Caller,
        kind: &Kind,
        membership: &Membership,
        overriding: bool,
    ) -> Result<(), Refusal> {
        self.check_pending()?;
        if !caller.actor.is_person() {
            let is_owner = self.held_by().is_some_and(|owner| Actor::agent(owner).is(&caller.actor));
            let may_answer = is_owner && self.performer == Performer::Nobody;
            return if may_answer { Ok(()) } else { Err(Refusal::AgentCannotDecide) };
        }
        if self.requirements_fitted_by(&caller.actor, membership).is_empty() {
            return Err(Refusal::NotAnApprover);
        }
        if let Some(owner) = self.held_by().filter(|_| !overriding) {
            return Err(Refusal::OwnedByAgent(owner.to_owned()));
        }
        kind.check_surface(caller)
    }

    /// Passes unless the person is too close to the request to say yes to it. Answering a
    /// question grants nothing, so there only `barred` holds.
    pub fn check_may_agree(&self, person: &Actor, kind: &Kind) -> Result<(), Refusal> {
        if self.barred.iter().any(|barred| barred.is(person)) {
            return Err(Refusal::Barred);
        }
        let is_theirs =
            self.requester.is(person) || self.on_behalf_of.as_ref().is_some_and(|one| one.is(person));
        if is_theirs && self.questions.is_empty() && !kind.self_approval {
            return Err(Refusal::SelfApproval);
        }
        Ok(())
    }

    /// [`Self::check_may_agree`], and the token that opened a gate never approves it.
    pub fn check_may_approve(&self, caller: &Caller, kind: &Kind) -> Result<(), Refusal> {
        self.check_may_agree(&caller.actor, kind)?;
        if self.was_opened_with_token_of(caller) && self.questions.is_empty() {
            Err(Refusal::SelfApproval)
        } else {
            Ok(())
        }
    }

    pub(super) fn was_opened_with_token_of(&self, caller: &Caller) -> bool {
        caller.token.is_some() && caller.token == self.opened_with
    }

    /// One person answers all of a gate's questions, so must be on each of its lists. Its owner needs none.
    pub fn check_may_answer(
        &self,
        person: &Actor,
        kind: &Kind,
        membership: &Membership,
    ) -> Result<(), Refusal> {
        if !person.is_person() {
            return Ok(());
        }
        self.check_may_agree(person, kind)?;
        let is_on = |need: &Requirement| membership.has(person, need.rule.as_deref());
        let mut needed = self.requirements.iter().filter(|need| self.needs_its_answerer_on(need));
        let is_on_enough = self.requirements.iter().any(is_on) && needed.all(is_on);
        if is_on_enough { Ok(()) } else { Err(Refusal::NotAnApprover) }
    }

    /// Only those for lists that the gate asks.
    pub(super) fn admissions_of(&self, person: &Actor, membership: &Membership) -> Vec<Admission> {
        let theirs = membership.admissions.iter().filter(|(id, _)| *id == person.id).map(|(_, it)| it);
        theirs.filter(|it| self.requirements.iter().any(|need| need.rule == it.rule)).cloned().collect()
    }

    pub(super) fn requirements_fitted_by(&self, person: &Actor, membership: &Membership) -> Vec<usize> {
        let rules = self.requirements.iter().map(|requirement| requirement.rule.as_deref());
        rules.enumerate().filter(|(_, rule)| membership.has(person, *rule)).map(|(index, _)| index).collect()
    }
}
