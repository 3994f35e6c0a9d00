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
        match job {
            _ if !job.is_wanted(&self.gate) => Ok(()),
            Job::Card { to } => self.send_card(to).await,
            Job::Refresh { card } => self.refresh(card).await,
            Job::Alarm { to } => self.raise_alarm(to).await,
            Job::Notice { thread, cause } => self.call_for_approvers(thread, cause).await,
            Job::File { thread, name } => self.attach(thread, name).await,
            Job::Sighting { thread, name, file, until } => {
                self.look_out_for(thread, name, file, *until).await
            }
            Job::Reply { thread, beside_card: true, .. } => self.reply_to_card(thread).await,
            Job::Reply { thread, .. } => self.in_thread_or_channel(thread, |_| self.scene().report()).await,
            Job::Receipt { person } => self.post_receipt(person).await,
            Job::UndoReply { thread, .. } => {
                self.in_thread_or_channel(thread, |_| self.scene().news_of_its_undo()).await
            }
            Job::Tell { person, .. } | Job::Warn { admin: person } | Job::UndoTell { person, .. }
                if !is_slack_user_id(person) =>
            {
                Ok(())
            }
            Job::Tell { person, .. } => self.post_once(person, None, self.scene().report()).await.map(drop),
            Job::Warn { admin } => {
                self.post_once(admin, None, self.scene().warning_of_its_confirm()).await.map(drop)
            }
            Job::UndoTell { person, .. } => {
                self.post_once(person, None, self.scene().news_of_its_undo()).await.map(drop)
            }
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
