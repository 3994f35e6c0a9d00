//! The senders: one attempt at an approved action, and a true report of it.
//!
//! Sending consumes the claim's [`Permit`], so nothing can send twice. Each sender tracks how far it
//! got: `not_run` is reported only while the target cannot have received the action, and past that
//! point anything but a clear answer is `unknown`. Secrets are read just before the attempt, and the
//! report is scrubbed of them here, on its one way out.

mod call;
mod email;
mod errand;
mod message;
mod report;
mod success;
mod tool;

use futures_util::FutureExt;

pub use self::errand::Miss;
use self::report::Finding;
pub use self::report::Report;
use self::success::SuccessFormulas;
use crate::call::{Attempt, Clients, Revealed, ToolServers};
use crate::config::Config;
use crate::gate::action::Action;
use crate::outbound::SetupError;
use crate::slack_client::{Directory, SlackClient};
use crate::store::Permit;

/// Clones share their connections.
#[derive(Clone)]
pub struct Sender {
    http: Clients,
    conditions: SuccessFormulas,
    slack: Option<(SlackClient, Directory)>,
    tool_servers: ToolServers,
}

impl Sender {
    pub fn new(slack: Option<SlackClient>, tool_servers: ToolServers) -> Result<Self, SetupError> {
        Ok(Self {
            http: Clients::new()?,
            conditions: SuccessFormulas::default(),
            slack: slack.map(|api| (api.clone(), Directory::new(api))),
            tool_servers,
        })
    }

    /// Makes the one attempt, and returns by the permit's deadline.
    pub async fn send(&self, permit: Permit, kind: &str, config: &Config) -> Report {
        let gate = permit.gate_id().clone();
        let (action, deadline) = permit.into_parts();
        let secrets = &match Revealed::read(action.secrets(), &config.secrets, deadline).await {
            Ok(secrets) => secrets,
            Err(unread) => return Finding::from(unread).scrubbed(&Revealed::default()),
        };
        let attempt = &Attempt { secrets, deadline };
        // `Err` is an attempt that ended early; either side may hold any ending.
        let (Ok(finding) | Err(finding)) = match &action {
            Action::Call(call) => {
                let results = config.formulas.get(kind).map(|formulas| &formulas.results);
                call::send(&self.http, &self.conditions, call, results, attempt).await
            }
            Action::SlackMessage(action) => message::post(self.slack.as_ref(), action, attempt).await,
            Action::Email(action) => email::send(action, gate.as_str(), attempt).await,
            Action::Tool(action) => {
                tool::call(&self.tool_servers, kind, action, &config.secrets, deadline).boxed().await
            }
        };
        finding.scrubbed(secrets)
    }
}
