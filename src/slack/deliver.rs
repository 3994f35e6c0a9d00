//! Carries out one outbox job, drawing its message from the gate as it stands now.
//!
//! A job that is no longer wanted ends with `Ok`. Where Slack refuses something that has a lesser form, that is
//! sent in its place. Any other failure is returned, and the outbox decides what it means for the job.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::scene::Scene;
use super::{Slack, blocks, words};
use crate::config::{Config, is_slack_user_id};
use crate::gate::{Card, Command, Destination, Gate, GateId, Job, MessageRef, visible};
use crate::service;
use crate::slack_api::{Message, Posted, SlackError};

#[derive(Debug, thiserror::Error)]
pub enum Undelivered {
    #[error(transparent)]
    Slack(#[from] SlackError),
    #[error(transparent)]
    Service(#[from] service::Error),
}

type Result<T = ()> = std::result::Result<T, Undelivered>;

impl Slack {
    pub async fn deliver(&self, id: &GateId, job: &Job) -> Result {
        let (gate, config) = (self.service.current(id).await?, self.service.config());
        match job {
            Job::Card { to } if gate.delivery.awaited.contains(to) => {
                self.send_card(&gate, &config, to).await
            }
            Job::Refresh { card } => {
                let scene = self.scene(&gate, &config).await;
                or_bare(&scene, |message| self.api.update(&card.channel, &card.ts, message)).await
            }
            Job::Notice { thread, cause } if gate.state.waiting().is_some() && !gate.is_parked() => {
                self.reply_in(thread, self.scene(&gate, &config).await.notice(cause)).await
            }
            Job::File { thread, name } => self.attach(&gate, thread, name).await,
            Job::Reply { thread, beside_card, status } if *status == gate.status() => {
                let scene = Scene::new(&gate, &config);
                if *beside_card {
                    match self.reply_in(thread, scene.reply()).await {
                        Err(Undelivered::Slack(SlackError::BadContent(_))) => {}
                        result => return result,
                    }
                }
                self.reply_in(thread, scene.report()).await
            }
            Job::Tell { person, status } if *status == gate.status() && is_slack_user_id(person) => {
                Ok(self.api.post(person, None, Scene::new(&gate, &config).report()).await.map(drop)?)
            }
            // The gate has moved on, and whatever that calls for has a job of its own.
            Job::Card { .. } | Job::Notice { .. } | Job::Reply { .. } | Job::Tell { .. } => Ok(()),
        }
    }

    async fn send_card(&self, gate: &Gate, config: &Config, to: &Destination) -> Result {
        let (channel, mut thread) = match to {
            Destination::Channel(channel) => (channel, self.requesters_thread(gate, channel).await?),
            Destination::Person(person) => (person, None),
            Destination::EachApprover => {
                let people = self.service.approver_ids(gate).await?;
                self.service
                    .record(&gate.id, || Command::AddressApprovers {
                        people: people.clone(),
                        face: gate.face,
                    })
                    .await?;
                return Ok(());
            }
        };
        let scene = self.scene(gate, config).await;
        let Posted { channel, ts } = loop {
            match or_bare(&scene, |message| self.api.post(channel, thread, message)).await {
                // A thread that takes no replies must not keep the card from the channel.
                Err(Undelivered::Slack(error)) if thread.is_some() && error.is_about_the_thread() => {
                    thread = None
                }
                result => break result?,
            }
        };
        let card = Card { message: MessageRef { channel, ts }, thread_ts: thread.map(str::to_owned) };
        let posted = || Command::CardPosted { to: to.clone(), card: card.clone(), face: gate.face };
        self.record(gate, "a card", posted).await
    }

    async fn record<'a>(&self, gate: &Gate, what: &str, command: impl Fn() -> Command<'a>) -> Result {
        Ok(self.service.insist(&gate.id, what, || self.service.record(&gate.id, &command)).await.map(drop)?)
    }

    /// The requester's thread, if it is in this channel.
    async fn requesters_thread<'a>(&self, gate: &'a Gate, channel: &str) -> Result<Option<&'a str>> {
        let Some(thread) = &gate.delivery.thread else { return Ok(None) };
        let id = match self.service.directory().filter(|_| channel.starts_with('#')) {
            Some(directory) => directory.channel_id(channel, self.service.now().await?).await?,
            None => Some(channel.to_owned()),
        };
        Ok((id.as_ref() == Some(&thread.channel)).then_some(&thread.ts))
    }

    /// A scene that can mention approvers who are listed by email. One who is not found is shown by address.
    async fn scene<'a>(&self, gate: &'a Gate, config: &'a Config) -> Scene<'a> {
        let scene = Scene::new(gate, config);
        let find = async |email: String| {
            let person = self.service.resolve_person("approvers", &email).await.ok()?;
            Some((email, person))
        };
        let found: HashMap<_, _> =
            join_all(scene.emails().into_iter().map(find)).await.into_iter().flatten().collect();
        scene.knowing(found)
    }

    async fn reply_in(&self, thread: &MessageRef, message: Message) -> Result {
        Ok(self.api.post(&thread.channel, Some(&thread.ts), message).await.map(drop)?)
    }

    /// Approvers must know when there is something that they have not been shown.
    async fn attach(&self, gate: &Gate, thread: &MessageRef, name: &str) -> Result {
        let text = self.service.store().attachment(&gate.id, name).await.map_err(service::Error::from)?;
        let Some(text) = text else { return Ok(()) };
        let (title, text) = (words::attachment_title(gate, name), blocks::with_line_feeds(&text));
        match self.api.upload(&thread.channel, &thread.ts, name, &title, &visible(&text)).await {
            Err(error)
                if matches!(
                    error,
                    SlackError::BadContent(_) | SlackError::BadTarget(_) | SlackError::TooLate(_)
                ) || error.code() == "missing_scope" =>
            {
                self.record(gate, "a refused file", || Command::AttachmentRefused).await?;
                self.reply_in(thread, blocks::say(words::attachment_not_uploaded(name, &error))).await
            }
            Err(error) => Err(error.into()),
            Ok(()) => self.record(gate, "a file", || Command::AttachmentPosted { name }).await,
        }
    }
}

/// Sends the card, or the bare one if Slack will not take that.
async fn or_bare<T, Sent>(scene: &Scene<'_>, send: impl Fn(Message) -> Sent) -> Result<T>
where
    Sent: Future<Output = std::result::Result<T, SlackError>>,
{
    match send(scene.card()).await {
        Err(error @ SlackError::BadContent(_)) => {
            tracing::warn!(gate = %scene.gate.id, "sending a smaller card: {error}");
            Ok(send(scene.bare_card()).await?)
        }
        result => Ok(result?),
    }
}
