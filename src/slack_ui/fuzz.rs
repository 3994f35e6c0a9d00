//! What the fuzz targets need of this module: its pure reading and drawing.

use http::{HeaderMap, HeaderValue, header};
use serde_json::{Value, json};

use super::control::{Press, Purpose, Ticket, Verb};
use super::payload::{Form, Inbound, Interaction};
use super::scene::Scene;
use super::{blocks, dialog};
use crate::config::Config;
use crate::gate::{Ballot, Input};
use crate::messages::StoredGate;
use crate::slack_client::limits;
use crate::wire::OpenRequest;

/// What a request from Slack says about one of two gates: an action and some questions.
pub fn ballot<'a>(
    body: &str,
    [action, asked]: &'a [StoredGate; 2],
    config: &Config,
) -> Option<(&'a StoredGate, Ballot)> {
    let (purpose, form) = submitted(body)?;
    let comment = form.text(dialog::COMMENT).map(str::to_owned);
    let (seen, edits) = match purpose {
        Purpose::Approve(seen) => (seen, Input::new()),
        Purpose::Edit(seen) => (seen, dialog::edit::read(&Scene::new(action, config), &form).ok()?),
        Purpose::Reject(_) => return Some((action, Ballot::Reject { shown: None, comment })),
        Purpose::BreakGlass(seen) => {
            return Some((
                action,
                Ballot::BreakGlass { shown: seen.shown(), reason: comment.unwrap_or_default() },
            ));
        }
        Purpose::Answer(_) => {
            return Some((asked, Ballot::Answer { answers: dialog::answer::read(&asked.questions, &form) }));
        }
        _ => return None,
    };
    Some((action, Ballot::Approve { shown: seen.shown(), comment, edits }))
}

/// The kind and the input that a request's dialog asks for.
pub fn request(body: &str, config: &Config) -> Option<OpenRequest> {
    let (Purpose::Request { kind }, form) = submitted(body)? else { return None };
    let input = dialog::request::read(config.kinds.get(&kind)?, &form).ok()?;
    let context = form.text(dialog::request::REASON).map(str::to_owned);
    Some(OpenRequest { kind, context, input, ..OpenRequest::default() })
}

fn submitted(body: &str) -> Option<(Purpose, Form)> {
    let json = body.starts_with('{').then(|| (header::CONTENT_TYPE, HeaderValue::from_static("json")));
    let headers = HeaderMap::from_iter(json);
    let Inbound::Interaction(interaction) = super::http::parse(&headers, body).ok()? else { return None };
    let (purpose, form) = match *interaction {
        Interaction::BlockActions(click) => match Press::parse(click.actions.first()?)? {
            Press::OnGate(Verb::Approve, seen) if click.card().is_some() => (Purpose::Approve(seen), None),
            _ => return None,
        },
        Interaction::ViewSubmission(submission) => {
            let ticket: Ticket = serde_json::from_str(&submission.view.private_metadata?).ok()?;
            (ticket.purpose, submission.view.state)
        }
        _ => return None,
    };
    Some((purpose, form.unwrap_or_default()))
}

/// Whatever is shown of the gate is within Slack's limits, and pings no channel.
pub fn assert_drawable(gate: &StoredGate, config: &Config) {
    let scene = Scene::new(gate, config);
    let (message, dialogs) = match gate.state.waiting() {
        Some(_) => (scene.card(), vec![scene.whole_dialog(), scene.edit_dialog()]),
        None => (scene.reply(), Vec::new()),
    };
    assert!(blocks::size(&message.blocks) <= limits::MESSAGE, "{message:?}");
    assert!(message.blocks.len() <= limits::MESSAGE_BLOCKS && !pings(&message.text), "{message:?}");
    let views: Vec<_> = dialogs.into_iter().map(|dialog| dialog.into_view(false)).collect();
    assert_texts_fit(&json!([message.blocks, views]));
}

/// All that its channel is sent.
pub fn in_the_channel(gate: &StoredGate, config: &Config) -> String {
    let scene = Scene::new(gate, config);
    let messages = [scene.card()].into_iter().chain(gate.state.waiting().is_none().then(|| scene.reply()));
    messages.map(|message| json!([message.text, message.blocks]).to_string()).collect()
}

fn assert_texts_fit(drawn: &Value) {
    match drawn {
        Value::Array(items) => items.iter().for_each(assert_texts_fit),
        Value::Object(fields) => fields.values().for_each(assert_texts_fit),
        _ => return,
    }
    if let (Some(kind), Some(text)) = (drawn["type"].as_str(), drawn["text"].as_str()) {
        assert!(!text.is_empty() && (kind == "text" || text.chars().count() <= limits::TEXT), "{drawn}");
        assert!(kind != "mrkdwn" || !pings(text), "{drawn}");
    }
}

fn pings(mrkdwn: &str) -> bool {
    ["<!channel", "<!here", "<!everyone"].iter().any(|ping| mrkdwn.contains(ping))
}
