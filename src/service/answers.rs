//! What has been looked up about the entries on a gate's lists: in Slack, on rosters, and among those who are away.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures_util::future::join_all;
use indexmap::IndexMap;
use jiff::Timestamp;

use crate::config::{Config, Members};
use crate::gate::{Actor, Gate};
use crate::lookup::{Looker, Shift, Silence};
use crate::slack_client::{Directory, SlackError};
use crate::store::Absence;

/// An entry of which nothing is known is taken on trust.
#[derive(Default)]
pub struct Lookups {
    pub(super) rosters: IndexMap<String, Result<Shift, Silence>>,
    pub(super) away: Vec<Actor>,
    /// The user ids behind each user group and email address.
    pub(super) ids: HashMap<String, Vec<String>>,
    pub(super) deactivated: HashSet<String>,
    /// Why an entry stands for nobody, such as a group that was deleted.
    pub(super) refusal: Option<SlackError>,
    /// Why an entry is missing from `ids`.
    pub(super) silence: Option<SlackError>,
}

impl Lookups {
    /// All that Slack is not needed for. It covers the lists that the gate has yet to ask.
    pub async fn without_slack(
        gate: &Gate,
        config: &Config,
        looker: &Arc<Looker>,
        absences: &[Absence],
        now: Timestamp,
    ) -> Self {
        let mut asking = Vec::new();
        for name in config.members(&gate.reviewers(config), Some(gate)).rosters {
            let Some(roster) = config.rosters.get(&name) else { continue };
            asking.push(async move { (name, looker.on_call(roster, config, now).await) });
        }
        let away =
            absences.iter().filter(|absence| absence.back_at > now).map(|absence| absence.person.clone());
        Self {
            rosters: join_all(asking).await.into_iter().collect(),
            away: away.collect(),
            ..Self::default()
        }
    }

    /// Adds who is behind these user groups and addresses. Without Slack, nobody is.
    pub(super) async fn ask_slack(
        &mut self,
        directory: Option<&Directory>,
        members: Members,
        now: Timestamp,
    ) {
        let Members { user_groups, emails, .. } = members;
        let Some(directory) = directory else {
            return self.ids.extend(user_groups.into_iter().chain(emails).map(|entry| (entry, Vec::new())));
        };
        let groups = user_groups.into_iter().map(async |group| {
            let ids = directory.group_members(&group, now).await;
            (group, ids.map(|ids| ids.iter().cloned().collect::<Vec<_>>()))
        });
        let emails = emails.into_iter().map(async |email| {
            let id = directory.user_by_email(&email, now).await;
            (email, id.map(Vec::from_iter))
        });
        let (groups, emails) = tokio::join!(join_all(groups), join_all(emails));
        for (entry, answer) in groups.into_iter().chain(emails) {
            match answer {
                Ok(mut ids) => {
                    ids.sort();
                    self.ids.insert(entry, ids);
                }
                Err(error) if error.is_refusal() => {
                    self.ids.insert(entry, Vec::new());
                    self.refusal = Some(error);
                }
                Err(error) => self.silence = Some(error),
            }
        }
    }
}
