//! Calling on people, emergencies, absence, and what is said of many gates at once.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{any_of, list, name, when, who};
use crate::gate::spelling::count;
use crate::gate::{Cause, Emergency, Gate, NoticeCause, Status};
use crate::messages::MessageRef;
use crate::service::Party;
use crate::slack_client::text::escape;

pub const BREAKING_THE_GLASS: &str = ":rotating_light: *This is for an emergency.* You approve this alone. The \
    approvers and the operators are told at once, and someone else must review it afterwards.";
pub const NOT_YOURS_TO_REVIEW: &str = "Only an approver who took no part in this can review it.";
pub const BACK: &str = "You are back, and are called on as usual.";
/// Plain text.
pub const AWAY_HINT: &str = "Such as 2027-03-08, monday, tomorrow or 3 days.";

pub fn mentions(parties: &[Party]) -> String {
    any_of(parties)
}

pub fn notice(gate: &Gate, cause: &NoticeCause, whom: &str) -> String {
    format!("{} It expires {}.", call(cause, whom, "this"), when(gate.expires_at))
}

pub fn notice_of_many(gates: usize, cause: &NoticeCause, whom: &str) -> String {
    format!("*{}.* {}", count(gates, "request"), call(cause, whom, "each of these"))
}

fn call(cause: &NoticeCause, whom: &str, this: &str) -> String {
    match cause {
        NoticeCause::Reminder => format!(":bell: Still waiting for {whom}."),
        NoticeCause::Escalation(_) => {
            format!(":rotating_light: With no decision yet, {whom} may now decide {this} too.")
        }
        NoticeCause::Requirement(_) => format!(":pencil2: After an edit, {this} also needs {whom}."),
        NoticeCause::NewApprovers(_) => {
            format!(":bell: The configuration has changed, and {this} now asks {whom}.")
        }
        NoticeCause::OnCall(_) => format!(":bell: The roster has changed, and {this} now asks {whom}."),
    }
}

pub fn with_link(gate: &Gate, card: Option<&MessageRef>) -> String {
    let link = card.map(|card| format!(" · <{}|its card>", escape(&card.url())));
    super::listed(gate) + &link.unwrap_or_default()
}

pub fn more_waiting(gates: usize) -> String {
    format!("And {gates} more. signoff's Home tab has them all, soonest deadline first.")
}

pub fn settled_unseen(states: impl Iterator<Item = Status>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    states.for_each(|state| *counts.entry(state.label().to_lowercase()).or_default() += 1);
    let total = count(counts.values().sum(), "request");
    let each = counts.iter().map(|(state, gates)| format!("{gates} {state}")).collect();
    format!(":inbox_tray: *Settled before a card could be posted:* {total} ({}).", list(each, "and"))
}

pub fn more_settled(gates: usize) -> String {
    format!("And {gates} more. The console's History and `signoff list` have them all.")
}

pub fn more_time(gate: &Gate) -> String {
    format!("It now expires {}.", when(gate.expires_at))
}

pub fn alarm(emergency: &Emergency, reviewers: &[Party]) -> String {
    let review = match (&emergency.review, reviewers) {
        (Some(review), _) => format!("{} has reviewed it.", who(&review.by)),
        (None, []) => Cause::BrokenGlass.advice().to_owned(),
        (None, _) => format!("It must be reviewed by {}.", any_of(reviewers)),
    };
    format!(":rotating_light: *{} broke the glass,* and approved this alone. {review}", who(&emergency.by))
}

/// In place of "Approved by".
pub(super) fn broken_glass(emergency: &Emergency) -> String {
    let review = emergency.review.as_ref().map(|review| format!("Reviewed by {}.", who(&review.by)));
    let review = review.unwrap_or_else(|| "Not reviewed yet.".to_owned());
    format!(":rotating_light: Approved by {} alone, who broke the glass. {review}", who(&emergency.by))
}

pub fn bulletin(cause: Cause, alerts: usize, has_ended: bool) -> String {
    match has_ended {
        false => format!(":rotating_light: *{}.* {}", cause.headline(alerts), name(cause.advice())),
        true => format!(":white_check_mark: *This no longer needs anyone.* {}.", cause.headline(alerts)),
    }
}

pub fn all_alerts(unlisted: usize, console: Option<&str>) -> String {
    let more = if unlisted > 0 { format!("And {unlisted} more. ") } else { String::new() };
    let page = console.map_or_else(
        || "the console's Admin page".to_owned(),
        |url| format!("<{}|the console>", escape(url)),
    );
    format!("{more}`signoff alerts` and {page} list all that are open.")
}

pub fn away(back_at: Timestamp) -> String {
    format!("You are away until {}. Until then you are not called on, and can still decide.", when(back_at))
}
