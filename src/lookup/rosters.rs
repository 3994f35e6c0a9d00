//! Who is on call, fast enough to ask during a click.
//!
//! An answer counts until its roster's `cache` has passed, and a fresh one is asked for at half that age. Callers
//! share one call. Each waits only briefly, but the call carries on without them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::{Looker, Patience, Trouble};
use crate::config::{Config, Members, Roster};
use crate::gate::action::Values;
use crate::gate::{GateId, Input, Inputs, Layout, duration};

/// Half of the three seconds in which a click must be answered.
const PATIENCE: Duration = Duration::from_millis(1500);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(5);
/// After so long without an answer, a roster is taken to be empty, and is reported.
const GIVEN_UP_AFTER: Duration = Duration::from_mins(1);

#[derive(Clone, Debug)]
pub struct Shift {
    /// As the roster gave them.
    pub names: Arc<[String]>,
    pub asked_at: Timestamp,
}

/// It never quotes an answer.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("The roster {roster} {problem}")]
pub struct Silence {
    pub roster: String,
    problem: String,
    pub is_lasting: bool,
}

/// By the configuration's fingerprint and the roster's name, so that no answer outlives its definition.
pub(super) type Memories = Mutex<HashMap<(String, String), Arc<Mutex<Memory>>>>;

#[derive(Default)]
pub(super) struct Memory {
    shift: Option<Shift>,
    under_way: Option<(Instant, Shared<BoxFuture<'static, ()>>)>,
    last_asked_at: Option<Timestamp>,
    /// When the first call was made since the last answer.
    unanswered_since: Option<Timestamp>,
    problem: Option<String>,
}

impl Memory {
    fn recall(&self, roster: &Roster, now: Timestamp) -> Result<Shift, Silence> {
        let fresh = self.shift.clone().filter(|shift| now < duration::after(shift.asked_at, roster.cache));
        fresh.ok_or_else(|| Silence {
            roster: roster.name.clone(),
            problem: self.problem.clone().unwrap_or_else(|| "has not answered yet.".to_owned()),
            is_lasting: self
                .unanswered_since
                .is_some_and(|since| duration::after(since, GIVEN_UP_AFTER) <= now),
        })
    }

    fn is_due(&self, roster: &Roster, now: Timestamp) -> bool {
        let pause =
            if self.problem.is_some() { ASK_AGAIN_AFTER.min(roster.cache / 2) } else { roster.cache / 2 };
        self.under_way.is_none() && self.last_asked_at.is_none_or(|at| duration::after(at, pause) <= now)
    }
}

impl Looker {
    pub async fn on_call(
        self: &Arc<Self>,
        roster: &Roster,
        config: &Config,
        now: Timestamp,
    ) -> Result<Shift, Silence> {
        let known = self.memory(roster, config).lock().recall(roster, now);
        if known.is_ok() { known } else { self.keep_fresh(roster, config, now).await }
    }

    /// The same, after asking again if that is due.
    pub async fn keep_fresh(
        self: &Arc<Self>,
        roster: &Roster,
        config: &Config,
        now: Timestamp,
    ) -> Result<Shift, Silence> {
        let memory = self.memory(roster, config);
        let under_way = {
            let mut known = memory.lock();
            if known.is_due(roster, now) {
                let call = self.clone().learn(memory.clone(), roster.clone(), config.clone(), now);
                let call = call.boxed().shared();
                tokio::spawn(call.clone());
                (known.under_way, known.last_asked_at) = (Some((Instant::now(), call)), Some(now));
                known.unanswered_since.get_or_insert(now);
            }
            known.under_way.clone()
        };
        if let Some((began, call)) = under_way {
            timeout_at(began + PATIENCE, call).await.ok();
        }
        memory.lock().recall(roster, now)
    }

    /// For a reload, which may follow a change at the other end.
    pub fn forget_rosters(&self) {
        self.rosters.lock().clear();
    }

    fn memory(&self, roster: &Roster, config: &Config) -> Arc<Mutex<Memory>> {
        self.rosters.lock().entry((config.fingerprint.clone(), roster.name.clone())).or_default().clone()
    }

    async fn learn(
        self: Arc<Self>,
        memory: Arc<Mutex<Memory>>,
        roster: Roster,
        config: Config,
        asked_at: Timestamp,
    ) {
        let names = self.ask_roster(&roster, &config).await;
        let mut known = memory.lock();
        known.under_way = None;
        match names {
            Ok(names) => {
                known.shift = Some(Shift { names: names.into(), asked_at });
                (known.unanswered_since, known.problem) = (None, None);
            }
            Err(problem) => {
                if known.problem.replace(problem.clone()).as_ref() != Some(&problem) {
                    tracing::warn!("The roster {} {problem}", roster.name);
                }
            }
        }
    }

    /// One call, waited for to its end. The error follows the roster's name.
    pub async fn ask_roster(&self, roster: &Roster, config: &Config) -> Result<Vec<String>, String> {
        let names = self.names_on(roster, config).await;
        self.count(&roster.name, "roster", &names);
        names.map_err(|trouble| trouble.problem)
    }

    async fn names_on(&self, roster: &Roster, config: &Config) -> Result<Vec<String>, Trouble> {
        let began = Instant::now();
        let call = roster.call.build(&Values::new(
            &GateId::from(""),
            &Inputs::Any,
            &Input::new(),
            Layout::default(),
        ));
        let call = call.map_err(|why| Trouble::lasting(format!("cannot be asked: {why}.")))?;
        let answered = self
            .ask(&format!("roster {}", roster.name), &roster.call, &call, &config.secrets, Patience::Timed)
            .boxed()
            .await?;
        if began.elapsed() >= roster.cache {
            return Err(Trouble::lasting("took longer to answer than its cache lasts; lengthen cache."));
        }
        let answer = answered.successful(roster.success_when.as_ref())?;
        let names = roster.members.names(&answer).map_err(|why| answered.but(&format!("members {why}")))?;
        match !names.is_empty() && config.named(&names) == Members::default() {
            true => Err(answered.but("members gives no address, Slack id or name that is in [people]")),
            false => Ok(names),
        }
    }
}
