//! signoff in Slack: what it shows, and what it does when people answer.
//!
//! **In.** [`http`] and [`socket`] turn what Slack sends into one [`Inbound`], and [`SlackUi::receive`] hands it
//! to [`click`], [`submit`], [`request`] or [`command`]. These hold no rules: they ask the service, and put its
//! answer into words. Slack allows three seconds, so only the commit and the opening of a dialog come before the
//! acknowledgement. Everything else follows it.
//!
//! **Out.** The outbox calls [`SlackUi::deliver`] with one job, which is drawn from the gate as it is by then.
//!
//! **Drawing** is pure. A [`scene::Scene`] makes cards, replies and dialogs out of [`words`] and [`blocks`].

mod blocks;
mod card;
mod click;
mod command;
mod control;
mod deliver;
mod dialog;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod home;
mod http;
mod lead;
pub mod manifest;
mod payload;
mod questions;
mod queue;
mod receipt;
mod reply;
mod request;
mod scene;
mod socket;
mod submit;
mod summaries;
mod words;

use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

pub use self::deliver::Undelivered;
use self::home::Home;
pub use self::http::routes;
use self::payload::{Event, EventEnvelope, Inbound, Interaction};
#[cfg(test)]
pub use self::scene::Scene;
pub use self::socket::run as run_socket_mode;
use crate::service::{self, Service};
use crate::slack_client::{SlackClient, SlackError};

/// Clones share everything.
#[derive(Clone)]
pub struct SlackUi {
    service: Service,
    api: SlackClient,
    /// Where the server listens, for links to it when there is no `public_url`.
    own_url: Arc<str>,
    tasks: TaskTracker,
}

/// What a transport tells Slack about a delivery.
enum Ack {
    Empty,
    With(Value),
    /// It may not have been stored. Slack shows the person an error, and they can try again.
    Withheld,
}

impl SlackUi {
    pub fn new(service: Service, api: SlackClient, own_url: &str) -> Self {
        // A closed tracker still takes tasks, and can be waited for whenever it is empty.
        let tasks = TaskTracker::new();
        tasks.close();
        Self { service, api, own_url: own_url.into(), tasks }
    }

    /// Returns once no delivery is being handled or followed up.
    pub async fn idle(&self) {
        self.tasks.wait().await;
    }

    /// Runs as a task of its own, so that a lost connection cannot stop it halfway, nor a panic go further.
    async fn receive(&self, inbound: Inbound) -> Ack {
        let slack = self.clone();
        self.tasks.spawn(async move { slack.dispatch(inbound).await }).await.unwrap_or(Ack::Withheld)
    }

    async fn dispatch(&self, inbound: Inbound) -> Ack {
        match inbound {
            Inbound::Interaction(interaction) => match *interaction {
                Interaction::BlockActions(click) => self.click(click).await,
                Interaction::ViewSubmission(submission) => self.submit(submission).await,
                Interaction::Shortcut(shortcut) => self.shortcut(shortcut).await,
                Interaction::Other => Ack::Empty,
            },
            Inbound::Command(command) => self.command(&command).await,
            Inbound::Event(EventEnvelope::UrlVerification { challenge }) => {
                Ack::With(json!({ "challenge": challenge }))
            }
            Inbound::Event(EventEnvelope::EventCallback { event }) => {
                self.observe(event);
                Ack::Empty
            }
            Inbound::Event(EventEnvelope::Other) => Ack::Empty,
        }
    }

    /// Doing any of this twice is harmless, so Slack's retries need no bookkeeping.
    fn observe(&self, event: Event) {
        match event {
            Event::AppHomeOpened { user, tab } if tab.as_deref() == Some("home") => {
                self.draw_home(user, None, 0)
            }
            // The event may be late, or about another token. Trying ours sets the API client's health.
            Event::AccessRevoked => {
                self.follow_up("use the bot token", async |slack| slack.api.auth_test().await.map(drop));
            }
            Event::AppHomeOpened { .. } | Event::Other => {}
        }
    }

    fn draw_home(&self, user: String, notice: Option<String>, offset: usize) {
        self.follow_up("draw Home", async move |slack| {
            let caller = slack.service.slack_caller(&user);
            let view = match Home::load(&slack.service, &caller, offset).await {
                Ok(home) => home.view(notice.as_deref(), &slack.service.config()),
                Err(error) => home::unavailable(&notice.unwrap_or_else(|| explain(&error))),
            };
            slack.api.publish_view(&user, view).await
        });
    }

    /// Work that only a person who is looking now would miss. It is tried once, and not stored.
    fn follow_up<Work>(&self, what: &'static str, work: impl FnOnce(Self) -> Work)
    where
        Work: Future<Output = Result<(), SlackError>> + Send + 'static,
    {
        let work = work(self.clone());
        self.tasks.spawn(async move {
            if let Err(error) = work.await {
                tracing::warn!("cannot {what}: {error}");
            }
        });
    }
}

/// Whether the fault is signoff's own, and nothing that the person did.
fn is_outage(error: &service::Error) -> bool {
    matches!(error, service::Error::Store(_) | service::Error::Random(_))
}

/// An error in words for the person who met it. The cause of an outage goes to the log.
fn explain(error: &service::Error) -> String {
    if is_outage(error) {
        tracing::error!("cannot answer Slack: {}", error.for_the_log());
    }
    match error {
        service::Error::Refused { refusal, .. } => words::refusal(refusal),
        other => words::failure(other),
    }
}
