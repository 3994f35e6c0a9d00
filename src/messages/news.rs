//! What Slack did, and what follows from that for a gate's messages.

use std::time::Duration;

use jiff::Timestamp;

use super::job::Job;
use super::plan::Plan;
use super::{Card, Caveats, MessageRef, Messages, MissingFile, StoredGate};
use crate::gate::{Command, Destination, Event, EventType, Gate, Kind, Status, duration};

/// Slack scans a file before it shares it.
const SHARING_PATIENCE: Duration = Duration::from_mins(5);

#[derive(Clone, Debug)]
pub enum News {
    /// `drawn_from` is the gate's version and the caveats that the card shows, where those are known.
    CardPosted {
        to: Destination,
        card: Card,
        drawn_from: Option<(u32, Caveats)>,
    },
    /// It may be a copy that a crash kept us from recording.
    CardClicked(Card),
    CardRefused {
        to: Destination,
        why: String,
    },
    CardDeleted(MessageRef),
    /// The gate has a place in a digest, and gets no card there.
    Listed {
        to: Destination,
    },
    /// Who [`Destination::EachApprover`] stood for in an alarm, as Slack ids.
    Reviewers(Vec<String>),
    /// An absence has ended, and that person may have had no card.
    SomeoneIsBack,
    /// A notifier has taken its trigger.
    Notified {
        notifier: String,
    },
    /// `version` is the gate's that it shows, where that is known.
    ReceiptPosted {
        message: MessageRef,
        version: Option<u32>,
    },
    /// Slack has taken the attachment as the file with this id, which may not be in the thread yet.
    FileAccepted {
        thread: MessageRef,
        name: String,
        file: String,
    },
    FileShown {
        thread: MessageRef,
        name: String,
    },
    FileMissing(MissingFile),
    /// A card's channel takes no replies.
    ThreadRefused,
    /// An admin asks that what was refused be tried again.
    TryAgain,
    /// Some other message, or an edit, will not get through. A page has no `job`.
    MessageLost {
        job: Option<Job>,
        why: String,
    },
    /// Who [`Destination::EachApprover`] stood for at this version of the gate, as Slack ids.
    Approvers {
        people: Vec<String>,
        version: u32,
    },
    /// Why those who are asked could not decide the gate, or that they can.
    Shortfall(Option<String>),
    /// The configuration was loaded. Even the same file may follow a change in Slack.
    Reloaded {
        slack_is_on: bool,
    },
}

/// A plan that is taking in news.
pub struct Hearing<'a> {
    pub plan: &'a mut Plan,
    pub gate: &'a Gate,
    pub kind: Option<&'a Kind>,
    pub now: Timestamp,
}

/// What the gate must be told, if anything.
type Cue = Option<Command<'static>>;

impl Hearing<'_> {
    pub fn take(&mut self, news: News) -> Cue {
        let Plan { messages, .. } = &mut *self.plan;
        match news {
            News::CardPosted { to, card, drawn_from } => {
                let is_current = drawn_from == Some((self.gate.version, messages.caveats.clone()));
                return self.add_card(&to, card, is_current);
            }
            News::CardClicked(card) => {
                return self.add_card(&Destination::Channel(card.message.channel.clone()), card, false);
            }
            News::CardRefused { to, why } => self.card_refused(to, why),
            News::CardDeleted(message) => return self.card_deleted(&message),
            News::Listed { to } if messages.awaited.contains(&to) => {
                messages.is_listed = true;
                self.forget(&to);
                self.record(
                    EventType::Posted,
                    "In a list of gates that were settled before their cards were posted.".into(),
                );
            }
            News::Listed { .. } => {}
            News::SomeoneIsBack => self.plan.reach_new_approvers(),
            News::Reviewers(mut people) => {
                people.retain(|id| !messages.alarmed.contains(id));
                messages.alarmed.extend(people.iter().cloned());
                people.into_iter().for_each(|id| self.plan.queue(Job::Alarm { to: Destination::Person(id) }));
            }
            News::Notified { notifier } => self.record(EventType::Notified, format!("Through {notifier}.")),
            News::ReceiptPosted { message, version } => {
                let receipt = messages.receipt.as_mut().filter(|receipt| receipt.message.is_none())?;
                receipt.message = Some(message.clone());
                if version != Some(self.gate.version) {
                    self.plan.queue(Job::Refresh { card: message });
                }
            }
            News::FileAccepted { thread, name, file } => {
                let until = duration::after(self.now, SHARING_PATIENCE);
                self.plan.queue(Job::Sighting { thread, name, file, until });
            }
            News::FileShown { thread, name } => {
                messages.caveats.missing_files.retain(|file| file.thread != thread || file.name != name);
                messages.unposted.retain(|unposted| *unposted != name);
                return self.if_all_is_posted();
            }
            News::FileMissing(missing) => return self.file_missing(missing),
            News::ThreadRefused => messages.caveats.is_unthreaded = true,
            News::TryAgain => {
                let gate = StoredGate { gate: self.gate.clone().into(), messages: messages.clone() };
                gate.refused().into_iter().for_each(|(job, _)| self.plan.queue(job));
            }
            News::MessageLost { job, why } => {
                messages.lost.retain(|(lost, _)| Some(lost) != job.as_ref());
                messages.lost.extend(job.map(|job| (job, why.clone())));
                self.record(EventType::DeliveryFailed, why);
            }
            News::Approvers { people, version } => self.address_approvers(people, version),
            News::Shortfall(why) => return self.note_shortfall(why),
            News::Reloaded { slack_is_on } => {
                let kind = self.kind.filter(|_| slack_is_on && self.gate.state.waiting().is_some());
                kind.into_iter().for_each(|kind| self.follow_channels(kind));
                return Some(Command::Reconfigure);
            }
        }
        None
    }

    fn record(&mut self, r#type: EventType, note: String) {
        self.plan.events.push(Event::by_system(r#type, self.now).noting(note));
    }

    /// Silence is consent only to what could be read.
    fn if_all_is_posted(&self) -> Cue {
        self.plan.messages.unposted.is_empty().then_some(Command::Displayed)
    }

    /// Stops waiting for a card at this destination.
    fn forget(&mut self, to: &Destination) {
        self.plan.messages.awaited.retain(|awaited| awaited != to);
        self.plan.messages.refusals.retain(|(refused, _)| refused != to);
    }

    fn add_card(&mut self, to: &Destination, card: Card, is_current: bool) -> Cue {
        if self.plan.messages.awaited.contains(to) {
            self.forget(to);
            let messages = &mut self.plan.messages;
            messages.reached.push(to.clone());
            messages.error.take_if(|_| messages.awaited.is_empty());
        }
        if self.plan.messages.cards.iter().any(|known| known.message == card.message) {
            return None;
        }
        self.record(EventType::Posted, format!("In {}.", card.message.channel));
        if !is_current {
            self.plan.queue(Job::Refresh { card: card.message.clone() });
        }
        for attachment in &self.gate.attachments {
            self.plan.queue(Job::File { thread: card.thread(), name: attachment.name.clone() });
        }
        self.plan.messages.cards.push(card);
        self.if_all_is_posted()
    }

    fn card_refused(&mut self, to: Destination, why: String) {
        let Messages { awaited, refusals, .. } = &mut self.plan.messages;
        let refusal = (to, why.clone());
        if awaited.contains(&refusal.0) && !refusals.contains(&refusal) {
            refusals.retain(|(to, _)| *to != refusal.0);
            refusals.push(refusal);
            self.record(EventType::DeliveryFailed, why);
        }
    }

    /// A card is not put back only to say that nothing was done: it may have been deleted for what it showed.
    fn card_deleted(&mut self, message: &MessageRef) -> Cue {
        use Status::{Expired, Rejected, Superseded, Withdrawn};
        let Messages { cards, caveats, .. } = &mut self.plan.messages;
        let thread = cards.remove(cards.iter().position(|card| card.message == *message)?).thread();
        let has_a_copy = cards.iter().any(|card| card.message.channel == message.channel);
        caveats.missing_files.retain(|missing| missing.thread != thread);
        self.record(EventType::DeliveryFailed, format!("The card in {} has been deleted.", message.channel));
        if has_a_copy || matches!(self.gate.status(), Rejected | Expired | Withdrawn | Superseded) {
            return None;
        }
        let place = Destination::Channel(message.channel.clone());
        self.plan.messages.reached.retain(|reached| *reached != place);
        self.plan.address(place);
        Some(Command::Obscured { why: "Its card was deleted." })
    }

    fn file_missing(&mut self, missing: MissingFile) -> Cue {
        if !self.plan.messages.lacks(&missing.name) {
            self.record(EventType::DeliveryFailed, missing.explain(self.gate));
        }
        let known = &mut self.plan.messages.caveats.missing_files;
        if !known.iter().any(|one| one.thread == missing.thread && one.name == missing.name) {
            known.push(missing);
        }
        Some(Command::Obscured { why: "An attachment could not be posted." })
    }

    fn address_approvers(&mut self, people: Vec<String>, version: u32) {
        self.forget(&Destination::EachApprover);
        for person in people {
            self.plan.address(Destination::Person(person));
        }
        // An escalation or an edit may have added approvers while these were looked up.
        if version != self.gate.version && self.gate.held_by().is_none() {
            self.plan.reach_new_approvers();
        }
    }

    fn note_shortfall(&mut self, why: Option<String>) -> Cue {
        let shortfall = &mut self.plan.messages.caveats.shortfall;
        if self.gate.state.waiting().is_none() || self.gate.held_by().is_some() || *shortfall == why {
            return None;
        }
        shortfall.clone_from(&why);
        self.record(EventType::DeliveryFailed, why?);
        Some(Command::Obscured { why: "Too few people could decide this." })
    }

    /// A card that has not been posted goes where the configuration now says, and is tried again at once.
    fn follow_channels(&mut self, kind: &Kind) {
        let before = self.destinations();
        let Messages { route, escalations, awaited, reached, cards, error, .. } = &mut self.plan.messages;
        let is_unmet = |route| cards.is_empty() || awaited.contains(route);
        if kind.channel.is_some() && kind.channel != *route && route.as_ref().is_none_or(is_unmet) {
            (*route, *error) = (kind.channel.clone(), None);
        }
        // Steps keep their times and their people. One that still has the same people follows its channel.
        for ((channel, held), step) in escalations.iter_mut().zip(&self.gate.escalations).zip(&kind.escalate)
        {
            let is_unmet = channel.as_ref().is_some_and(|channel| !reached.contains(channel));
            if is_unmet && held.to == step.to && step.channel.is_some() {
                channel.clone_from(&step.channel);
            }
        }

        let now = self.destinations();
        before.iter().filter(|to| !now.contains(to)).for_each(|dropped| self.forget(dropped));
        now.into_iter().filter(|to| !before.contains(to)).for_each(|added| self.plan.address(added));
        self.plan.retry_cards();
        // Drawing a card asks Slack again who is there.
        if self.plan.messages.caveats.shortfall.is_some() {
            self.plan.refresh_cards();
        }
    }

    /// Where the gate should have a card by now.
    fn destinations(&self) -> Vec<Destination> {
        let route = self.plan.messages.route.clone().filter(|_| self.gate.held_by().is_none());
        route.map(|route| [vec![route], self.plan.escalated_to(self.gate)].concat()).unwrap_or_default()
    }
}
