//! Posting a card or a receipt, and keeping it true.

use std::time::Duration;

use super::once::Post;
use super::{Result, Sending, Undelivered};
use crate::gate::{Destination, duration};
use crate::messages::{Card, Digest, MessageRef, News, Topic};
use crate::slack_client::{Posted, SlackError};

/// How soon a refused card is tried again. With the directory's memory, a fix in Slack shows within a minute.
const SECOND_THOUGHTS: Duration = Duration::from_secs(20);

/// A card that has waited this long is part of a backlog.
const HELD_UP_AFTER: Duration = Duration::from_secs(3);

impl Sending<'_> {
    pub(super) async fn send_card(&self, to: &Destination) -> Result {
        let (Destination::Channel(place) | Destination::Person(place)) = to else {
            return self.address_approvers().await;
        };
        let error = match self.post_card(to, place).await {
            Err(Undelivered::Slack(error)) if !matches!(error, SlackError::RateLimited { .. }) => error,
            sent => return sent,
        };
        let why = format!("{place}: {error}");
        self.record(News::CardRefused { to: to.clone(), why: why.clone() }).await?;
        if error.is_refusal() { self.while_pending(why) } else { Err(error.into()) }
    }

    /// Somebody may yet put the cause right, and until then the gate waits unseen.
    fn while_pending(&self, why: String) -> Result {
        match self.gate.state.waiting() {
            Some(_) => Err(Undelivered::NotYet { why, wait: Some(SECOND_THOUGHTS) }),
            None => Ok(()),
        }
    }

    async fn address_approvers(&self) -> Result {
        let to = Destination::EachApprover;
        let people = match self.scene().asking.slack_ids(&self.gate.live_approvers(&*self.config)) {
            Ok(people) => people,
            Err(error) => {
                self.record(News::CardRefused { to, why: error.to_string() }).await?;
                return Err(error.into());
            }
        };
        if people.is_empty() && self.gate.messages.cards.is_empty() {
            let why = "No approver can be sent a direct message. Unless all are away, give them Slack ids, or set a channel.";
            self.record(News::CardRefused { to, why: why.to_owned() }).await?;
            return self.while_pending(why.to_owned());
        }
        self.record(News::Approvers { people, version: self.gate.version }).await
    }

    async fn post_card(&self, to: &Destination, place: &str) -> Result {
        let service = &self.slack.service;
        let Some(directory) = &service.directory else { return self.post_card_in(to, place).await };
        let later = match directory.address_of(place, service.now().await?).await {
            Ok(channel) => return self.post_card_in(to, &channel).await,
            Err(_) if self.is_overdue().await? => return self.post_card_in(to, place).await,
            Err(error) => Undelivered::NotYet { why: format!("Cannot look up {place}. {error}"), wait: None },
        };
        // A name will do for many channels, but not to find an earlier attempt or the requester's thread.
        if self.lease.doubted_at.is_some() || self.gate.messages.thread.is_some() {
            return Err(later);
        }
        match self.post_card_in(to, place).await {
            Err(Undelivered::Slack(error)) if error.is_refusal() => Err(later),
            posted => posted,
        }
    }

    async fn post_card_in(&self, to: &Destination, channel: &str) -> Result {
        let requesters = self.gate.messages.thread.as_ref().filter(|thread| thread.channel == channel);
        let (mut thread, scene) = (requesters.map(|thread| thread.ts.as_str()), self.scene());
        if self.is_of_a_settled_backlog().await? && self.posted_before(channel, thread).await?.is_none() {
            let (Destination::Channel(place) | Destination::Person(place)) = to else { return Ok(()) };
            let digest = Digest { place: place.clone(), topic: Topic::Settled };
            if self.slack.service.deliveries.gather(self.lease, digest).await? {
                return self.record(News::Listed { to: to.clone() }).await;
            }
        }
        let post = loop {
            let send = |message| self.post_once(channel, thread, message);
            match self.or_lesser(scene.card(), || scene.bare_card(), send).await {
                // A thread that takes no replies must not keep the card from the channel.
                Err(Undelivered::Slack(error)) if thread.is_some() && error.is_about_the_thread() => {
                    thread = None
                }
                post => break post?,
            }
        };
        let (Posted { channel, ts }, drawn_from) = match post {
            Post::Made(posted) => (posted, Some((self.gate.version, self.gate.messages.caveats.clone()))),
            Post::Found(posted) => (posted, None),
        };
        let card = Card { message: MessageRef { channel, ts }, thread_ts: thread.map(str::to_owned) };
        self.record(News::CardPosted { to: to.clone(), card, drawn_from }).await
    }

    /// A gate that still has a button to offer keeps its card.
    async fn is_of_a_settled_backlog(&self) -> Result<bool> {
        let (gate, lease) = (&self.gate, self.lease);
        if !gate.status().is_settled() || gate.owed_undo().is_some() || gate.emergency.is_some() {
            return Ok(false);
        }
        Ok(lease.failures > 0
            || duration::after(lease.queued_at, HELD_UP_AFTER) <= self.slack.service.now().await?)
    }

    /// It is a message of its own, since few people read the thread of a card that is settled.
    pub(super) async fn raise_alarm(&self, to: &Destination) -> Result {
        let scene = self.scene();
        let Some(alarm) = scene.alarm() else { return Ok(()) };
        let is_unreviewed = self.gate.unreviewed_emergency().is_some();
        if let Destination::Channel(place) | Destination::Person(place) = to {
            let posted = self.slack.post_in(self.lease, place, alarm).await;
            if matches!(to, Destination::Person(_))
                || !matches!(&posted, Err(Undelivered::Slack(error)) if error.is_refusal())
            {
                return posted;
            }
        }
        // There is no channel, or it takes no posts.
        let reviewers = self.gate.reviewers(&*self.config);
        self.record(News::Reviewers(scene.asking.slack_ids(&reviewers)?)).await?;
        match scene.asking.members(&reviewers).rosters.first().filter(|_| is_unreviewed) {
            Some(roster) => Err(Undelivered::NotYet {
                why: format!("The roster {roster} has not said whom to tell"),
                wait: None,
            }),
            None => Ok(()),
        }
    }

    pub(super) async fn post_receipt(&self, person: &str) -> Result {
        let (Posted { channel, ts }, version) =
            match self.post_once(person, None, self.scene().receipt()).await? {
                Post::Made(posted) => (posted, Some(self.gate.version)),
                Post::Found(posted) => (posted, None),
            };
        self.record(News::ReceiptPosted { message: MessageRef { channel, ts }, version }).await
    }

    pub(super) async fn refresh(&self, card: &MessageRef) -> Result {
        let scene = self.scene();
        let is_the_receipt = self.gate.messages.posted_receipt() == Some(card);
        let whole = if is_the_receipt { scene.receipt() } else { scene.card() };
        let lesser = || if is_the_receipt { scene.receipt() } else { scene.bare_card() };
        let update = |message| async { Ok(self.slack.api.update(&card.channel, &card.ts, message).await?) };
        match self.or_lesser(whole, lesser, update).await {
            Err(Undelivered::Slack(error)) if error.is_deleted_message() => {
                self.record(News::CardDeleted(card.clone())).await
            }
            updated => updated,
        }
    }
}
