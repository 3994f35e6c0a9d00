//! The fuzz target for what a model sends to one of signoff's own tools.

use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{arguments, bulk};
use crate::gate::Json;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let inputs = json!({
        "order": { "type": "string" },
        "amount": { "type": "number" },
        "urgent": { "type": "boolean", "default": false },
        "method": { "type": "string", "enum": ["card", "bank"] },
        "tags": { "type": "array", "items": { "type": "string" } },
    });
    let input = json!({ "type": "object", "properties": inputs, "additionalProperties": false });
    let properties = json!({ "title": { "type": "string", "minLength": 1 }, "input": input });
    json!({ "type": "object", "properties": properties, "required": ["input"], "additionalProperties": false })
});

static VALIDATOR: LazyLock<Validator> =
    LazyLock::new(|| jsonschema::options().offline().build(&SCHEMA).expect("the schema should compile"));

/// The input is a `tools/call` message. What the SDK is given of it is intact, and fitting its arguments to the
/// schema changes none that already fit.
pub fn message(text: &str) -> Option<()> {
    let sent: Json = serde_json::from_str(text).ok()?;
    let lightened = bulk::lighten(sent.clone()).ok()?;
    let arguments_of = |message: &Json| message.get("params")?.get("arguments");
    let (sent, given) = (arguments_of(&sent)?, arguments_of(&lightened)?);
    if let Some((input, carried)) = sent.get("input").filter(Json::is_object).zip(given.get("input")) {
        let unpacked = carried.as_str().and_then(|text| serde_json::from_str::<Json>(&text).ok());
        assert_eq!(unpacked.unwrap_or(carried), input);
    }

    let given: Value = given.read().ok()?;
    let fitted = Value::from(arguments::fit(given.as_object()?.clone(), SCHEMA.as_object()?));
    assert!(fitted == given || !VALIDATOR.is_valid(&given), "{fitted}");
    let is_given = |name: &String| name == "input" || given.get(name).is_some();
    assert!(fitted.as_object()?.keys().all(is_given), "{fitted}");
    VALIDATOR.is_valid(&fitted).then_some(())
}
