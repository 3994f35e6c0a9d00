//! Who is who in the workspace, fast enough to ask during a click.
//!
//! An answer is kept for a minute from when it was asked for. Callers with the same question share one call.
//! Each waits only briefly, but the call carries on without them, so a second click finds the answer ready.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{OnceCell, watch};

use super::workspace::Identity;
use super::{SlackApi, SlackError};

const LIFETIME: Duration = Duration::from_secs(60);
/// Half of the three seconds in which a click must be answered.
const PATIENCE: Duration = Duration::from_millis(1500);
const MOST_ENTRIES: usize = 10_000;

#[derive(Clone)]
pub struct Directory {
    api: SlackApi,
    known: Arc<Known>,
}

#[derive(Default)]
struct Known {
    identity: OnceCell<Identity>,
    groups: Cache<Arc<HashSet<String>>>,
    full_members: Cache<bool>,
    names: Cache<Option<String>>,
    emails: Cache<Option<String>>,
    channels: Cache<Arc<HashMap<String, String>>>,
}

impl Directory {
    pub fn new(api: SlackApi) -> Self {
        Self { api, known: Arc::default() }
    }

    /// The user ids in a Slack user group.
    pub async fn group_members(
        &self,
        group_id: &str,
        now: Timestamp,
    ) -> Result<Arc<HashSet<String>>, SlackError> {
        let api = self.api.clone();
        let ask = |group: String| async move { api.group_members(&group).await.map(Arc::new) };
        self.known.groups.get(group_id, now, ask).await
    }

    /// Whether this is a person of our workspace or its Grid organisation, and not a guest.
    pub async fn is_full_member(&self, user_id: &str, now: Timestamp) -> Result<bool, SlackError> {
        let Self { api, known } = self.clone();
        let ask = |user: String| async move {
            let identity = known.identity.get_or_try_init(|| api.auth_test());
            let (us, user) = tokio::try_join!(identity, api.user(&user))?;
            Ok(user.is_some_and(|user| user.is_full_member_of(us)))
        };
        self.known.full_members.get(user_id, now, ask).await
    }

    /// What this person calls themselves, which proves nothing.
    pub async fn name_of(&self, user_id: &str, now: Timestamp) -> Result<Option<String>, SlackError> {
        let api = self.api.clone();
        let ask = |user: String| async move { Ok(api.user(&user).await?.and_then(|user| user.real_name)) };
        self.known.names.get(user_id, now, ask).await
    }

    /// The user id of the person with this address.
    pub async fn user_by_email(&self, email: &str, now: Timestamp) -> Result<Option<String>, SlackError> {
        let api = self.api.clone();
        let ask = |email: String| async move { Ok(api.user_by_email(&email).await?.map(|user| user.id)) };
        self.known.emails.get(&email.trim().to_lowercase(), now, ask).await
    }

    /// The id of the channel called `#name`, among those that the app can see.
    pub async fn channel_id(&self, name: &str, now: Timestamp) -> Result<Option<String>, SlackError> {
        let api = self.api.clone();
        let ask = |_| async move { api.channel_ids().await.map(Arc::new) };
        let ids = self.known.channels.get("all", now, ask).await?;
        Ok(ids.get(&name.trim_start_matches('#').to_lowercase()).cloned())
    }
}

#[derive(Default)]
struct Cache<T>(Mutex<HashMap<String, Entry<T>>>);

struct Entry<T> {
    asked_at: Timestamp,
    answer: watch::Receiver<Option<Result<T, SlackError>>>,
}

impl<T> Entry<T> {
    fn holds_at(&self, now: Timestamp) -> bool {
        let lifetime = match &*self.answer.borrow() {
            // Asking again and again for a deleted group would use up the calls that the others need.
            None | Some(Ok(_) | Err(SlackError::BadTarget(_))) => LIFETIME,
            Some(Err(SlackError::RateLimited { retry_after })) => *retry_after,
            Some(Err(_)) => return false,
        };
        // Callers read the clock before they get here, so `now` may be a little before `asked_at`.
        let age = now.duration_since(self.asked_at);
        age > SignedDuration::from_secs(-5) && age.unsigned_abs() < lifetime
    }
}

impl<T: Clone + Send + Sync + 'static> Cache<T> {
    async fn get<Call>(
        &self,
        key: &str,
        now: Timestamp,
        ask: impl FnOnce(String) -> Call,
    ) -> Result<T, SlackError>
    where
        Call: Future<Output = Result<T, SlackError>> + Send + 'static,
    {
        let mut answer = {
            let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            match entries.get(key) {
                Some(entry) if entry.holds_at(now) => entry.answer.clone(),
                _ => {
                    // Entries last a minute and are cheap to fetch again, so a full cache starts afresh.
                    if entries.len() >= MOST_ENTRIES {
                        entries.clear();
                    }
                    let (sender, answer) = watch::channel(None);
                    let call = ask(key.to_owned());
                    tokio::spawn(async move { sender.send_replace(Some(call.await)) });
                    entries.insert(key.to_owned(), Entry { asked_at: now, answer: answer.clone() });
                    answer
                }
            }
        };
        let waited = tokio::time::timeout(PATIENCE, answer.wait_for(Option::is_some)).await;
        let answer = waited.ok().and_then(Result::ok).and_then(|answer| answer.clone());
        answer.unwrap_or_else(|| Err(SlackError::slow_directory()))
    }
}
