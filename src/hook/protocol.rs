//! What Claude Code sends a hook, and what it reads back: <https://code.claude.com/docs/en/hooks>.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::gate::Input;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
}

/// Claude Code adds fields over time, and those are ignored.
#[derive(Deserialize)]
pub struct Call {
    pub hook_event_name: Event,
    pub session_id: String,
    pub cwd: String,
    pub tool_name: String,
    pub tool_input: Input,
    /// `PermissionRequest` has none.
    pub tool_use_id: Option<String>,
}

/// `news` is what the model must hear: an approver's edit or comment.
pub enum Handled {
    /// A claimed approval. `edited` is the tool's whole input, if an approver changed it.
    Allowed { reason: String, edited: Option<Input>, news: Option<String> },
    /// The call is over.
    Reported { news: Option<String> },
}

impl Event {
    /// Reads nothing else, so that input which is faulty elsewhere is still denied in the right form.
    pub fn named_in(input: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Named {
            hook_event_name: Event,
        }
        serde_json::from_slice(input).ok().map(|named: Named| named.hook_event_name)
    }

    pub fn reply(self, verdict: Result<Handled>) -> Value {
        let (behavior, reason, edited, news) = match verdict {
            Ok(Handled::Reported { news: None }) => return json!({}),
            Ok(Handled::Reported { news: Some(news) }) => {
                return json!({ "hookSpecificOutput": { "hookEventName": self, "additionalContext": news } });
            }
            Ok(Handled::Allowed { reason, edited, news }) => {
                ("allow", format!("signoff: {reason}"), edited, news)
            }
            Err(error) => ("deny", format!("signoff: {error:#}"), None, None),
        };
        let mut output = json!({ "hookEventName": self });
        match self {
            Self::PreToolUse => {
                output["permissionDecision"] = json!(behavior);
                output["permissionDecisionReason"] = json!(reason);
                if let Some(edited) = edited {
                    output["updatedInput"] = json!(edited);
                }
                if let Some(news) = news {
                    output["additionalContext"] = json!(news);
                }
            }
            Self::PermissionRequest => {
                output["decision"] = match edited {
                    Some(edited) => json!({ "behavior": behavior, "updatedInput": edited }),
                    None if behavior == "deny" => json!({ "behavior": behavior, "message": reason }),
                    None => json!({ "behavior": behavior }),
                };
            }
            // The call is over, so there is nothing left to deny.
            Self::PostToolUse | Self::PostToolUseFailure => return json!({ "systemMessage": reason }),
        }
        json!({ "hookSpecificOutput": output })
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
