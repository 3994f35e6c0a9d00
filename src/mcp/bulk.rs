//! JSON that the SDK must not make a tree of.
//!
//! The SDK holds a message as `serde_json` values, which take a hundred times the bytes of a long
//! list, and which give two keys meanings of their own. So an `input` that is bulky, or has such a
//! key, passes through the SDK as a string that holds its JSON.

use serde_json::Value;

use crate::gate::Json;

const MOST_VALUES_IN_A_TREE: usize = 2000;

/// Beside `input`. The largest set of questions has about half as many.
const MOST_OTHER_VALUES: usize = 20_000;

const RESERVED_KEYS: [&str; 2] = ["\"$serde_json::private::RawValue\"", "\"$serde_json::private::Number\""];

/// An input for a result: as it is, or if it is bulky, its JSON in a string.
pub fn in_a_result(input: &Json) -> Value {
    if is_bulky(input) { input.text().into() } else { serde_json::json!(input) }
}

/// The message with its `input` in a string, if it needs that. The error says why the SDK may not have it.
pub fn lighten(message: Json) -> Result<Json, String> {
    let as_text = |input: &Json| (input.is_object() && !fits_a_tree(input)).then(|| input.text().into());
    let message = message.replace_at(&["params", "arguments", "input"], as_text).unwrap_or(message);
    check(message, " beside its input", "may be used only inside input")
}

/// `counted` ends the sentence about too many values, and `rule` that about a reserved key.
pub fn check(message: Json, counted: &str, rule: &str) -> Result<Json, String> {
    if message.holds_more_values_than(MOST_OTHER_VALUES) {
        return Err(format!("The message has more than the limit of {MOST_OTHER_VALUES} values{counted}."));
    }
    match reserved_key_in(&message) {
        Some(key) => Err(format!("The key {key} {rule}.")),
        None => Ok(message),
    }
}

pub fn fits_a_tree(json: &Json) -> bool {
    !is_bulky(json) && reserved_key_in(json).is_none()
}

fn is_bulky(json: &Json) -> bool {
    json.holds_more_values_than(MOST_VALUES_IN_A_TREE)
}

fn reserved_key_in(json: &Json) -> Option<&str> {
    let mut pairs = json.tokens().zip(json.tokens().skip(1));
    pairs.find(|(key, next)| *next == ":" && RESERVED_KEYS.contains(key)).map(|(key, _)| key)
}
