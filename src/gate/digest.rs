//! The digest: the exact bytes to which an approval binds. They cover what is sent, and not how it is shown,
//! awaited or judged.
//!
//! Pending gates are checked against their digests after every upgrade, so no byte here may ever change. A new
//! part must be left out wherever it is not used. `config/tests/digests.rs` pins them to the first release's.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::action::{
    Action, BasicAuth, Call, CommandCall, EmailAction, Escape, Form, HttpBody, HttpCall, MessageAction, Part,
    Text, ToolAction,
};
use super::input::without_nulls;
use super::{Attachment, Choice, Gate, Input, InputError, Kind, Performer, Question, UndoPlan};

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Enough of a digest to tell it by.
pub fn short_digest(digest: &str) -> String {
    format!("{:.12}", digest.trim_start_matches("sha256:"))
}

pub fn of(
    gate: &Gate,
    kind: &Kind,
    action: Option<&Action>,
    undo: Option<&UndoPlan>,
    input: &Input,
) -> Result<String, InputError> {
    let performer = match kind.performer {
        Performer::Server => "server",
        Performer::Requester => "requester",
        Performer::Nobody => "nobody",
    };
    // Sorted, so that reordering a kind's inputs does not make another action.
    let input = input.with_sorted_keys();
    let questions: Vec<_> = gate.questions.iter().map(question).collect();
    let describe =
        |Attachment { name, bytes, sha256 }: &_| json!({ "name": name, "bytes": bytes, "sha256": sha256 });
    let attachments: Vec<_> = gate.attachments.iter().map(describe).collect();
    let parts = (&gate.salt, &kind.name, performer, action, input, questions, attachments);
    let bytes = match undo {
        Some(UndoPlan { after, call }) => serde_json::to_vec(&(parts, after.as_millis(), call)),
        None => serde_json::to_vec(&parts),
    };
    let mut bytes = bytes.map_err(|why| InputError::new("", format!("is not JSON: {why}")))?;
    bytes.extend(gate.restored_at.iter().flat_map(|at| at.as_millisecond().to_be_bytes()));
    Ok(format!("sha256:{}", sha256_hex(bytes)))
}

/// Equal for undos that send the same, wherever each value came from. `None` for one that is not complete yet.
pub(super) fn of_undo(call: &Call) -> Option<String> {
    serde_json::to_vec(&call.unmarked()?).ok().map(sha256_hex)
}

pub(super) fn question(Question { id, label, options, multi, context }: &Question) -> Value {
    let choice = |Choice { value, label, description, recommended }: &_| {
        let fields =
            json!({ "value": value, "label": label, "description": description, "recommended": recommended });
        without_nulls(fields)
    };
    let options = (!options.is_empty()).then(|| options.iter().map(choice).collect::<Value>());
    without_nulls(json!({ "id": id, "label": label, "options": options, "multi": multi, "context": context }))
}

/// An object with these fields in this order. An action may be megabytes, so it is written without a copy.
macro_rules! object {
    ($to:ident, { $($key:literal $(if $is_present:expr)? => $value:expr),* $(,)? }) => {{
        let mut object = $to.serialize_map(None)?;
        $(if true $(&& $is_present)? {
            object.serialize_entry($key, &$value)?;
        })*
        object.end()
    }};
}

/// The digest is all that an action is ever serialised for.
macro_rules! covered {
    ($($Type:ty: |$it:ident, $to:ident| $bytes:expr;)*) => {$(
        impl Serialize for $Type {
            fn serialize<S: Serializer>(&self, $to: S) -> Result<S::Ok, S::Error> {
                let $it = self;
                $bytes
            }
        }
    )*};
}

covered! {
    Action: |action, to| match action {
        Action::Call(call) => call.serialize(to),
        Action::SlackMessage(post) => object!(to, { "slack_message" => post }),
        Action::Email(mail) => object!(to, { "email" => mail }),
        Action::Tool(call) => object!(to, { "mcp" => call }),
    };
    ToolAction: |call, to| object!(to, {
        "server" => call.server, "tool" => call.name, "arguments" => call.arguments, "definition" => call.definition,
    });
    Call: |call, to| match call {
        Call::Http(call) => object!(to, { "http" => call }),
        Call::Command(call) => object!(to, { "command" => call }),
    };
    HttpCall: |call, to| object!(to, {
        "method" => call.method, "url" => call.url, "headers" => call.headers,
        "basic_auth" => call.basic_auth, "body" => call.body,
    });
    BasicAuth<Text>: |auth, to| object!(to, { "username" => auth.username, "password" => auth.password });
    HttpBody: |body, to| match body {
        HttpBody::Text(text) => object!(to, { "text" => text }),
        HttpBody::Form(form) => object!(to, { "form" => form }),
    };
    Form: |form, to| to.collect_seq(form.fields());
    CommandCall: |call, to| object!(to, {
        "argv" => call.argv, "env" => call.env, "cwd" => call.cwd, "stdin" => call.stdin,
    });
    MessageAction: |post, to| object!(to, { "channel" => post.channel, "text" => post.text });
    EmailAction: |mail, to| object!(to, {
        "smtp" => mail.smtp, "username" => mail.username, "password" => mail.password,
        "oauth_token" if mail.oauth_token.is_some() => mail.oauth_token,
        "from" => mail.from, "to" => mail.to, "cc" => mail.cc, "bcc" => mail.bcc, "reply_to" => mail.reply_to,
        "subject" => mail.subject, "text" => mail.text,
    });
    Text: |text, to| to.collect_seq(text.parts());
    Part: |part, to| match part {
        Part::Plain(text) => object!(to, { "plain" => text }),
        Part::Private(text) => object!(to, { "private" => text }),
        Part::Fact { text, .. } => object!(to, { "fact" => text }),
        Part::Later { name, escape } => object!(to, { "later" => json!({ "name": name, "escape": escape }) }),
        Part::Secret { name, escape } => object!(to, { "secret" => json!({ "name": name, "escape": escape }) }),
    };
    Escape: |escape, to| to.serialize_str(match escape {
        Escape::None => "none",
        Escape::Percent => "percent",
        Escape::Json => "json",
        Escape::Xml => "xml",
    });
}
