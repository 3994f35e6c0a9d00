//! What a list is asked for, where to look for it, and whether a gate belongs on it.

use std::collections::HashSet;

use futures_util::FutureExt;
use jiff::Timestamp;

use super::access::could_lack_a_say;
use super::{Error, Reading, Result, Unchecked};
use crate::config::Config;
use crate::gate::{Actor, Caller, Gate, Refusal, Status, UndoState, words};
use crate::store::{Scope, Stage};
use crate::wire::{ListQuery, UndoFilter};

const MOST_WORDS: usize = 100;

/// What Slack's directory has failed to say in the course of one list. Neither an outage nor one
/// kind's deleted user group may keep people from the gates that name them.
#[derive(Clone, Default)]
pub(super) struct Doubts {
    failure: Option<Unchecked>,
    has_left_out: bool,
}

impl Doubts {
    /// The check's answer, or no if there is none. After one failure only answers that are already
    /// known count, or a slow directory would be waited for again at every gate.
    pub(super) async fn settle(&mut self, check: impl Future<Output = Result<bool>>) -> Result<bool> {
        let answer = match &self.failure {
            None => check.await,
            Some(failure) => {
                let known = tokio::task::unconstrained(check).now_or_never();
                known.unwrap_or_else(|| Err(Error::Unchecked(failure.clone())))
            }
        };
        let Err(Error::Unchecked(failure)) = answer else { return answer };
        *self = Self { failure: Some(failure), has_left_out: true };
        Ok(false)
    }

    /// Why gates are missing, if any are.
    pub(super) fn cause(self) -> Option<Unchecked> {
        self.failure.filter(|_| self.has_left_out)
    }
}

/// Between them they hold every gate that the caller may see.
pub(super) struct Scopes {
    sure: Vec<Scope>,
    /// Those of lists that could not be checked.
    doubtful: Vec<Scope>,
}

impl Scopes {
    /// The doubtful ones are looked in too, to learn whether anything is missed.
    pub(super) fn all(self) -> Vec<Scope> {
        [self.sure, self.doubtful].concat()
    }

    pub(super) fn only_sure(self, doubts: &mut Doubts) -> Vec<Scope> {
        doubts.has_left_out |= !self.doubtful.is_empty();
        self.sure
    }
}

/// Who is asking and when, and what the indexes cannot decide.
pub(super) struct Wanted<'a> {
    caller: &'a Caller,
    config: &'a Config,
    now: Timestamp,
    /// Empty for all.
    states: Vec<Status>,
    waiting_on_me: bool,
    mine: bool,
    undo: Option<UndoFilter>,
    search: Option<String>,
    pub words: HashSet<String>,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(
        query: &ListQuery,
        caller: &'a Caller,
        config: &'a Config,
        now: Timestamp,
    ) -> Result<Self> {
        let names = query.state.as_deref().unwrap_or_default().split(',').map(str::trim);
        let mut states = Vec::new();
        for name in names.filter(|name| !name.is_empty()) {
            let state = name.parse().map_err(|why| Error::BadRequest(format!("state: {why}.")))?;
            if !states.contains(&state) {
                states.push(state);
            }
        }
        let search = query.search.as_ref().map(|text| text.trim().to_lowercase());
        let (waiting_on_me, mine) = (query.waiting_on_me.unwrap_or(false), query.mine.unwrap_or(false));
        let words = words::of(query.words.as_deref().map(Into::into), MOST_WORDS + 1);
        if words.len() > MOST_WORDS {
            return Err(Refusal::invalid("words", format!("is over the limit of {MOST_WORDS} words")).into());
        }
        if words.is_empty() && query.words.as_ref().is_some_and(|typed| !typed.trim().is_empty()) {
            return Err(Refusal::invalid("words", "must have a letter or a digit in it").into());
        }
        Ok(Self { caller, config, now, states, waiting_on_me, mine, undo: query.undo, search, words })
    }

    pub(super) fn stages(&self) -> Vec<Stage> {
        match self.states.as_slice() {
            _ if self.waiting_on_me => vec![Stage::Stored(Status::Pending)],
            _ if self.undo.is_some() => vec![Stage::Owing],
            [] => vec![Stage::Any],
            states => states.iter().copied().map(Stage::Stored).collect(),
        }
    }

    /// Queries that between them find every gate in the scopes that may be in a wanted state.
    pub(super) fn sources(&self, scopes: &[Scope]) -> Vec<(Scope, Stage)> {
        let stages = self.stages();
        let mut sources: Vec<_> =
            scopes.iter().flat_map(|scope| stages.iter().map(|stage| (scope.clone(), *stage))).collect();
        // The sweeper may not yet have stored an expiry, or an escalation to this caller.
        if self.caller.actor.is_person() {
            sources.push((Scope::All, Stage::DueBy(self.now)));
        } else if stages != [Stage::Any] {
            // A short page's cursor is the last gate examined, so an agent examines only its own.
            sources.extend(scopes.iter().map(|scope| (scope.clone(), Stage::DueBy(self.now))));
        }
        sources
    }

    /// Whether the caller's own copy of a gate has the words. The index knows more than some readers may.
    pub(super) fn has_its_words(&self, copy: &Gate) -> bool {
        let kind = self.config.kinds.get(&copy.kind);
        let private: Vec<_> = kind.iter().flat_map(|kind| kind.inputs.private()).collect();
        self.words.is_empty() || self.words.is_subset(&copy.words(&private))
    }

    fn fits(&self, gate: &Gate) -> bool {
        // Or a requester could search out a fact that is not shared with it.
        let lesser =
            gate.revision.requesters_summary.as_ref().filter(|_| could_lack_a_say(gate, &self.caller.actor));
        let summary = lesser.or(gate.revision.summary.as_ref());
        let mut texts =
            [summary, Some(&gate.title), gate.subject.as_ref(), gate.context.as_ref()].into_iter().flatten();
        let owes = |wanted| {
            gate.owed_undo()
                .is_some_and(|undo| wanted == UndoFilter::Owed || undo.state() == UndoState::Failing)
        };
        (self.states.is_empty() || self.states.contains(&gate.status()))
            && self.undo.is_none_or(owes)
            && (!self.waiting_on_me || gate.status() == Status::Pending)
            && self
                .search
                .as_ref()
                .is_none_or(|search| texts.any(|text| text.to_lowercase().contains(search)))
    }
}

impl Reading {
    pub(super) async fn scopes(&self, wanted: &Wanted<'_>, doubts: &mut Doubts) -> Result<Scopes> {
        let Wanted { caller, config, now, .. } = *wanted;
        let viewer = &caller.actor;
        let own = vec![Scope::OpenedBy(viewer.clone()), Scope::Naming(viewer.clone())];
        let mut scopes = Scopes { sure: own, doubtful: Vec::new() };
        if wanted.mine {
            return Ok(scopes);
        }
        if self.sees_all(caller) && !wanted.waiting_on_me {
            return Ok(Scopes { sure: vec![Scope::All], ..scopes });
        }
        let mut lists = Vec::new();
        for kind in config.kinds.values().filter(|_| viewer.is_person()) {
            lists.push((Scope::Kind(kind.name.clone()), kind.approvers.clone()));
            if !kind.break_glass.is_empty() && !wanted.waiting_on_me {
                lists.push((Scope::PendingOf(kind.name.clone()), kind.break_glass.clone()));
            }
            let by_rules =
                config.requirements_of_rules(&kind.name).into_iter().flat_map(|need| need.approvers);
            for entry in by_rules.chain(kind.escalate.iter().flat_map(|step| step.to.clone())) {
                lists.push((Scope::PutTo(entry.clone()), vec![entry]));
            }
        }
        let checks: Vec<_> =
            lists.iter().map(|(_, list)| self.is_on(list, None, viewer, config, now).boxed()).collect();
        let answers = futures_util::future::join_all(checks).await;

        for ((scope, _), is_on) in lists.into_iter().zip(answers) {
            match is_on {
                _ if scopes.sure.contains(&scope) => {}
                Ok(is_on) => scopes.sure.extend(is_on.then_some(scope)),
                Err(Error::Unchecked(failure)) => {
                    doubts.failure = Some(failure);
                    scopes.doubtful.push(scope);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(scopes)
    }

    pub(super) async fn is_wanted(&self, gate: &Gate, wanted: &Wanted<'_>) -> Result<bool> {
        let Wanted { caller, config, now, .. } = *wanted;
        let is_mine = gate.on_behalf_of.iter().chain([&gate.requester]).any(|party| party.is(&caller.actor));
        if !wanted.fits(gate) || (wanted.mine && !is_mine) {
            return Ok(false);
        }
        if !wanted.waiting_on_me {
            return self.may_see(caller, gate, config, now).await;
        }
        if !caller.actor.is_person() || gate.held_by().is_some() {
            return Ok(gate.held_by().is_some_and(|owner| Actor::agent(owner).is(&caller.actor)));
        }
        let Some(kind) = config.kinds.get(&gate.kind) else { return Ok(false) };
        if gate.check_may_agree(&caller.actor, kind).is_err() || gate.has_vote_of(&caller.actor) {
            return Ok(false);
        }
        if gate.questions.is_empty() {
            return self.is_approver(&caller.actor, gate, config, now).await;
        }
        let membership = self
            .membership(gate, &gate.live_requirements(config), &[&caller.actor], config, now)
            .boxed()
            .await?;
        Ok(gate.check_may_answer(&caller.actor, kind, &membership).is_ok())
    }
}
