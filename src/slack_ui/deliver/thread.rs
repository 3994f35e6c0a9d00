//! What is said under a card: calls for approvers, and the outcome.

use super::{Result, Sending, Undelivered};
use crate::gate::NoticeCause;
use crate::messages::{Digest, MessageRef, News, Topic};
use crate::slack_client::Message;

impl Sending<'_> {
    /// Slack may take a reply to a deleted card, where nobody would find it. A new card calls for people itself.
    pub(super) async fn call_for_approvers(&self, thread: &MessageRef, cause: &NoticeCause) -> Result {
        let Some(card) = self.gate.messages.card_over(thread).map(|card| &card.message) else {
            return Ok(());
        };
        if self.slack.api.is_deleted(&card.channel, &card.ts).await {
            return self.record(News::CardDeleted(card.clone())).await;
        }
        let scene = self.scene();
        let (cause, whom) = scene.call(cause);
        // These come to many gates at once. A digest that no other gate joined comes back here.
        let is_shared =
            matches!(cause, NoticeCause::Reminder | NoticeCause::Escalation(_) | NoticeCause::OnCall(_));
        if is_shared && self.lease.gate == self.gate.id {
            let topic = Topic::Waiting { cause: cause.clone(), whom: whom.clone() };
            if self
                .slack
                .service
                .deliveries
                .gather(self.lease, Digest { place: thread.channel.clone(), topic })
                .await?
            {
                return Ok(());
            }
        }
        self.in_thread_or_channel(thread, |is_in_thread| scene.notice(&cause, &whom, is_in_thread)).await
    }

    pub(super) async fn reply_to_card(&self, thread: &MessageRef) -> Result {
        let scene = self.scene();
        match self.or_lesser(scene.reply(), || scene.report(), |message| self.reply_in(thread, message)).await
        {
            Err(Undelivered::Slack(error)) if error.is_about_the_thread() => {
                self.record(News::ThreadRefused).await
            }
            replied => replied,
        }
    }

    /// `draw` is told whether its message goes into the thread.
    pub(super) async fn in_thread_or_channel(
        &self,
        thread: &MessageRef,
        draw: impl Fn(bool) -> Message,
    ) -> Result {
        match self.reply_in(thread, draw(true)).await {
            Err(Undelivered::Slack(error)) if error.is_about_the_thread() => {
                self.post_once(&thread.channel, None, draw(false)).await.map(drop)
            }
            replied => replied,
        }
    }

    pub(super) async fn reply_in(&self, thread: &MessageRef, message: Message) -> Result {
        self.post_once(&thread.channel, Some(&thread.ts), message).await.map(drop)
    }
}
