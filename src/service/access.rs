//! Who is on an approver list, and who may see a gate. Lists are always read live.

use std::slice::from_ref;

use futures_util::FutureExt;
use futures_util::future::join_all;
use jiff::Timestamp;

use super::{Context, Error, Result, Unchecked};
use crate::config::{Config, Members, is_slack_user_id};
use crate::gate::{
    Actor, Admission, Caller, Control, Gate, GateId, Kind, Membership, Refusal, Requirement, Standing, Viewer,
};
use crate::messages::StoredGate;

impl Context {
    /// Asks Slack or a roster only when the configuration alone cannot say yes. A failed look-up matters only
    /// if nothing else puts the person on the list.
    pub(super) async fn is_on(
        &self,
        list: &[String],
        gate: Option<&Gate>,
        person: &Actor,
        config: &Config,
        now: Timestamp,
    ) -> Result<bool> {
        let members = config.members(list, gate);
        let is_settled = !person.is_person() || members.people.iter().any(|member| member.is(person));
        if is_settled || members.rosters.is_empty() {
            return self.is_among(&members, person, now).await;
        }
        let is_on_call = async |roster| {
            let shift = self.looker.on_call(roster, config, now).await;
            let shift = shift.map_err(|silence| Error::Unchecked(Unchecked::Roster(silence)))?;
            self.is_among(&config.named(&*shift.names), person, now).await
        };
        let rosters: Vec<_> =
            members.rosters.iter().filter_map(|name| config.rosters.get(name)).map(is_on_call).collect();
        let (mut answers, in_slack) =
            tokio::join!(join_all(rosters), self.is_among(&members, person, now).boxed());
        answers.push(in_slack);
        any(answers)
    }

    /// The entry that puts the person on the list. It asks Slack and rosters no more than [`Self::is_on`] does.
    pub(super) async fn admission(
        &self,
        list: &[String],
        gate: &Gate,
        person: &Actor,
        config: &Config,
        now: Timestamp,
    ) -> Result<Option<Admission>> {
        let admit = |entry: &String| Admission {
            entry: entry.clone(),
            r#type: config.type_of_entry(entry),
            rule: None,
            step: None,
        };
        let names = |entry: &&String| {
            config.members(from_ref(entry), Some(gate)).people.iter().any(|one| one.is(person))
        };
        if let Some(entry) = list.iter().find(names) {
            return Ok(Some(admit(entry)));
        }
        let answers = join_all(
            list.iter().map(|entry| self.is_on(from_ref(entry), Some(gate), person, config, now).boxed()),
        )
        .await;
        let entry = list
            .iter()
            .zip(&answers)
            .find(|(_, answer)| matches!(answer, Ok(true)))
            .map(|(entry, _)| admit(entry));
        any(answers).map(|_| entry)
    }

    async fn is_among(&self, members: &Members, person: &Actor, now: Timestamp) -> Result<bool> {
        if !person.is_person() || members.people.iter().any(|member| member.is(person)) {
            return Ok(person.is_person());
        }
        let Some(directory) = self.directory.as_ref().filter(|_| is_slack_user_id(&person.id)) else {
            // With no Slack account to judge by, holding a person's token is what makes a member.
            return Ok(members.anyone);
        };
        let id = person.id.as_str();
        let (groups, emails) = (members.user_groups.iter(), members.emails.iter());
        let groups = groups.map(async |group| Ok(directory.group_members(group, now).await?.contains(id)));
        let emails =
            emails.map(async |email| Ok(directory.user_by_email(email, now).await?.as_deref() == Some(id)));
        let anyone = async { Ok(members.anyone && directory.is_full_member(id, now).await?) };
        let (groups, emails, anyone) = tokio::join!(join_all(groups), join_all(emails), anyone);

        any(groups.into_iter().chain(emails).chain([anyone]).collect())
    }

    /// Which of `requirements` each of `people` fits. All look-ups run at once, so that together
    /// they take no longer than one. A silent roster gives no place, and is an error only if the first of them then has none.
    pub(super) async fn membership(
        &self,
        gate: &Gate,
        requirements: &[Requirement],
        people: &[&Actor],
        config: &Config,
        now: Timestamp,
    ) -> Result<Membership> {
        let pairs: Vec<_> =
            people.iter().flat_map(|person| requirements.iter().map(move |need| (*person, need))).collect();
        let checks: Vec<_> = pairs
            .iter()
            .map(|(person, need)| self.admission(&need.approvers, gate, person, config, now))
            .collect();
        let (mut membership, mut silence) = (Membership::default(), None);
        for ((person, need), fits) in pairs.iter().zip(join_all(checks).await) {
            match fits {
                Ok(Some(admission)) => {
                    let step = gate.step_that_added(&admission.entry, config).filter(|_| need.rule.is_none());
                    membership.add(person, need.rule.as_deref());
                    membership.explain(person, Admission { rule: need.rule.clone(), step, ..admission });
                }
                Ok(None) => {}
                Err(error @ Error::Unchecked(Unchecked::Roster(_))) => {
                    silence = silence.or(people.first().filter(|first| first.is(person)).map(|_| error));
                }
                Err(error) => return Err(error),
            }
        }
        silence
            .filter(|_| people.first().is_some_and(|first| !membership.lists(first)))
            .map_or(Ok(membership), Err)
    }

    pub(super) async fn is_approver(
        &self,
        person: &Actor,
        gate: &Gate,
        config: &Config,
        now: Timestamp,
    ) -> Result<bool> {
        let lists =
            if gate.emergency.is_some() { gate.reviewers(config) } else { gate.live_approvers(config) };
        self.is_on(&lists, Some(gate), person, config, now).boxed().await
    }

    pub(super) async fn may_break_glass(
        &self,
        person: &Actor,
        gate: &Gate,
        config: &Config,
        now: Timestamp,
    ) -> Result<bool> {
        match config.kinds.get(&gate.kind).filter(|kind| gate.has_glass(kind)) {
            Some(kind) => self.is_on(&kind.break_glass, Some(gate), person, config, now).boxed().await,
            None => Ok(gate.emergency.as_ref().is_some_and(|emergency| emergency.by.is(person))),
        }
    }

    pub(super) async fn may_open(&self, caller: &Caller, kind: &Kind, config: &Config) -> Result<bool> {
        match kind.requesters.as_ref().filter(|_| caller.actor.is_person()) {
            Some(list) => self.is_on(list, None, &caller.actor, config, self.now().await?).boxed().await,
            None => Ok(config.offers(&caller.actor, &kind.name)),
        }
    }

    /// Whether no rule may let this gate through, for who asked. If Slack cannot say, people decide.
    pub(super) async fn is_from_a_stranger(&self, gate: &Gate, config: &Config, now: Timestamp) -> bool {
        let kind = config.kinds.get(&gate.kind);
        match kind.and_then(|kind| config.list_that_vouches_for(&gate.requester, kind)) {
            Some(list) => {
                !self.is_on(list, None, &gate.requester, config, now).boxed().await.unwrap_or(false)
            }
            None => false,
        }
    }

    pub(super) async fn may_see(
        &self,
        caller: &Caller,
        gate: &Gate,
        config: &Config,
        now: Timestamp,
    ) -> Result<bool> {
        let viewer = &caller.actor;
        if gate.requester.is(viewer) {
            return Ok(true);
        }
        if !viewer.is_person() {
            return Ok(gate.owner.as_deref().is_some_and(|owner| Actor::agent(owner).is(viewer)));
        }
        if names(gate, viewer) || self.sees_all(caller) {
            return Ok(true);
        }
        match self.is_approver(viewer, gate, config, now).await {
            Ok(true) => Ok(true),
            is_approver => any(vec![is_approver, self.may_break_glass(viewer, gate, config, now).await]),
        }
    }

    /// The gate as it may be shown to a caller who may see it. If Slack cannot say that they are an approver,
    /// they are taken for none.
    pub(super) async fn copy_for(&self, caller: &Caller, gate: StoredGate) -> StoredGate {
        let viewer = &caller.actor;
        let has_a_say = || async {
            // Someone on the list may ask too, and must not learn by asking what they could not approve.
            let may_approve = (self.config().kinds.get(&gate.kind))
                .is_some_and(|kind| gate.check_may_approve(caller, kind).is_ok());
            let is_approver =
                async { self.is_approver(viewer, &gate, &self.config(), self.now().await?).await };
            let may_break_glass =
                async { self.may_break_glass(viewer, &gate, &self.config(), self.now().await?).await };
            let is_barred = gate.check_is_not_barred_from_the_glass(caller).is_err();
            viewer.is_person()
                && (!could_lack_a_say(&gate, viewer)
                    || self.sees_all(caller)
                    || (may_approve && is_approver.await.unwrap_or(false))
                    || (!is_barred && may_break_glass.await.unwrap_or(false)))
        };
        let sees_it_whole = !gate.keeps_something_from_its_requester() || has_a_say().boxed().await;
        match sees_it_whole {
            true => gate,
            false => StoredGate { gate: gate.gate.requesters_copy().into(), ..gate },
        }
    }

    /// What a change came to, as its caller may be told. [`Reading`](super::Reading) does this by itself.
    pub async fn as_told_to(&self, caller: &Caller, result: Result<StoredGate>) -> Result<StoredGate> {
        match result {
            Ok(gate) => Ok(self.copy_for(caller, gate).await),
            Err(Error::Refused { refusal, gate: Some(gate) }) => {
                Err(Error::refused_on(self.copy_for(caller, *gate).await, refusal))
            }
            Err(error) => Err(error),
        }
    }

    pub fn sees_all(&self, caller: &Caller) -> bool {
        let identity = self.identity(caller);
        identity.admin || identity.auditor
    }

    pub(super) fn check_sees_all(&self, caller: &Caller, to: &str) -> Result<()> {
        self.sees_all(caller)
            .then_some(())
            .ok_or_else(|| Error::forbidden(format!("Only an auditor or an admin can {to}.")))
    }

    /// A caller who is not known to be on any list.
    pub fn unlisted(&self, caller: &Caller) -> Standing {
        let (is_admin, membership) = (self.identity(caller).admin, Membership::default());
        Standing { caller: caller.clone(), is_admin, is_approver: false, membership }
    }

    pub(super) fn check(&self, standing: &Standing, control: Control, gate: &Gate) -> Result<(), Refusal> {
        gate.access(Viewer::Known(standing), self.config().kinds.get(&gate.kind)).check(control)
    }

    pub(super) fn check_admin(&self, caller: &Caller, to: &str) -> Result<()> {
        let is_admin = self.identity(caller).admin;
        if is_admin { Ok(()) } else { Err(Error::forbidden(format!("Only an admin can {to}."))) }
    }

    /// The gate as stored, if the caller may use a control that its approvers have, among others.
    pub(super) async fn visible_for(
        &self,
        control: Control,
        caller: &Caller,
        id: &GateId,
    ) -> Result<StoredGate> {
        let (gate, mut standing) = (self.visible(caller, id).boxed().await?, self.unlisted(caller));
        // Slack is asked only if its answer matters.
        if self.check(&standing, control, &gate).is_err() {
            let now = self.now().await?;
            let gate = gate.clone().caught_up(now);
            standing.is_approver = self.is_approver(&caller.actor, &gate, &self.config(), now).await?;
        }
        self.check(&standing, control, &gate)?;
        Ok(gate)
    }

    /// The gate as stored, if the caller may see it.
    pub(super) async fn visible(&self, caller: &Caller, id: &GateId) -> Result<StoredGate> {
        let (gate, now) = (self.stored(id).await?, self.now().await?);
        let may_see = self.may_see(caller, &gate.gate.clone().caught_up(now), &self.config(), now).await?;
        if may_see { Ok(gate) } else { Err(Error::NotFound("gate")) }
    }
}

/// Yes if any of them is, and otherwise the first failure.
fn any(answers: Vec<Result<bool>>) -> Result<bool> {
    let is_yes = answers.iter().any(|answer| matches!(answer, Ok(true)));
    answers.into_iter().find(|answer| !is_yes && answer.is_err()).unwrap_or(Ok(is_yes))
}

/// Anyone else sees the gate only by having one.
pub(super) fn could_lack_a_say(gate: &Gate, viewer: &Actor) -> bool {
    !viewer.is_person() || gate.requester.is(viewer) || names(gate, viewer)
}

fn names(gate: &Gate, person: &Actor) -> bool {
    gate.on_behalf_of.iter().chain(&gate.barred).any(|named| named.is(person))
}
