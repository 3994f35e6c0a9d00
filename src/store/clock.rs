//! The time, in whole milliseconds, as it is stored.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;

/// The system's clock, or one that moves only when told to. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    manual: Option<Arc<AtomicI64>>,
}

impl Clock {
    pub fn system() -> Self {
        Self::default()
    }

    pub fn manual(start: Timestamp) -> Self {
        Self { manual: Some(Arc::new(AtomicI64::new(start.as_millisecond()))) }
    }

    /// Moves a manual clock. The system's needs no help.
    pub fn advance(&self, by: Duration) {
        if let Some(manual) = &self.manual {
            manual.fetch_add(by.as_millis().try_into().unwrap_or(i64::MAX), Ordering::SeqCst);
        }
    }

    pub fn now(&self) -> Timestamp {
        let manual = self.manual.as_ref().map(|manual| manual.load(Ordering::SeqCst));
        let milliseconds = manual.unwrap_or_else(|| Timestamp::now().as_millisecond());
        Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::MAX)
    }

    pub(super) fn is_manual(&self) -> bool {
        self.manual.is_some()
    }
}
