//! Bodies for `POST /v1/gates`, one for each kind in the standard configuration.

use serde_json::{Value, json};

/// The server performs it, and Ana, Ben or Cam approves.
pub fn refund(amount: impl Into<Value>) -> Value {
    json!({
        "kind": "refund", "title": "Refund ord_42", "context": "Charged twice",
        "input": {"order": "ord_42", "amount": amount.into()},
    })
}

/// The requester performs it, and a lead approves.
pub fn deploy() -> Value {
    json!({"kind": "deploy", "title": "Deploy v1.2.3", "context": "Fixes the checkout", "input": {"version": "v1.2.3"}})
}

/// A yes or a no, from any full member.
pub fn yes_or_no() -> Value {
    json!({"kind": "question", "title": "Close ticket 7?", "context": "No reply for a month"})
}

pub fn questions(questions: Value) -> Value {
    yes_or_no().with("title", "About ticket 7").with("questions", questions)
}

/// Variations on a request: `refund(120).with("subject", "order:42").with_input("note", "Sorry")`.
pub trait Vary {
    fn with(self, field: &str, value: impl Into<Value>) -> Value;
    fn with_input(self, name: &str, value: impl Into<Value>) -> Value;
    fn without(self, field: &str) -> Value;
}

impl Vary for Value {
    fn with(mut self, field: &str, value: impl Into<Value>) -> Value {
        self[field] = value.into();
        self
    }

    fn with_input(mut self, name: &str, value: impl Into<Value>) -> Value {
        self["input"][name] = value.into();
        self
    }

    fn without(mut self, field: &str) -> Value {
        self.as_object_mut().unwrap().shift_remove(field);
        self
    }
}
