//! Errands: calls and emails that the admin vouches are safe to repeat, and so need no permit.

use std::sync::Arc;

use tokio::time::Instant;

use super::{Sender, email};
use crate::call::{Attempt, Failure, Keep, Response, Revealed};
use crate::config::Secrets;
use crate::gate::action::Action;
use crate::gate::{Ending, Outcome};
use crate::policy::Formula;

/// An errand that is not known to be done.
pub struct Miss {
    /// It goes to channels, so it never quotes the errand or its answer.
    pub why: String,
    pub may_have_arrived: bool,
}

impl From<Failure> for Miss {
    fn from(Failure { summary, cause, was_sent, .. }: Failure) -> Self {
        Self { why: format!("{summary}: {cause}"), may_have_arrived: was_sent }
    }
}

impl Sender {
    /// Makes one attempt, within the errand's time counted from `began`. An email's `id` is the same for each attempt.
    pub async fn run_errand(
        &self,
        errand: &Action,
        id: &str,
        began: Instant,
        secrets: &Secrets,
    ) -> Result<(), Miss> {
        let deadline = began + errand.timeout();
        let secrets = &Revealed::read(errand.secrets(), secrets, deadline).await?;
        let attempt = &Attempt { secrets, deadline };
        match errand {
            Action::Call(call) => match attempt.make(call, &self.http, Keep::Whole).await {
                Ok(response) => judge(self.conditions.of(call), &response),
                Err(failure) => Err(Failure { cause: secrets.scrub(&failure.cause), ..failure }.into()),
            },
            Action::Email(message) => {
                let (Ok(finding) | Err(finding)) = email::send(message, id, attempt).await;
                let Outcome { state, summary, error, .. } =
                    finding.scrubbed(secrets).at(jiff::Timestamp::MIN);
                let why = format!("{summary}: {}", error.unwrap_or_default());
                (state == Ending::Succeeded)
                    .then_some(())
                    .ok_or(Miss { why, may_have_arrived: state == Ending::Unknown })
            }
            Action::SlackMessage(_) | Action::Tool(_) => {
                Err(Failure::unsent("Not sent", "This is no errand.").into())
            }
        }
    }
}

fn judge(success_when: Option<Result<Arc<Formula>, String>>, response: &Response) -> Result<(), Miss> {
    let was_refused = matches!(response, Response::Http { status, .. } if status.is_client_error());
    let miss = |rest: &str| Miss {
        why: format!("It was answered with {}{rest}.", response.summary()),
        may_have_arrived: !was_refused,
    };
    let Some(condition) = success_when else {
        return response.is_success().then_some(()).ok_or_else(|| miss(""));
    };
    let answer = response.answer().ok_or("it broke off, or is over 1 MiB".to_owned());
    match answer.and_then(|answer| condition?.holds(&answer, None)) {
        Ok(true) => Ok(()),
        Ok(false) => Err(miss(", which does not meet success_when")),
        Err(why) => Err(miss(&format!(", which success_when cannot judge: {why}"))),
    }
}
