//! The judge. It knows what really happened, reads the database for itself, and shares no rule with the step.

mod pages;
mod record;
mod restore;
mod safeguards;

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use futures_executor::block_on;
use jiff::Timestamp;
use sqlx::{Connection, SqliteConnection};

use super::network::Slack;
use super::node::Site;
use crate::gate::{
    Actor, Decision, Ending, Event, EventType, Gate, GateId, Performer, Refusal, Status, Verdict,
};
use crate::messages::{Card, StoredGate};
use crate::record::Checkpoint;
use crate::slack_ui::Scene;
use crate::store::{Clock, document};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    Durable,
    OneDecision,
    WhatWasShownIsWhatRuns,
    AtMostOnce,
    ATrueRecord,
    TooLateIsNo,
    TheCredentialSaysWhoYouAre,
    WhatARequesterWritesCannotRelease,
    SlackCatchesUp,
    FailClosed,
    TakenBack,
    // What single features promise.
    OnceForEachKey,
    WithinConcurrency,
    EmergenciesAreTold,
    NoPageLeftOpen,
    TheRecordVerifies,
}

pub struct Broken(pub Promise, String);

impl std::fmt::Debug for Broken {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:?} is broken: {}", self.0, self.1)
    }
}

macro_rules! promise {
    ($promise:ident, $gate:expr, $holds:expr) => {
        if !$holds {
            return Err(Broken(Promise::$promise, format!("not {}\n{:#?}", stringify!($holds), $gate)));
        }
    };
}
use promise;

/// What was said or done outside the database.
pub enum Statement {
    /// `action` is what the person means, after their edit if they made one.
    Agrees {
        gate: GateId,
        person: Actor,
        action: String,
        /// Whether their card said that a backup was restored.
        is_warned: bool,
    },
    /// What someone was told who tried to decide a gate that was already decided.
    CameLate {
        gate: GateId,
        refusal: Option<Refusal>,
    },
    Read {
        gate: GateId,
        status: Status,
    },
    Revoked {
        holder: u64,
    },
    /// The target was reached, and did this.
    Performed {
        gate: GateId,
        action: String,
        ending: Ending,
    },
}

pub struct Judge {
    /// As last stored, in the order in which they were opened.
    pub gates: Vec<Gate>,
    pub effects: Vec<(GateId, Ending)>,
    pub story: Vec<String>,
    pub witness: Sender<Statement>,
    statements: Receiver<Statement>,
    documents: Vec<String>,
    /// The gates whose grants the target holds now.
    granted: Vec<GateId>,
    agreements: Vec<(GateId, Actor, String)>,
    readings: Vec<(GateId, Status)>,
    /// What the bank has said for each gate, and the gate's state then if it was stored.
    lookups: Vec<(GateId, Option<Status>, u64)>,
    /// The pages that are open or will be, and when the last trigger of each lands.
    pages: BTreeMap<GateId, Timestamp>,
    /// As an auditor would keep them, outside the database.
    checkpoints: Vec<Checkpoint>,
    /// How many of those a restored log must still begin with.
    checkpoints_before_backup: usize,
    /// The gates that a restored backup held, and their states in it.
    restored: BTreeMap<GateId, Status>,
    database: SqliteConnection,
    clock: Clock,
}

/// Of a request, the line that the target gets to see.
fn gist(action: &str) -> String {
    action.lines().next().filter(|line| line.starts_with("POST")).unwrap_or(action).to_owned()
}

fn amount(gate: &Gate) -> u64 {
    gate.revision.input.get("amount").unwrap().read().unwrap()
}

/// Whether a gate that was once `from` may later be `to`.
fn leads(from: Status, to: Status) -> bool {
    use Status::{Approved, Failed, NotRun, Pending, Running, Succeeded, Unknown};
    let is_outcome = matches!(to, Succeeded | Failed | NotRun | Unknown);
    match from {
        _ if from == to => true,
        Pending => true,
        Approved => to == Running || is_outcome,
        Running | Unknown => is_outcome,
        _ => false,
    }
}

impl Judge {
    pub fn of(site: &Site) -> Self {
        let (database, clock) =
            (block_on(SqliteConnection::connect(&site.database())).unwrap(), site.clock.clone());
        let ((witness, statements), (gates, effects, story, documents, granted, agreements, readings)) =
            (channel(), Default::default());
        let (lookups, pages, checkpoints, checkpoints_before_backup, restored) = Default::default();
        Self {
            lookups,
            pages,
            checkpoints,
            checkpoints_before_backup,
            restored,
            gates,
            effects,
            story,
            witness,
            statements,
            documents,
            granted,
            agreements,
            readings,
            database,
            clock,
        }
    }

    pub fn tell(&mut self, what: impl std::fmt::Display) {
        self.story.push(format!("{:.3} {what}", self.clock.now()));
    }

    pub fn gate(&self, id: &GateId) -> &Gate {
        self.gates.iter().find(|gate| gate.id == *id).unwrap()
    }

    pub fn ending_of(&self, id: &GateId) -> Ending {
        self.effects.iter().find(|(gate, _)| gate == id).map_or(Ending::NotRun, |(_, ending)| *ending)
    }

    fn select(&mut self, query: &'static str, gate: Option<&Gate>) -> Vec<String> {
        let query =
            gate.into_iter().fold(sqlx::query_scalar(query), |query, gate| query.bind(gate.id.as_str()));
        block_on(query.fetch_all(&mut self.database)).unwrap()
    }

    pub fn timeline(&mut self, gate: &Gate) -> Vec<Event> {
        let documents = self.select("SELECT document FROM events WHERE gate_id = $1 ORDER BY id", Some(gate));
        documents.iter().map(|event| document::decode(event).unwrap()).collect()
    }

    pub fn is_all_over(&mut self) -> bool {
        let owed = "SELECT task FROM jobs
            UNION ALL SELECT id FROM gates WHERE COALESCE(due_at, work_at) IS NOT NULL
            UNION ALL SELECT type FROM events WHERE leaf IS NULL";
        self.select(owed, None).is_empty()
    }

    /// Judges whatever has been committed or said since the last look.
    pub fn look(&mut self) -> Result<(), Broken> {
        let documents = self.select("SELECT document FROM gates ORDER BY rowid", None);
        let earlier = std::mem::replace(&mut self.documents, documents.clone());
        for (index, stored) in
            documents.iter().enumerate().filter(|(index, stored)| earlier.get(*index) != Some(stored))
        {
            let gate: Gate = document::decode(stored).unwrap();
            self.tell(format_args!("gate {index}: {} at version {}", gate.status(), gate.version));
            // At once too, since a later state may agree with the reader again.
            for (_, status) in self.readings.iter().filter(|(id, _)| *id == gate.id) {
                promise!(TooLateIsNo, (status, &gate), leads(*status, gate.status()));
            }
            match self.gates.get_mut(index) {
                Some(known) => judge_commit(&std::mem::replace(known, gate), known)?,
                None => self.gates.push(gate),
            }
        }
        self.statements
            .try_iter()
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|statement| self.hear(statement))
    }

    pub fn hear(&mut self, statement: Statement) -> Result<(), Broken> {
        match statement {
            // Without the warning, it is no yes to doing again what may have been done.
            Statement::Agrees { gate, is_warned: false, .. } if self.restored.contains_key(&gate) => {}
            Statement::Agrees { gate, person, action, .. } => {
                self.agreements.push((gate, person, gist(&action)))
            }
            Statement::Read { gate, status } => self.readings.push((gate, status)),
            Statement::CameLate { gate, refusal } => {
                let winner = self.gate(&gate).state.decision().cloned().map(Box::new);
                promise!(OneDecision, self.gate(&gate), refusal == winner.map(Refusal::AlreadyDecided));
            }
            Statement::Performed { gate: id, action, ending } => {
                self.tell("the target is reached");
                let (gate, action) = (self.gate(&id), gist(&action));
                promise!(AtMostOnce, gate, self.effects.iter().all(|(done, _)| *done != id));
                promise!(FailClosed, gate, matches!(gate.status(), Status::Running | Status::Unknown));
                promise!(FailClosed, gate, gate.kind != "refund" || amount(gate) <= 5000);
                self.judge_sending_after_a_restore(gate)?;
                self.judge_safeguards(gate)?;
                let shown = gate.revision.action.as_deref().map(|shown| gist(shown));
                promise!(WhatWasShownIsWhatRuns, gate, shown.as_ref() == Some(&action));
                for person in gate.state.decision().unwrap().by.iter().filter(|by| by.is_person()) {
                    let agreement = (id.clone(), person.clone(), action.clone());
                    promise!(WhatWasShownIsWhatRuns, gate, self.agreements.contains(&agreement));
                }
                self.granted
                    .extend((gate.kind == "access" && ending == Ending::Succeeded).then(|| id.clone()));
                self.effects.push((id, ending));
            }
            Statement::Revoked { holder } => self.judge_revocation(holder)?,
        }
        Ok(())
    }

    /// Each grant that it hits has had its time, or was ended by someone after it began.
    fn judge_revocation(&mut self, holder: u64) -> Result<(), Broken> {
        self.tell(format_args!("holder {holder} loses access"));
        let theirs = self.gates.iter().filter(|gate| gate.kind == "access" && amount(gate) == holder);
        let theirs: Vec<_> = theirs.cloned().collect();
        let mut when =
            |gate, r#type| self.timeline(gate).iter().find(|it| it.r#type == r#type).map(|it| it.at);
        let last_ended = theirs.iter().filter_map(|gate| when(gate, EventType::EndedEarly)).max();
        let claims: Vec<_> = theirs.iter().map(|gate| when(gate, EventType::Claimed)).collect();
        for (gate, claimed) in theirs.iter().zip(claims).filter(|(gate, _)| self.granted.contains(&gate.id)) {
            let length: String = gate.revision.input.get("length").unwrap().read().unwrap();
            let ends = claimed.unwrap() + length.parse::<jiff::SignedDuration>().unwrap();
            promise!(TakenBack, gate, ends <= self.clock.now() || last_ended >= claimed);
        }
        self.granted.retain(|id| theirs.iter().all(|gate| gate.id != *id));
        Ok(())
    }

    pub fn the_end(&mut self, slack: &Slack) -> Result<(), Broken> {
        promise!(
            TakenBack,
            self.granted.iter().map(|id| self.gate(id)).collect::<Vec<_>>(),
            self.granted.is_empty()
        );
        for (id, status) in &self.readings {
            promise!(TooLateIsNo, (status, self.gate(id)), leads(*status, self.gate(id).status()));
        }
        for gate in &self.gates.clone() {
            promise!(FailClosed, gate, gate.status().is_settled());
            let (events, outcome) = (self.timeline(gate), gate.state.outcome());
            let recorded = outcome.map_or(Ending::NotRun, |outcome| outcome.state);
            promise!(ATrueRecord, gate, recorded == self.ending_of(&gate.id) || recorded == Ending::Unknown);
            promise!(ATrueRecord, gate, gate.performer != Performer::Nobody || outcome.is_none());
            let is_on_timeline =
                events.iter().any(|event| event.r#type.to_string() == gate.status().to_string());
            promise!(ATrueRecord, gate, is_on_timeline);
            gate.state.decision().map_or(Ok(()), |decision| judge_decision(gate, decision, &events))?;
            self.judge_emergency(gate, slack)?;
            let messages = self.select("SELECT document FROM messages WHERE gate_id = $1", Some(gate));
            let messages = serde_json::from_str(&messages[0]).unwrap();
            judge_slack(&StoredGate { gate: gate.clone().into(), messages }, &events, slack)?;
        }
        promise!(NoPageLeftOpen, self.pages, self.pages.is_empty());
        promise!(SlackCatchesUp, self.select("SELECT task FROM jobs", None), self.is_all_over());
        Ok(())
    }
}

fn judge_commit(before: &Gate, gate: &Gate) -> Result<(), Broken> {
    let decided_before = before.state.decision();
    promise!(OneDecision, gate, decided_before.is_none() || decided_before == gate.state.decision());
    promise!(ATrueRecord, gate, leads(before.status(), gate.status()));
    promise!(Durable, gate, gate.version == before.version + 1);
    let keeps_votes = before.votes.iter().all(|vote| gate.has_vote_of(&vote.by));
    promise!(Durable, gate, keeps_votes || gate.revision.number > before.revision.number);
    Ok(())
}

fn judge_decision(gate: &Gate, decision: &Decision, events: &[Event]) -> Result<(), Broken> {
    promise!(TooLateIsNo, gate, decision.at < gate.opened_at + Duration::from_mins(10));
    let mut claims = events.iter().filter(|event| event.r#type == EventType::Claimed);
    let turn = events.iter().find(|event| event.r#type == EventType::TurnCame);
    let queued_until = (gate.opened_at + Duration::from_mins(10)).max(decision.at + Duration::from_secs(5));
    promise!(TooLateIsNo, gate, turn.is_none_or(|turn| turn.at < queued_until));
    let start_by = turn.map_or(decision.at, |turn| turn.at) + Duration::from_mins(1);
    promise!(TooLateIsNo, gate, claims.all(|claim| claim.at < start_by));
    match decision.via {
        Some(_) if gate.emergency.is_some() => safeguards::judge_glass(gate, decision),
        Some(_) => judge_people(gate, decision),
        None if decision.verdict == Verdict::Approved && gate.kind != "access" => {
            judge_release(gate, decision, events)
        }
        None => Ok(()),
    }
}

fn judge_slack(
    gate @ StoredGate { messages, .. }: &StoredGate,
    events: &[Event],
    slack: &Slack,
) -> Result<(), Broken> {
    let afresh = serde_json::json!(Scene::new(gate, &super::CONFIGS[0]).card().blocks);
    let state = gate.status().to_string().replace('_', " ");
    let says_so = |text: &str| {
        let text = text.to_lowercase().replace("refused", "rejected").replace("answered no", "rejected");
        text.split([':', '*']).any(|words| words.trim_start_matches("outcome ").starts_with(&state))
    };
    let is_listed_as = |status: Status| {
        let line = format!("{} · {}", gate.id, status.label());
        messages.is_listed && slack.others.iter().any(|message| message.contains(&line))
    };
    // A list is never edited, so it does not show a finding.
    let was_unknown = events.iter().any(|event| event.r#type == EventType::Unknown);
    let is_listed = is_listed_as(gate.status()) || (was_unknown && is_listed_as(Status::Unknown));
    promise!(SlackCatchesUp, gate, !messages.cards.is_empty() || !messages.refusals.is_empty() || is_listed);
    for posted in slack.cards.iter().filter(|posted| messages.cards.contains(&posted.card)) {
        let mut shown = posted.versions.last().unwrap().clone();
        // A first post carries a mark to be found by.
        shown["blocks"][0].as_object_mut().unwrap().shift_remove("block_id");
        let is_current = says_so(shown["text"].as_str().unwrap()) && shown["blocks"] == afresh;
        promise!(SlackCatchesUp, (&shown, &afresh), is_current || posted.is_beyond_repair);
    }
    for thread in messages.cards.iter().map(Card::thread).chain(messages.thread.clone()) {
        promise!(SlackCatchesUp, gate, slack.replies.iter().any(|(at, text)| *at == thread && says_so(text)));
    }
    Ok(())
}

fn judge_people(gate: &Gate, decision: &Decision) -> Result<(), Broken> {
    // With Ana and Ben both too close to it, a payout has too few approvers and escalates at once.
    let has_too_few = gate.kind == "payout" && gate.on_behalf_of.is_some() && !gate.barred.is_empty();
    let has_escalated = has_too_few || decision.at >= gate.opened_at + Duration::from_mins(4);
    let needs_lead = gate.requirements.len() > 1;
    let is_kinds =
        |by: &&Actor| ["ana", "ben", "cam"].contains(&&*by.name) || (by.name == "lead" && has_escalated);
    let is_listed = |by: &Actor| by.is_person() && (is_kinds(&by) || (by.name == "lead" && needs_lead));
    promise!(TheCredentialSaysWhoYouAre, gate, decision.by.iter().all(is_listed));
    if decision.verdict == Verdict::Rejected {
        return Ok(());
    }
    let is_too_close = |by: &Actor| gate.barred.contains(by) || gate.on_behalf_of.as_ref() == Some(by);
    promise!(TheCredentialSaysWhoYouAre, gate, !decision.by.iter().any(is_too_close));
    let people: std::collections::HashSet<_> = decision.by.iter().filter(is_kinds).map(|by| &by.id).collect();
    promise!(
        FailClosed,
        gate,
        people.len() >= if ["payout", "failover"].contains(&&*gate.kind) { 2 } else { 1 }
    );
    let was_ever_large = amount(gate).max(gate.proposed_input().get("amount").unwrap().read().unwrap()) > 500;
    let has_lead = decision.by.iter().any(|by| by.name == "lead");
    promise!(FailClosed, gate, has_lead || gate.kind != "refund" || !was_ever_large);
    Ok(())
}

/// Only the amount is trusted: up to 20 it goes at once, and a refund of up to 50 after a minute on a card that
/// nobody touched.
fn judge_release(gate: &Gate, decision: &Decision, events: &[Event]) -> Result<(), Broken> {
    let most = match &*gate.kind {
        "refund" => 50,
        "transfer" | "failover" => 20,
        _ => 0,
    };
    promise!(WhatARequesterWritesCannotRelease, gate, amount(gate) <= most);
    if amount(gate) > 20 {
        let posted = events.iter().find(|event| event.r#type == EventType::Posted);
        promise!(
            FailClosed,
            gate,
            posted.is_some_and(|posted| posted.at + Duration::from_mins(1) <= decision.at)
        );
        let is_touched =
            events.iter().any(|event| matches!(event.r#type, EventType::Parked | EventType::Edited));
        promise!(FailClosed, gate, !is_touched);
    }
    Ok(())
}
