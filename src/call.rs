//! Makes one `http` or `command` [`Call`], or calls an MCP server's tool, and says what came back or how far it got.
//!
//! What an answer means, and whether the call may be made again, is for whoever makes it to say. An effect
//! makes its call once, with a permit, and a lookup as often as it likes.

mod command;
mod failure;
mod http;
mod mcp;
mod revealed;

use std::path::Path;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use tokio::time::Instant;

pub use self::failure::{Captured, Failure};
pub use self::http::Clients;
pub use self::mcp::{Catalogue, Freshness, Listed, ToolAnswer, ToolServers};
pub use self::revealed::Revealed;
use crate::gate::action::Call;
use crate::policy::Answer;

/// How much of a response a formula may read, since half of a JSON document cannot be judged.
pub const JUDGED_LIMIT: usize = 1 << 20;

/// What to keep of a response.
#[derive(Clone, Copy)]
pub enum Keep {
    /// This many bytes, for people to read. A command's two outputs are mixed, in the order written.
    Start(usize),
    /// Up to [`JUDGED_LIMIT`], for formulas. A command's standard error is kept apart.
    Whole,
}

impl Keep {
    fn limit(self) -> usize {
        match self {
            Self::Start(limit) => limit,
            Self::Whole => JUDGED_LIMIT,
        }
    }
}

/// What sending anything needs besides the thing itself.
pub struct Attempt<'a> {
    pub secrets: &'a Revealed,
    pub deadline: Instant,
}

/// It may hold secrets, until it is [scrubbed](Revealed::scrub).
pub enum Response {
    Http { status: StatusCode, headers: HeaderMap, body: Captured },
    Exit { status: i32, output: Captured, errors: Captured },
}

impl Response {
    /// `None` if some of it is missing.
    pub fn answer(&self) -> Option<Answer> {
        let (status, headers, body) = match self {
            Self::Http { status, headers, body } => (status.as_u16().into(), headers.clone(), body),
            Self::Exit { status, output, .. } => (*status, HeaderMap::new(), output),
        };
        (!body.is_cut).then(|| Answer::new(status, headers, &body.bytes))
    }

    pub fn is_success(&self) -> bool {
        match self {
            Self::Http { status, .. } => status.is_success(),
            Self::Exit { status, .. } => *status == 0,
        }
    }

    /// Such as `201 Created`.
    pub fn summary(&self) -> String {
        match self {
            Self::Http { status, .. } => match status.canonical_reason() {
                Some(reason) => format!("{} {reason}", status.as_u16()),
                None => format!("Status {}", status.as_u16()),
            },
            Self::Exit { status, .. } => format!("Exit status {status}"),
        }
    }
}

impl Attempt<'_> {
    /// Returns by the deadline.
    pub async fn make(&self, call: &Call, clients: &Clients, keep: Keep) -> Result<Response, Failure> {
        match call {
            Call::Http(call) => http::send(clients, call, self, keep.limit()).await,
            Call::Command(call) => command::run(call, self, keep).await,
        }
    }

    /// The last check before the point of no return: past the deadline, a claim may have lapsed.
    pub fn check_time(&self) -> Result<(), Failure> {
        if Instant::now() < self.deadline {
            return Ok(());
        }
        Err(Failure::unsent("Out of time", "The timeout passed before anything was sent."))
    }
}

/// The certificates to trust in place of the system's. Read each time, so they can be renewed.
pub async fn read_ca_file(path: &Path) -> Result<Vec<u8>, Failure> {
    tokio::fs::read(path).await.map_err(unusable_ca_file)
}

pub fn unusable_ca_file(cause: impl std::fmt::Display) -> Failure {
    Failure::unsent("Cannot use ca_file", format!("ca_file must be a readable PEM certificate: {cause}."))
}
