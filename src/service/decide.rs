//! Deciding, and the other things that people do to a pending gate.

use futures_util::FutureExt;

use super::{Decisions, Error, Result};
use crate::config::Config;
use crate::gate::{
    Actor, Ballot, Caller, Command, Control, Gate, GateId, Membership, Refusal, Requirement, Rulebook, Shown,
    Standing, duration,
};
use crate::messages::StoredGate;
use crate::slack_client::Freshness;

impl Decisions {
    /// The one decision path. A refusal goes on the gate's timeline.
    pub async fn decide(
        &self,
        caller: &Caller,
        id: &GateId,
        ballot: Ballot,
        overriding: bool,
    ) -> Result<StoredGate> {
        if !matches!(ballot, Ballot::Reject { .. }) {
            self.check_active(caller, self.now().await?, Freshness::Now).await?;
        }
        loop {
            let mut gate = self.decidable(caller, id).await?;
            if ballot.objects() {
                gate = self.hear_objection(caller, gate).await?;
            }
            let config = self.config();
            let attempt = async {
                let membership = self.membership_for(caller, &gate, Some(&ballot), &config).await?;
                let decide = Command::Decide { caller, ballot: &ballot, membership: &membership, overriding };
                self.attempt(&gate, decide, &config).await
            };
            match attempt.await {
                Ok(Some(committed)) => return Ok(committed.gate),
                Ok(None) => {}
                Err(error) => return Err(self.turn_down(caller, gate, error).await),
            }
        }
    }

    /// The gate, if the caller could use this control now: what a surface asks before it opens a dialog.
    /// A refusal goes on the timeline.
    pub async fn gate_for(
        &self,
        caller: &Caller,
        id: &GateId,
        shown: Option<&Shown>,
        control: Control,
    ) -> Result<StoredGate> {
        let mut stored = self.decidable(caller, id).await?;
        if control.objects() {
            stored = self.hear_objection(caller, stored).await?;
        }
        let gate = stored.clone().caught_up(self.now().await?);
        let checked = self.standing(caller, &gate).await.and_then(|standing| {
            self.check(&standing, control, &gate)?;
            Ok(shown.into_iter().try_for_each(|shown| gate.check_shown(shown))?)
        });
        match checked {
            Ok(()) => Ok(gate),
            Err(error) => Err(self.turn_down(caller, stored, error).await),
        }
    }

    /// What [`Gate::access`] needs to know of a caller. It changes nothing.
    pub async fn standing(&self, caller: &Caller, gate: &Gate) -> Result<Standing> {
        let (config, now) = (self.config(), self.now().await?);
        let (membership, may_break_glass) = tokio::join!(
            self.membership_for(caller, gate, None, &config).boxed(),
            self.may_break_glass(&caller.actor, gate, &config, now),
        );
        // The glass is for when things are broken, so one list's silence must not hide a place on the other.
        let mut membership = match (membership, &may_break_glass) {
            (Err(Error::Unchecked(_)), Ok(true)) => Membership::default(),
            (membership, _) => membership?,
        };
        membership.may_break_glass = may_break_glass.unwrap_or(false);
        // A membership is only of a pending gate, and approvers may also end a grant or review an emergency.
        let is_approver = match gate.owed_undo().is_some() || gate.emergency.is_some() {
            true => self.is_approver(&caller.actor, gate, &config, now).await?,
            false => membership.lists(&caller.actor),
        };
        Ok(Standing { is_approver, membership, ..self.unlisted(caller) })
    }

    pub async fn park(&self, caller: &Caller, id: &GateId, parked: bool) -> Result<StoredGate> {
        let gate = self.visible_for(Control::Park, caller, id).await;
        if parked && matches!(gate, Err(Error::Unchecked(_))) {
            self.stop_window(caller, id).await?;
        }
        let gate = gate?;
        match self.apply(gate.clone(), || Command::Park { caller, parked }).await {
            Err(error) if caller.has_it_in_view => Err(self.turn_down(caller, gate, error).await),
            parked => self.count_approvers_without_card(parked?.gate).await,
        }
    }

    /// `by` is a duration. Without it, the gate gets its kind's TTL again.
    pub async fn extend(&self, caller: &Caller, id: &GateId, by: Option<&str>) -> Result<StoredGate> {
        let by = by.map(duration::parse).transpose().map_err(|why| Refusal::invalid("by", why))?;
        let gate = self.visible_for(Control::Extend, caller, id).await?;
        Ok(self.apply(gate, || Command::Extend { caller, by }).await?.gate)
    }

    /// The gate, if the caller may review the breaking of its glass.
    pub async fn emergency_to_review(&self, caller: &Caller, id: &GateId) -> Result<StoredGate> {
        let (gate, config) = (self.visible_for(Control::ReviewEmergency, caller, id).await?, self.config());
        let own = self.unlisted_accounts(vec![&caller.actor], &config).await?;
        let theirs = self.unlisted_accounts(gate.involved().collect(), &config).await?;
        match own.iter().any(|account| gate.involves(account))
            || theirs.iter().any(|account| account.is(&caller.actor))
        {
            true => {
                Err(Error::forbidden("You took part in this under another account, so you cannot review it."))
            }
            false => Ok(gate),
        }
    }

    pub async fn review_emergency(
        &self,
        caller: &Caller,
        id: &GateId,
        comment: Option<&str>,
    ) -> Result<StoredGate> {
        self.check_active(caller, self.now().await?, Freshness::Now).await?;
        let gate = self.emergency_to_review(caller, id).await?;
        Ok(self.apply(gate, || Command::ReviewEmergency { caller, comment }).await?.gate)
    }

    pub async fn withdraw(&self, caller: &Caller, id: &GateId, reason: Option<String>) -> Result<StoredGate> {
        let gate = self.visible(caller, id).boxed().await?;
        self.check(&self.unlisted(caller), Control::Withdraw, &gate)?;
        Ok(self.apply(gate, || Command::Withdraw { caller, reason: reason.clone() }).await?.gate)
    }

    /// A person is told why they cannot decide a gate. To an agent, another's gate does not exist.
    pub(super) async fn decidable(&self, caller: &Caller, id: &GateId) -> Result<StoredGate> {
        if caller.actor.is_person() { self.stored(id).await } else { self.visible(caller, id).boxed().await }
    }

    /// The memberships that a ballot turns on: the caller's, and for a yes, earlier voters' too.
    async fn membership_for(
        &self,
        caller: &Caller,
        gate: &Gate,
        ballot: Option<&Ballot>,
        config: &Config,
    ) -> Result<Membership> {
        let now = self.now().await?;
        let gate = gate.clone().caught_up(now);
        if gate.check_pending().is_err() {
            return Ok(Membership::default());
        }
        if let Some(Ballot::BreakGlass { .. }) = ballot {
            let mut membership = Membership::default();
            let kind = config.kinds.get(&gate.kind).filter(|kind| gate.has_glass(kind));
            let list = kind.map(|kind| kind.break_glass.as_slice()).unwrap_or_default();
            if let Some(admission) = self.admission(list, &gate, &caller.actor, config, now).boxed().await? {
                membership.may_break_glass = true;
                membership.explain(&caller.actor, admission);
            }
            return Ok(membership);
        }
        let mut requirements = gate.live_requirements(config);
        // The step takes on a rule that has tightened since, and an edit is also a vote towards those that it brings.
        let brought = match ballot {
            Some(Ballot::Approve { edits, .. }) if !edits.is_empty() => {
                config.requirements_of_rules(&gate.kind)
            }
            _ => config.ruling(&gate, gate.opened_at).requirements,
        };
        let is_new = |need: &Requirement| gate.requirements.iter().all(|held| held.rule != need.rule);
        requirements.extend(brought.into_iter().filter(is_new));
        let mut people: Vec<&Actor> = vec![&caller.actor];
        // To say no or to open a dialog, one list is enough, so one that names the caller spares Slack.
        let names_caller = |need: &Requirement| {
            let named = config.members(&need.approvers, Some(&gate)).people;
            named.iter().any(|person| person.is(&caller.actor))
        };
        if matches!(ballot, None | Some(Ballot::Reject { .. })) && requirements.iter().any(names_caller) {
            requirements.retain(names_caller);
        }
        if !matches!(ballot, Some(Ballot::Approve { .. })) {
            return self.membership(&gate, &requirements, &people, config, now).boxed().await;
        }
        people.extend(gate.votes.iter().map(|vote| &vote.by));
        let membership = self.membership(&gate, &requirements, &people, config, now).boxed();
        let (membership, deactivated) = tokio::join!(membership, self.deactivated_voters(&gate, now));
        Ok(membership?.without(deactivated))
    }

    /// Records a refused attempt, and returns the error as this caller may know it.
    pub(super) async fn turn_down(&self, caller: &Caller, gate: StoredGate, error: Error) -> Error {
        if !matches!(error, Error::Refused { .. } | Error::Unchecked(_)) {
            return error;
        }
        // What was wrong with an input is left out, since it may hint at a private value.
        let note = match &error {
            Error::Refused { refusal: Refusal::InvalidInput(_), .. } => "The edit was not valid.".to_owned(),
            other => other.to_string(),
        };
        let command = || Command::NoteRefusal { caller, code: error.code(), note: note.clone() };
        let noted = self.apply(gate, command).await;
        let (gate, refusal) = match (noted, error) {
            (Ok(noted), Error::Refused { refusal, .. }) => (noted.gate, refusal),
            (Err(error), _) | (_, error) => return error,
        };
        let may_see = async {
            Ok(caller.has_it_in_view
                || self.may_see(caller, &gate, &self.config(), self.now().await?).await?)
        };
        match may_see.await {
            Ok(true) => Error::refused_on(gate, refusal),
            Ok(false) => Refusal::NotAnApprover.into(),
            Err(unchecked) => unchecked,
        }
    }
}
