//! Agents as requesters: MCP, the Claude Code hook, owners and subscriptions.

mod hook;
mod isolation;
mod mcp;
mod owners;
mod recipes;
mod streams;
mod tools;
mod webhooks;

use reqwest::Method;

use crate::support::*;

/// `shepherd` may own questions, and both it and `support-bot` may have webhooks sent to `receivers`.
fn with_receivers(receivers: &[&Target]) -> Setup {
    let origins: Vec<_> = receivers.iter().map(|receiver| receiver.url()).collect();
    World::setup().with(&format!(
        "[agents.support-bot]\nwebhook_origins = {origins:?}
         [agents.shepherd]\nkinds = ['deploy']\nwebhook_origins = {origins:?}
         [kinds.question]\nowners = ['shepherd']"
    ))
}

async fn subscribes(caller: &Caller, body: Value) -> String {
    caller.post("/v1/subscriptions", body).await.ok()["id"].as_str().unwrap().to_owned()
}

async fn only_subscription(caller: &Caller) -> Value {
    caller.get("/v1/subscriptions").await.ok()["subscriptions"][0].clone()
}

/// A request to `/mcp`, as a client from before revision 2026-07-28 sends it, without its body.
async fn mcp_request(caller: &Caller) -> reqwest::RequestBuilder {
    let request = caller.request(Method::POST, "/mcp").await.header("mcp-protocol-version", "2025-06-18");
    request.header("accept", "application/json, text/event-stream")
}

async fn mcp(caller: &Caller, method: &str, params: Value) -> Reply {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    Reply::to(mcp_request(caller).await.json(&body)).await
}

/// What a model reads after it calls a tool. A refusal has an `error`.
async fn calls(caller: &Caller, tool: &str, arguments: Value) -> Gate {
    let reply = mcp(caller, "tools/call", json!({"name": tool, "arguments": arguments})).await.ok();
    let (result, read) = (&reply["result"], &reply["result"]["structuredContent"]);
    assert_eq!(result["isError"], read["error"].is_string(), "{reply:#}");
    Gate(read.clone())
}

/// A reader of a subscription's server-sent events.
struct Stream {
    response: reqwest::Response,
    unread: String,
    last_id: Option<String>,
}

impl Stream {
    async fn open(caller: &Caller, subscription: &str, last_id: Option<String>) -> Self {
        let mut request =
            caller.request(Method::GET, &format!("/v1/subscriptions/{subscription}/stream")).await;
        if let Some(id) = &last_id {
            request = request.header("last-event-id", id);
        }
        let response = request.send().await.unwrap().error_for_status().unwrap();
        Self { response, unread: String::new(), last_id }
    }

    /// The next notice's gate and event, or `None` once the server has ended the stream.
    async fn next(&mut self) -> Option<(String, String)> {
        loop {
            let Some((event, rest)) = self.unread.split_once("\n\n") else {
                self.unread += str::from_utf8(&self.response.chunk().await.unwrap()?).unwrap();
                continue;
            };
            let field =
                |name| event.lines().find_map(|line| Some(line.strip_prefix(name)?.trim().to_owned()));
            let (id, data) = (field("id:"), field("data:"));
            self.unread = rest.to_owned();
            if let Some(data) = data {
                self.last_id = id;
                let notice = Gate(serde_json::from_str(&data).unwrap());
                return Some((notice.text("/gate").to_owned(), notice.text("/event").to_owned()));
            }
        }
    }

    async fn expect(&mut self, gate: &Gate, event: &str) {
        assert_eq!(self.next().await, Some((gate.id().to_owned(), event.to_owned())));
    }
}
