//! Posting once. Slack has no idempotency key, so each post carries a mark, and an attempt that follows a
//! doubtful one looks for that first. An app that may not read history posts again.

use std::time::Duration;

use super::{Result, Undelivered};
use crate::gate::{duration, sha256_hex};
use crate::service::Lease;
use crate::slack_client::{Message, Posted, Search, SlackError, Sought, Stretch};
use crate::slack_ui::SlackUi;

/// How long Slack may still be working on a call whose sender has died.
const IN_FLIGHT: Duration = Duration::from_secs(10);

pub(super) enum Post {
    Made(Posted),
    /// An earlier attempt made it, from the gate as it was then.
    Found(Posted),
}

/// One attempt at one job.
pub(super) struct Attempt<'a> {
    pub slack: &'a SlackUi,
    pub lease: &'a Lease,
}

impl Attempt<'_> {
    pub(super) async fn post_once(
        &self,
        channel: &str,
        thread: Option<&str>,
        message: Message,
    ) -> Result<Post> {
        match self.posted_before(channel, thread).await? {
            Some(posted) => Ok(Post::Found(posted)),
            None => Ok(Post::Made(self.slack.api.post_marked(channel, thread, message, &self.mark()).await?)),
        }
    }

    pub(super) async fn posted_before(&self, channel: &str, thread: Option<&str>) -> Result<Option<Posted>> {
        self.sent_before(self.stretch(channel, thread), Sought::Mark(&self.mark())).await
    }

    /// The same for every attempt at this job, and for no other: two reminders differ in when they were queued.
    fn mark(&self) -> String {
        let job = serde_json::json!([self.lease.task, self.lease.queued_at]);
        format!("{}:{:.16}", self.lease.gate, sha256_hex(job.to_string()))
    }

    /// Where and when an attempt at this job could have posted.
    pub(super) fn stretch<'a>(&self, channel: &'a str, thread: Option<&'a str>) -> Stretch<'a> {
        Stretch { channel, thread, since: self.lease.queued_at }
    }

    /// What an earlier attempt at this job got through, if any may have.
    pub(super) async fn sent_before(
        &self,
        within: Stretch<'_>,
        sought: Sought<'_>,
    ) -> Result<Option<Posted>> {
        let Some(doubted_at) = self.lease.doubted_at else { return Ok(None) };
        let left = self.slack.service.now().await?.duration_until(duration::after(doubted_at, IN_FLIGHT));
        match self.search(within, sought).await? {
            Search::Found(posted) => Ok(Some(posted)),
            Search::Absent if left.is_positive() => Err(Undelivered::NotYet {
                why: "An earlier attempt may still be on its way".to_owned(),
                wait: Some(left.unsigned_abs()),
            }),
            Search::Absent | Search::Impossible => Ok(None),
        }
    }

    /// Reading has rate limits of its own, so a failure here holds up this job and no other post.
    pub(super) async fn search(&self, within: Stretch<'_>, sought: Sought<'_>) -> Result<Search> {
        let Some(directory) = &self.slack.service.directory else { return Ok(Search::Impossible) };
        let now = self.slack.service.now().await?;
        let search = async { self.slack.api.search(&directory.identity(now).await?, within, sought).await };
        search.await.map_err(|error| Undelivered::NotYet {
            why: format!("Cannot look for an earlier attempt. {error}"),
            wait: match error {
                SlackError::RateLimited { retry_after } => Some(retry_after),
                _ => None,
            },
        })
    }
}
