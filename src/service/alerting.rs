//! Telling operators what needs a person: once, with a burst as one bulletin, and again when it has ended.

use std::time::Duration;

use super::{Alerting, Context, Error, Result};
use crate::config::{Config, is_slack_user_id};
use crate::gate::{Alert, Caller, Cause, GateId, Rulebook, duration};
use crate::store::{Bulletin, Task};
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

    pub async fn announce(&self) -> Result<()> {
        let (config, now) = (self.config(), self.now().await?);
        for untold in self.store.untold_alerts().await? {
            let cause = untold.cause;
            let is_spaced = untold.last_told_at.is_none_or(|at| duration::after(at, cause.spacing()) <= now);
            if is_spaced && duration::after(untold.since, cause.patience()) <= now {
                let id = GateId(format!("alert_{}", self.new_id(now)));
                tracing::info!(alert = %id, %cause, "the operators are being told");
                self.store.tell_alerts(cause, id, self.messages_for(&config, false)).await?;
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
            None => (
                config.admins().into_iter().map(|it| it.id).filter(|id| is_slack_user_id(id)).collect(),
                Vec::new(),
            ),
        };
        let places = places.into_iter().filter(|_| self.directory.is_some());
        let pages = notifiers.into_iter().map(|notifier| Task::Page { notifier });
        places.map(|place| Task::Bulletin { place, has_ended }).chain(pages).collect()
    }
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
