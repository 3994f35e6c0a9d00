//! Slack's limits on messages and views.
//!
//! Slack counts "characters" without saying which, and stores `&`, `<` and `>` as entities. So lengths
//! here are UTF-8 bytes once stored, which is the strictest reading.

use std::collections::HashSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::methods::Refusal;
use super::text::{items, stored_length};

/// Undocumented: a little under the smallest size at which Slack has been reported to refuse.
const MESSAGE_BLOCKS_BYTES: usize = 11_000;
const VIEW_BYTES: usize = 250_000;
/// A post may be longer, but it could then never be updated.
const MESSAGE_TEXT_BYTES: usize = 4000;

/// Checks the `text` and `blocks` of a post or a reply.
pub fn message(content: &Value) -> Result<(), Refusal> {
    let (text, blocks) = (content["text"].as_str().unwrap_or_default(), &content["blocks"]);
    if items(blocks).is_empty() {
        return if text.is_empty() { Err("no_text".into()) } else { at_most(40_000, text, "msg_too_long") };
    }
    let mut found = Findings::default();
    found.blocks(blocks, 50);
    found.verdict("invalid_blocks")?;
    at_most(MESSAGE_TEXT_BYTES, text, "msg_too_long")?;
    at_most(MESSAGE_BLOCKS_BYTES, &blocks.to_string(), "msg_blocks_too_long")?;
    keep_for_validation("blocks", blocks);
    Ok(())
}

/// Checks `chat.update`.
pub fn update(before: &Value, after: &Value) -> Result<(), Refusal> {
    message(after)?;
    at_most(MESSAGE_TEXT_BYTES, after["text"].as_str().unwrap_or_default(), "msg_too_long")?;
    let rich = |content: &Value| items(&content["blocks"]).iter().any(|block| block["type"] == "rich_text");
    if rich(before) && !rich(after) {
        return Err(Refusal::because(
            "block_mismatch",
            "an update dropped the last rich_text block".to_owned(),
        ));
    }
    Ok(())
}

/// Checks a view that should be of this `kind`: `modal` or `home`.
pub fn view(view: &Value, kind: &str) -> Result<(), Refusal> {
    let mut found = Findings::default();
    found.require(view["type"] == kind, format!("the view should be of type {kind}"));
    found.blocks(&view["blocks"], 100);
    for (field, limit) in [("private_metadata", 3000), ("callback_id", 255), ("external_id", 255)] {
        if view[field] != "" {
            found.string(view, field, limit);
        }
    }
    if kind == "modal" {
        let has_input = items(&view["blocks"]).iter().any(|block| block["type"] == "input");
        found.needs(view, if has_input { &["title", "submit"] } else { &["title"] });
        for part in ["title", "submit", "close"] {
            found.plain(view, part, 24);
        }
    }
    let has_markdown = items(&view["blocks"]).iter().any(|block| block["type"] == "markdown");
    found.require(!has_markdown, "markdown blocks are for messages only".to_owned());
    found.verdict("invalid_arguments")?;
    at_most(VIEW_BYTES, &view.to_string(), "view_too_large")?;
    keep_for_validation("view", view);
    Ok(())
}

fn at_most(limit: usize, text: &str, code: &'static str) -> Result<(), Refusal> {
    let length = stored_length(text);
    if length <= limit {
        Ok(())
    } else {
        Err(Refusal::because(code, format!("{length} bytes, over {limit}")))
    }
}

/// Saves what was accepted into `SIGNOFF_TEST_RENDERED`, where `.ci/run` has Slack's own SDK read it.
fn keep_for_validation(kind: &str, rendered: &Value) {
    let Some(directory) = std::env::var_os("SIGNOFF_TEST_RENDERED") else { return };
    let json = rendered.to_string();
    let name = format!("{kind}-{}.json", hex::encode(Sha256::digest(&json)));
    std::fs::write(std::path::Path::new(&directory).join(name), json).unwrap();
}

/// What is wrong so far. Each check passes over a field that is absent; [`Self::needs`] demands one.
#[derive(Default)]
struct Findings(Vec<String>);

impl Findings {
    fn verdict(self, code: &'static str) -> Result<(), Refusal> {
        if self.0.is_empty() { Ok(()) } else { Err(Refusal { code, details: self.0 }) }
    }

    fn require(&mut self, holds: bool, otherwise: String) {
        self.0.extend((!holds).then_some(otherwise));
    }

    fn needs(&mut self, owner: &Value, fields: &[&str]) {
        for field in fields {
            self.require(!owner[field].is_null(), format!("a {} needs {field}", owner["type"]));
        }
    }

    fn length(&mut self, what: &str, text: &str, limit: usize) {
        let (length, start) = (stored_length(text), text.chars().take(40).collect::<String>());
        self.require(
            (1..=limit).contains(&length),
            format!("{what} takes 1 to {limit} bytes, not {length}: {start:?}"),
        );
    }

    fn string(&mut self, owner: &Value, field: &str, limit: usize) {
        if let Some(text) = owner[field].as_str() {
            self.length(field, text, limit);
        }
    }

    fn text(&mut self, what: &str, object: &Value, limit: usize) {
        let Some(fields) = object.as_object() else {
            return self.require(object.is_null(), format!("{what} should be a text object"));
        };
        let foreign = match object["type"].as_str() {
            Some("plain_text") => "verbatim",
            Some("mrkdwn") => "emoji",
            _ => return self.0.push(format!("{what} should be plain_text or mrkdwn")),
        };
        self.require(!fields.contains_key(foreign), format!("{} has no {foreign}", object["type"]));
        self.length(what, object["text"].as_str().unwrap_or_default(), limit);
    }

    fn plain(&mut self, owner: &Value, field: &str, limit: usize) {
        self.require(
            owner[field]["type"] != "mrkdwn",
            format!("{field} of a {} must be plain_text", owner["type"]),
        );
        self.text(field, &owner[field], limit);
    }

    fn list<'a>(&mut self, owner: &'a Value, field: &str, limit: usize) -> &'a [Value] {
        let list = items(&owner[field]);
        let fits = owner[field].is_null() || (1..=limit).contains(&list.len());
        self.require(fits, format!("a {} takes 1 to {limit} {field}, not {}", owner["type"], list.len()));
        list
    }

    fn unique(&mut self, list: &[Value], field: &str) {
        let mut seen = HashSet::new();
        for id in list.iter().filter_map(|item| item[field].as_str()) {
            self.require(seen.insert(id), format!("{field} {id:?} is used twice"));
        }
    }

    fn blocks(&mut self, blocks: &Value, limit: usize) {
        let blocks = items(blocks);
        self.require(blocks.len() <= limit, format!("{} blocks, over {limit}", blocks.len()));
        self.unique(blocks, "block_id");
        blocks.iter().for_each(|block| self.block(block));
    }

    fn block(&mut self, block: &Value) {
        self.string(block, "block_id", 255);
        match block["type"].as_str().unwrap_or_default() {
            "divider" => {}
            "header" => {
                self.needs(block, &["text"]);
                self.plain(block, "text", 150);
            }
            "section" => {
                self.needs(block, if block["fields"].is_null() { &["text"] } else { &[] });
                self.text("section text", &block["text"], 3000);
                self.list(block, "fields", 10).iter().for_each(|field| self.text("a field", field, 2000));
                block.get("accessory").into_iter().for_each(|accessory| self.element(accessory));
            }
            "context" => {
                self.needs(block, &["elements"]);
                self.list(block, "elements", 10)
                    .iter()
                    .for_each(|text| self.text("context text", text, 3000));
            }
            "actions" => {
                self.needs(block, &["elements"]);
                let elements = self.list(block, "elements", 25);
                self.unique(elements, "action_id");
                elements.iter().for_each(|element| self.element(element));
            }
            "input" => {
                self.needs(block, &["label", "element"]);
                self.plain(block, "label", 2000);
                self.plain(block, "hint", 2000);
                self.element(&block["element"]);
            }
            "rich_text" => self.rich_text(block),
            "markdown" => self.string(block, "text", 12_000),
            other => self.0.push(format!("unknown block type {other:?}")),
        }
    }

    fn rich_text(&mut self, part: &Value) {
        self.string(part, "text", usize::MAX);
        for inner in self.list(part, "elements", usize::MAX) {
            let allowed = part["type"] != "rich_text_preformatted"
                || inner["type"] == "text"
                || inner["type"] == "link";
            self.require(allowed, format!("preformatted text cannot hold a {}", inner["type"]));
            self.rich_text(inner);
        }
    }

    fn element(&mut self, element: &Value) {
        self.string(element, "action_id", 255);
        self.plain(element, "placeholder", 150);
        let confirm = &element["confirm"];
        self.text("confirm text", &confirm["text"], 300);
        for (part, limit) in [("title", 100), ("confirm", 30), ("deny", 30)] {
            self.plain(confirm, part, limit);
        }
        match element["type"].as_str().unwrap_or_default() {
            "button" => {
                self.needs(element, &["text"]);
                self.plain(element, "text", 75);
                for (field, limit) in [("value", 2000), ("url", 3000), ("accessibility_label", 75)] {
                    self.string(element, field, limit);
                }
            }
            "static_select" | "multi_static_select" => self.options(element, 100),
            "radio_buttons" | "checkboxes" => self.options(element, 10),
            "overflow" => self.options(element, 5),
            "plain_text_input" => {
                let cap = element["max_length"].as_u64().unwrap_or(3000);
                let initial = element["initial_value"].as_str().unwrap_or_default().chars().count() as u64;
                self.require(cap <= 3000, format!("max_length is {cap}, over 3000"));
                self.require(initial <= cap, format!("initial_value has {initial} characters, over {cap}"));
            }
            "number_input" => self.needs(element, &["is_decimal_allowed"]),
            other => self.0.push(format!("unknown element type {other:?}")),
        }
    }

    fn options(&mut self, element: &Value, limit: usize) {
        self.needs(element, &["options"]);
        let options = self.list(element, "options", limit);
        self.unique(options, "value");
        for option in options {
            self.needs(option, &["text", "value"]);
            self.text("option text", &option["text"], 75);
            self.text("option description", &option["description"], 75);
            self.string(option, "value", 75);
        }
        self.list(element, "initial_options", limit);
        for initial in items(&element["initial_options"]).iter().chain(element.get("initial_option")) {
            self.require(options.contains(initial), format!("the initial option {initial} is not on offer"));
        }
    }
}
