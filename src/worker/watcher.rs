//! The watch: once a second, see who is on call or away, tell what needs an operator, seal the record, and index
//! what has changed.
//!
//! It runs apart from the sweep, so that a slow roster keeps no timer waiting.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Mutex;

use crate::service::{Result, Service, Staff};

const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Watcher {
    service: Service,
    /// Who was there when pending gates were last told. Held through the telling, so that two never overlap.
    staff: Arc<Mutex<Staff>>,
}

impl Watcher {
    pub fn new(service: Service) -> Self {
        Self { service, staff: Arc::default() }
    }

    /// Runs until the server is stopping.
    pub async fn run(self) {
        // Apart, so that no alert waits while many gates are told of a change.
        let all = async {
            tokio::join!(
                again_and_again(|| self.follow_staff()),
                again_and_again(|| self.attend_to_rest()),
                again_and_again(|| self.service.upkeep.index()),
                again_and_again(|| self.keep_the_record()),
            )
        };
        self.service.stopping.run_until_cancelled(all.boxed()).await;
    }

    /// One round, besides those that come every second.
    pub async fn watch(&self) -> Result<()> {
        self.follow_staff().await?;
        self.keep_the_record().await?;
        self.attend_to_rest().await
    }

    async fn follow_staff(&self) -> Result<()> {
        self.service.staffing.follow(&mut *self.staff.lock().await).await
    }

    async fn keep_the_record(&self) -> Result<()> {
        self.service.sealing.seal().await?;
        self.service.sealing.send_checkpoint().await?;
        self.service.upkeep.end_old_restore_alert().await
    }

    /// Turns are usually given as gates end. This covers a limit that a reload has raised or removed.
    async fn attend_to_rest(&self) -> Result<()> {
        let announced = self.service.alerting.announce().await;
        self.service.claims.give_turns().await.and(announced)
    }
}

async fn again_and_again<Round: Future<Output = Result<()>>>(round: impl Fn() -> Round) {
    loop {
        if let Err(error) = round().await {
            tracing::warn!(error = error.for_the_log(), "the watch failed");
        }
        tokio::time::sleep(PAUSE).await;
    }
}
