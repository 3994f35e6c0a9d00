//! Approval gates in Slack for AI agents, CI jobs and scripts.
//!
//! This crate is the `signoff` program. Its interfaces are the command line, the HTTP API and
//! `signoff.toml`; `docs/architecture.md` describes the inside.

mod api;
mod call;
mod cli;
mod client;
mod config;
mod console;
mod environment;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzz;
mod gate;
mod hook;
mod host;
mod lookup;
mod mcp;
mod messages;
mod opaque;
mod outbound;
mod policy;
mod record;
mod seam;
mod sender;
mod server;
mod service;
#[cfg(test)]
mod simulation;
mod slack_client;
mod slack_ui;
mod store;
mod wire;
mod worker;

pub use host::main;

/// What the integration tests need to run a server on a clock of their own. Not a public interface.
#[doc(hidden)]
pub mod harness {
    pub use crate::server::{Options, Server, SlackOptions};
    pub use crate::service::Clock;
}
