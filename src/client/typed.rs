//! Text, read as the type that a JSON Schema gives it.

use crate::gate::{Json, number};

/// Without a type the text is any JSON. An error completes a sentence that starts with the value's name.
pub fn typed_value(text: &str, r#type: Option<&str>) -> Result<Json, String> {
    let trimmed = text.trim();
    match r#type {
        Some("string") => Ok(text.into()),
        _ if trimmed.is_empty() => Ok(Json::default()),
        Some("integer" | "number") => Ok(number::read(trimmed)?.into()),
        Some("boolean") => {
            trimmed.to_lowercase().parse::<bool>().map(Json::from).map_err(|_| "must be true or false".into())
        }
        Some("array") if !trimmed.starts_with('[') => Ok(Json::from_iter([text])),
        _ => serde_json::from_str(trimmed).map_err(|why| format!("must be JSON: {why}")),
    }
}
