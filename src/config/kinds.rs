//! `[kinds]` and `[defaults]`. A kind starts with the built-in settings, then takes those of
//! `[defaults]`, then its own; each layer is checked under its own key.

use std::num::NonZeroUsize;

use indexmap::IndexMap;

use super::calls::{self, Formulas, Source};
use super::channel::destination;
use super::document::{Fault, Key};
use super::file::{self, File, Length};
use super::people::People;
use super::{check_name, confirm, defined, hours, inputs, lookups, notifiers, tools, undo, wording};
use crate::gate::action::{Effect, EffectType, Scope};
use crate::gate::{EscalationStep, Hours, Inputs, Kind, Performer, repeat};
use crate::policy::Formula;

type ByName<T> = IndexMap<String, T>;

/// Where in the file a kind's `ttl` comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TtlOrigin {
    Kind,
    Defaults,
    BuiltIn,
}

pub fn ttl_origins(file: &File) -> IndexMap<String, TtlOrigin> {
    let origin = |kind: &file::Kind| match (kind.ttl, file.defaults.ttl) {
        (Some(_), _) => TtlOrigin::Kind,
        (None, Some(_)) => TtlOrigin::Defaults,
        (None, None) => TtlOrigin::BuiltIn,
    };
    file.kinds.iter().map(|(name, kind)| (name.clone(), origin(kind))).collect()
}

pub fn build(
    file: &File,
    people: &People,
    source: Source,
) -> Result<(ByName<Kind>, ByName<Formulas>), Fault> {
    let read_hours = |(name, written): (&String, _)| {
        hours::build(written, &Key::of("hours").field(name)).map(|hours| (name.clone(), hours))
    };
    let hours = file.hours.iter().map(read_hours).collect::<Result<_, _>>()?;
    let builder = Builder { file, people, hours, source };
    let defaults = builder.defaults()?;
    let kind = |(name, written): (&String, _)| {
        let (kind, formulas) = builder.kind(name, written, &defaults)?;
        Ok(((name.clone(), kind), (name.clone(), formulas)))
    };
    file.kinds.iter().map(kind).collect()
}

struct Builder<'a> {
    file: &'a File,
    people: &'a People,
    hours: IndexMap<String, Hours>,
    source: Source<'a>,
}

impl Builder<'_> {
    fn defaults(&self) -> Result<Kind, Fault> {
        let (written, key) = (&self.file.defaults, Key::of("defaults"));
        let own = [
            ("summary", written.summary.is_some()),
            ("inputs", written.inputs.is_some()),
            ("lookups", !written.lookups.is_empty()),
            ("once", written.once.is_some()),
            ("effect", written.effect.is_some()),
            ("confirm", written.confirm.is_some()),
            ("undo", written.undo.is_some()),
        ];
        for (setting, is_set) in own {
            if is_set {
                return Err(key.field(setting).fault("has no default; move it under [kinds.NAME]"));
            }
        }
        self.overlay(Kind::named(""), written, &key)
    }

    fn kind(&self, name: &str, written: &file::Kind, defaults: &Kind) -> Result<(Kind, Formulas), Fault> {
        let key = Key::of("kinds").field(name);
        check_name(name, &key)?;
        let mut kind = self.overlay(Kind { name: name.to_owned(), ..defaults.clone() }, written, &key)?;

        // With an effect and no inputs table there is nothing for a requester to supply.
        let specs = written.inputs.clone().or_else(|| written.effect.as_ref().map(|_| IndexMap::new()));
        kind.inputs = specs.map_or(Inputs::Any, Inputs::Typed);
        if written.effect.as_ref().is_some_and(|effect| matches!(effect.r#type, EffectType::Mcp)) {
            tools::prepare(&mut kind, written, &self.file.defaults, &key)?;
        }
        let mut formulas = Formulas::default();
        kind.lookups = lookups::build(
            &written.lookups,
            &kind.inputs,
            &key.field("lookups"),
            self.source,
            &mut formulas,
        )?;
        if let Some(heading) = &written.effect {
            if written.performer.is_some_and(|performer| performer != Performer::Server) {
                let problem = "the server performs a kind that has an effect; remove one or the other";
                return Err(key.field("performer").fault(problem));
            }
            let key = key.field("effect");
            let scope = Scope { due_at: written.undo.is_some(), ..kind.scope() };
            kind.effect = Some(self.source.effect(heading, heading.r#type, &scope, &key)?);
            if !heading.results.is_empty() && !matches!(kind.effect, Some(Effect::Call(_))) {
                return Err(key.field("results").fault("is only for the types http and command"));
            }
            formulas.results = calls::results(&heading.results, &key.field("results"), Formula::compile)?;
            kind.performer = Performer::Server;
        } else if kind.performer == Performer::Server {
            let problem = format!("the server needs an effect to perform; add [kinds.{name}.effect]");
            return Err(key.field("performer").fault(problem));
        }
        if kind.performer != Performer::Nobody {
            if written.owners.as_ref().is_some_and(|owners| !owners.is_empty()) {
                let problem = "is only for questions: agents never approve an action";
                return Err(key.field("owners").fault(problem));
            }
            kind.owners.clear();
        } else {
            let breaks_glass = written.break_glass.as_ref().is_some_and(|list| !list.is_empty());
            let own = [("break_glass", breaks_glass), ("concurrency", written.concurrency.is_some())];
            if let Some((setting, _)) = own.into_iter().find(|(_, is_set)| *is_set) {
                return Err(key.field(setting).fault("is only for actions, and this kind is a question"));
            }
            (kind.break_glass, kind.concurrency) = (Vec::new(), None);
        }
        if let Some(heading) = &written.undo {
            kind.undo = Some(undo::build(heading, &kind, &key.field("undo"), self.source, &formulas)?);
        }
        inputs::check(&kind, &key.field("inputs"))?;
        self.people.check_quorum(&kind.approvers, kind.quorum, &key)?;
        kind.confirm = confirm::build(written, &kind, &key, self.source, &mut formulas)?;
        if let Some(summary) = &written.summary {
            kind.summary = Some(wording::summary(summary, &kind, &key.field("summary"))?);
        }
        if let Some(once) = &written.once {
            if !once.unless.is_empty() && self.file.rules.iter().any(|rule| rule.name == repeat::UNLESS) {
                let problem = "is recorded as the rule once, so give the rule of that name another";
                return Err(key.field("once").field("unless").fault(problem));
            }
            kind.once = Some(wording::once(once, &kind, self.people, &key.field("once"))?);
        }
        self.check_facts_on_lists(&kind, &key)?;
        Ok((kind, formulas))
    }

    fn check_facts_on_lists(&self, kind: &Kind, key: &Key) -> Result<(), Fault> {
        let own = [("approvers", &kind.approvers), ("break_glass", &kind.break_glass)].into_iter();
        let steps = kind.escalate.iter().map(|step| ("escalate", &step.to));
        let mut lists = own.chain(steps).chain(kind.once.iter().map(|once| ("once", &once.unless)));
        lists.try_for_each(|(setting, list)| self.people.check_facts(list, kind, &key.field(setting)))
    }

    fn overlay(&self, base: Kind, written: &file::Kind, key: &Key) -> Result<Kind, Fault> {
        self.people.check_list(written.approvers.as_deref().unwrap_or_default(), &key.field("approvers"))?;
        self.people
            .check_list(written.break_glass.as_deref().unwrap_or_default(), &key.field("break_glass"))?;
        self.check_requesters(written.requesters.as_deref().unwrap_or_default(), &key.field("requesters"))?;
        key.field("owners").each(written.owners.as_deref().unwrap_or_default(), |owner, key| {
            defined(owner, "agents", &self.file.agents, key)
        })?;
        if written.via.as_ref().is_some_and(Vec::is_empty) {
            let problem = "is empty, so nobody could decide; leave it out to allow all";
            return Err(key.field("via").fault(problem));
        }
        let channel = written.channel.as_ref().map(|channel| destination(channel, &key.field("channel")));
        let hours =
            written.hours.as_ref().map(|name| defined(name, "hours", &self.hours, &key.field("hours")));
        let escalate = written.escalate.as_ref().map(|steps| self.steps(steps, &key.field("escalate")));
        let length = |written: Option<Length>| written.map(|length| length.0);
        Ok(Kind {
            description: written.description.clone().or(base.description),
            performer: written.performer.unwrap_or(base.performer),
            approvers: written.approvers.clone().unwrap_or(base.approvers),
            quorum: written.quorum.map_or(base.quorum, NonZeroUsize::get),
            requesters: written.requesters.clone().or(base.requesters),
            self_approval: written.self_approval.unwrap_or(base.self_approval),
            break_glass: written.break_glass.clone().unwrap_or(base.break_glass),
            concurrency: written.concurrency.map(NonZeroUsize::get).or(base.concurrency),
            via: written.via.clone().unwrap_or(base.via),
            channel: channel.transpose()?.or(base.channel),
            ttl: length(written.ttl).unwrap_or(base.ttl),
            max_ttl: length(written.max_ttl).or(base.max_ttl),
            hours: hours.transpose()?.cloned().or(base.hours),
            escalate: escalate.transpose()?.unwrap_or(base.escalate),
            start_within: length(written.start_within).unwrap_or(base.start_within),
            finish_within: length(written.finish_within).unwrap_or(base.finish_within),
            context_required: written.context_required.unwrap_or(base.context_required),
            on_behalf_of_required: written.on_behalf_of_required.unwrap_or(base.on_behalf_of_required),
            owners: written.owners.clone().unwrap_or(base.owners),
            owner_ttl: length(written.owner_ttl).unwrap_or(base.owner_ttl),
            ..base
        })
    }

    fn check_requesters(&self, list: &[String], key: &Key) -> Result<(), Fault> {
        let is_an_agent = |name: &&String| self.file.agents.contains_key(*name) && !self.people.knows(name);
        if let Some(agent) = list.iter().find(is_an_agent) {
            return Err(key.fault(format!("lists only people; give the kind to {agent} in [agents.{agent}]")));
        }
        if self.people.includes_acts_for(list) {
            return Err(key.fault("cannot hold acts_for, which stands for nobody when a person asks"));
        }
        if let Some(fact) = self.people.members(list, None).facts.first() {
            return Err(
                key.fault(format!("cannot hold fact.{fact}: facts are looked up only for those who may ask"))
            );
        }
        self.people.check_list(list, key)
    }

    fn steps(&self, written: &[file::Step], key: &Key) -> Result<Vec<EscalationStep>, Fault> {
        if !written.is_sorted_by_key(|step| step.after.0) {
            return Err(key.fault("each `after` counts from the opening, so list the steps earliest first"));
        }
        key.each(written, |step, key| {
            self.people.check_list(&step.to, &key.field("to"))?;
            let channel = step.channel.as_ref().map(|channel| destination(channel, &key.field("channel")));
            if step.every.is_some_and(|every| every.0.as_secs() == 0) {
                return Err(key.field("every").fault("must be 1s or more"));
            }
            Ok(EscalationStep {
                after: step.after.0,
                to: step.to.clone(),
                notify: notifiers::names(&step.notify, &self.file.notifiers, &key.field("notify"))?,
                every: step.every.map(|every| every.0),
                channel: channel.transpose()?,
            })
        })
    }
}
