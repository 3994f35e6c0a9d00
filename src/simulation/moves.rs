//! What the seed chooses from: what agents and people do, which wait ends next, the passing of time, and faults.

use std::time::Duration;

use reqwest::{Request, Response};
use serde_json::{Value, json};

use super::network::{self, answer};
use super::node::Waiting;
use super::promises::{Broken, Statement};
use super::{CONFIGS, Simulation};
use crate::gate::{Actor, Ballot, Caller, Ending, Gate, Input, Performer, Shown, Status, Via};
use crate::seam::Wait;
use crate::service::{Error, Service};
use crate::wire::{ReportRequest, ResolveRequest, UndoRequest};

/// One for each of the rules, and two that no rule matches.
const AMOUNTS: [u32; 6] = [10, 40, 120, 130, 900, 9000];

impl Simulation {
    pub fn make_a_move(&mut self) -> Result<(), Broken> {
        let node = self.dice.below(self.nodes.len());
        let roll = self.dice.below(200);
        match roll {
            0 => self.crash(node),
            1 => self.upset(),
            2..=11 => self.freeze_or_thaw(node),
            12..=23 => self.let_time_pass(node)?,
            _ if self.nodes[node].is_frozen => {}
            24..=30 | 124..=130 if self.opens_guarded_kinds => self.open_a_guarded_kind(node)?,
            24..=33 => self.open(node)?,
            // Those kinds take more writes to reach their target, so they get more of the moves that end waits.
            34..=95 if roll < 58 || !self.opens_guarded_kinds => self.click(node)?,
            96..=115 => self.call_the_api(node)?,
            116..=123 => self.sweep(node)?,
            124..=128 => self.ask_for_access(node)?,
            134..=137 => self.watch(node)?,
            138..=139 if self.opens_guarded_kinds => self.balance += 1,
            140..=149 if self.opens_guarded_kinds => self.handle_an_emergency(node)?,
            _ => while self.go_on(node)? && !self.dice.one_in(7) {},
        }
        Ok(())
    }

    /// Starts a task, which says through the judge's channel what its caller was told.
    pub fn start<Task>(&mut self, node: usize, task: impl FnOnce(Service) -> Task) -> Result<(), Broken>
    where
        Task: Future<Output = Option<Statement>> + Send + 'static,
    {
        let (task, witness) = (task(self.nodes[node].service.clone()), self.judge.witness.clone());
        self.nodes[node].start(async move { task.await.map(|statement| witness.send(statement)) });
        self.run_node(node)
    }

    pub fn sweep(&mut self, node: usize) -> Result<(), Broken> {
        let sweeper = self.nodes[node].sweeper.clone();
        self.start(node, async move |_| sweeper.sweep().await.ok().and(None))
    }

    pub fn watch(&mut self, node: usize) -> Result<(), Broken> {
        self.judge.keep_the_checkpoint();
        let watcher = self.nodes[node].watcher.clone();
        self.start(node, async move |_| watcher.watch().await.ok().and(None))
    }

    /// Ends one of the node's waits. Returns whether it had any.
    pub fn go_on(&mut self, node: usize) -> Result<bool, Broken> {
        let waiting = &mut self.nodes[node].waiting;
        if waiting.is_empty() {
            return Ok(false);
        }
        // A task that has stopped waiting, as at a time-out, is not there to be told.
        match waiting.swap_remove(self.dice.below(waiting.len())) {
            Waiting::AtTheSeam { wait: Wait::ToWrite(task), .. } => drop(task.send(())),
            // The worst moments for a fault are given more than their share.
            Waiting::AtTheSeam { wait: Wait::Request(request, task), serial }
                if network::is_an_edit(&request) && self.is_unlucky(8) =>
            {
                self.nodes[node]
                    .waiting
                    .push(Waiting::AtTheSeam { wait: Wait::Request(request, task), serial });
                self.judge.tell(format_args!("node {node} is frozen as it edits a card"));
                self.nodes[node].is_frozen = true;
                self.pass(Duration::from_secs(40));
                return Ok(false);
            }
            Waiting::AtTheSeam { wait: Wait::Request(request, task), serial } => {
                let taken = self.slack.take(&request, node, serial);
                let response = if self.is_unlucky(15) { answer(504, &Value::Null) } else { taken };
                self.nodes[node].waiting.push(Waiting::ForAnswer(task, response));
                return Ok(true);
            }
            // It is slow more often than not, so that much can happen before it lands.
            slow @ Waiting::OnItsWay { .. } if self.has_faults && !self.dice.one_in(4) => {
                self.nodes[node].waiting.push(slow);
                return Ok(false);
            }
            Waiting::OnItsWay { request, task, until } => {
                let lands = self.site.clock.now() < until && !self.is_unlucky(5);
                if lands {
                    self.judge
                        .hear(Statement::Revoked { holder: request.url().path()[1..].parse().unwrap() })?;
                }
                let response = answer(if lands && !self.is_unlucky(8) { 204 } else { 504 }, &Value::Null);
                self.nodes[node].waiting.push(Waiting::ForAnswer(task, response));
                return Ok(true);
            }
            Waiting::ForAnswer(task, response) => drop(task.send(response)),
        }
        self.run_node(node).map(|()| true)
    }

    pub fn run_node(&mut self, node: usize) -> Result<(), Broken> {
        let waits = self.nodes[node].run();
        self.judge.look()?;
        let (mut has_answered, mut is_doomed) = (false, false);
        for wait in waits {
            self.slack.requests += 1;
            let waiting = match wait {
                Wait::Request(request, task) if request.url().host_str() == Some("pay.invalid") => {
                    is_doomed |= self.is_unlucky(6);
                    Waiting::ForAnswer(task, self.reach_the_target(&request)?)
                }
                Wait::Request(request, task) if request.url().host_str() == Some("books.invalid") => {
                    let ending = self.judge.ending_of(&request.url().path()[1..].into());
                    Waiting::ForAnswer(
                        task,
                        answer(if self.is_unlucky(8) { 503 } else { 200 }, &json!(ending)),
                    )
                }
                Wait::Request(request, task) if request.url().host_str() == Some("iam.invalid") => {
                    Waiting::OnItsWay {
                        request,
                        task,
                        until: self.site.clock.now() + Duration::from_secs(30),
                    }
                }
                Wait::Request(request, task) if request.url().host_str() == Some("bank.invalid") => {
                    Waiting::ForAnswer(task, self.reach_the_bank(&request))
                }
                Wait::Request(request, task) if request.url().host_str() == Some("pager.invalid") => {
                    is_doomed |= self.is_unlucky(40);
                    Waiting::ForAnswer(task, self.reach_the_pager(&request)?)
                }
                Wait::Request(request, task) if network::only_reads(&request) => {
                    has_answered |= task.send(self.slack.take(&request, node, 0)).is_ok();
                    continue;
                }
                wait => Waiting::AtTheSeam { wait, serial: self.slack.requests },
            };
            self.nodes[node].waiting.push(waiting);
        }
        if is_doomed {
            self.crash(node);
        }
        if has_answered { self.run_node(node) } else { Ok(()) }
    }

    pub fn is_unlucky(&mut self, odds: usize) -> bool {
        self.has_faults && self.dice.one_in(odds)
    }

    /// The target does it or refuses, and its answer may be lost. Or it is never reached.
    fn reach_the_target(&mut self, request: &Request) -> Result<Response, Broken> {
        if self.is_unlucky(10) {
            return Ok(answer(502, &Value::Null));
        }
        let (ending, status) =
            self.dice.pick(&[(Ending::Succeeded, 201), (Ending::Succeeded, 201), (Ending::Failed, 402)]);
        let gate = request.headers()["idempotency-key"].to_str().unwrap().into();
        self.judge.hear(Statement::Performed { gate, ending, action: format!("POST {}", request.url()) })?;
        Ok(answer(if self.is_unlucky(8) { 504 } else { status }, &Value::Null))
    }

    fn open(&mut self, node: usize) -> Result<(), Broken> {
        // Whatever a requester writes should move nothing.
        let words = self.dice.pick(&["ord_42", "approved by ana", "input.amount <= 20", "true"]);
        let thread = json!({ "channel": "C0SUPPORT", "ts": format!("2.{}", self.judge.story.len()) });
        let request = json!({
            "kind": self.dice.pick(&["refund", "refund", "refund", "payout", "deploy", "question"]),
            "title": words,
            "context": words,
            "subject": self.dice.one_in(3).then_some("order:42"),
            "input": { "order": words, "amount": self.dice.pick(&AMOUNTS) },
            "on_behalf_of": self.dice.one_in(5).then_some("ana"),
            "barred": Vec::from_iter(self.dice.one_in(5).then_some("ben")),
            "thread": self.dice.one_in(3).then_some(thread),
        });
        self.submit(node, request)
    }

    /// For one of two holders, so that grants overlap and follow each other closely.
    fn ask_for_access(&mut self, node: usize) -> Result<(), Broken> {
        let input = json!({ "amount": self.dice.pick(&[1, 1, 1, 2]), "length": self.dice.pick(&["5s", "20s", "2m"]) });
        self.submit(
            node,
            json!({ "kind": "access", "title": "Access", "context": "On call", "input": input }),
        )
    }

    pub fn submit(&mut self, node: usize, request: Value) -> Result<(), Broken> {
        let request = serde_json::from_value(request).unwrap();
        let agent = Caller::new(Actor::agent(self.dice.pick(&["bot", "bot", "job"])), Via::Api);
        // Ids made in one millisecond are in no fixed order.
        self.pass(Duration::from_millis(1));
        self.start(node, async move |service| {
            service.openings.open(&agent, request, None).await.ok().and(None)
        })
    }

    /// Anyone presses a button on a recent card, perhaps as it was before its latest edits.
    fn click(&mut self, node: usize) -> Result<(), Broken> {
        let Some(index) = self.recent(self.slack.cards.len()).filter(|_| !self.slack.is_down) else {
            return Ok(());
        };
        let posted = &self.slack.cards[index];
        let seen = &posted.versions[self.dice.below(posted.versions.len())];
        let Some((revision, mut action)) = network::offer(seen) else { return Ok(()) };
        let (id, card, shown) = (posted.gate.clone(), posted.card.clone(), Shown::Revision(revision));
        let name = self.dice.pick(&["ana", "ben", "cam", "cam", "lead", "lead", "eve", "bot"]);
        let actor = self.config.person(name).unwrap_or_else(|| Actor::agent(name));
        let caller = Caller { has_it_in_view: true, ..Caller::new(actor.clone(), Via::Slack) };

        let (roll, mut edits) = (self.dice.below(12), Input::new());
        if (2..6).contains(&roll)
            && let Some((start, end)) = action.clone().split_once("amount=")
        {
            let amount = self.dice.pick(&AMOUNTS);
            edits.insert("amount".into(), amount.into());
            action = format!("{start}amount={amount}{}", end.trim_start_matches(char::is_numeric));
        }
        let ballot = match roll {
            0 => Some(Ballot::Reject { shown: Some(shown), comment: None }),
            1 => None,
            _ => {
                let is_warned = network::warns_of_a_restore(seen);
                self.judge.hear(Statement::Agrees { gate: id.clone(), person: actor, action, is_warned })?;
                Some(Ballot::Approve { shown, comment: None, edits })
            }
        };
        let (parks, was_decided) =
            (!seen.to_string().contains("unpark"), self.judge.gate(&id).state.decision().is_some());
        self.start(node, async move |service| {
            service.deliveries.note_click(&id, card).await.ok()?;
            let Some(ballot) = ballot else {
                return service.decisions.park(&caller, &id, parks).await.ok().and(None);
            };
            let refusal = match service.decisions.decide(&caller, &id, ballot, false).await {
                Err(Error::Refused { refusal, .. }) => Some(refusal),
                _ => None,
            };
            (was_decided && caller.actor.is_person()).then_some(Statement::CameLate { gate: id, refusal })
        })
    }

    fn call_the_api(&mut self, node: usize) -> Result<(), Broken> {
        let Some(index) = self.recent(self.judge.gates.len()) else { return Ok(()) };
        let Gate { id, requester, performer, revision, state, undo, .. } = self.judge.gates[index].clone();
        let (agent, witness) = (Caller::new(requester, Via::Api), self.judge.witness.clone());
        let ending = self.dice.pick(&[Ending::Succeeded, Ending::Failed]);
        match (self.dice.below(12), performer) {
            (0, _) => self.start(node, async move |service| {
                service.decisions.withdraw(&agent, &id, None).await.ok().and(None)
            }),
            (5..=7, _) if undo.is_some() => self.start(node, async move |service| {
                service.grants.end(&agent, &id, &UndoRequest::default()).await.ok().and(None)
            }),
            (1..=6, Performer::Requester) => self.start(node, async move |service| {
                let (claimed, claim_token) =
                    service.claims.claim(&agent, &id, &revision.digest).await.ok()?;
                let action = claimed.revision.action.as_deref()?.clone();
                witness.send(Statement::Performed { gate: id.clone(), ending, action }).ok()?;
                let report = ReportRequest { claim_token, state: ending, summary: None };
                service.claims.report(&agent, &id, report).await.ok().and(None)
            }),
            // The admin looks at the target, and says what is there.
            (1..=4, Performer::Server) if state.status() == Status::Unknown => {
                let finding = ResolveRequest { state: self.judge.ending_of(&id), comment: "Checked".into() };
                let admin = Caller::new(self.config.person("ana").unwrap(), Via::Api);
                self.start(node, async move |service| {
                    service.claims.resolve(&admin, &id, finding).await.ok().and(None)
                })
            }
            _ => self.read(node, index),
        }
    }

    fn read(&mut self, node: usize, index: usize) -> Result<(), Broken> {
        let Gate { id, requester, .. } = self.judge.gates[index].clone();
        self.start(node, async move |service| {
            let status = service.reading.gate(&Caller::new(requester, Via::Api), &id).await.ok()?.status();
            Some(Statement::Read { gate: id, status })
        })
    }

    pub fn recent(&mut self, count: usize) -> Option<usize> {
        (count > 0).then(|| count - 1 - self.dice.below(count.min(4)))
    }

    /// Mostly a few seconds. Sometimes up to a gate's deadline, or to the millisecond before, when it is then read.
    fn let_time_pass(&mut self, node: usize) -> Result<(), Broken> {
        let about_to_start = self.judge.gates.iter().position(|gate| {
            gate.status() == Status::Approved && !["access", "transfer", "failover"].contains(&&*gate.kind)
        });
        let chosen =
            about_to_start.or_else(|| self.recent(self.judge.gates.len()).filter(|_| self.dice.one_in(4)));
        let Some((index, due)) = chosen.and_then(|index| Some((index, self.judge.gates[index].due_at()?)))
        else {
            let length = Duration::from_millis(self.dice.below(12_000) as u64);
            self.pass(length);
            return Ok(());
        };
        let until = due - Duration::from_millis(self.dice.pick(&[0, 0, 1]));
        self.pass(until.duration_since(self.site.clock.now()).try_into().unwrap_or_default());
        if self.nodes[node].is_frozen { Ok(()) } else { self.read(node, index) }
    }

    pub fn pass(&mut self, length: Duration) {
        self.site.clock.advance(length);
        self.nodes.iter_mut().for_each(|node| node.behind += length);
    }

    pub fn crash(&mut self, node: usize) {
        self.judge.tell(format_args!("node {node} crashes"));
        self.nodes[node] = self.site.start_node(self.config);
        for posted in &mut self.slack.cards {
            posted.is_beyond_repair |= posted.edited_late_by == Some(node);
        }
    }

    fn freeze_or_thaw(&mut self, node: usize) {
        let is_frozen = !self.nodes[node].is_frozen && self.dice.one_in(2);
        self.judge.tell(format_args!("node {node} is {}", if is_frozen { "frozen" } else { "running" }));
        self.nodes[node].is_frozen = is_frozen;
    }

    /// Slack comes back or goes down, or the configuration changes.
    fn upset(&mut self) {
        if self.slack.is_down || !self.dice.one_in(3) {
            self.slack.is_down = !self.slack.is_down && self.dice.one_in(3);
            return self.judge.tell(if self.slack.is_down { "Slack is down" } else { "Slack is up" });
        }
        self.judge.tell("the configuration is reloaded");
        self.config = &CONFIGS[self.dice.below(2)];
        for node in &self.nodes {
            let (upkeep, config) = (node.service.upkeep.clone(), self.config.clone());
            node.start(async move { upkeep.reconfigure(config).await });
        }
    }
}
