//! Carries out one outbox job, drawing its message from the gate as it stands now.
//!
//! A job that is no longer wanted ends with `Ok`. Where Slack refuses something that has a lesser form, that is
//! sent in its place. Any other failure is returned, and the outbox decides what it means for the job.

mod card;
mod file;
mod many;
mod once;
mod thread;

use std::sync::Arc;
use std::time::Duration;

use self::once::Attempt;
use super::SlackUi;
use super::scene::Scene;
use crate::config::{Config, is_slack_user_id};
use crate::gate::{GateId, duration};
use crate::messages::{Job, News, StoredGate};
use crate::service::{self, Lease, Lookups};
use crate::slack_client::{Message, SlackError};

const PATIENCE: Duration = Duration::from_mins(5);

#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error(transparent)]
    Slack(#[from] SlackError),
    #[error(transparent)]
    Service(#[from] service::Error),
    /// Nothing was sent, and the job must run again: after `wait`, or else after the usual back-off.
    #[error("{why}")]
    NotYet { why: String, wait: Option<Duration> },
}

type Result<T = ()> = std::result::Result<T, Undelivered>;

/// An attempt at a job that is about one gate.
struct Sending<'a> {
    attempt: Attempt<'a>,
    gate: StoredGate,
    config: Arc<Config>,
    lookups: Lookups,
}

impl<'a> std::ops::Deref for Sending<'a> {
    type Target = Attempt<'a>;

    fn deref(&self) -> &Attempt<'a> {
        &self.attempt
    }
}

impl SlackUi {
    pub async fn deliver(&self, lease: &Lease, job: &Job) -> Result {
        self.deliver_for(&lease.gate, lease, job).await
    }

    async fn deliver_for(&self, id: &GateId, lease: &Lease, job: &Job) -> Result {
        let config = self.service.config();
        let (gate, lookups) = self.service.deliveries.subject_of(job, id, &config).await?;
        Sending { attempt: Attempt { slack: self, lease }, gate, config, lookups }.carry_out(job).await
    }
}

impl Sending<'_> {
    async fn carry_out(&self, job: &Job) -> Result {
        let gate = &self.gate;
        match job {
            Job::Card { to } if gate.messages.awaited.contains(to) => self.send_card(to).await,
            Job::Refresh { card } => self.refresh(card).await,
            Job::Alarm { to } => self.raise_alarm(to).await,
            Job::Notice { thread, cause } if gate.state.waiting().is_some() && !gate.is_parked() => {
                self.call_for_approvers(thread, cause).await
            }
            Job::File { thread, name } if gate.messages.card_over(thread).is_some() => {
                self.attach(thread, name).await
            }
            Job::Sighting { thread, name, file, until } if gate.messages.card_over(thread).is_some() => {
                self.look_out_for(thread, name, file, *until).await
            }
            Job::Reply { thread, beside_card, status } if *status == gate.status() => match beside_card {
                true => self.reply_to_card(thread).await,
                false => self.in_thread_or_channel(thread, |_| self.scene().report()).await,
            },
            Job::Tell { person, status } if *status == gate.status() && is_slack_user_id(person) => {
                self.post_once(person, None, self.scene().report()).await.map(drop)
            }
            Job::Warn { admin } if is_slack_user_id(admin) => {
                self.post_once(admin, None, self.scene().warning_of_its_confirm()).await.map(drop)
            }
            Job::Receipt { person } if gate.messages.posted_receipt().is_none() => {
                self.post_receipt(person).await
            }
            Job::UndoReply { thread, news } if news.holds_of(gate) => {
                self.in_thread_or_channel(thread, |_| self.scene().news_of_its_undo()).await
            }
            Job::UndoTell { person, news } if news.holds_of(gate) && is_slack_user_id(person) => {
                self.post_once(person, None, self.scene().news_of_its_undo()).await.map(drop)
            }
            // The gate has moved on, and whatever that calls for has a job of its own.
            Job::Card { .. }
            | Job::Notice { .. }
            | Job::File { .. }
            | Job::Sighting { .. }
            | Job::Reply { .. }
            | Job::Tell { .. }
            | Job::Warn { .. }
            | Job::Receipt { .. }
            | Job::UndoReply { .. }
            | Job::UndoTell { .. } => Ok(()),
        }
    }

    /// Whether this job has waited too long for a failure to count as a passing one.
    async fn is_overdue(&self) -> Result<bool> {
        Ok(self.slack.service.now().await? >= duration::after(self.lease.queued_at, PATIENCE))
    }

    fn scene(&self) -> Scene<'_> {
        Scene::knowing(&self.lookups, &self.gate, &self.config)
    }

    async fn record(&self, news: News) -> Result {
        Ok(self.slack.service.deliveries.record(&self.gate.id, news).await?)
    }

    /// Sends `whole`, or the lesser message if Slack will not take that.
    async fn or_lesser<T, Sent>(
        &self,
        whole: Message,
        lesser: impl FnOnce() -> Message,
        send: impl Fn(Message) -> Sent,
    ) -> Result<T>
    where
        Sent: Future<Output = Result<T>>,
    {
        match send(whole).await {
            Err(Undelivered::Slack(error @ SlackError::BadContent(_))) => {
                tracing::warn!(gate = %self.gate.id, "sending a smaller message: {error}");
                send(lesser()).await
            }
            sent => sent,
        }
    }
}
