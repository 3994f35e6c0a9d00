//! Whether Slack takes the tokens, and knows every channel, person and user group that the
//! configuration names.

use anyhow::{Result, ensure};
use indexmap::IndexSet;

use super::Findings;
use crate::config::{Config, Members, is_slack_user_id};
use crate::environment;
use crate::gate::action::Effect;
use crate::gate::{Actor, Destination, Detail, Kind};
use crate::host::report::count;
use crate::host::workspace::{Workspace, patiently};
use crate::server::SlackOptions;
use crate::slack_client::{SlackClient, SlackError};
use crate::slack_ui::manifest;

/// Returns the workspace, if the bot token works.
pub async fn check(config: Option<&Config>, findings: &mut Findings) -> Option<(Workspace, SlackOptions)> {
    let options = SlackOptions::from_environment().inspect_err(|why| findings.fault("Slack", why)).ok()?;
    let Some(options) = options else {
        findings.warn("Slack", "off, so gates are decided by command line and console; set SLACK_BOT_TOKEN");
        return None;
    };
    let api = SlackClient::new(options.api_url.clone(), options.bot_token.clone());
    let api = api.inspect_err(|why| findings.fault("Slack", why)).ok()?;
    check_transport(&api, &options, findings).await;
    let workspace =
        Workspace::enter(api).await.inspect_err(|why| findings.fault("SLACK_BOT_TOKEN", why)).ok()?;
    findings.ok("SLACK_BOT_TOKEN", format!("installed in {}", workspace.name()));

    let named = config.map(Named::by).unwrap_or_default();
    check_scopes(&workspace, &named, findings);
    if config.is_some_and(|config| config.kinds.values().any(Kind::is_offered_to_people)) {
        check_shortcuts(&workspace, findings).await;
    }
    for channel in &named.channels {
        let found = workspace.channel(channel).await.map(|_| "the app is a member".to_owned());
        judge(&format!("channel {channel}"), found, findings);
    }
    check_people(&workspace, &named, findings).await;
    Some((workspace, options))
}

async fn check_transport(api: &SlackClient, options: &SlackOptions, findings: &mut Findings) {
    if let Some(token) = &options.app_token {
        // Asking for an address connects nothing, so a running server loses no click to it.
        let asked = patiently(async || api.socket_url(token).await).await;
        findings.judge("SLACK_APP_TOKEN", asked.map(|_| "good for Socket Mode").map_err(Into::into));
    }
    if options.signing_secret.is_some() {
        let finding = "set; only a request from Slack can test it, so type /signoff there";
        findings.note("SLACK_SIGNING_SECRET", finding);
    }
}

/// What the configuration names in Slack.
#[derive(Default)]
struct Named {
    channels: IndexSet<String>,
    /// Everyone who is listed, and everyone on an approver list.
    members: Members,
    /// Whether an address is used that only Slack may know.
    uses_emails: bool,
}

impl Named {
    fn by(config: &Config) -> Self {
        let mut channels: IndexSet<_> = config.kinds.values().flat_map(channels_of).cloned().collect();
        let mut entries: Vec<_> = config.people().map(|person| person.id.clone()).collect();
        for kind in config.kinds.values() {
            if let Some(Effect::SlackMessage(message)) = &kind.effect {
                channels.extend(Some(message.channel()).filter(|channel| !is_slack_user_id(channel)));
            }
            entries.extend(kind.deciders().cloned());
            entries.extend(kind.requesters.iter().flatten().cloned());
            entries
                .extend(config.requirements_of_rules(&kind.name).into_iter().flat_map(|need| need.approvers));
        }
        channels.extend(config.alerts.as_ref().and_then(|alerts| alerts.channel.clone()));
        for agent in config.agents.values() {
            channels.extend(agent.channels.iter().cloned());
            entries.extend(agent.acts_for.clone());
        }
        let members = config.members(&entries, None);
        let lacks_emails = |kind: &Kind| {
            let askers = kind.requesters.as_ref().and_then(|list| config.members(list, None).if_all_known());
            let has_one = |person: &Actor| config.details_of(person).contains_key(&Detail::Email.to_string());
            config.details_used_by(kind).contains(&Detail::Email)
                && askers.is_none_or(|all| !all.iter().all(has_one))
        };
        let uses_emails = !members.emails.is_empty() || config.kinds.values().any(lacks_emails);
        Self { channels, members, uses_emails }
    }

    /// Whether the server cannot do what the configuration says without this scope.
    fn needs(&self, scope: &str) -> bool {
        match scope {
            "chat:write" | "commands" => true,
            "usergroups:read" => !self.members.user_groups.is_empty(),
            "users:read" => self.members.anyone || self.uses_emails,
            "users:read.email" => self.uses_emails,
            "channels:read" | "groups:read" => self.channels.iter().any(|channel| channel.starts_with('#')),
            _ => false,
        }
    }
}

pub fn channels_of(kind: &Kind) -> impl Iterator<Item = &String> {
    let steps = kind.escalate.iter().filter_map(|step| step.channel.as_ref());
    kind.channel.iter().chain(steps).filter_map(|destination| match destination {
        Destination::Channel(channel) => Some(channel),
        Destination::Person(_) | Destination::EachApprover => None,
    })
}

fn check_scopes(workspace: &Workspace, named: &Named, findings: &mut Findings) {
    let Some(granted) = &workspace.us.scopes else {
        return findings.warn("scopes", "Slack did not list them; compare the app with `signoff manifest`");
    };
    let missing: Vec<_> =
        manifest::scopes().filter(|scope| !granted.iter().any(|held| held == scope)).collect();
    if missing.is_empty() {
        findings.ok("scopes", "all that the manifest asks for");
    }
    let fix = SlackError::from_code("missing_scope", None);
    for scope in missing {
        let report = if named.needs(scope) { Findings::fault } else { Findings::warn };
        report(findings, &format!("scope {scope}"), &fix);
    }
}

/// A bot token cannot read its app's shortcuts. But an app that lacks the newest scope was made before them.
async fn check_shortcuts(workspace: &Workspace, findings: &mut Findings) {
    const FIX: &str = "paste the output of `signoff manifest` into the app's App Manifest page";
    let Some(token) = environment::variable("SLACK_CONFIG_TOKEN") else {
        let newest = manifest::scopes().last();
        let is_old =
            workspace.us.scopes.as_ref().is_some_and(|held| held.iter().all(|it| Some(&**it) != newest));
        let how = "to be sure, set SLACK_CONFIG_TOKEN to an app configuration token";
        return match is_old {
            true => {
                findings.warn("shortcuts", format!("probably missing, since the app has older scopes; {FIX}"))
            }
            false => {
                findings.note("shortcuts", format!("not checked, since a bot token cannot see them; {how}"))
            }
        };
    };
    let token = token.into();
    match patiently(async || workspace.api.shortcuts(&workspace.us, &token).await).await {
        Ok(installed) => {
            let missing: Vec<_> =
                manifest::shortcuts().filter(|id| installed.iter().all(|it| it != id)).collect();
            match missing.is_empty() {
                true => findings.ok("shortcuts", "all that the manifest has"),
                false => {
                    findings.warn("shortcuts", format!("the app lacks {}; {FIX}", missing.join(" and ")))
                }
            }
        }
        Err(why) => {
            findings.warn("shortcuts", format!("not checked with SLACK_CONFIG_TOKEN: {}", why.code()))
        }
    }
}

async fn check_people(workspace: &Workspace, Named { members, .. }: &Named, findings: &mut Findings) {
    let (in_slack, elsewhere): (Vec<_>, Vec<_>) =
        members.people.iter().partition(|person| is_slack_user_id(&person.id));
    for person in elsewhere {
        findings.note(&format!("person {person}"), "has no slack id, so decides by console or command line");
    }
    let by_id = in_slack.into_iter().map(|person| (&person.name, &person.id));
    for (name, reference) in by_id.chain(members.emails.iter().map(|email| (email, email))) {
        let describe = |(id, is_full_member)| match is_full_member {
            true => format!("{id}, a full member"),
            false => format!("{id}, a guest or from another organisation"),
        };
        judge(&format!("person {name}"), workspace.person(reference).await.map(describe), findings);
    }
    for group in &members.user_groups {
        let counted = async {
            let users = patiently(async || workspace.api.group_members(group).await).await?;
            ensure!(!users.is_empty(), "It is empty, or disabled: add people to it in Slack");
            Ok(count(users.len(), "member"))
        };
        judge(&format!("user group {group}"), counted.await, findings);
    }
}

/// A missing scope has been reported already, as a fault if it is one.
fn judge(what: &str, checked: Result<String>, findings: &mut Findings) {
    let cause = checked.as_ref().err().and_then(anyhow::Error::downcast_ref::<SlackError>);
    match cause.is_some_and(|cause| cause.is_missing_scope()) {
        true => findings.warn(what, "not checked, since the app lacks the scope for it"),
        false => findings.judge(what, checked),
    }
}
