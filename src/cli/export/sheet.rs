//! Records as rows of CSV, in which no cell can act as a formula or hide its text.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::gate::{Event, visible};
use crate::wire::ExportedGate;

/// Spreadsheets also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

pub trait Row: Serialize {
    /// Each column's heading, and where its value is in the record's JSON. After `*` comes where
    /// it is in each item of a list.
    const COLUMNS: &[(&str, &str)];
}

impl Row for ExportedGate {
    const COLUMNS: &[(&str, &str)] = &[
        ("id", "/id"),
        ("kind", "/kind"),
        ("state", "/state"),
        ("title", "/title"),
        ("context", "/context"),
        ("subject", "/subject"),
        ("requester", "/requester/name"),
        ("requester_type", "/requester/type"),
        ("on_behalf_of", "/on_behalf_of/name"),
        ("opened_at", "/opened_at"),
        ("expires_at", "/expires_at"),
        ("verdict", "/decision/verdict"),
        ("decided_by", "/decision/by*/name"),
        ("decided_by_id", "/decision/by*/id"),
        ("decided_by_type", "/decision/by*/type"),
        ("decided_via", "/decision/via"),
        ("decided_at", "/decision/at"),
        ("comment", "/decision/comment"),
        ("edited", "/edited"),
        ("proposed_input", "/proposed_input"),
        ("input", "/input"),
        ("action", "/action"),
        ("digest", "/digest"),
        ("attachments", "/attachments*/name"),
        ("answers", "/answers"),
        ("outcome", "/outcome/summary"),
        ("outcome_error", "/outcome/error"),
        ("outcome_at", "/outcome/at"),
        ("events", "/events"),
        ("summary", "/summary"),
        ("facts", "/facts"),
        ("repeats", "/repeats"),
        ("results", "/outcome/results"),
        ("read_back", "/outcome/read_back"),
        ("undo_action", "/undo_action"),
        ("undo_state", "/undo/state"),
        ("undo_due_at", "/undo/due_at"),
        ("undo_done_at", "/undo/done_at"),
        ("glass_broken_by", "/emergency/by/name"),
        ("reviewed_by", "/emergency/review/by/name"),
        ("config", "/config"),
        ("decided_under", "/decision/config"),
        ("restored_at", "/restored_at"),
    ];
}

impl Row for Event {
    const COLUMNS: &[(&str, &str)] = &[
        ("at", "/at"),
        ("type", "/type"),
        ("actor", "/actor/name"),
        ("actor_id", "/actor/id"),
        ("actor_type", "/actor/type"),
        ("via", "/via"),
        ("note", "/note"),
        ("digest", "/digest"),
        ("os_user", "/os_user"),
    ];
}

pub fn write<R: Row>(records: &[R], with_headings: bool, out: impl Write) -> Result<()> {
    let mut sheet = csv::Writer::from_writer(out);
    if with_headings {
        sheet.write_record(R::COLUMNS.iter().map(|(heading, _)| heading))?;
    }
    // Always quoted, so that a spreadsheet which also splits at tabs or semicolons leaves text whole.
    let out = sheet.into_inner().map_err(csv::IntoInnerError::into_error)?;
    let mut sheet = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(out);
    for record in records {
        let record = serde_json::to_value(record)?;
        sheet.write_record(R::COLUMNS.iter().map(|(_, path)| inert(&text_at(&record, path))))?;
    }
    Ok(sheet.flush()?)
}

fn text_at(value: &Value, path: &str) -> String {
    if let Some((list, within)) = path.split_once('*') {
        let items = value.pointer(list).and_then(Value::as_array).into_iter().flatten();
        return items.map(|item| text_at(item, within)).collect::<Vec<_>>().join(", ");
    }
    match value.pointer(path) {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// A leading apostrophe is how a spreadsheet is told that a cell is text.
fn inert(text: &str) -> String {
    let text = visible(text);
    if text.trim_start().starts_with(FORMULA_STARTS) { format!("'{text}") } else { text.into_owned() }
}
