//! The right control for each type of input, for editing a gate and for asking.

use maud::Markup;

use super::form::{Returned, Shape};
use crate::gate::{InputSpec, InputType};

pub fn input_field(name: &str) -> String {
    format!("input.{name}")
}

/// `was` is what the box starts with, and `advice` is what emptying it does.
pub fn control(returned: &Returned, name: &str, spec: &InputSpec, was: &str, advice: Option<&str>) -> Markup {
    let select = |values: Vec<_>| {
        let none = if spec.may_be_absent() {
            Some(("", "(none)"))
        } else {
            was.is_empty().then_some(("", "Choose…"))
        };
        Shape::Select(none.into_iter().chain(values.into_iter().map(|value| (value, value))).collect())
    };
    let shape = match spec.r#type {
        InputType::Boolean => select(vec!["true", "false"]),
        InputType::Enum => select(spec.options.iter().map(String::as_str).collect()),
        InputType::Text | InputType::List | InputType::Json => Shape::Text,
        InputType::String | InputType::Integer | InputType::Number | InputType::Duration => {
            Shape::Line("text")
        }
    };
    let advice = advice.filter(|_| !matches!(shape, Shape::Select(_)));
    let hint: Vec<_> = spec.guidance().into_iter().chain(advice.map(str::to_owned)).collect();
    returned.field(&input_field(name), was).draw(
        spec.label.as_deref().unwrap_or(name),
        &hint.join(" "),
        shape,
    )
}
