//! An effect that is a call, and what its answer says of the action.

use indexmap::IndexMap;
use reqwest::StatusCode;

use super::report::{Finding, OUTPUT_LIMIT};
use super::success::SuccessFormulas;
use crate::call::{Attempt, Clients, Keep, Response};
use crate::gate::action::Call;
use crate::policy::{Answer, Formula};

pub async fn send(
    clients: &Clients,
    conditions: &SuccessFormulas,
    call: &Call,
    results: Option<&IndexMap<String, Formula>>,
    attempt: &Attempt<'_>,
) -> Result<Finding, Finding> {
    let unbuilt = |why| Finding::not_run("Cannot build the request", format!("success_when {why}"));
    let success_when = conditions.of(call).transpose().map_err(unbuilt)?;
    let results = results.filter(|results| !results.is_empty());
    let is_judged = success_when.is_some() || results.is_some();

    let response =
        attempt.make(call, clients, if is_judged { Keep::Whole } else { Keep::Start(OUTPUT_LIMIT) }).await?;
    let (summary, answer) = (response.summary(), is_judged.then(|| response.answer()).flatten());
    let results =
        results.zip(answer.as_ref()).map(|(named, answer)| attempt.secrets.results(named, answer, None));
    let finding = match response {
        Response::Http { status, body, .. } => {
            judge(status, summary, success_when.as_deref(), answer.as_ref())
                .with_status(status.as_u16())
                .with_output(body)
        }
        Response::Exit { status, output, errors } => {
            let finding = match status {
                0 => Finding::succeeded(summary),
                _ => Finding::failed(summary, "The command reported an error."),
            };
            finding.with_status(status).with_output(output.followed_by(errors))
        }
    };
    Ok(finding.with_results(results.unwrap_or_default()))
}

fn judge(
    status: StatusCode,
    summary: String,
    success_when: Option<&Formula>,
    answer: Option<&Answer>,
) -> Finding {
    if matches!(status, StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT) {
        return Finding::unknown(summary, "A gateway answered in place of the target.");
    }
    let is_success = match success_when.map(|condition| answer.map(|answer| condition.holds(answer, None))) {
        None => status.is_success(),
        Some(Some(Ok(is_success))) => is_success,
        Some(Some(Err(why))) => {
            return Finding::unknown(summary, format!("success_when cannot judge the response: {why}."));
        }
        Some(None) => {
            let why = "The response broke off or is over 1 MiB, so success_when cannot judge it.";
            return Finding::unknown(summary, why);
        }
    };
    let error = match status.as_u16() {
        _ if is_success => return Finding::succeeded(summary),
        500.. => "The target had a fault, and may have acted before it: check before asking again.",
        400.. => return Finding::refused(summary, "The target refused the request."),
        300.. => {
            "The target answered with a redirect, which is never followed: set url to the final address."
        }
        _ => "The response does not meet success_when.",
    };
    Finding::failed(summary, error)
}
