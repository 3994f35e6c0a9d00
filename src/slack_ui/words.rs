//! Everything that signoff says in Slack.
//!
//! A function here returns mrkdwn unless it says otherwise, and never takes a requester's words: those are put
//! beside ours as literal blocks. Names from the configuration are escaped all the same.

mod account;
mod checks;
mod escalation;
mod requests;
mod status;

use std::fmt::Display;

use jiff::Timestamp;

pub use self::account::*;
pub use self::checks::*;
pub use self::escalation::*;
pub use self::requests::*;
pub use self::status::*;
use crate::config::is_slack_user_id;
use crate::gate::spelling::count;
use crate::gate::{Actor, ActorType, Gate, InputChange, Performer, Reason, Refusal, Via, Waiting, visible};
use crate::messages::StoredGate;
use crate::service::Party;
use crate::slack_client::text::{clip, escape};

/// Plain text on buttons and at the head of dialogs, where Slack allows 24 characters.
pub mod label {
    pub const APPROVE: &str = "Approve";
    pub const REJECT: &str = "Reject";
    pub const YES: &str = "Yes";
    pub const NO: &str = "No";
    pub const GO_NOW: &str = "Go now";
    pub const STOP: &str = "Stop";
    pub const EDIT: &str = "Edit";
    pub const EDIT_AND_APPROVE: &str = "Edit and approve";
    pub const REVIEW: &str = "Review";
    pub const DETAILS: &str = "Read all";
    pub const ANSWER: &str = "Answer";
    pub const ANSWER_WITH_NOTE: &str = "Answer with a note";
    pub const DECLINE: &str = "Decline";
    pub const PARK: &str = "Park";
    pub const UNPARK: &str = "Unpark";
    pub const MORE_TIME: &str = "More time";
    pub const BREAK_GLASS: &str = "Break glass";
    pub const MARK_REVIEWED: &str = "Mark as reviewed";
    pub const GO_AWAY: &str = "I'll be away";
    pub const COME_BACK: &str = "I'm back";
    pub const PREVIOUS: &str = "Previous";
    pub const WITHDRAW: &str = "Withdraw";
    pub const END_NOW: &str = "End now";
    pub const MAKE_A_REQUEST: &str = "Make a request";
    pub const REQUEST: &str = "Request";
    pub const NEXT: &str = "Next";
    pub const SEND: &str = "Send";
    pub const CANCEL: &str = "Cancel";
    pub const CLOSE: &str = "Close";
    pub const CHANGE: &str = "Change";
    pub const SAVE: &str = "Save";
    pub const TTL: &str = "Time to decide";
    pub const NOTHING_CHANGED: &str = "Nothing was changed";
}

/// Plain text over other people's words, and beside the fields of dialogs.
pub mod caption {
    pub const WHY: &str = "Why";
    pub const FACTS: &str = "Checked by signoff";
    pub const REQUESTER_SAYS: &str = "The requester says";
    pub const REJECTED_FOR: &str = "The reason for that rejection";
    pub const ACTION: &str = "On approval, signoff does exactly this";
    pub const ACTION_OF_REQUESTER: &str = "On approval, the requester may do this";
    pub const ACTION_OF_QUESTION: &str = "About";
    pub const QUESTION: &str = "Question";
    pub const ANSWER: &str = "Answer";
    pub const CHANGES: &str = "Changed from what was asked";
    pub const COMMENT: &str = "Comment";
    pub const REASON: &str = "Reason";
    pub const RESULT: &str = "Result";
    pub const RESPONSE: &str = "It answered";
    pub const NOTE: &str = "Note";
    pub const EMERGENCY: &str = "What is the emergency?";
    pub const BACK_ON: &str = "When are you back?";
    pub const ON_THE_RECORD: &str = "This goes on the record, and everyone who can see the gate can read it.";
    pub const FOR_THE_REQUESTER: &str = "The requester will see this.";
    pub const FOR_THE_APPROVERS: &str = "Those who decide will read this.";
    pub const WHAT_DO_YOU_NEED: &str = "What do you need?";
}

pub const TOO_BIG_FOR_A_CARD: &str = "This request is too long for a card. Open it to read it all.";
pub fn context_cut(gate: &Gate) -> String {
    let cut = match gate.context_cut {
        0 => "some was".to_owned(),
        bytes => format!("{bytes} bytes were"),
    };
    format!("The requester gave more context than a gate can hold, and {cut} left out.")
}

/// How far one requirement has got.
pub struct Progress<'a> {
    pub parties: Vec<Party>,
    pub quorum: usize,
    pub votes: usize,
    pub rule: Option<&'a str>,
}

/// A name from the configuration, or other text of the admin's.
fn name(name: &str) -> String {
    escape(&clip(&visible(name), 500))
}

pub fn everyone_in(progress: &[Progress]) -> Vec<Party> {
    let mut everyone = Vec::new();
    for party in progress.iter().flat_map(|one| &one.parties) {
        if !everyone.contains(party) {
            everyone.push(party.clone());
        }
    }
    everyone
}

pub fn who(actor: &Actor) -> String {
    match actor.r#type {
        ActorType::Person if is_slack_user_id(&actor.id) => format!("<@{}>", actor.id),
        ActorType::Rule => format!("rule `{}`", name(&actor.name)),
        _ => name(&actor.name),
    }
}

fn all_of<'a>(actors: impl IntoIterator<Item = &'a Actor>) -> String {
    list(actors.into_iter().map(who).collect(), "and")
}

fn any_of(parties: &[Party]) -> String {
    let mention = |party: &Party| match party {
        Party::Person(person) => who(person),
        Party::UserGroup(id) => format!("<!subteam^{}>", name(id)),
        Party::Away(person) => format!("{} (away)", name(&person.name)),
        Party::Roster(roster) => format!("whoever is on `{}`", name(roster)),
        Party::Fact(fact) => format!("whoever `fact.{}` names", name(fact)),
        Party::Anyone => "anyone in the workspace".to_owned(),
    };
    list(parties.iter().map(mention).collect(), "or")
}

fn some_of(how_many: impl Display, parties: &[Party]) -> String {
    match parties {
        [Party::Anyone] => format!("{how_many} of the workspace's members"),
        _ => format!("{how_many} of {}", any_of(parties)),
    }
}

/// "a, b or c", or the first few and a count of the rest.
fn list(mut items: Vec<String>, conjunction: &str) -> String {
    const MOST: usize = 40;
    if items.len() > MOST {
        let others = items.drain(MOST - 1..).count();
        items.push(format!("{others} others"));
    }
    match items.split_last() {
        None => "nobody".to_owned(),
        Some((only, [])) => only.clone(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}

/// In the reader's own time zone.
fn when(at: Timestamp) -> String {
    date(at, "{date_short_pretty} at {time}")
}

fn date(at: Timestamp, tokens: &str) -> String {
    format!("<!date^{}^{tokens}|{}>", at.as_second(), at.strftime("%-d %b %Y at %H:%M UTC"))
}

/// A title in a notification, the one place where a requester's words have to be mrkdwn.
fn notified_title(gate: &Gate) -> String {
    name(&gate.headline().split_whitespace().collect::<Vec<_>>().join(" "))
}

/// What a phone shows for a card.
pub fn card_preview(gate: &Gate, progress: &[Progress]) -> String {
    let title = notified_title(gate);
    match gate.state.waiting() {
        Some(Waiting { window: Some(window), .. }) => {
            let (outlook, parties) = (gate.outlook(window), any_of(&everyone_in(progress)));
            format!("Goes ahead {outlook} unless stopped: {title} ({parties})")
        }
        Some(_) => format!("{} asks: {title} ({})", who(&gate.requester), any_of(&everyone_in(progress))),
        None => format!("{}: {title}", gate.status().label()),
    }
}

pub fn action_caption(gate: &Gate) -> &'static str {
    match gate.performer {
        Performer::Server => caption::ACTION,
        Performer::Requester => caption::ACTION_OF_REQUESTER,
        Performer::Nobody => caption::ACTION_OF_QUESTION,
    }
}

pub fn long_action(gate: &Gate, lines: usize, button: Option<&str>) -> String {
    let length = count(lines, "line");
    format!(":page_facing_up: This is too long for a card ({length}). {}", read_all(gate, button))
}

pub fn private_values(gate: &Gate, button: Option<&str>) -> String {
    format!(":lock: Some values are private. {}", read_all(gate, button))
}

fn read_all(gate: &Gate, button: Option<&str>) -> String {
    match button {
        Some(button) => format!("Press *{button}* to read all of it."),
        None => format!("The console and `signoff show {}` have all of it.", gate.id),
    }
}

pub fn asked_by(gate: &Gate) -> String {
    let requester = who(&gate.requester);
    match &gate.on_behalf_of {
        Some(person) if gate.acts_for.is_some() => format!("*Asked by* {requester} for {}", who(person)),
        Some(person) => format!("*Asked by* {requester}, who says it is for {}", who(person)),
        None => format!("*Asked by* {requester}"),
    }
}

pub fn reason(reason: &Reason) -> String {
    format!("*Rule* `{}`: {}", name(&reason.rule), name(&reason.text))
}

pub fn needs(progress: &Progress) -> String {
    let Progress { parties, quorum, votes, rule } = progress;
    let lead =
        rule.map_or_else(|| "*Needs*".to_owned(), |rule| format!("*Also needs* (rule `{}`)", name(rule)));
    let whom = if *quorum == 1 { any_of(parties) } else { some_of(quorum, parties) };
    match *votes {
        0 => format!("{lead} {whom}"),
        votes if votes >= *quorum => format!("{lead} {whom} (done)"),
        votes => format!("{lead} {whom} ({votes} of {quorum} so far)"),
    }
}

/// The lines of a pending card that follow its requirements.
pub fn while_waiting(gate: &StoredGate, waiting: &Waiting) -> Vec<String> {
    let voters = (!gate.votes.is_empty()).then(|| all_of(gate.votes.iter().map(|vote| &vote.by)));
    let owner = gate.owner.as_deref().map(|owner| match gate.held_by() {
        Some(_) => format!("*For now* this is for {} to answer", name(owner)),
        None => format!("*Handed over* from {}, which has not answered", name(owner)),
    });
    let parked =
        waiting.parked_by.as_ref().map(|by| format!("*Parked* by {}: no reminders until unparked", who(by)));
    let deadline = match &waiting.window {
        None => format!("*Expires* {}", when(gate.expires_at)),
        Some(window) => {
            let ends = match window.ends_at {
                Some(at) => format!("{} ({})", when(at), date(at, "{ago}")),
                None => gate.outlook(window),
            };
            let rule = name(&window.rule);
            format!(":hourglass_flowing_sand: *Goes ahead {ends}* unless someone stops it (rule `{rule}`)")
        }
    };
    let voters = voters.map(|voters| format!("*Approved so far by* {voters}"));
    let shortfall = gate.messages.caveats.shortfall.as_ref();
    let shortfall = shortfall.map(|why| format!(":warning: *Nobody can decide this.* {}", name(why)));
    [voters, owner, parked, shortfall, Some(deadline)].into_iter().flatten().collect()
}

/// What is in the thread, and what should be but is not.
pub fn attachments(gate: &StoredGate) -> Vec<String> {
    let names = gate.attachments.iter().map(|file| file.name.as_str());
    let (missing, present): (Vec<_>, Vec<_>) = names.partition(|name| gate.messages.lacks(name));
    let present = (!present.is_empty()).then(|| format!("*Attached* in the thread: {}", files(&present)));
    let missing = (!missing.is_empty()).then(|| {
        format!(
            ":warning: *Missing* from the thread: {}. Read what is missing in the console, or with \
             `signoff show {} --attachment NAME`.",
            files(&missing),
            gate.id
        )
    });
    present.into_iter().chain(missing).collect()
}

/// The core allows only plain file names, and the backticks keep an underscore in one from being emphasis.
fn files(names: &[&str]) -> String {
    let first = names.iter().take(3).map(|file| format!("`{}`", name(file)));
    let more = (names.len() > 3).then(|| format!("{} more", names.len() - 3));
    list(first.chain(more).collect(), "and")
}

/// Plain text. A thread may hold several gates' files, and two gates may each attach a `plan.txt`.
pub fn attachment_title(gate: &Gate, file: &str) -> String {
    format!("{} · {file}", gate.id)
}

pub fn attachment_not_uploaded(file: &str, why: &impl Display) -> String {
    let (file, why) = (name(file), failure(why));
    format!(
        ":warning: The attachment `{file}` could not be put here. {why}. Read it in the console before you decide."
    )
}

pub fn decide_elsewhere(via: &[Via]) -> String {
    format!("Decide this through {}.", list(via.iter().map(Via::to_string).collect(), "or"))
}

pub fn footer(gate: &Gate) -> String {
    let edited = gate.revision.edited_by.as_ref().map(|editor| format!(" · edited by {}", who(editor)));
    format!("{} · `{}`{}", name(&gate.kind), gate.id, edited.unwrap_or_default())
}

/// Plain text, one line for each.
pub fn changes(changes: &[InputChange], each_value: usize) -> String {
    let value = |value: &Option<crate::gate::Json>| match value {
        Some(value) => clip(value.text(), each_value).into_owned(),
        None => "(none)".to_owned(),
    };
    let line =
        |change: &InputChange| format!("{}: {} → {}", change.name, value(&change.from), value(&change.to));
    changes.iter().map(line).collect::<Vec<_>>().join("\n")
}

// Private answers to a click.

pub fn refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::AlreadyDecided(decision) => {
            format!("{} {} this first, so nothing was changed.", all_of(&decision.by), decision.verdict)
        }
        Refusal::Expired => "This request has expired, so nothing was done. The requester can ask again.".into(),
        Refusal::Stale => {
            "Someone has edited this request since you saw it, so nothing was changed. Read it again, then decide."
                .into()
        }
        Refusal::OwnedByAgent(owner) => {
            format!("This question is for {} to answer. To step in, use `signoff answer --override`.", name(owner))
        }
        other => name(&other.to_string()),
    }
}

pub fn failure(error: &impl Display) -> String {
    name(&error.to_string())
}

pub fn vote_counted(unmet: &[Progress]) -> String {
    let unmet = unmet.iter().map(|one| some_of(format!("{} more", one.quorum - one.votes), &one.parties));
    format!("Your approval is counted, once. This still needs {}.", list(unmet.collect(), "and"))
}

pub fn parking(parked: bool) -> &'static str {
    if parked {
        "Parked. It can still be decided, and it still expires."
    } else {
        "Unparked. Reminders are back on."
    }
}

pub const DIALOG_DID_NOT_OPEN: &str =
    "Slack did not open the dialog in time, so nothing was decided. Press the button again.";
pub const REJECTED_WITHOUT_DIALOG: &str =
    "Slack did not open the dialog, so this was rejected without a reason.";

pub fn too_big_for_slack(gate: &Gate, console: Option<&str>) -> String {
    let verb = if gate.questions.is_empty() { "approve" } else { "show" };
    let console =
        console.map_or_else(|| "the console".to_owned(), |url| format!("<{}|the console>", escape(url)));
    format!(
        "This request is too long for Slack to show whole, so it cannot be agreed to here. \
         Read and decide it in {console} (`/signoff login`), or run `signoff {verb} {}`.",
        gate.id
    )
}

pub fn too_long_to_edit(label: &str) -> String {
    format!(
        "*{}* is longer than Slack's 3,000-character box. Edit it in the console, or with `signoff approve --edit`.",
        name(label)
    )
}

/// Plain text under a field: `problem` is the core's "must be at least 1".
pub fn field_error(problem: &str) -> String {
    format!("This {problem}.")
}

pub const NO_LONGER_AN_OPTION: &str = "is no longer one of the options";
