//! `[notifiers]`, and `[alerts]` and `[record]`, which may use them.

use std::time::Duration;

use indexmap::IndexMap;

use super::calls::{self, Source};
use super::channel::channel;
use super::document::{Fault, Key};
use super::file::{self, Heading, NotifierHeading, NotifierType};
use super::{check_name, defined};
use crate::gate::Notifier;
use crate::gate::action::{CallType, Effect, EffectType, Place, Scope, Usage};

/// Where operators are told of what needs a person.
#[derive(Clone, Debug)]
pub struct Alerts {
    pub channel: Option<String>,
    pub notify: Vec<String>,
}

/// Where the record's checkpoint is sent, and how often.
#[derive(Clone, Debug)]
pub struct Record {
    pub to: Alerts,
    pub every: Duration,
}

pub fn build(
    written: &IndexMap<String, NotifierHeading>,
    source: Source,
) -> Result<IndexMap<String, Notifier>, Fault> {
    let build_one = |(name, heading): (&String, &NotifierHeading)| {
        let key = Key::of("notifiers").field(name);
        check_name(name, &key)?;
        let trigger = errand(heading, heading.r#type, &key, source)?;
        let resolve = heading.resolve.as_ref().map(|it| errand(it, it.r#type, &key.field("resolve"), source));
        Ok((name.clone(), Notifier { trigger, resolve: resolve.transpose()? }))
    };
    written.iter().map(build_one).collect()
}

fn errand(heading: &impl Heading, r#type: NotifierType, key: &Key, source: Source) -> Result<Effect, Fault> {
    let scope = Scope::within(Place::Notifier);
    let r#type = match r#type {
        NotifierType::Email => return source.effect(heading, EffectType::Email, &scope, key),
        NotifierType::Http => CallType::Http,
        NotifierType::Command => CallType::Command,
    };
    let call = source.call(heading, r#type, Usage::Errand, &scope, key)?;
    calls::success_when(&call, key)?;
    Ok(Effect::Call(call))
}

/// Each name once, in the order written.
pub fn names<T>(
    written: &[String],
    notifiers: &IndexMap<String, T>,
    key: &Key,
) -> Result<Vec<String>, Fault> {
    key.each(written, |name, key| defined(name, "notifiers", notifiers, key))?;
    Ok(written.iter().collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect())
}

pub fn alerts(written: &file::Alerts, notifiers: &IndexMap<String, Notifier>) -> Result<Alerts, Fault> {
    let unless = "to have the admins told directly";
    recipients((&written.channel, &written.notify), notifiers, &Key::of("alerts"), unless)
}

pub fn record(written: &file::Record, notifiers: &IndexMap<String, Notifier>) -> Result<Record, Fault> {
    let (key, every) = (Key::of("record"), written.every.map_or(Duration::from_hours(24), |every| every.0));
    if every < Duration::from_mins(1) {
        return Err(key
            .field("every")
            .fault("is under a minute; to stream the record, use `signoff record export --follow`"));
    }
    Ok(Record {
        to: recipients((&written.channel, &written.notify), notifiers, &key, "to send no checkpoints")?,
        every,
    })
}

fn recipients(
    (place, notify): (&Option<String>, &[String]),
    notifiers: &IndexMap<String, Notifier>,
    key: &Key,
    without_it: &str,
) -> Result<Alerts, Fault> {
    if place.is_none() && notify.is_empty() {
        return Err(key.fault(format!("tells nobody; set channel or notify, or remove it {without_it}")));
    }
    Ok(Alerts {
        channel: place.as_ref().map(|it| channel(it, &key.field("channel"))).transpose()?,
        notify: names(notify, notifiers, &key.field("notify"))?,
    })
}
