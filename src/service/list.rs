//! Lists: the store's indexes propose gates, and each is then judged as it stands now.

use std::collections::{BTreeMap, HashMap};

use futures_util::FutureExt;
use jiff::Timestamp;

use super::access::could_lack_a_say;
use super::{Error, Reading, Result, Unchecked};
use crate::config::Config;
use crate::gate::{Actor, Caller, Gate, GateId, Status, UndoState};
use crate::messages::StoredGate;

use crate::store::{BATCH_BYTES, Filter, Found, Scope, Stage, fitting};
use crate::wire::{ListQuery, UndoFilter};

const DEFAULT_LIMIT: usize = 50;
const MOST_LIMIT: usize = 200;
const MOST_NAMED: usize = 10;

/// However large they are, so that a page shows whether the start of an id fits several gates.
const LEAST_ON_A_PAGE: usize = 2;

/// How many gates one call examines before it returns a short page.
pub(super) const MOST_EXAMINED: usize = 5000;

pub struct Page {
    /// Newest first.
    pub gates: Vec<StoredGate>,
    /// `None` on the last page. Only that marks the end: a page may be short.
    pub next_cursor: Option<String>,
    /// Why gates are missing that may be the caller's to see.
    unchecked: Option<Unchecked>,
    /// Gates that cannot be read, for someone who may see every gate.
    set_aside: Vec<GateId>,
}

impl Page {
    /// Says that gates are missing, and why, if any may be.
    pub fn warning(&self) -> Option<String> {
        let unchecked = self.unchecked.iter().map(|why| match why {
            Unchecked::Slack(why) => {
                format!("Some gates are left out, since Slack cannot say whether they are yours. {why}.")
            }
            Unchecked::Roster(why) => {
                format!("Some gates are left out, since it is not known who is on call. {why}")
            }
        });
        let ids: Vec<_> = self.set_aside.iter().take(MOST_NAMED).map(GateId::as_str).collect();
        let (count, ids) = (self.set_aside.len(), ids.join(", "));
        let set_aside =
            (count > 0).then(|| format!("Gates that cannot be read are left out, {count} in all: {ids}."));
        unchecked.chain(set_aside).reduce(|all, next| format!("{all} {next}"))
    }

    /// For a reader who must have every gate or none.
    fn whole(self) -> Result<Self> {
        self.unchecked.clone().map_or(Ok(self), |why| Err(Error::Unchecked(why)))
    }
}

/// What Slack's directory has failed to say in the course of one list. Neither an outage nor one
/// kind's deleted user group may keep people from the gates that name them.
#[derive(Default)]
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

    pub(super) fn page(self, gates: Vec<StoredGate>, next_cursor: Option<String>) -> Page {
        let unchecked = self.failure.filter(|_| self.has_left_out);
        Page { gates, next_cursor, unchecked, set_aside: Vec::new() }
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
}

impl Reading {
    pub async fn list(&self, caller: &Caller, query: &ListQuery) -> Result<Page> {
        let page = self.page(caller, query, false).await?;
        let page = self.with_set_aside(page, caller, query).await?;
        // The start of an id stands for a gate only if no other starts like that.
        if query.id_prefix.is_some() { page.whole() } else { Ok(page) }
    }

    /// A page that leaves room for its gates' timelines, and has no gate missing.
    pub(super) async fn list_for_export(&self, caller: &Caller, query: &ListQuery) -> Result<Page> {
        self.with_set_aside(self.page(caller, query, true).await?, caller, query).await?.whole()
    }

    /// Reading the page may be what sets a gate aside, so any page can be the first to tell of one.
    async fn with_set_aside(&self, page: Page, caller: &Caller, query: &ListQuery) -> Result<Page> {
        if !self.sees_all(caller) {
            return Ok(page);
        }
        let cursor = query.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let ids = self.store.set_aside().await?.into_iter().map(|found| found.gate);
        let set_aside = ids.filter(|id| cursor.is_none_or(|cursor| id.as_str() < cursor)).collect();
        Ok(Page { set_aside, ..page })
    }

    async fn page(&self, caller: &Caller, query: &ListQuery, weighs_timelines: bool) -> Result<Page> {
        let page = self.find(caller, query, weighs_timelines).await?;
        let copies = page.gates.into_iter().map(|gate| self.copy_for(caller, gate));
        Ok(Page { gates: futures_util::future::join_all(copies).await, ..page })
    }

    async fn find(&self, caller: &Caller, query: &ListQuery, weighs_timelines: bool) -> Result<Page> {
        let limit = match query.limit.unwrap_or(DEFAULT_LIMIT) {
            0 => return Err(Error::BadRequest(format!("limit must be from 1 to {MOST_LIMIT}."))),
            limit => limit.min(MOST_LIMIT),
        };
        let (config, now) = (self.config(), self.now().await?);
        let wanted = Wanted::new(query, caller, &config, now)?;
        let mut filter = Filter { weighs_timelines, ..filter(query, &config) };
        if filter.before.as_ref().is_some_and(|id| !id.is_well_formed()) {
            return Err(Error::BadRequest("cursor must be the next_cursor of an earlier page.".to_owned()));
        }
        let mut doubts = Doubts::default();
        let sources = self.sources(&wanted, &mut doubts).await?;

        // One more than a page shows whether another follows.
        let mut gates: Vec<StoredGate> = Vec::new();
        let (mut batch_size, mut examined, mut bytes) = (limit + 1, 0, 0);
        while examined < MOST_EXAMINED {
            let found = self.merged(&sources, &filter, batch_size).await?;
            let batch = fitting(&found);
            let sizes: HashMap<_, _> = batch.iter().map(|one| (&one.id, one.bytes)).collect();
            for gate in self.store.load(batch).await? {
                // Only a lapse that the caller is about to be told of is worth a write.
                if gate.has_lapsed(now)
                    && !doubts.settle(self.is_wanted(&gate.clone().caught_up(now), &wanted)).await?
                {
                    continue;
                }
                let gate = self.up_to_date(gate, now).await?;
                if !doubts.settle(self.is_wanted(&gate, &wanted)).await? {
                    continue;
                }
                bytes += sizes.get(&gate.id).unwrap_or(&0);
                if gates.len() == limit || (bytes > BATCH_BYTES && gates.len() >= LEAST_ON_A_PAGE) {
                    let next_cursor = gates.last().map(|last| last.id.to_string());
                    return Ok(doubts.page(gates, next_cursor));
                }
                gates.push(gate);
            }
            if found.len() < batch_size && batch.len() == found.len() {
                return Ok(doubts.page(gates, None));
            }
            filter.before = batch.last().map(|last| last.id.clone());
            examined += batch.len();
            batch_size = MOST_LIMIT + 1;
        }
        Ok(doubts.page(gates, filter.before.map(|id| id.to_string())))
    }

    /// The newest `count` gates of all the sources together.
    async fn merged(&self, sources: &[(Scope, Stage)], filter: &Filter, count: usize) -> Result<Vec<Found>> {
        let mut by_id = BTreeMap::new();
        for (scope, stage) in sources {
            let found = self.store.find(scope, *stage, filter, count).await?;
            by_id.extend(found.into_iter().map(|one| (one.id.clone(), one)));
        }
        Ok(by_id.into_values().rev().take(count).collect())
    }

    /// Queries that between them find every gate that the caller may see in the wanted states.
    pub(super) async fn sources(
        &self,
        wanted: &Wanted<'_>,
        doubts: &mut Doubts,
    ) -> Result<Vec<(Scope, Stage)>> {
        let mut stages: Vec<_> = wanted.states.iter().copied().map(Stage::Stored).collect();
        if wanted.waiting_on_me {
            stages = vec![Stage::Stored(Status::Pending)];
        } else if wanted.undo.is_some() {
            stages = vec![Stage::Owing];
        } else if stages.is_empty() {
            stages.push(Stage::Any);
        }
        let scopes = self.scopes(wanted, doubts).await?;
        let mut sources: Vec<_> =
            scopes.iter().flat_map(|scope| stages.iter().map(|stage| (scope.clone(), *stage))).collect();
        // The sweeper may not yet have stored an expiry, or an escalation to this caller.
        if wanted.caller.actor.is_person() {
            sources.push((Scope::All, Stage::DueBy(wanted.now)));
        } else if stages != [Stage::Any] {
            // A short page's cursor is the last gate examined, so an agent examines only its own.
            sources.extend(scopes.into_iter().map(|scope| (scope, Stage::DueBy(wanted.now))));
        }
        Ok(sources)
    }

    async fn scopes(&self, wanted: &Wanted<'_>, doubts: &mut Doubts) -> Result<Vec<Scope>> {
        let Wanted { caller, config, now, .. } = *wanted;
        let viewer = &caller.actor;
        let mut scopes = vec![Scope::OpenedBy(viewer.clone()), Scope::Naming(viewer.clone())];
        if wanted.mine {
            return Ok(scopes);
        }
        if self.sees_all(caller) && !wanted.waiting_on_me {
            return Ok(vec![Scope::All]);
        }
        let mut lists = Vec::new();
        for kind in config.kinds.values().filter(|_| viewer.is_person()) {
            lists.push((Scope::Kind(kind.name.clone()), kind.approvers.clone()));
            if !kind.break_glass.is_empty() && !wanted.waiting_on_me {
                lists.push((Scope::Kind(kind.name.clone()), kind.break_glass.clone()));
            }
            let by_rules =
                config.requirements_of_rules(&kind.name).into_iter().flat_map(|need| need.approvers);
            for entry in by_rules.chain(kind.escalate.iter().flat_map(|step| step.to.clone())) {
                lists.push((Scope::PutTo(entry.clone()), vec![entry]));
            }
        }
        let checks: Vec<_> =
            lists.iter().map(|(_, list)| self.is_on(list, None, viewer, config, now)).collect();
        let answers = futures_util::future::join_all(checks).await;

        for ((scope, _), is_on) in lists.into_iter().zip(answers) {
            // A list that cannot be checked is searched too, to learn whether anything is missed.
            let may_be_on = match is_on {
                Err(Error::Unchecked(failure)) => {
                    doubts.failure = Some(failure);
                    true
                }
                is_on => is_on?,
            };
            if may_be_on && !scopes.contains(&scope) {
                scopes.push(scope);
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
        let kind = config.kinds.get(&gate.kind);
        let may_agree = kind.is_some_and(|kind| gate.check_may_agree(&caller.actor, kind).is_ok());
        if !may_agree || gate.has_vote_of(&caller.actor) {
            return Ok(false);
        }
        if gate.questions.is_empty() {
            return self.is_approver(&caller.actor, gate, config, now).await;
        }
        let membership =
            self.membership(gate, &gate.live_requirements(config), &[&caller.actor], config, now).await?;
        Ok(gate.check_is_on_enough_lists(&caller.actor, &membership).is_ok())
    }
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
        Ok(Self { caller, config, now, states, waiting_on_me, mine, undo: query.undo, search })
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

fn filter(query: &ListQuery, config: &Config) -> Filter {
    let requesters =
        query.requester.iter().flat_map(|name| config.person(name).into_iter().chain([Actor::agent(name)]));
    let id_or_name = |name: &String| config.person(name).map_or_else(|| name.clone(), |person| person.id);
    Filter {
        kind: query.kind.clone(),
        requesters: requesters.collect(),
        subject_prefix: query.subject_prefix.clone().filter(|prefix| !prefix.is_empty()),
        decided_by: query.decided_by.as_ref().map(id_or_name),
        since: query.since,
        until: query.until,
        id_prefix: query.id_prefix.as_deref().map(GateId::prefix),
        before: query.cursor.as_deref().filter(|cursor| !cursor.is_empty()).map(GateId::from),
        weighs_timelines: false,
        is_by_expiry: false,
    }
}
