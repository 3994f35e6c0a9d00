//! What waits on one person, a page at a time: on Home, and in answer to `/signoff`.

use super::blocks::{self, Block};
use super::control::page_button;
use super::scene::Scene;
use super::words::{self, label};
use crate::config::Config;
use crate::gate::Gate;
use crate::service::Queue;
use crate::slack_client::Message;

/// The most on a page. Home shows fewer if their cards are long.
pub const PAGE: usize = 10;
/// Of Home's hundred, which leaves room for its other parts.
const HOME_BLOCKS: usize = 55;

pub fn add_to_home(blocks: &mut Vec<Block>, queue: &Queue, config: &Config) {
    blocks.push(blocks::heading(&words::waiting_on_you(queue)));
    blocks.extend(caveat(queue).map(blocks::section));
    let card = |gate| [Scene::new(gate, config).short_card().blocks, vec![blocks::divider()]].concat();
    let shown = blocks::add_while(blocks, queue.gates.iter().map(card), |blocks| blocks.len() <= HOME_BLOCKS);
    blocks.extend(paging(queue, shown));
}

/// As a private message.
pub fn list(queue: &Queue) -> Message {
    let caveat = caveat(queue);
    if let Some(caveat) = caveat.as_ref().filter(|_| queue.total == 0) {
        return blocks::say(caveat);
    }
    let heading = words::waiting_on_you(queue);
    let mut blocks = vec![blocks::heading(&heading), blocks::footnote(words::HOW_TO_DECIDE)];
    blocks.extend(caveat.map(blocks::section));
    let shown =
        blocks::add_while(&mut blocks, queue.gates.iter().map(|gate| entry(gate)), blocks::fit_a_message);
    blocks.extend(paging(queue, shown));
    blocks::message(&heading, blocks)
}

pub fn entry(gate: &Gate) -> Vec<Block> {
    vec![blocks::short_title(gate.headline()), blocks::footnote(words::listed(gate))]
}

fn paging(queue: &Queue, shown: usize) -> Vec<Block> {
    let (offset, length) = (queue.offset, if shown < queue.gates.len() { shown } else { PAGE });
    let previous = (offset > 0).then(|| page_button(label::PREVIOUS, offset.saturating_sub(length)));
    let next = (offset + shown < queue.total).then(|| page_button(label::NEXT, offset + shown));
    if previous.is_none() && next.is_none() {
        return Vec::new();
    }
    vec![blocks::footnote(words::showing(queue, shown)), blocks::buttons(previous.into_iter().chain(next))]
}

/// That gates may be missing, or else that there are none.
fn caveat(queue: &Queue) -> Option<String> {
    let warning = queue.warning.clone().map(|warning| words::failure(&warning));
    warning.or_else(|| (queue.total == 0).then(|| words::NOTHING_WAITING.to_owned()))
}
