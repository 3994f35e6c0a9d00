//! The mark that says that this database is a backup. It stays until every gate has been made safe.

use jiff::Timestamp;

use super::sql::sql;
use super::{Result, Store, alerts};
use crate::gate::{Alert, Event};

pub struct BackupMark {
    /// `None` if `signoff backup` did not make the copy.
    pub taken_at: Option<Timestamp>,
    /// When a server first started from it.
    pub restored_at: Option<Timestamp>,
}

impl Store {
    pub async fn backup_mark(&self) -> Result<Option<BackupMark>> {
        let row = sql!("SELECT taken_at, restored_at FROM backup_mark").first(self).await?;
        row.map(|row| Ok(BackupMark { taken_at: row.optional_time(0)?, restored_at: row.optional_time(1)? }))
            .transpose()
    }

    pub async fn mark_as_a_backup(&self) -> Result<()> {
        self.write_all(vec![sql!("INSERT INTO backup_mark (single) VALUES (1) ON CONFLICT DO NOTHING")]).await
    }

    /// Records the restore and tells of it, unless another start has.
    pub async fn begin_restore(&self, event: Event, alert: Alert) -> Result<()> {
        let begin = sql!("UPDATE backup_mark SET restored_at = $1 WHERE restored_at IS NULL", event.at);
        self.write(|transaction| {
            Box::pin(async move {
                if begin.run(&mut *transaction).await? > 0 {
                    transaction.add_admin_event(&event)?;
                    // The backup may hold the alert of an earlier restore.
                    alerts::end(transaction, alert.cause, &alert.subject, event.at).await?;
                    alerts::raise(transaction, &alert, event.at).await?;
                }
                Ok(())
            })
        })
        .await
    }

    pub async fn end_restore(&self) -> Result<()> {
        self.write_all(vec![sql!("DELETE FROM backup_mark")]).await
    }
}
