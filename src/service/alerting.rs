//! Telling operators what needs a person: once, with a burst as one bulletin, and again when it has ended.

use std::time::Duration;

use super::{Alerting, Context, Error, Result};
use crate::config::{Config, is_slack_user_id};
use crate::gate::{Alert, Caller, Cause, GateId, Rulebook, duration};
use crate::store::{Bulletin, Lease, Task};
use crate::wire::OpenAlert;

/// Longer than any cause's spacing, which is counted from the last bulletin.
const KEPT_AFTER_CLOSING: Duration = Duration::from_hours(1);

impl Alerting {
    /// Oldest first.
    pub async fn open_alerts(&self, caller: &Caller) -> Result<Vec<OpenAlert>> {
        if !self.sees_all(caller) {
            return Err(Error::forbidden("Only an admin or an auditor can read the alerts."));
        }
        Ok(self
            .store
            .open_alerts()
            .await?
            .into_iter()
            .map(|(alert, raised_at)| OpenAlert { alert, raised_at })
            .collect())
    }

    pub async fn bulletin(&self, id: &GateId) -> Result<Bulletin> {
        self.store.bulletin(id).await?.ok_or(Error::NotFound("bulletin"))
    }

    /// Whether a message about this job's bulletin is still to be posted before it.
    pub async fn is_behind_its_start(&self, lease: &Lease, place: &str) -> Result<bool> {
        Ok(self
            .store
            .has_job(&lease.gate, &Task::Bulletin { place: place.to_owned(), has_ended: false })
            .await?)
    }

    /// Gives the admins a message that Slack has refused in a channel. Returns whether there are any.
    pub async fn hand_to_admins(&self, lease: &Lease, has_ended: bool) -> Result<bool> {
        let admins = admins_in_slack(&self.config());
        let tasks: Vec<_> = admins.into_iter().map(|place| Task::Bulletin { place, has_ended }).collect();
        let has_admins = !tasks.is_empty();
        self.store.add_jobs(lease.gate.clone(), tasks).await?;
        Ok(has_admins)
    }

    pub async fn announce(&self) -> Result<()> {
        let (config, now) = (self.config(), self.now().await?);
        for untold in self.store.untold_alerts().await? {
            let cause = untold.cause;
            let is_spaced = untold.last_told_at.is_none_or(|at| duration::after(at, cause.spacing()) <= now);
            if is_spaced && duration::after(untold.since, cause.patience()) <= now {
                let id = GateId(format!("alert_{}", self.new_id(now)));
                let mut messages = self.messages_for(&config, false);
                if messages.is_empty() && cause.is_never_silent() {
                    tracing::warn!(%cause, "[alerts] reaches nobody, so the kinds' own notifiers are used");
                    messages = last_resort(&config);
                }
                self.store.tell_alerts(cause, id, messages).await?;
            }
        }
        for bulletin in self.store.spent_bulletins().await? {
            let cutoff = duration::before(now, KEPT_AFTER_CLOSING);
            self.store.close_bulletin(bulletin, self.messages_for(&config, true), cutoff).await?;
        }
        Ok(())
    }

    fn messages_for(&self, config: &Config, has_ended: bool) -> Vec<Task> {
        let (places, notifiers) = match &config.alerts {
            Some(alerts) => (Vec::from_iter(alerts.channel.clone()), alerts.notify.clone()),
            None => (admins_in_slack(config), Vec::new()),
        };
        let places = places.into_iter().filter(|_| self.directory.is_some());
        let pages = notifiers.into_iter().map(|notifier| Task::Page { notifier });
        places.map(|place| Task::Bulletin { place, has_ended }).chain(pages).collect()
    }
}

fn admins_in_slack(config: &Config) -> Vec<String> {
    config.admins().into_iter().map(|admin| admin.id).filter(|id| is_slack_user_id(id)).collect()
}

/// The notifiers by which the kinds that have a glass reach their approvers.
fn last_resort(config: &Config) -> Vec<Task> {
    let steps =
        config.kinds.values().filter(|kind| !kind.break_glass.is_empty()).flat_map(|kind| &kind.escalate);
    let notifiers: indexmap::IndexSet<_> = steps.flat_map(|step| step.notify.clone()).collect();
    notifiers.into_iter().map(|notifier| Task::Page { notifier }).collect()
}

impl Context {
    /// Nothing else would end the alert of a roster or a notifier that is no longer there.
    pub(super) async fn end_alerts_of_the_removed(&self) -> Result<()> {
        let config = self.config();
        for (Alert { cause, subject, .. }, _) in self.store.open_alerts().await? {
            let is_removed = match cause {
                Cause::FailingRoster => !config.rosters.contains_key(&subject),
                Cause::FailingNotifier => !config.notifiers.contains_key(&subject),
                _ => false,
            };
            if is_removed {
                self.store.end_alert(cause, &subject).await?;
            }
        }
        Ok(())
    }
}
