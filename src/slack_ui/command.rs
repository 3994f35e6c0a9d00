//! `/signoff`. Its answer goes back in the acknowledgement, which only the person who typed it sees.

use secrecy::ExposeSecret;
use serde_json::json;

use super::dialog::DialogResult;
use super::payload::SlashCommand;
use super::scene::Scene;
use super::{Ack, SlackUi, blocks, explain, home, queue, words};
use crate::gate::Caller;
use crate::service::{Error, Purpose, Result};
use crate::slack_client::Message;
use crate::wire::ListQuery;

impl SlackUi {
    pub(super) async fn command(&self, command: &SlashCommand) -> Ack {
        let caller = self.service.slack_caller(&command.user_id);
        // An id or a name that was copied from a card comes with its formatting marks.
        let mut words = command.text.split_whitespace().map(|word| word.trim_matches(['`', '*']));
        let (verb, words) = (words.next().unwrap_or("list").to_lowercase(), words.collect::<Vec<_>>());
        let answer = match (verb.as_str(), words.as_slice()) {
            ("request", [] | [_]) => {
                match self.offer_a_form(&caller, command.trigger_id.as_deref(), words.first().copied()).await
                {
                    Ok(DialogResult::Opened) => return Ack::Empty,
                    unopened => unopened.map(|_| blocks::say(words::FORM_DID_NOT_OPEN)),
                }
            }
            (verb, words) => self.run(&caller, verb, words).await,
        };
        let Message { text, blocks } = answer.unwrap_or_else(|error| blocks::say(explain(&error)));
        Ack::With(json!({ "response_type": "ephemeral", "text": text, "blocks": blocks }))
    }

    async fn run(&self, caller: &Caller, verb: &str, words: &[&str]) -> Result<Message> {
        match (verb, words) {
            ("list", []) => self.list(caller, 1).await,
            ("list", [page]) if let Ok(page) = page.parse() => self.list(caller, page).await,
            ("away", until) => Ok(blocks::say(words::away(
                self.service.staffing.go_away(caller, &until.join(" "), None).await?,
            ))),
            ("back", []) => self.service.staffing.come_back(caller).await.map(|()| blocks::say(words::BACK)),
            ("show", [id]) => self.show(caller, id).await,
            ("ttl", []) => Ok(home::ttl_list(&self.service.kinds.seen_by(caller).await?)),
            ("ttl", [kind]) => {
                let kinds = self.service.kinds.seen_by(caller).await?;
                let found = kinds.iter().find(|found| found.name == *kind);
                Ok(blocks::say(found.map_or_else(|| words::no_such_kind(kind), words::ttl)))
            }
            ("ttl", [kind, length @ ..]) => {
                let length = Some(length.join(" ")).filter(|length| !length.eq_ignore_ascii_case("reset"));
                let changed = self.service.kinds.set_ttl(caller, kind, length.as_deref()).await?;
                Ok(blocks::say(words::ttl_changed(&changed)))
            }
            ("login", []) => self.login(caller).await,
            ("token", []) => self.token(caller).await,
            _ => Ok(blocks::say(words::HELP)),
        }
    }

    async fn list(&self, caller: &Caller, page: usize) -> Result<Message> {
        let offset = page.saturating_sub(1).saturating_mul(queue::PAGE);
        Ok(queue::list(&self.service.reading.queue(caller, offset, queue::PAGE).await?))
    }

    async fn show(&self, caller: &Caller, id: &str) -> Result<Message> {
        let query = ListQuery { id_prefix: Some(id.to_owned()), limit: Some(2), ..ListQuery::default() };
        match self.service.reading.list(caller, &query).await?.gates.as_slice() {
            [] => Err(Error::NotFound("gate")),
            [gate] => Ok(Scene::new(gate, &self.service.config()).card()),
            _ => Ok(blocks::say(words::AMBIGUOUS_ID)),
        }
    }

    /// The link is only in the blocks, so that no notification carries it.
    async fn login(&self, caller: &Caller) -> Result<Message> {
        let link = self.service.credentials.sign_in_link(&caller.actor, Some(caller)).await?;
        let offer = words::sign_in_link(&link.or_under(&self.own_url), link.expires_at);
        let mut message = blocks::message(words::HERE_IS_YOUR_LINK, vec![blocks::section(offer)]);
        message.blocks.extend(link.url.is_none().then(|| blocks::footnote(words::NO_PUBLIC_URL)));
        Ok(message)
    }

    /// The token is only in the blocks, so that no notification carries it.
    async fn token(&self, caller: &Caller) -> Result<Message> {
        let minted = self.service.credentials.mint(&caller.actor, Purpose::Api, None, Some(caller)).await?;
        let mut message = blocks::say(words::token_is_for(minted.token.expires_at));
        let export = format!("export SIGNOFF_TOKEN={}", minted.secret.expose_secret());
        message.blocks.extend(blocks::whole_box(None, &export));
        Ok(message)
    }
}
