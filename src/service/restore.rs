//! Starting from a backup, whose gates may have gone on without it.

use std::time::Duration;

use super::{Result, Upkeep};
use crate::gate::{Alert, Cause, Command, EventType, Status, duration};

/// Nothing shows when the admins have done all that a restore asks of them.
const ALERT_LASTS: Duration = Duration::from_hours(24);

impl Upkeep {
    /// If the database is marked as a backup, or is said to be one, doubts each gate that is not settled. It must
    /// come before any other step, and is safe to repeat after a crash.
    pub async fn follow_restore(&self, is_said_to_be_restored: bool) -> Result<()> {
        if is_said_to_be_restored {
            self.store.mark_as_a_backup().await?;
        }
        let Some(mark) = self.store.backup_mark().await? else { return Ok(()) };
        let taken = mark.taken_at.map(|at| format!(" that was taken at {at:.0}")).unwrap_or_default();
        let note = format!("The server started from a backup{taken}.");
        tracing::warn!("{note} Approved gates are now in doubt, and pending ones lose their votes.");
        let detail =
            format!("{note} What was approved then is now unknown, and pending gates carry a warning.");
        let event = self.host_event(EventType::Restored).await?.noting(note);
        self.store.begin_restore(event, Alert::of_the_database(Cause::RestoredBackup, detail)).await?;

        // Another node may have seen it all through by now.
        let Some(at) = self.store.backup_mark().await?.and_then(|mark| mark.restored_at) else {
            return Ok(());
        };
        self.store.take_back_repaired().await?;
        for status in [Status::Running, Status::Approved, Status::Pending] {
            self.for_all(status, |gate| async move {
                self.apply(gate, || Command::Restore { at }).await.map(drop)
            })
            .await?;
        }
        Ok(self.store.end_restore().await?)
    }

    pub async fn end_old_restore_alert(&self) -> Result<()> {
        let since = duration::before(self.now().await?, ALERT_LASTS);
        if self
            .store
            .alert_raised_at(Cause::RestoredBackup, Alert::DATABASE)
            .await?
            .is_some_and(|at| at <= since)
        {
            self.store.end_alert(Cause::RestoredBackup, Alert::DATABASE).await?;
        }
        Ok(())
    }
}
