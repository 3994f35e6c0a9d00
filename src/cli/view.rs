//! Gates and lists as people read them.

use comfy_table::{Table, presets};

use super::screen::one_line;
use crate::client::words;
use crate::gate::{Actor, Event, Question, readable, short_digest};
use crate::wire::GateView;

/// Aligned columns without borders, and one line for each row, so that `grep` and `awk` work.
pub fn table<const N: usize>(header: Option<[&str; N]>, rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(header).add_rows(rows.map(|row| row.map(|cell| one_line(&readable(&cell)))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

pub fn gates(gates: &[GateView]) -> String {
    let row = |gate: &GateView| {
        let state = if gate.parked { "parked".to_owned() } else { gate.state.to_string() };
        let opened = words::time(gate.opened_at);
        [
            gate.id.to_string(),
            state,
            gate.kind.clone(),
            gate.requester.to_string(),
            opened,
            format!(
                "{}{}",
                if gate.warning.is_some() { "(may already be done) " } else { "" },
                gate.headline()
            ),
        ]
    };
    table(Some(["ID", "STATE", "KIND", "REQUESTER", "OPENED", "TITLE"]), gates.iter().map(row))
}

/// Who has what, and until when.
pub fn grants(gates: &[GateView]) -> String {
    let row = |gate: &GateView| {
        let undo = gate.undo.as_ref()?;
        let holder = gate.on_behalf_of.as_ref().unwrap_or(&gate.requester);
        let (id, state, ends) = (gate.id.to_string(), undo.state.to_string(), words::time(undo.due_at?));
        Some([id, state, gate.kind.clone(), holder.to_string(), ends, gate.headline().to_owned()])
    };
    table(Some(["ID", "UNDO", "KIND", "FOR", "ENDS", "TITLE"]), gates.iter().filter_map(row))
}

/// All that an approver needs. The action is never shortened.
pub fn gate(gate: &GateView) -> String {
    let fields = [
        ("Title", (gate.summary.as_ref() != Some(&gate.title)).then(|| gate.title.clone())),
        ("Id", Some(gate.id.to_string())),
        ("Kind", Some(gate.kind.clone())),
        ("State", Some(format!("[{}] {}", gate.state, words::standing(gate)))),
        ("Requester", Some(gate.requester.to_string())),
        ("Says it is for", gate.on_behalf_of.as_ref().map(Actor::to_string)),
        ("Subject", gate.subject.clone()),
        ("Approvers", Some(words::approvers(gate))),
        ("Barred", (!gate.barred.is_empty()).then(|| words::names(&gate.barred))),
        ("Opened", Some(words::time(gate.opened_at))),
        ("Digest", Some(gate.digest.clone())),
    ];
    let reasons = gate.reasons.iter().map(|reason| ("Rule", format!("{}: {}", reason.rule, reason.text)));
    let attachments = gate.attachments.iter().map(|file| {
        let how = format!("signoff show {} --attachment {:?}", gate.id, file.name);
        ("Attachment", format!("{} bytes; read it with: {how}", file.bytes))
    });
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let fields = fields.chain(reasons).chain(attachments).map(|(name, value)| [name.to_owned(), value]);

    let mut parts: Vec<_> = lead(gate).into_iter().chain([table(None, fields)]).collect();
    parts.extend(gate.context.iter().map(|context| quoted("Context", &readable(context))));
    if gate.context_omitted {
        parts.push("Some context was too long, and was left out.".to_owned());
    }
    parts.extend(gate.action.iter().map(|action| quoted("Action", action)));
    parts.extend(undo(gate));
    parts.extend(gate.questions.iter().map(question));
    let output = gate.outcome.as_ref().and_then(|outcome| outcome.output.as_deref());
    let output = output.filter(|output| !output.is_empty());
    parts.extend(output.map(|output| quoted("Response", &readable(output))));
    parts.join("\n\n")
}

/// The summary, the checked facts, and any warning that this is a repeat.
pub fn lead(gate: &GateView) -> Option<String> {
    let facts = gate.facts.fields().map(|(name, value)| {
        let label = gate.fact_labels.get(&*name).map_or(&*name, String::as_str);
        ("Checked", format!("{label}: {}", value.in_words()))
    });
    let rows = (gate.warning.clone().map(|warning| ("WARNING", warning)).into_iter())
        .chain(gate.summary.clone().map(|summary| ("Summary", summary)))
        .chain(facts)
        .chain(gate.unchecked.iter().map(|label| ("Not checked", label.clone())))
        .chain(words::repeated(gate).map(|earlier| ("Repeats", earlier)));
    Some(table(None, rows.map(|(name, value)| [name.to_owned(), value]))).filter(|table| !table.is_empty())
}

pub fn undo(gate: &GateView) -> Option<String> {
    Some(quoted(&format!("Undo, after {}", gate.undo_after.as_ref()?), gate.undo_action.as_ref()?))
}

fn question(question: &Question) -> String {
    let options = question.options.iter().map(|choice| {
        let description = choice.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        format!("- {:?}: {}{description}", choice.value, choice.text())
    });
    let lines: Vec<_> =
        [question.label.clone()].into_iter().chain(question.context.clone()).chain(options).collect();
    let several = if question.multi { " (one or more)" } else { "" };
    quoted(&format!("Question {}{several}", question.id), &readable(&lines.join("\n")))
}

pub fn timeline(events: &[Event]) -> String {
    let row = |event: &Event| {
        let via = event.via.map(|via| format!(" via {via}")).unwrap_or_default();
        let details =
            event.code.iter().chain(&event.note).cloned().chain(event.changes.iter().map(words::change));
        let config = event.config.iter().map(|digest| format!("configuration {}", short_digest(digest)));
        let details = details
            .chain(event.admitted_as.iter().map(ToString::to_string))
            .chain(config)
            .collect::<Vec<_>>()
            .join("; ");
        [words::time(event.at), event.r#type.to_string(), format!("{}{via}", event.actor), details]
    };
    format!("Timeline\n{}", table(None, events.iter().map(row)))
}

/// Marks each line as someone else's, so that none can pass for a heading of ours.
pub fn quoted(heading: &str, text: &str) -> String {
    format!("{heading}\n  │ {}", text.replace('\n', "\n  │ "))
}
