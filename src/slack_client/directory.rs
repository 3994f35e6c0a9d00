//! Who is who in the workspace, fast enough to ask during a click.
//!
//! An answer is kept for a minute from when it was asked for. Callers with the same question share one call.
//! Each waits only briefly, but the call carries on without them, so a second click finds the answer ready.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt, Shared};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::workspace::{Identity, User};
use super::{Result, SlackClient, SlackError};
use crate::opaque::Opaque;

const LIFETIME: Duration = Duration::from_secs(60);
/// Listing every channel is costly and a name seldom moves. One that is missing may be there soon, though.
const CHANNEL_LIFETIMES: [Duration; 2] = [Duration::from_mins(10), Duration::from_secs(30)];
/// Half of the three seconds in which a click must be answered.
const PATIENCE: Duration = Duration::from_millis(1500);
const MOST_ENTRIES: usize = 10_000;

#[derive(Clone)]
pub struct Directory {
    api: SlackClient,
    known: Opaque<Known>,
}

#[derive(Default)]
struct Known {
    groups: Cache<Arc<HashSet<String>>>,
    users: Cache<Option<Arc<User>>>,
    emails: Cache<Option<String>>,
    channels: Cache<Arc<HashMap<String, String>>>,
    identity: Cache<Identity>,
    /// Those who were deactivated when Slack last answered, however long ago that was.
    deactivated: Mutex<HashSet<String>>,
}

/// How old an answer may be.
#[derive(Clone, Copy)]
pub enum Freshness {
    Recent,
    Now,
}

impl Directory {
    pub fn new(api: SlackClient) -> Self {
        Self { api, known: Opaque::default() }
    }

    /// For a reload, which often follows a change in Slack.
    pub fn forget(&self) {
        let Known { groups, users, emails, channels, .. } = &*self.known;
        groups.lock().clear();
        users.lock().clear();
        emails.lock().clear();
        channels.lock().clear();
    }

    /// The user ids in a Slack user group.
    pub async fn group_members(&self, group_id: &str, now: Timestamp) -> Result<Arc<HashSet<String>>> {
        let api = self.api.clone();
        let ask = |group: String| async move { api.group_members(&group).await.map(Arc::new) };
        cached(&self.known.groups, group_id, now, LIFETIME, ask).answer().await
    }

    /// Whom the bot token stands for.
    pub async fn identity(&self, now: Timestamp) -> Result<Identity> {
        let api = self.api.clone();
        let ask = |_| async move { api.auth_test().await };
        cached(&self.known.identity, "us", now, Duration::MAX, ask).answer().await
    }

    /// Whether this is a person of our workspace or its Grid organisation, and not a guest.
    pub async fn is_full_member(&self, user_id: &str, now: Timestamp) -> Result<bool> {
        let (us, user) = tokio::try_join!(self.identity(now), self.user(user_id, now, LIFETIME).answer())?;
        Ok(user.is_some_and(|user| user.is_full_member_of(&us)))
    }

    /// Whether Slack said so when it last answered. Gates must stay decidable while it is down, so a call
    /// that is already overdue is not waited for again.
    pub async fn is_deactivated(&self, user_id: &str, now: Timestamp, freshness: Freshness) -> bool {
        let lifetime = match freshness {
            Freshness::Recent => LIFETIME,
            Freshness::Now => Duration::ZERO,
        };
        let entry = self.user(user_id, now, lifetime);
        let deadline = entry.began + PATIENCE;
        let answer = entry.answer_by(deadline).await;
        let mut deactivated = self.known.deactivated.lock();
        match answer {
            Ok(Some(user)) if user.is_deactivated() => _ = deactivated.insert(user_id.to_owned()),
            Ok(_) => _ = deactivated.remove(user_id),
            Err(_) => {}
        }
        deactivated.contains(user_id)
    }

    /// The address of their account, if our own organisation vouches for it.
    pub async fn email_of(&self, user_id: &str, now: Timestamp) -> Result<Option<String>> {
        let (us, user) = tokio::try_join!(self.identity(now), self.user(user_id, now, LIFETIME).answer())?;
        Ok(user.and_then(|user| user.vouched_email(&us).map(str::to_lowercase)))
    }

    /// What this person calls themselves, which proves nothing.
    pub async fn name_of(&self, user_id: &str, now: Timestamp) -> Result<Option<String>> {
        Ok(self.user(user_id, now, LIFETIME).answer().await?.and_then(|user| user.real_name.clone()))
    }

    pub async fn zone_of(&self, user_id: &str, now: Timestamp) -> Option<jiff::tz::TimeZone> {
        jiff::tz::TimeZone::get(self.user(user_id, now, LIFETIME).answer().await.ok()??.tz.as_deref()?).ok()
    }

    fn user(&self, id: &str, now: Timestamp, lifetime: Duration) -> Entry<Option<Arc<User>>> {
        let api = self.api.clone();
        let ask = |user: String| async move { Ok(api.user(&user).await?.map(Arc::new)) };
        cached(&self.known.users, id, now, lifetime, ask)
    }

    /// The user id of the person with this address.
    pub async fn user_by_email(&self, email: &str, now: Timestamp) -> Result<Option<String>> {
        let api = self.api.clone();
        let ask = |email: String| async move { Ok(api.user_by_email(&email).await?.map(|user| user.id)) };
        cached(&self.known.emails, &email.trim().to_lowercase(), now, LIFETIME, ask).answer().await
    }

    /// The id of a channel that is written as its id or as `#name`, among those that the app can see.
    pub async fn channel_id(&self, written: &str, now: Timestamp) -> Result<Option<String>> {
        let Some(name) = written.strip_prefix('#') else { return Ok(Some(written.to_owned())) };
        for lifetime in CHANNEL_LIFETIMES {
            let api = self.api.clone();
            let ask = |_| async move { api.channel_ids().await.map(Arc::new) };
            let ids = cached(&self.known.channels, "all", now, lifetime, ask).answer().await?;
            if let Some(id) = ids.get(&name.to_lowercase()) {
                return Ok(Some(id.clone()));
            }
        }
        Ok(None)
    }

    /// What to post to. Slack takes a name only for a public channel of a one-workspace install, so the
    /// name is the last resort, for an app that cannot list channels. Fails if a later try may find the id.
    pub async fn address_of(&self, channel: &str, now: Timestamp) -> Result<String> {
        match self.channel_id(channel, now).await {
            Ok(Some(id)) => Ok(id),
            Err(error) if !error.is_refusal() => Err(error),
            Ok(None) | Err(_) => Ok(channel.to_owned()),
        }
    }
}

type Cache<T> = Mutex<HashMap<String, Entry<T>>>;

#[derive(Clone)]
struct Entry<T> {
    asked_at: Timestamp,
    began: Instant,
    answer: Shared<BoxFuture<'static, Result<T>>>,
}

impl<T: Clone> Entry<T> {
    fn holds_at(&self, now: Timestamp, lifetime: Duration) -> bool {
        let lifetime = match self.answer.peek() {
            Some(Ok(_)) => lifetime,
            None => LIFETIME,
            // Asking again and again for a deleted group would use up the calls that the others need.
            Some(Err(SlackError::BadTarget(_))) => LIFETIME,
            Some(Err(error)) if error.is_missing_scope() => LIFETIME,
            Some(Err(SlackError::RateLimited { retry_after })) => *retry_after,
            Some(Err(_)) => return false,
        };
        // Callers read the clock before they get here, so `now` may be a little before `asked_at`.
        let age = now.duration_since(self.asked_at);
        age > SignedDuration::from_secs(-5) && age.unsigned_abs() < lifetime
    }

    async fn answer(self) -> Result<T> {
        self.answer_by(Instant::now() + PATIENCE).await
    }

    async fn answer_by(self, deadline: Instant) -> Result<T> {
        timeout_at(deadline, self.answer).await.unwrap_or_else(|_| Err(SlackError::slow_directory()))
    }
}

/// The entry for `key`, after starting a call if none is recent enough.
fn cached<T: Clone + Send + Sync + 'static, Call: Future<Output = Result<T>> + Send + 'static>(
    cache: &Cache<T>,
    key: &str,
    now: Timestamp,
    lifetime: Duration,
    ask: impl FnOnce(String) -> Call,
) -> Entry<T> {
    let mut entries = cache.lock();
    if let Some(entry) = entries.get(key).filter(|entry| entry.holds_at(now, lifetime)) {
        return entry.clone();
    }
    // Entries are short-lived and cheap to fetch again, so a full cache starts afresh.
    if entries.len() >= MOST_ENTRIES {
        entries.clear();
    }
    let answer = ask(key.to_owned()).boxed().shared();
    // It goes on after its callers have stopped waiting, so that the next one finds the answer.
    tokio::spawn(answer.clone());
    let entry = Entry { asked_at: now, began: Instant::now(), answer };
    entries.insert(key.to_owned(), entry.clone());
    entry
}
