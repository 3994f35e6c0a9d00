//! `signoff explain --since`: stored gates, opened again against the file.
//!
//! Each is opened as it was proposed and at its own time, oldest first, so that limits fill up and
//! people's rejections pause releases as they would have. Both start empty at `since`.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{blank_request, open};
use crate::config::Config;
use crate::gate::{
    self, ActorType, Caller, Census, Event, EventType, Gate, GateId, Limit, PAUSE_AFTER_REJECTION, Request,
    Rulebook, Status, Verdict, Via, duration,
};
use crate::host::report::{self, Report, count};
use crate::messages::StoredGate;
use crate::service::Inspection;

pub async fn since(
    since: Timestamp,
    is_wanted: impl Fn(&Gate) -> bool,
    config: &Config,
    store: &Inspection,
) -> Result<Report> {
    let (ids, mut history) = survey(store, since).await?;
    let ttls = store.ttls().await?;

    let mut report = Report::default();
    let (mut replayed, mut differing, mut against_people) = (0, 0, 0);
    for id in ids.iter().rev() {
        let Some((stored, events)) = store.gate(id).await? else { continue };
        let would = history.replay(&stored, ttls.get(&stored.kind).copied(), config);
        let would = would.unwrap_or_else(|why| Course::NotOpened(why.to_string()));
        if !is_wanted(&stored) {
            continue;
        }
        replayed += 1;
        let was = Course::of(&stored, &events);
        if was.is_like(&would) {
            continue;
        }
        differing += 1;
        report.section(&format!("{id}: {} for {}, {:.0}", stored.kind, stored.requester, stored.opened_at));
        report.line("title", stored.headline());
        report.line("was", format!("{was}; now {}", stored.status()));
        report.line("would be", would.to_string());
        if matches!(would, Course::Released(_) | Course::Delayed(_)) && was_overruled(&stored) {
            against_people += 1;
            report.line("CAUTION", "a person rejected or edited this gate");
        }
    }
    report.section(&format!("{differing} of {} would have gone differently.", count(replayed, "gate")));
    if against_people > 0 {
        let gates = count(against_people, "gate");
        report.section(&format!("The rules would let through {gates} that a person rejected or edited."));
    }
    Ok(report)
}

/// The gates to replay, newest first, and the rejections among them. Gates can be large, so only
/// their ids are kept.
async fn survey(store: &Inspection, since: Timestamp) -> Result<(Vec<GateId>, History)> {
    let (mut ids, mut history) = (Vec::new(), History::default());
    loop {
        let page = store.gates(since, ids.last().cloned()).await?;
        if page.is_empty() {
            return Ok((ids, history));
        }
        for gate in page {
            history.note_rejection(&gate);
            ids.push(gate.gate.id);
        }
    }
}

fn rejected_by_a_person_at(gate: &Gate) -> Option<Timestamp> {
    let decision = gate.state.decision().filter(|decision| decision.verdict == Verdict::Rejected)?;
    decision.by.iter().any(|actor| actor.is_person()).then_some(decision.at)
}

/// As far as the file can tell.
fn is_from_a_stranger(gate: &Gate, config: &Config) -> bool {
    let list = config.kind(&gate.kind).and_then(|kind| config.list_that_vouches_for(&gate.requester, kind));
    let people = list.and_then(|list| config.people_on(list, gate));
    people.is_some_and(|people| !people.iter().any(|person| person.is(&gate.requester)))
}

fn was_overruled(gate: &Gate) -> bool {
    gate.is_edited() || rejected_by_a_person_at(gate).is_some()
}

/// What the store's census would have counted.
#[derive(Default)]
struct History {
    /// By requester and kind.
    rejections: HashMap<(String, String), BTreeSet<Timestamp>>,
    /// The first rejection of each subject.
    rejected_subjects: HashMap<String, Timestamp>,
    /// By rule, in order.
    releases: HashMap<String, Vec<Timestamp>>,
}

impl History {
    fn note_rejection(&mut self, gate: &Gate) {
        let Some(at) = rejected_by_a_person_at(gate) else { return };
        self.rejections.entry((gate.requester.key(), gate.kind.clone())).or_default().insert(at);
        if let Some(subject) = &gate.subject {
            let first = self.rejected_subjects.entry(subject.clone()).or_insert(at);
            *first = at.min(*first);
        }
    }

    fn census(&self, draft: &Gate, limits: Vec<Limit>, config: &Config) -> Census {
        let now = draft.opened_at;
        let used = |limit: Limit| {
            let releases = self.releases.get(&limit.rule).into_iter().flatten().rev();
            let used = releases.take_while(|at| **at > duration::before(now, limit.per)).count();
            (limit, used)
        };
        let rejections = self.rejections.get(&(draft.requester.key(), draft.kind.clone()));
        let latest = rejections.and_then(|rejections| rejections.range(..=now).next_back());
        let of_subject = draft.subject.as_ref().and_then(|subject| self.rejected_subjects.get(subject));
        Census {
            limits: limits.into_iter().map(used).collect(),
            recently_rejected: latest.is_some_and(|at| *at > duration::before(now, PAUSE_AFTER_REJECTION)),
            subject_rejected: of_subject.is_some_and(|at| *at <= now),
            requester_is_a_stranger: is_from_a_stranger(draft, config),
            ..Census::default()
        }
    }

    fn replay(
        &mut self,
        stored: &StoredGate,
        admins_ttl: Option<Duration>,
        config: &Config,
    ) -> Result<Course> {
        let kind = config.kind(&stored.kind).context("its kind is gone")?;
        let (caller, then) = (Caller::new(stored.requester.clone(), Via::Cli), stored.opened_at);
        // A context that was over the limit is gone, but it was given.
        let omitted = stored.context_omitted.then(|| "(omitted)".to_owned());
        let blank = blank_request(&caller, kind, config)?;
        let mut requester_details = blank.requester_details.clone();
        requester_details.extend(stored.requester_details.fields().map(|(name, value)| (name.into(), value)));
        let request = Request {
            title: stored.title.clone(),
            context: stored.context.clone().or(omitted),
            subject: stored.subject.clone(),
            input: stored.proposed_input().clone(),
            questions: stored.questions.clone(),
            on_behalf_of: stored.on_behalf_of.clone(),
            barred: stored.barred.clone(),
            owner: stored.owner.clone(),
            standard_ttl: admins_ttl.unwrap_or(kind.ttl),
            requester_details,
            ..blank
        };
        let draft = gate::draft(request, kind, then)?;
        // With the values that were found then, trusted or not as they would be now.
        let facts =
            stored.facts.iter().filter_map(|fact| Some(kind.fact(&fact.name)?.found(fact.value.clone())));
        let draft = draft.complete(gate::Found { facts: facts.collect(), errors: Vec::new() })?;
        let can_be_displayed = stored.messages.route.is_some() && kind.channel.is_some();
        let census = self.census(&draft, config.ruling(&draft, then).limits, config);
        let mut opened = open(&draft, &Census { can_be_displayed, ..census }, config)?;
        for rule in opened.spent_limits {
            self.releases.entry(rule).or_default().push(then);
        }
        // The stored gate also has what its edits made the rules ask for.
        if stored.is_edited() {
            opened.gate.requirements.extend(config.ruling(stored, then).requirements);
        }
        Ok(Course::of(&opened.gate, &opened.events))
    }
}

/// How a gate began.
#[derive(strum::Display)]
enum Course {
    #[strum(to_string = "not opened: {0}")]
    NotOpened(String),
    #[strum(to_string = "refused by rule {0}")]
    Refused(String),
    #[strum(to_string = "released by rule {0}")]
    Released(String),
    #[strum(to_string = "delayed by rule {0}")]
    Delayed(String),
    #[strum(to_string = "put to {0}")]
    Waited(String),
}

impl Course {
    fn of(gate: &Gate, events: &[Event]) -> Self {
        let window = gate.state.window();
        let of_window =
            |event: &&Event| matches!(event.r#type, EventType::WindowStarted | EventType::WindowStopped);
        let delayed_by =
            window.map(|window| &window.rule).or_else(|| events.iter().find(of_window)?.rule.as_ref());
        let mut deciders = gate.state.decision().into_iter().flat_map(|decision| &decision.by);
        let decided_by = deciders.find(|actor| actor.r#type == ActorType::Rule);
        match (delayed_by, decided_by) {
            (Some(rule), _) => Self::Delayed(rule.clone()),
            (None, Some(rule)) if gate.status() == Status::Rejected => Self::Refused(rule.name.clone()),
            (None, Some(rule)) => Self::Released(rule.name.clone()),
            (None, None) => Self::Waited(asked(gate)),
        }
    }

    /// Renaming a rule changes nothing.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Waited(these), Self::Waited(those)) => these == those,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// The kind's own list is read live and grows by escalation, so only its quorum is compared.
fn asked(gate: &Gate) -> String {
    let describe = |requirement: &gate::Requirement| match requirement.rule {
        Some(_) => report::quorum_of(requirement.quorum, &requirement.approvers),
        None => format!("{} of the kind's approvers", requirement.quorum),
    };
    let each: BTreeSet<_> = gate.requirements.iter().map(describe).collect();
    Vec::from_iter(each).join(" and ")
}
