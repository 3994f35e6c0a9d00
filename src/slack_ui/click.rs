//! A press of one of our buttons. Each gets a visible answer: a changed card, a dialog or a private reply.

use serde_json::Value;
use tokio::time::Instant;

use super::control::{Press, Seen, Verb};
use super::dialog::{DIALOG_PATIENCE, Dialog, DialogResult};
use super::payload::Click;
use super::scene::Scene;
use super::{Ack, SlackUi, blocks, explain, is_outage, queue, words};
use crate::gate::{Answer, Answers, Ballot, Caller, Control, Gate, Input, Refusal};
use crate::service::{Error, Result};
use crate::slack_client::Message;
use crate::wire::UndoRequest;

/// What, if anything, to tell the person privately.
type Reply = Option<String>;

/// One click being handled.
struct Pressing<'a> {
    slack: &'a SlackUi,
    click: &'a Click,
    caller: Caller,
    dialog_deadline: Instant,
}

impl SlackUi {
    pub(super) async fn click(&self, click: Click) -> Ack {
        let Some(press) = click.actions.first().and_then(Press::parse) else { return Ack::Empty };
        let has_it_in_view = click.card().is_some();
        let caller = Caller { has_it_in_view, ..self.service.slack_caller(&click.user.id) };
        let dialog_deadline = Instant::now() + DIALOG_PATIENCE;
        let pressing = Pressing { slack: self, click: &click, caller, dialog_deadline };
        let outcome = match press {
            Press::OnGate(verb, seen) => pressing.on_gate(verb, &seen).await,
            Press::ChangeTtl { kind } => pressing.change_ttl(&kind).await,
            Press::Request => pressing.request().await,
            Press::Away => Ok(pressing.offer(Dialog::away()).await),
            Press::Back => {
                self.service.staffing.come_back(&pressing.caller).await.map(|()| Some(words::BACK.into()))
            }
            Press::Page { offset } => pressing.turn_page(offset).await,
        };
        let ack = if outcome.as_ref().is_err_and(is_outage) { Ack::Withheld } else { Ack::Empty };
        if let Some(answer) = outcome.unwrap_or_else(|error| Some(explain(&error))) {
            self.answer_privately(click, answer);
        }
        ack
    }

    fn answer_privately(&self, click: Click, answer: String) {
        if click.is_on_home() {
            return self.draw_home(click.user.id.clone(), Some(answer), click.home_offset());
        }
        self.show_privately(click, blocks::say(answer));
    }

    fn show_privately(&self, click: Click, message: Message) {
        self.follow_up("answer a click", async move |slack| {
            let api = slack.api;
            let responded = match &click.response_url {
                Some(url) => Some(api.respond_privately(url, click.thread(), message.clone()).await),
                None => None,
            };
            match (responded, &click.container.channel_id) {
                (None | Some(Err(_)), Some(channel)) => {
                    api.post_ephemeral(channel, click.thread(), &click.user.id, message).await
                }
                (responded, _) => responded.unwrap_or(Ok(())),
            }
        });
    }
}

impl Pressing<'_> {
    async fn on_gate(&self, verb: Verb, seen: &Seen) -> Result<Reply> {
        // A receipt or an alarm has only these buttons, and is no card.
        if let Some(card) =
            self.click.card().filter(|_| !matches!(verb, Verb::Withdraw | Verb::Undo | Verb::Reviewed))
        {
            self.slack.service.deliveries.note_click(&seen.gate, card).await?;
        }
        let shown = seen.shown();
        match verb {
            Verb::Approve => {
                self.cast(seen, Ballot::Approve { shown, comment: None, edits: Input::new() }).await
            }
            Verb::Pick(index) => {
                let gate = self.slack.service.current(&seen.gate).await?;
                self.cast(seen, Ballot::Answer { answers: picked(&gate, index).ok_or(Refusal::Stale)? }).await
            }
            Verb::Reject => self.reject(seen).await,
            Verb::Edit => self.show(seen, Control::Edit, |scene| scene.edit_dialog()).await,
            Verb::Review | Verb::Details => {
                self.show(seen, Control::Read, |scene| scene.whole_dialog()).await
            }
            Verb::Answer => self.show(seen, Control::Agree, |scene| scene.whole_dialog()).await,
            Verb::Park | Verb::Unpark => self.park(seen, verb == Verb::Park).await,
            Verb::Withdraw => {
                let gate = self.slack.service.decisions.withdraw(&self.caller, &seen.gate, None).await?;
                Ok((!self.caller.has_it_in_view).then(|| words::status(&gate)))
            }
            Verb::Undo => self.end_grant(seen).await,
            Verb::Extend => {
                let extended = self.slack.service.decisions.extend(&self.caller, &seen.gate, None).await;
                Ok(Some(words::more_time(&as_of_a_card(extended)?.gate)))
            }
            Verb::BreakGlass => self.show(seen, Control::BreakGlass, |scene| scene.glass_dialog()).await,
            Verb::Reviewed => self.review_emergency(seen).await,
        }
    }

    async fn cast(&self, seen: &Seen, ballot: Ballot) -> Result<Reply> {
        let gate = self.slack.service.decisions.decide(&self.caller, &seen.gate, ballot, false).await?;
        if gate.state.waiting().is_some() {
            let config = self.slack.service.config();
            return Ok(Some(words::vote_counted(&Scene::new(&gate, &config).unmet())));
        }
        // A card is about to say it to everyone. Home and a private copy cannot.
        Ok((!self.caller.has_it_in_view).then(|| words::status(&gate)))
    }

    /// A no must not be lost to a dialog that fails to open.
    async fn reject(&self, seen: &Seen) -> Result<Reply> {
        let (service, shown) = (&self.slack.service, seen.shown());
        let gate =
            service.decisions.gate_for(&self.caller, &seen.gate, Some(&shown), Control::Reject).await?;
        let dialog = Scene::new(&gate, &service.config()).reject_dialog();
        if let DialogResult::Opened = self.open(dialog).await {
            return Ok(None);
        }
        self.cast(seen, Ballot::Reject { shown: Some(shown), comment: None }).await?;
        Ok(Some(words::REJECTED_WITHOUT_DIALOG.to_owned()))
    }

    /// Opens a dialog on the gate as it is now. It shows all of that, so the card's revision does not matter.
    async fn show(&self, seen: &Seen, control: Control, draw: fn(&Scene) -> Dialog) -> Result<Reply> {
        let service = &self.slack.service;
        let gate = service.decisions.gate_for(&self.caller, &seen.gate, None, control).await;
        let gate = service.as_told_to(&self.caller, gate).await?;
        let config = service.config();
        let scene = Scene::new(&gate, &config);
        Ok(match self.open(draw(&scene)).await {
            DialogResult::Opened => None,
            DialogResult::TooBig => Some(scene.directions()),
            DialogResult::Failed => Some(words::DIALOG_DID_NOT_OPEN.to_owned()),
        })
    }

    async fn park(&self, seen: &Seen, parked: bool) -> Result<Reply> {
        as_of_a_card(self.slack.service.decisions.park(&self.caller, &seen.gate, parked).await)?;
        Ok(Some(words::parking(parked).to_owned()))
    }

    async fn review_emergency(&self, seen: &Seen) -> Result<Reply> {
        let service = &self.slack.service;
        match service.decisions.emergency_to_review(&self.caller, &seen.gate).await {
            Err(Error::NotFound(_)) => Ok(Some(words::NOT_YOURS_TO_REVIEW.to_owned())),
            Ok(gate) if gate.unreviewed_emergency().is_none() => Ok(Some(words::status(&gate))),
            gate => Ok(self.offer(Scene::new(&gate?, &service.config()).emergency_dialog()).await),
        }
    }

    async fn turn_page(&self, offset: usize) -> Result<Reply> {
        if self.click.is_on_home() {
            self.slack.draw_home(self.click.user.id.clone(), None, offset);
        } else {
            let waiting = self.slack.service.reading.queue(&self.caller, offset, queue::PAGE).await?;
            self.slack.show_privately(self.click.clone(), queue::list(&waiting));
        }
        Ok(None)
    }

    async fn end_grant(&self, seen: &Seen) -> Result<Reply> {
        match self.slack.service.grants.end(&self.caller, &seen.gate, &UndoRequest::default()).await {
            Err(Error::NotFound(_)) => Ok(Some(words::NOT_YOURS_TO_END.to_owned())),
            ended => Ok(words::undo(&ended?.gate)),
        }
    }

    async fn request(&self) -> Result<Reply> {
        let dialog = self.slack.form_for(&self.caller, None, None).await?;
        Ok((self.open(dialog).await != DialogResult::Opened).then(|| words::FORM_DID_NOT_OPEN.to_owned()))
    }

    async fn change_ttl(&self, name: &str) -> Result<Reply> {
        let kinds = self.slack.service.kinds.seen_by(&self.caller).await?;
        let Some(kind) = kinds.iter().find(|kind| kind.name == name) else {
            return Ok(Some(words::no_such_kind(name)));
        };
        Ok(self.offer(Dialog::ttl(kind)).await)
    }

    async fn offer(&self, dialog: Dialog) -> Reply {
        (self.open(dialog).await != DialogResult::Opened).then(|| words::DIALOG_DID_NOT_OPEN.to_owned())
    }

    async fn open(&self, dialog: Dialog) -> DialogResult {
        let view = dialog.into_view(self.click.is_on_home());
        self.slack.open_dialog(self.click.trigger_id.as_deref(), view, self.dialog_deadline).await
    }
}

/// They can see the card, so "no such gate" would only puzzle them.
fn as_of_a_card<T>(result: Result<T>) -> Result<T> {
    result.map_err(|error| if let Error::NotFound(_) = error { Refusal::NotAnApprover.into() } else { error })
}

/// The answer that an option's button stands for.
fn picked(gate: &Gate, index: usize) -> Option<Answers> {
    let question = gate.questions.first()?;
    let value = Value::from(question.options.get(index)?.value.as_str());
    Some(Answers::from([(question.id.clone(), Answer { value, note: None })]))
}
