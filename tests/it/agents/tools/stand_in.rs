//! An MCP server over Streamable HTTP, whose tools and answers a test can change.

use std::sync::{Arc, Mutex};

use crate::support::net::lock;
use crate::support::*;

pub struct Notes {
    /// Records, and can hold, only the calls of tools.
    pub server: Target,
    script: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    tools: Value,
    /// The `result` or `error` of each call. Default: its arguments.
    reply: Option<Value>,
    answer: Option<Answer>,
    offered: Value,
    /// Counts from 0. An earlier one has expired.
    session: usize,
    is_modern: bool,
}

pub fn tool(name: &str, is_read_only: bool) -> Value {
    let properties =
        json!({"path": {"type": "string"}, "text": {"type": "string"}, "size": {"type": "number"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["path"]});
    json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only}})
}

pub fn text_of(result: &Value) -> String {
    let texts = result["content"].as_array().unwrap().iter().map(|block| block["text"].as_str().unwrap());
    texts.collect::<Vec<_>>().join("\n")
}

impl Notes {
    pub fn start() -> Self {
        let read_only = ["get_note", "get_secrets", "peek"];
        let tools = ["get_note", "get_or_create", "get_secrets", "count", "peek", "write"];
        let tools = tools.into_iter().map(|name| tool(name, read_only.contains(&name))).collect();
        let (server, script) = (Target::start(), Arc::new(Mutex::new(Script { tools, ..Script::default() })));
        let own = script.clone();
        server.is_served_by(move |request| lock(&own).answer(request));
        Self { server, script }
    }

    /// `more` goes in the effect. Unless it says otherwise, calls are hardly held.
    pub fn configuration(&self, more: &str) -> String {
        let hold = if more.contains("hold") { "" } else { "hold = '1ms'" };
        format!(
            "[kinds.notes]\napprovers = ['ana']
             [kinds.notes.effect]\ntype = 'mcp'\nurl = '{}/mcp'\npass = ['get_*', 'count']\nhide = ['get_secrets']
             headers = {{ Authorization = 'Bearer {{{{ secret.PAYMENTS_KEY }}}}' }}\n{hold}\n{more}",
            self.server.url()
        )
    }

    pub async fn behind(more: &str) -> (World, Self) {
        let notes = Self::start();
        (World::with(&notes.configuration(more)).await, notes)
    }

    pub fn lists(&self, tools: Value) {
        lock(&self.script).tools = tools;
    }

    pub fn gives(&self, reply: Value) {
        lock(&self.script).reply = Some(reply);
    }

    /// In place of the next call's reply.
    pub fn answers_once(&self, answer: Answer) {
        lock(&self.script).answer = Some(answer);
    }

    pub fn forgets_its_sessions(&self) {
        lock(&self.script).session += 1;
    }

    /// As of revision 2026-07-28, which has no `initialize`.
    pub fn speaks_only_the_newest_revision(&self) {
        lock(&self.script).is_modern = true;
    }

    /// The capabilities in the handshake.
    pub fn offered(&self) -> Value {
        lock(&self.script).offered.clone()
    }

    pub fn called(&self) -> Vec<String> {
        self.server
            .requests()
            .iter()
            .map(|call| call.json()["params"]["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Script {
    fn answer(&mut self, request: &target::Request) -> (Answer, bool) {
        let session = self.session.to_string();
        if request.method != "POST" {
            return (Answer::status(405), false);
        }
        if request.header("mcp-session-id").is_some_and(|theirs| theirs != session) {
            return (Answer::status(404), false);
        }
        let message = request.json();
        let (method, capabilities) = (message["method"].as_str().unwrap(), json!({"tools": {}}));
        let complete = |result: Value| match self.is_modern {
            true => {
                json!({"result": result.with("resultType", "complete").with("ttlMs", 60_000).with("cacheScope", "private")})
            }
            false => json!({"result": result}),
        };
        let reply = match method {
            "initialize" if self.is_modern => {
                json!({"error": {"code": -32601, "message": "Method not found"}})
            }
            "server/discover" => {
                complete(json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}))
            }
            "initialize" => {
                self.offered = message["params"]["capabilities"].clone();
                let info = json!({"name": "notes", "version": "1"});
                complete(
                    json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": info}),
                )
            }
            "tools/list" => complete(json!({"tools": self.tools})),
            "tools/call" if let Some(answer) = self.answer.take() => return (answer, true),
            "tools/call" => self.reply.clone().unwrap_or_else(|| {
                let done = json!({"type": "text", "text": "Done", "annotations": {"priority": 0.5}});
                complete(
                    json!({"content": [done], "structuredContent": {"got": message["params"]["arguments"]}}),
                )
            }),
            _ => return (Answer::status(202), false),
        };
        let answer = Answer::json(200, reply.with("jsonrpc", "2.0").with("id", message["id"].clone()));
        (
            if self.is_modern { answer } else { answer.header("mcp-session-id", &session) },
            method == "tools/call",
        )
    }
}
