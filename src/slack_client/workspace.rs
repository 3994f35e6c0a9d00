//! Questions about the workspace: who we are, its people, user groups and channels.
//! Slack may leave out any field of these objects, or send it as null.

use std::collections::{HashMap, HashSet};

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;

use super::{Identified, Result, SlackClient, SlackError, connector};

/// At 999 a page, more channels than any workspace lets one app list within its rate limit.
const MOST_PAGES: usize = 100;
const NO_SUCH_GROUP: &str = "no_such_subteam";

/// Whom the bot token stands for.
#[derive(Debug, Clone, Deserialize)]
pub struct Identity {
    pub team_id: String,
    /// The workspace's name.
    pub team: Option<String>,
    pub enterprise_id: Option<String>,
    /// The app's own two ids, as its messages carry them.
    pub(super) user_id: Option<String>,
    pub(super) bot_id: Option<String>,
    is_enterprise_install: Option<bool>,
    /// `None` if Slack did not say.
    #[serde(skip)]
    pub scopes: Option<Vec<String>>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct User {
    pub id: String,
    pub real_name: Option<String>,
    pub tz: Option<String>,
    profile: Option<Profile>,
    team_id: Option<String>,
    enterprise_user: Option<EnterpriseUser>,
    deleted: Option<bool>,
    is_bot: Option<bool>,
    is_restricted: Option<bool>,
    is_ultra_restricted: Option<bool>,
    is_stranger: Option<bool>,
    is_email_confirmed: Option<bool>,
}

#[derive(Debug, Clone, Deserialize)]
struct Profile {
    email: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
struct EnterpriseUser {
    enterprise_id: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Channel {
    pub id: String,
    pub name: Option<String>,
    pub is_member: Option<bool>,
    pub is_archived: Option<bool>,
}

#[derive(Deserialize)]
struct UserReply {
    user: User,
}

impl User {
    pub fn can_click(&self) -> bool {
        !self.is_deactivated() && self.is_bot != Some(true)
    }

    /// Another organisation's admins can give their people any address, and anyone can type one that is unconfirmed.
    pub fn vouched_email(&self, us: &Identity) -> Option<&str> {
        let email = self.profile.as_ref()?.email.as_deref().filter(|email| !email.is_empty());
        email.filter(|_| self.is_one_of(us) && self.is_email_confirmed != Some(false))
    }

    /// Whether the account is in our workspace or its Grid organisation. No flag marks an outsider reliably.
    fn is_one_of(&self, us: &Identity) -> bool {
        let organisation = self.enterprise_user.as_ref().and_then(|user| user.enterprise_id.as_deref());
        self.team_id.as_deref() == Some(&us.team_id)
            || organisation.is_some_and(|id| !id.is_empty() && us.enterprise_id.as_deref() == Some(id))
    }

    pub fn is_deactivated(&self) -> bool {
        self.deleted == Some(true)
    }

    /// A person of our workspace or its Grid organisation: no guest, bot or Slack Connect outsider.
    pub fn is_full_member_of(&self, us: &Identity) -> bool {
        let flags =
            [self.deleted, self.is_bot, self.is_restricted, self.is_ultra_restricted, self.is_stranger];
        self.is_one_of(us) && !flags.contains(&Some(true)) && self.id != "USLACKBOT"
    }
}

impl SlackClient {
    pub async fn auth_test(&self) -> Result<Identity> {
        let reply = self.connector.call_bare("auth.test", self.token.expose_secret()).await;
        let (identity, headers) = self.observe_bot_call(reply)?;
        let scopes = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok());
        let scopes = scopes.map(|scopes| scopes.split(',').map(|scope| scope.trim().to_owned()).collect());
        Ok(Identity { scopes, ..identity })
    }

    /// The `callback_id` of each of the installed app's shortcuts. Slack tells only a configuration token.
    pub async fn shortcuts(&self, us: &Identity, configuration_token: &SecretString) -> Result<Vec<String>> {
        let bot: Value = self.read("bots.info", &[("bot", us.bot_id.as_deref().unwrap_or_default())]).await?;
        let app = [("app_id", bot["bot"]["app_id"].as_str().unwrap_or_default())];
        let request = self.connector.request("apps.manifest.export")?.form(&app);
        let exported: Value =
            connector::call(request.bearer_auth(configuration_token.expose_secret())).await?;
        let shortcuts = exported["manifest"]["features"]["shortcuts"].as_array().into_iter().flatten();
        Ok(shortcuts.filter_map(|shortcut| Some(shortcut["callback_id"].as_str()?.to_owned())).collect())
    }

    pub async fn user(&self, id: &str) -> Result<Option<User>> {
        found(self.read("users.info", &[("user", id)]).await)
    }

    pub async fn user_by_email(&self, email: &str) -> Result<Option<User>> {
        found(self.read("users.lookupByEmail", &[("email", email)]).await)
    }

    pub async fn group_members(&self, group: &str) -> Result<HashSet<String>> {
        #[derive(Deserialize)]
        struct Members {
            users: HashSet<String>,
        }
        let mut unknown = SlackError::from_code(NO_SUCH_GROUP, None);
        for team in self.workspaces().await? {
            match self.read("usergroups.users.list", &within(team, [("usergroup", group)])).await {
                Err(error) if error.code() == NO_SUCH_GROUP => unknown = error,
                found => return found.map(|Members { users }| users),
            }
        }
        Err(unknown)
    }

    /// Where groups and channels are looked for. A token for a whole Grid organisation must name
    /// each workspace; any other has just its own, and names none.
    async fn workspaces(&self) -> Result<&[Option<String>]> {
        #[derive(Deserialize)]
        struct Teams {
            teams: Vec<Identified>,
        }
        let ask = async || {
            if self.auth_test().await?.is_enterprise_install != Some(true) {
                return Ok(vec![None]);
            }
            let Teams { teams } = self.read("auth.teams.list", &[("limit", "1000")]).await?;
            Ok(teams.into_iter().map(|team| Some(team.id)).collect())
        };
        self.workspaces.get_or_try_init(ask).await.map(Vec::as_slice)
    }

    pub async fn channel(&self, id: &str) -> Result<Channel> {
        #[derive(Deserialize)]
        struct Reply {
            channel: Channel,
        }
        self.read("conversations.info", &[("channel", id)]).await.map(|Reply { channel }| channel)
    }

    /// The id of every channel that the app can see, by name. Each workspace of a Grid organisation may have
    /// one of the same name, and then the one that the app is in counts.
    pub async fn channel_ids(&self) -> Result<HashMap<String, String>> {
        let mut channels = Vec::new();
        for team in self.workspaces().await? {
            let fields =
                [("types", "public_channel,private_channel"), ("exclude_archived", "true"), ("limit", "999")];
            let keep = |page: Vec<Channel>| {
                channels.extend(page);
                None::<()>
            };
            self.search_pages("conversations.list", &within(team, fields), MOST_PAGES, keep).await?;
        }
        channels.sort_by_key(|channel| channel.is_member == Some(true));
        Ok(channels.into_iter().filter_map(|channel| Some((channel.name?, channel.id))).collect())
    }
}

fn within<'a>(
    team: &'a Option<String>,
    fields: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<(&'a str, &'a str)> {
    fields.into_iter().chain(team.as_deref().map(|team| ("team_id", team))).collect()
}

fn found(reply: Result<UserReply>) -> Result<Option<User>> {
    match reply {
        Ok(UserReply { user }) => Ok(Some(user)),
        Err(error) if matches!(error.code(), "user_not_found" | "users_not_found") => Ok(None),
        Err(error) => Err(error),
    }
}
