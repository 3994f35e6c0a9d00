//! What Slack must be told: which cards to post, which to bring up to date, and who gets a reply.

use std::time::Duration;

use super::Change;
use crate::gate::{
    Card, DeliveryState, Destination, Event, EventType, Gate, Job, MessageRef, NoticeCause, Performer,
    ScheduledJob, Status, duration,
};

/// Most effects end within this, so one edit of the card can show both approval and outcome.
const OUTCOME_PATIENCE: Duration = Duration::from_secs(1);

impl Change {
    fn queue(&mut self, job: Job) {
        let is_performing = self.gate.performer == Performer::Server
            && matches!(self.gate.status(), Status::Approved | Status::Running);
        let run_at = match job {
            Job::Refresh { .. } if is_performing => duration::after(self.now, OUTCOME_PATIENCE),
            _ => self.now,
        };
        match self.jobs.iter_mut().find(|queued| queued.job == job) {
            Some(queued) => queued.run_at = run_at,
            None => self.jobs.push(ScheduledJob { job, run_at }),
        }
    }

    pub(super) fn ask_people(&mut self) {
        if let Some(route) = self.gate.delivery.route.clone() {
            self.address(route);
        }
    }

    /// Where approvers are asked one by one, those who were just added need a card of their own.
    pub(super) fn reach_new_approvers(&mut self) {
        if self.gate.delivery.route == Some(Destination::EachApprover) && self.gate.held_by().is_none() {
            self.address(Destination::EachApprover);
        }
    }

    /// Asks for a card at a destination that has none.
    pub(super) fn address(&mut self, to: Destination) {
        let delivery = &mut self.gate.delivery;
        if delivery.route.is_none() || delivery.reached.contains(&to) {
            return;
        }
        if !delivery.awaited.contains(&to) {
            delivery.awaited.push(to.clone());
        }
        self.queue(Job::Card { to });
    }

    pub(super) fn address_approvers(&mut self, people: Vec<String>, face: u32) {
        self.gate.delivery.awaited.retain(|to| *to != Destination::EachApprover);
        if people.is_empty() && self.gate.delivery.cards.is_empty() {
            self.card_failed(
                "No approver can be sent a direct message. Give them Slack ids, or set a channel.".into(),
            );
        }
        for person in people {
            self.address(Destination::Person(person));
        }
        // An escalation or an edit may have added approvers while these were looked up.
        if face != self.gate.face {
            self.reach_new_approvers();
        }
    }

    /// Calls for approvers under each card. A card that could not be posted is tried again.
    pub(super) fn notify(&mut self, cause: &NoticeCause) {
        for thread in self.card_threads() {
            self.queue(Job::Notice { thread, cause: cause.clone() });
        }
        for to in self.gate.delivery.awaited.clone() {
            self.queue(Job::Card { to });
        }
    }

    pub(super) fn card_posted(&mut self, to: &Destination, card: Card, face: u32) {
        let shows_the_gate = face == self.gate.face;
        self.reach(to);
        self.add_card(card, shows_the_gate);
    }

    /// Takes note of a clicked card. One that we did not know of may show anything.
    pub(super) fn learn_card(&mut self, card: &Card) {
        self.reach(&Destination::Channel(card.message.channel.clone()));
        self.add_card(card.clone(), false);
    }

    pub(super) fn card_failed(&mut self, error: String) {
        if self.gate.delivery.error.as_ref() != Some(&error) {
            self.events.push(Event::by_system(EventType::DeliveryFailed, self.now).noting(error.clone()));
            self.gate.delivery.error = Some(error);
        }
    }

    fn reach(&mut self, to: &Destination) {
        let delivery = &mut self.gate.delivery;
        if let Some(index) = delivery.awaited.iter().position(|awaited| awaited == to) {
            delivery.reached.push(delivery.awaited.remove(index));
            if delivery.awaited.is_empty() {
                delivery.error = None;
            }
        }
    }

    fn add_card(&mut self, card: Card, shows_the_gate: bool) {
        if self.gate.delivery.cards.iter().any(|known| known.message == card.message) {
            return;
        }
        let note = format!("In {}.", card.message.channel);
        self.events.push(Event::by_system(EventType::Posted, self.now).noting(note));
        if !shows_the_gate {
            self.queue(Job::Refresh { card: card.message.clone() });
        }
        for attachment in self.gate.attachments.clone() {
            self.queue(Job::File { thread: card.thread(), name: attachment.name });
        }
        self.gate.delivery.cards.push(card);
        self.start_window_once_shown();
    }

    pub(super) fn attachment_posted(&mut self, name: &str) {
        if let Some(window) = self.window_mut() {
            window.unposted.retain(|unposted| unposted != name);
        }
        self.start_window_once_shown();
    }

    /// Even if another card's thread has the file: those who read this one have not been shown it.
    pub(super) fn attachment_refused(&mut self) {
        self.give_up_window("An attachment could not be posted.");
    }

    /// Silence is consent only to what could be read.
    fn start_window_once_shown(&mut self) {
        if self
            .gate
            .state
            .window()
            .is_some_and(|window| window.ends_at.is_none() && window.unposted.is_empty())
        {
            self.start_window(self.now);
        }
    }

    /// The last part of every step, so that no transition can forget its card or its reply.
    pub(super) fn keep_slack_informed(&mut self, before: &Gate) {
        if self.events.iter().any(|event| self.shows_on_cards(event.r#type))
            || self.gate.votes != before.votes
        {
            self.gate.face += 1;
            for card in self.gate.delivery.cards.clone() {
                self.queue(Job::Refresh { card: card.message });
            }
        }
        let status = self.gate.status();
        if !status.is_settled() || self.gate.delivery.route.is_none() {
            return;
        }
        if status != before.status() || before.version == 0 {
            self.gate.delivery.replied.clear();
            self.tell_on_behalf_of(status);
        }
        for thread in self.card_threads() {
            self.reply(thread, true, status);
        }
        // Until the first card is up, we cannot know whether it will be in this thread.
        if let Some(thread) = self.gate.delivery.thread.clone()
            && self.gate.delivery.state() != DeliveryState::Queued
        {
            self.reply(thread, false, status);
        }
    }

    fn shows_on_cards(&self, event: EventType) -> bool {
        match event {
            EventType::Claimed => self.gate.performer == Performer::Requester,
            EventType::Posted
            | EventType::DeliveryFailed
            | EventType::Refused
            | EventType::Reminded
            | EventType::LateResult => false,
            _ => true,
        }
    }

    fn reply(&mut self, thread: MessageRef, beside_card: bool, status: Status) {
        if !self.gate.delivery.replied.contains(&thread) {
            self.gate.delivery.replied.push(thread.clone());
            self.queue(Job::Reply { thread, beside_card, status });
        }
    }

    /// Replies mention this person. They need a message of their own when no reply is sure to be
    /// where they can see it.
    fn tell_on_behalf_of(&mut self, status: Status) {
        let delivery = &self.gate.delivery;
        let Some(person) = self.gate.on_behalf_of.as_ref().map(|person| person.id.clone()) else { return };
        if delivery.thread.is_none() && !delivery.reached.contains(&Destination::Person(person.clone())) {
            self.queue(Job::Tell { person, status });
        }
    }

    fn card_threads(&self) -> Vec<MessageRef> {
        self.gate.delivery.cards.iter().map(Card::thread).collect()
    }
}
