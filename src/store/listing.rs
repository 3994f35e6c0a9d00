//! Candidates for a list, newest first.
//!
//! A query reads along one index, and tests the rest of what is asked on each gate until the page is full. Where
//! several indexes would do, the latest gates are tried first, and then the index that has the fewest. SQLite's
//! planner cannot know which that is. The service merges the queries that a viewer needs, and has the last word.

use super::filter::{Ids, after_all_with, push_prefix, push_requesters};
use super::sql::{Sql, sql};
use super::{Batch, Filter, Found, Result, Scope, Stage, Store};
use crate::gate::{Actor, GateId, Status};

/// Fewer than the store has connections, so that long searches always leave one for the sweep.
pub(super) const MOST_AT_ONCE: usize = 3;

/// How many of a scope's latest gates are tried first.
const RECENT: usize = 1000;

/// Counting further, to find the shortest index, would take longer than most lists do.
const MOST_COUNTED: usize = 100_000;

const PENDING: Stage = Stage::Stored(Status::Pending);

impl Store {
    pub async fn candidates(
        &self,
        scope: &Scope,
        stage: Stage,
        filter: &Filter,
        limit: usize,
    ) -> Result<Batch> {
        self.batch(&self.find(scope, stage, filter, limit).await?, limit).await
    }

    pub async fn find(
        &self,
        scope: &Scope,
        stage: Stage,
        filter: &Filter,
        limit: usize,
    ) -> Result<Vec<Found>> {
        let _turn = self.listings.acquire().await;
        Listing { store: self, scope, stage, filter }.find(limit, RECENT).await
    }
}

#[derive(Clone, Copy)]
pub(super) struct Listing<'a> {
    pub store: &'a Store,
    pub scope: &'a Scope,
    pub stage: Stage,
    pub filter: &'a Filter,
}

/// An index, and the part of it that a query may read along.
#[derive(Clone, PartialEq)]
enum Lead<'a> {
    Scope(Scope),
    Stage,
    Requesters(&'a [Actor]),
    /// The subjects with this prefix. They are not in id order, so all of them are read.
    Subjects(&'a str),
}

impl<'a> Listing<'a> {
    pub(super) async fn find(self, limit: usize, recent: usize) -> Result<Vec<Found>> {
        let (ids, own, others) = (self.ids().await?, Lead::Scope(self.scope.clone()), self.other_leads());
        match (self.scope, self.stage, others.as_slice()) {
            (_, Stage::DueBy(_) | Stage::Owing, _) => return self.page(&Lead::Stage, &ids, limit).await,
            (_, _, []) => return self.page(&own, &ids, limit).await,
            (Scope::All, _, [only]) if !matches!(only, Lead::Subjects(_)) => {
                return self.page(only, &ids, limit).await;
            }
            _ => {}
        }
        let Some(floor) = self.nth(&own, &ids, recent).await? else {
            return self.page(&own, &ids, limit).await;
        };
        let found = self.page(&own, &Ids { from: Some(floor), ..ids.clone() }, limit).await?;
        if found.len() == limit {
            return Ok(found);
        }
        let (mut shortest, mut least) = (others.first().unwrap_or(&own), MOST_COUNTED);
        for lead in others.iter().chain([&own]) {
            let length = self.count(lead, &ids, least).await?;
            if length < least {
                (shortest, least) = (lead, length);
            }
        }
        self.page(shortest, &ids, limit).await
    }

    /// An id begins with the time of its gate's opening, unless it is marked as late. So `until` bounds ids too.
    async fn ids(self) -> Result<Ids> {
        let ids = self.filter.ids();
        let Some(until) = self.filter.until else { return Ok(ids) };
        let first = GateId::first_at(until);
        let select = "SELECT max(id) FROM gates WHERE has_late_id = 1 AND id >= $1 AND opened_at < $2";
        let latest = sql!(select, &first, until).one(self.store).await?;
        let below = latest.get::<Option<&str>>(0)?.map_or(first.0, after_all_with);
        Ok(Ids { below: ids.below.into_iter().chain([below]).min(), ..ids })
    }

    /// Those besides the scope's.
    fn other_leads(self) -> Vec<Lead<'a>> {
        let Filter { subject_prefix, decided_by, kind, requesters, .. } = self.filter;
        let scopes = [decided_by.clone().map(Scope::DecidedBy), kind.clone().map(Scope::Kind)];
        let mut leads = Vec::from_iter(subject_prefix.as_deref().map(Lead::Subjects));
        leads.extend(scopes.into_iter().flatten().filter(|scope| scope != self.scope).map(Lead::Scope));
        leads.extend((!requesters.is_empty()).then_some(Lead::Requesters(requesters)));
        let own = Lead::Scope(self.scope.clone());
        let is_covered = leads.iter().chain([&own]).any(|lead| self.index_of_the_pending(lead).is_some());
        leads.extend((self.stage != Stage::Any && !is_covered).then_some(Lead::Stage));
        leads
    }

    async fn page(self, lead: &Lead<'_>, ids: &Ids, limit: usize) -> Result<Vec<Found>> {
        let mut select = self.filter.select_found();
        let id = self.push_source(&mut select, lead, true);
        ids.push_tests(&mut select, id);
        if *lead != Lead::Scope(self.scope.clone()) {
            self.scope.push_test(select.push(" AND "));
        }
        self.stage.push_test(&mut select);
        let is_by_subject = matches!(lead, Lead::Subjects(_));
        let subject_prefix = self.filter.subject_prefix.clone().filter(|_| !is_by_subject);
        Filter { subject_prefix, ..self.filter.clone() }.push_tests(&mut select);
        // By the bare column, PostgreSQL would read along the ids after all.
        let order = if is_by_subject && self.store.is_postgres() { "id || ''" } else { id };
        select.push(" ORDER BY ").push(order).push(" DESC LIMIT ").bind(limit);
        select.found(self.store).await
    }

    /// The id that has `newer` before it.
    async fn nth(self, lead: &Lead<'_>, ids: &Ids, newer: usize) -> Result<Option<String>> {
        let mut select = sql!("SELECT ");
        select.push(if audience_of(lead).is_some() { "gate_id" } else { "id" });
        let id = self.push_source(&mut select, lead, false);
        ids.push_tests(&mut select, id);
        select.push(" ORDER BY ").push(id).push(" DESC LIMIT 1 OFFSET ").bind(newer);
        select.first(self.store).await?.map(|row| row.get(0)).transpose()
    }

    async fn count(self, lead: &Lead<'_>, ids: &Ids, most: usize) -> Result<usize> {
        let mut count = sql!("SELECT count(*) FROM (SELECT 1");
        let id = self.push_source(&mut count, lead, false);
        if !matches!(lead, Lead::Subjects(_)) {
            ids.push_tests(&mut count, id);
        }
        count.push(" LIMIT ").bind(most).push(") AS counted");
        count.one(self.store).await?.count(0)
    }

    /// Appends a `FROM` and a `WHERE` that read the lead's index alone, or `with_gates` their rows too. Returns the
    /// column that gives the order.
    fn push_source(self, select: &mut Sql, lead: &Lead, with_gates: bool) -> &'static str {
        if let Some(name) = audience_of(lead) {
            select.push(" FROM audience").push(if with_gates {
                " CROSS JOIN gates WHERE id = gate_id AND"
            } else {
                " WHERE"
            });
            select.push(" name = ").bind(name);
            return "gate_id";
        }
        select.push(" FROM gates");
        if let Some(index) = self.index_of(lead).filter(|_| !self.store.is_postgres()) {
            select.push(" INDEXED BY ").push(index);
        }
        select.push(" WHERE TRUE");
        match lead {
            Lead::Scope(scope) => scope.push_test(select.push(" AND ")),
            Lead::Stage => self.stage.push_test(select),
            Lead::Requesters(requesters) => push_requesters(select, requesters),
            Lead::Subjects(prefix) => push_prefix(select.push(" AND subject IS NOT NULL"), "subject", prefix),
        }
        if self.index_of_the_pending(lead).is_some() {
            PENDING.push_test(select);
        }
        "id"
    }

    fn index_of(self, lead: &Lead) -> Option<&'static str> {
        self.index_of_the_pending(lead).or(match (lead, self.stage) {
            (Lead::Scope(Scope::Kind(_)), _) => Some("gates_by_kind"),
            (Lead::Scope(Scope::OpenedBy(_)) | Lead::Requesters(_), _) => Some("gates_by_requester"),
            (Lead::Subjects(_), _) => Some("gates_by_subject"),
            (Lead::Stage, Stage::Stored(_)) => Some("gates_by_state"),
            (Lead::Stage, Stage::DueBy(_)) => Some("gates_due"),
            (Lead::Stage, Stage::Owing) => Some("gates_owing"),
            (Lead::Scope(_), _) | (Lead::Stage, Stage::Any) => None,
        })
    }

    fn index_of_the_pending(self, lead: &Lead) -> Option<&'static str> {
        match (lead, self.stage) {
            (Lead::Scope(Scope::PendingOf(_)), _) | (Lead::Scope(Scope::Kind(_)), PENDING) => {
                Some("pending_by_kind")
            }
            (Lead::Scope(Scope::OpenedBy(_)) | Lead::Requesters(_), PENDING) => Some("pending_by_requester"),
            _ => None,
        }
    }
}

fn audience_of(lead: &Lead) -> Option<String> {
    if let Lead::Scope(scope) = lead { scope.name() } else { None }
}
