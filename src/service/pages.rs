//! What a notifier is to say, and the record of what it has been sent.

use jiff::Timestamp;

use super::{Error, Pages, Result};
use crate::gate::{Alert, Brief, Cause, GateId};
use crate::messages::News;
use crate::store::Lease;

const FAILURES_BEFORE_TELLING: usize = 3;

impl Pages {
    /// The job's gate or bulletin, and whether it still needs someone. `None` if there is nothing to say.
    pub async fn brief(&self, lease: &Lease, notifier: &str, own_url: &str) -> Result<Option<(Brief, bool)>> {
        let console = |page: &str| self.console(page, own_url);
        if lease.gate.is_well_formed() {
            let Some(gate) = self.store.gate(&lease.gate).await? else { return Ok(None) };
            let gate = self.up_to_date(gate, self.now().await?).await?;
            // Only its own reader can open a direct message.
            let card = gate.messages.cards.iter().find(|card| !card.message.channel.starts_with('D'));
            let url = card.map_or_else(|| console(gate.id.as_str()), |card| card.message.url());
            return Ok(Some((Brief::of(&gate, url), gate.state.waiting().is_some())));
        }
        let Some(bulletin) = self.store.bulletin(&lease.gate).await? else { return Ok(None) };
        let (cause, Some(first)) = (bulletin.cause, bulletin.alerts.first()) else { return Ok(None) };
        // A notifier could tell of its own failure only once that was over.
        if cause == Cause::FailingNotifier && bulletin.alerts.iter().all(|alert| alert.subject == notifier) {
            return Ok(None);
        }
        let summary = format!(
            "signoff: {}. {}, {}",
            cause.headline(bulletin.alerts.len()),
            first.subject,
            first.detail
        );
        let brief = Brief {
            id: lease.gate.clone(),
            kind: cause.to_string(),
            summary,
            url: console("admin"),
            expires_at: None,
        };
        Ok(Some((brief, !bulletin.is_closed)))
    }

    /// `None` if there is none yet.
    pub async fn brief_of_checkpoint(&self, own_url: &str) -> Result<Option<Brief>> {
        Ok(self.store.log().checkpoint().await?.map(|checkpoint| Brief {
            id: GateId(format!("checkpoint_{}", checkpoint.size)),
            kind: "checkpoint".to_owned(),
            summary: format!("signoff checkpoint: {checkpoint}"),
            url: self.console("record", own_url),
            expires_at: None,
        }))
    }

    fn console(&self, page: &str, own_url: &str) -> String {
        self.config().console_url(page).unwrap_or_else(|| format!("{own_url}/console/{page}"))
    }

    /// From when on no trigger is still on its way. `None` if none can have arrived.
    pub async fn quiet_at(&self, lease: &Lease, notifier: &str) -> Result<Option<Timestamp>> {
        Ok(self.store.page(lease, notifier).await?)
    }

    /// Returns whether the job is still this node's.
    pub async fn set(&self, lease: &Lease, notifier: &str, quiet_at: Option<Timestamp>) -> Result<bool> {
        Ok(self.store.set_page(lease, notifier, quiet_at).await?)
    }

    pub async fn triggered(&self, lease: &Lease, notifier: &str, quiet_at: Timestamp) -> Result<()> {
        let record = || async {
            self.set(lease, notifier, Some(quiet_at)).await?;
            self.note(lease, News::Notified { notifier: notifier.to_owned() }).await
        };
        self.retry_until_stored(&lease.gate, "a page", record).await
    }

    /// For a job that can never be done.
    pub async fn give_up(&self, lease: &Lease, notifier: &str) -> Result<()> {
        let left_open =
            if self.quiet_at(lease, notifier).await?.is_some() { " Resolve its page by hand." } else { "" };
        let why = format!("The notifier {notifier} is no longer in the configuration.{left_open}");
        self.note(lease, News::MessageLost { job: None, why }).await?;
        self.set(lease, notifier, None).await.map(drop)
    }

    /// The notifier's alert ends with a success, unless it goes on refusing something else.
    pub async fn note_attempt(&self, lease: &Lease, notifier: &str, error: Option<&str>) -> Result<()> {
        let cause = Cause::FailingNotifier;
        match error {
            Some(error) if lease.failures + 1 >= FAILURES_BEFORE_TELLING => {
                self.store
                    .raise_alert(Alert { cause, subject: notifier.to_owned(), detail: error.to_owned() })
                    .await?;
            }
            None if !self.store.has_failing_neighbour(lease, FAILURES_BEFORE_TELLING).await? => {
                self.store.end_alert(cause, notifier).await?;
            }
            _ => {}
        }
        Ok(())
    }

    /// A bulletin has no timeline.
    async fn note(&self, lease: &Lease, news: News) -> Result<()> {
        match self.stored(&lease.gate).await {
            Err(Error::NotFound(_)) => Ok(()),
            gate => self.hear(gate?, news).await.map(drop),
        }
    }
}
