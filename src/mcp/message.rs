//! A client's message, on either transport: mended where its meaning is plain, and otherwise refused
//! in a way that the client can match to its request.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::bulk;
use crate::gate::{Json, Object};

/// A surrogate pair, half of one (the group), or any other escape, which may be of a backslash.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|(\\u(?i:d[89a-f][0-9a-f]{2}))|\\.")
        .expect("the pattern is a constant")
});

/// Whose tools the messages are for.
#[derive(Clone, Copy)]
pub enum Toolset {
    Own,
    /// Their arguments go on as they came, even one that is called `input`.
    OfAKind,
}

pub struct Received {
    pub message: ClientJsonRpcMessage,
    /// The same, for the SDK to read for itself.
    pub text: Json,
}

/// The error is what to send back, unless the message is owed no answer.
pub fn read(received: &[u8], toolset: Toolset) -> Result<Received, Option<Box<ServerJsonRpcMessage>>> {
    let text = String::from_utf8_lossy(received);
    let text = with_whole_characters(text.trim_start_matches('\u{feff}'));
    let (envelope, is_whole) = Envelope::of(&text);
    let is_request = envelope.has_method && envelope.id.is_some();
    let error = match parse(&text, toolset) {
        Ok(Received { message: ClientJsonRpcMessage::Notification(_), .. }) if is_request => {
            ErrorData::invalid_request("A request's id must be a string or a whole number.", None)
        }
        Ok(received) if is_request && !matches!(received.message, ClientJsonRpcMessage::Request(_)) => {
            ErrorData::invalid_request("A request cannot have a result or an error.", None)
        }
        Ok(received) => return Ok(received),
        Err(_) if is_whole && !is_request && (envelope.has_result || envelope.has_method) => {
            return Err(None);
        }
        Err(error) => error,
    };
    let id = envelope.id.filter(bulk::fits_a_tree).and_then(|id| id.read::<RequestId>().ok());
    Err(Some(Box::new(ServerJsonRpcMessage::error(error, id))))
}

/// Text that was cut in the middle of a character gets U+FFFD there, which is what approvers then see.
fn with_whole_characters(text: &str) -> Cow<'_, str> {
    ESCAPE.replace_all(text, |escape: &Captures| {
        if escape.get(1).is_some() { '\u{fffd}'.to_string() } else { escape[0].to_owned() }
    })
}

fn parse(text: &str, toolset: Toolset) -> Result<Received, ErrorData> {
    let unreadable = |why| ErrorData::parse_error(format!("The message cannot be read: {why}."), None);
    let text: Json = serde_json::from_str(text).map_err(unreadable)?;
    let text = text.replace_at(&["params", "arguments"], as_an_object).unwrap_or(text);
    let text = match toolset {
        Toolset::Own => bulk::lighten(text),
        Toolset::OfAKind => bulk::check(text, "", "cannot be sent to a tool"),
    };
    let text = text.map_err(|why| ErrorData::invalid_request(why, None))?;
    let message = text.read().map_err(|_| ErrorData::invalid_request("This is not an MCP request.", None))?;
    Ok(Received { message, text })
}

/// Some clients pass on a model's arguments as the string that it wrote, and send `null` for none.
fn as_an_object(arguments: &Json) -> Option<Json> {
    let written = if arguments.is_null() { "".into() } else { arguments.as_str()? };
    let object =
        if written.trim().is_empty() { Object::new() } else { serde_json::from_str(&written).ok()? };
    Some(object.into())
}

/// What a message's outermost fields say, as far as they can be read.
#[derive(Default)]
struct Envelope {
    id: Option<Json>,
    has_method: bool,
    has_result: bool,
}

impl Envelope {
    /// Also says whether they could be read to the end.
    fn of(text: &str) -> (Self, bool) {
        let mut envelope = Self::default();
        let is_whole = serde_json::Deserializer::from_str(text).deserialize_map(&mut envelope).is_ok();
        (envelope, is_whole)
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            self.has_method |= name == "method";
            self.has_result |= name == "result" || name == "error";
            if name == "id" {
                self.id = Some(fields.next_value()?);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}
