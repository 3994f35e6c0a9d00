//! As much of Slack as the nodes call, and what its readers see.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::{Request, Response};
use serde_json::{Value, json};

use crate::gate::GateId;
use crate::messages::{Card, MessageRef};

#[derive(Default)]
pub struct Slack {
    pub is_down: bool,
    pub cards: Vec<Posted>,
    /// What was said in each thread.
    pub replies: Vec<(MessageRef, String)>,
    /// The blocks of each message that is neither a card nor a reply.
    pub others: Vec<String>,
    /// How many requests have been sent, which gives each its serial.
    pub requests: usize,
}

pub struct Posted {
    pub gate: GateId,
    pub card: Card,
    /// Oldest first. A screen that lags may show any of them.
    pub versions: Vec<Value>,
    newest_serial: usize,
    /// The node whose edit is on top of one that was sent after it.
    pub edited_late_by: Option<usize>,
    /// See the limit on late edits in `docs/guarantees.md`.
    pub is_beyond_repair: bool,
}

pub fn answer(status: u16, body: &Value) -> Response {
    http::Response::builder().status(status).body(body.to_string()).unwrap().into()
}

/// Whether a request changes nothing, so that when it arrives does not matter.
pub fn only_reads(request: &Request) -> bool {
    !["/api/chat.postMessage", "/api/chat.update"].contains(&request.url().path())
}

pub fn is_an_edit(request: &Request) -> bool {
    request.url().path() == "/api/chat.update"
}

/// The revision that a card's buttons carry, and the action that it shows.
pub fn offer(version: &Value) -> Option<(u32, String)> {
    let mut elements =
        version["blocks"].as_array()?.iter().filter_map(|block| block["elements"].as_array()).flatten();
    let boxed = elements.clone().find(|element| element["type"] == "rich_text_preformatted")?;
    let (_, revision) = elements.find_map(|element| element["value"].as_str())?.rsplit_once(':')?;
    Some((revision.parse().ok()?, boxed["elements"][0]["text"].as_str()?.to_owned()))
}

pub fn warns_of_a_restore(version: &Value) -> bool {
    version["blocks"].to_string().contains("may already have been done")
}

impl Slack {
    pub fn take(&mut self, request: &Request, node: usize, serial: usize) -> Response {
        static GATE: LazyLock<Regex> = LazyLock::new(|| Regex::new("gate_[0-9A-Z]{26}").unwrap());
        if self.is_down {
            return answer(503, &Value::Null);
        }
        let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = |key: &str| body[key].as_str().unwrap_or_default().to_owned();
        let at = |ts| MessageRef { channel: text("channel"), ts };
        let ts = format!("1.{serial}");
        match request.url().path().trim_start_matches("/api/") {
            "chat.update" => {
                let posted =
                    self.cards.iter_mut().find(|posted| posted.card.message == at(text("ts"))).unwrap();
                posted.edited_late_by = (serial < posted.newest_serial).then_some(node);
                (posted.newest_serial, posted.is_beyond_repair) = (posted.newest_serial.max(serial), false);
                posted.versions.push(body.clone());
            }
            "chat.postMessage" if body["thread_ts"].is_string() => {
                self.replies.push((at(text("thread_ts")), text("text")));
            }
            // Only a card begins with a title, and its gate's id comes last.
            "chat.postMessage" if body["blocks"][0]["type"] == "rich_text" => self.cards.push(Posted {
                gate: GATE.find_iter(&body["blocks"].to_string()).last().unwrap().as_str().into(),
                card: Card { message: at(ts.clone()), thread_ts: None },
                versions: vec![body.clone()],
                newest_serial: serial,
                edited_late_by: None,
                is_beyond_repair: false,
            }),
            "chat.postMessage" => self.others.push(body["blocks"].to_string()),
            "chat.getPermalink" | "auth.test" => {}
            _ => return answer(200, &json!({ "ok": false, "error": "missing_scope" })),
        }
        answer(200, &json!({ "ok": true, "team_id": "T0SIM", "channel": text("channel"), "ts": ts }))
    }
}
