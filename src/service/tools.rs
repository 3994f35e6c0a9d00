//! The tools of a kind's MCP server: listing them, and calling one at once or through a gate.
//!
//! A gated call's gate holds an idempotency key made of the call itself. So the same call joins that gate, on any
//! node and after a restart, until collecting its result releases the key.

use futures_util::FutureExt;
use tokio::time::Instant;

use super::{Error, Openings, Result};
use crate::call::{Catalogue, Failure, Freshness, Listed};
use crate::config::Config;
use crate::gate::action::{ToolEffect, Treatment};
use crate::gate::tool::{ARGUMENTS, TOOL, no_such_tool};
use crate::gate::{Caller, Gate, GateId, Input, Json, Kind, Refusal, ToolDefinition, sha256_hex};
use crate::messages::StoredGate;
use crate::store::Idempotency;
use crate::wire::{OpenRequest, ToolCallRequest, ToolList, ToolView};

/// No header can hold a line break, so no caller's own key starts like this.
const KEY_START: &str = "tool call\n";

pub enum Called {
    /// The tool's result.
    Passed(Json),
    Gated {
        gate: Box<StoredGate>,
        hold: std::time::Duration,
    },
}

impl Openings {
    pub async fn tools(&self, caller: &Caller, kind: &str) -> Result<ToolList> {
        let config = self.config();
        let (kind, effect) = self.tool_kind(caller, kind, &config).await?;
        let view = |Listed { name, is_read_only, definition }: &Listed| match effect
            .treatment(name, *is_read_only)
        {
            Treatment::Hidden => None,
            treatment => {
                Some(ToolView { gated: treatment == Treatment::Gated, definition: definition.clone() })
            }
        };
        let catalogue = self.catalogue(kind, effect, &config, Freshness::Now).await?;
        Ok(ToolList {
            tools: catalogue.tools.iter().filter_map(view).collect(),
            reason_required: kind.context_required,
        })
    }

    pub async fn call_tool(&self, caller: &Caller, kind: &str, call: ToolCallRequest) -> Result<Called> {
        let config = self.config();
        let (kind, effect) = self.tool_kind(caller, kind, &config).await?;
        if effect.treatment(&call.tool, true) == Treatment::Passed {
            let catalogue = self.catalogue(kind, effect, &config, Freshness::Recent).await?;
            let is_passed =
                |listed: &Listed| effect.treatment(&listed.name, listed.is_read_only) == Treatment::Passed;
            if catalogue.find(&call.tool).is_some_and(is_passed) {
                return self.pass(caller, kind, &catalogue, &call).await.map(Called::Passed);
            }
        }
        let input = Input::from_iter([(TOOL, Json::from(call.tool)), (ARGUMENTS, call.arguments.into())]);
        let hash = sha256_hex(format!("{} {}", kind.name, input.canonical()));
        let key = Idempotency { key: format!("{KEY_START}{hash}"), request_hash: hash };
        let request =
            OpenRequest { kind: kind.name.clone(), context: call.reason, input, ..OpenRequest::default() };
        let open = async || self.open_with(caller, request.clone(), Some(key.clone())).boxed().await;

        let (mut gate, _) = open().await?;
        if gate.has_stale_result(self.now().await?) {
            self.store.release_key(&gate.id, KEY_START).await?;
            (gate, _) = open().await?;
        }
        Ok(Called::Gated { gate: Box::new(gate), hold: effect.hold })
    }

    async fn pass(
        &self,
        caller: &Caller,
        kind: &Kind,
        catalogue: &Catalogue,
        call: &ToolCallRequest,
    ) -> Result<Json> {
        // Before the call, so that one whose client gives up is on record too.
        tracing::info!(kind = kind.name, by = caller.actor.name, tool = call.tool, "passed");
        self.counters.passed_calls.get_or_create(&[("kind", kind.name.clone())]).inc();
        let answer = catalogue.call(&call.tool, &call.arguments).await.map_err(|failure| {
            // Many servers give a tool's own exception as an internal error, and the model needs its words.
            let cause = format!("{} {}", failure.cause, String::from_utf8_lossy(&failure.output.bytes));
            unavailable(Failure { cause: cause.trim_end().to_owned(), ..failure })
        });
        Ok(answer?.result)
    }

    /// The gate, and its tool's own result if it has one. Once it is settled, the same call opens a new gate.
    pub async fn collect(&self, caller: &Caller, id: &GateId) -> Result<(StoredGate, Option<Json>)> {
        let gate = self.requesters_own(caller, id, "collect the result of").await?;
        let gate = self.up_to_date(gate, self.now().await?).await?;
        if gate.status().is_settled() {
            self.store.release_key(id, KEY_START).await?;
        }
        let own = gate.state.outcome().filter(|outcome| outcome.by.is_none() && !outcome.read_back);
        let result = own.and_then(|outcome| outcome.tool_result.clone());
        Ok((gate, result))
    }

    /// `None` for a kind with another effect.
    pub(super) async fn definition_of_tool(
        &self,
        draft: &Gate,
        kind: &Kind,
        config: &Config,
    ) -> Result<Option<ToolDefinition>> {
        let Some(effect) = kind.tool_effect() else { return Ok(None) };
        let name = draft.revision.input.get(TOOL).unwrap_or_default();
        let catalogue = self.catalogue(kind, effect, config, Freshness::Now).await?;
        let listed = name.as_str().and_then(|name| catalogue.find(&name));
        Ok(Some(ToolDefinition::of(&listed.ok_or_else(|| Refusal::from(no_such_tool()))?.definition)))
    }

    async fn tool_kind<'a>(
        &self,
        caller: &Caller,
        name: &str,
        config: &'a Config,
    ) -> Result<(&'a Kind, &'a ToolEffect)> {
        // Any member may open a kind that has no requesters, but a passed call has no approver to stop it.
        if !caller.actor.is_agent() {
            return Err(Error::forbidden("Only an agent's token can use a kind's tools directly."));
        }
        let kind = self.openable_kind(caller, name, config).await?;
        let no_server = || {
            Error::BadRequest(format!("The kind {name} has no MCP server: its effect is not of type mcp."))
        };
        Ok((kind, kind.tool_effect().ok_or_else(no_server)?))
    }

    async fn catalogue(
        &self,
        kind: &Kind,
        effect: &ToolEffect,
        config: &Config,
        freshness: Freshness,
    ) -> Result<Catalogue> {
        let server = effect.server_call().map_err(Refusal::from)?;
        let deadline = Instant::now() + server.time_allowed();
        let listing = self.tool_servers.catalogue(&kind.name, &server, &config.secrets, freshness, deadline);
        listing.boxed().await.map_err(unavailable)
    }
}

fn unavailable(Failure { summary, cause, .. }: Failure) -> Error {
    Error::ToolServer(format!("{summary}: {cause}"))
}
