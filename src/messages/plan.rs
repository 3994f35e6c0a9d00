//! What a change to a gate calls for: which cards to post, which to bring up to date, and who gets a reply.

use super::job::Job;
use super::{Card, Caveats, DeliveryState, MessageRef, Messages};
use crate::gate::{Change, Destination, Event, EventType, Gate, Performer, Status, Tell, UndoNews};

#[derive(Default)]
pub struct Plan {
    pub messages: Messages,
    pub jobs: Vec<Job>,
    /// For the gate's timeline.
    pub events: Vec<Event>,
}

impl Plan {
    /// It looks at every change, so no transition can forget its card or its reply.
    pub fn follow(&mut self, change: &Change, earlier_caveats: &Caveats) {
        let Change { before, gate, .. } = change;
        for tell in &change.tell {
            match tell {
                Tell::Approvers => self.messages.route.clone().into_iter().for_each(|to| self.address(to)),
                Tell::NewApprovers => self.reach_new_approvers(),
                Tell::Again(cause) => {
                    for thread in self.card_threads() {
                        self.queue(Job::Notice { thread, cause: cause.clone() });
                    }
                    self.retry_cards();
                }
                Tell::Undo(news) => self.tell_of_undo(gate, *news),
                Tell::Emergency if self.messages.is_in_slack() => {
                    self.queue(Job::Alarm {
                        to: self.messages.route.clone().unwrap_or(Destination::EachApprover),
                    });
                }
                Tell::Emergency => {}
                Tell::Admins(_) if !self.messages.is_in_slack() => {}
                Tell::Admins(admins) => {
                    admins.iter().for_each(|admin| self.queue(Job::Warn { admin: admin.id.clone() }));
                }
            }
        }
        for to in self.escalated_to(gate).split_off(self.escalated_to(before).len()) {
            self.address(to);
        }
        if change.events.iter().any(|event| shows_on_cards(event.r#type, gate))
            || gate.votes != before.votes
            || gate
                .undo
                .as_ref()
                .zip(before.undo.as_ref())
                .is_some_and(|(now, was)| now.state() != was.state())
            || gate.reasons_now().ne(before.reasons_now())
            || self.messages.caveats != *earlier_caveats
        {
            self.refresh_cards();
        }
        self.follow_with_receipt(change);
        if gate.status().is_settled() && (self.messages.route.is_some() || self.messages.receipt.is_some()) {
            self.give_outcome(gate, gate.status() != before.status());
        }
    }

    /// An edit notifies nobody, so an approval that the requester must act on also gets a reply.
    fn follow_with_receipt(&mut self, Change { before, gate, .. }: &Change) {
        let Some(receipt) = self.messages.receipt.clone() else { return };
        let Some(thread) = receipt.message else {
            return self
                .jobs
                .extend((before.version == 0).then_some(Job::Receipt { person: receipt.person }));
        };
        if gate.is_its_requesters_to_claim() && !before.is_its_requesters_to_claim() {
            self.queue(Job::Reply { thread, beside_card: false, status: Status::Approved });
        }
    }

    fn tell_of_undo(&mut self, gate: &Gate, news: UndoNews) {
        let Messages { thread, receipt, .. } = &self.messages;
        let own = thread.iter().chain(self.messages.posted_receipt()).cloned();
        let threads: Vec<_> = self.card_threads().into_iter().chain(own).collect();
        let holder = gate.acts_for.iter().filter(|_| receipt.is_none());
        let people: Vec<_> = holder.map(|person| person.id.clone()).collect();
        threads.into_iter().for_each(|thread| self.queue(Job::UndoReply { thread, news }));
        if self.messages.is_in_slack() {
            people.into_iter().for_each(|person| self.queue(Job::UndoTell { person, news }));
        }
    }

    pub fn queue(&mut self, job: Job) {
        self.messages.lost.retain(|(lost, _)| *lost != job);
        if !self.jobs.contains(&job) {
            self.jobs.push(job);
        }
    }

    /// Asks for a card at a destination that has none.
    pub fn address(&mut self, to: Destination) {
        let messages = &mut self.messages;
        if messages.route.is_none() || messages.reached.contains(&to) {
            return;
        }
        if !messages.awaited.contains(&to) {
            messages.awaited.push(to.clone());
        }
        self.queue(Job::Card { to });
    }

    /// Where approvers are asked one by one, those who were just added need a card of their own.
    pub fn reach_new_approvers(&mut self) {
        if self.messages.route == Some(Destination::EachApprover) {
            self.address(Destination::EachApprover);
        }
    }

    /// The channels of the escalation steps that have fired.
    pub fn escalated_to(&self, gate: &Gate) -> Vec<Destination> {
        self.messages.escalations.iter().take(gate.escalated).flatten().cloned().collect()
    }

    pub fn retry_cards(&mut self) {
        for to in self.messages.awaited.clone() {
            self.queue(Job::Card { to });
        }
    }

    pub fn refresh_cards(&mut self) {
        let cards = self.messages.cards.iter().map(|card| &card.message);
        for card in cards.chain(self.messages.posted_receipt()).cloned().collect::<Vec<_>>() {
            self.queue(Job::Refresh { card });
        }
    }

    fn give_outcome(&mut self, gate: &Gate, is_new: bool) {
        if is_new {
            self.messages.replied.clear();
            self.tell_on_behalf_of(gate);
        }
        for thread in self.card_threads() {
            self.reply(thread, true, gate.status());
        }
        if let Some(receipt) = self.messages.posted_receipt().cloned() {
            self.reply(receipt, false, gate.status());
        }
        // Until the first card is up, we cannot know whether it will be in this thread.
        if let Some(thread) = self.messages.thread.clone()
            && self.messages.state() != DeliveryState::Queued
        {
            self.reply(thread, false, gate.status());
        }
    }

    fn reply(&mut self, thread: MessageRef, beside_card: bool, status: Status) {
        if !self.messages.replied.contains(&thread) {
            self.messages.replied.push(thread.clone());
            self.queue(Job::Reply { thread, beside_card, status });
        }
    }

    /// Replies mention this person. They need a message of their own when no reply is sure to be
    /// where they can see it.
    fn tell_on_behalf_of(&mut self, gate: &Gate) {
        let Messages { thread, reached, receipt, .. } = &self.messages;
        let Some(person) = gate.on_behalf_of.as_ref().map(|person| person.id.clone()) else { return };
        let has_the_receipt = receipt.as_ref().is_some_and(|receipt| receipt.person == person);
        if thread.is_none() && !has_the_receipt && !reached.contains(&Destination::Person(person.clone())) {
            self.queue(Job::Tell { person, status: gate.status() });
        }
    }

    fn card_threads(&self) -> Vec<MessageRef> {
        self.messages.cards.iter().map(Card::thread).collect()
    }
}

fn shows_on_cards(event: EventType, gate: &Gate) -> bool {
    match event {
        EventType::Claimed => gate.performer == Performer::Requester,
        EventType::Notifying
        | EventType::Notified
        | EventType::Refused
        | EventType::Commented
        | EventType::Reminded
        | EventType::LateResult
        | EventType::Unrecognised => false,
        _ => true,
    }
}
