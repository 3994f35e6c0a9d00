//! Who a caller or a reference is.

use indexmap::IndexSet;
use jiff::Timestamp;

use super::{Context, Error, Result};
use crate::config::{Config, is_slack_user_id};
use crate::environment;
use crate::gate::{Actor, Caller, Detail, Event, EventType, Kind, Object, Via, spelling};
use crate::wire::Identity;

/// Each is a call to Slack.
const MOST_NAMES: usize = 12;

impl Context {
    /// The person behind a request that Slack signed, or sent over our own socket.
    pub fn slack_caller(&self, user_id: &str) -> Caller {
        Caller::new(self.config().slack_user(user_id), Via::Slack)
    }

    pub fn identity(&self, caller: &Caller) -> Identity {
        let role = self.config().role(&caller.actor);
        let (actor, is_person) = (caller.actor.clone(), caller.actor.is_person());
        Identity { actor, admin: is_person && role.admin, auditor: is_person && role.auditor }
    }

    pub(super) async fn admin_event(&self, r#type: EventType, by: Option<&Caller>) -> Result<Event> {
        let now = self.now().await?;
        Ok(by.map_or_else(|| Event::by_system(r#type, now), |caller| Event::by_caller(r#type, caller, now)))
    }

    /// For what is done on the server's host, where the operating system is all that knows by whom.
    pub(super) async fn host_event(&self, r#type: EventType) -> Result<Event> {
        let (user, uid) = (whoami::username().ok(), rustix::process::getuid().as_raw());
        let user = user.map_or_else(|| format!("uid {uid}"), |name| format!("{name} (uid {uid})"));
        let behind = environment::variable("SUDO_USER").map(|name| format!(", by sudo from {name}"));
        Ok(Event {
            os_user: Some(user + &behind.unwrap_or_default()),
            ..self.admin_event(r#type, None).await?
        })
    }

    /// Slack's names for those who are not in `[people]`, by id, as far as it answers in time. People
    /// choose these themselves, so they are only ever shown beside the id.
    pub async fn slack_names<'a>(
        &self,
        actors: impl IntoIterator<Item = &'a Actor>,
        now: Timestamp,
    ) -> Vec<(&'a str, String)> {
        let Some(directory) = &self.directory else { return Vec::new() };
        let is_nameless = |one: &&Actor| one.is_person() && one.name == one.id && is_slack_user_id(&one.id);
        let ids: IndexSet<_> = actors.into_iter().filter(is_nameless).map(|one| one.id.as_str()).collect();
        let mut look_ups = Vec::new();
        for id in ids.into_iter().take(MOST_NAMES) {
            look_ups.push(async move { Some((id, directory.name_of(id, now).await.ok()??)) });
        }
        futures_util::future::join_all(look_ups).await.into_iter().flatten().collect()
    }

    /// What the configuration says of this person. Slack is asked only for what that lacks and the kind uses.
    pub(super) async fn details_of(&self, person: &Actor, kind: &Kind, config: &Config) -> Result<Object> {
        let mut details = config.details_of(person);
        let Some(directory) = self.directory.as_ref().filter(|_| person.is_person()) else {
            return Ok(details);
        };
        for detail in config.details_used_by(kind) {
            let (name, email) =
                (detail.to_string(), details.get(&Detail::Email.to_string()).unwrap_or_default());
            let found = match (detail, email.as_str()) {
                _ if details.contains_key(&name) => None,
                (Detail::Email, _) if is_slack_user_id(&person.id) => {
                    directory.email_of(&person.id, self.now().await?).await?
                }
                (Detail::Slack, Some(email)) => directory.user_by_email(&email, self.now().await?).await?,
                _ => None,
            };
            details.extend(found.map(|found| (name, found.as_str().into())));
        }
        Ok(details)
    }

    /// The Slack accounts of people whom the configuration knows only by address. A click of theirs
    /// comes from an id that it does not know, so a bar on the person would miss it.
    pub(super) async fn unlisted_accounts(&self, people: Vec<&Actor>, config: &Config) -> Result<Vec<Actor>> {
        let Some(directory) = &self.directory else { return Ok(Vec::new()) };
        let addresses: Vec<_> =
            people.into_iter().flat_map(|one| config.addresses_without_slack(one)).collect();
        let mut accounts = Vec::new();
        for address in addresses {
            let id = directory.user_by_email(address, self.now().await?).await?;
            accounts.extend(id.and_then(|id| config.person(&id)).filter(|one| !accounts.contains(one)));
        }
        Ok(accounts)
    }

    /// For someone on the server's host, who may name anyone in the configuration.
    pub fn agent_named(&self, name: &str) -> Result<Actor> {
        let config = self.config();
        config.agents.contains_key(name).then(|| Actor::agent(name)).ok_or_else(|| {
            let hint = spelling::hint(name, config.agents.keys().map(String::as_str));
            Error::BadRequest(format!("there is no [agents.{name}] in the configuration; {hint}"))
        })
    }

    pub fn person_named(&self, name: &str) -> Result<Actor> {
        let unknown = || format!("there is no person {name:?}; use a name from [people], or a Slack id");
        self.config().person(name).ok_or_else(|| Error::BadRequest(unknown()))
    }

    /// The person whom a Slack id, name, alias or email stands for.
    pub(super) async fn resolve_person(&self, field: &'static str, reference: &str) -> Result<Actor> {
        let config = self.config();
        let mut person = config.person(reference.trim());
        if let Some(directory) =
            self.directory.as_ref().filter(|_| person.is_none() && reference.contains('@'))
        {
            let id = directory.user_by_email(reference.trim(), self.now().await?).await?;
            person = id.and_then(|id| config.person(&id));
        }
        person.ok_or_else(|| Error::UnknownPerson { field, reference: reference.chars().take(100).collect() })
    }
}
