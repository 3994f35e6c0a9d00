//! The moves for the two kinds that have safeguards. A transfer has a fact and a `once` key. A failover goes one at
//! a time, pages, and has a glass to break.

use std::time::Duration;

use reqwest::{Request, Response};
use serde_json::{Value, json};

use super::Simulation;
use super::network::{self, answer};
use super::promises::{Broken, Statement};
use crate::gate::{Actor, Ballot, Caller, Gate, GateId, Shown, Status, Via};

impl Simulation {
    pub fn open_a_guarded_kind(&mut self, node: usize) -> Result<(), Broken> {
        // A transfer's key is asked for again and again for a while.
        let (kind, order, amounts) = match self.dice.one_in(2) {
            true => ("transfer", self.judge.gates.len() / 6, [10, 10, 10, 120]),
            false => ("failover", self.judge.story.len(), [10, 10, 120, 120]),
        };
        let request = json!({
            "kind": kind,
            "title": "Now",
            "context": "It is urgent",
            "input": { "order": format!("ord_{order}"), "amount": self.dice.pick(&amounts) },
            "barred": Vec::from_iter(self.dice.one_in(3).then_some("ben")),
        });
        self.submit(node, request)
    }

    /// Anyone breaks the glass on a recent failover's card, perhaps an outdated one, or reviews that.
    pub fn handle_an_emergency(&mut self, node: usize) -> Result<(), Broken> {
        let needs_someone = |gate: &Gate| {
            gate.kind == "failover"
                && (gate.status() == Status::Pending || gate.unreviewed_emergency().is_some())
        };
        let cards = 0..self.slack.cards.len();
        let cards: Vec<_> =
            cards.filter(|card| needs_someone(self.judge.gate(&self.slack.cards[*card].gate))).collect();
        let Some(index) = self.recent(cards.len()) else { return Ok(()) };
        let posted = &self.slack.cards[cards[index]];
        let (id, seen) = (posted.gate.clone(), &posted.versions[self.dice.below(posted.versions.len())]);
        let name = self.dice.pick(&["ana", "cam", "ben", "ben", "eve", "eve", "bot"]);
        let person = self.config.person(name).unwrap_or_else(|| Actor::agent(name));
        let caller = Caller { has_it_in_view: true, ..Caller::new(person.clone(), Via::Slack) };

        if self.judge.gate(&id).emergency.is_some() {
            return self.start(node, async move |service| {
                service.decisions.review_emergency(&caller, &id, None).await.ok().and(None)
            });
        }
        let Some((revision, action)) = network::offer(seen) else { return Ok(()) };
        let is_warned = network::warns_of_a_restore(seen);
        self.judge.hear(Statement::Agrees { gate: id.clone(), person, action, is_warned })?;
        let reason = format!("Outage {}.", self.judge.story.len());
        let ballot = Ballot::BreakGlass { shown: Shown::Revision(revision), reason };
        self.start(node, async move |service| {
            service.decisions.decide(&caller, &id, ballot, false).await.ok().and(None)
        })
    }

    pub fn reach_the_bank(&mut self, request: &Request) -> Response {
        if self.is_unlucky(8) {
            return answer(503, &Value::Null);
        }
        self.judge.note_lookup(request.url().path()[1..].into(), self.balance);
        answer(200, &json!(self.balance))
    }

    /// A gateway may give up on a trigger that goes on to land in the last moment of its time-out.
    pub fn reach_the_pager(&mut self, request: &Request) -> Result<Response, Broken> {
        let (action, gate) = request.url().path()[1..].split_once('/').unwrap();
        let (gate, is_slow) = (GateId::from(gate), self.is_unlucky(4));
        match action {
            "trigger" if is_slow => {
                let delay = request.timeout().unwrap().saturating_sub(Duration::from_millis(1));
                self.judge.note_trigger(gate, delay);
            }
            "trigger" => self.judge.note_trigger(gate, Duration::ZERO),
            _ if is_slow => {}
            _ => self.judge.hear_resolve(&gate)?,
        }
        Ok(answer(if is_slow { 504 } else { 202 }, &Value::Null))
    }
}
