//! The kinds as callers see them, and admins' TTLs.

use std::time::Duration;

use futures_util::future::join_all;

use super::open::unknown_kind;
use super::{Kinds, Result};
use crate::config::{Config, TtlOrigin};
use crate::gate::{Caller, EventType, Kind, Refusal, duration};
use crate::wire::{KindView, TtlSource};

impl Kinds {
    /// For an agent, the kinds that it may open or answer; for a person, all.
    pub async fn seen_by(&self, caller: &Caller) -> Result<Vec<KindView>> {
        let (config, ttls) = (self.config(), self.store.ttls().await?);
        let concerns =
            |kind: &&Kind| config.offers(&caller.actor, &kind.name) || kind.owners.contains(&caller.actor.id);
        let mut views = Vec::new();
        for kind in config.kinds.values().filter(concerns) {
            views.push(self.view(kind, ttls.get(&kind.name).copied(), caller, &config));
        }
        Ok(join_all(views).await)
    }

    /// Sets the TTL of the kind's new gates. `None` goes back to the configuration's.
    pub async fn set_ttl(&self, caller: &Caller, name: &str, ttl: Option<&str>) -> Result<KindView> {
        self.check_admin(caller, "change a TTL")?;
        let config = self.config();
        let kind = config.kinds.get(name).ok_or_else(|| unknown_kind(&config, caller, name))?;
        let ttl = ttl.map(duration::parse).transpose().map_err(|why| Refusal::invalid("ttl", why))?;
        if let Some(ttl) = ttl {
            kind.check_ttl(ttl, self.now().await?).map_err(|problem| Refusal::invalid("ttl", problem))?;
        }
        let note = match ttl {
            Some(ttl) => format!("{name}: set to {}.", duration::format(ttl)),
            None => format!("{name}: reset to {}.", duration::format(kind.ttl)),
        };
        let event = self.admin_event(EventType::TtlChanged, Some(caller)).await?.noting(note);
        self.store.set_ttl(name, ttl, event).await?;
        Ok(self.view(kind, ttl, caller, &config).await)
    }

    async fn view(
        &self,
        kind: &Kind,
        set_by_admin: Option<Duration>,
        caller: &Caller,
        config: &Config,
    ) -> KindView {
        let (ttl, ttl_source) = ttl_in_force(kind, set_by_admin, config);
        let editable = kind.inputs.editable().map(|(name, _)| name.clone()).collect();
        KindView {
            name: kind.name.clone(),
            description: kind.description.clone(),
            performer: kind.performer,
            input_schema: kind.inputs.schema(),
            editable,
            approvers: kind.approvers.clone(),
            quorum: kind.quorum,
            ttl: duration::format(ttl),
            ttl_source,
            max_ttl: kind.max_ttl.map(duration::format),
            title_optional: kind.summary.is_some(),
            once: kind.once.is_some(),
            undo: kind.undo.is_some(),
            context_required: kind.context_required,
            on_behalf_of_required: kind.on_behalf_of_required,
            owners: kind.owners.clone(),
            may_open: self.may_open(caller, kind, config).await.unwrap_or(false),
        }
    }
}

/// The TTL in force for a kind, and where it comes from.
pub fn ttl_in_force(kind: &Kind, set_by_admin: Option<Duration>, config: &Config) -> (Duration, TtlSource) {
    match (set_by_admin, config.ttl_origin(&kind.name)) {
        (Some(ttl), _) => (ttl, TtlSource::Admin),
        (None, TtlOrigin::Kind) => (kind.ttl, TtlSource::Kind),
        (None, TtlOrigin::Defaults) => (kind.ttl, TtlSource::Defaults),
        (None, TtlOrigin::BuiltIn) => (kind.ttl, TtlSource::BuiltIn),
    }
}
