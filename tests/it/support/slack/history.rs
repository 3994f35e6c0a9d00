//! Reading back what was posted: `conversations.history` and `conversations.replies`.

use serde_json::{Value, json};

use super::Slack;
use super::cast::{BOT_USER, OTHER_BOT};
use super::methods::{Refusal, echo_message, text};
use super::state::{Place, State};

/// Far fewer than an app asks for, because a short page must not be taken for the last.
const MESSAGES_PER_PAGE: usize = 50;

/// A `ts`, and how to draw its message. Drawing all for each page would hold up every other call.
type Entry<'a> = (&'a str, Box<dyn Fn() -> Value + 'a>);

/// What the workspace does that an app cannot count on.
#[derive(Default)]
pub struct Quirks {
    pub drops_metadata: bool,
    pub holds_files_back: bool,
    /// Messages of other apps, each with its channel.
    pub foreign: Vec<(String, Value)>,
}

impl State {
    /// A thread's replies if `args` has a `ts`, and otherwise a channel's own messages.
    pub fn history(&mut self, args: &Value) -> Result<Value, Refusal> {
        let (channel, thread) = (text(args, "channel"), args["ts"].as_str());
        // Unlike a post, this takes neither a name nor a user's id.
        let found = self.directory.conversation(channel).filter(|found| found["id"] == channel);
        let found = found.ok_or("channel_not_found")?;
        self.require_scope(match (found["is_im"] == true, found["is_private"] == true) {
            (true, _) => "im:history",
            (_, true) => "groups:history",
            _ => "channels:history",
        })?;
        if found["is_member"] != true {
            return Err("not_in_channel".into());
        }

        let mut messages = self.messages_at(channel, thread, args["include_all_metadata"] == true);
        let time = |ts: &str| ts.parse::<f64>().unwrap_or_default();
        messages.retain(|(ts, _)| time(ts) > time(text(args, "oldest")));
        messages.sort_by_key(|(ts, _)| *ts);
        if thread.is_none() {
            messages.reverse();
        }
        let from = text(args, "cursor").strip_prefix("from=");
        let mut rest = messages.iter().skip_while(|(ts, _)| from.is_some_and(|from| *ts != from));
        let page: Vec<_> = rest.by_ref().take(MESSAGES_PER_PAGE).map(|(_, draw)| draw()).collect();
        let cursor = rest.next().map(|(ts, _)| format!("from={ts}")).unwrap_or_default();
        Ok(
            json!({"messages": page, "has_more": !cursor.is_empty(), "response_metadata": {"next_cursor": cursor}}),
        )
    }

    fn messages_at(&self, channel_id: &str, thread: Option<&str>, with_payloads: bool) -> Vec<Entry<'_>> {
        let mut messages = Vec::<Entry>::new();
        for surface in self.surfaces.iter().filter(|surface| !surface.gone) {
            let Place::Channel { channel, thread_ts, only_for: None } = &surface.place else { continue };
            if channel != channel_id || (thread_ts.as_deref() != thread && thread != Some(&surface.id)) {
                continue;
            }
            let draw = move || {
                let (mut message, metadata) =
                    (echo_message(surface, surface.latest()), &surface.latest()["metadata"]);
                if !metadata.is_null() && !self.quirks.drops_metadata {
                    message["metadata"] = if with_payloads {
                        metadata.clone()
                    } else {
                        json!({"event_type": metadata["event_type"]})
                    };
                }
                message
            };
            messages.push((&surface.id, Box::new(draw)));
        }
        let is_here = |file: &&super::File| {
            file.channel.as_deref() == Some(channel_id) && file.thread_ts.as_deref() == thread
        };
        for file in self.files.iter().filter(is_here).filter(|_| !self.quirks.holds_files_back) {
            let files = json!([{"id": file.id, "name": file.name, "title": file.title}]);
            let message = json!({"type": "message", "ts": file.ts, "user": BOT_USER, "files": files});
            messages.push((&file.ts, Box::new(move || message.clone())));
        }
        let foreign =
            self.quirks.foreign.iter().filter(|(channel, _)| channel == channel_id && thread.is_none());
        for (_, message) in foreign {
            messages.push((text(message, "ts"), Box::new(|| message.clone())));
        }
        messages
    }
}

impl Slack {
    /// Keeps no metadata, as Slack is reported to do when an app has not declared it.
    pub fn drop_metadata(&self) {
        self.state().quirks.drops_metadata = true;
    }

    /// Whether uploads that Slack has accepted stay out of their threads, as during its scan for malware.
    pub fn hold_files_back(&self, holds: bool) {
        self.state().quirks.holds_files_back = holds;
    }

    /// Another app posts this in a channel.
    pub fn another_app_posts(&self, channel: &str, mut message: Value) {
        let mut state = self.state();
        super::cast::overlay(
            &mut message,
            json!({"ts": state.new_ts(), "user": OTHER_BOT, "bot_id": "B0OTHER"}),
        );
        state.quirks.foreign.push((channel.to_owned(), message));
    }
}
