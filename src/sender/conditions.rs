//! Each `success_when`, compiled once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::gate::action::{Call, HttpCall};
use crate::policy::Formula;

/// By their text, since a gate keeps the one that it was approved with, whatever the configuration says by now.
/// Only an admin writes them, so they are few.
#[derive(Clone, Default)]
pub struct Conditions(Arc<Mutex<HashMap<String, Arc<Formula>>>>);

impl Conditions {
    pub fn of(&self, call: &Call) -> Option<Result<Arc<Formula>, String>> {
        let Call::Http(HttpCall { success_when: Some(written), .. }) = call else { return None };
        if let Some(known) = self.0.lock().get(written) {
            return Some(Ok(known.clone()));
        }
        let compiled = Formula::compile(written).map(Arc::new);
        Some(compiled.inspect(|formula| drop(self.0.lock().insert(written.clone(), formula.clone()))))
    }
}
