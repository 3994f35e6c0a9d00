//! Lists: the store's indexes propose gates, and each is then judged as it stands now.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use futures_util::FutureExt;
use jiff::Timestamp;

use super::wanted::{Doubts, Wanted};
use super::{Error, Reading, Result, Unchecked};
use crate::config::Config;
use crate::gate::{Actor, Caller, GateId};
use crate::messages::StoredGate;
use crate::store::{BATCH_BYTES, Filter, Found, Place, Scope, Search, Stage, fitting};
use crate::wire::ListQuery;

const DEFAULT_LIMIT: usize = 50;
const MOST_LIMIT: usize = 200;
const MOST_NAMED: usize = 10;

/// However large they are, so that a page shows whether the start of an id fits several gates.
const LEAST_ON_A_PAGE: usize = 2;

/// How many gates one call examines before it returns a short page.
pub(super) const MOST_EXAMINED: usize = 5000;

const MOST_INDEXED_BATCHES: usize = 10;

pub struct Page {
    /// Newest first.
    pub gates: Vec<StoredGate>,
    /// `None` on the last page. Only that marks the end: a page may be short.
    pub next_cursor: Option<String>,
    /// Why gates are missing that may be the caller's to see.
    unchecked: Option<Unchecked>,
    /// Gates that cannot be read, for someone who may see every gate.
    set_aside: Vec<GateId>,
    is_indexing: bool,
}

impl Page {
    pub(super) fn of(gates: Vec<StoredGate>, next_cursor: Option<String>, doubts: Doubts) -> Self {
        Self { gates, next_cursor, unchecked: doubts.cause(), set_aside: Vec::new(), is_indexing: false }
    }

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
        let indexing = self
            .is_indexing
            .then(|| "The search index is still being built, so some gates may be left out.".to_owned());
        unchecked.chain(set_aside).chain(indexing).reduce(|all, next| format!("{all} {next}"))
    }

    /// For a reader who must have every gate or none.
    fn whole(self) -> Result<Self> {
        self.unchecked.clone().map_or(Ok(self), |why| Err(Error::Unchecked(why)))
    }
}

/// Where a list's candidates come from, and so their order.
enum Route {
    ById(Vec<(Scope, Stage)>),
    ByDate(Vec<Scope>, Vec<Stage>, Search),
}

impl Reading {
    pub async fn list(&self, caller: &Caller, query: &ListQuery) -> Result<Page> {
        let page = self.find(caller, query, None, false).boxed().await?;
        let page = self.with_set_aside(page, caller, query).await?;
        // The start of an id stands for a gate only if no other starts like that.
        if query.id_prefix.is_some() { page.whole() } else { Ok(page) }
    }

    /// A page that leaves room for its gates' timelines, and has no gate missing.
    pub(super) async fn list_for_export(&self, caller: &Caller, query: &ListQuery) -> Result<Page> {
        self.with_set_aside(self.find(caller, query, None, true).boxed().await?, caller, query).await?.whole()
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

    /// Like a list, by [date](crate::gate::Gate::dated) and through the search index.
    pub async fn history(
        &self,
        caller: &Caller,
        query: &ListQuery,
        during: Range<Timestamp>,
    ) -> Result<Page> {
        self.with_set_aside(self.find(caller, query, Some(during), false).boxed().await?, caller, query).await
    }

    /// `during` is present for the history.
    async fn find(
        &self,
        caller: &Caller,
        query: &ListQuery,
        during: Option<Range<Timestamp>>,
        weighs_timelines: bool,
    ) -> Result<Page> {
        let limit = match query.limit.unwrap_or(DEFAULT_LIMIT) {
            0 => return Err(Error::BadRequest(format!("limit must be from 1 to {MOST_LIMIT}."))),
            limit => limit.min(MOST_LIMIT),
        };
        let (config, now) = (self.config(), self.now().await?);
        let (wanted, mut doubts) = (Wanted::new(query, caller, &config, now)?, Doubts::default());
        let scopes = self.scopes(&wanted, &mut doubts).await?;
        let filter = Filter { weighs_timelines, ..filter(query, &config) };
        let mut is_indexing = false;
        let route = match during.or((!wanted.words.is_empty()).then_some(Timestamp::MIN..Timestamp::MAX)) {
            Some(during) => {
                // The warning must not tell whether a gate that cannot be shown has the words.
                let scopes =
                    if wanted.words.is_empty() { scopes.all() } else { scopes.only_sure(&mut doubts) };
                is_indexing = self.catch_the_index_up().boxed().await;
                Route::ByDate(
                    scopes,
                    wanted.stages(),
                    Search { words: wanted.words.clone(), during, before: None },
                )
            }
            None => Route::ById(wanted.sources(&scopes.all())),
        };
        let page =
            |doubts: Doubts, gates, next_cursor| Page { is_indexing, ..Page::of(gates, next_cursor, doubts) };

        // One more than a page shows whether another follows.
        let (mut gates, mut last_shown) = (Vec::new(), None);
        let mut cursor = query.cursor.clone().filter(|cursor| !cursor.is_empty());
        let (mut batch_size, mut examined, mut bytes) = (limit + 1, 0, 0);
        while examined < MOST_EXAMINED {
            let candidates = self.candidates(&route, &filter, cursor.as_deref(), batch_size).boxed().await?;
            let (found, cursors): (Vec<_>, Vec<_>) = candidates.into_iter().unzip();
            let batch = fitting(&found);
            let details: HashMap<_, _> =
                batch.iter().zip(&cursors).map(|(one, cursor)| (&one.id, (one.bytes, cursor))).collect();
            for gate in self.store.load(batch).await? {
                let Some((size, cursor)) = details.get(&gate.id) else { continue };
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
                if !wanted.words.is_empty()
                    && !wanted.has_its_words(&self.copy_for(caller, gate.clone()).await.gate)
                {
                    continue;
                }
                bytes += size;
                if gates.len() == limit || (bytes > BATCH_BYTES && gates.len() >= LEAST_ON_A_PAGE) {
                    return Ok(page(doubts, self.copies_for(caller, gates).await, last_shown));
                }
                gates.push(gate);
                last_shown = Some(String::clone(cursor));
            }
            if found.len() < batch_size && batch.len() == found.len() {
                return Ok(page(doubts, self.copies_for(caller, gates).await, None));
            }
            cursor = cursors.into_iter().take(batch.len()).next_back();
            examined += batch.len();
            batch_size = MOST_LIMIT + 1;
        }
        Ok(page(doubts, self.copies_for(caller, gates).await, cursor))
    }

    async fn copies_for(&self, caller: &Caller, gates: Vec<StoredGate>) -> Vec<StoredGate> {
        futures_util::future::join_all(gates.into_iter().map(|gate| self.copy_for(caller, gate))).await
    }

    /// So that a search finds what has just happened. Returns whether the index still lacks something, as it
    /// does for a while after an upgrade. A database that takes no writes can still be searched.
    async fn catch_the_index_up(&self) -> bool {
        for _ in 0..MOST_INDEXED_BATCHES {
            match self.store.index_some().await {
                Ok(true) => {}
                Ok(false) => return false,
                Err(_) => break,
            }
        }
        true
    }

    /// The next `count` after the cursor, each with its own.
    async fn candidates(
        &self,
        route: &Route,
        filter: &Filter,
        cursor: Option<&str>,
        count: usize,
    ) -> Result<Vec<(Found, String)>> {
        let foreign = || Error::BadRequest("cursor must be the next_cursor of an earlier page.".to_owned());
        match route {
            Route::ById(sources) => {
                let filter = Filter { before: cursor.map(GateId::from), ..filter.clone() };
                if filter.before.as_ref().is_some_and(|id| !id.is_well_formed()) {
                    return Err(foreign());
                }
                let mut by_id = BTreeMap::new();
                for (scope, stage) in sources {
                    let found = self.store.find(scope, *stage, &filter, count).await?;
                    by_id.extend(found.into_iter().map(|one| (one.id.0.clone(), one)));
                }
                Ok(by_id.into_iter().rev().take(count).map(|(id, one)| (one, id)).collect())
            }
            Route::ByDate(scopes, stages, search) => {
                let before = cursor.map(str::parse::<Place>).transpose().map_err(|_| foreign())?;
                let found = self
                    .store
                    .search((scopes, stages), filter, &Search { before, ..search.clone() }, count)
                    .await?;
                Ok(found.into_iter().map(|(one, place)| (one, place.to_string())).collect())
            }
        }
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
        ..Filter::default()
    }
}
