//! Home and `/signoff`.

use jiff::Timestamp;

use super::{name, when, who};
use crate::gate::Gate;
use crate::service::Queue;
use crate::slack_client::text::escape;
use crate::wire::KindView;

// Plain text.
pub const WAITING_ON_YOU: &str = "Waiting on you";
pub const YOUR_REQUESTS: &str = "Asked by you, or for you";
pub const YOUR_GRANTS: &str = "Granted to you for now";
pub const RECENT_OUTCOMES: &str = "Recent outcomes";
pub const TTL_HINT: &str = "Such as 30m, 4h or 2 days. Emptying this goes back to the configuration.";

pub const NOTHING_WAITING: &str = "Nothing is waiting on you.";
pub const HOW_TO_DECIDE: &str = "Decide these on signoff's Home tab, or with `/signoff show ID`.";
pub const MORE_KINDS: &str = "There are more kinds: `/signoff ttl KIND` shows or changes any of them.";
pub const AMBIGUOUS_ID: &str = "Several gates start like that. Give more of the id.";

pub const HERE_IS_YOUR_LINK: &str = "Here is your link to the console.";
pub const NO_PUBLIC_URL: &str = "This is the address that signoff listens on. If your browser cannot reach it, ask an \
    admin to set `public_url`.";

pub const HELP: &str = "`/signoff [list PAGE]` lists what waits on you, soonest deadline first\n\
    `/signoff away until DATE` and `/signoff back` keep you from being called on for a while\n\
    `/signoff request [KIND]` asks for something\n\
    `/signoff show ID` shows one gate\n\
    `/signoff ttl [KIND [DURATION or reset]]` shows how long gates wait; an admin can change it\n\
    `/signoff login` gives a link to the console\n\
    `/signoff token` gives a token for the command line";

/// Plain text.
pub fn waiting_on_you(queue: &Queue) -> String {
    match queue.total {
        0 => WAITING_ON_YOU.to_owned(),
        _ => format!("{WAITING_ON_YOU}: {}", total(queue)),
    }
}

pub fn showing(queue: &Queue, shown: usize) -> String {
    format!("{} to {} of {}, soonest deadline first.", queue.offset + 1, queue.offset + shown, total(queue))
}

fn total(queue: &Queue) -> String {
    format!("{}{}", queue.total, if queue.is_cut { " or more" } else { "" })
}

/// Under a gate's title in a list.
pub fn listed(gate: &Gate) -> String {
    let state = match gate.state.waiting() {
        Some(_) if gate.is_parked() => format!("Parked, expires {}", when(gate.expires_at)),
        Some(_) if gate.state.window_ends_at().is_some() => format!("Goes ahead {}", when(gate.deadline())),
        Some(_) => format!("Expires {}", when(gate.expires_at)),
        None => match gate.owed_undo() {
            Some(undo) if undo.error().is_some() => "Could not be taken back yet".to_owned(),
            Some(undo) => format!("Ends {}", when(undo.due_at)),
            None => gate.status().label().to_owned(),
        },
    };
    format!("{state} · asked by {} · `{}`", who(&gate.requester), gate.id)
}

pub fn ttl(kind: &KindView) -> String {
    format!("*{}*: {}, {}", name(&kind.name), kind.ttl, kind.ttl_source)
}

pub fn ttl_changed(kind: &KindView) -> String {
    format!("{}. Gates that are already open keep their deadlines.", ttl(kind))
}

pub fn no_such_kind(typed: &str) -> String {
    format!("There is no kind called {}. `/signoff ttl` lists them.", name(typed))
}

pub fn sign_in_link(url: &str, expires_at: Timestamp) -> String {
    let (url, until) = (escape(url), when(expires_at));
    format!(
        "<{url}|Sign in to the console>. The link works once, until {until}. Whoever uses it can approve as you, \
         so do not pass it on."
    )
}

pub fn token_is_for(expires_at: Option<Timestamp>) -> String {
    let until = expires_at.map(|at| format!(", good until {}", when(at))).unwrap_or_default();
    format!(
        "Here is your token for the command line{until}. Whoever has it can approve as you, so keep it out of \
         any shell that an agent uses."
    )
}
