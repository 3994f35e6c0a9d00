//! `[agents]`: what each holder of an agent token may ask for.

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use url::Origin;

use super::channel::channel;
use super::document::{Fault, Key};
use super::people::People;
use super::{check_name, defined, file, rate, web_url};
use crate::gate::{Kind, Rate};

#[derive(Clone, Debug)]
pub struct Agent {
    pub kinds: Vec<String>,
    /// Channels, beside its kinds' own, whose threads it may name.
    pub channels: Vec<String>,
    /// A reference to a person, known to resolve.
    pub acts_for: Option<String>,
    pub max_pending: Option<usize>,
    pub rate: Option<Rate>,
    pub webhook_origins: Vec<Origin>,
}

pub fn build(
    written: &IndexMap<String, file::Agent>,
    kinds: &IndexMap<String, Kind>,
    people: &People,
) -> Result<IndexMap<String, Agent>, Fault> {
    let build_one = |(name, agent): (&String, &file::Agent)| {
        let key = Key::of("agents").field(name);
        check_name(name, &key)?;
        key.field("kinds").each(&agent.kinds, |kind, key| defined(kind, "kinds", kinds, key))?;
        if let Some(person) = agent.acts_for.as_ref().filter(|person| people.find(person).is_none()) {
            let problem = format!("{person:?} is not in [people]; add them there, or write their Slack id");
            return Err(key.field("acts_for").fault(problem));
        }
        let agent = Agent {
            kinds: agent.kinds.clone(),
            channels: key.field("channels").each(&agent.channels, |written, key| channel(written, key))?,
            acts_for: agent.acts_for.clone(),
            max_pending: agent.max_pending.map(NonZeroUsize::get),
            rate: agent.rate.as_ref().map(|rate| rate::read(rate, "rate", &key)).transpose()?,
            webhook_origins: key
                .field("webhook_origins")
                .each(&agent.webhook_origins, |written, key| origin(written, key))?,
        };
        Ok((name.clone(), agent))
    };
    written.iter().map(build_one).collect()
}

fn origin(written: &str, key: &Key) -> Result<Origin, Fault> {
    let url = web_url(written).filter(|url| url.path() == "/" && url.query().is_none());
    let url = url.filter(|_| !written.contains('*'));
    url.map(|url| url.origin()).ok_or_else(|| {
        key.fault("must be a scheme and a host with no path or wildcard, such as https://bot.example.com")
    })
}
