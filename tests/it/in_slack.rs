//! The whole review without leaving Slack: dialogs, Home, `/signoff` and Socket Mode.

mod cards;
mod command;
mod editing;
mod home;
mod limits;
mod questions;
mod review;
mod socket_mode;

use crate::support::*;

/// A kind with one editable input of each type, which are all sent as they are.
const LETTER: &str = r#"
[kinds.letter]
approvers = ["finance"]

[kinds.letter.inputs]
to = { type = "string", pattern = "[a-z]+", editable = true, label = "Recipient" }
text = { type = "text", editable = true, body = true }
copies = { type = "integer", min = 1, max = 9, editable = true }
price = { type = "number", editable = true, optional = true }
urgent = { type = "boolean", editable = true, default = false }
post = { type = "enum", options = ["first class", "second class"], editable = true, default = "second class" }
tags = { type = "list", editable = true, optional = true }
extra = { type = "json", editable = true, optional = true }
account = { type = "string", private = true, optional = true }

[kinds.letter.effect]
type = "http"
url = "$TARGET/letters"

[kinds.letter.effect.json]
to = "{{ input.to }}"
text = "{{ input.text }}"
copies = "{{ input.copies }}"
price = "{{ input.price }}"
urgent = "{{ input.urgent }}"
post = "{{ input.post }}"
tags = "{{ input.tags }}"
extra = "{{ input.extra }}"
account = "{{ input.account }}"
"#;

fn letter() -> Value {
    json!({
        "kind": "letter", "title": "Write to Kim", "context": "Kim asked for it in writing",
        "input": {"to": "kim", "text": "Dear Kim", "copies": 1},
    })
}

/// Has support-bot open a gate, and waits until the server knows where its card is.
async fn ask(world: &World, request: Value) -> (Gate, Message) {
    let gate = world.agent("support-bot").opens(request).await;
    world.settle().await;
    let card = world.slack.card_for(&gate).await;
    (gate, card)
}
