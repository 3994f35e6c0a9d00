//! Notifiers. One job for each gate and notifier sends the trigger while the gate is pending, and the resolve after.
//!
//! A trigger is recorded before it is sent, with the moment after which it can no longer be. So whatever crashes or
//! freezes, each trigger that may have arrived is resolved, and only once it cannot still be on its way.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use crate::gate::action::{Action, Effect};
use crate::gate::{Brief, duration};
use crate::seam::planted;
use crate::sender::{Miss, Sender};
use crate::service::{Lease, Pages, Result, Setback};

const LONGEST_BACK_OFF: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub struct Pager {
    pub pages: Pages,
    pub sender: Sender,
    /// Where the server listens, for links to it when there is no `public_url`.
    pub own_url: Arc<str>,
}

impl Pager {
    /// Returns the setback, if the job must run again.
    pub async fn deliver(&self, lease: &Lease, name: &str) -> Result<Option<Setback>> {
        let config = self.pages.config();
        let Some((notifier, (brief, is_open))) =
            config.notifiers.get(name).zip(self.pages.brief(lease, name, &self.own_url).await?)
        else {
            return self.pages.give_up(lease, name).await.map(|()| None);
        };
        let (quiet_at, now) = (self.pages.quiet_at(lease, name).await?, self.pages.now().await?);
        let sent = match (quiet_at, &notifier.resolve) {
            _ if is_open => self.trigger(lease, name, &notifier.trigger, &brief, quiet_at).await?,
            (None, _) => return Ok(None),
            (Some(_), None) => return self.pages.set(lease, name, None).await.map(|_| None),
            (Some(at), Some(_)) if at > now && !planted!(EarlyResolve) => {
                let wait = at.duration_since(now).unsigned_abs();
                return Ok(Some(Setback::new("Its trigger may still be on its way", wait)));
            }
            (Some(_), Some(resolve)) => self.resolve(lease, name, resolve, &brief).await?,
        };
        self.conclude(lease, name, sent).await
    }

    /// It is only triggered, since there is nothing to resolve.
    pub async fn deliver_checkpoint(&self, lease: &Lease, name: &str) -> Result<Option<Setback>> {
        let config = self.pages.config();
        let Some((notifier, brief)) =
            config.notifiers.get(name).zip(self.pages.brief_of_checkpoint(&self.own_url).await?)
        else {
            return Ok(None);
        };
        let sent = async {
            self.send(&fill(&notifier.trigger, &brief)?, lease, name, "trigger", Instant::now()).await
        };
        self.conclude(lease, name, sent.await).await
    }

    async fn conclude(&self, lease: &Lease, name: &str, sent: Result<(), Miss>) -> Result<Option<Setback>> {
        let error = sent.err().map(|miss| miss.why);
        self.pages.note_attempt(lease, name, error.as_deref()).await?;
        let wait = Duration::from_secs(1 << lease.failures.min(6)).min(LONGEST_BACK_OFF);
        Ok(error.map(|error| Setback::new(format!("The notifier {name} failed. {error}"), wait)))
    }

    /// `earlier` is when the triggers before this one are over.
    async fn trigger(
        &self,
        lease: &Lease,
        name: &str,
        trigger: &Effect,
        brief: &Brief,
        earlier: Option<Timestamp>,
    ) -> Result<Result<(), Miss>> {
        let errand = match fill(trigger, brief) {
            Ok(errand) => errand,
            Err(miss) => return Ok(Err(miss)),
        };

        // Read first, so that however long this process stalls, nothing is sent after `quiet_at`.
        let (began, now) = (Instant::now(), self.pages.now().await?);
        if !self.pages.set(lease, name, Some(duration::after(now, errand.timeout()))).await? {
            return Ok(Err(Miss {
                why: "Another node has taken it over.".to_owned(),
                may_have_arrived: false,
            }));
        }
        let sent = self.send(&errand, lease, name, "trigger", began).await;
        match &sent {
            Ok(()) => self.pages.triggered(lease, name, earlier.unwrap_or(now)).await?,
            Err(miss) if miss.may_have_arrived => {}
            Err(_) => drop(self.pages.set(lease, name, earlier).await?),
        }
        Ok(sent)
    }

    async fn resolve(
        &self,
        lease: &Lease,
        name: &str,
        resolve: &Effect,
        brief: &Brief,
    ) -> Result<Result<(), Miss>> {
        let sent =
            async { self.send(&fill(resolve, brief)?, lease, name, "resolve", Instant::now()).await }.await;
        if sent.is_ok() {
            self.pages.set(lease, name, None).await?;
        }
        Ok(sent)
    }

    /// Mail readers hide a message whose id they have seen, so only the attempts at one job share an id.
    async fn send(
        &self,
        errand: &Action,
        lease: &Lease,
        name: &str,
        what: &str,
        began: Instant,
    ) -> Result<(), Miss> {
        let id = format!("{}.{name}.{what}.{}", lease.gate, lease.queued_at.as_millisecond());
        self.sender.run_errand(errand, &id, began, &self.pages.config().secrets).await
    }
}

fn fill(errand: &Effect, brief: &Brief) -> Result<Action, Miss> {
    brief
        .fill(errand)
        .map_err(|why| Miss { why: format!("It cannot be built: {why}."), may_have_arrived: false })
}
