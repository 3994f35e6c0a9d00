//! A person's request, from a command, a shortcut or Home to the gate that its form opens.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::dialog::request::{self, Filled, KIND, REASON};
use super::dialog::{DIALOG_PATIENCE, Dialog, DialogResult};
use super::payload::{Form, Shortcut};
use super::submit::Unaccepted;
use super::words::{self, label};
use super::{Ack, SlackUi, blocks, explain, manifest};
use crate::gate::{Caller, Kind};
use crate::messages::{MessageRef, StoredGate};
use crate::service::{self, Result};
use crate::slack_client::{limits, text};

/// Most openings end within this, and then the answer to the submission can say how.
const OPENING_PATIENCE: Duration = Duration::from_secs(1);
/// An update that overtook that answer would be overwritten by it.
const TIME_FOR_THE_ANSWER: Duration = Duration::from_secs(1);

impl SlackUi {
    pub(super) async fn shortcut(&self, shortcut: Shortcut) -> Ack {
        if manifest::shortcuts().all(|ours| ours != shortcut.callback_id) {
            return Ack::Empty;
        }
        let (deadline, caller) =
            (Instant::now() + DIALOG_PATIENCE, self.service.slack_caller(&shortcut.user.id));
        // A global shortcut has no place to answer in but a dialog.
        let dialog = self.form_for(&caller, None, reason_in(&shortcut).as_deref()).await;
        let dialog = dialog.unwrap_or_else(|error| Dialog::saying(label::REQUEST, &explain(&error)));
        match self.open_dialog(shortcut.trigger_id.as_deref(), dialog.into_view(false), deadline).await {
            DialogResult::Opened => Ack::Empty,
            DialogResult::TooBig | DialogResult::Failed => Ack::Withheld,
        }
    }

    pub(super) async fn offer_a_form(
        &self,
        caller: &Caller,
        trigger: Option<&str>,
        kind: Option<&str>,
    ) -> Result<DialogResult> {
        let deadline = Instant::now() + DIALOG_PATIENCE;
        let view = self.form_for(caller, kind, None).await?.into_view(false);
        Ok(self.open_dialog(trigger, view, deadline).await)
    }

    /// The form of the kind that is named or is the only one on offer, and otherwise a choice of kinds.
    pub(super) async fn form_for(
        &self,
        caller: &Caller,
        kind: Option<&str>,
        reason: Option<&str>,
    ) -> Result<Dialog> {
        let kinds = match kind {
            Some(name) => vec![self.service.openings.offered(caller, name).await?],
            None => self.service.openings.offered_to(caller).await?,
        };
        Ok(match kinds.as_slice() {
            [] => Dialog::saying(label::REQUEST, words::NOTHING_TO_REQUEST),
            [only] => request::form(only, Filled::Afresh(reason), None),
            several => request::picker(several, reason),
        })
    }

    pub(super) async fn pick_kind(&self, caller: &Caller, form: &Form) -> Result<Dialog, Unaccepted> {
        let kinds = self.service.openings.offered_to(caller).await;
        let kinds = kinds.map_err(|error| Unaccepted::at(KIND, error.to_string()))?;
        let gone = || Unaccepted::at(KIND, words::field_error(words::NO_LONGER_AN_OPTION));
        Ok(request::form(
            request::picked(&kinds, form).ok_or_else(gone)?,
            Filled::Afresh(form.text(REASON)),
            None,
        ))
    }

    /// Returns what the dialog shows next. Whatever goes wrong, that is the form with all that was typed in it.
    pub(super) async fn submit_request(
        &self,
        caller: &Caller,
        kind: &str,
        (view, form): (String, Form),
        from_home: bool,
    ) -> Result<Dialog, Unaccepted> {
        let deadline = Instant::now() + OPENING_PATIENCE;
        let kind = self.service.openings.offered(caller, kind).await;
        let kind = kind.map_err(|error| Unaccepted::at(REASON, error.to_string()))?;
        let input = request::read(&kind, &form).map_err(|faults| {
            match faults.iter().all(|it| form.has(&it.field)) {
                true => Unaccepted::from(faults),
                false => Unaccepted::Instead(request::form(
                    &kind,
                    Filled::AsSubmitted(&form),
                    Some(words::FORM_CHANGED),
                )),
            }
        })?;
        let filled =
            service::Form { key: format!("slack:{view}"), input, reason: form.text(REASON).map(Into::into) };
        let (openings, asker, name) = (self.service.openings.clone(), caller.clone(), kind.name.clone());
        let mut opening = async move { openings.submit(&asker, &name, filled).await }.boxed();

        if let Ok(opened) = timeout_at(deadline, &mut opening).await {
            return match opened.as_ref().err().and_then(|error| service::Form::fault_in(error, &kind)) {
                Some(fault) if form.has(&fault.field) => Err(vec![fault].into()),
                _ => Ok(next_dialog(&opened, &kind, &form)),
            };
        }
        let waiting = request::form(&kind, Filled::AsSubmitted(&form), Some(words::CHECKING_THE_REQUEST));
        let (answered, person) = (Instant::now() + TIME_FOR_THE_ANSWER, caller.actor.id.clone());
        self.follow_up("say what came of a request", async move |slack| {
            let (opened, ()) = tokio::join!(opening, sleep_until(answered));
            let shown =
                slack.api.update_view(&view, next_dialog(&opened, &kind, &form).into_view(from_home)).await;
            match (shown, opened) {
                // They have closed it. A gate that opened has its receipt.
                (Err(_), Err(error)) => {
                    let message = blocks::say(words::not_requested(&explain(&error)));
                    slack.api.post_marked(&person, None, message, &view).await.map(drop)
                }
                _ => Ok(()),
            }
        });
        Ok(waiting)
    }
}

fn next_dialog(opened: &Result<StoredGate>, kind: &Kind, form: &Form) -> Dialog {
    match opened {
        Ok(gate) => Dialog::saying(label::REQUEST, &words::requested(gate)),
        Err(error) => {
            request::form(kind, Filled::AsSubmitted(form), Some(&words::not_requested(&explain(error))))
        }
    }
}

/// The message that a shortcut was used on, and its link.
fn reason_in(shortcut: &Shortcut) -> Option<String> {
    let (message, channel) = (shortcut.message.as_ref()?, shortcut.channel.as_ref()?.id.clone());
    let thread = message.thread_ts.as_ref().map(|ts| format!("?thread_ts={ts:.30}&cid={channel:.30}"));
    let link = MessageRef { channel, ts: shortcut.message_ts.clone()? }.url() + &thread.unwrap_or_default();
    let said = text::unescape(message.text.as_deref().unwrap_or_default());
    let room = limits::TEXT.saturating_sub(text::escaped_len(&link) + 1);
    Some(format!("{}\n{link}", text::clip(&said, room)).trim().to_owned())
}
