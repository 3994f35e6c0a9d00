//! Notifiers: errands that reach people outside Slack, such as a page or an email.

use jiff::Timestamp;

use super::action::{Action, Effect, Values};
use super::{Gate, GateId, Input, InputError, Inputs, Json, Layout, Object, readable};

/// Leaves room for an admin's own words within PagerDuty's 1,024.
const MOST_SUMMARY_CHARACTERS: usize = 500;

#[derive(Clone, Debug)]
pub struct Notifier {
    pub trigger: Effect,
    pub resolve: Option<Effect>,
}

/// All that a notifier may say of a gate, or of an alert in its place.
pub struct Brief {
    pub id: GateId,
    pub kind: String,
    pub summary: String,
    pub url: String,
    pub expires_at: Option<Timestamp>,
}

impl Notifier {
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        [&self.trigger].into_iter().chain(&self.resolve).flat_map(Effect::secrets)
    }
}

impl Brief {
    /// Each `NAME` of `gate.NAME`, besides `id`.
    pub(super) const NAMES: [&str; 4] = ["kind", "summary", "url", "expires_at"];

    pub fn of(gate: &Gate, url: String) -> Self {
        let (id, kind, summary) = (gate.id.clone(), gate.kind.clone(), gate.headline().to_owned());
        Self { id, kind, summary, url, expires_at: Some(gate.expires_at) }
    }

    pub fn fill(&self, errand: &Effect) -> Result<Action, InputError> {
        let expires_at = self.expires_at.map_or_else(|| "never".to_owned(), |at| format!("{at:.0}"));
        let values =
            [&self.kind, &self.safe_summary(), &self.url, &expires_at].map(|text| Json::from(&**text));
        let brief: Object = Self::NAMES.into_iter().zip(values).collect();
        let input = Input::new();
        errand.build(&Values {
            brief: Some(&brief),
            ..Values::new(&self.id, &Inputs::Any, &input, Layout::default())
        })
    }

    /// A title must not keep its own page from being sent, so it loses what a subject or an argument would refuse.
    fn safe_summary(&self) -> String {
        let line =
            readable(&self.summary.split_whitespace().collect::<Vec<_>>().join(" ")).replace("=?", "= ?");
        let line = line.trim_start_matches(['-', '.', ' ']);
        if line.is_empty() { &self.kind } else { line }.chars().take(MOST_SUMMARY_CHARACTERS).collect()
    }
}
