//! Messages about many things at once: digests of gates, and bulletins of alerts.

use super::{blocks, words};
use crate::config::Config;
use crate::gate::{GateId, NoticeCause, Status, ends};
use crate::messages::StoredGate;
use crate::service::Bulletin;
use crate::slack_client::Message;

/// No message has room for more.
pub const MOST_LISTED: usize = 60;
const LINES_IN_A_BLOCK: usize = 10;
const LINE_BYTES: usize = 240;

/// `first` are the first of `all`.
pub fn settled(all: &[(GateId, Status)], first: &[StoredGate]) -> Message {
    let sentence = words::settled_unseen(all.iter().map(|(_, status)| *status));
    let line = |gate: &StoredGate| {
        let (state, kind, requester) = (gate.status().label(), &gate.kind, &gate.requester);
        format!("{} · {state} · {kind} · {requester} · {}", gate.id, gate.headline())
    };
    let (mut blocks, listed) = with_lines(&sentence, first.iter().map(line));
    blocks.extend((listed < all.len()).then(|| blocks::footnote(words::more_settled(all.len() - listed))));
    blocks::message(&sentence, blocks)
}

pub fn waiting(
    total: usize,
    first: &[StoredGate],
    (cause, whom): (&NoticeCause, &str),
    channel: &str,
) -> Message {
    let sentence = words::notice_of_many(total, cause, whom);
    let entry = |gate: &StoredGate| {
        let card = gate.messages.card_in(channel).map(|card| &card.message);
        vec![blocks::short_title(gate.headline()), blocks::footnote(words::with_link(gate, card))]
    };
    let mut blocks = vec![blocks::section(&sentence)];
    let listed = blocks::add_while(&mut blocks, first.iter().map(entry), blocks::fit_a_message);
    blocks.extend((listed < total).then(|| blocks::footnote(words::more_waiting(total - listed))));
    blocks::message(&sentence, blocks)
}

pub fn bulletin(Bulletin { cause, alerts, .. }: &Bulletin, has_ended: bool, config: &Config) -> Message {
    let sentence = words::bulletin(*cause, alerts.len(), has_ended);
    let lines = alerts.iter().take(MOST_LISTED).map(|alert| format!("{} · {}", alert.subject, alert.detail));
    let (mut blocks, listed) = with_lines(&sentence, lines);
    blocks.push(blocks::footnote(words::all_alerts(
        alerts.len() - listed,
        config.console_url("admin").as_deref(),
    )));
    blocks::message(&sentence, blocks)
}

pub fn checkpoint(text: &str) -> Message {
    blocks::message(
        words::CHECKPOINT,
        [vec![blocks::section(words::CHECKPOINT)], blocks::whole_box(None, text.trim_end())].concat(),
    )
}

/// The sentence over as many lines as fit, and how many that is. No line can pass itself off as two.
fn with_lines(sentence: &str, lines: impl Iterator<Item = String>) -> (Vec<blocks::Block>, usize) {
    let one_line = |line: String| {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.len() > LINE_BYTES { <[&str; 2]>::from(ends(&line, LINE_BYTES)).join(" … ") } else { line }
    };
    let lines: Vec<_> = lines.map(one_line).collect();
    let mut blocks = vec![blocks::section(sentence)];
    let boxes = lines.chunks(LINES_IN_A_BLOCK).map(|lines| blocks::whole_lines(&lines.join("\n")));
    let listed = blocks::add_while(&mut blocks, boxes, blocks::fit_a_message) * LINES_IN_A_BLOCK;
    (blocks, listed.min(lines.len()))
}
