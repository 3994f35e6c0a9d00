//! `signoff explain`: what a request would come to, without opening anything.
//!
//! It drafts the gate and takes the opening step just as the server does, and throws the result
//! away, so it cannot disagree with the server about a rule. The kind's lookups are really made, and its
//! rosters really asked.

mod replay;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::check::{admins_ttls, describe_ttl};
use super::installation::Installation;
use super::report::{self, Report};
use crate::cli::{InputArguments, moment};
use crate::config::Config;
use crate::gate::{
    self, Actor, Audience, Caller, Census, Change, Command, Fact, FactSpec, Gate, Json, Kind, Named, Refusal,
    Request, Rulebook, State, ToolDefinition, Via, duration, spelling,
};
use crate::lookup::Looker;
use crate::policy::{Finding, Rule};
use crate::service::{Asking, Inspection, Lookups};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    installation: Installation,
    /// A kind from the configuration; with --since, replay only this one
    #[arg(required_unless_present = "since")]
    kind: Option<String>,
    /// The agent that asks [default: a person]; with --since, replay only its gates
    #[arg(long)]
    agent: Option<String>,
    /// The person who asks, for a kind or a rule that uses requester.NAME
    #[arg(long, conflicts_with_all = ["agent", "since"])]
    person: Option<String>,
    #[command(flatten)]
    input: InputArguments,
    /// Take a fact to have this value, and do not look it up
    #[arg(long, value_name = "NAME=VALUE")]
    fact: Vec<String>,
    /// The title, for rules that read it
    #[arg(long, default_value = "(title)", hide_default_value = true, allow_hyphen_values = true)]
    title: String,
    /// The context, for rules that read it
    #[arg(long, default_value = "(context)", hide_default_value = true, allow_hyphen_values = true)]
    context: String,
    /// The subject, for rules that read it
    #[arg(long)]
    subject: Option<String>,
    /// Who wants this done
    #[arg(long, value_name = "PERSON")]
    on_behalf_of: Option<String>,
    /// When it is asked, such as 2027-01-08T17:00Z [default: now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    at: Option<Timestamp>,
    /// Instead, replay the gates stored since then (7d, or a date) and list those that would go differently
    #[arg(
        long,
        value_name = "WHEN",
        value_parser = moment,
        conflicts_with_all = ["InputArguments", "fact", "title", "context", "subject", "on_behalf_of", "at"]
    )]
    since: Option<Timestamp>,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let (path, database) = (&self.installation.config, &self.installation.database()?);
        let config = Config::load(path)?;
        let kind = self.kind.as_ref().map(|name| look_up("kind", name, &config.kinds)).transpose()?;
        self.agent.as_ref().map(|name| look_up("agent", name, &config.agents)).transpose()?;
        let report = match self.since {
            Some(since) => {
                let is_wanted = |gate: &Gate| {
                    kind.is_none_or(|kind| kind.name == gate.kind)
                        && self.agent.as_ref().is_none_or(|agent| gate.requester.is(&Actor::agent(agent)))
                };
                let replay =
                    async |stored: &Inspection| replay::since(since, is_wanted, &config, stored).await;
                let replayed = Inspection::of(database, replay).await?;
                replayed.context("there is no database to replay; name it with --database")??
            }
            None => self.one_request(kind.context("name a kind")?, &config, database).await?,
        };
        Ok(report.print()?)
    }

    async fn one_request(&self, kind: &Kind, config: &Config, database: &str) -> Result<Report> {
        let mut report = Report::default();
        let admins_ttl = admins_ttls(database, &mut report).await.remove(&kind.name);
        let person = |name: &String| {
            config.person(name).with_context(|| format!("{name} is not in [people]; use a Slack id"))
        };
        let asker = self.person.as_ref().map(person).transpose()?.or(self.agent.as_deref().map(Actor::agent));
        let is_personal = asker.is_none() && kind.details_needed().next().is_some();
        ensure!(!is_personal, "{} depends on who asks; name them with --person", kind.name);
        let caller = Caller::new(asker.unwrap_or_else(|| Actor::person("a person", "a person")), Via::Cli);
        let request = Request {
            title: self.title.clone(),
            context: Some(self.context.clone()),
            subject: self.subject.clone(),
            input: self.input.read(&kind.inputs.schema())?,
            on_behalf_of: self.on_behalf_of.as_ref().map(person).transpose()?,
            standard_ttl: admins_ttl.unwrap_or(kind.ttl),
            ..blank_request(&caller, kind, config)?
        };
        let draft = gate::draft(request, kind, self.at.unwrap_or_else(Timestamp::now))?;
        let given = self.fact.iter().map(|written| given_fact(written, kind)).collect::<Result<Vec<_>>>()?;
        let is_wanted = |spec: &FactSpec| given.iter().all(|fact| fact.name != spec.name);
        // Rules never read a tool's definition, so its server need not be started.
        let draft = draft.calling(kind.tool_effect().map(|_| ToolDefinition::of(&Json::default())));
        let looker = Arc::new(Looker::default());
        let mut found = looker.facts(draft.gate(), config, "explain", is_wanted).await;
        found.facts.extend(given);
        let mut draft =
            draft.complete(found).context("to do without a lookup, give its facts with --fact")?;
        let named = config.named_by_facts(&draft, kind).into_iter().map(|(fact, members)| {
            let by_address = members.emails.iter().map(|email| Actor::person(email, email));
            Named { fact, people: members.people.into_iter().chain(by_address).collect() }
        });
        draft.named = named.collect();
        // Trouble with the database has been reported already.
        let absences = Inspection::of(database, async |stored| stored.absences(draft.opened_at).await).await;
        let absences = absences.and_then(Option::transpose).ok().flatten().unwrap_or_default();
        let lookups = Lookups::without_slack(&draft, config, &looker, &absences, draft.opened_at).await;
        let attendance = Asking { gate: &draft, config, lookups: &lookups }.attendance();

        let at = time(draft.opened_at, kind);
        report.section(&format!("If {} asked for {} at {at}", caller.actor, kind.name));
        draft.revision.summary.iter().for_each(|summary| report.line("summary", summary));
        draft.facts.iter().for_each(|fact| report.line("fact", format!("{} = {}", fact.name, fact.value)));
        draft.unchecked.iter().for_each(|label| report.line("not checked", label));
        let action = draft.revision.action.as_deref();
        report.line("action", action.map_or("none: it is a question", String::as_str));
        if let Some(plan) = &draft.revision.undo {
            let (after, call) = (duration::format(plan.after), plan.call.show(Audience::Approvers));
            report.line("undo", format!("after {after}:\n{call}"));
        }
        report.section("Rules");
        config.rules.iter().for_each(|rule| describe_finding(rule, &draft, kind, &mut report));
        if config.rules.is_empty() {
            report.line("none", "so people decide");
        }
        report.section("Result");
        let census = Census { can_be_displayed: kind.channel.is_some(), attendance, ..Census::default() };
        match open(&draft, &census, config) {
            Ok(opened) => {
                describe_result(&Asking { gate: &opened.gate, config, lookups: &lookups }, kind, &mut report)
            }
            Err(refusal) => report.line("not opened", refusal.to_string()),
        }
        if let Some(once) = &kind.once {
            report.line("once", format!("all this holds only if no earlier gate has the same {}", once.key));
        }
        kind.confirm.iter().for_each(|confirm| report.line("read back", report::confirm(confirm)));
        report.line("ttl", describe_ttl(kind, admins_ttl, config));
        Ok(report)
    }
}

fn look_up<'a, T>(sort: &str, name: &str, table: &'a IndexMap<String, T>) -> Result<&'a T> {
    let hint = || spelling::hint(name, table.keys().map(String::as_str));
    table.get(name).ok_or_else(|| anyhow!("there is no {sort} called {name}; {}", hint()))
}

/// A value that reads as JSON is that, and any other is text.
fn given_fact(written: &str, kind: &Kind) -> Result<Fact> {
    let (name, value) = written.split_once('=').context("write --fact as NAME=VALUE")?;
    let hint = || spelling::hint(name, kind.facts().map(|spec| spec.name.as_str()));
    let spec = kind.fact(name).with_context(|| format!("there is no fact called {name}; {}", hint()))?;
    let value = serde_json::from_str(value).unwrap_or_else(|_| Json::from(value));
    Fact::check_value(&value).map_err(|why| anyhow!("fact.{name} {why}"))?;
    Ok(spec.found(value))
}

/// A request with only what the configuration supplies.
fn blank_request<'a>(caller: &'a Caller, kind: &Kind, config: &Config) -> Result<Request<'a>> {
    let agent = config.agents.get(&caller.actor.id).filter(|_| caller.actor.is_agent());
    let may_open = config.offers(&caller.actor, &kind.name);
    ensure!(may_open, "{} may not open {} gates; add that to its kinds", caller.actor, kind.name);
    let acts_for = agent.and_then(|agent| config.person(agent.acts_for.as_ref()?));
    let requester_details = config.details_of(acts_for.as_ref().unwrap_or(&caller.actor));
    Ok(Request { acts_for, requester_details, ..Request::blank("gate_EXAMPLE".into(), caller, kind) })
}

fn open(draft: &Gate, census: &Census, config: &Config) -> Result<Change, Refusal> {
    let (caller, ruling) =
        (Caller::new(draft.requester.clone(), Via::Cli), config.ruling(draft, draft.opened_at));
    gate::step(draft, Command::Open { caller: &caller, ruling: &ruling, census }, config, draft.opened_at)
}

/// In the zone of the kind's working hours, or else this machine's.
fn time(at: Timestamp, kind: &Kind) -> String {
    let zone = kind.hours.as_ref().map_or_else(TimeZone::system, |hours| hours.zone.clone());
    at.to_zoned(zone).strftime("%a %Y-%m-%d %H:%M %Z").to_string()
}

fn describe_finding(rule: &Rule, draft: &Gate, kind: &Kind, report: &mut Report) {
    let finding = rule.find(draft, kind, draft.opened_at);
    let when = rule.when.as_ref().map(ToString::to_string);
    let why = match (&finding, when) {
        (Finding::OtherKind, _) => "it is for other kinds".to_owned(),
        (Finding::OtherRequester, _) => format!("it is only for {}", rule.agents.join(", ")),
        (_, None) => "it has no condition".to_owned(),
        (Finding::Holds, Some(when)) => format!("{when} is true"),
        (Finding::DoesNotHold, Some(when)) => format!("{when} is false"),
        (Finding::Failed(why), Some(when)) => format!("{when} cannot be evaluated: {why}"),
    };
    let label = if rule.applies(&finding) { "matches" } else { "no match" };
    report.line(label, format!("{} ({}): {why}", rule.name, report::mode(rule)));
}

fn describe_result(asking @ Asking { gate, config, .. }: &Asking, kind: &Kind, report: &mut Report) {
    const UNLESS: &str = "unless a limit is used up, or a person's rejection has paused releases";

    let by = |decision: &gate::Decision| decision.by.iter().map(Actor::to_string).collect::<String>();
    let waiting = match &gate.state {
        State::Pending(waiting) => waiting,
        State::Rejected { decision } => {
            let reason = decision.comment.as_deref().unwrap_or_default();
            return report.line("refused", format!("by {}: {reason}", by(decision)));
        }
        released => {
            let rule = released.decision().map(by).unwrap_or_default();
            return report.line("released", format!("at once by {rule},\n{UNLESS}"));
        }
    };
    match (&waiting.window, config.ruling(gate, gate.opened_at).course.sparing_rule()) {
        (Some(window), _) => {
            let length = duration::format(window.length);
            let text = format!("by rule {}: it goes ahead after {length} if nobody stops it,", window.rule);
            report.line("delayed", format!("{text}\n{UNLESS}"));
        }
        (None, Some(rule)) => {
            let text = format!("for people: rule {rule} needs a channel, and a window within the ttl");
            report.line("waits", text);
        }
        (None, None) => report.line("waits", "for people to decide"),
    }
    for reason in &gate.reasons {
        report.line("because", format!("{} (rule {})", reason.text, reason.rule));
    }
    for requirement in &gate.requirements {
        let people = who(&requirement.approvers, asking, kind);
        report.line("asks", format!("{}: {people}", report::requirement(requirement)));
    }
    report.line("card", kind.channel.as_ref().map_or("none: the kind has no channel", report::destination));
    for (index, (step, written)) in gate.timely_steps().iter().zip(&kind.escalate).enumerate() {
        let when = match index < gate.escalated && step.at > gate.opened_at {
            true => "at once, since too few are there".to_owned(),
            false => time(step.at, kind),
        };
        let people =
            if step.to.is_empty() { String::new() } else { format!(": {}", who(&step.to, asking, kind)) };
        report.line("escalates", format!("{when}: {}{people}", report::step(written)));
    }
    report.line("expires", time(gate.expires_at, kind));
    if let Some(latest) = gate.extendable_until(kind) {
        report.line("more time", format!("up to {}", time(latest, kind)));
    }
    if gate.has_glass(kind) {
        report.line("break glass", kind.break_glass.join(", "));
    }
}

fn who(list: &[String], asking: &Asking, kind: &Kind) -> String {
    let members = asking.members(list);
    let people = members.people.iter().map(|person| match asking.gate.check_may_agree(person, kind) {
        Ok(()) if asking.is_away(person) => format!("{person} (away)"),
        Ok(()) => person.name.clone(),
        Err(_) => format!("{person} (may only reject)"),
    });
    let groups = members.user_groups.iter().map(|id| format!("the Slack user group {id}"));
    let rosters = members.rosters.iter().map(|name| format!("whoever is on {name}, which gave no answer"));
    let anyone = members.anyone.then(|| "any full member of the workspace".to_owned());
    let everyone = people.chain(members.emails.iter().cloned()).chain(groups).chain(rosters).chain(anyone);
    everyone.reduce(|all, next| format!("{all}, {next}")).unwrap_or_else(|| "nobody".to_owned())
}
