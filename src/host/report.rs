//! What the commands on the host print, and the words that they share.

use std::io::{self, Write};

pub use crate::gate::spelling::count;
use crate::gate::{Confirm, Destination, EscalationStep, Hours, Requirement, duration, visible};
use crate::policy::{Mode, Rule};

const LABEL_WIDTH: usize = 12;

/// Sections of labelled lines.
#[derive(Default)]
pub struct Report(String);

impl Report {
    pub fn section(&mut self, heading: &str) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
        self.0.extend([heading, "\n"]);
    }

    /// Every line of `text` is indented, so none can pass for a line of ours.
    pub fn line(&mut self, label: &str, text: impl AsRef<str>) {
        for (index, line) in text.as_ref().split('\n').enumerate() {
            let label = if index == 0 { label } else { "" };
            self.0.extend([format!("  {label:LABEL_WIDTH$} {line}").trim_end_matches(' '), "\n"]);
        }
    }

    /// A reader that has gone, as under `| head`, is no error.
    pub fn print(&self) -> io::Result<()> {
        match io::stdout().write_all(visible(&self.0).as_bytes()) {
            Err(why) if why.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }
}

pub fn say(text: &str) -> io::Result<()> {
    Report(format!("{text}\n")).print()
}

pub fn quorum_of(quorum: usize, approvers: &[String]) -> String {
    format!("{quorum} of {}", approvers.join(", "))
}

pub fn requirement(requirement: &Requirement) -> String {
    let rule = requirement.rule.as_ref().map(|rule| format!(" (rule {rule})")).unwrap_or_default();
    quorum_of(requirement.quorum, &requirement.approvers) + &rule
}

pub fn destination(destination: &Destination) -> &str {
    match destination {
        Destination::Channel(id) | Destination::Person(id) => id,
        Destination::EachApprover => "a direct message to each approver",
    }
}

/// What an escalation step does.
pub fn step(EscalationStep { after, to, notify, every, channel }: &EscalationStep) -> String {
    let ask = match to.is_empty() {
        true => (!after.is_zero()).then(|| "remind".to_owned()),
        false => Some(format!("also ask {}", to.join(", "))),
    };
    let card = channel.as_ref().map(|channel| format!("with a card in {}", destination(channel)));
    let notify = (!notify.is_empty()).then(|| format!("notify {}", notify.join(" and ")));
    let every = every.map(|every| format!("and remind every {}", duration::format(every)));
    [ask, card, notify, every].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn hours(Hours { zone, days, from, to, closed }: &Hours) -> String {
    let days: Vec<String> = days.iter().map(|day| format!("{day:?}").chars().take(3).collect()).collect();
    let (from, to) = (from.strftime("%H:%M"), to.strftime("%H:%M"));
    let closed = if closed.is_empty() {
        String::new()
    } else {
        format!(", closed on {}", count(closed.len(), "date"))
    };
    format!("{} {from} to {to}, {}{closed}", days.join(" "), zone.iana_name().unwrap_or_default())
}

/// A rule's mode with its settings: "release, at most 20 in 1h".
pub fn mode(rule: &Rule) -> String {
    let setting = match &rule.mode {
        Mode::Wait { approvers, quorum } if !approvers.is_empty() => {
            format!(" for {} as well", quorum_of(quorum.unwrap_or(1), approvers))
        }
        Mode::Wait { quorum: Some(quorum), .. } => format!(" for {quorum} of the kind's approvers"),
        Mode::Delay { window, .. } => format!(" by {}", duration::format(*window)),
        _ => String::new(),
    };
    let limit = rule.mode.limit();
    let limit = limit.map(|limit| format!(", at most {} in {}", limit.count, duration::format(limit.per)));
    format!("{}{setting}{}", rule.mode.name(), limit.unwrap_or_default())
}

pub fn confirm(confirm: &Confirm) -> String {
    let when = if confirm.always { "after any success, or" } else { "only" };
    let [every, within] = [confirm.every, confirm.within].map(duration::format);
    format!("{when} if the outcome is in doubt: every {every}, for {within}")
}
