//! Posting what is about many gates, or none: digests, bulletins and checkpoints.

use super::once::Attempt;
use super::{Result, Undelivered};
use crate::config::is_slack_user_id;
use crate::gate::Status;
use crate::messages::{Digest, Job, Topic};
use crate::service::{self, Lease};
use crate::slack_client::Message;
use crate::slack_ui::{SlackUi, summaries};

impl SlackUi {
    pub async fn deliver_digest(&self, lease: &Lease, Digest { place, topic }: &Digest) -> Result {
        let mut all = self.service.deliveries.gathered(&lease.gate).await?;
        all.retain(|(_, status)| *topic == Topic::Settled || *status == Status::Pending);
        // There may not be room for all, so those that need someone come first.
        all.sort_by_key(|(_, status)| (*status != Status::Unknown, *status != Status::Failed));
        let mut first = Vec::new();
        for (id, _) in all.iter().take(summaries::MOST_LISTED) {
            match self.service.current(id).await {
                Err(service::Error::SetAside(_) | service::Error::NotFound(_)) => {}
                gate => first.push(gate?),
            }
        }
        let message = match (topic, first.as_slice()) {
            (_, []) => return Ok(()),
            (Topic::Settled, _) => summaries::settled(&all, &first),
            // No other joined it, so it goes under its card after all.
            (Topic::Waiting { cause, .. }, [only]) if let Some(card) = only.messages.card_in(place) => {
                let job = Job::Notice { thread: card.thread(), cause: cause.clone() };
                return self.deliver_for(&only.id, lease, &job).await;
            }
            (Topic::Waiting { cause, whom }, _) => {
                summaries::waiting(all.len(), &first, (cause, whom), place)
            }
        };
        self.post_in(lease, place, message).await
    }

    pub async fn deliver_bulletin(&self, lease: &Lease, place: &str, has_ended: bool) -> Result {
        let alerting = &self.service.alerting;
        if has_ended && alerting.is_behind_its_start(lease, place).await? {
            return Err(Undelivered::NotYet {
                why: "The alert itself is not posted yet".to_owned(),
                wait: None,
            });
        }
        let bulletin = alerting.bulletin(&lease.gate).await?;
        match self
            .post_in(lease, place, summaries::bulletin(&bulletin, has_ended, &self.service.config()))
            .await
        {
            Err(Undelivered::Slack(error)) if error.is_refusal() && (has_ended || !bulletin.is_closed) => {
                let is_handed_on =
                    !is_slack_user_id(place) && alerting.hand_to_admins(lease, has_ended).await?;
                tracing::warn!("an alert cannot be posted in {place}: {error}");
                if is_handed_on || has_ended {
                    Ok(())
                } else {
                    Err(Undelivered::NotYet { why: format!("{place}: {error}"), wait: None })
                }
            }
            posted => posted,
        }
    }

    /// One that Slack refuses stays in the outbox, where the Admin page shows it.
    pub async fn deliver_checkpoint(&self, lease: &Lease, channel: &str) -> Result {
        let is_wanted =
            self.service.config().record.as_ref().is_some_and(|it| it.to.channel.as_deref() == Some(channel));
        let Some(checkpoint) = self.service.sealing.checkpoint().await?.filter(|_| is_wanted) else {
            return Ok(());
        };
        match self.post_in(lease, channel, summaries::checkpoint(&checkpoint.to_string())).await {
            Err(Undelivered::Slack(error)) if error.is_refusal() => {
                Err(Undelivered::NotYet { why: format!("{channel}: {error}"), wait: None })
            }
            posted => posted,
        }
    }

    /// `place` is a channel's id or `#name`, or a person's id.
    pub(super) async fn post_in(&self, lease: &Lease, place: &str, message: Message) -> Result {
        let mut channel = place.to_owned();
        if let Some(directory) = &self.service.directory {
            let later =
                |error| Undelivered::NotYet { why: format!("Cannot look up {place}. {error}"), wait: None };
            channel = directory.address_of(place, self.service.now().await?).await.map_err(later)?;
        }
        Attempt { slack: self, lease }.post_once(&channel, None, message).await.map(drop)
    }
}
