//! Settings that are allowed, but will not do what they seem to.

use super::Config;
use super::document::{Fault, Key};
use super::people::is_slack_user_id;
use crate::gate::{Performer, Rulebook, duration};
use crate::policy::Rule;

/// A file in which nobody has a Slack id may be for a server without Slack.
fn has_someone_to_alert(config: &Config) -> bool {
    let names_slack = config.people().any(|person| is_slack_user_id(&person.id));
    config.alerts.is_some() || has_an_admin_in_slack(config) || (!names_slack && !config.admins().is_empty())
}

fn has_an_admin_in_slack(config: &Config) -> bool {
    config.admins().iter().any(|admin| is_slack_user_id(&admin.id))
}

pub fn of(config: &Config) -> Vec<Fault> {
    let mut doubts = Vec::new();
    for kind in config.kinds.values() {
        let key = Key::of("kinds").field(&kind.name);
        let longest = kind.ttl.max(kind.max_ttl.unwrap_or_default());
        if let Some(step) = kind.escalate.iter().find(|step| step.after >= longest) {
            let (after, ttl) = (duration::format(step.after), duration::format(longest));
            let problem = format!("the step after {after} never fires: the gate expires after {ttl}");
            doubts.push(key.field("escalate").fault(problem));
        }
        // A working week is the same whenever it starts, so any time will do.
        if let Err(problem) = kind.check_ttl(kind.ttl, jiff::Timestamp::UNIX_EPOCH) {
            doubts.push(key.field("ttl").fault(problem));
        }
        if kind.max_ttl.is_some_and(|most| most < kind.ttl) {
            doubts.push(key.field("max_ttl").fault("is below ttl, which a request always gets"));
        }
        let spares_people =
            |rule: &&Rule| rule.mode.spares() && rule.agents.is_empty() && rule.selects_kind(&kind.name);
        if let Some(rule) = config.rules.iter().find(spares_people).filter(|_| kind.requesters.is_none()) {
            doubts.push(key.fault(format!(
                "has no requesters, so any member of the workspace may open it, and the rule {} lets through \
                 what its approvers and those in [people] ask for, auditors aside; list who may ask in \
                 requesters, or give the rule agents",
                rule.name
            )));
        }
        if let Some(detail) = kind.details_needed().next() {
            let agents = config.agents.iter().filter(|(_, agent)| agent.kinds.contains(&kind.name));
            for (name, _) in agents.filter(|(_, agent)| agent.acts_for.is_none()) {
                let problem = format!(
                    "uses requester.{detail}, so {name} cannot open it; set acts_for in [agents.{name}]"
                );
                doubts.push(key.fault(problem));
            }
        }
        if kind.undo.is_some() && !has_someone_to_alert(config) {
            let problem = "has no admin to tell if it fails; give admin = true to someone who has a slack id";
            doubts.push(key.field("undo").fault(problem));
        }
        if !kind.break_glass.is_empty() && config.alerts.is_none() && !has_an_admin_in_slack(config) {
            let problem =
                "has no operator to tell when it is used; add [alerts], or an admin who has a slack id";
            doubts.push(key.field("break_glass").fault(problem));
        }
        if !config.people.includes_acts_for(&kind.approvers) {
            continue;
        }
        if !kind.self_approval && kind.performer != Performer::Nobody {
            let problem = "the person whom an agent acts for may approve only with self_approval = true";
            doubts.push(key.field("approvers").fault(problem));
        }
        let unpinned = config.agents.iter().filter(|(_, agent)| agent.acts_for.is_none());
        for (name, _) in unpinned.filter(|(_, agent)| agent.kinds.contains(&kind.name)) {
            let problem = format!("acts_for stands for nobody when {name} asks; set it in [agents.{name}]");
            doubts.push(key.field("approvers").fault(problem));
        }
    }
    doubts
}
