//! Each `success_when`, compiled once.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::gate::action::{Call, HttpCall};
use crate::policy::Formula;

/// By their text, since a gate keeps the one that it was approved with, whatever the configuration says by now.
/// Only an admin writes them, so they are few.
#[derive(Clone, Default)]
pub struct SuccessFormulas(Arc<Mutex<HashMap<String, Arc<Formula>>>>);

impl SuccessFormulas {
    pub fn of(&self, call: &Call) -> Option<Result<Arc<Formula>, String>> {
        let Call::Http(HttpCall { success_when: Some(written), .. }) = call else { return None };
        Some(self.compiled(written))
    }

    fn compiled(&self, written: &str) -> Result<Arc<Formula>, String> {
        if let Some(known) = self.0.lock().get(written) {
            return Ok(known.clone());
        }
        let formula = Arc::new(Formula::compile(written)?);
        self.0.lock().insert(written.to_owned(), formula.clone());
        Ok(formula)
    }
}

#[test]
fn each_text_is_compiled_once() {
    let formulas = SuccessFormulas::default();
    let [first, again, other] = ["response.json.ok", "response.json.ok", "response.status == 200"]
        .map(|written| formulas.compiled(written).unwrap());
    assert!(Arc::ptr_eq(&first, &again) && !Arc::ptr_eq(&first, &other));
}
