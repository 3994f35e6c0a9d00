//! The configuration's history, which says who could have approved what at any time.

use jiff::Timestamp;

use super::{Context, Error, Reading, Result};
use crate::gate::{Caller, Event, EventType};
use crate::wire::{ConfigQuery, ConfigView};

pub struct ConfigChange {
    pub at: Timestamp,
    /// `None` for one from before texts were kept.
    pub after: Option<ConfigView>,
    pub before: Option<ConfigView>,
}

impl Context {
    /// Stores the one that is in force, unless it was the last to be stored.
    pub(super) async fn record_configuration(&self) -> Result<()> {
        let config = self.config();
        // Not the hash of the file itself, which would confirm a guess at a masked credential.
        let digest = Some(config.digest.clone());
        let last = self.store.last_admin_event(EventType::ConfigChanged).await?;
        if last.is_none_or(|event| event.digest != digest) {
            let event = Event {
                note: digest.clone(),
                digest,
                ..self.admin_event(EventType::ConfigChanged, None).await?
            };
            self.store.add_configuration(&config.masked_text, event).await?;
        }
        Ok(())
    }
}

impl Reading {
    /// With neither a time nor a digest, the latest.
    pub async fn configuration(&self, caller: &Caller, query: &ConfigQuery) -> Result<ConfigView> {
        self.check_sees_all(caller, "read the configuration")?;
        let missing = |why: &str| Error::BadRequest(why.to_owned());
        let digest = match (&query.digest, query.at) {
            (Some(_), Some(_)) => return Err(missing("Give at or digest, and not both.")),
            (Some(digest), None) => {
                format!("sha256:{}", digest.trim().to_lowercase().trim_start_matches("sha256:"))
            }
            (None, at) => {
                let change =
                    self.store.configuration_changes(at.unwrap_or(Timestamp::MAX), 0, 1).await?.pop();
                let change =
                    change.ok_or_else(|| missing("No configuration was in force yet at that time."))?;
                change
                    .digest
                    .ok_or_else(|| missing("That time is before the upgrade from which texts are kept."))?
            }
        };
        match <[_; 1]>::try_from(self.store.configurations_starting(&digest).await?) {
            Ok([(digest, text)]) => Ok(ConfigView { digest, text }),
            Err(found) if found.is_empty() => Err(Error::NotFound("configuration")),
            Err(_) => Err(missing("Several configurations' digests start like that. Give more of it.")),
        }
    }

    /// Newest first, and whether there are older ones.
    pub async fn configuration_changes(
        &self,
        caller: &Caller,
        offset: usize,
        count: usize,
    ) -> Result<(Vec<ConfigChange>, bool)> {
        self.check_sees_all(caller, "read the configuration")?;
        let mut texts = Vec::new();
        for event in self.store.configuration_changes(Timestamp::MAX, offset, count + 1).await? {
            let stored = match &event.digest {
                Some(digest) => self.store.configurations_starting(digest).await?.pop(),
                None => None,
            };
            texts.push((event.at, stored.map(|(digest, text)| ConfigView { digest, text })));
        }
        let before = texts.iter().skip(1).map(|(_, text)| text.clone()).chain([None]);
        let changes =
            texts.iter().cloned().zip(before).map(|((at, after), before)| ConfigChange { at, after, before });
        Ok((changes.take(count).collect(), texts.len() > count))
    }
}
