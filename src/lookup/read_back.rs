//! One look by a kind's `confirm`. What to believe of it is for the step to say.

use futures_util::FutureExt;
use reqwest::StatusCode;

use super::{Answered, Looker, Patience, Trouble};
use crate::config::{Conditions, Config};
use crate::gate::{Gate, Object, Seen};
use crate::policy::{Formula, Sought};

impl Looker {
    pub async fn read_back(&self, gate: &Gate, config: &Config) -> Seen {
        let kind = config.kinds.get(&gate.kind);
        let conditions = config.formulas.get(&gate.kind).and_then(|formulas| formulas.confirm.as_ref());
        let (Some(kind), Some(confirm), Some(conditions)) =
            (kind, kind.and_then(|kind| kind.confirm.as_ref()), conditions)
        else {
            return Seen::NoWay("The kind no longer has a confirm.".to_owned());
        };
        let none = Object::new();
        let results = gate.results_so_far().unwrap_or(&none);
        let call = match confirm.call.build(&gate.values(kind, Some(results))) {
            Ok(call) => call,
            Err(why) => return Seen::NoWay(format!("The confirm cannot be made: {why}.")),
        };
        let answered =
            self.ask(&kind.name, &confirm.call, &call, &config.secrets, Patience::Endless).boxed().await;
        let seen = answered.and_then(|answered| judge(&answered, conditions, Sought { gate, kind, results }));
        self.count(&kind.name, "read_back", &seen);
        seen.unwrap_or_else(|trouble| Seen::Trouble(format!("The confirm {}", trouble.problem)))
    }
}

pub(super) fn judge(answered: &Answered, conditions: &Conditions, sought: Sought) -> Result<Seen, Trouble> {
    let (answer, is_success) = (answered.whole()?, answered.response.is_success());
    // An error's body is no record of the action, so only a condition that reads the status is asked about one.
    let holds = |name: &str, condition: Option<&Formula>, sought| {
        let condition = condition.filter(|condition| is_success || condition.reads_status());
        let holds = condition.map_or(Ok(false), |condition| condition.holds(&answer, Some(sought)));
        holds.map_err(|why| Trouble::lasting(format!("has a {name} that cannot judge the answer: {why}.")))
    };
    let has_succeeded = |sought| holds("succeeded_when", Some(&conditions.succeeded_when), sought);
    let results = || answered.secrets.results(&conditions.results, &answer, Some(sought));
    let none = Object::new();
    let unaided = Sought { results: &none, ..sought };

    let succeeded = has_succeeded(sought);
    if matches!(succeeded, Ok(true)) {
        let is_unaided = sought.results.is_empty() || matches!(has_succeeded(unaided), Ok(true));
        return Ok(Seen::Success { results: results(), is_unaided });
    }
    if holds("failed_when", conditions.failed_when.as_ref(), sought)? {
        return Ok(Seen::Failure { results: results() });
    }
    succeeded?;
    // A fault, a redirect or a refusal to say is no sign of absence, whatever the condition makes of it.
    let can_show_absence = answered.http_status().is_none_or(|status| {
        status.is_success() || matches!(status, StatusCode::NOT_FOUND | StatusCode::GONE)
    });
    if can_show_absence && holds("not_run_when", conditions.not_run_when.as_ref(), sought)? {
        // It was without results that the confirm was seen to recognise a success.
        let is_denied_unaided = sought.results.is_empty() || !has_succeeded(unaided)?;
        return Ok(if is_denied_unaided { Seen::Absence } else { Seen::Nothing });
    }
    if is_success { Ok(Seen::Nothing) } else { Err(answered.refusal()) }
}
