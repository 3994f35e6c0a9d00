//! Filling in a dialog and submitting it.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde_json::{Value, json};

use super::methods::echo_view;
use super::state::Place;
use super::text::items;
use super::{Inbound, Screen, limits};

/// A [`Screen`] with fields. Those that a test leaves alone are submitted as they were prefilled.
#[derive(Clone, Debug)]
pub struct Dialog {
    screen: Screen,
    entered: BTreeMap<String, Value>,
}

/// How the app answered a submission.
#[derive(Debug)]
pub enum Submitted {
    Closed,
    /// The dialog stays open, with a message under each of these fields.
    Errors(BTreeMap<String, String>),
    /// Another view has taken its place.
    Replaced(Dialog),
}

impl Submitted {
    #[track_caller]
    pub fn assert_closed(self) {
        assert!(matches!(self, Self::Closed), "the dialog should have closed: {self:?}");
    }

    #[track_caller]
    pub fn error_at(&self, field: &str) -> &str {
        match self {
            Self::Errors(errors) if errors.contains_key(field) => &errors[field],
            _ => panic!("there should be an error at {field}: {self:?}"),
        }
    }

    #[track_caller]
    pub fn replacement(self) -> Dialog {
        let Self::Replaced(dialog) = self else { panic!("the dialog should have been replaced: {self:?}") };
        dialog
    }
}

impl Dialog {
    pub(super) fn new(screen: Screen) -> Self {
        Self { screen, entered: BTreeMap::new() }
    }

    fn inputs(&self) -> Vec<Value> {
        items(&self.json()["blocks"]).iter().filter(|block| block["type"] == "input").cloned().collect()
    }

    /// The `block_id` of each input.
    pub fn fields(&self) -> Vec<String> {
        self.inputs().iter().map(|block| block["block_id"].as_str().unwrap().to_owned()).collect()
    }

    /// The input block with this `block_id`.
    #[track_caller]
    pub fn field(&self, field: &str) -> Value {
        let found = self.inputs().into_iter().find(|block| block["block_id"] == field);
        found.unwrap_or_else(|| panic!("the dialog has no field {field:?}, only {:?}", self.fields()))
    }

    /// Replaces what is in a text or number box. An empty text clears it.
    #[track_caller]
    pub fn fill(&self, field: &str, text: &str) -> Self {
        let element = &self.field(field)["element"];
        assert!(element["options"].is_null(), "{field} offers options, so choose from them");
        let room = element["max_length"].as_u64().unwrap_or(u64::MAX);
        assert!(text.chars().count() as u64 <= room, "Slack lets nobody type that much into {field}");
        self.entering(field, if text.is_empty() { Value::Null } else { json!(text) })
    }

    /// Selects exactly the options with these labels, or failing that these values.
    #[track_caller]
    pub fn choose(&self, field: &str, choices: &[&str]) -> Self {
        let block = self.field(field);
        let options = items(&block["element"]["options"]);
        let find = |choice: &&str| {
            let labelled = options.iter().find(|option| option["text"]["text"] == *choice);
            let found = labelled.or_else(|| options.iter().find(|option| option["value"] == *choice));
            found.unwrap_or_else(|| panic!("{field} does not offer {choice:?}: {options:?}")).clone()
        };
        let chosen: Vec<Value> = choices.iter().map(find).collect();
        match state_keys(&block["element"]).0 {
            "selected_options" => self.entering(field, json!(chosen)),
            _ => self.entering(field, json!(chosen.first())),
        }
    }

    fn entering(&self, field: &str, value: Value) -> Self {
        let mut dialog = self.clone();
        dialog.entered.insert(field.to_owned(), value);
        dialog
    }

    fn user(&self) -> String {
        let Place::Modal { user } = self.with(|surface| surface.place.clone()) else { unreachable!() };
        user
    }

    /// The payload of a submission, for a test that changes or repeats it before [`super::Slack::deliver`].
    pub fn submission(&self) -> Inbound {
        let (content, user) = (self.json(), self.user());
        assert!(!content["submit"].is_null(), "there is no submit button on {self:?}");
        let mut view = self.with(|surface| echo_view(surface, &content));
        for block in self.inputs() {
            let (field, element) = (block["block_id"].as_str().unwrap(), &block["element"]);
            let (key, initial) = state_keys(element);
            let mut value = self.entered.get(field).unwrap_or(&element[initial]).clone();
            let is_blank = value.is_null() || value == json!([]);
            assert!(!is_blank || block["optional"] == true, "Slack does not submit while {field} is blank");
            if is_blank && key == "selected_options" {
                value = json!([]);
            }
            let action = element["action_id"].as_str().unwrap_or("auto");
            view["state"]["values"][field][action] = json!({"type": element["type"], key: value});
        }
        let mut payload = self.slack.state().interaction("view_submission", &user);
        payload["view"] = view;
        payload["response_urls"] = json!([]);
        Inbound::Interaction(payload)
    }

    pub async fn submit(&self) -> Submitted {
        let answer = self.slack.deliver(self.submission()).await.accepted().body;
        let (fields, user) = (self.fields(), self.user());
        let mut state = self.slack.state();
        match answer["response_action"].as_str() {
            Some("errors") => {
                let errors: BTreeMap<String, String> =
                    serde_json::from_value(answer["errors"].clone()).unwrap();
                let shown = !errors.is_empty() && errors.keys().all(|field| fields.contains(field));
                assert!(shown, "Slack shows errors only at input blocks: {errors:?}");
                Submitted::Errors(errors)
            }
            Some("update") => {
                state.replace_view(self.index, &answer["view"]).unwrap();
                Submitted::Replaced(Self::new(Screen::new(&self.slack, self.index)))
            }
            Some("push") => {
                limits::view(&answer["view"], "modal").unwrap();
                let index = state.show(Place::Modal { user }, answer["view"].clone());
                Submitted::Replaced(Self::new(Screen::new(&self.slack, index)))
            }
            action => {
                assert!(
                    answer.is_null() || action == Some("clear"),
                    "only an empty answer closes a dialog: {answer}"
                );
                state.surfaces[self.index].gone = true;
                Submitted::Closed
            }
        }
    }
}

impl Deref for Dialog {
    type Target = Screen;

    fn deref(&self) -> &Screen {
        &self.screen
    }
}

/// Where an element's value goes in a submission, and where its prefilled value is in the view.
fn state_keys(element: &Value) -> (&'static str, &'static str) {
    match element["type"].as_str() {
        Some("checkboxes" | "multi_static_select") => ("selected_options", "initial_options"),
        Some("radio_buttons" | "static_select") => ("selected_option", "initial_option"),
        _ => ("value", "initial_value"),
    }
}
