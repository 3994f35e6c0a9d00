//! `signoff check`: loads the configuration as `serve` would, and says what it means.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use super::installation::Installation;
use super::report::{self, Report, count};
use crate::config::{Alerts, Config};
use crate::gate::action::{CallTemplate, Effect};
use crate::gate::{Inputs, Kind, Lasts, Once, Performer, Reach, Via, duration};
use crate::outbound;
use crate::service::{Inspection, ttl_in_force};
use crate::wire::TtlSource;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    /// Check only the file, for a machine without the server's secrets and variables
    #[arg(long)]
    no_secrets: bool,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let (path, database) = (&self.installation.config, &self.installation.database()?);
        let config = Config::load(path)?;
        let mut warnings = config.warnings.clone();
        if !self.no_secrets {
            config.check_secrets().await?;
            warnings.extend(outbound::check_proxies()?);
        }
        let mut report = Report::default();
        let ttls = admins_ttls(database, &mut report).await;
        for kind in config.kinds.values() {
            describe_kind(kind, ttls.get(&kind.name).copied(), &config, &mut report);
        }
        describe_rules(&config, &mut report);
        describe_escalation(&config, &mut report);
        if let Some(retention) = config.retention {
            report.section(&format!("Settled gates are deleted after {}.", duration::format(retention)));
        }
        for warning in warnings {
            report.section(&format!("Warning: {warning}"));
        }
        let (kinds, agents) = (count(config.kinds.len(), "kind"), count(config.agents.len(), "agent"));
        let rules = count(config.rules.len(), "rule");
        let secrets = count(config.secrets_in_use().len(), "secret");
        let (file, found) = (path.display(), if self.no_secrets { "not tried" } else { "readable" });
        report.section(&format!("{file} is valid: {kinds}, {agents}, {rules}, {secrets} {found}."));
        Ok(report.print()?)
    }
}

/// The file can be judged without the database, so trouble there is only a warning.
pub async fn admins_ttls(database: &str, report: &mut Report) -> HashMap<String, Duration> {
    let read = Inspection::of(database, async |stored| stored.ttls().await).await;
    read.and_then(Option::transpose).map(Option::unwrap_or_default).unwrap_or_else(|why| {
        report.section(&format!("Warning: any TTL that an admin has set is left out, because {why}"));
        HashMap::new()
    })
}

pub fn describe_ttl(kind: &Kind, set_by_admin: Option<Duration>, config: &Config) -> String {
    let (ttl, source) = ttl_in_force(kind, set_by_admin, config);
    let source = match source {
        TtlSource::Admin => format!("set by an admin; the file has {}", duration::format(kind.ttl)),
        TtlSource::Kind | TtlSource::Defaults => source.to_string(),
        TtlSource::BuiltIn => "the built-in default".to_owned(),
    };
    format!("{} ({source})", duration::format(ttl))
}

fn describe_kind(kind: &Kind, admins_ttl: Option<Duration>, config: &Config, report: &mut Report) {
    let description = kind.description.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
    report.section(&format!("Kind {}{description}", kind.name));
    let agents = config.agents.iter().filter(|(_, agent)| agent.kinds.contains(&kind.name));
    let openers: Vec<_> = agents.map(|(name, _)| name.as_str()).chain(["people"]).collect();
    report.line("opened by", openers.join(", "));
    report.line("inputs", describe_inputs(&kind.inputs));
    describe_checks(kind, config, report);
    report.line("approvers", report::quorum_of(kind.quorum, &kind.approvers));
    if let Some(requesters) = &kind.requesters {
        let who = if requesters.is_empty() { "agents only".to_owned() } else { requesters.join(", ") };
        report.line("requesters", who);
    }
    if kind.self_approval {
        report.line("", "the requester may be one of them");
    }
    if Via::ALL.iter().any(|via| !kind.via.contains(via)) {
        report.line("only in", kind.via.iter().map(Via::to_string).collect::<Vec<_>>().join(", "));
    }
    if !kind.owners.is_empty() {
        report
            .line("owners", format!("{}, for {}", kind.owners.join(", "), duration::format(kind.owner_ttl)));
    }
    report.line("channel", kind.channel.as_ref().map_or("none, so no card is posted", report::destination));
    report.line("ttl", describe_ttl(kind, admins_ttl, config));
    if let Some(hours) = &kind.hours {
        report.line("hours", report::hours(hours));
    }
    for step in &kind.escalate {
        let label = format!("after {}", duration::format(step.after));
        report.line(&label, report::step(step));
    }
    if !kind.break_glass.is_empty() {
        report.line("break glass", kind.break_glass.join(", "));
    }
    if let Some(limit) = kind.concurrency {
        report.line("concurrency", format!("{limit} at a time, in the order approved"));
    }
    let on_a_yes = match (&kind.effect, kind.performer) {
        (Some(Effect::Call(CallTemplate::Http(_))), _) => "the server sends an HTTP request",
        (Some(Effect::SlackMessage(_)), _) => "the server posts a Slack message",
        (Some(Effect::Email(_)), _) => "the server sends an email",
        (Some(Effect::Call(CallTemplate::Command(_))), _) => "the server runs a command",
        (Some(Effect::Tool(_)), _) => "the server calls the tool on its MCP server",
        (None, Performer::Requester) => "the requester claims the gate and acts",
        (None, _) => "nothing is performed: it is a question",
    };
    report.line("on a yes", on_a_yes);
    if let Some(effect) = kind.tool_effect() {
        for (label, patterns) in [("passes", &effect.pass), ("hides", &effect.hide)] {
            let written: Vec<_> = patterns.iter().map(|pattern| pattern.written.as_str()).collect();
            report.line(label, if written.is_empty() { "no tool".to_owned() } else { written.join(", ") });
        }
        report.line("holds a call", format!("for {}", duration::format(effect.hold)));
    }
    match kind.undo.as_ref().map(|undo| &undo.after) {
        Some(Lasts::Fixed(length)) => report.line("undone", format!("after {}", duration::format(*length))),
        Some(Lasts::Input(name)) => report.line("undone", format!("after input.{name}")),
        None => {}
    }
}

fn describe_checks(kind: &Kind, config: &Config, report: &mut Report) {
    if let Some(summary) = &kind.summary {
        report.line("summary", summary.to_string());
    }
    for lookup in &kind.lookups {
        let facts = lookup.facts.iter().map(|spec| {
            let marks = [
                (spec.trusted, "trusted"),
                (spec.reach == Reach::Private, "private"),
                (spec.reach == Reach::Shared, "shared"),
                (!spec.recheck, "not checked again"),
            ];
            marked(&spec.name, marks)
        });
        let name = marked(&lookup.name, [(lookup.optional, "optional")]);
        report.line("lookup", format!("{name} gives {}", facts.collect::<Vec<_>>().join(", ")));
    }
    if let Some(Once { key, lasts, unless }) = &kind.once {
        let lasts = lasts.map_or_else(|| "ever".to_owned(), duration::format);
        let unless = (!unless.is_empty()).then(|| format!(", unless {} agrees", unless.join(" or ")));
        report.line("once", format!("by {key}, for {lasts}{}", unless.unwrap_or_default()));
    }
    let results = config.formulas.get(&kind.name).into_iter().flat_map(|formulas| formulas.results.keys());
    if let Some(names) = results.cloned().reduce(|all, name| format!("{all}, {name}")) {
        report.line("results", names);
    }
    if let Some(confirm) = &kind.confirm {
        report.line("read back", report::confirm(confirm));
    }
}

fn marked<const N: usize>(name: &str, marks: [(bool, &str); N]) -> String {
    let marks: Vec<_> = marks.into_iter().filter_map(|(is_set, mark)| is_set.then_some(mark)).collect();
    if marks.is_empty() { name.to_owned() } else { format!("{name} ({})", marks.join(", ")) }
}

fn describe_inputs(inputs: &Inputs) -> String {
    let described = inputs.iter().map(|(name, spec)| {
        let marks = [
            (spec.optional || spec.default.is_some(), "optional"),
            (spec.editable, "editable"),
            (spec.trusted, "trusted"),
            (spec.private, "private"),
        ];
        marked(name, marks)
    });
    match inputs {
        Inputs::Any => "any JSON object".to_owned(),
        Inputs::Typed(specs) if specs.is_empty() => "none".to_owned(),
        Inputs::Typed(_) => described.collect::<Vec<_>>().join(", "),
    }
}

fn describe_escalation(config: &Config, report: &mut Report) {
    for roster in config.rosters.values() {
        report.section(&format!(
            "Roster {}: an answer counts for {}",
            roster.name,
            duration::format(roster.cache)
        ));
    }
    for (name, notifier) in &config.notifiers {
        let resolve = if notifier.resolve.is_some() { "with a resolve" } else { "with no resolve" };
        report.section(&format!("Notifier {name}, {resolve}"));
    }
    if let Some(Alerts { channel, notify }) = &config.alerts {
        let places: Vec<_> = channel.iter().chain(notify).map(String::as_str).collect();
        report.section(&format!("Alerts go to {}", places.join(" and ")));
    }
    for (name, rate) in config.agents.iter().filter_map(|(name, agent)| Some((name, agent.rate?))) {
        report.section(&format!("Agent {name} may open {rate}"));
    }
}

fn describe_rules(config: &Config, report: &mut Report) {
    let or_all = |names: &[String]| if names.is_empty() { "all".to_owned() } else { names.join(", ") };
    for rule in &config.rules {
        report.section(&format!("Rule {}: {}", rule.name, report::mode(rule)));
        report.line("kinds", or_all(&rule.kinds));
        report.line("agents", or_all(&rule.agents));
        report.line("when", rule.when.as_ref().map_or_else(|| "always".to_owned(), ToString::to_string));
    }
}
