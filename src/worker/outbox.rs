//! Runs the outbox's jobs, and decides what each kind of failure means for a job.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::task::{self, JoinSet};
use tokio_util::sync::CancellationToken;

use super::pager::Pager;
use super::webhook::Webhooks;
use crate::gate::Destination;
use crate::messages::{Job, News};
use crate::sender::Sender;
use crate::service::{self, Carrier, Deliveries, Lease, Recipient, Service, Setback, Task, Unchecked};
use crate::slack_client::SlackError;
use crate::slack_ui::{SlackUi, Undelivered};

/// Slack calls in flight. Webhooks and pages come on top, one for each receiver, so they take no room.
const MOST_RUNNING: usize = 64;
const RENEW_EVERY: Duration = Duration::from_secs(3);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(30);

/// At shutdown, how long running jobs get to end. The rest run again after the next start.
const LAST_CALL: Duration = Duration::from_secs(5);

/// Within that, if the database fails.
const DRAIN_AGAIN_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Outbox {
    deliveries: Deliveries,
    slack: Option<SlackUi>,
    webhooks: Webhooks,
    pager: Pager,
}

/// The jobs that this node holds.
#[derive(Default)]
struct Running {
    /// Each gives back its job, if that is done and is still to be ended.
    tasks: JoinSet<Option<Lease>>,
    leases: HashMap<task::Id, Lease>,
    /// The next look for jobs ends these, in one transaction.
    done: Vec<Lease>,
}

enum Wake {
    ToStop,
    ToRenew,
    WithJobs,
    ToLook,
}

impl Outbox {
    pub fn new(
        service: Service,
        slack: Option<SlackUi>,
        sender: Sender,
        own_url: &str,
    ) -> anyhow::Result<Self> {
        let pager = Pager { pages: service.pages, sender, own_url: own_url.into() };
        Ok(Self {
            pager,
            webhooks: Webhooks::new(service.subscriptions)?,
            deliveries: service.deliveries,
            slack,
        })
    }

    /// Runs until `stop`, then sends what is ready for a little longer.
    pub async fn run(self, stop: CancellationToken) {
        let mut running = Running::default();
        let mut renewal = tokio::time::interval(RENEW_EVERY);
        renewal.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let mut offer = self.deliveries.offer(running.room());
            let wake = tokio::select! {
                biased;
                () = stop.cancelled() => Wake::ToStop,
                _ = renewal.tick() => Wake::ToRenew,
                () = offer.taken() => Wake::WithJobs,
                true = running.reap() => Wake::ToLook,
                () = self.deliveries.signals().jobs.notified() => Wake::ToLook,
            };
            match offer.close().await {
                Ok(leases) => self.start(leases, &mut running),
                Err(error) => tracing::warn!(%error, "cannot take jobs from the outbox"),
            }
            match wake {
                Wake::ToStop => break,
                Wake::ToRenew => self.renew(&running).await,
                Wake::WithJobs => continue,
                Wake::ToLook => {}
            }
            self.start_jobs(&mut running).await;
        }
        let drain = async {
            self.start_jobs(&mut running).await;
            while !running.tasks.is_empty() || !running.done.is_empty() {
                if !running.reap().await {
                    tokio::time::sleep(DRAIN_AGAIN_AFTER).await;
                }
                self.start_jobs(&mut running).await;
            }
        };
        if tokio::time::timeout(LAST_CALL, drain).await.is_err() {
            running.tasks.shutdown().await;
        }
    }

    async fn renew(&self, running: &Running) {
        let leases: Vec<_> = running.leases.values().chain(&running.done).cloned().collect();
        if let Err(error) = self.deliveries.renew(&leases).await {
            tracing::warn!(error = error.for_the_log(), "cannot renew the outbox's leases");
        }
    }

    async fn start_jobs(&self, running: &mut Running) {
        let exchange = match self.deliveries.exchange(&running.done, running.room()).await {
            Ok(exchange) => exchange,
            Err(error) => return tracing::warn!(error = error.for_the_log(), "cannot read the outbox"),
        };
        running.done.clear();
        self.start(exchange.leases, running);
        for lease in exchange.unended {
            let outbox = self.clone();
            running.start(lease.clone(), async move {
                outbox.let_go(&lease, None).await;
                None
            });
        }
    }

    fn start(&self, leases: Vec<Lease>, running: &mut Running) {
        for lease in leases {
            running.start(lease.clone(), self.clone().run_job(lease).boxed());
        }
    }

    async fn run_job(self, lease: Lease) -> Option<Lease> {
        let attempt = match &lease.task {
            Task::Slack(job) => self.in_slack(&lease, |slack| slack.deliver(&lease, job)).await,
            Task::Digest(digest) => self.in_slack(&lease, |slack| slack.deliver_digest(&lease, digest)).await,
            Task::Bulletin { place, has_ended } => {
                self.in_slack(&lease, |slack| slack.deliver_bulletin(&lease, place, *has_ended)).await
            }
            Task::Checkpoint(Recipient::Channel(channel)) => {
                self.in_slack(&lease, |slack| slack.deliver_checkpoint(&lease, channel)).await
            }
            Task::Checkpoint(Recipient::Notifier(name)) => {
                self.pager.deliver_checkpoint(&lease, name).boxed().await
            }
            Task::Page { notifier } => self.pager.deliver(&lease, notifier).boxed().await,
            Task::Webhook { subscription, number, notice } => {
                self.webhooks.deliver(subscription, *number, notice, lease.failures).await
            }
        };
        // A failure of our own may have come after Slack had acted.
        let setback =
            attempt.unwrap_or_else(|error| Some(back_off(error.for_the_log(), lease.failures).in_doubt()));
        let Some(setback) = setback else { return Some(lease) };
        self.let_go(&lease, Some(&setback)).await;
        tracing::warn!(gate = %lease.gate, error = setback.error, wait = ?setback.wait, "delivery will be tried again");
        // Left to the sweep's beat, a pause of one second would last two, and halve the rate of posts.
        if setback.pauses_lane {
            let (signals, wait) = (self.deliveries.signals().clone(), setback.wait);
            tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                signals.jobs.notify_one();
            });
        }
        None
    }

    async fn let_go(&self, lease: &Lease, setback: Option<&Setback>) {
        if let Err(error) = self.deliveries.let_go(lease, setback).await {
            tracing::warn!(gate = %lease.gate, error = error.for_the_log(), "a delivery will be made again");
        }
    }

    /// Returns the setback, if the job must run again.
    async fn in_slack<'a, Sent: Future<Output = Result<(), Undelivered>> + Send>(
        &'a self,
        lease: &Lease,
        send: impl FnOnce(&'a SlackUi) -> Sent,
    ) -> service::Result<Option<Setback>> {
        let Some(slack) = &self.slack else {
            return Ok(Some(back_off("Slack is off".into(), lease.failures)));
        };
        let error = match send(slack).boxed().await {
            Ok(()) | Err(Undelivered::Service(service::Error::NotFound(_))) => return Ok(None),
            Err(Undelivered::NotYet { why, wait: None }) => return Ok(Some(back_off(why, lease.failures))),
            Err(Undelivered::NotYet { why, wait: Some(wait) }) => return Ok(Some(Setback::new(why, wait))),
            Err(
                Undelivered::Slack(error)
                | Undelivered::Service(service::Error::Unchecked(Unchecked::Slack(error))),
            ) => error,
            Err(Undelivered::Service(error)) => return Err(error),
        };
        let why = match &lease.task {
            Task::Slack(Job::Card { to: Destination::Channel(to) | Destination::Person(to) })
            | Task::Bulletin { place: to, .. } => format!("{to}: {error}"),
            _ => error.to_string(),
        };
        Ok(Some(match error {
            SlackError::RateLimited { retry_after } => Setback::new(why, retry_after).for_the_lane(),
            SlackError::Transient(_) => back_off(why, lease.failures),
            SlackError::Doubtful(_) => back_off(why, lease.failures).in_doubt(),
            SlackError::Fatal(_) => Setback::new(why, LONGEST_BACK_OFF).for_the_lane(),
            SlackError::BadContent(_) | SlackError::BadTarget(_) | SlackError::TooLate(_) => {
                tracing::error!(gate = %lease.gate, error = why, "a message cannot be delivered");
                if let Task::Slack(job) = &lease.task {
                    self.deliveries
                        .record(&lease.gate, News::MessageLost { job: Some(job.clone()), why })
                        .await?;
                }
                return Ok(None);
            }
        }))
    }
}

impl Running {
    fn room(&self) -> usize {
        let in_slack = self.leases.values().filter(|lease| lease.task.carrier() == Carrier::Slack).count();
        MOST_RUNNING.saturating_sub(in_slack)
    }

    fn start(&mut self, lease: Lease, work: impl Future<Output = Option<Lease>> + Send + 'static) {
        self.leases.insert(self.tasks.spawn(work).id(), lease);
    }

    /// Waits for a job to end, and forgets all that have. Returns `false` at once if none runs.
    async fn reap(&mut self) -> bool {
        let Some(first) = self.tasks.join_next_with_id().await else { return false };
        for ended in std::iter::once(first).chain(std::iter::from_fn(|| self.tasks.try_join_next_with_id())) {
            let (id, done) = ended.unwrap_or_else(|panic| (panic.id(), None));
            self.leases.remove(&id);
            self.done.extend(done);
        }
        true
    }
}

fn back_off(error: String, failures: usize) -> Setback {
    Setback::new(error, Duration::from_secs(1 << failures.min(5)).min(LONGEST_BACK_OFF))
}
