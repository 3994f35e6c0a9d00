//! Why someone's say counted.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The entry of a list that admitted a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Admission {
    /// As it is written in the configuration.
    pub entry: String,
    pub r#type: EntryType,
    /// The rule whose list it is. Absent for the kind's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The step of the escalation that added the entry, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EntryType {
    Person,
    Group,
    UserGroup,
    Roster,
    Fact,
    ActsFor,
    Anyone,
}

impl fmt::Display for Admission {
    /// As in "in the group finance, for the rule large-refund".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = &self.entry;
        match self.r#type {
            EntryType::Person => write!(f, "named as {entry}"),
            EntryType::Group => write!(f, "in the group {entry}"),
            EntryType::UserGroup => write!(f, "in the Slack user group {entry}"),
            EntryType::Roster => write!(f, "on the roster {entry}"),
            EntryType::Fact => write!(f, "named by {entry}"),
            EntryType::ActsFor => f.write_str("the person whom the agent acts for"),
            EntryType::Anyone => f.write_str("a member of the workspace"),
        }?;
        self.step.iter().try_for_each(|step| write!(f, ", from step {step} of the escalation"))?;
        self.rule.iter().try_for_each(|rule| write!(f, ", for the rule {rule}"))
    }
}
