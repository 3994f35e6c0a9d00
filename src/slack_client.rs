//! Slack's Web API, its limits and its directory.
//!
//! Requests are slack-morphism's models, sent over our own [`connector`]. Replies are read into small structs
//! that hold only what we use, so a field that Slack adds or omits cannot turn a posted message into an error.
//!
//! Each method makes one attempt and reports a [`SlackError`] that says whether it may have taken effect.
//! Whether to try again, and when, is the caller's decision.

mod connector;
mod directory;
mod error;
mod history;
pub mod limits;
mod link;
mod socket;
pub mod text;
mod workspace;

use std::sync::Arc;

use http::header::CONTENT_TYPE;
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::json;
use slack_morphism::prelude::*;
use tokio::sync::OnceCell;
use url::Url;

use self::connector::Connector;
pub use self::connector::SetupError;
pub use self::directory::{Directory, Freshness};
pub use self::error::SlackError;
pub use self::history::{Search, Sought, Stretch};
use self::link::Link;
pub use self::socket::Socket;
pub use self::workspace::Identity;
use crate::opaque::Opaque;

type Result<T, E = SlackError> = std::result::Result<T, E>;

/// A client for one Slack app. Clones share their connections and what they know of Slack's health.
#[derive(Clone)]
pub struct SlackClient {
    connector: Opaque<Connector>,
    token: Arc<SecretString>,
    link: Arc<Mutex<Link>>,
    workspaces: Arc<OnceCell<Vec<Option<String>>>>,
}

/// What a message says.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Message {
    /// For notifications and screen readers. It is mrkdwn: pass other people's words through
    /// [`text::escape`].
    pub text: String,
    pub blocks: Vec<SlackBlock>,
}

/// Where a message is. For a direct message, `channel` is the `D…` id that later calls need.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Posted {
    pub channel: String,
    pub ts: String,
}

/// An object in a reply, of which only the id matters.
#[derive(Deserialize)]
struct Identified {
    id: String,
}

impl SlackClient {
    pub fn new(api_url: Url, bot_token: SecretString) -> Result<Self, SetupError> {
        let connector = Connector::new(api_url)?.into();
        let token = Arc::new(bot_token.expose_secret().trim().into());
        Ok(Self { connector, token, link: Arc::default(), workspaces: Arc::default() })
    }

    /// Posts a message that [`Self::search`] can find by `mark`. Metadata lasts through edits, but Slack is
    /// reported to drop or refuse some, so the mark is also the first block's id.
    pub async fn post_marked(
        &self,
        channel: &str,
        thread: Option<&str>,
        mut message: Message,
        mark: &str,
    ) -> Result<Posted> {
        #[derive(Serialize)]
        struct Marked<'a> {
            #[serde(flatten)]
            request: &'a SlackApiChatPostMessageRequest,
            metadata: serde_json::Value,
        }
        if let Some(
            SlackBlock::Section(SlackSectionBlock { block_id, .. })
            | SlackBlock::RichText(SlackRichTextBlock { block_id, .. }),
        ) = message.blocks.first_mut()
        {
            *block_id = Some(mark.into());
        }
        let request = &post_request(channel, thread, message);
        let metadata = json!({ "event_type": "signoff_posted", "event_payload": { "signoff_mark": mark } });
        match self.write("chat.postMessage", &Marked { request, metadata }).await {
            Err(error) if error.code().contains("metadata") => self.write("chat.postMessage", request).await,
            posted => posted,
        }
    }

    /// Whether Slack says that a message of ours is gone. This needs no scope.
    pub async fn is_deleted(&self, channel: &str, ts: &str) -> bool {
        let link =
            self.read::<IgnoredAny>("chat.getPermalink", &[("channel", channel), ("message_ts", ts)]).await;
        link.is_err_and(|error| error.is_deleted_message())
    }

    /// Posts `text` whole and as it is: no mention, link, emoji or formatting in it comes alive.
    /// It must be within [`limits::LITERAL_TEXT_LIMIT`].
    pub async fn post_literal(&self, channel: &str, text: &str) -> Result<Posted> {
        if text::escaped_len(text) > limits::LITERAL_TEXT_LIMIT {
            return Err(SlackError::from_code("msg_too_long", None));
        }
        let body = SlackRichTextBlock::new(vec![SlackRichTextSection::from(text).into()]);
        let preview = text::escape(&text::clip(text, limits::PREVIEW));
        let message = Message { text: preview, blocks: vec![body.into()] };
        self.write("chat.postMessage", &post_request(channel, None, message)).await
    }

    /// Replaces a message. Slack has no version check, so send the updates to one message in order.
    pub async fn update(&self, channel: &str, ts: &str, message: Message) -> Result<()> {
        let request = SlackApiChatUpdateRequest::new(channel.into(), message.into(), ts.into())
            .with_parse("none".into());
        self.write("chat.update", &request).await.map(|IgnoredAny| ())
    }

    /// Shows a message to one member of a channel, if they are looking.
    pub async fn post_ephemeral(
        &self,
        channel: &str,
        thread: Option<&str>,
        user: &str,
        message: Message,
    ) -> Result<()> {
        let request = SlackApiChatPostEphemeralRequest::new(channel.into(), user.into(), message.into())
            .opt_thread_ts(thread.map(Into::into))
            .with_parse("none".into());
        self.write("chat.postEphemeral", &request).await.map(|IgnoredAny| ())
    }

    /// Answers a click or a command through its `response_url`, for that person's eyes only.
    pub async fn respond_privately(&self, url: &str, thread: Option<&str>, message: Message) -> Result<()> {
        #[derive(Serialize)]
        struct Private {
            response_type: SlackMessageResponseType,
            #[serde(flatten)]
            message: SlackApiPostWebhookMessageRequest,
        }
        // Without `replace_original: false`, Slack overwrites the clicked message for everyone.
        let message = SlackApiPostWebhookMessageRequest::new(message.into())
            .opt_thread_ts(thread.map(Into::into))
            .with_replace_original(false);
        let body = Private { response_type: SlackMessageResponseType::Ephemeral, message };
        connector::send_for_status(self.connector.handed(Method::POST, url)?.json(&body)).await
    }

    /// Opens a dialog and returns its id. A trigger works once, within three seconds of the click.
    pub async fn open_view(&self, trigger_id: &str, view: SlackView) -> Result<String> {
        #[derive(Deserialize)]
        struct Opened {
            view: Identified,
        }
        let request = SlackApiViewsOpenRequest::new(trigger_id.into(), view);
        self.write("views.open", &request).await.map(|Opened { view }| view.id)
    }

    /// Replaces what a dialog shows, if it is still open.
    pub async fn update_view(&self, id: &str, view: SlackView) -> Result<()> {
        let request = SlackApiViewsUpdateRequest::new(view).with_view_id(id.into());
        self.write("views.update", &request).await.map(|IgnoredAny| ())
    }

    /// Replaces a person's App Home.
    pub async fn publish_view(&self, user: &str, view: SlackView) -> Result<()> {
        let request = SlackApiViewsPublishRequest::new(user.into(), view);
        self.write("views.publish", &request).await.map(|IgnoredAny| ())
    }

    /// Shares `text` as a file in a thread, and returns the file's id. Nothing is visible until the last of
    /// its three calls, and Slack may take its time after that.
    pub async fn upload(
        &self,
        channel: &str,
        thread: &str,
        name: &str,
        title: &str,
        text: &str,
    ) -> Result<String> {
        #[derive(Deserialize)]
        struct Slot {
            upload_url: String,
            file_id: String,
        }
        let length = text.len().to_string();
        let slot: Slot =
            self.read("files.getUploadURLExternal", &[("filename", name), ("length", &length)]).await?;
        let post = self.connector.handed(Method::POST, &slot.upload_url)?.timeout(connector::UPLOAD_TIMEOUT);
        connector::send_for_status(post.body(text.to_owned())).await?;
        let file = SlackApiFilesComplete::new(slot.file_id.clone().into()).with_title(title.into());
        let request = SlackApiFilesCompleteUploadExternalRequest::new(vec![file])
            .with_channel_id(channel.into())
            .with_thread_ts(thread.into());
        self.write("files.completeUploadExternal", &request).await.map(|IgnoredAny| slot.file_id)
    }

    /// Calls a method that takes JSON. From outside, this is for probing what Slack accepts.
    pub async fn write<Reply: DeserializeOwned + Send>(
        &self,
        method: &str,
        request: &(impl Serialize + Send + Sync),
    ) -> Result<Reply> {
        let post = self.connector.request(method)?.header(CONTENT_TYPE, "application/json; charset=utf-8");
        self.call(post.json(request)).await
    }

    /// Sent as a form, which every method accepts, so that no email address lands in a proxy's log of URLs.
    async fn read<Reply: DeserializeOwned>(&self, method: &str, fields: &[(&str, &str)]) -> Result<Reply> {
        self.call(self.connector.request(method)?.form(fields)).await
    }

    async fn call<Reply: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Reply> {
        let reply = connector::call(request.bearer_auth(self.token.expose_secret())).await;
        self.observe_bot_call(reply)
    }

    /// Gives each page of a list to `pick`, until that finds something or the list ends.
    async fn search_pages<Item: DeserializeOwned + Send, T>(
        &self,
        method: &str,
        fields: &[(&str, &str)],
        most_pages: usize,
        mut pick: impl FnMut(Vec<Item>) -> Option<T>,
    ) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Page<Item> {
            #[serde(alias = "channels", alias = "messages")]
            items: Vec<Item>,
            response_metadata: Option<Paging>,
        }
        #[derive(Deserialize)]
        struct Paging {
            next_cursor: Option<String>,
        }
        let mut cursor = None::<String>;
        for _ in 0..most_pages {
            let fields: Vec<_> =
                fields.iter().copied().chain(cursor.as_deref().map(|at| ("cursor", at))).collect();
            let page: Page<Item> = self.read(method, &fields).await?;
            cursor =
                page.response_metadata.and_then(|paging| paging.next_cursor).filter(|next| !next.is_empty());
            let found = pick(page.items);
            if found.is_some() || cursor.is_none() {
                return Ok(found);
            }
        }
        Err(SlackError::unreadable())
    }
}

/// `channel` is an id, a `#name`, or a user id for a direct message. Links are never unfurled.
fn post_request(channel: &str, thread: Option<&str>, message: Message) -> SlackApiChatPostMessageRequest {
    SlackApiChatPostMessageRequest::new(channel.into(), message.into())
        .opt_thread_ts(thread.map(Into::into))
        .with_parse("none".into())
        .with_unfurl_links(false)
        .with_unfurl_media(false)
}

impl From<Message> for SlackMessageContent {
    fn from(message: Message) -> Self {
        Self::new().with_text(message.text).with_blocks(message.blocks)
    }
}
