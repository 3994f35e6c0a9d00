//! The watch: once a second, see who is on call or away, and tell what needs an operator.
//!
//! It runs apart from the sweep, so that a slow roster keeps no timer waiting.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use crate::service::{Result, Service, Staff};

const PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Watcher {
    service: Service,
    /// Who was there when pending gates were last told. Held through a watch, so that two never overlap.
    staff: Arc<Mutex<Staff>>,
}

impl Watcher {
    pub fn new(service: Service) -> Self {
        Self { service, staff: Arc::default() }
    }

    /// Runs until the server is stopping.
    pub async fn run(self) {
        let watching = async {
            loop {
                if let Err(error) = self.watch().await {
                    tracing::warn!(error = error.for_the_log(), "the watch failed");
                }
                tokio::time::sleep(PAUSE).await;
            }
        };
        self.service.stopping.run_until_cancelled(watching).await;
    }

    /// One part's failure does not keep the others from their work.
    pub async fn watch(&self) -> Result<()> {
        let mut staff = self.staff.lock().await;
        let turns = self.service.claims.give_turns().await;
        let staffed = self.service.staffing.follow(&mut staff).await;
        self.service.alerting.announce().await.and(staffed).and(turns)
    }
}
