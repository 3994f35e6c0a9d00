//! `[notifiers]`, and `[alerts]`, which may use them.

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
    let key = Key::of("alerts");
    if written.channel.is_none() && written.notify.is_empty() {
        return Err(
            key.fault("tells nobody; set channel or notify, or remove it to have the admins told directly")
        );
    }
    Ok(Alerts {
        channel: written.channel.as_ref().map(|it| channel(it, &key.field("channel"))).transpose()?,
        notify: names(&written.notify, notifiers, &key.field("notify"))?,
    })
}
