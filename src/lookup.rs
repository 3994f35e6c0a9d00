//! Lookups: calls that the admin vouches only read, and so are made as often as they are needed.
//!
//! They give a gate its [`facts`], [`read_back`] what became of its action, and ask [`rosters`] who is on call.
//! Nothing that leaves here quotes an answer, except the values that the admin has named, and no fact or result
//! holds a secret.

mod facts;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod read_back;
mod rosters;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use reqwest::StatusCode;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

pub use self::rosters::{Shift, Silence};
use crate::call::{Attempt, Clients, Failure, JUDGED_LIMIT, Keep, Response, Revealed};
use crate::config::Secrets;
use crate::gate::action::{Call, CallTemplate};
use crate::policy::{Answer, Formula};

/// Each kind has its own, so that a target that hangs holds up no other kind.
const MOST_AT_ONCE_FOR_A_KIND: usize = 64;

#[derive(Default)]
pub struct Looker {
    /// Made at first need, which most commands and many installations never have.
    http: OnceLock<Result<Clients, String>>,
    turns: Mutex<HashMap<String, Arc<Semaphore>>>,
    rosters: rosters::Memories,
    /// By kind or roster, purpose and result.
    pub counts: Family<[(&'static str, String); 3], Counter>,
}

/// Whether waiting for a turn counts against a lookup's time-out.
enum Patience {
    Timed,
    /// For a read-back, whose last look must really be made.
    Endless,
}

struct Answered {
    response: Response,
    secrets: Revealed,
}

/// Why a lookup told nothing, in words that follow its name.
struct Trouble {
    problem: String,
    may_pass: bool,
}

impl Trouble {
    fn lasting(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), may_pass: false }
    }

    fn passing(problem: impl Into<String>) -> Self {
        Self { problem: problem.into(), may_pass: true }
    }
}

impl From<Failure> for Trouble {
    fn from(Failure { summary, cause, output, .. }: Failure) -> Self {
        match output.bytes.len() {
            JUDGED_LIMIT.. => {
                Self::lasting(format!("printed more than the limit of {} MiB.", JUDGED_LIMIT >> 20))
            }
            _ => Self::passing(format!("got no answer. {summary}: {cause}")),
        }
    }
}

impl Looker {
    async fn ask(
        &self,
        kind: &str,
        template: &CallTemplate,
        call: &Call,
        secrets: &Secrets,
        patience: Patience,
    ) -> Result<Answered, Trouble> {
        let mut deadline = Instant::now() + template.lookup_timeout();
        let turns = || Arc::new(Semaphore::new(MOST_AT_ONCE_FOR_A_KIND));
        let turns = self.turns.lock().entry(kind.to_owned()).or_insert_with(turns).clone();
        let _turn = match patience {
            Patience::Timed => timeout_at(deadline, turns.acquire()).await.map_err(|_| {
                Trouble::passing(format!(
                    "got no turn in time: {MOST_AT_ONCE_FOR_A_KIND} of this kind's were under way."
                ))
            })?,
            Patience::Endless => {
                turns.acquire().await.inspect(|_| deadline = Instant::now() + template.lookup_timeout())
            }
        };
        let http = self.http.get_or_init(|| Clients::new().map_err(|why| why.to_string()));
        let http = http.as_ref().map_err(|why| Trouble::passing(format!("was not sent: {why}.")))?;
        let secrets = Revealed::read(call.secrets(), secrets, deadline).await?;
        match (Attempt { secrets: &secrets, deadline }).make(call, http, Keep::Whole).await {
            Ok(response) => Ok(Answered { response, secrets }),
            Err(failure) => Err(Failure { cause: secrets.scrub(&failure.cause), ..failure }.into()),
        }
    }

    fn count<T>(&self, kind: &str, purpose: &str, result: &Result<T, Trouble>) {
        let result = match result {
            Ok(_) => "answered",
            Err(Trouble { may_pass: true, .. }) => "unavailable",
            Err(_) => "failed",
        };
        let labels = [("kind", kind), ("purpose", purpose), ("result", result)];
        self.counts.get_or_create(&labels.map(|(name, value)| (name, value.to_owned()))).inc();
    }
}

impl Answered {
    fn http_status(&self) -> Option<StatusCode> {
        match self.response {
            Response::Http { status, .. } => Some(status),
            Response::Exit { .. } => None,
        }
    }

    fn is_a_passing_fault(&self) -> bool {
        self.http_status()
            .is_some_and(|status| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS)
    }

    /// For an answer that is not a success.
    fn refusal(&self) -> Trouble {
        let is_a_redirect = self.http_status().is_some_and(|status| status.is_redirection());
        let advice =
            if is_a_redirect { " A redirect is never followed: set url to the final address." } else { "" };
        let problem = format!("was answered with {}.{advice}", self.response.summary());
        Trouble { problem, may_pass: self.is_a_passing_fault() }
    }

    fn but(&self, problem: &str) -> Trouble {
        Trouble::lasting(format!("was answered with {}, but {problem}.", self.response.summary()))
    }

    /// Without a condition, any 2xx or an exit status of 0 is a success.
    fn successful(&self, success_when: Option<&Formula>) -> Result<Answer, Trouble> {
        if self.is_a_passing_fault() || (success_when.is_none() && !self.response.is_success()) {
            return Err(self.refusal());
        }
        let answer = self.whole()?;
        match success_when.map(|condition| condition.holds(&answer, None)) {
            Some(Ok(false)) => Err(self.but("that does not meet success_when")),
            Some(Err(why)) => Err(self.but(&format!("success_when cannot judge it: {why}"))),
            Some(Ok(true)) | None => Ok(answer),
        }
    }

    fn whole(&self) -> Result<Answer, Trouble> {
        let (Response::Http { body, .. } | Response::Exit { output: body, .. }) = &self.response;
        let summary = self.response.summary();
        self.response.answer().ok_or_else(|| match body.bytes.len() {
            JUDGED_LIMIT.. => Trouble::lasting(format!(
                "was answered with {summary}, and more than the limit of {} MiB.",
                JUDGED_LIMIT >> 20
            )),
            _ => Trouble::passing(format!("was answered with {summary}, but the answer broke off.")),
        })
    }
}
